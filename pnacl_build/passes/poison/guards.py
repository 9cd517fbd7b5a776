"""No operation is left that can make poison. An operand that is known to be in range stays.

    %y = shl i32 %x, %n   ->  %m = and i32 %n, 31
                              %y = shl i32 %x, %m

A shift's amount is taken modulo the width, and a conversion to an integer saturates. The guards
themselves prove the range, so running the pass again changes nothing.
"""

from math import isnan

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.constants import constant, real
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import DOUBLE, FLOAT, I1, Type
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.poison.ranges import Spans, real_number, reals_of

_SHIFTS = ("shl", "lshr", "ashr")
_CONVERSIONS = ("fptosi", "fptoui")


def run(function: Function) -> None:
    spans = Spans()

    def can_make_poison(found: Instruction) -> bool:
        if found.type.kind != "int":
            return False
        last = found.operands[-1]
        if found.op in _SHIFTS:
            amount = spans.of(last).high if last.number is None else last.number
            return amount >= found.type.bits
        if found.op in _CONVERSIONS:
            is_plain = last.type in (FLOAT, DOUBLE) and found.type.bits <= 64
            return is_plain and not _fits(last, found.type, found.op)
        return last.number == 1

    rewrite(function, _RULES, can_make_poison)


def integer_range(type: Type, signed: bool) -> tuple[int, int]:
    lowest = -(1 << type.bits - 1) if signed else 0
    return lowest, lowest + (1 << type.bits) - 1


def _fits(x: Value, type: Type, op: str) -> bool:
    lowest, highest = integer_range(type, op == "fptosi")
    low, high, nan = reals_of(x)
    return not nan and lowest - 1 < low and high < highest + 1


def saturated(b: Builder, op: str, x: Value, type: Type) -> Value:
    """The integer in range that is nearest to a truncated `float` or `double`; 0 for a NaN."""
    lowest, highest = integer_range(type, op == "fptosi")
    if (number := real_number(x)) is not None:
        return constant(type, 0 if isnan(number) else int(max(lowest, min(highest, number))))
    inexact_bits = max(highest.bit_length() - (53 if x.type is DOUBLE else 24), 0)
    top = highest >> inexact_bits << inexact_bits  # the largest float in range
    low, high, nan = reals_of(x, depth=3)  # no more than a later run sees through the clamps
    bottom, ceiling = real(x.type, lowest), real(x.type, top)
    clamped = x
    if nan or low < lowest:  # a NaN fails the comparison, and becomes the bottom
        clamped = b.select(b.fcmp("ogt", clamped, bottom), clamped, bottom)
    if high > top:
        clamped = b.select(b.fcmp("olt", clamped, ceiling), clamped, ceiling)
    result = b.cast(op, clamped, type)
    if high > top != highest:
        result = b.select(b.fcmp("ogt", x, ceiling), highest, result)
    return b.select(b.fcmp("uno", x, x), 0, result) if nan and lowest else result


def _shift(b: Builder, found: Instruction) -> Value:
    x, amount = found.operands
    width = found.type.bits
    within = b.and_(amount, width - 1) if width.bit_count() == 1 else b.urem(amount, width)
    return b.emit(found.op, found.type, [x, within])


def _count(b: Builder, call: Instruction) -> Value:
    return b.intrinsic(call.op, call.type, [call.operands[0], constant(I1, 0)])


_RULES: dict[str, Rewriter] = {
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(_CONVERSIONS, lambda b, i: saturated(b, i.op, i.operands[0], i.type)),
    **dict.fromkeys(("llvm.ctlz", "llvm.cttz"), _count),
}
