"""Pointer arithmetic is done in bytes and in `i32`, which the stable writer spells as integers.

%p = getelementptr i16, ptr %s, i64 %i   ->  %n = trunc i64 %i to i32
                                             %bytes = shl i32 %n, 1
                                             %p = getelementptr i8, ptr %s, i32 %bytes
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I8, I32, Type
from pnacl_build.ir.values import Allocation, Instruction, Value


def run(function: Function) -> None:
    rewrite(
        function, _RULES, lambda found: found.detail is not I8 or found.operands[1].type is not I32
    )


def _in_bytes(b: Builder, count: Value, element: Type, signed: bool) -> Value:
    count, size = b.resize(count, I32, signed), b.layout.size(element)
    if size.bit_count() == 1:
        return b.shl(count, size.bit_length() - 1)
    return b.mul(count, constant(I32, size))


def _step(b: Builder, found: Instruction) -> Value:
    base, index = found.operands
    return b.offset(base, _in_bytes(b, index, found.indexed, signed=True))


def _alloca(b: Builder, found: Instruction) -> None:
    type, align = found.allocation
    if b.layout.size(type) * (found.operands[0].number or 1) >> 32:
        raise b.refuse("this stack object does not fit in a 32-bit address space")
    found.operands = [_in_bytes(b, found.operands[0], type, signed=False)]
    found.detail = Allocation(I8, align)


def _to_integer(b: Builder, found: Instruction) -> Value:
    return b.resize(b.cast("ptrtoint", found.operands[0], I32), found.type)


def _to_pointer(b: Builder, found: Instruction) -> Value:
    return b.cast("inttoptr", b.resize(found.operands[0], I32), found.type)


_RULES: dict[str, Rewriter] = {
    "getelementptr": _step,
    "alloca": _alloca,
    "ptrtoint": _to_integer,
    "ptrtoaddr": _to_integer,
    "inttoptr": _to_pointer,
}
