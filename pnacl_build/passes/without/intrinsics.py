"""Intrinsics become helpers. `trap` stays, as does what a machine needs in order to have threads.

    %n = call i32 @llvm.ctpop.i32(i32 %x)   ->  %n = call i32 @pnacl.ctpop.i32(i32 %x)

In a function that saves and restores the stack, what that frees moves to the stack in memory.
"""

from collections.abc import Callable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I16, I32
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.digits import square_root
from pnacl_build.passes.floats.formats import format_of
from pnacl_build.passes.without import alloca, memory_loops


def run(function: Function) -> None:
    rewrite(function, _RULES)
    if not alloca.MARKS.isdisjoint(function.ops):
        alloca.move_to_memory(function, fixed_too="alloca" in function.module.goal.target.without)


def _lower_halves(x: Value, size: int) -> int:
    """The mask of every other group of `size` bits: 0x55.., 0x33.., 0x0F.., and so on."""
    return ((1 << x.type.bits) - 1) // ((1 << size) + 1)


def _doublings(x: Value, first: int) -> list[int]:
    return [size for size in (1, 2, 4, 8, 16, 32) if first <= size < x.type.bits]


def _count_ones(b: Builder, x: Value) -> Value:
    """Each step adds neighbouring groups, which count their own bits."""
    for size in _doublings(x, 1):
        mask = _lower_halves(x, size)
        x = b.add(b.and_(x, mask), b.and_(b.lshr(x, size), mask))
    return x


def _count_leading_zeros(b: Builder, x: Value) -> Value:
    for size in _doublings(x, 1):
        x = b.or_(x, b.lshr(x, size))  # sets every bit below the highest
    return b.intrinsic("llvm.ctpop", x.type, [b.not_(x)])


def _count_trailing_zeros(b: Builder, x: Value) -> Value:
    return b.intrinsic("llvm.ctpop", x.type, [b.and_(b.not_(x), b.sub(x, 1))])


def _swap_bytes(b: Builder, x: Value) -> Value:
    for size in _doublings(x, 8):
        mask = _lower_halves(x, size)
        x = b.or_(b.shl(b.and_(x, mask), size), b.and_(b.lshr(x, size), mask))
    return x


def magnitude(b: Builder, x: Value) -> Value:
    return b.from_bits(b.and_(b.bits_of(x), format_of(x.type).sign - 1), x.type)


_HELPERS: dict[str, Callable[[Builder, Value], Value]] = {
    "llvm.ctpop": _count_ones,
    "llvm.ctlz": _count_leading_zeros,
    "llvm.cttz": _count_trailing_zeros,
    "llvm.bswap": _swap_bytes,
    "llvm.fabs": magnitude,
    "llvm.sqrt": square_root,
}


def call_helper(b: Builder, call: Instruction) -> Value:
    x = call.operands[0]
    if x.type is I16:  # a `bswap`; no parameter can be this narrow
        word = b.resize(x, I32)
        return b.resize(b.or_(b.shl(word, 8), b.lshr(word, 8)), I16)
    return b.call_helper(f"{call.op[5:]}.{x.type}", x.type, _HELPERS[call.op], x)


_RULES: dict[str, Rewriter] = {
    **dict.fromkeys(_HELPERS, call_helper),
    **dict.fromkeys(memory_loops.HELPERS, memory_loops.call_helper),
}
