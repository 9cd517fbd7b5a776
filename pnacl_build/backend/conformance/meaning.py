"""What each operation gives, in Python's own numbers. Lowering uses nothing of this.

Operands and results are bit patterns. A result of None is undefined, and is never checked.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}
REALS = ("float", "double")
_CODES = {"float": ">f", "double": ">d"}
_PRECISION = {"float": 24, "double": 53}


class Number(NamedTuple):
    type: str
    bits: int
    any_nan: bool = False  # of a result: its sign and payload are the machine's choice

    @property
    def width(self) -> int:
        return BITS[self.type]

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> self.width - 1 << self.width)

    @property
    def real(self) -> float:
        return float(struct.unpack(_CODES[self.type], self.bits.to_bytes(self.width // 8))[0])

    @property
    def memory(self) -> bytes:
        return self.bits.to_bytes(self.width // 8, "little")

    @property
    def literal(self) -> str:
        """As LLVM spells it: a float is the double of the same value."""
        if self.type not in REALS:
            return str(self.signed) if self.width > 1 else str(bool(self.bits)).lower()
        if self.type == "float" and math.isnan(self.real):
            return f"0x{self.bits >> 31 << 63 | 0x7FF << 52 | self.bits % 2**23 << 29:016X}"
        return f"0x{self.bits if self.width == 64 else real('double', self.real).bits:016X}"

    def __str__(self) -> str:
        if self.type not in REALS:
            return self.literal
        if math.isnan(self.real):
            return "nan" if self.any_nan else f"nan({self.bits:#x})"
        return repr(self.real)


def integer(type: str, value: int) -> Number:
    """Also makes a float from its bits."""
    return Number(type, value % 2 ** BITS[type])


def real(type: str, value: float) -> Number:
    """The nearest float, ties to even."""
    try:
        return Number(type, int.from_bytes(struct.pack(_CODES[type], value)))
    except OverflowError:
        return real(type, value * math.inf)


def _computed(type: str, value: float) -> Number:
    if math.isnan(value):
        return real(type, math.nan)._replace(any_nan=True)
    return real(type, value)


def integer_operation(opcode: str, x: Number, y: Number) -> Number | None:
    if opcode in ("shl", "lshr", "ashr"):
        if y.bits >= x.width:
            return None
        shifted = {"shl": x.bits << y.bits, "lshr": x.bits >> y.bits, "ashr": x.signed >> y.bits}
        return integer(x.type, shifted[opcode])
    if opcode in ("udiv", "urem", "sdiv", "srem"):
        a, b = (x.signed, y.signed) if opcode[0] == "s" else (x.bits, y.bits)
        if b == 0 or (a, b) == (-(2 ** (x.width - 1)), -1):
            return None
        quotient = a // b if (a < 0) == (b < 0) else -(-a // b)  # towards zero
        return integer(x.type, quotient if "div" in opcode else a - b * quotient)
    return integer(x.type, getattr(operator, f"__{opcode}__")(x.bits, y.bits))


def float_operation(opcode: str, x: Number, y: Number) -> Number:
    """A double has over twice a float's digits, so rounding through it changes nothing."""
    a, b = x.real, y.real
    if opcode == "fdiv":
        return _computed(x.type, a / b if b else a * math.copysign(math.inf, b))
    if opcode == "frem":
        return _computed(x.type, math.nan if b == 0 or math.isinf(a) else math.fmod(a, b))
    return _computed(x.type, getattr(operator, opcode[1:])(a, b))


def _relation(name: str) -> Callable[[Any, Any], bool]:
    relation: Callable[[Any, Any], bool] = getattr(operator, name[-2:])
    return relation


def integer_comparison(predicate: str, x: Number, y: Number) -> Number:
    a, b = (x.signed, y.signed) if predicate[0] == "s" else (x.bits, y.bits)
    return Number("i1", int(_relation(predicate)(a, b)))


def float_comparison(predicate: str, x: Number, y: Number) -> Number:
    unordered = math.isnan(x.real) or math.isnan(y.real)
    special = {"false": False, "true": True, "ord": not unordered, "uno": unordered}
    if predicate in special:
        return Number("i1", int(special[predicate]))
    holds = predicate[0] == "u" if unordered else _relation(predicate)(x.real, y.real)
    return Number("i1", int(holds))


def cast(opcode: str, x: Number, type: str) -> Number | None:
    match opcode:
        case "fpext" | "fptrunc":
            return _computed(type, x.real)
        case "sitofp" | "uitofp":
            return real(type, float(_rounded(x.signed if opcode == "sitofp" else x.bits, type)))
        case "fptosi" | "fptoui":
            lowest = -(2 ** (BITS[type] - 1)) if opcode == "fptosi" else 0
            fits = math.isfinite(x.real) and 0 <= int(x.real) - lowest < 2 ** BITS[type]
            return integer(type, int(x.real)) if fits else None
    return integer(type, x.signed if opcode == "sext" else x.bits)


def _rounded(value: int, type: str) -> int:
    """To the type's digits in one step, ties to even."""
    unit = 1 << max(abs(value).bit_length() - _PRECISION[type], 0)
    units, rest = divmod(value, unit)
    return (units + (2 * rest + units % 2 > unit)) * unit


def intrinsic(name: str, x: Number) -> Number:
    if name == "sqrt":
        return _computed(x.type, math.sqrt(x.real) if x.real >= 0 else math.nan)
    digits = f"{x.bits:0{x.width}b}"
    results = {
        "bswap": int.from_bytes(x.memory, "big"),
        "ctlz": x.width - len(digits.lstrip("0")),
        "cttz": x.width - len(digits.rstrip("0")),
        "ctpop": digits.count("1"),
        "fabs": int(digits[1:], 2),
    }
    return Number(x.type, results[name])


def atomic_update(name: str, old: Number, value: Number) -> Number:
    new = value if name == "exchange" else integer_operation(name, old, value)
    assert new is not None
    return new
