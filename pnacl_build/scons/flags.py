"""The flags of one compile, from the host's variables and the PNACL_ ones."""

from itertools import dropwhile
from typing import Any, NamedTuple

from SCons.Subst import SUBST_CMD

from pnacl_build.plugins.options import names
from pnacl_build.scons import shell, variables
from pnacl_build.scons.host.flags import FOLDERS, Flag, behind_the_c_library, parsed, sorted_out

C_SUFFIXES = (".c",)
CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")
COMPILED = (*C_SUFFIXES, *CXX_SUFFIXES)
# Set in a twin's environment: the Caller that asked for it, and "SH" if it is of a shared object.
CALLER, HOST_PREFIX = "_PNACL_CALLER", "_PNACL_HOST_PREFIX"
OWN_VARIABLES = ("PNACL_CCFLAGS", "PNACL_CFLAGS", "PNACL_CXXFLAGS", "PNACL_IGNORE_FLAGS")

_DEFINES = '${_defines("-D", CPPDEFINES, "", __env__, TARGET, SOURCE)}'
_INCLUDES = '$( ${_concat("-I", CPPPATH, "", __env__, RDirs, TARGET, SOURCE)} $)'


class Flags(NamedTuple):
    applied: list[Flag]
    unknown: list[Flag]  # the host's, and left out


class Caller(NamedTuple):
    """A call such as `env.PNaClLink(target, program)`, as it bears on the compiles of twins."""

    env: Any
    target: Any
    folder: Any  # of the SConscript that made it

    def flags(self, is_cxx: bool, mode: int = SUBST_CMD) -> tuple[list[Flag], Flags]:
        """Its environment's PNACL_ flags, and what the call itself says in the host's variables."""
        given = variables.given_in_call(self.env)
        env = self.env.Override({"RDirs": self.folder.Rfindalldirs})
        reader = _Reader(env, self.target, None, is_cxx, mode)
        text = " ".join(f"${name}" for name in reader.host_variables if name in given)
        applied, unknown = sorted_out(reader.words(text), is_cxx, ignored(self.env))
        applied += reader.flags(_DEFINES) if "CPPDEFINES" in given else []
        applied += reader.flags(_INCLUDES) if "CPPPATH" in given else []
        return reader.own(), Flags(applied, unknown)


class _Reader(NamedTuple):
    env: Any
    target: Any
    source: Any
    is_cxx: bool
    mode: int

    @property
    def host_variables(self) -> tuple[str, ...]:
        shared = self.env.get(HOST_PREFIX, "")
        return (f"{shared}{'CXX' if self.is_cxx else 'C'}FLAGS", f"{shared}CCFLAGS", "CPPFLAGS")

    def words(self, text: str) -> list[str]:
        return shell.words(self.env, text, self.target, self.source, self.mode)

    def flags(self, text: str) -> list[Flag]:
        return [*parsed(self.words(text))]

    def own(self) -> list[Flag]:
        return self.flags(f"$PNACL_CCFLAGS $PNACL_{'CXX' if self.is_cxx else 'C'}FLAGS")

    def host_words(self) -> list[str]:
        command = self.words(f"${self.env.get(HOST_PREFIX, '')}{'CXX' if self.is_cxx else 'CC'}")
        in_command = dropwhile(lambda word: not word.startswith(("-std=", "-f", "-D")), command)
        return [*in_command, *self.words(" ".join(f"${name}" for name in self.host_variables))]


def ignored(env: Any) -> list[str]:
    return [*names(variables.expanded(env, env.get("PNACL_IGNORE_FLAGS") or ()))]


def for_compile(env: Any, target: Any, source: Any, is_cxx: bool, mode: int = SUBST_CMD) -> Flags:
    """The PNACL_ flags win: they are last, and the folders that they name are searched first."""
    reader = _Reader(env, target, source, is_cxx, mode)
    own, caller = reader.own(), env.get(CALLER)
    patterns = ignored(env) + (ignored(caller.env) if caller else [])
    host, unknown = sorted_out(reader.host_words(), is_cxx, patterns)
    host = [*map(behind_the_c_library, host + reader.flags(f"{_DEFINES} {_INCLUDES}"))]
    layers = [host, own]
    if caller:
        asked, given = caller.flags(is_cxx, mode)
        # A clone that has added to the caller's flags has them already, and its own must win.
        layers = [host, given.applied, own, [] if own[: len(asked)] == asked else asked]
        unknown += given.unknown
    settings = [flag for layer in layers for flag in layer if flag.name not in FOLDERS]
    folders = [flag for layer in reversed(layers) for flag in layer if flag.name in FOLDERS]
    return Flags(settings + folders, [flag for flag in unknown if flag not in settings])
