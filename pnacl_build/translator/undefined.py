"""No IR optimiser runs before the code generator, but that folds poison too.

Lowering leaves none, but a file of version 1, or one written by hand, may make some. A function
gets the guards by being opened and written back. Division by a literal zero traps, as by any zero.
"""

from pnacl_build.abi.files.stable_bodies import may_be_undefined
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.values import Instruction, Value


def run(program: StableModule) -> None:
    for symbol in filter(may_be_undefined, program.definitions()):
        rewrite(program.open(symbol), dict.fromkeys(("udiv", "sdiv", "urem", "srem"), _division))


def _division(b: Builder, found: Instruction) -> Value | None:
    if found.operands[1].number != 0:
        return None
    b.trap()
    return constant(found.type, 0)
