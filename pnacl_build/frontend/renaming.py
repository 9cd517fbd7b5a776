"""Changes of name that are made in a module's plain text, before it is read."""

import re

from pnacl_build.ir.reading.reader import IMPORT_LINE, target_string
from pnacl_build.ir.text import GLOBAL, NAME, global_ref, name_of, renamed, suffixed
from pnacl_build.support.errors import PNaClError

_LITERAL_NAME = re.compile(r'@"\\01[^"]*"')
_SYMBOL_LINE = re.compile(rf"^(?:de(?:fine|clare) [^@]*)?(@{NAME}).*", re.MULTILINE)
_NUMBERED_ADDRESS = re.compile(rf"blockaddress\((@{NAME}), %(\d+)\)")


def _unused(prefix: str, text: str) -> str:
    while prefix in text:
        prefix += "."
    return prefix


def name_numbered_symbols(text: str) -> str:
    """Numbers must run without gaps for old LLVMs, and symbols get dropped and moved."""
    return re.sub(r"@(?=\d)", _unused("@unnamed.", text), text)


def make_way(text: str, ref: str) -> str:
    """Give a local symbol another name, because a pass needs its own."""
    taken, new = set(GLOBAL.findall(text)), ref
    while new in taken:
        new = suffixed(new, ".local")
    # A function that is in a comdat of its own name does not spell that name out.
    text = re.sub(
        rf"(?m)^((?:define [^@]*)?{re.escape(ref)}[ (].* comdat)(?!\()", rf"\1(${ref[1:]})", text
    )
    return renamed(text, {ref: new})


def name_addressed_blocks(text: str) -> str:
    """LLVM prints the address of an earlier function's numbered block, but cannot read it."""
    numbers: dict[str, set[str]] = {}
    for function, number in _NUMBERED_ADDRESS.findall(text):
        numbers.setdefault(function, set()).add(number)
    if not numbers:
        return text
    prefix = _unused("label.", text)

    def rename(definition: re.Match[str]) -> str:
        wanted = "|".join(numbers.get(definition[1], ()))
        places = (
            rf"(?<=\n)(?=(?:{wanted}):)|(?<=label %)(?=(?:{wanted})\b)|(?<=, %)(?=(?:{wanted}) \])"
        )
        return re.sub(places, prefix, definition[0]) if wanted else definition[0]

    text = re.sub(rf"(?s)\ndefine [^@]*(@{NAME}).*?\n\}}", rename, text)
    return _NUMBERED_ADDRESS.sub(rf"blockaddress(\1, %{prefix}\2)", text)


def unmark_literal_names(text: str) -> str:
    """`@"\\01rand"` asks for the assembler's name `rand`, which is what `@rand` has too."""
    marked = set(_LITERAL_NAME.findall(text))
    if not marked:
        return text
    prefix = "\1_" if re.search("m:[ox]", target_string(text, "datalayout")) else "\1"
    names = {ref: name_of(ref).removeprefix(prefix) for ref in marked}
    plain = {ref: global_ref(name) for ref, name in names.items() if name[:5] not in ("", "llvm.")}
    text = renamed(text, plain)
    merged = set(plain.values())
    lines: dict[str, list[re.Match[str]]] = {}
    for found in _SYMBOL_LINE.finditer(text):
        if found[1] in merged:
            lines.setdefault(found[1], []).append(found)
    dropped = set()
    for ref, both in lines.items():
        both.sort(key=lambda found: (bool(IMPORT_LINE.match(found[0])), "extern_weak " in found[0]))
        if both[1:] and not IMPORT_LINE.match(both[1][0]):
            raise PNaClError(f"{ref} is defined twice, once with \\01 before its name")
        dropped |= {found.start() for found in both[1:]}
    return _SYMBOL_LINE.sub(lambda found: "" if found.start() in dropped else found[0], text)
