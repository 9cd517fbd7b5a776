"""Declares the stable modules and libraries that stand for sources and for the host's targets."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import count
from typing import Any

from SCons.Environment import OverrideEnvironment
from SCons.Util import flatten

from pnacl_build.link.resolution import library_names
from pnacl_build.plugins.options import LINKING, LOWERING, OBSERVING
from pnacl_build.scons import flags, reading, variables
from pnacl_build.scons.host import nodes

LOWERED_FIRST = (*flags.COMPILED, ".bc")  # these cannot be stable modules yet
_DECIDE_NO_MODULE = {"PNACL_BUILD", "PNACL_CACHE"} | (
    {option.variable for option in (*LINKING, *OBSERVING)} - {each.variable for each in LOWERING}
)


class Twins:
    """Those of one call of a builder. Calls that would make the same file share it."""

    def __init__(self, caller: flags.Caller, simplify: Any, library: Any) -> None:
        self._caller = caller
        self._env, self._target, self._folder = caller
        self._simplify, self._library = simplify, library

    def modules(self, sources: Iterable[Any]) -> list[Any]:
        found: list[Any] = []
        for source in map(nodes.original, sources):
            if nodes.kind_of(source):
                found += map(self._of_object, nodes.objects(source))
            else:
                found.append(self._of_source(source) if _is_lowered_first(source) else source)
        return [*dict.fromkeys(found)]

    def library(self, node: Any) -> Any:
        if not nodes.kind_of(node):
            return node
        names = _numbered(node.name, library_names.SUFFIX)

        def declare(file: Any) -> None:
            self._library(self._env, [file], self.modules([node]))

        return self._shared(node, self._for_objects, names, declare)

    def _of_source(self, source: Any) -> Any:
        def declare(file: Any) -> None:
            _declare(self._simplify, self._env, file, source, self._folder)

        suffix = variables.suffix(self._env)
        names = _numbered(source.name, suffix, first=os.path.splitext(source.name)[0])
        return self._shared(source, self._for_sources, names, declare)

    def _of_object(self, host: Any) -> Any:
        names = _numbered(host.name, variables.suffix(self._env))
        return self._shared(host, self._for_objects, names, partial(self._declare_twin, host))

    def declare_now(self, host: Any) -> None:
        """Makes the call's own target the twin of an object, while settings can still change."""
        recipe = (host, self._for_objects)
        if self._target.check_attributes("pnacl_recipe") != recipe:  # programs may share it
            env = self._declare_twin(host, self._target)
            self._target.attributes.pnacl_recipe = recipe
            reading.afterwards(env, partial(self._for(self._caller)._update, env, host))

    def _update(self, env: Any, host: Any) -> None:
        for name, value in self._overrides(host).items():
            env[name] = value

    def _for(self, caller: flags.Caller) -> "Twins":
        return Twins(caller, self._simplify, self._library)

    def _declare_twin(self, host: Any, file: Any) -> Any:
        """Gives the environment that builds it."""
        env = OverrideEnvironment(host.env, self._overrides(host))
        _declare(self._simplify, env, file, host.sources[0], host.cwd)
        compiled = file.sources[0]
        compiled.add_dependency([node for node in host.depends if not nodes.kind_of(node)])
        compiled.add_ignore(host.ignore)
        compiled.add_prerequisite([n for n in host.prerequisites or () if not nodes.kind_of(n)])
        return env

    def _overrides(self, host: Any) -> dict[str, Any]:
        """The object's environment keeps its flags and its plugins, and adds the caller's."""
        plugins = self._variables["PNACL_PLUGINS"]
        if "PNACL_PLUGINS" not in variables.given_in_call(self._env):
            plugins = [*variables.plugins(host.env, host.cwd), *plugins]
        return self._variables | {
            "PNACL_PLUGINS": plugins,
            flags.CALLER: self._caller,
            flags.HOST_PREFIX: "SH" * (nodes.kind_of(host) is nodes.Kind.SHARED_OBJECT),
        }

    def _shared(
        self, origin: Any, settings: str, names: Iterator[str], declare: Callable[[Any], None]
    ) -> Any:
        """The first of `names` that is free, or that is already made of `origin` in this way."""
        while (file := origin.dir.File(next(names))).has_builder():
            if self._recipe(file) == (origin, settings):
                return file
        declare(file)
        file.attributes.pnacl_recipe = (origin, settings)
        return file

    def _recipe(self, file: Any) -> object:
        if file.builder is self._simplify and not file.check_attributes("pnacl_recipe"):
            declared = self._for(flags.Caller(file.env, file, file.cwd))  # by the user
            file.attributes.pnacl_recipe = (file.attributes.pnacl_source, declared._for_sources)
        return file.check_attributes("pnacl_recipe")

    @cached_property
    def _variables(self) -> dict[str, Any]:
        found = {
            name: value if name.endswith("_COMSTR") else variables.expanded(self._env, value)
            for name, value in self._env.items()
            if name.startswith("PNACL_") and name not in flags.OWN_VARIABLES
        }
        return found | {"PNACL_PLUGINS": variables.plugins(self._env, self._folder)}

    def _settings(self, *compiling: object) -> str:
        deciding = {
            name: flatten(value)
            for name, value in sorted(self._variables.items())
            if name not in _DECIDE_NO_MODULE and not name.endswith("_COMSTR")
        }
        return repr((deciding, compiling))

    @cached_property
    def _for_sources(self) -> str:
        each = (flags.for_compile(self._env, self._target, None, cxx) for cxx in (False, True))
        return self._settings(*(chosen.applied for chosen in each))

    @cached_property
    def _for_objects(self) -> str:
        caller = self._caller
        replaces_plugins = "PNACL_PLUGINS" in variables.given_in_call(self._env)
        compiling = (caller.flags(False), caller.flags(True), flags.ignored(self._env))
        return self._settings(replaces_plugins, *compiling)


def _is_lowered_first(source: Any) -> bool:
    return bool(getattr(source, "name", "").endswith(LOWERED_FIRST))


def _numbered(name: str, suffix: str, first: str = "") -> Iterator[str]:
    yield from (stem + suffix for stem in (first, name) if stem)
    yield from (f"{name}.{number}{suffix}" for number in count(2))


def _declare(builder: Any, env: Any, target: Any, source: Any, folder: Any) -> None:
    """As if from the SConscript in `folder`, to which the environment's paths are relative."""
    before = env.fs.getcwd()
    env.fs.chdir(folder, change_os_dir=False)
    try:
        builder(env, [target], [source])
    finally:
        env.fs.chdir(before, change_os_dir=False)
