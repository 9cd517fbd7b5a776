"""Reads the host's link command: what it links, in order, and how each library is taken."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from pnacl_build.scons import shell
from pnacl_build.scons.host import nodes
from pnacl_build.scons.host.nodes import Kind
from pnacl_build.support.errors import PNaClError

# These stand in the command for the target's own lists, which are better read as nodes.
SOURCES, LIBS = "PNACL_THE_SOURCES", "PNACL_THE_LIBS"
LINKED = {Kind.PROGRAM: "LINK", Kind.SHARED_LIBRARY: "SHLINK", Kind.MODULE: "LDMODULE"}

_WITH_A_VALUE = re.compile(
    r"--?(wrap|defsym|undefined|require-defined|force_load|exclude-libs|out-implib|soname|rpath)"
    r"(?:=(.*))?|-([lL])(.*)|-([ou])"
)
_WHOLE = {"-whole-archive": True, "-all_load": True, "-no-whole-archive": False}
_STATIC = {"-static": True, "-Bstatic": True, "-Bdynamic": False}
_FILES = (".a", ".o", ".os", ".so", ".dylib")


class Item(NamedTuple):
    what: Any  # a library's name, a file, SOURCES or LIBS
    whole: bool  # all members of a static library are linked
    static: bool  # a name does not mean a shared library


class LinkLine:
    def __init__(self, target: Any, exports: Collection[str], ignored: Collection[str]) -> None:
        self.items: list[Item] = []
        self.folders: list[Any] = []
        top, whole, static = target.fs.Top, False, False
        for name, value, written in _options(target):
            if any(fnmatchcase(written, pattern) for pattern in ignored):
                continue
            whole, static = _WHOLE.get(name, whole), _STATIC.get(name, static)
            way_out = f"add {written!r} to PNACL_IGNORE_FLAGS to do without it"
            if name in ("wrap", "defsym"):
                raise PNaClError(
                    f"{target} is linked with {written}, which has no stable twin; {way_out}"
                )
            if name in ("u", "undefined", "require-defined") and value not in exports:
                raise PNaClError(
                    f"{target} is linked with {written}; put {value!r} in PNACL_EXPORTS to pull "
                    f"it from its library, or {way_out}"
                )
            if name == "L":
                self.folders.append(top.Dir(value))
            elif name == "l":
                self.items.append(Item(value, whole, static))
            elif name in ("file", "force_load"):
                self.items.append(Item(top.File(value), whole or name != "file", static))


def _options(target: Any) -> Iterator[tuple[str, str, str]]:
    """Each one's name, its value, and the two as the linker gets them."""
    words = (part for word in _words(target) for part in _for_the_linker(word))
    for word in words:
        if marker := next((each for each in (SOURCES, LIBS) if each in word), None):
            yield "l", marker, ""
        elif found := _WITH_A_VALUE.fullmatch(word):
            name, value = found[1] or found[3] or found[5], found[2] or found[4]
            if not value:
                value = next(words, "")
                word += f" {value}"
            if value != "dynamic_lookup":  # Apple's -undefined names no symbol
                yield name, value, word
        elif word.endswith(_FILES) and not word.startswith("-"):
            yield "file", word, word
        else:
            yield word.replace("--", "-", 1), "", word


def _for_the_linker(word: str) -> list[str]:
    if word.startswith("-Wl,"):
        return word.split(",")[1:]
    return [] if word == "-Xlinker" else [word]


def _words(target: Any) -> list[str]:
    """The whole command, since projects put --whole-archive in it and in _LIBFLAGS."""
    prefix = LINKED[nodes.kind_of(target) or Kind.PROGRAM]
    unwrapped = {"TEMPFILE": lambda command, *_: command}  # which would write a file
    env = target.env.Override({"LIBS": [LIBS], "LIBPATH": [], "RPATH": [], **unwrapped})

    def expanded(text: str) -> list[str]:
        return [*map(shell.unquoted, shell.words(env, text, target, target.sources))]

    is_text = isinstance(env.get(f"{prefix}COM"), str)  # on Windows it is a Python action
    words = expanded(f"${prefix}COM" if is_text else f"${prefix}FLAGS $SOURCES $_LIBFLAGS")
    sources = set(expanded("$SOURCES ${SOURCES.abspath}"))
    first = next((n for n, word in enumerate(words) if word in sources), len(words))
    words[first:] = [SOURCES, *(word for word in words[first:] if word not in sources)]
    return words if any(LIBS in word for word in words) else [*words, LIBS]
