"""Warnings about settings that have no effect."""

from functools import cache
from typing import Any

from SCons.Warnings import WarningOnByDefault, warn

from pnacl_build.scons import variables
from pnacl_build.support.errors import PNaClError

_BUILDERS = ("LLVMIR", "SIMPLIFY", "LINK", "LIBRARY", "TRANSLATE")
_OF_THE_TOOL = ("PLUGINS", "CACHE", "SUFFIX", "BUILD", "TARGET", "CC", "CXX")
_FLAGS = ("CCFLAGS", "CFLAGS", "CXXFLAGS", "IGNORE_FLAGS")
KNOWN = {
    *(f"PNACL_{name}" for name in (*_OF_THE_TOOL, *_FLAGS)),
    *(f"PNACL_{builder}_COMSTR" for builder in _BUILDERS),
    *(option.variable for option in variables.OPTIONS),
}
_WITHOUT_THE_PREFIX = ("CPPPATH", "CPPDEFINES", "CPPFLAGS", "LIBS", "LIBPATH")

_checked: dict[int, Any] = {}


class PNaClWarning(WarningOnByDefault):  # type: ignore[misc]
    pass


@cache
def _warn(message: str) -> None:
    warn(PNaClWarning, message)


def warn_of_flag(flag: str) -> None:
    _warn(
        f"the host's flag {flag} is left out of the compile to LLVM IR, and it may change what "
        "the program means; add it to PNACL_CCFLAGS to apply it, or to PNACL_IGNORE_FLAGS"
    )


def warn_of_misspelt_variables(env: Any, target: Any) -> None:
    if id(env) in _checked:
        return
    _checked[id(env)] = env  # held, so that no other takes its id
    ours = [name for name, _ in env.items() if name.upper().startswith("PNACL")]
    if not (strange := [name for name in ours if name not in KNOWN]):
        return
    from difflib import get_close_matches

    try:
        declared = variables.resolution_for(env, target).registry.options.values()
    except PNaClError:
        declared = {}.values()  # the target reports it
    known = {*KNOWN, *(option.variable for _, option in declared)}
    by_stem = {_stem(name): name for name in (*_WITHOUT_THE_PREFIX, *sorted(known))}
    referred_to = " ".join(str(env[name]) for name in ours if name in known)
    for name in strange:
        is_used = name in known or f"${name}" in referred_to or f"${{{name}}}" in referred_to
        if not is_used and (close := get_close_matches(_stem(name), by_stem, 1, 0.75)):
            _warn(f"{name} has no effect; did you mean {by_stem[close[0]]}?")


def _stem(name: str) -> str:
    return name.upper().removeprefix("PNACL").replace("_", "")
