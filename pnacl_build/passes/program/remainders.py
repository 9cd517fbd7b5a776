"""In a closed program `frem` calls the C library, so that a back end needs no maths of its own.

%r = frem double %x, %y   ->  %r = call double @pnacl.frem.double(double %x, double %y)
"""

from pnacl_build.abi.files.stable_bodies import has_opcode
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.values import Instruction, Value

# Names of the library's own routines, which a program's definition of `fmod` cannot capture.
ROUTINES = {"@pnacl.frem.float": "@fmodf", "@pnacl.frem.double": "@fmod"}


def run(program: StableModule) -> None:
    for symbol in program.definitions():
        if has_opcode(symbol, "frem"):
            rewrite(program.open(symbol), {"frem": _call})


def _call(b: Builder, found: Instruction) -> Value:
    return b.call_external(f"pnacl.frem.{found.type}", found.type, *found.operands)
