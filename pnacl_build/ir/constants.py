"""Constants."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import lru_cache

from pnacl_build.ir.text import unquote
from pnacl_build.ir.types import DOUBLE, FLOAT, I1, I8, Type, braces
from pnacl_build.ir.values import Value

_HEX_PREFIXES = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}
_DOUBLE_FRACTION = (1 << 52) - 1


class Constant(Value):
    """Used directly for what only LLVM interprets: `none`, inline assembly, metadata."""

    __slots__ = ()


class Integer(Constant):
    __slots__ = ("number",)
    number: int

    def __init__(self, type: Type, number: int) -> None:
        self.type = type
        self.number = number & ((1 << type.bits) - 1)
        self.ref = ("false", "true")[self.number] if type is I1 else str(self.signed)

    @property
    def signed(self) -> int:
        return to_signed(self.number, self.type.bits)


class Float(Constant):
    __slots__ = ("bits",)

    def __init__(self, type: Type, bits: int, ref: str = "") -> None:
        super().__init__(type, ref or _float_literal(type, bits))
        self.bits = bits


class Zero(Constant):
    """`null` or `zeroinitializer`."""

    __slots__ = ()


class Undefined(Constant):
    """`undef` or `poison`."""

    __slots__ = ()


class Bytes(Constant):
    """`c"..."`."""

    __slots__ = ()

    @property
    def data(self) -> bytes:
        return unquote(self.ref[1:])


class Aggregate(Constant):
    """A struct, an array or a vector, member by member."""

    __slots__ = ("computed", "members")

    def __init__(self, type: Type, members: Sequence[Value], ref: str = "") -> None:
        super().__init__(type, ref or _aggregate_literal(type, members))
        self.members = members
        self.computed = any(item.computed for item in members)


class Expression(Constant):
    """An instruction's worth of constant: `opcode` and `detail` are as for an instruction."""

    __slots__ = ("detail", "opcode", "operands")
    computed = True

    def __init__(
        self, type: Type, ref: str, opcode: str, operands: list[Value], detail: Type | None = None
    ) -> None:
        super().__init__(type, ref)
        self.opcode = opcode
        self.operands = operands
        self.detail = detail


class BlockAddress(Constant):
    __slots__ = ("block", "function")
    computed = True

    def __init__(self, type: Type, function: str, block: str) -> None:
        super().__init__(type, f"blockaddress({function}, {block})")
        self.function = function
        self.block = block


def to_signed(number: int, bits: int) -> int:
    return number - (1 << bits) if number >> (bits - 1) else number


@lru_cache(maxsize=1 << 14)
def constant(type: Type, number: int) -> Constant:
    """An integer, or a float with these bits, in every lane; for other types, zero alone."""
    if type.kind == "int":
        return Integer(type, number)
    if type.kind == "float":
        return Float(type, number)
    if number:
        if type.kind != "vector":
            raise TypeError(f"the number {number} cannot be a constant of type {type}")
        lane = constant(type.element, number)
        return Aggregate(type, [lane] * type.count, f"splat ({lane!r})")
    return Zero(type, "null" if type.kind == "ptr" else "zeroinitializer")


@lru_cache(maxsize=1 << 10)
def undefined(type: Type, ref: str = "poison") -> Constant:
    return Undefined(type, ref)


def real(type: Type, number: float) -> Constant:
    """A `float` or a `double`."""
    packed = struct.pack("<d" if type is DOUBLE else "<f", number)
    return constant(type, int.from_bytes(packed, "little"))


def member(value: Value, index: int) -> Value | None:
    """One member of a constant struct, array or vector; None if it is not known."""
    if isinstance(value, Aggregate):
        return value.members[index]
    if isinstance(value, Zero):
        return constant(value.type.member(index), 0)
    if isinstance(value, Undefined):
        return undefined(value.type.member(index), value.ref)
    return constant(I8, value.data[index]) if isinstance(value, Bytes) else None


def read_float(type: Type, literal: str) -> Float:
    if type.text in _HEX_PREFIXES:
        prefix, digits = literal[:3], literal[3:]
        if prefix != "0x" + _HEX_PREFIXES[type.text] or len(digits) * 4 != type.bits:
            raise ValueError(f"LLVM does not print a {type} as {literal}")
        bits = int(digits[16:] + digits[:16] if type.bits == 128 else digits, 16)
        return Float(type, bits, literal)
    if literal.startswith("0x"):
        bits = int(literal, 16)
    else:
        bits = int.from_bytes(struct.pack("<d", float(literal)), "little")
    return Float(type, _narrowed(bits) if type is FLOAT else bits, literal)


def _narrowed(double: int) -> int:
    """A float is written as the double of the same value. Hardware would quieten a NaN."""
    if double >> 52 & 0x7FF == 0x7FF:
        return double >> 63 << 31 | 0xFF << 23 | (double & _DOUBLE_FRACTION) >> 29
    (number,) = struct.unpack("<d", double.to_bytes(8, "little"))
    return int.from_bytes(struct.pack("<f", number), "little")


def _widened(single: int) -> int:
    if single >> 23 & 0xFF == 0xFF:
        return single >> 31 << 63 | 0x7FF << 52 | (single & 0x7FFFFF) << 29
    (number,) = struct.unpack("<f", single.to_bytes(4, "little"))
    return int.from_bytes(struct.pack("<d", number), "little")


def _float_literal(type: Type, bits: int) -> str:
    if type.text not in _HEX_PREFIXES:
        return f"0x{_widened(bits) if type is FLOAT else bits:016X}"
    digits = f"{bits:0{type.bits // 4}X}"
    return (
        f"0x{_HEX_PREFIXES[type.text]}{digits[16:] + digits[:16] if type.bits == 128 else digits}"
    )


def _aggregate_literal(type: Type, members: Sequence[Value]) -> str:
    items = list(map(repr, members))
    if type.kind == "struct":
        return braces(items, type.packed)
    return ("[{}]" if type.kind == "array" else "<{}>").format(", ".join(items))
