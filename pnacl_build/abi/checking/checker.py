"""Finds where a text breaks the rules of the stable form. LLVM says whether it is valid."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from pnacl_build.abi.checking import grammar
from pnacl_build.abi.checking.lack_rules import lack_faults
from pnacl_build.abi.notes import HEADER, read_notes
from pnacl_build.ir.target import Target
from pnacl_build.ir.text import tidy

_NAME = r"[^\s,()]+"
_INTRINSIC = re.compile(rf"@llvm\.{_NAME}(?=\()")
_FUNCTION = re.compile(rf"\nde(?:fine|clare) (?:\w+ )?(\w+\*?) (@{_NAME})\((.*)\)")
_VARIABLE = re.compile(r"\n(@\S+) = (?:\w+ )+?(i32|\[\d+ x i8\]|<\{.*?\}>)")
_POINTER = re.compile(
    r"\n *+(%[^ ]++) = (?:inttoptr \S++ \S++ to (.+)\*|bitcast .*? to (.+)\*|alloca|call i8\*)"
)
# The three characters before the star tell the scalar types apart, and are quick to find.
_POINTER_USE = re.compile(rf"\* (?<=(...)\* )(%{_NAME})( to )?")
_SYMBOL_USE = re.compile(rf"\* ((?!@llvm\.)@{_NAME})")
_CALL = re.compile(rf"call (\w+) ((?!@llvm\.)[@%]{_NAME})\((.*)\)")
_VALUES = re.compile(r"(?<!,) [^,]+")

_Found = tuple[int, str, str]  # position, rule, message


class Violation(NamedTuple):
    line: int
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.message}"


class ExtraRule(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def forbids(self) -> str: ...
    @property
    def message(self) -> str: ...


def violations(
    text: str,
    *,
    int_bits: int | None = None,
    without: frozenset[str] = frozenset(),
    program: bool = False,
    rules: Iterable[ExtraRule] = (),
) -> list[Violation]:
    """The limit defaults to the one that the file states, or else 32. `without` adds to its own."""
    text = text.replace("\r\n", "\n")
    notes = read_notes(text)
    text = tidy(text)
    found = [
        Violation(1, "header", f"this line is missing: {line}")
        for line in HEADER.splitlines()
        if line not in text
    ]
    limit = int_bits or (notes.int_bits if notes else 32)
    stated = notes.without if notes else frozenset()
    if "unaligned" in without - stated:
        message = "the link comments do not promise aligned accesses, and the text cannot show it"
        found.append(Violation(1, "unaligned", message))
    found += violations_in_part(text, limit, program, rules, symbol_types(text).get)
    is_linked = program or (notes is not None and notes.kind == "program")
    return found + broken_lacks(text, Target(limit, stated | without), is_linked)


def violations_in_part(
    text: str,
    int_bits: int,
    program: bool,
    rules: Iterable[ExtraRule],
    type_of: Callable[[str], str | None],
) -> list[Violation]:
    """For whole lines of plain text. `type_of` says what each symbol points to."""
    found = list(_line_faults(text, int_bits, program))
    found = found or [*_symbol_faults(text, type_of), *_pointer_faults(text, type_of)]
    return _located(text, found) + broken_rules(text, rules)


def broken_lacks(text: str, target: Target, program: bool) -> list[Violation]:
    return _located(text, list(lack_faults(text, target, program)))


def broken_rules(text: str, rules: Iterable[ExtraRule]) -> list[Violation]:
    matches = ((r, match) for r in rules for match in re.finditer(r.forbids, text, re.MULTILINE))
    return _located(text, [(match.start(), rule.name, rule.message) for rule, match in matches])


def _located(text: str, found: list[_Found]) -> list[Violation]:
    listed, line, counted = [], 1, 0
    for position, name, message in sorted(found):
        line, counted = line + text.count("\n", counted, position), position
        shown = text[text.rfind("\n", 0, position) + 1 : text.find("\n", position)].strip()
        listed.append(Violation(line, name, f"{message}: `{shown[:160]}`"))
    return listed


def line_faults(text: str, int_bits: int) -> Iterator[str]:
    """What is wrong with any of these lines by itself."""
    return (message for _, _, message in _line_faults(text, int_bits, False))


def symbol_types(text: str) -> dict[str, str]:
    text = "\n" + text
    types = dict(_VARIABLE.findall(text))
    for result, ref, parameters in _FUNCTION.findall(text):
        types[ref] = f"{result} ({re.sub(r' %[^,]+', '', parameters)})"
    return types


def _line_faults(text: str, int_bits: int, program: bool) -> Iterator[_Found]:
    body, position = grammar.body_lines(int_bits), 0
    while (run := body.match(text, position)) and (position := run.end()) < len(text):
        end = text.index("\n", position)
        line = text[position:end].strip()
        if line.startswith("switch "):  # its cases are not lines of their own
            end = text.index("\n", max(text.find("]", position), position))
        intrinsic = _INTRINSIC.search(line)
        if intrinsic:
            allowed = grammar.intrinsic_line(intrinsic[0], int_bits)
        else:
            allowed = grammar.top_level_line(int_bits, program)
        if not (allowed and allowed.fullmatch(line)):
            yield from ((position, *broken) for broken in grammar.diagnose(line, int_bits))
        position = end + 1


def _symbol_faults(text: str, type_of: Callable[[str], str | None]) -> Iterator[_Found]:
    """Newer LLVMs ignore what a pointer is said to point to; older ones and back ends do not."""
    for use in _SYMBOL_USE.finditer(text):
        type = type_of(use[1])
        if type and not text.endswith(type, 0, use.start()):
            yield use.start(), "pointer-types", f"{use[1]} points to {type[:60]}"


def _pointer_faults(text: str, type_of: Callable[[str], str | None]) -> Iterator[_Found]:
    start = 0
    while (end := text.find("\n}", start)) >= 0:
        # What each pointer was cast to; empty for one that is not a cast.
        casts = {ref: first or second for ref, first, second in _POINTER.findall(text, start, end)}
        for tail, ref, cast_again in set(_POINTER_USE.findall(text, start, end)):
            type = casts.get(ref, "")
            if cast_again and type:
                position = text.find(f"* {ref} to ", start)
                yield position, "pointers", "a pointer that is a cast cannot be cast again"
            elif not f" {type or 'i8'}".endswith(tail.replace("(", " ")):
                position = text.find(f"{tail}* {ref}", start)
                yield position, "pointer-types", f"{ref} points to {type or 'i8'}"
        for result, ref, arguments in set(_CALL.findall(text, start, end)):
            declared = type_of(ref) if ref[0] == "@" else casts.get(ref) or "i8"
            if declared and declared != f"{result} ({_VALUES.sub('', arguments)})":
                position = text.find(f"call {result} {ref}({arguments})", start)
                yield position, "pointer-types", f"{ref} points to {declared}"
        start = end + 2
