"""A long constant array that holds no address stays text, which is quicker to turn into bytes."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import cycle
from operator import call

from pnacl_build.ir.constants import Aggregate, Constant, read_float
from pnacl_build.ir.layout import Layout
from pnacl_build.ir.types import Type
from pnacl_build.ir.values import Value

_BATCH = 1 << 16  # characters
_MOST_LEAVES = 4096  # of one element; a larger one has tables of its own
_CODES = {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "float": "I", "double": "Q"}
_NUMBER = re.compile(r"[\det] (-?\d[^ ,\]]*)")  # after the last letter of its type

_Leaf = tuple[int, Type]  # a number's offset and type


class NumberTable(Aggregate):
    """`ref` is as LLVM prints it, and `spelled` is the type before each element."""

    def __init__(self, type: Type, ref: str, spelled: str, read: Callable[[str], Value]) -> None:
        Constant.__init__(self, type, ref)
        self.computed = False
        self._separator, self._read = f", {spelled} ", read

    @cached_property
    def members(self) -> list[Value]:  # type: ignore[override]
        return [self._read(row) for batch in self._batches() for row in self._rows(batch)]

    def contents(self, layout: Layout) -> Iterator[tuple[int, bytes | Value]]:
        """By offset. An element with more than plain numbers, such as a string, is a value."""
        step, index = layout.size(self.type.element), 0
        packed = _packer(_leaves(layout, self.type.element), step)
        for batch in self._batches():
            count = batch.count(self._separator) + 1
            if data := packed(batch, count):
                yield index * step, data
            else:
                for place, row in enumerate(self._rows(batch), index):
                    yield place * step, packed(row, 1) or self._read(row)
            index += count

    def _batches(self) -> Iterator[str]:
        start = 1
        while (cut := self.ref.find(self._separator, start + _BATCH)) >= 0:
            yield self.ref[start:cut]
            start = cut + 2
        yield self.ref[start:-1]

    def _rows(self, batch: str) -> list[str]:
        first, *others = batch.split(self._separator)
        return [first, *(self._separator[2:] + row for row in others)]


def _leaves(layout: Layout, type: Type) -> list[_Leaf] | None:
    """None if they are too many, or are not all of the usual types."""
    if not type.is_aggregate:
        return [(0, type)] if type.text in _CODES else None
    leaves: list[_Leaf] = []
    for index in range(type.count):
        inner = _leaves(layout, type.member(index))
        if not inner or len(leaves) + len(inner) > _MOST_LEAVES:
            return None
        leaves += [(layout.offset(type, index) + offset, leaf) for offset, leaf in inner]
    return leaves


def _packer(leaves: list[_Leaf] | None, size: int) -> Callable[[str, int], bytes | None]:
    """What gives the bytes of some elements, if their text states every number."""
    if not leaves:
        return lambda text, count: None
    codes, end = "", 0
    for offset, type in leaves:
        codes += "x" * (offset - end) + _CODES[type.text]
        end = offset + type.bits // 8
    codes += "x" * (size - end)
    readers = [int if type.kind == "int" else partial(_float_bits, type) for _, type in leaves]

    def packed(text: str, count: int) -> bytes | None:
        numbers = _NUMBER.findall(text)
        if len(numbers) != count * len(readers):
            return None
        return struct.Struct("<" + codes * count).pack(*map(call, cycle(readers), numbers))

    return packed


def _float_bits(type: Type, literal: str) -> int:
    return read_float(type, literal).bits
