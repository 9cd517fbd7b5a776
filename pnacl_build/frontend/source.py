"""A user's file, made ready for LLVM, and the way back from an error to its line."""

import codecs
import re

from pnacl_build.ir.text import NAME, decoded, plain
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_NESTING
from pnacl_build.support.magic import MACHINE_CODE

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_NOT_IR = MACHINE_CODE | {b"!<arch>": "an archive"}
_STRING_OR_COMMENT = re.compile(r'"[^"]*"|;[^\n\r]*|/\*.*?(?:(\*/)|\Z)', re.DOTALL)
_FEW_TYPES = 1000  # the reader refuses these if they are too deep
_NAMED_TYPE = re.compile(r"^(%\S+) = type (.*)", re.MULTILINE)
_LOCAL = re.compile(f"%{NAME}")
_ONLY_BRACKETS = (bytes.maketrans(b"[{<]}>", b"((()))"), bytes(set(range(256)) - set(b"()[]{}<>")))


def read_source(data: bytes) -> str | bytes:
    """The file as plain text, or as bitcode."""
    if data.startswith(_BITCODE):
        return data
    for start, kind in _NOT_IR.items():
        if data.startswith(start):
            raise PNaClError(f"this is {kind}, not LLVM IR; compile with -S -emit-llvm", line=1)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PNaClError("this file is in UTF-16; save it as UTF-8", line=1)
    if (position := data.find(0)) >= 0:  # LLVM would silently stop reading there
        raise PNaClError(
            "a NUL byte, which IR text cannot hold", line=data.count(10, 0, position) + 1
        )
    text = plain(decoded(data))
    if "*" in text and "/*" in text:  # one character is much quicker to look for
        text = plain(_without_block_comments(decoded(data)))
    _check_nesting(text)
    _check_named_types(text)
    return text


def _without_block_comments(text: str) -> str:
    """Inside `/* */`, a `;` or a quote means nothing."""
    return _STRING_OR_COMMENT.sub(
        lambda found: " " + "\n" * found[0].count("\n") if found[1] else found[0], text
    )


def _check_nesting(text: str) -> None:
    """LLVM's parser recurses without a limit."""
    brackets = text.encode("latin-1").translate(*_ONLY_BRACKETS)
    for _ in range(MAX_NESTING):
        brackets, before = brackets.replace(b"()", b""), brackets
        if brackets == before:
            break
    if b"()" not in brackets and brackets.count(b"(") <= MAX_NESTING:
        return
    depth = 0
    for found in re.finditer(r"([(\[{<])|[)\]}>]", text):
        depth = depth + 1 if found[1] else max(depth - 1, 0)
        if depth > MAX_NESTING:
            line = text.count("\n", 0, found.start()) + 1
            raise PNaClError(f"brackets are nested more than {MAX_NESTING} deep", line=line)


def _check_named_types(text: str) -> None:
    """LLVM takes quadratic time over a chain of them."""
    if text.count(" = type ") <= _FEW_TYPES:
        return
    members = {
        name: [] if "*" in body else _LOCAL.findall(body)  # an old pointer names its pointee
        for name, body in _NAMED_TYPE.findall(text)
    }
    deep = list(members)
    for _ in range(MAX_NESTING):
        inner = set(deep)
        deep = [name for name in deep if not inner.isdisjoint(members[name])]
    if deep:
        line = text.count("\n", 0, text.find(f"{deep[0]} = type ")) + 1
        raise PNaClError(f"types are nested more than {MAX_NESTING} deep", line=line)


def locate(error: PNaClError, text: str | bytes) -> None:
    """Give the error the line of the last of its landmarks that can be found. Bitcode has none."""
    if isinstance(text, bytes) or error.line is not None:
        return
    position = 0
    for landmark in error.landmarks:
        if found := re.compile(landmark).search(text, position):
            position = found.end()
            error.line = text.count("\n", 0, position) + 1
