"""Gives the C library's source files the same names on every machine."""

import posixpath
from functools import cache

from pnacl_build.abi import lines
from pnacl_build.abi.notes import note_lines, read_notes
from pnacl_build.toolchain.zig import zig_library


def with_library_names(text: str) -> str:
    """A lowered member, with the files of its positions named from Zig's `lib` folder."""
    notes, comments = read_notes(text), note_lines(text)
    assert notes
    for ref, words in notes.lines.items():
        notes.lines[ref] = lines.encoded(
            (at and at._replace(file=library_name(at.file)), count)
            for at, count in lines.decoded(words)
        )
    return text[: comments[0].start()] + notes.text() + text[comments[-1].end() :]


@cache
def library_name(path: str) -> str:
    """The longest end of `path` that is a file of the folder.

    The start says nothing: Zig's cache may hold what another installation of it compiled.
    """
    whole = posixpath.normpath(path.replace("\\", "/"))
    parts = [part for part in whole.split("/") if part not in ("", "..") and ":" not in part]
    ends = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((end for end in ends if (zig_library() / end).is_file()), posixpath.basename(whole))
