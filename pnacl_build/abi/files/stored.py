"""What a stored file is. Every command reads one through here, so that they all agree."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Container

from pnacl_build.abi.checking import checker
from pnacl_build.abi.notes import NOTE, TRIPLE, VERSION, Notes, note_lines, read_notes
from pnacl_build.ir.text import NAME, decoded, plain, readable, tidy
from pnacl_build.support.errors import PNaClError

COMMENTS_GONE = (
    f"this is in the stable form, but its `{NOTE}` link comments are gone, and only they say what "
    "it was compiled for and how it links; make it again from its source. One that was written by "
    f'hand needs the lines `{NOTE}version {VERSION}`, `{NOTE}source-triple "TRIPLE"` and '
    f"`{NOTE}int-bits 32` on top"
)
_ODD_INDENT = re.compile(r"\n(?:   (?! i\d)|  [}@]|  de|  target |  \S+:\n| [^ ]|%|ret |br )")
_INDENT = re.compile(r'(?m)^ *(?:(i\d+ )|((?:[}@]|de|target |[-\w$.]+:$|"[^"\n]*":$))|(?=[^ \n]))')
_SYMBOL = re.compile(rf"\n(?:de[^@\n]*)?(@{NAME})", re.ASCII)
_BLANK_LINES = re.compile(r"\n\n+")


def stored_text(data: bytes) -> str:
    """Plain text, indented as the writer does it, whose only comments are the link comments.

    Every line keeps its number.
    """
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise PNaClError("this file is in UTF-16; save it as UTF-8", line=1)
    whole = decoded(data)
    text = tidy(whole)
    if _ODD_INDENT.search(text) or text.startswith(" "):
        text = _INDENT.sub(lambda line: line[2] or (f"    {line[1]}" if line[1] else "  "), text)
    whole = whole.replace("\r", "\n")  # LLVM ends a line there too
    comments = note_lines(whole)
    if not comments:
        return text
    lines = text.split("\n", whole.count("\n", 0, comments[-1].end()))
    number = counted = 0
    for found in comments:
        number, counted = number + whole.count("\n", counted, found.start()), found.start()
        lines[number] = NOTE + " ".join(plain(found[1]).split())
    return "\n".join(lines)


def stored_notes(data: bytes, text: str) -> Notes | None:
    """The notes of a file whose plain form is `text`; None if it is not stable."""
    if TRIPLE not in text:
        return None
    notes = read_notes(decoded(data).replace("\r", "\n"))
    if notes is None and not checker.violations(stored_text(data)):
        raise PNaClError(COMMENTS_GONE, line=1)
    return notes


def comment_fault(text: str) -> str | None:
    """What is wrong with the link comments of a stored text, which is otherwise stable."""
    notes = read_notes(text)
    return missing_symbol(notes, set(_SYMBOL.findall(text))) if notes else COMMENTS_GONE


def missing_symbol(notes: Notes, symbols: Container[str]) -> str | None:
    """Nothing else shows that a file was cut off between two functions."""
    named = [
        *filter(None, [notes.entry]),
        *notes.keep,
        *notes.wasm_exports,
        *notes.keys.values(),
        *notes.distances,
        *(base for words in notes.distances.values() for _, base in words),
        *(alias.target for alias in notes.aliases.values()),
        *(ref for members in notes.sections.values() for ref in members),
        *(notes.native if notes.kind == "module" else ()),
    ]
    for ref in named if notes.version > 1 else ():  # version 1 left some behind
        if ref not in symbols and ref not in notes.aliases:
            return (
                f"the link comments name {readable(ref)}, which the file lacks; it is cut off, so "
                "make it again. If the symbol was removed by hand, remove its comments too"
            )
    return None


def without_blank_lines(text: str) -> str:
    """A stored text, but for those that the writer leaves: one between any two parts."""
    text = _BLANK_LINES.sub("\n", text).lstrip("\n").replace("\ndefine ", "\n\ndefine ")
    return text.replace("\n@", "\n\n@", 1).replace("\ndeclare ", "\n\ndeclare ", 1)
