"""Initialisers, flattened to bytes and relocated addresses."""

import re
from collections.abc import Iterator

from pnacl_build.abi.addresses import Address, evaluate_word
from pnacl_build.ir.constants import Aggregate, Bytes, Expression, Undefined, Zero, constant
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.number_tables import NumberTable
from pnacl_build.ir.symbols import Symbol, Variable
from pnacl_build.ir.text import quote
from pnacl_build.ir.types import I8, I32, PTR, array, struct
from pnacl_build.ir.values import Value
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_DATA_BYTES

LONG_RUN = 4096  # zeros from this many up are a piece of their own, and cost nothing
_LONG_ZEROS = re.compile(bytes(LONG_RUN) + rb"\0*")
Piece = Bytes | int | Address  # an int is that many zeros


class FlatVariable(Variable):
    """A variable of the stable form: bytes and addresses. An import has no pieces."""

    def __init__(self, ref: str, before: str, size: int, after: str, defined: bool = True) -> None:
        super().__init__(ref, array(size, I8), before, None, after)
        self.defined = defined
        self.size = size
        self.pieces: list[Piece] = []

    @property
    def initializer(self) -> Value | None:
        if not self.defined:
            return None
        members = [*map(_as_constant, self.pieces)]
        return Aggregate(struct(tuple(each.type for each in members), packed=True), members)


def _as_constant(piece: Piece) -> Value:
    if not isinstance(piece, Address):
        return constant(array(piece, I8), 0) if isinstance(piece, int) else piece
    assert piece.symbol
    operands: list[Value] = [piece.symbol, constant(I32, piece.addend)]
    text = f"getelementptr (i8, {operands[0]!r}, {operands[1]!r})"
    return Expression(PTR, text, "getelementptr", operands, I8) if piece.addend else piece.symbol


def literal(data: bytes) -> Bytes:
    return Bytes(array(len(data), I8), "c" + quote(data))


def size_of(piece: Piece) -> int:
    return piece if isinstance(piece, int) else piece.type.count if isinstance(piece, Bytes) else 4


def flatten(module: Module, value: Value, bases: list[tuple[int, Symbol]]) -> list[Piece]:
    """A distance is the address of its far end. Its offset and its near end are put in `bases`."""
    size = module.layout.size(value.type)
    if size >> 32:
        raise PNaClError(f"a variable of {size} bytes does not fit in a 32-bit address space")
    pieces: list[Piece] = []
    run, end, total = bytearray(), 0, 0

    def close_run() -> None:
        if run:
            pieces.append(literal(bytes(run)) if any(run) else len(run))
            run.clear()

    for offset, item in (*_contents(module, value, 0), (size, b"")):
        if isinstance(item, Symbol):
            bases.append((offset, item))
            continue
        if offset - end >= LONG_RUN:
            close_run()
            pieces.append(offset - end)
        else:
            run += bytes(offset - end)
            total += offset - end
            if total > MAX_DATA_BYTES:
                raise PNaClError(f"an initialiser needs more than {MAX_DATA_BYTES} bytes of text")
        if isinstance(item, Address):
            close_run()
            pieces.append(item)
            end = offset + 4
        else:
            run += item
            end = offset + len(item)
    close_run()
    return pieces or [0]


def _contents(
    module: Module, value: Value, offset: int
) -> Iterator[tuple[int, bytes | Address | Symbol]]:
    """All that is not known to be zero, in order."""
    layout, type = module.layout, value.type
    if isinstance(value, Zero | Undefined):
        return
    if isinstance(value, Bytes):
        yield offset, value.data
    elif value.number is not None:
        if value.number:
            yield offset, value.number.to_bytes((type.bits + 7) // 8, "little")
    elif isinstance(value, NumberTable):
        for start, item in value.contents(layout):
            if isinstance(item, bytes):
                yield from _without_long_zeros(item, offset + start)
            else:
                yield from _contents(module, item, offset + start)
    elif not isinstance(value, Aggregate):
        address, base = evaluate_word(module, value)
        if base:
            yield offset, base
        if address.symbol:
            yield offset, address
        elif number := address.addend % (1 << layout.bits(type)):
            yield offset, number.to_bytes(layout.stored_size(type), "little")
    elif type.is_aggregate:
        for index, member in enumerate(value.members):
            yield from _contents(module, member, offset + layout.offset(type, index))
    elif (width := layout.bits(type.element)) % 8 == 0:
        for index, lane in enumerate(value.members):
            yield from _contents(module, lane, offset + index * width // 8)
    else:
        bits = sum((lane.number or 0) << index * width for index, lane in enumerate(value.members))
        yield offset, bits.to_bytes(layout.stored_size(type), "little")


def _without_long_zeros(data: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    start, end = len(data) - len(data.lstrip(b"\0")), len(data.rstrip(b"\0"))
    for zeros in _LONG_ZEROS.finditer(data, start, end):
        yield offset + start, data[start : zeros.start()]
        start = zeros.end()
    if start < end:
        yield offset + start, data[start:end]
