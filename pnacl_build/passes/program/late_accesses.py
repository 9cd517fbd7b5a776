"""An access that the linker adds behind a plugin's back moves to a helper, which no pass has seen.

    %word = load i32, ptr %at, align 4   ->  %word = call i32 @pnacl.load.i32.4(ptr %at)

A pass runs once on each function, so a sandbox would otherwise miss it.
"""

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.values import Instruction, Temporary, Value


def run(program: StableModule) -> None:
    for ref, function in program.opened.items():
        if program.notes.seen(ref):
            rewrite(function, {"load": _in_helper, "store": _in_helper}, _is_new)


def _is_new(access: Instruction) -> bool:
    return isinstance(access, Temporary)


def _in_helper(b: Builder, found: Instruction) -> Value:
    op, result, access = found.op, found.type, found.access
    moved = result if op == "load" else found.operands[0].type
    name = f"{op}.{moved}.{access.align}" + ".volatile" * access.volatile

    def build(b: Builder, *parameters: Value) -> Value | None:
        made = b.emit(op, result, list(parameters), access)
        return made if op == "load" else None

    return b.call_helper(name, result, build, *found.operands)
