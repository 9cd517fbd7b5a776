"""`ar` archives: written in the GNU dialect, and read in that and BSD's."""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from pnacl_build.support.errors import PNaClError

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER = re.compile(rb"(.{16}).{32}(\d[\d ]{9})`\n", re.DOTALL)
_INDEXES = re.compile(rb"/|/SYM64/|/<\w+>/|__\.SYMDEF(?:_64)?(?: SORTED)?")
_INDEX, _LONG_NAMES = b"/", b"//"


def pack(members: Sequence[tuple[str, bytes]]) -> bytes:
    names, entries = b"", []
    for name, contents in members:
        entries.append(_entry(b"/%d" % len(names), contents))
        names += PurePath(name).name.replace("\n", " ").encode(errors="surrogateescape") + b"/\n"
    return b"".join([MAGIC, _entry(_LONG_NAMES, names), *entries])


def read_members(name: str, data: bytes) -> dict[int, tuple[str, bytes]]:
    """The name and contents of each member, by its position in the archive."""
    members, long_names = {}, b""
    for position, member, contents in _entries(name, data):
        if member == _LONG_NAMES:
            long_names = contents
            continue
        if member.startswith(b"/") and member[1:].isdigit():
            member = long_names[int(member[1:]) :].partition(b"\n")[0]
        elif member.startswith(b"#1/") and member[3:].isdigit():  # the name opens the contents
            member, contents = (
                contents[: int(member[3:])].rstrip(b"\0"),
                contents[int(member[3:]) :],
            )
        if not _INDEXES.fullmatch(member):
            members[position] = (member.removesuffix(b"/").decode(errors="replace"), contents)
    return members


def read_index(name: str, data: bytes) -> list[tuple[str, int]]:
    """From a native archive's index: each symbol, and the position of a member that defines it."""
    index = next(contents for _, member, contents in _entries(name, data) if member == _INDEX)
    (count,) = struct.unpack_from(">I", index)
    symbols = index[4 + 4 * count :].decode().split("\0")
    return list(zip(symbols, struct.unpack_from(f">{count}I", index, 4), strict=False))


def _entry(name: bytes, contents: bytes) -> bytes:
    header = b"%-16s%-12d%-6d%-6d%-8o%-10d`\n" % (name, 0, 0, 0, 0o644, len(contents))
    return header + contents + b"\n" * (len(contents) % 2)


def _entries(name: str, data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    if data.startswith(THIN_MAGIC):
        raise PNaClError("this is a thin archive, which holds no files; make it without `T`", name)
    if not data.startswith(MAGIC):
        raise PNaClError("this is not a library; make one with PNaClLibrary or `ar`", name)
    position = len(MAGIC)
    while position < len(data):
        header = _HEADER.match(data, position)
        if header is None or (end := header.end() + int(header[2].split()[0])) > len(data):
            raise PNaClError("this library is truncated or damaged; build it again", name)
        yield position, header[1].rstrip(), data[header.end() : end]
        position = end + end % 2
