"""`env.PNaClConfigure()`: SCons's own checks, made with these builders in place of the host's."""

from collections import Counter
from typing import Any

import SCons.SConf
from SCons.Errors import StopError
from SCons.Tool import createObjBuilders, createProgBuilder
from SCons.Util import Null, flatten

from pnacl_build.scons.compiler import compiler_signature
from pnacl_build.support.errors import PNaClError

_FOR_A_LINK = {
    # The checks declare every function as `char f()`. Only our own linker lets that pass.
    "PNACL_LIBC": True,
    "PNACL_CCFLAGS": ["$PNACL_CCFLAGS", "-fno-builtin"],
    # These are about the user's program, and would fail any other.
    **dict.fromkeys(("PNACL_ENTRY", "PNACL_EXPORTS", "PNACL_ALLOW_IMPORTS", "PNACL_PLUGINS")),
}


def configure(env: Any, *arguments: Any, **named: Any) -> Any:
    """Takes the arguments of `env.Configure`."""
    wanted = {mode: named.pop(mode, True) for mode in SCons.SConf.build_types}
    if not wanted.get(SCons.SConf.build_type, True):
        return Null()
    try:
        compiler_signature(env, is_cxx=False)
    except PNaClError as error:  # every check would say no
        raise StopError(str(error)) from None
    createObjBuilders(env)  # the checks ask for these by name, even where the host has no compiler
    createProgBuilder(env)
    return _Context(env, *arguments, _depth=2, **named)


class _Context(SCons.SConf.SConfBase):  # type: ignore[misc]
    def __init__(self, env: Any, *arguments: Any, **named: Any) -> None:
        super().__init__(env, *arguments, **named)
        self._hosts_libraries = Counter(flatten(env.get("LIBS") or []))

    def TryBuild(self, builder: Any, text: str | None = None, extension: str = "") -> Any:
        env = self.env
        if builder.name in ("Object", "StaticObject", "SharedObject"):
            builder = env.LLVMIR
        elif builder.name == "Program":
            # Only what a check adds: a library for the host alone would fail every link.
            added = Counter(flatten(env.get("LIBS") or [])) - self._hosts_libraries
            builder = _WithSettings(env.PNaClTranslate, LIBS=[*added], **_FOR_A_LINK)
        return super().TryBuild(builder, text, extension)

    def TryRun(self, text: str, extension: str) -> tuple[int, str]:
        if self.TryLink(text, extension):
            output = self.confdir.File(f"{self.lastTarget.name}.out")
            run = self.env.Command(output, self.lastTarget, "$PNACL_BUILD run $SOURCE > $TARGET")
            if self.BuildNodes(run):
                return 1, output.get_text_contents()
        return 0, ""


class _WithSettings:
    def __init__(self, method: Any, **settings: Any) -> None:
        self.builder, self._method, self._settings = method.builder, method, settings

    def __call__(self, **named: Any) -> Any:
        return self._method(**self._settings, **named)
