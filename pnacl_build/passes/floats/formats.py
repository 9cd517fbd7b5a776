"""The bit layout of each floating-point type."""

from functools import cache
from typing import NamedTuple

from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import DOUBLE, FLOAT, FP128, HALF, Type
from pnacl_build.ir.values import Value

# How the names of compiler-rt's routines spell each type.
MODES = {HALF: "hf", FLOAT: "sf", DOUBLE: "df", FP128: "tf"}
# Stored fraction bits. x86_fp80 also stores the leading one, which `conversions` sees to.
_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52, "x86_fp80": 63, "fp128": 112}


class Format(NamedTuple):
    fraction_bits: int
    bias: int
    infinity: int
    sign: int


@cache
def format_of(type: Type) -> Format:
    fraction = _FRACTION_BITS[type.text]
    exponent = min(type.bits - 1 - fraction, 15)
    infinity = ((1 << exponent) - 1) << fraction
    return Format(fraction, (1 << exponent - 1) - 1, infinity, 1 << type.bits - 1)


def two_to_the(type: Type, exponent: int, negative: bool = False) -> Value:
    """That power of two, or infinity if it is too large."""
    form = format_of(type)
    bits = min((exponent + form.bias) << form.fraction_bits, form.infinity)
    return constant(type, bits | form.sign * negative)
