"""IEEE 754 in exact arithmetic. A float is its bits; a finite value is a Fraction."""

import math
from fractions import Fraction
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    bits: int
    fraction_bits: int

    @property
    def sign(self):
        return 1 << self.bits - 1

    @property
    def infinity(self):
        return self.sign - (1 << self.fraction_bits)

    @property
    def bias(self):
        return self.infinity >> self.fraction_bits + 1

    def is_nan(self, bits):
        return bits & ~self.sign > self.infinity

    def is_finite(self, bits):
        return bits & ~self.sign < self.infinity

    def value(self, bits):
        """A Fraction, or else Python's infinity or NaN."""
        if not self.is_finite(bits):
            return math.nan if self.is_nan(bits) else -math.inf if bits & self.sign else math.inf
        field, fraction = divmod(bits & ~self.sign, 1 << self.fraction_bits)
        whole = fraction + (bool(field) << self.fraction_bits)
        size = whole * Fraction(2) ** (max(field, 1) - self.bias - self.fraction_bits)
        return -size if bits & self.sign else size

    def nearest(self, value, negative=False):
        """The bits of `value`, rounded to even. `negative` gives the sign of a zero."""
        size, sign = abs(Fraction(value)), self.sign * (value < 0 or (value == 0 and negative))
        if not size:
            return sign
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias)
        whole = round(size / Fraction(2) ** (exponent - self.fraction_bits))
        return sign | min((exponent + self.bias - 1 << self.fraction_bits) + whole, self.infinity)

    def specials(self):
        """Both signs of one value of each class, and of those on the borders."""
        normal, quiet = 1 << self.fraction_bits, 1 << self.fraction_bits - 1
        sizes = [0, 1, normal - 1, normal, self.nearest(1), self.nearest(Fraction(5, 2))]
        sizes += [self.infinity + step for step in (-1, 0, 1, quiet, normal - 1)]
        return [size | sign for size in sizes for sign in (0, self.sign)]

    def around(self, value):
        """The floats next to `value`, with both signs."""
        near = [min(max(self.nearest(value) + step, 0), self.infinity) for step in (-1, 0, 1)]
        return [bits | sign for bits in near for sign in (0, self.sign)]

    def moderate(self, random, exponents=8):
        exponent = min(self.bias + random.randint(-3, exponents), 2 * self.bias)
        fraction = random.getrandbits(self.fraction_bits) >> random.randrange(3) * 3 << 3
        fraction %= 1 << self.fraction_bits
        return random.choice([0, self.sign]) | exponent << self.fraction_bits | fraction


HALF, BFLOAT = Format("half", 16, 10), Format("bfloat", 16, 7)
FLOAT, DOUBLE, FP128 = Format("float", 32, 23), Format("double", 64, 52), Format("fp128", 128, 112)
FORMATS = [HALF, BFLOAT, FLOAT, DOUBLE, FP128]
