"""Finds the headers that decide what a C or C++ file compiles to."""

import re
from functools import cache
from typing import Any

from SCons.Node.FS import find_file
from SCons.Scanner import FindPathDirs, ScannerBase

# SCons's own scanner misses a header that is only tested for, and one that is reached by "next".
_MENTION = re.compile(
    r"(?:^[ \t]*#[ \t]*(?:include|import|embed)|\b__has_(?:include|embed))"
    r"""(_next)?[ \t(]*([<"])([^>"\n]+)[>"]""",
    re.MULTILINE,
)


@cache
def _mentions(file: Any, _version: object) -> list[tuple[str, str, str]]:
    return _MENTION.findall(file.get_text_contents())


def _scan(node: Any, env: Any, folders: tuple[Any, ...]) -> list[Any]:
    file = node.rfile()
    if not (file.exists() and (status := file.stat())):
        return []
    found = []
    for is_next, bracket, name in _mentions(file, (status.st_mtime_ns, status.st_size)):
        searched = (file.dir, *folders) if bracket == '"' else (*folders, file.dir)
        if is_next:
            found += [find_file(name, (folder,)) for folder in searched]
        else:
            found.append(find_file(name, searched))
    return [header for header in found if header]


SCANNER = ScannerBase(_scan, "headers", path_function=FindPathDirs("CPPPATH"), recursive=True)
