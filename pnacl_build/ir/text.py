"""Quoting. IR is handled in *plain* form: no comments, and no punctuation inside quotes.

LLVM reads `\\XX` in any quoted string or name, so the plain form means the same as the original.
In it every space, comma, bracket and sigil is syntax, and nothing else has to track quotes.
"""

import re
from binascii import a2b_qp
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping

NAME = r'(?:[-\w$.]+|"[^"]*")'
GLOBAL = re.compile(f"@{NAME}", re.ASCII)

_PUNCTUATION = " ,;=()[]{}<>%@!#*"
_UNPRINTABLE = bytes((*range(32), *range(127, 256)))
_SHOWN = {f"\\{ord(mark):02X}": mark for mark in _PUNCTUATION}
_COMMENT = re.compile(r";[^\n\r]*")
_LONE_BACKSLASH = re.compile(rb"\\(?![0-9A-Fa-f]{2})")
_AS_QUOTED_PRINTABLE = bytes.maketrans(b"\\", b"=")
_AFTER_LABEL = re.compile(": +;.*")
_TO_LINE_END = re.compile(";.*")  # twice as quick
_HIDDEN_MARK = re.compile(rf"(\\(?:\\|{'|'.join(escape[1:] for escape in _SHOWN)}))")
_LONG_LITERAL = re.compile(r' c("[^"]{4096,}+")')  # quicker to write again than to search
_BARE_NAME = re.compile(r"[-A-Za-z._][-\w.]*", re.ASCII)  # LLVM reads a bare `$`, but quotes it


def decoded(data: bytes) -> str:
    """One character for each byte, since comments and strings may be in any encoding."""
    text = data.removeprefix(BOM_UTF8).decode("latin-1")
    return text.replace("\r\n", "\n") if "\r" in text else text


class _Escaper:
    """Writes some bytes as `\\XX`, at the speed that an initialiser of many megabytes needs."""

    def __init__(self, escaped: bytes) -> None:
        self._others = bytes(set(range(256)) - set(escaped))
        spellings = [b"\\%02X" % c if c in escaped else bytes((c, 0, 0)) for c in range(256)]
        self._columns = [bytes(column) for column in zip(*spellings, strict=True)]

    def __call__(self, data: bytes) -> str:
        if not data.translate(None, self._others):
            return data.decode()
        padded = bytearray(3 * len(data))
        for place, column in enumerate(self._columns):
            padded[place::3] = data.translate(column)
        return padded.translate(None, b"\0").decode()


_hidden = _Escaper(_UNPRINTABLE + _PUNCTUATION.encode())
_quoted = _Escaper(_UNPRINTABLE + _PUNCTUATION.encode() + b'"\\')
_quoted_readably = _Escaper(_UNPRINTABLE + b'"\\')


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
                _hidden(text[opening:searched].encode("latin-1")),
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
    """LLVM ends a line at a carriage return too."""
    lines = unquoted.replace("\r", "\n")
    if ";" in lines:  # the spaces after labels are a sixth of a compiler's text
        lines = _AFTER_LABEL.sub(":", lines)
    return _TO_LINE_END.sub("", lines) if ";" in lines else lines


def readable(text: str) -> str:
    """Plain text with its quoted punctuation shown again."""
    pieces: list[str] = []
    for place, piece in enumerate(_LONG_LITERAL.split(text)):
        if place % 2:
            pieces += (" c", *readable_literal(unquote(piece)))
        else:
            parts = _HIDDEN_MARK.split(piece)
            parts[1::2] = map(_SHOWN.get, parts[1::2], parts[1::2])
            pieces += parts
    return "".join(pieces)


def quote(data: bytes) -> str:
    """`data` as a plain string literal."""
    return f'"{_quoted(data)}"'


def readable_literal(data: bytes) -> Iterator[str]:
    """`readable(quote(data))`, in pieces."""
    yield '"'
    for start in range(0, len(data), 1 << 20):
        yield _quoted_readably(data[start : start + (1 << 20)])
    yield '"'


def unquote(literal: str) -> bytes:
    """The bytes of a string literal, or of a name without its sigil."""
    return unescaped((literal[1:-1] if literal.startswith('"') else literal).encode("latin-1"))


def unescaped(body: bytes) -> bytes:
    """LLVM's `\\XX` is quoted-printable's `=XX`. A backslash that starts no escape is itself."""
    if b"\\" not in body:
        return body
    body = body.replace(b"\\\\", b"\\5C").replace(b"=", b"\\3D")
    data = a2b_qp(body.translate(_AS_QUOTED_PRINTABLE))
    if len(data) == len(body) - 2 * body.count(b"\\") and b"\n" not in body and b"\r" not in body:
        return data
    return a2b_qp(_LONE_BACKSLASH.sub(rb"\\5C", body).translate(_AS_QUOTED_PRINTABLE))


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
