"""Floating-point intrinsics that need no library: signs, classes, minimum and maximum."""

from functools import reduce

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import DOUBLE, FLOAT, HALF, I1
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.formats import format_of

EXTREMES = ("minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum")


def magnitude(b: Builder, x: Value) -> Value:
    if x.type in (FLOAT, DOUBLE):
        return b.intrinsic("llvm.fabs", x.type, [x])
    return b.from_bits(b.and_(b.bits_of(x), format_of(x.type).sign - 1), x.type)


def copy_sign(b: Builder, x: Value, source: Value) -> Value:
    sign = format_of(x.type).sign
    bits = b.or_(b.and_(b.bits_of(x), sign - 1), b.and_(b.bits_of(source), sign))
    return b.from_bits(bits, x.type)


def negative(b: Builder, x: Value) -> Value:
    """`-x`, except that the sign of a NaN is not known."""
    return b.binary("fsub", constant(x.type, format_of(x.type).sign), x)


def rounded_to_odd(b: Builder, nearest: Value, inexact: Value, overshot: Value) -> Value:
    """The odd one of the floats around the exact value, so that narrowing it rounds only once."""
    bits = b.bits_of(nearest)
    toward_zero = b.sub(bits, b.resize(overshot, bits.type))
    return b.from_bits(b.select(inexact, b.or_(toward_zero, 1), bits), nearest.type)


def extreme(b: Builder, name: str, x: Value, y: Value, signed_zeros: bool = True) -> Value:
    """One of EXTREMES. Minus zero is below zero; the names that end in "num" ignore a NaN."""
    lowest = name.startswith("min")
    result = b.select(b.or_(b.fcmp("olt" if lowest else "ogt", x, y), b.fcmp("uno", y, y)), x, y)
    if signed_zeros:
        # A sum of zeros is negative only if both are.
        tie = negative(b, b.binary("fsub", negative(b, x), y)) if lowest else b.binary("fadd", x, y)
        zeros = b.and_(b.fcmp("oeq", x, y), b.fcmp("oeq", x, constant(x.type, 0)))
        result = b.select(zeros, tie, result)
    if name.endswith("num"):
        return result
    return b.select(b.fcmp("uno", x, y), b.binary("fadd", x, y), result)


def _in_class(b: Builder, call: Instruction) -> Value:
    x, wanted = call.operands[0], call.operands[1].number or 0
    form, bits = format_of(x.type), b.bits_of(x)
    normal, quiet = 1 << form.fraction_bits, form.infinity | 1 << form.fraction_bits - 1

    def within(value: Value, first: int, end: int) -> Value:
        return b.icmp("ult", b.sub(value, first), end - first)

    # As integers, the values of a class are consecutive. The mask's bits are, from the lowest:
    # the two kinds of NaN, the negative classes from infinity, the positive ones from zero.
    unsigned = b.and_(bits, form.sign - 1)
    classes = [(0, 1), (1, normal), (normal, form.infinity), (form.infinity, form.infinity + 1)]
    ranges = [
        (unsigned, form.infinity + 1, quiet),
        (unsigned, quiet, form.sign),
        *((bits, form.sign + first, form.sign + end) for first, end in reversed(classes)),
        *((bits, first, end) for first, end in classes),
    ]
    tests = [within(*span) for index, span in enumerate(ranges) if wanted >> index & 1]
    return reduce(b.or_, tests) if tests else constant(I1, 0)


def _quietened(b: Builder, call: Instruction) -> Value:
    """By its bits, since LLVM drops arithmetic that would only quieten a signalling NaN."""
    x = call.operands[0]
    quiet = b.or_(b.bits_of(x), 1 << format_of(x.type).fraction_bits - 1)
    return b.select(b.fcmp("uno", x, x), b.from_bits(quiet, x.type), x)


def _multiply_add(b: Builder, call: Instruction) -> Value:
    x, y, z = call.operands
    return b.binary("fadd", b.binary("fmul", x, y), z)


def _extreme(b: Builder, call: Instruction) -> Value:
    x, y = call.operands
    return extreme(b, call.op[5:], x, y, "nsz" not in call.flags and "fast" not in call.flags)


RULES: dict[str, Rewriter] = {
    **{f"llvm.{name}": _extreme for name in EXTREMES},
    "llvm.fabs": lambda b, call: (
        None if call.type in (FLOAT, DOUBLE) else magnitude(b, *call.operands)
    ),
    "llvm.copysign": lambda b, call: copy_sign(b, *call.operands),
    "llvm.convert.to.fp16": lambda b, call: b.bits_of(b.cast("fptrunc", call.operands[0], HALF)),
    "llvm.convert.from.fp16": lambda b, call: b.cast(
        "fpext", b.from_bits(call.operands[0], HALF), call.type
    ),
    "llvm.fmuladd": _multiply_add,
    "llvm.is.fpclass": _in_class,
    "llvm.canonicalize": _quietened,
}
