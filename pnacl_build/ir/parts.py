"""How composite values come apart."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pnacl_build.ir.types import I32, Type, integer
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_PARTS


class Leaf(NamedTuple):
    type: Type
    path: tuple[int, ...]


@cache
def leaf_count(type: Type) -> int:
    """The members of an aggregate that are not aggregates themselves; 1 for any other type."""
    if type.kind == "struct":
        return sum(map(leaf_count, type.fields))
    return type.count * leaf_count(type.element) if type.kind == "array" else 1


@cache
def leaves(type: Type) -> tuple[Leaf, ...]:
    """The lanes of a vector, or the members of an aggregate that are not aggregates."""
    count = type.count if type.kind == "vector" else leaf_count(type)
    if count > MAX_PARTS:
        raise PNaClError(
            f"a value of type {type.text[:60]} has {count} parts, and the limit is {MAX_PARTS}; "
            "keep it in memory and pass its address"
        )
    found: list[Leaf] = []
    for index in range(type.count if count else 0):
        member = type.member(index)
        if member.is_aggregate:
            found += [Leaf(leaf.type, (index, *leaf.path)) for leaf in leaves(member)]
        else:
            found.append(Leaf(member, (index,)))
    return tuple(found)


@cache
def word_types(bits: int, int_bits: int) -> tuple[Type, ...]:
    """The words that hold an integer: one `i32` if it fits, else words of the limit."""
    return (I32,) if bits <= 32 else (integer(int_bits),) * -(-bits // int_bits)


def byte_runs(start: int, end: int, widest: int) -> Iterator[tuple[int, Type]]:
    """Offsets and integer types, of up to `widest` bytes, that cover exactly these bytes."""
    while start < end:
        size = min(widest, 1 << (end - start).bit_length() - 1)
        yield start, integer(8 * size)
        start += size
