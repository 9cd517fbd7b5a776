"""Python values as the bytes of IR values, and back."""

import struct
from typing import Any

from pnacl_build.ir.layout import Layout
from pnacl_build.ir.types import DOUBLE, FLOAT, HALF, Type

_FORMATS = {HALF: struct.Struct("<e"), FLOAT: struct.Struct("<f"), DOUBLE: struct.Struct("<d")}


def encode(layout: Layout, type: Type, value: Any) -> int:
    """The value's bytes in memory, as one little-endian number."""
    if type in _FORMATS:
        return int.from_bytes(_FORMATS[type].pack(value), "little")
    if not _has_members(type):
        return int(value) & _mask(layout.bits(type))
    if len(value) != type.count:
        raise TypeError(f"{type} takes {type.count} members, not {len(value)}")
    return sum(
        encode(layout, type.member(index), member) << _start(layout, type, index)
        for index, member in enumerate(value)
    )


def decode(layout: Layout, type: Type, bits: int) -> Any:
    """The value in the lowest of `bits`."""
    if type in _FORMATS:
        data = (bits & _mask(type.bits)).to_bytes(type.bits // 8, "little")
        return _FORMATS[type].unpack(data)[0]
    if not _has_members(type):
        return bits & _mask(layout.bits(type))
    return tuple(
        decode(layout, type.member(index), bits >> _start(layout, type, index))
        for index in range(type.count)
    )


def _has_members(type: Type) -> bool:
    return type.is_aggregate or type.kind == "vector"


def _start(layout: Layout, type: Type, index: int) -> int:
    if type.kind == "vector":
        return index * layout.bits(type.element)
    return 8 * layout.offset(type, index)


def _mask(bits: int) -> int:
    return (1 << bits) - 1
