"""The action that compiles C and C++ to LLVM IR."""

import os
import re
from functools import cache
from typing import Any

from SCons.Action import CommandAction
from SCons.Errors import BuildError
from SCons.Subst import SUBST_RAW, SUBST_SIG
from SCons.Util import CLVar, flatten

from pnacl_build.abi.notes import is_wasm32
from pnacl_build.scons import flags, mistakes, shell
from pnacl_build.scons.record import distrust_if_altered, distrust_if_inputs_differ
from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import zig_command, zig_version

_TARGET = "wasm32-wasi"
# Unlike clang, zig cc adds UBSan at -O0 and NDEBUG above it, and warns of a -c of its own.
_ZIG_FLAGS = ["-fno-sanitize=all", "-UNDEBUG", "-Qunused-arguments"]
# SCons runs commands in a bare environment, where Zig would not find its cache.
_ZIG_ENVIRONMENT = ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "ZIG_GLOBAL_CACHE_DIR")


def defaults() -> dict[str, object]:
    return {
        "PNACL_TARGET": _TARGET,
        "PNACL_CCFLAGS": CLVar(),
        "PNACL_CFLAGS": CLVar(),
        "PNACL_CXXFLAGS": CLVar(),
        "PNACL_IGNORE_FLAGS": CLVar(),
    }


@cache
def toolchain_signature() -> str:
    return f"ziglang={zig_version()}"


def command(target: Any, source: Any, env: Any, dependency_file: str = os.devnull) -> list[str]:
    """The words for the shell."""
    is_cxx = source.name.endswith(flags.CXX_SUFFIXES)
    chosen = flags.for_compile(env, target, source, is_cxx)
    if not target.is_conftest():
        for flag in chosen.unknown:
            mistakes.warn_of_flag(str(flag))
    compiler = shell.words(env, f"${_variable(is_cxx)}", target, source)
    if not compiler:
        zig = [*zig_command(), _zig_tool(is_cxx), *_ZIG_FLAGS]
        compiler = [shell.quoted(env, word) for word in zig]
        # It also adds debug info unasked, and a later -g would not undo -g0.
        if not any(flag.name.startswith("-g") for flag in chosen.applied):
            compiler.append("-g0")
    # Zig's cache misses a new header that shadows an old one. Asking for a dependency file turns
    # the cache off, but `-S -emit-llvm` then writes nothing. Any clang takes this spelling too.
    writing = ["-MD", "-MF", shell.quoted(env, dependency_file), "-c", "-Xclang", "-emit-llvm"]
    files = shell.words(env, "$SOURCE -o $TARGET", target, source)
    return [*compiler, *_arguments(env, chosen), *writing, *files]


def _arguments(env: Any, chosen: flags.Flags) -> list[str]:
    target = f"--target={env.subst('$PNACL_TARGET') or _TARGET}"
    words = [shell.quoted(env, target)]
    given = " ".join([target, *map(str, chosen.applied)])
    if is_wasm32(re.findall(r"(?:^| )-?-target[= ](\S*)", given)[-1]):
        # For setjmp.h. -mexception-handling would define it, but crashes clang 22 on a `catch`.
        words.append("-D__wasm_exception_handling__")
        # Or clang makes no guaranteed tail call. Ordinary IR is for engines that may have none.
        if env.subst("$PNACL_PROFILE") != "scalar" and env.get("PNACL_PASSES") is None:
            words.append("-mtail-call")
    if not any(flag.name.startswith("-O") for flag in chosen.applied):
        words.append("-O2")
    if any(flag.name.startswith("-Wno-") for flag in chosen.applied):
        words.append("-Wno-unknown-warning-option")  # it may be one of GCC's
    return words + [word for flag in chosen.applied for word in flag.words]


def _variable(is_cxx: bool) -> str:
    return "PNACL_CXX" if is_cxx else "PNACL_CC"


def _zig_tool(is_cxx: bool) -> str:
    return "c++" if is_cxx else "cc"


def _named_compiler(env: Any, is_cxx: bool) -> list[str]:
    return [*map(str, env.subst_list(f"${_variable(is_cxx)}")[0])]


def compiler_signature(env: Any, is_cxx: bool) -> str:
    """Raises PNaClError if there is no compiler that will do."""
    variable = _variable(is_cxx)
    if not (named := _named_compiler(env, is_cxx)):
        try:
            return " ".join([toolchain_signature(), _zig_tool(is_cxx), *_ZIG_FLAGS])
        except PNaClError as error:
            raise PNaClError(f"{error}; or name a clang in {variable}") from None
    program, *options = named
    path = program if os.path.dirname(program) else env.WhereIs(program)
    if not path or not os.path.isfile(path):
        raise PNaClError(
            f"cannot find the compiler {program!r} that {variable} names; "
            "give its full path, or add its directory to env['ENV']['PATH']"
        )
    version = _version(path, *options)
    if "Free Software Foundation" in version:
        raise PNaClError(
            f"{variable} names {' '.join(named)!r}, which is GCC and cannot write LLVM IR; write "
            f"{variable}='{'clang++' if is_cxx else 'clang'}', or leave it unset to use Zig's clang"
        )
    first_line = version.partition("\n")[0].strip()
    return " ".join([os.path.basename(program), *options, f"({first_line})"])


@cache
def _version(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run([*command, "--version"], capture_output=True, check=False)
    except OSError as error:
        raise PNaClError(f"cannot run the compiler: {error.strerror}", command[0]) from None
    return done.stdout.decode(errors="replace")


class Compile(CommandAction):  # type: ignore[misc]
    """An ordinary command, whose signature has the compiler's version in place of its path."""

    def __init__(self) -> None:
        super().__init__("$PNACL_CC -emit-llvm $SOURCE -o $TARGET")

    def process(self, target: Any, source: Any, env: Any, *_: Any, **__: Any) -> Any:
        return [command(target[0], source[0], env)], False, False

    def strfunction(self, target: Any, source: Any, env: Any, *_: Any, **__: Any) -> str:
        message = env.subst("$PNACL_LLVMIR_COMSTR", SUBST_RAW, target, source)
        return str(message or " ".join(command(target[0], source[0], env)))

    def __call__(self, target: Any, source: Any, env: Any, *rest: Any, **named: Any) -> Any:
        node = (named["executor"].get_all_sources() if named.get("executor") else source)[0]
        try:
            compiler_signature(env, node.name.endswith(flags.CXX_SUFFIXES))
        except PNaClError as error:
            return BuildError(errstr=str(error), status=1, node=target, action=self)
        inherited = {name: os.environ[name] for name in _ZIG_ENVIRONMENT if name in os.environ}
        env = env.Override({"ENV": inherited | env["ENV"]})
        return super().__call__(target, source, env, *rest, **named)

    def get_implicit_deps(self, target: Any, source: Any, env: Any, executor: Any = None) -> Any:
        distrust_if_altered(target[0])
        variable = _variable(source[0].name.endswith(flags.CXX_SUFFIXES))
        return CommandAction(f"${variable}").get_implicit_deps(target, source, env, executor)

    def genstring(self, target: Any, source: Any, env: Any, executor: Any = None) -> str:
        target, source = flatten(target)[0], source[0]
        is_cxx = source.name.endswith(flags.CXX_SUFFIXES)
        try:
            compiler = compiler_signature(env, is_cxx)
        except PNaClError as error:
            compiler = f"(fails: {error})"
        chosen = flags.for_compile(env, target, source, is_cxx, SUBST_SIG)
        return " ".join([compiler, *_arguments(env, chosen), "-emit-llvm", source.name])

    def get_presig(self, target: Any, source: Any, env: Any, executor: Any = None) -> bytes:
        distrust_if_inputs_differ(flatten(target)[0])
        return self.genstring(target, source, env).encode(errors="backslashreplace")
