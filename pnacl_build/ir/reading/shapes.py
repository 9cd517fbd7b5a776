"""The *shape* of a line is its text with the local names blanked. Each is parsed only once.

Of the lines of a large module, about one in twenty has a new shape.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import add

from pnacl_build.ir.function import COMPUTED_CONSTANT, ORDERED_ACCESS
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.line_reader import LineReader, Local
from pnacl_build.ir.signature import Parameter
from pnacl_build.ir.types import VOID, Type
from pnacl_build.ir.values import (
    Access,
    Block,
    Call,
    Instruction,
    Template,
)
from pnacl_build.ir.writer import write_instruction

BLANK = "\0"
_LABEL = re.compile(r"(\S+): *")
_CONTINUATION = re.compile(r"\n  (?:  |(?=\]))")
_ATTACHMENTS = re.compile(r"(?:, ![-\w.]+ !\d+)*")
# What the writer would repeat as it is, though LLVM never prints it.
_ODD = re.compile(
    r"[*\t]|,\S|\( |[])}>][^], )}>(]| (?:,|align\(|byval |elementtype |addrspace(?: |\([\"0]))"
    r"| (?<=\S ) ++(?!to |cleanup|catch |filter )"  # but these start further lines
    r"| -?\d+\.(?!\d{6}e[-+]\d)"
)
_ORDERING = re.compile(r'(?:syncscope\("[^"]*"\) )?[a-z_]+')
_CALL_ATTRIBUTES = re.compile(r"(?: #\d+)?")
_QUOTED_TYPE = re.compile(r'%"[^"]*"(?=[]), }>])')
_NOTHING = Instruction("", VOID, [])
_MOST_SHARED = 50_000
# Shapes that mean the same in every module, of printed text and of unprinted.
_shared: tuple[dict[str, Shape], dict[str, Shape]] = ({}, {})


@dataclass(slots=True, eq=False)
class Shape:
    """How to make an instruction from the names in its line. Or else, a label."""

    model: Instruction  # which has all but its local operands and its blocks
    metadata: str = ""
    names: int = 0  # how many the line has; if there is a result, that is the first
    slots: Sequence[tuple[int, int]] = ()  # each local operand's place, and that of its name
    targets: Sequence[int] = ()  # the places of the blocks' names
    stock: Sequence[str | Type] = ()  # what it adds to a function's `ops` and `types`
    label: str = ""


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
            shape = Shape(_NOTHING, label="%" + label[1])
        elif (cut := line.find(", !")) > 0 and _ATTACHMENTS.fullmatch(line, cut):
            bare = self[line[:cut]]
            shape = Shape(bare.model, line[cut:], bare.names, bare.slots, bare.targets, bare.stock)
            if "!dbg" in line:  # which few lines share
                return shape
        elif "@" in line or "%" in line or "byval" in line:
            shape = self._parsed(line)
        else:
            shape = self._shared.get(line) or self._shared.setdefault(line, self._parsed(line))
        self[line] = shape
        return shape

    def _parsed(self, line: str) -> Shape:
        first, *pieces = line.split(BLANK)
        places = _places(len(pieces))
        found = self._read(first + "".join(map(add, places, pieces)))
        if places.keys() != set(_names(found)):
            raise Unshaped
        return _shape(found, places)

    def of_whole_line(self, line: str) -> tuple[Shape, list[str]]:
        """The shape of a line that has not been blanked, and its names."""
        if _LABEL.fullmatch(line):
            return self[line], []
        found = self._read(line)
        names = list(dict.fromkeys(_names(found)))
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
        if _ODD.search(line) or (
            found.op == "fence" and not _ORDERING.fullmatch(found.access.ordering)
        ):
            return False
        if isinstance(detail, Call) and (
            not _CALL_ATTRIBUTES.fullmatch(detail.attributes)
            or (detail.intrinsic and detail.intrinsic not in self._module.symbols)
            or any(map(_may_be_misread, (detail.signature.result, *detail.signature.parameters)))
        ):
            return False
        return "  " + one_line_each(write_instruction(found)) == line


def _may_be_misread(described: Parameter) -> bool:
    """To LLVM a quote ends a word, and the last of two attributes counts."""
    attributes = _QUOTED_TYPE.sub("", described.attributes)
    return '"' in attributes or attributes.count("align ") > 1 or attributes.count("byval(") > 1


def one_line_each(text: str) -> str:
    """A switch, an invoke and a landing pad continue on further lines."""
    return _CONTINUATION.sub(" ", text)


@lru_cache(maxsize=1 << 8)
def _places(count: int) -> dict[str, int]:
    return {f"%\1{place}": place for place in range(count)}


def _names(found: Instruction) -> Iterator[str]:
    if found.ref:
        yield found.ref
    for value in (*found.operands, *found.blocks):
        if type(value) is Local or type(value) is Block:
            yield value.ref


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
    targets = [places[block.ref] for block in found.blocks]
    return Shape(found, found.metadata, len(places), slots, targets, stock)
