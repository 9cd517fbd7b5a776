"""Finds the headers that decide what a C or C++ file compiles to."""

import re
from functools import cache
from typing import Any, NamedTuple

from SCons.Node.FS import find_file
from SCons.Scanner import ScannerBase

from pnacl_build.scons import flags
from pnacl_build.scons.host.flags import FOLDERS, FORCED_HEADERS

# SCons's own scanner misses a header that is only tested for, and one that is reached by "next".
_MENTION = re.compile(
    r"(?:^[ \t]*#[ \t]*(?:include|import|embed)|\b__has_(?:include|embed))"
    r"""(_next)?[ \t(]*([<"])([^>"\n]+)[>"]""",
    re.MULTILINE,
)
_HEADER = r"""[<"]([^>"\n]+\.(?:h|hh|hpp|hxx|inc|def))[>"]"""
# Any macro that is a header's name is taken to be used in an #include.
_IN_A_MACRO = re.compile(rf"^[ \t]*#[ \t]*define[ \t]+\w+[ \t]+{_HEADER}", re.MULTILINE)
_IN_A_FLAG = re.compile(f"={_HEADER}")


@cache
def _mentions(file: Any, _version: object) -> tuple[list[tuple[str, str, str]], list[str]]:
    text = file.get_text_contents()
    return _MENTION.findall(text), _IN_A_MACRO.findall(text)


class _Search(NamedTuple):
    for_quotes: tuple[Any, ...]
    for_brackets: tuple[Any, ...]
    forced: tuple[str, ...]  # by -include
    in_macros: tuple[str, ...]


def _search(env: Any, _folder: Any, targets: list[Any], sources: list[Any]) -> _Search:
    """From the compiler's own flags, so that the two cannot disagree."""
    is_cxx = sources[0].name.endswith(flags.CXX_SUFFIXES)
    applied = flags.for_compile(env, targets[0], sources[0], is_cxx).applied

    def folders(*names: str) -> tuple[Any, ...]:
        paths = (flag.value for name in names for flag in applied if flag.name == name)
        return tuple(map(env.fs.Top.Dir, paths))

    forced = tuple(flag.value for flag in applied if flag.name in FORCED_HEADERS)
    defined = _IN_A_FLAG.findall(" ".join(flag.value for flag in applied if flag.name == "-D"))
    return _Search(folders(*FOLDERS), folders(*FOLDERS[1:]), forced, tuple(defined))


def _find(name: str, folders: tuple[Any, ...]) -> Any:
    """Passes over a VariantDir's copy of a header that is gone, which `rexists` removes."""
    for header in filter(None, (find_file(name, (folder,)) for folder in folders)):
        if any(each.is_derived() or each.rexists() for each in (header, header.srcnode())):
            return header
    return None


def _scan(node: Any, env: Any, search: _Search) -> list[Any]:
    file = node.rfile()
    if not (file.exists() and (status := file.stat())):
        return []
    found = [_find(name, (env.fs.Top, *search.for_quotes)) for name in search.forced]
    included, in_macros = _mentions(file, (status.st_mtime_ns, status.st_size))
    for name in (*in_macros, *search.in_macros):
        header = _find(name, (file.dir, *search.for_quotes))
        if header and not header.has_builder():  # else it may be what this program writes
            found.append(header)
    for is_next, bracket, name in included:
        folders = (file.dir, *search.for_quotes) if bracket == '"' else search.for_brackets
        if is_next:
            found += [_find(name, (folder,)) for folder in search.for_quotes]
        else:
            found.append(_find(name, folders))
    return [header for header in found if header]


SCANNER = ScannerBase(_scan, "headers", path_function=_search, recursive=True)
