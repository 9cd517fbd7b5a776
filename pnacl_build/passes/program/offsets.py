"""A constant offset moves from an integer to the pointer made of it, where LLVM can follow it.

    %a = add i32 %x, 8          ->  %base = inttoptr i32 %x to ptr
    %p = inttoptr i32 %a to ptr     %p = getelementptr i8, ptr %base, i32 8

No program can know the distance between two objects, so both pointers are into the same one. That
is not so for a variable offset, which may be such a distance.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.values import Instruction, Value


def run(function: Function) -> None:
    function.remove_unreachable_blocks()  # where a sum may be its own operand
    rewrite(function, {"inttoptr": _from_base})


def _from_base(b: Builder, cast: Instruction) -> Value | None:
    base, distance = cast.operands[0], 0
    while isinstance(base, Instruction) and base.op == "add" and (step := base.operands[1].number):
        distance += step
        base = base.operands[0]
    return b.offset(b.cast("inttoptr", base, cast.type), distance) if distance else None
