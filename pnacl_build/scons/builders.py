"""The built-in builders, handed over as any plugin's are."""

import os
from typing import Any

from SCons.Builder import Builder, BuilderBase
from SCons.Node.FS import Base as FileSystemNode
from SCons.Util import flatten

from pnacl_build.link import library_names
from pnacl_build.plugins.hooks import hookimpl
from pnacl_build.scons import headers
from pnacl_build.scons.actions import Library, Link, Simplify, Translate
from pnacl_build.scons.compiler import C_SUFFIXES, CXX_SUFFIXES, Compile
from pnacl_build.scons.variables import DEFAULT_CACHE

_COMPILED = (*C_SUFFIXES, *CXX_SUFFIXES)
_STABLE = ".pnacl.ll"


def _suffix(env: Any, sources: object = None) -> str:
    return str(env.subst("$PNACL_SUFFIX")) or _STABLE


class _SimplifyBuilder(BuilderBase):  # type: ignore[misc]
    def __call__(self, env: Any, target: Any = None, source: Any = None, **overrides: Any) -> Any:
        if target is None:
            # Glob("*.ll") also matches this builder's outputs, on disk or only declared.
            outputs = (_STABLE, _suffix(env.Override(overrides)))
            inputs = [
                each
                for each in flatten(source)
                if not (isinstance(each, FileSystemNode) and each.name.endswith(outputs))
            ]
            source = inputs or source
        return super().__call__(env, target, source, **overrides)


def _compile_first(target: list[Any], source: list[Any], env: Any) -> tuple[Any, Any]:
    if env.GetOption("clean") and env.get("PNACL_CACHE") in (DEFAULT_CACHE, True):
        env.Clean(target, DEFAULT_CACHE)  # never a directory that the user chose
    if source and source[0].name.endswith(_COMPILED):
        # Named after the target, so that two variants of one source do not share it,
        # and not *.ll, so that it can neither overwrite nor be taken for a source.
        stem = os.path.splitext(target[0].name)[0]
        source = _LLVM_IR(env, [target[0].dir.File(f"{stem}.ir")], source)
    return target, source


def _lower_first(target: list[Any], source: list[Any], env: Any) -> tuple[Any, Any]:
    """C, C++ and bitcode cannot be stable modules yet."""
    modules = []
    for node in source:
        if node.name.endswith((*_COMPILED, ".bc")):
            # In PNaClLink("app", "app.c"), the program has the name that the module would get.
            taken = os.path.splitext(node.abspath)[0] + _suffix(env) == target[0].abspath
            name = [node.dir.File(node.name + _suffix(env))] if taken else None
            node = _SIMPLIFY(env, name, [node])[0]
        modules.append(node)
    return target, modules


_COMPILE_C = Compile("PNACL_CC", "PNACL_CFLAGS", "cc")
_COMPILE_CXX = Compile("PNACL_CXX", "PNACL_CXXFLAGS", "c++")
_LLVM_IR = Builder(
    action=dict.fromkeys(C_SUFFIXES, _COMPILE_C) | dict.fromkeys(CXX_SUFFIXES, _COMPILE_CXX),
    # a.c gives a.c.ll, because a.ll may be a file written by hand.
    suffix=lambda env, sources: f"{sources[0].suffix}.ll" if sources else ".ll",
    source_scanner=headers.SCANNER,
    single_source=True,
)
_SIMPLIFY = _SimplifyBuilder(
    action=Simplify(),
    suffix=_suffix,
    src_suffix=[".ll", ".bc", *_COMPILED, *(f"{suffix}.ll" for suffix in _COMPILED)],
    emitter=_compile_first,
    single_source=True,
)
_BUILDERS = {
    "LLVMIR": _LLVM_IR,
    "PNaClSimplify": _SIMPLIFY,
    "PNaClLink": Builder(action=Link(), suffix=_STABLE, src_suffix=_STABLE, emitter=_lower_first),
    "PNaClLibrary": Builder(
        action=Library(),
        prefix=library_names.PREFIX,
        suffix=library_names.SUFFIX,
        src_suffix=_STABLE,
        emitter=_lower_first,
    ),
    "PNaClTranslate": Builder(
        action=Translate(), suffix=".wasm", src_suffix=_STABLE, single_source=True
    ),
}


@hookimpl
def pnacl_builders() -> dict[str, Any]:
    return _BUILDERS
