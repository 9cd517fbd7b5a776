"""The action that compiles C and C++ to LLVM IR."""

import os
from functools import cache
from typing import Any

from SCons.Action import CommandAction
from SCons.Errors import BuildError
from SCons.Subst import SUBST_SIG, Literal
from SCons.Util import CLVar

from pnacl_build.scons.record import distrust_if_altered, distrust_if_inputs_differ
from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import zig_command, zig_version

C_SUFFIXES = (".c",)
CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")

_TARGET = "wasm32-wasi"
# Unlike clang, zig cc adds UBSan at -O0 and NDEBUG above it, and warns of a -c of its own.
_ZIG_FLAGS = ["-fno-sanitize=all", "-UNDEBUG", "-Qunused-arguments"]
# Zig's cache misses a new header that shadows an old one. Asking for a dependency file turns the
# cache off, but `-S -emit-llvm` then writes nothing. Any clang takes this spelling too.
_WRITE_IR = f"-MD -MF {os.devnull} -c -Xclang -emit-llvm"
# SCons runs commands in a bare environment, where Zig would not find its cache.
_ZIG_ENVIRONMENT = ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "ZIG_GLOBAL_CACHE_DIR")


def defaults() -> dict[str, object]:
    """None of the host compiler's variables is used but CPPPATH and CPPDEFINES."""
    return {
        "PNACL_TARGET": _TARGET,
        "PNACL_CCFLAGS": CLVar("-O2"),
        "PNACL_CFLAGS": CLVar(),
        "PNACL_CXXFLAGS": CLVar("-fno-exceptions"),
        "_PNACL_TARGET": f'${{__env__.subst("$PNACL_TARGET") or "{_TARGET}"}}',
        "_PNACL_DEFINES": '${_defines("-D", CPPDEFINES, "", __env__, TARGET, SOURCE)}',
        "_PNACL_INCLUDES": '${_concat("-I", CPPPATH, "", __env__, RDirs, TARGET, SOURCE)}',
    }


@cache
def toolchain_signature() -> str:
    return f"ziglang={zig_version()}"


class Compile(CommandAction):  # type: ignore[misc]
    """An ordinary command, whose signature has the compiler's version in place of its path."""

    def __init__(self, variable: str, flags: str, zig_tool: str) -> None:
        self._variable, self._zig_tool = variable, zig_tool
        self._flags = f"$PNACL_CCFLAGS ${flags}"
        self._arguments = (
            f"--target=$_PNACL_TARGET {self._flags} $_PNACL_DEFINES "
            f"$( $_PNACL_INCLUDES $) {_WRITE_IR} $SOURCE -o $TARGET"
        )
        super().__init__(f"${variable} {self._arguments}", cmdstr="$PNACL_LLVMIR_COMSTR")

    def _named_compiler(self, env: Any) -> list[str]:
        return [*map(str, env.subst_list(f"${self._variable}")[0])]

    def _with_compiler(self, env: Any) -> Any:
        if self._named_compiler(env):
            return env
        command = [*map(Literal, zig_command()), self._zig_tool, *_ZIG_FLAGS]
        # It also adds debug info unasked, and a later -g would not undo -g0.
        if not any(flag.startswith("-g") for flag in env.subst(self._flags).split()):
            command.append("-g0")
        inherited = {name: os.environ[name] for name in _ZIG_ENVIRONMENT if name in os.environ}
        return env.Override({self._variable: command, "ENV": inherited | env["ENV"]})

    def _compiler_signature(self, env: Any) -> str:
        if not (named := self._named_compiler(env)):
            try:
                return " ".join([toolchain_signature(), self._zig_tool, *_ZIG_FLAGS])
            except PNaClError as error:
                raise PNaClError(f"{error}; or name a clang in {self._variable}") from None
        program, *flags = named
        path = program if os.path.dirname(program) else env.WhereIs(program)
        if not path or not os.path.isfile(path):
            raise PNaClError(
                f"cannot find the compiler {program!r} that {self._variable} names; "
                "give its full path, or add its directory to env['ENV']['PATH']"
            )
        return " ".join([os.path.basename(program), *flags, f"({_version(path, *flags)})"])

    def __call__(self, target: Any, source: Any, env: Any, *rest: Any, **named: Any) -> Any:
        try:
            self._compiler_signature(env)
        except PNaClError as error:
            return BuildError(errstr=str(error), status=1, node=target, action=self)
        return super().__call__(target, source, self._with_compiler(env), *rest, **named)

    def get_implicit_deps(self, target: Any, source: Any, env: Any, executor: Any = None) -> Any:
        distrust_if_altered(target[0])
        return super().get_implicit_deps(target, source, env, executor)

    def genstring(self, target: Any, source: Any, env: Any, executor: Any = None) -> str:
        try:
            compiler = self._compiler_signature(env)
        except PNaClError as error:
            compiler = f"(fails: {error})"
        arguments = env.subst_target_source(self._arguments, SUBST_SIG, target, source)
        return f"{compiler} {arguments}"

    def get_presig(self, target: Any, source: Any, env: Any, executor: Any = None) -> bytes:
        distrust_if_inputs_differ(target[0])
        return self.genstring(target, source, env).encode(errors="backslashreplace")


@cache
def _version(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run([*command, "--version"], capture_output=True, check=False)
    except OSError as error:
        raise PNaClError(f"cannot run the compiler: {error.strerror}", command[0]) from None
    return done.stdout.decode(errors="replace").partition("\n")[0].strip()
