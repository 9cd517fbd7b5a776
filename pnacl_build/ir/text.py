"""Quoting. IR is handled in *plain* form: no comments, and no punctuation inside quotes.

LLVM reads `\\XX` in any quoted string or name, so the plain form means the same as the original.
In it every space, comma, bracket and sigil is syntax, and nothing else has to track quotes.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping

NAME = r'(?:[-\w$.]+|"[^"]*")'
GLOBAL = re.compile(f"@{NAME}", re.ASCII)

_PUNCTUATION = " ,;=()[]{}<>%@!#*"
_UNPRINTABLE = {code: f"\\{code:02X}" for code in (*range(32), *range(127, 256))}
_HIDDEN = _UNPRINTABLE | {ord(mark): f"\\{ord(mark):02X}" for mark in _PUNCTUATION}
_QUOTED = _UNPRINTABLE | {ord('"'): "\\22", ord("\\"): "\\5C"}
_SHOWN = {_HIDDEN[ord(mark)]: mark for mark in _PUNCTUATION}
_COMMENT = re.compile(r";[^\n\r]*")
_ESCAPE = re.compile(r"\\(?:\\|[0-9A-Fa-f]{2})")
_HIDDEN_MARK = re.compile(rf"\\(?:\\|{'|'.join(escape[1:] for escape in _SHOWN)})")
_BARE_NAME = re.compile(r"[-A-Za-z._][-\w.]*", re.ASCII)  # LLVM reads a bare `$`, but quotes it


def decoded(data: bytes) -> str:
    """One character for each byte, since comments and strings may be in any encoding."""
    text = data.removeprefix(BOM_UTF8).decode("latin-1")
    return text.replace("\r\n", "\n") if "\r" in text else text


def plain(text: str) -> str:
    """The plain form of `text`, in which each character stands for one byte."""
    pieces: list[str] = []
    done = searched = 0
    while (opening := text.find('"', searched)) >= 0:
        comment = _COMMENT.match(text, max(text.rfind(";", searched, opening), searched))
        if comment and comment.end() > opening:
            searched = comment.end()
        elif searched := text.find('"', opening + 1) + 1:
            pieces += (
                _uncommented(text[done:opening]),
                text[opening:searched].translate(_HIDDEN),
            )
            done = searched
        else:
            break
    return "".join([*pieces, _uncommented(text[done:])])


def tidy(text: str) -> str:
    """The plain form, with no tabs, no spaces at the ends of lines, and a last newline."""
    text = plain(text if text.endswith("\n") else text + "\n")
    if "\t" in text:
        text = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text).replace("\t", " ")
    return re.sub(r"(?<! ) +\n", "\n", text) if " \n" in text else text


def _uncommented(unquoted: str) -> str:
    """Several times quicker than a substitution. LLVM ends a line at a carriage return too."""
    if ";" not in unquoted and "\r" not in unquoted:
        return unquoted
    first, *commented = unquoted.replace("\r", "\n").split(";")
    return "".join([first, *(text[end:] for text in commented if (end := text.find("\n")) >= 0)])


def readable(text: str) -> str:
    """Plain text with its quoted punctuation shown again."""
    return _HIDDEN_MARK.sub(lambda found: _SHOWN.get(found[0], found[0]), text)


def quote(data: bytes) -> str:
    """`data` as a plain string literal."""
    return plain(f'"{data.decode("latin-1").translate(_QUOTED)}"')


def unquote(literal: str) -> bytes:
    """The bytes of a string literal, or of a name without its sigil."""
    body = literal[1:-1] if literal.startswith('"') else literal
    return _ESCAPE.sub(
        lambda found: "\\" if found[0] == "\\\\" else chr(int(found[0][1:], 16)), body
    ).encode("latin-1")


def global_ref(name: str) -> str:
    """How LLVM prints the symbol called `name`, in plain form: `@main`, `@"a\\20b"`."""
    if _BARE_NAME.fullmatch(name):
        return "@" + name
    return "@" + quote(name.encode(errors="surrogateescape")).replace("\\5C", "\\\\")


def name_of(ref: str) -> str:
    """The name that `@ref` or `%ref` spells."""
    return unquote(ref[1:]).decode(errors="surrogateescape") if '"' in ref else ref[1:]


def suffixed(ref: str, suffix: str) -> str:
    """`ref` with `suffix` added to its name, inside the quotes if it has them."""
    return f'{ref[:-1]}{suffix}"' if ref.endswith('"') else ref + suffix


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Plain text in which these symbols have new references."""
    return GLOBAL.sub(lambda found: names.get(found[0], found[0]), text) if names else text
