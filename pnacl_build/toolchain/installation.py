"""The `toolchain` extra: Zig's compiler and linker, and wasmtime."""

import os
import re
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec

from pnacl_build.support.errors import PNaClError

FROM_LIBCXX = re.compile(
    r"@(?:_Z|__cxa_(?!atexit$|finalize$)|__dynamic_cast$|__gxx_|_Unwind_|pnacl\.eh\.(?:catch|filter)$)"
)


def require(package: str) -> ModuleSpec:
    """Where a package of the extra is, without importing it."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise PNaClError(
            f"this needs the package {package}, from the `toolchain` extra: "
            "pip install 'pnacl-build[toolchain]'"
        )
    return spec


def zig_command() -> list[str]:
    """The binary itself: `python -m ziglang` would start a Python only to start it."""
    return [os.path.join(os.path.dirname(str(require("ziglang").origin)), "zig")]


@cache
def zig_version() -> str:
    from importlib.metadata import version

    require("ziglang")
    return version("ziglang")


def user_cache() -> str:
    """The folder for what is derived from the toolchain, and so is shared by every build."""
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return os.path.join(base or os.path.expanduser(os.path.join("~", ".cache")), "pnacl-build")


def first_build_notice(language: str) -> str:
    """For a user who is about to wait for the library of "c" or "c++"."""
    return (
        f"building the WASI {language.upper()} library; only the first link does this (about 30 s)"
    )
