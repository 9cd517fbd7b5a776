"""The two facts that LLVM's bitcode reader does not pass on: the producer and the data layout."""

from collections.abc import Iterator
from contextlib import suppress

_WRAPPER = b"\xde\xc0\x17\x0b"
_IDENTIFICATION_BLOCK, _PRODUCER = 13, 1
_MODULE_BLOCK, _DATA_LAYOUT = 8, 3
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHAR6 = range(5)
_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"

Operand = tuple[int, int]  # of an abbreviation: its encoding, and its width or value


def producer(data: bytes) -> str:
    """Such as `LLVM14.0.6`."""
    return _string(data, _IDENTIFICATION_BLOCK, _PRODUCER)


def data_layout(data: bytes) -> str:
    return _string(data, _MODULE_BLOCK, _DATA_LAYOUT)


def _string(data: bytes, block: int, code: int) -> str:
    """The first such record. Damage is left for LLVM to describe."""
    start = int.from_bytes(data[8:12], "little") if data.startswith(_WRAPPER) else 0
    stream = _Stream(data, 8 * (start + 4))
    with suppress(ValueError, IndexError):
        while stream.fixed(2) == _ENTER_BLOCK:
            found, width, end = stream.block_header()
            if found == block:
                records = (record for record in stream.records(width) if record[0] == code)
                return bytes(next(records, [])[1:]).decode("latin-1")
            stream.position = end
    return ""


class _Stream:
    def __init__(self, data: bytes, position: int) -> None:
        self._data = data
        self.position = position  # in bits

    def fixed(self, width: int) -> int:
        start, self.position = self.position, self.position + width
        if not 0 < width <= 64 or self.position > 8 * len(self._data):
            raise ValueError
        word = int.from_bytes(self._data[start // 8 : start // 8 + 9], "little")
        return word >> start % 8 & (1 << width) - 1

    def variable(self, width: int) -> int:
        value = 0
        for index in range(64):
            more, chunk = divmod(self.fixed(width), 1 << width - 1)
            value |= chunk << index * (width - 1)
            if not more:
                return value
        raise ValueError

    def block_header(self) -> tuple[int, int, int]:
        """A block's kind, the width of its abbreviation numbers, and where it ends."""
        kind, width = self.variable(8), self.variable(4)
        self.position += -self.position % 32
        words = self.fixed(32)
        return kind, width, self.position + 32 * words

    def records(self, width: int) -> Iterator[list[int]]:
        """A block's own records, each as its code and its operands."""
        abbreviations = []
        while (number := self.fixed(width)) != _END_BLOCK:
            if number == _ENTER_BLOCK:
                self.position = self.block_header()[2]
            elif number == _DEFINE_ABBREVIATION:
                abbreviations.append([self._operand() for _ in range(self.variable(5))])
            elif number == _UNABBREVIATED:
                yield [self.variable(6), *(self.variable(6) for _ in range(self.variable(6)))]
            else:
                yield self._abbreviated(abbreviations[number - 4])

    def _operand(self) -> Operand:
        if self.fixed(1):
            return _LITERAL, self.variable(8)
        encoding = self.fixed(3)
        return encoding, self.variable(5) if encoding in (_FIXED, _VARIABLE) else 0

    def _abbreviated(self, operands: list[Operand]) -> list[int]:
        record: list[int] = []
        for encoding, detail in operands:
            if encoding == _ARRAY:
                count = min(self.variable(6), 8 * len(self._data))
                return record + [self._scalar(*operands[-1]) for _ in range(count)]
            record.append(self._scalar(encoding, detail))
        return record

    def _scalar(self, encoding: int, detail: int) -> int:
        if encoding == _CHAR6:
            return _ALPHABET[self.fixed(6)]
        if encoding == _LITERAL or not detail:
            return detail
        return self.fixed(detail) if encoding == _FIXED else self.variable(detail)
