"""Bit counts, reversals and funnel shifts at any width, from those that the machine has."""

from functools import reduce

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.parts import word_types
from pnacl_build.ir.types import I1, I16, integer
from pnacl_build.ir.values import Instruction, Value


def _words(b: Builder, x: Value) -> list[Value]:
    types = word_types(x.type.bits, b.goal.int_bits)
    return [b.piece(x, index * word.bits, word) for index, word in enumerate(types)]


def _count_zeros(b: Builder, op: str, words: list[Value]) -> Value:
    """`words` starts with the word that is looked at last."""
    total = None
    for word in words:
        count = b.intrinsic(op, word.type, [word, constant(I1, 0)])
        total = (
            b.select(b.icmp("eq", word, 0), b.add(total, word.type.bits), count) if total else count
        )
    assert total
    return total


def count_leading_zeros(b: Builder, x: Value) -> Value:
    words = _words(b, x)
    spare = -x.type.bits % words[0].type.bits
    return b.resize(b.sub(_count_zeros(b, "llvm.ctlz", words), spare), x.type)


def count_trailing_zeros(b: Builder, x: Value) -> Value:
    words = _words(b, x)
    if used := x.type.bits % words[0].type.bits:
        words[-1] = b.or_(words[-1], 1 << used)  # stops the count at the width
    return b.resize(_count_zeros(b, "llvm.cttz", words[::-1]), x.type)


def count_ones(b: Builder, x: Value) -> Value:
    counts = [b.intrinsic("llvm.ctpop", word.type, [word]) for word in _words(b, x)]
    return b.resize(reduce(b.add, counts), x.type)


def _reversed(b: Builder, x: Value, within_bytes: bool) -> Value:
    words = [b.intrinsic("llvm.bswap", word.type, [word]) for word in _words(b, x)]
    for step in (4, 2, 1) if within_bytes else ():
        mask = ((1 << words[0].type.bits) - 1) // ((1 << step) + 1)  # 0x0F.., 0x33.., 0x55..
        words = [b.or_(b.shl(b.and_(w, mask), step), b.and_(b.lshr(w, step), mask)) for w in words]
    whole = integer(len(words) * words[0].type.bits)
    return b.piece(b.concatenate(words[::-1], whole), whole.bits - x.type.bits, x.type)


def funnel_shift(b: Builder, name: str, high: Value, low: Value, amount: Value) -> Value:
    """`fshl` or `fshr`, by an amount that is below the width."""
    width = high.type.bits
    if amount.number is not None or width == 1:
        distance = (amount.number or 0) if name == "fshl" else width - (amount.number or 0)
        if distance in (0, width):
            return low if distance else high
        return b.or_(b.shl(high, distance), b.lshr(low, width - distance))
    # `width - amount` could be the whole width, which no single shift may be.
    rest = b.sub(width - 1, amount)
    if name == "fshl":
        return b.or_(b.shl(high, amount), b.lshr(b.lshr(low, 1), rest))
    return b.or_(b.shl(b.shl(high, 1), rest), b.lshr(low, amount))


def _funnel(b: Builder, call: Instruction) -> Value:
    high, low, amount = call.operands
    width = call.type.bits
    if amount.number is not None:
        amount = constant(call.type, amount.number % width)
    else:
        amount = b.and_(amount, width - 1) if width.bit_count() == 1 else b.urem(amount, width)
    return funnel_shift(b, call.op[5:], high, low, amount)


def _unary(b: Builder, call: Instruction) -> Value | None:
    x, op = call.operands[0], call.op
    is_word = word_types(x.type.bits, b.goal.int_bits) == (x.type,)
    if op != "llvm.bitreverse" and (is_word or (op == "llvm.bswap" and x.type is I16)):
        call.operands[1:] = [constant(I1, 0) for _ in call.operands[1:]]  # zero is never poison
        return None
    if op in _COUNTS:
        return _COUNTS[op](b, x)
    return _reversed(b, x, within_bytes=op == "llvm.bitreverse")


_COUNTS = {
    "llvm.ctlz": count_leading_zeros,
    "llvm.cttz": count_trailing_zeros,
    "llvm.ctpop": count_ones,
}
RULES: dict[str, Rewriter] = {
    **dict.fromkeys((*_COUNTS, "llvm.bswap", "llvm.bitreverse"), _unary),
    **dict.fromkeys(("llvm.fshl", "llvm.fshr"), _funnel),
}
