"""Correctly rounded quotients and square roots, found a bit at a time in integers.

Each is a helper's body. The toolchain's compiler-rt misrounds quotients that are subnormal.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I32, Type
from pnacl_build.ir.values import Value
from pnacl_build.passes.floats.formats import format_of
from pnacl_build.passes.intrinsics.bits import count_leading_zeros


def _is_special(b: Builder, bits: Value, type: Type) -> Value:
    """True unless it is positive and finite."""
    return b.icmp("uge", b.sub(bits, 1), format_of(type).infinity - 1)


def _nan(type: Type) -> int:
    return format_of(type).infinity | 1 << format_of(type).fraction_bits - 1


def _unpacked(b: Builder, bits: Value, type: Type) -> tuple[Value, Value]:
    """The significand, from 1 up to 2 in the fraction's scale, and the exponent."""
    form = format_of(type)
    one, field = 1 << form.fraction_bits, b.piece(bits, form.fraction_bits, I32)
    is_normal = b.icmp("ne", field, 0)
    stored = b.select(is_normal, b.or_(b.and_(bits, one - 1), one), bits)
    shift = b.sub(b.resize(count_leading_zeros(b, stored), I32), type.bits - one.bit_length())
    exponent = b.sub(b.select(is_normal, field, 1), b.add(shift, form.bias))
    return b.shl(stored, b.resize(shift, bits.type)), exponent


def _packed(b: Builder, significand: Value, field: Value, type: Type) -> Value:
    """The leading one adds one to the exponent's field, as does a carry out of the fraction."""
    below = b.resize(b.sub(field, 1), significand.type)
    return b.add(b.shl(below, format_of(type).fraction_bits), significand)


def quotient(b: Builder, x: Value, y: Value) -> Value:
    type, form = x.type, format_of(x.type)
    sign = b.and_(b.xor(b.bits_of(x), b.bits_of(y)), form.sign)
    top, bottom = (b.and_(b.bits_of(value), form.sign - 1) for value in (x, y))
    infinity = b.or_(sign, form.infinity)
    with b.if_(b.or_(_is_special(b, top, type), _is_special(b, bottom, type))):
        nans = (b.icmp("ugt", bits, form.infinity) for bits in (top, bottom))
        is_nan = b.or_(b.or_(*nans), b.icmp("eq", top, bottom))  # two zeros, or two infinities
        limit = b.select(b.icmp("ugt", top, bottom), infinity, sign)
        b.ret(b.from_bits(b.select(is_nan, _nan(type), limit), type))

    (dividend, high), (divisor, low) = _unpacked(b, top, type), _unpacked(b, bottom, type)
    is_short = b.icmp("ult", dividend, divisor)
    field = b.sub(b.add(b.sub(high, low), form.bias), b.resize(is_short, I32))
    stored = b.select(b.icmp("sgt", field, 0), field, 1)

    def step(left: Value, digits: Value, rest: Value) -> list[Value]:
        fits = b.icmp("uge", rest, divisor)
        digits = b.or_(b.shl(digits, 1), b.resize(fits, digits.type))
        return [b.sub(left, 1), digits, b.shl(b.select(fits, b.sub(rest, divisor), rest), 1)]

    count = b.sub(form.fraction_bits + 2, b.sub(stored, field))  # the result's bits, and one more
    start = count, constant(top.type, 0), b.select(is_short, b.shl(dividend, 1), dividend)
    _, digits, rest = b.while_(lambda left, *_: b.icmp("sgt", left, 0), step, *start)
    kept = b.lshr(digits, 1)
    breaks_tie = b.or_(kept, b.resize(b.icmp("ne", rest, 0), kept.type))  # upward, if it is odd
    finite = _packed(b, b.add(kept, b.and_(b.and_(digits, breaks_tie), 1)), stored, type)
    overflows = b.icmp("sgt", field, 2 * form.bias)
    return b.from_bits(b.select(overflows, infinity, b.or_(sign, finite)), type)


def square_root(b: Builder, x: Value) -> Value:
    type, form, bits = x.type, format_of(x.type), b.bits_of(x)
    with b.if_(_is_special(b, bits, type)):
        is_own_root = b.or_(b.icmp("eq", b.shl(bits, 1), 0), b.icmp("eq", bits, form.infinity))
        b.ret(b.from_bits(b.select(is_own_root, bits, _nan(type)), type))

    def step(bit: Value, root: Value, rest: Value) -> list[Value]:
        """(root + bit)^2 exceeds root^2 by (2 root + bit) bit, and `rest` counts in `bit`s."""
        cost = b.add(b.shl(root, 1), bit)
        fits = b.icmp("uge", rest, cost)
        rest = b.select(fits, b.sub(rest, cost), rest)
        return [b.lshr(bit, 1), b.select(fits, b.or_(root, bit), root), b.shl(rest, 1)]

    significand, exponent = _unpacked(b, bits, type)
    is_odd = b.icmp("ne", b.and_(exponent, 1), 0)
    square = b.shl(b.select(is_odd, b.shl(significand, 1), significand), 1)
    start = constant(bits.type, 2 << form.fraction_bits), constant(bits.type, 0), square
    _, root, _ = b.while_(lambda bit, *_: b.icmp("ne", bit, 0), step, *start)
    rounded = b.lshr(b.add(root, 1), 1)  # it has one bit to spare, and is never a tie
    return b.from_bits(_packed(b, rounded, b.add(b.ashr(exponent, 1), form.bias), type), type)
