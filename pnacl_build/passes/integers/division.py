"""Division of wide and odd integers, by helpers that trap on a zero divisor.

The helper for one width divides at half that width, which is lowered in turn, so the recursion
ends at the machine's own division.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.layout import power_of_two
from pnacl_build.ir.types import VOID, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.intrinsics.bits import count_leading_zeros, funnel_shift


def divide(b: Builder, found: Instruction) -> Value:
    op, signed = found.op, found.op[0] == "s"
    x, y = found.operands
    if not signed and y.number and y.number.bit_count() == 1:
        return b.lshr(x, y.number.bit_length() - 1) if op == "udiv" else b.and_(x, y.number - 1)
    type = integer(max(32, power_of_two(x.type.bits)))
    x, y = b.resize(x, type, signed), b.resize(y, type, signed)
    if y.number and type.bits <= b.goal.int_bits:
        return b.resize(b.binary(op, x, y), found.type)
    if y.number and type.bits == 2 * b.goal.int_bits and y.number >> type.bits // 4 == 0:
        return b.resize(_by_small_constant(b, op, x, y.number), found.type)

    def build(b: Builder, x: Value, y: Value) -> Value:
        if type.bits <= b.goal.int_bits:
            trap_if_zero(b, y)
            return b.binary(op, x, y)
        return _WIDE[op](b, x, y)

    return b.resize(b.call_helper(f"{op}.{type}", type, build, x, y), found.type)


def _by_small_constant(b: Builder, op: str, x: Value, divisor: int) -> Value:
    """Short division of two words. A remainder and the next half word always fit in a word."""
    if op[0] == "s":
        sign = b.sign_mask(x)
        return b.negate_if(_by_small_constant(b, "u" + op[1:], b.negate_if(x, sign), divisor), sign)
    word, half = integer(x.type.bits // 2), x.type.bits // 4
    dividend, low = b.piece(x, word.bits, word), b.resize(x, word)
    digits = []
    for brought_down in (b.lshr(low, half), b.and_(low, (1 << half) - 1)):
        digits.append(b.udiv(dividend, divisor))
        dividend = b.or_(b.shl(b.sub(dividend, b.mul(digits[-1], divisor)), half), brought_down)
    if op == "urem":
        return b.resize(b.urem(dividend, divisor), x.type)
    lower = b.or_(b.shl(digits[1], half), b.udiv(dividend, divisor))
    return b.concatenate([lower, digits[0]], x.type)


def trap_if_zero(b: Builder, divisor: Value) -> None:
    zero, nonzero = b.new_block("zero"), b.new_block("nonzero")
    b.branch(b.icmp("eq", divisor, 0), zero, nonzero)
    b.enter(zero)
    b.trap()
    b.emit("unreachable", VOID, [])
    b.enter(nonzero)


def frozen(b: Builder, dividend: Value) -> Value:
    """Poison and uninitialised memory may be divided, but not branched on."""
    return b.emit("freeze", dividend.type, [dividend])


def _normalising_shift(b: Builder, divisor: Value) -> Value:
    """The divisor is not zero. One mask shows that, and spares each shift its own guard."""
    return b.and_(count_leading_zeros(b, divisor), divisor.type.bits - 1)


def _unsigned_quotient(b: Builder, x: Value, y: Value) -> Value:
    half = integer(x.type.bits // 2)

    def halves(value: Value) -> tuple[Value, Value]:
        return b.piece(value, half.bits, half), b.resize(value, half)

    def long_division(high: Value, low: Value, divisor: Value) -> Value:
        return b.call_helper(f"divide.long.{half}", half, _long_division, high, low, divisor)

    (x1, x0), (y1, y0) = halves(x), halves(y)
    narrow, wide = b.new_block("narrow.divisor"), b.new_block("wide.divisor")
    b.branch(b.icmp("eq", y1, 0), narrow, wide)

    b.enter(narrow)
    trap_if_zero(b, y0)
    short, long = b.new_block("narrow.dividend"), b.new_block("wide.dividend")
    b.branch(b.icmp("eq", frozen(b, x1), 0), short, long)
    b.enter(short)
    b.ret(b.resize(b.udiv(x0, y0), x.type))
    b.enter(long)
    upper = b.udiv(x1, y0)
    lower = long_division(b.sub(x1, b.mul(upper, y0)), x0, y0)
    b.ret(b.concatenate([lower, upper], x.type))

    # The quotient fits in a half. The divisor's leading bits give it, or one more.
    b.enter(wide)
    zeros = _normalising_shift(b, y1)
    leading = funnel_shift(b, "fshl", y1, y0, zeros)
    estimate = b.lshr(long_division(*halves(b.lshr(x, 1)), leading), b.sub(half.bits - 1, zeros))
    low_estimate = b.resize(b.sub(estimate, b.resize(b.icmp("ne", estimate, 0), half)), x.type)
    short_by_one = b.icmp("uge", b.sub(x, b.mul(low_estimate, y)), y)
    return b.add(low_estimate, b.resize(short_by_one, x.type))


def _long_division(b: Builder, high: Value, low: Value, divisor: Value) -> Value:
    """(high, low) / divisor, given high < divisor: two steps of Knuth's algorithm D."""
    type, digit_bits = high.type, high.type.bits // 2
    mask = (1 << digit_bits) - 1
    zeros = _normalising_shift(b, divisor)
    divisor = b.shl(divisor, zeros)
    remainder, low = funnel_shift(b, "fshl", high, low, zeros), b.shl(low, zeros)
    upper, lower = b.lshr(divisor, digit_bits), b.and_(divisor, mask)
    digits = []
    for brought_down in (b.lshr(low, digit_bits), b.and_(low, mask)):
        # Dividing by the upper digit alone gives at most two too many.
        guess = b.udiv(remainder, upper)
        left = b.or_(b.shl(b.sub(remainder, b.mul(guess, upper)), digit_bits), brought_down)
        owed = b.mul(guess, lower)
        excess = b.add(b.resize(b.icmp("ugt", b.sub(owed, left), divisor), type), 1)
        digits.append(b.sub(guess, b.select(b.icmp("ugt", owed, left), excess, 0)))
        shifted = b.or_(b.shl(remainder, digit_bits), brought_down)
        remainder = b.sub(shifted, b.mul(digits[-1], divisor))
    return b.or_(b.shl(digits[0], digit_bits), digits[1])


def _unsigned_remainder(b: Builder, x: Value, y: Value) -> Value:
    return b.sub(x, b.mul(b.udiv(x, y), y))


def signed_quotient(b: Builder, x: Value, y: Value) -> Value:
    x_sign, y_sign = b.sign_mask(x), b.sign_mask(y)
    magnitude = b.udiv(b.negate_if(x, x_sign), b.negate_if(y, y_sign))
    return b.negate_if(magnitude, b.xor(x_sign, y_sign))


def _signed_remainder(b: Builder, x: Value, y: Value) -> Value:
    return b.sub(x, b.mul(b.binary("sdiv", x, y), y))


_WIDE = {
    "udiv": _unsigned_quotient,
    "urem": _unsigned_remainder,
    "sdiv": signed_quotient,
    "srem": _signed_remainder,
}
RULES: dict[str, Rewriter] = dict.fromkeys(_WIDE, divide)
