"""A variable's initialiser as a list of pieces: runs of bytes, and addresses."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pnacl_build.ir.text import quote
from pnacl_build.link.symbols import REF, Symbol, Variable

_PIECE = re.compile(
    r'\[(\d+) x i8\] (c"[^"]*"|zeroinitializer)'
    rf"|i32 (?:add \(i32 )?ptrtoint \([^@]*({REF}) to i32\)(?:, i32 (-?\d+)\))?",
    re.ASCII,
)
_STRUCTOR = re.compile(rf"\{{ i32 (-?\d+), [^@]*({REF}), i8\* null \}}", re.ASCII)


class Bytes(NamedTuple):
    size: int
    literal: str = "zeroinitializer"


class Address(NamedTuple):
    ref: str
    addend: int = 0


Piece = Bytes | Address


def word(value: int) -> Bytes:
    return Bytes(4, "c" + quote(signed(value).to_bytes(4, "little", signed=True)))


def signed(value: int) -> int:
    """`value` as an `i32` literal."""
    return (value + 2**31) % 2**32 - 2**31


def pieces(variable: Variable) -> list[Piece]:
    return [
        Address(ref, int(addend or 0)) if ref else Bytes(int(size), literal)
        for size, literal, ref, addend in _PIECE.findall(f"{variable.type} {variable.body}")
    ]


def structors(table: Symbol | None) -> list[tuple[int, str]]:
    """The priority and the function of each entry in `llvm.global_ctors` or `llvm.global_dtors`."""
    entries = _STRUCTOR.findall(table.body or "") if table else []
    return [(int(priority) % 2**32, ref) for priority, ref in entries]


def data_type(parts: Sequence[Piece]) -> str:
    return _struct([_piece_type(part) for part in parts])


def initialiser(parts: Sequence[Piece], type_of: Callable[[str], str]) -> str:
    """The text of `parts`, given the type of each symbol whose address they hold."""
    if len(parts) == 1:
        return _value(parts[0], type_of)
    return _struct([f"{_piece_type(part)} {_value(part, type_of)}" for part in parts])


def _piece_type(part: Piece) -> str:
    return f"[{part.size} x i8]" if isinstance(part, Bytes) else "i32"


def _value(part: Piece, type_of: Callable[[str], str]) -> str:
    if isinstance(part, Bytes):
        return part.literal
    address = f"ptrtoint ({type_of(part.ref)}* {part.ref} to i32)"
    return f"add (i32 {address}, i32 {signed(part.addend)})" if part.addend else address


def _struct(fields: list[str]) -> str:
    return fields[0] if len(fields) == 1 else f"<{{ {', '.join(fields)} }}>"
