"""The *shape* of a line is its text with the local names blanked. Each is parsed only once.

Of the 240,000 lines of SQLite, about one in twenty has a new shape.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from pnacl_build.ir.function import COMPUTED_CONSTANT, ORDERED_ACCESS
from pnacl_build.ir.line_reader import LineReader, Local
from pnacl_build.ir.module import Module
from pnacl_build.ir.types import VOID, Type
from pnacl_build.ir.values import TERMINATORS, Access, Call, Detail, Instruction, Template, Value
from pnacl_build.ir.writer import write_instruction

BLANK = "\0"
_PLACEHOLDER = "%\1"
_LABEL = re.compile(r"(\S+): *")
_ATTACHMENTS = re.compile(r"(?:, ![-\w.]+ !\d+)*")
# What the writer would repeat as it is, though LLVM never prints it.
_ODD_CALL = re.compile(r"\S  |\balign\(|\b(?:byval|elementtype) |\( ")
_CALL_ATTRIBUTES = re.compile(r"(?: #\d+)?")
_MOST_SHARED = 50_000
# Shapes that mean the same in every module, of printed text and of unprinted.
_shared: tuple[dict[str, Shape], dict[str, Shape]] = ({}, {})


class Shape(NamedTuple):
    """How to make an instruction from its line's names. Without an `op`, a label."""

    op: str = ""
    type: Type = VOID
    detail: Detail = None
    flags: str = ""
    named: bool = False  # whether the first name is the result's
    operands: list[Value] = []  # noqa: RUF012 (to be copied)
    slots: Sequence[tuple[int, int]] = ()  # each local operand's place, and that of its name
    blocks: Sequence[int] = ()  # the places of their names
    names: int = 0
    label: str = ""
    stock: Sequence[str | Type] = ()  # what it adds to a function's `ops` and `types`
    ends_block: bool = False
    metadata: str = ""


class Unshaped(Exception):
    """Blanking took a name that is not an operand, or left one that is."""


class Irregular(ValueError):
    """Text that LLVM has not printed is not as it would print it."""


class Shapes(dict[str, Shape]):
    def __init__(self, module: Module) -> None:
        self._module = module
        self.type_names = {name: name for name in module.syntax.type_bodies}
        self._reader = LineReader(module.syntax)
        self._shared = _shared[module.unprinted]
        if len(self._shared) > _MOST_SHARED:
            self._shared.clear()

    def __missing__(self, line: str) -> Shape:
        if line[0] != " " and (label := _LABEL.fullmatch(line)):
            shape = Shape(label="%" + label[1])
        elif (cut := line.find(", !")) > 0 and _ATTACHMENTS.fullmatch(line, cut):
            metadata = line[cut:]
            shape = tuple.__new__(Shape, (*self[line[:cut]][:-1], metadata))
            if "!dbg" in metadata:  # which few lines share
                return shape
        elif "@" in line or "%" in line or "byval" in line:
            shape = self._parsed(line)
        else:
            shape = self._shared.get(line) or self._shared.setdefault(line, self._parsed(line))
        self[line] = shape
        return shape

    def _parsed(self, line: str) -> Shape:
        first, *pieces = line.split(BLANK)
        places = {}
        for place, piece in enumerate(pieces):
            name = f"{_PLACEHOLDER}{place}"
            places[name] = place
            first += name + piece
        found = self._read(first)
        if _names(found).keys() != places.keys():
            raise Unshaped
        return _shape(found, places)

    def of_whole_line(self, line: str) -> tuple[Shape, list[str]]:
        """The shape of a line that has not been blanked, and its names."""
        if _LABEL.fullmatch(line):
            return self[line], []
        found = self._read(line)
        names = list(_names(found))
        return _shape(found, {name: place for place, name in enumerate(names)}), names

    def _read(self, line: str) -> Instruction:
        found = self._reader.read(line)
        if self._module.unprinted and not self._is_as_printed(found, line):
            raise Irregular
        return found

    def _is_as_printed(self, found: Instruction, line: str) -> bool:
        """Given that the line is valid: whether nothing in it was misread, or would be upgraded."""
        detail = found.detail
        if isinstance(detail, Template) or not _ATTACHMENTS.fullmatch(found.metadata):
            return False
        if isinstance(detail, Call) and (
            not _CALL_ATTRIBUTES.fullmatch(detail.attributes)
            or (detail.intrinsic and detail.intrinsic not in self._module.symbols)
            or _ODD_CALL.search(line.replace("       to ", " to "))
        ):
            return False
        return "  " + one_line_each(write_instruction(found)) == line


def one_line_each(text: str) -> str:
    """A switch, an invoke and a landing pad continue on further lines."""
    if "\n   " in text:
        text = text.replace("\n    ", " ")
    return text.replace("\n  ]", " ]") if " [" in text else text


def _names(found: Instruction) -> dict[str, None]:
    names = [found.ref] if found.ref else []
    names += [value.ref for value in found.operands if type(value) is Local]
    return dict.fromkeys(names + [block.ref for block in found.blocks])


def _shape(found: Instruction, places: dict[str, int]) -> Shape:
    detail, operands = found.detail, found.operands
    stock: list[str | Type] = [found.op, found.type] if found.ref else [found.op]
    slots = []
    for place, value in enumerate(operands):
        if type(value) is Local:
            slots.append((place, places[value.ref]))
        else:
            stock += [value.type, COMPUTED_CONSTANT] if value.computed else [value.type]
    if isinstance(detail, Access) and (detail.volatile or detail.ordering):
        stock.append(ORDERED_ACCESS)
    blocks = [places[block.ref] for block in found.blocks]
    return Shape(
        found.op, found.type, detail, found.flags, bool(found.ref), operands, slots, blocks,
        len(places), "", stock, found.op in TERMINATORS, found.metadata,
    )  # fmt: skip
