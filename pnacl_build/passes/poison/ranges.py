"""What values an operand can have, from the few instructions that lead to it.

Flags and attributes promise nothing here: where they are wrong the input has poison, and the
output has whatever the plain operation gives.
"""

import struct
from functools import cache
from math import inf, isnan
from typing import NamedTuple

from pnacl_build.ir.constants import Float, Undefined, to_signed
from pnacl_build.ir.types import DOUBLE, FLOAT
from pnacl_build.ir.values import Instruction, Value

_DEPTH = 6


class Span(NamedTuple):
    """Unsigned integers, with both ends."""

    low: int
    high: int


class Reals(NamedTuple):
    low: float = -inf
    high: float = inf
    nan: bool = True


def real_number(value: Value) -> float | None:
    """What a `float` or `double` constant is in the stable form."""
    if isinstance(value, Float):
        code = "<d" if value.type is DOUBLE else "<f"
        return float(*struct.unpack(code, value.bits.to_bytes(value.type.bits // 8, "little")))
    return 0.0 if isinstance(value, Undefined) else None


class Spans:
    """Remembers its answers, so that a phi with many edges is looked at once."""

    def __init__(self) -> None:
        self._of = cache(self._span)

    def of(self, value: Value) -> Span:
        return self._of(value, _DEPTH)

    def _span(self, value: Value, depth: int) -> Span:
        if value.number is not None or isinstance(value, Undefined):
            return Span(value.number or 0, value.number or 0)
        everything = Span(0, (1 << value.type.bits) - 1)
        if not (depth and isinstance(value, Instruction) and value.op in _UNDERSTOOD):
            return everything
        if not value.operands:  # a phi in a block that nothing enters
            return everything
        low, high = _result(value, [self._of(operand, depth - 1) for operand in value.operands])
        return Span(low, high) if low >= 0 and high <= everything.high else everything


_COUNTS = ("llvm.ctlz", "llvm.cttz", "llvm.ctpop")
_UNDERSTOOD = frozenset((
    "add", "sub", "mul", "udiv", "urem", "shl", "lshr", "ashr", "and", "or", "xor", "zext", "sext",
    "trunc", "freeze", "select", "phi", *_COUNTS,
))  # fmt: skip


def _result(found: Instruction, spans: list[Span]) -> tuple[int, int]:
    """As if integers had no width. The caller gives up on ends that do not fit."""
    x, y, width = spans[0], spans[-1], found.operands[0].type.bits
    if found.op in ("sext", "ashr") and x.high >> width - 1:
        return -1, 0
    match found.op:
        case "add":
            return x.low + y.low, x.high + y.high
        case "sub":
            return x.low - y.high, x.high - y.low
        case "mul":
            return x.low * y.low, x.high * y.high
        case "udiv":
            return 0, x.high // max(y.low, 1)
        case "urem":
            return 0, min(x.high, y.high - 1) if y.high else 0
        case "shl":
            return 0, x.high << min(y.high, width)
        case "lshr" | "ashr":
            return 0, x.high >> (y.low if y.high < width else 0)  # or its guard wraps it round
        case "and":
            return 0, min(x.high, y.high)
        case "or" | "xor":
            return 0, (1 << max(x.high, y.high).bit_length()) - 1
        case "select":
            return _either([_where_chosen(found, arm, spans[arm]) for arm in (1, 2)])
        case "phi":
            return _either(spans)
    return (0, width) if found.op in _COUNTS else x


def _either(spans: list[Span]) -> Span:
    return Span(min(span.low for span in spans), max(span.high for span in spans))


def _test_of(select: Instruction, arm: int) -> tuple[str, Value] | None:
    """The predicate and the other operand, if the select's condition compares this arm."""
    test = select.operands[0]
    if isinstance(test, Instruction) and test.op in ("icmp", "fcmp"):
        left, right = test.operands
        if left is select.operands[arm]:
            return test.predicate, right
    return None


def _where_chosen(select: Instruction, arm: int, span: Span) -> Span:
    """In `x < 8 ? x : 8`, the first arm is below 8."""
    predicate, limit = _test_of(select, arm) or ("", select)
    if limit.number is None or predicate not in (("ult", "ule"), ("ugt", "uge"))[arm - 1]:
        return span
    high = min(span.high, max(limit.number - (predicate in ("ult", "uge")), 0))
    return Span(min(span.low, high), high)


def reals_of(value: Value, depth: int = _DEPTH) -> Reals:
    if value.type not in (FLOAT, DOUBLE):
        return Reals()
    if (number := real_number(value)) is not None:
        return Reals() if isnan(number) else Reals(number, number, False)
    if not (depth and isinstance(value, Instruction)):
        return Reals()
    if value.op in ("fpext", "freeze"):
        return reals_of(value.operands[0], depth - 1)
    if value.op == "llvm.fabs":
        low, high, nan = reals_of(value.operands[0], depth - 1)
        return Reals(0.0, max(-low, high), nan)
    if value.op in ("sitofp", "uitofp"):
        return _converted(value)
    if value.op == "select":
        arms = [_real_where_chosen(value, arm, depth - 1) for arm in (1, 2)]
        lows, highs, nans = zip(*arms, strict=True)
        return Reals(min(lows), max(highs), any(nans))
    return Reals()


def _converted(found: Instruction) -> Reals:
    bits, signed = found.operands[0].type.bits, found.op == "sitofp"
    low = to_signed(1 << bits - 1, bits) if signed else 0
    is_exact = bits <= (53 if found.type is DOUBLE else 24)  # or the top rounds up
    return Reals(low, low + (1 << bits) - is_exact, False)


def _real_where_chosen(select: Instruction, arm: int, depth: int) -> Reals:
    """In `x < 8 ? x : 8`, the first arm is at most 8, and is not a NaN."""
    low, high, nan = reals_of(select.operands[arm], depth)
    predicate, other = _test_of(select, arm) or ("", select)
    limit = real_number(other)
    if limit is None or isnan(limit) or predicate[1:] not in ("lt", "le", "gt", "ge"):
        return Reals(low, high, nan)
    holds = arm == 1
    nan = nan and (predicate[0] == "u") == holds
    if (predicate[1] == "l") == holds:
        return Reals(low, min(high, limit), nan)
    return Reals(max(low, limit), high, nan)
