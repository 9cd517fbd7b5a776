"""Where debug info says that instructions came from."""

import re
from functools import cache
from typing import NamedTuple

from pnacl_build.ir.text import name_of

ATTACHMENT = re.compile(r", !dbg (!\d+)")

_LOCATION = re.compile(r"\n(!\d+) = (?:distinct )?!DILocation\(line: ([1-9]\d*),.*?scope: (!\d+)")
_SCOPE = re.compile(r"\n(!\d+) = (?:distinct )?!DI(?:Subprogram|LexicalBlock).*? file: (!\d+)")
_FILE = re.compile(r'\n(!\d+) = (?:distinct )?!DIFile\(filename: ("[^"]+"), directory: ("[^"]*")')


class Position(NamedTuple):
    """`file` is as the compiler was given it, and so may be relative to `directory`."""

    file: str
    line: int
    directory: str = ""


def read_positions(metadata: str) -> dict[str, Position]:
    """By node, such as `!7`. Inlined code is where it was written. Line 0 is no position."""
    text, name = "\n" + metadata, cache(lambda literal: name_of("@" + literal))
    files = {node: (file, directory) for node, file, directory in _FILE.findall(text)}
    scopes = {node: files[file] for node, file in _SCOPE.findall(text) if file in files}
    return {
        node: Position(name(scopes[scope][0]), int(line), name(scopes[scope][1]))
        for node, line, scope in _LOCATION.findall(text)
        if scope in scopes
    }
