"""`x * y + z` with one rounding, and without the C library.

On a machine that has the instruction, the library's `fma` is this very intrinsic.
"""

import re
from functools import partial

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import DOUBLE, I32, I64, integer
from pnacl_build.ir.values import Value
from pnacl_build.passes.floats.formats import format_of
from pnacl_build.passes.intrinsics.bits import count_leading_zeros
from pnacl_build.passes.intrinsics.floats import magnitude, rounded_to_odd
from pnacl_build.passes.intrinsics.integers import extreme

_FEATURE = re.compile(r'\+(?:fma4?|vfp4\w*|fp-armv8\w*|[fd])(?:\\2C|")')
_EXACT = integer(192)  # holds a product, 64 bits below it, a carry and a sign
_FORMAT = format_of(DOUBLE)
_LEAST_EXPONENT = -1074


def has_instruction(b: Builder) -> bool:
    return bool(_FEATURE.search(b.function.module.attributes(b.function.symbol.after)))


def multiply_add(b: Builder, x: Value, y: Value, z: Value) -> Value:
    """For `double` and the narrower types."""
    if x.type is DOUBLE:
        return b.call_helper("fma.double", DOUBLE, _in_integers, x, y, z)
    doubles = (b.cast("fpext", value, DOUBLE) for value in (x, y, z))
    return b.cast("fptrunc", _in_doubles(b, *doubles), x.type)


def _in_doubles(b: Builder, x: Value, y: Value, addend: Value) -> Value:
    """The product is exact, and what the sum loses can be computed exactly."""
    minus, zero = partial(b.binary, "fsub"), constant(DOUBLE, 0)
    product = b.binary("fmul", x, y)
    total = b.binary("fadd", product, addend)
    added = minus(total, product)
    lost = b.binary("fadd", minus(product, minus(total, added)), minus(addend, added))
    overshot = b.xor(b.fcmp("olt", lost, zero), b.fcmp("olt", total, zero))
    return rounded_to_odd(b, total, b.fcmp("one", lost, zero), overshot)


def _in_integers(b: Builder, x: Value, y: Value, z: Value) -> Value:
    zero, infinity = constant(DOUBLE, 0), constant(DOUBLE, _FORMAT.infinity)

    def is_ordinary(value: Value) -> Value:
        return b.and_(b.fcmp("one", value, zero), b.fcmp("olt", magnitude(b, value), infinity))

    product = b.binary("fmul", x, y)
    with b.if_(b.not_(b.and_(is_ordinary(x), is_ordinary(y)))):  # then the product is exact
        b.ret(b.binary("fadd", product, z))
    with b.if_(b.not_(is_ordinary(z))):
        b.ret(b.select(b.fcmp("oeq", z, zero), product, b.binary("fadd", z, z)))
    (sx, mx, ex), (sy, my, ey), (sz, mz, ez) = (_unpacked(b, value) for value in (x, y, z))
    # Both terms end at the same bit. One loses bits only if the other is too large to cancel.
    terms = [
        (b.xor(sx, sy), b.shl(b.mul(mx, my), 64), b.sub(b.add(ex, ey), 64)),
        (sz, b.shl(mz, 117), b.sub(ez, 117)),
    ]
    exponent = extreme(b, "smax", terms[0][2], terms[1][2])
    first, second = (b.negate_if(_sticky(b, m, b.sub(exponent, e)), sign) for sign, m, e in terms)
    total = b.add(first, second)
    return b.select(b.icmp("eq", total, 0), zero, _packed(b, total, exponent))


def _unpacked(b: Builder, x: Value) -> tuple[Value, Value, Value]:
    """A mask of the sign, and m and e such that |x| = m 2^e and m has 53 bits."""
    bits = b.bits_of(x)
    field = b.piece(b.and_(bits, _FORMAT.infinity), 52, I32)
    is_normal = b.icmp("ne", field, 0)
    significand = b.or_(b.and_(bits, (1 << 52) - 1), b.shl(b.resize(is_normal, I64), 52))
    spare = b.sub(count_leading_zeros(b, significand), 11)
    exponent = b.add(b.sub(field, b.resize(is_normal, I32)), _LEAST_EXPONENT)
    return (
        b.resize(b.icmp("slt", bits, 0), _EXACT, signed=True),
        b.resize(b.shl(significand, spare), _EXACT),
        b.sub(exponent, b.resize(spare, I32)),
    )


def _sticky(b: Builder, value: Value, distance: Value) -> Value:
    """Shifted right, and made odd if that loses any bit."""
    amount = b.resize(extreme(b, "umin", distance, constant(I32, _EXACT.bits - 1)), _EXACT)
    kept = b.lshr(value, amount)
    return b.or_(kept, b.resize(b.icmp("ne", b.shl(kept, amount), value), _EXACT))


def _packed(b: Builder, total: Value, exponent: Value) -> Value:
    """total 2^exponent, rounded to nearest even."""
    size = b.negate_if(total, b.sign_mask(total))
    excess = b.sub(_EXACT.bits - 53, b.resize(count_leading_zeros(b, size), I32))
    dropped = extreme(b, "smax", excess, b.sub(_LEAST_EXPONENT, exponent))
    quarters = b.resize(_sticky(b, size, b.sub(dropped, 2)), I64)
    rounded = b.lshr(b.add(b.add(quarters, 1), b.and_(b.lshr(quarters, 2), 1)), 2)
    # The leading one adds one to the exponent field, as does a carry out of the fraction.
    field = b.sub(b.add(exponent, dropped), _LEAST_EXPONENT)
    bits = b.add(b.shl(b.resize(field, I64), 52), rounded)
    bits = b.select(b.icmp("ugt", field, 2045), _FORMAT.infinity, bits)
    return b.from_bits(b.or_(bits, b.shl(b.resize(b.icmp("slt", total, 0), I64), 63)), DOUBLE)
