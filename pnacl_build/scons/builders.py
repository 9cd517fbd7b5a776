"""The built-in builders, handed over as any plugin's are."""

import os
import re
from functools import partial
from typing import Any

from SCons.Builder import BuilderBase
from SCons.Errors import UserError
from SCons.Node import Node, NodeList
from SCons.Node.FS import Base as FileSystemNode
from SCons.Util import flatten

from pnacl_build.link.resolution import library_names
from pnacl_build.plugins.hooks import hookimpl
from pnacl_build.scons import headers, mistakes, reading, side_outputs, variables
from pnacl_build.scons.actions import Library, Link, Simplify, Translate
from pnacl_build.scons.compiler import Compile
from pnacl_build.scons.flags import COMPILED, Caller
from pnacl_build.scons.host import nodes
from pnacl_build.scons.host.libraries import Inputs
from pnacl_build.scons.tools import database, ninja
from pnacl_build.scons.twins import LOWERED_FIRST, Twins
from pnacl_build.scons.variables import DEFAULT_CACHE, STABLE_SUFFIX
from pnacl_build.support.errors import PNaClError


class _Builder(BuilderBase):  # type: ignore[misc]
    """Completes each of its targets once every SConscript has been read.

    Suffixes are given as text, as Configure needs them, and worked out in `get_suffix`.
    """

    def _execute(self, env: Any, target: Any, source: Any, *rest: Any, **named: Any) -> Any:
        declared = super()._execute(env, target, source, *rest, **named)
        for node in declared:
            if not node.check_attributes("pnacl_declared"):
                node.attributes.pnacl_declared = True
                reading.afterwards(env, partial(self._finish, node))
        return declared

    def _finish(self, target: Any) -> None:
        if not target.is_conftest():
            mistakes.warn_of_misspelt_variables(target.env, target)
            ninja.describe(target)
        try:
            self.complete(target)
        except PNaClError as error:  # for this target alone to report, so that the rest builds
            target.attributes.pnacl_fault = error
            _replace_sources(target, [])

    def complete(self, target: Any) -> None:
        pass


class _CompileBuilder(_Builder):
    def get_suffix(self, env: Any, sources: Any = ()) -> str:
        # a.c gives a.c.ll, because a.ll may be a file written by hand.
        return f"{sources[0].suffix}.ll" if sources else ".ll"

    def complete(self, target: Any) -> None:
        database.add(target)


class _SimplifyBuilder(_Builder):
    def get_suffix(self, env: Any, sources: Any = ()) -> str:
        return variables.suffix(env)

    def complete(self, target: Any) -> None:
        side_outputs.declare(target, program=False)

    def __call__(self, env: Any, target: Any = None, source: Any = None, **overrides: Any) -> Any:
        sources = flatten(source)
        if target is None:
            # Glob("*.ll") also matches this builder's outputs, on disk or only declared.
            outputs = (STABLE_SUFFIX, variables.suffix(env.Override(overrides)))
            sources = [
                each
                for each in sources
                if not (isinstance(each, FileSystemNode) and each.name.endswith(outputs))
            ] or sources
        if not any(map(_is_for_the_host, sources)):
            return super().__call__(env, target, sources, **overrides)
        env = env.Override(overrides)
        try:
            inputs = [each for node in sources for each in _objects_or_itself(node)]
        except PNaClError as error:
            raise UserError(str(error)) from None
        if target is not None and len(inputs) != 1:
            raise UserError(f"PNaClSimplify makes {len(inputs)} modules of this; name no target")
        made = (
            self._twin(env, target, each) if _is_for_the_host(each) else self(env, None, [each])[0]
            for each in inputs
        )
        return NodeList(dict.fromkeys(made))

    def _twin(self, env: Any, target: Any, host: Any) -> Any:
        suffix = variables.suffix(env)
        named = self._adjustixes(target, "", suffix) or host.target_from_source("", suffix)
        file = env.arg2nodes(named, env.fs.File)[0]
        _twins(env, file, env.fs.getcwd()).declare_now(host)
        return file


class _LinkBuilder(_Builder):
    def complete(self, target: Any) -> None:
        inputs, twins = Inputs(target), _twins(target.env, target)
        libraries = [*dict.fromkeys(map(twins.library, inputs.libraries))]
        _replace_sources(target, twins.modules(inputs.modules))
        target.attributes.pnacl_libraries = libraries
        target.add_dependency(libraries)
        side_outputs.declare(target, program=True)


class _LibraryBuilder(_Builder):
    def __call__(self, env: Any, target: Any = None, source: Any = None, **overrides: Any) -> Any:
        if target is None and source and _is_for_the_host(first := flatten(source)[0]):
            name = first.name.removeprefix(library_names.PREFIX)
            stem = re.sub(r"\.[a-z]+(\.\d+)*$", "", name)  # of z-1.2.so.3, it is z-1.2
            target = [first.dir.File(library_names.file_name(stem))]
        return super().__call__(env, target, source, **overrides)

    def complete(self, target: Any) -> None:
        _replace_sources(target, _twins(target.env, target).modules(target.sources))


def _twins(env: Any, target: Any, folder: Any = None) -> Twins:
    return Twins(Caller(env, target, folder or target.cwd), _SIMPLIFY, _LIBRARY)


def _is_for_the_host(source: object) -> bool:
    return isinstance(source, Node) and nodes.kind_of(nodes.original(source)) is not None


def _objects_or_itself(source: Any) -> list[Any]:
    return nodes.objects(nodes.original(source)) if _is_for_the_host(source) else [source]


def _replace_sources(target: Any, sources: list[Any]) -> None:
    target.sources, target.sources_set = [], set()
    target.add_source(sources)
    target.get_executor().batches[0].sources[:] = sources


def _require_c(target: list[Any], source: list[Any], env: Any) -> tuple[Any, Any]:
    if not (source and source[0].name.endswith(COMPILED)):
        given = source[0] if source else "nothing"
        raise UserError(f"LLVMIR compiles files that end in {' '.join(COMPILED)}, not {given}")
    return target, source


def _compile_first(target: list[Any], source: list[Any], env: Any) -> tuple[Any, Any]:
    if env.GetOption("clean") and env.get("PNACL_CACHE") in (DEFAULT_CACHE, True):
        env.Clean(target, DEFAULT_CACHE)  # never a directory that the user chose
    for node in target:
        node.attributes.pnacl_source = source[0] if source else None
    if source and source[0].name.endswith(COMPILED):
        # Named after the target, so that two variants of one source do not share it,
        # and not *.ll, so that it can neither overwrite nor be taken for a source.
        source = _LLVM_IR(env, [_beside(target[0], ".ir")], source)
    return target, source


def _link_first(target: list[Any], source: list[Any], env: Any) -> tuple[Any, Any]:
    if source and (_is_for_the_host(source[0]) or source[0].name.endswith(LOWERED_FIRST)):
        source = _LINK(env, [target[0].dir.File(target[0].name + STABLE_SUFFIX)], source)
    return target, source


def _beside(node: Any, suffix: str) -> Any:
    return node.dir.File(os.path.splitext(node.name)[0] + suffix)


_LLVM_IR = _CompileBuilder(
    action=Compile(),
    suffix=".ll",
    src_suffix=[*COMPILED],
    source_scanner=headers.SCANNER,
    emitter=_require_c,
    single_source=True,
)
_SIMPLIFY = _SimplifyBuilder(
    action=Simplify(),
    suffix=STABLE_SUFFIX,
    src_suffix=[".ll", ".bc", *COMPILED, *(f"{suffix}.ll" for suffix in COMPILED)],
    emitter=_compile_first,
    single_source=True,
)
_LINK = _LinkBuilder(action=Link(), suffix=STABLE_SUFFIX, src_suffix=STABLE_SUFFIX)
_LIBRARY = _LibraryBuilder(
    action=Library(),
    prefix=library_names.PREFIX,
    suffix=library_names.SUFFIX,
    src_suffix=STABLE_SUFFIX,
)
_TRANSLATE = _Builder(
    action=Translate(),
    suffix=".wasm",
    src_suffix=STABLE_SUFFIX,
    emitter=_link_first,
    single_source=True,
)


@hookimpl
def pnacl_builders() -> dict[str, Any]:
    return {
        "LLVMIR": _LLVM_IR,
        "PNaClSimplify": _SIMPLIFY,
        "PNaClLink": _LINK,
        "PNaClLibrary": _LIBRARY,
        "PNaClTranslate": _TRANSLATE,
    }
