"""Changes of name that are made in a module's plain text, before it is read."""

import re

from pnacl_build.ir.text import GLOBAL, NAME, suffixed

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
    return GLOBAL.sub(lambda found: new if found[0] == ref else found[0], text)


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
