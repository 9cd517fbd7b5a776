"""Sorts the host compiler's flags: those that say what a program means apply to its twin."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pnacl_build.scons.shell import unquoted


def _any_of(patterns: str) -> str:
    """Not compiled here, since a build of IR alone never needs it."""
    return "|".join(patterns.split())


FOLDERS = ("-iquote", "-I", "-isystem", "-idirafter")  # in the order in which they are searched
FORCED_HEADERS = ("-include", "-imacros")
_APPLY_WITH_VALUE = (*FOLDERS, *FORCED_HEADERS, "-D", "-U", "-x")
_TAKE_THE_NEXT_WORD = {
    *_APPLY_WITH_VALUE,
    *("-MF", "-MT", "-MQ", "-arch", "-target", "-isysroot", "--sysroot", "-framework", "--param"),
    *("-mllvm", "-Xclang", "-Xassembler", "-Xlinker", "-include-pch", "-B", "-F", "-L", "-l", "-z"),
}
_SWITCHES = """
    (un)?signed-(char|bitfields) short-(enums|wchar) pack-struct common wrapv(-pointer)? trapv
    strict-(aliasing|overflow|enums|flex-arrays) delete-null-pointer-checks finite-loops
    trivial-auto-var-init builtin(-.+)? freestanding hosted asm gnu89-inline gnu-keywords
    ms-extensions declspec dollars-in-identifiers trigraphs permissive lax-vector-conversions
    (exec|input)-charset (macro|file)-prefix-map
    (fast|finite|associative|reciprocal|trapping|rounding)-math(-only)? unsafe-math-optimizations
    math-errno signed-zeros fp-contract cx-limited-range
    (cxx-)?exceptions rtti threadsafe-statics use-cxa-atexit char8_t sized-deallocation aligned-new
    check-new coroutines operator-names access-control elide-constructors template-depth(-\\d+)?
    constexpr-(depth|steps) bracket-depth
"""
# A silenced warning is here because clang makes errors of some that GCC only warns of.
_APPLY = _any_of(
    rf"""-f(no-)?({_any_of(_SWITCHES)})(=.*)? --?std=.* -ansi -trigraphs -undef
    -nostdinc(\+\+)? -m(no-)?ms-bitfields -w -Wno-.*"""
)
_SWITCHES_FOR_THE_HOST = """
    PIC PIE pic pie plt lto.* fat-lto-objects use-(ld|linker-plugin) whole-program visibility.*
    semantic-interposition tls-model (function|data)-sections merge-.* ident record-.*
    stack-.* cf-protection sanitize.* hardened zero-call-used-regs profile-.* coverage-.*
    test-coverage openmp.* omit-frame-pointer (asynchronous-)?unwind-tables debug-.* var-tracking.*
    standalone-debug limit-debug-info diagnostics-.* color-diagnostics message-length show-.*
    (max-errors|error-limit) analyzer time-.* opt-info.* dump-.* verbose-asm excess-precision
    .*inline.* (unroll|peel|unswitch|split)-.*loops align-.* (tree|ipa|loop|gcse|sched).*
    (slp-)?vectorize optimize-.* expensive-optimizations strength-reduce jump-tables reorder-.*
"""
_STAY_OUT = _any_of(
    rf"""-f(no-)?({_any_of(_SWITCHES_FOR_THE_HOST)})(=.*)? -[OgmWMlLBFz].* -pedantic.* -pipe
    -pthreads? -pg? -[csv] -static.* -shared -rdynamic -(no-)?pie --?coverage -save-temps.*
    -stdlib=.* --?(arch|target|i?sysroot|framework|param|Xassembler|Xlinker|Qunused-arguments)\b.*
    /(nologo|TP|FS|Z[7iI]|[OWwMEG].*)"""
)
_MICROSOFTS = re.compile(r"/[DU]\w*(=.*)?|/I.*")
# GCC searches these last whatever it is told, and they hold the host's own C library.
_SYSTEM_FOLDER = re.compile(r"/usr/include(/[^/]+-linux-[^/]+)?/?")


class Flag(NamedTuple):
    name: str  # unquoted; all of the flag, unless it is one with a value that applies
    value: str  # unquoted
    words: tuple[str, ...]  # for the shell

    def __str__(self) -> str:
        return self.name + " " * (len(self.name) > 2 and bool(self.value)) + self.value


def parsed(words: Iterable[str]) -> Iterator[Flag]:
    rest = iter(words)
    for word in rest:
        if _MICROSOFTS.fullmatch(word):
            word = "-" + word[1:]
        text = unquoted(word)
        if word.startswith("-Wp,") and not word.startswith("-Wp,-M"):
            yield from parsed(word.split(",")[1:])
        elif word.startswith("--include="):
            yield from parsed(["-include", word.partition("=")[2]])
        elif text in _TAKE_THE_NEXT_WORD and (value := next(rest, "")):
            yield Flag(text, unquoted(value), (word, value))
        elif name := next(filter(text.startswith, _APPLY_WITH_VALUE), None):
            yield Flag(name, text.removeprefix(name), (word,))
        else:
            yield Flag(text, "", (word,))


def sorted_out(
    words: Iterable[str], is_cxx: bool, ignored: Iterable[str]
) -> tuple[list[Flag], list[Flag]]:
    """The flags that apply, and those of which it is not known whether they should."""
    applied, unknown = [], []
    for flag in parsed(word for word in words if word != "-Xpreprocessor"):
        if any(fnmatchcase(str(flag), pattern) for pattern in ignored):
            continue
        if flag.name.startswith(("-std=", "--std=")) and ("++" in flag.name) != is_cxx:
            continue  # GCC passes over the other language's standard, and clang refuses it
        if flag.name == "-x" and flag.value[:1].isupper():
            continue  # Intel's compiler names a CPU in this way
        if flag.name in _APPLY_WITH_VALUE or re.fullmatch(_APPLY, flag.name, re.DOTALL):
            applied.append(flag)
        elif not re.fullmatch(_STAY_OUT, flag.name, re.DOTALL):
            unknown.append(flag)
    return applied, unknown


def behind_the_c_library(flag: Flag) -> Flag:
    if flag.name in FOLDERS and _SYSTEM_FOLDER.fullmatch(flag.value):
        return Flag("-idirafter", flag.value, ("-idirafter", flag.value))
    return flag
