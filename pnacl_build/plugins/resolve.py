"""From options to the pipeline that they mean, and its fingerprint."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import zip_longest

from pnacl_build.plugins import builtin_plugin
from pnacl_build.plugins.discovery import Plugin, blamed, load_plugins
from pnacl_build.plugins.hooks import Settings
from pnacl_build.plugins.options import LINKING, Options, unknown
from pnacl_build.plugins.records import Intrinsic, Pipeline, Rule
from pnacl_build.plugins.registry import BUILT_IN, Registry, by_name
from pnacl_build.plugins.selection import Selection
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import own_digest, read_input

_SUFFIX = re.compile(r"[-._]\w[-.\w]*")


def resolve(options: Options) -> Pipeline:
    return Resolution(options).pipeline


def registry_for(options: Options) -> Registry:
    return Registry([Plugin(BUILT_IN, builtin_plugin), *load_plugins(options)])


def engine_signature() -> str:
    return own_digest("")


class Resolution:
    """Works in steps, because a build may have to make a declared file before it is read."""

    def __init__(self, options: Options, registry: Registry | None = None) -> None:
        self.options = options
        self.registry = registry = registry or registry_for(options)
        for name in options.settings:
            if name not in registry.options:
                known = [*registry.options, *vars(options), *(each.name for each in LINKING)]
                raise PNaClError(unknown("option", name, set(known) - {"settings"}))
        self._own: dict[str, dict[str, object]] = {plugin: {} for plugin in registry.plugins}
        for name, (plugin, option) in registry.options.items():
            self._own[plugin][name] = option.parse(options.settings.get(name))
        profile = options.profile if options.passes is None else None
        shared = {"profile": profile, "int_bits": options.int_bits}
        self._settings: dict[str, Settings] = {p: own | shared for p, own in self._own.items()}

    @cached_property
    def files(self) -> list[tuple[str, str]]:
        """The path of each file that a plugin declares, with the plugin."""
        declared = self.registry.collect("pnacl_files", str | os.PathLike, self._settings)
        found = sorted({(plugin, os.path.abspath(path)) for plugin, path in declared})
        for plugin, path in found:
            if os.path.isdir(path):
                raise PNaClError(f"plugin {plugin!r} declares the folder {path}; name its files")
        return found

    @cached_property
    def used_files(self) -> list[tuple[str, str]]:
        """Those of `files` whose plugin has a part in the pipeline."""
        return [(plugin, path) for plugin, path in self.files if plugin in self._parts[1]]

    @cached_property
    def signature(self) -> str:
        """All that decides the output but the declared files' contents, in readable form."""
        return f"{self._choices} {engine_signature()}"

    @cached_property
    def pipeline(self) -> Pipeline:
        fingerprint = sha256(f"{self._plugin_state} {engine_signature()}".encode()).hexdigest()
        return replace(self._parts[0], fingerprint=fingerprint)

    @cached_property
    def in_worker(self) -> Callable[[], Pipeline] | None:
        """A picklable function that gives the same pipeline in another process, if one can."""
        if not (options := self.portable_options):
            return None
        return partial(_resolve_again, options, self._plugin_state, self.pipeline.fingerprint)

    @cached_property
    def portable_options(self) -> Options | None:
        if not self._parts[0].portable:
            return None
        sources = tuple(plugin.source for plugin in self._lowering_plugins)
        values = {name: value for own in self._own.values() for name, value in own.items()}
        return replace(self.options, plugins=sources, autoload=False, settings=values)

    def for_program(self) -> Resolution:
        """A program is stable, whatever else these options are used to write."""
        if self._parts[0].stable:
            return self
        return Resolution(replace(self.options, profile="stable", passes=None), self.registry)

    def outputs(self, program: bool) -> list[str]:
        return self._parts[0].outputs(program)

    @property
    def has_plugins(self) -> bool:
        return bool(self._parts[1])

    @cached_property
    def _lowering_plugins(self) -> list[Plugin]:
        return [
            plugin
            for name, plugin in self.registry.plugins.items()
            if name != BUILT_IN and self.registry.hooks_of(plugin) != {"pnacl_builders"}
        ]

    @cached_property
    def _parts(self) -> tuple[Pipeline, list[str]]:
        """The pipeline without its fingerprint, and the third parties that have a part in it."""
        registry, settings = self.registry, self._settings
        selection = Selection(registry, self.options, settings)
        intrinsics = by_name("intrinsic", registry.collect("pnacl_intrinsics", Intrinsic, settings))
        rules = by_name("rule", registry.collect("pnacl_rules", Rule, settings))
        for name, (plugin, rule) in rules.items():
            with blamed(plugin, f"in rule {name!r}"):
                re.compile(rule.forbids)
        for plugin, each in selection.passes:
            if not all(map(_SUFFIX.fullmatch, map(str, each.outputs))):
                raise PNaClError(
                    f"plugin {plugin!r}: the `outputs` of the pass {each.name!r} must be a list of "
                    'suffixes, such as [".map"]'
                )
        if self.options.without and not selection.stable:
            raise PNaClError("PNACL_WITHOUT (--without) is for the stable form alone")
        rules = rules if selection.stable else {}
        parts = [*rules.values(), *intrinsics.values(), *selection.passes]
        used = sorted({plugin for plugin, _ in parts} - {BUILT_IN})
        pipeline = Pipeline(
            passes=tuple(each for _, each in selection.passes),
            stable=selection.stable,
            int_bits=self.options.int_bits,
            without=frozenset(self.options.without),
            exceptions=self.options.exceptions,
            intrinsics={name: intrinsic for name, (_, intrinsic) in intrinsics.items()},
            rules=tuple(rule for _, rule in rules.values()),
            settings={name: value for plugin in used for name, value in self._own[plugin].items()},
            providers={part.name: plugin for plugin, part in parts if plugin != BUILT_IN},
            options={
                plugin: sha256(ascii(self._own[plugin]).encode()).hexdigest()[:8]
                for plugin in used
                if self._own[plugin]
            },
            portable=all(plugin.source for plugin in self._lowering_plugins),
        )
        return pipeline, used

    @cached_property
    def _choices(self) -> str:
        pipeline, used = self._parts
        profile = self.options.profile if self.options.passes is None else "none"
        words = [
            f"profile={profile} form={'stable' if pipeline.stable else 'ordinary'}",
            f"int-bits={pipeline.int_bits} exceptions={pipeline.exceptions}",
            *(f"without:{lack}" for lack in pipeline.target.lacks),
            f"passes={','.join(each.name for each in pipeline.passes)}",
            *(f"plugin:{name}={_code_digest(self.registry.plugins[name])[:16]}" for name in used),
            *(f"{name}={value!a}" for name, value in pipeline.settings.items()),
            *(f"file:{os.path.basename(path)}" for _, path in self.used_files),
            *(f"intrinsic:{name}" for name in pipeline.intrinsics),
            *(f"rule:{rule.name}" for rule in pipeline.rules),
        ]
        return " ".join(words)

    @cached_property
    def _plugin_state(self) -> str:
        digests = []
        for plugin, path in self.used_files:
            with blamed(plugin, "in pnacl_files"):
                digests.append(f"{os.path.basename(path)}={sha256(read_input(path)).hexdigest()}")
        return " ".join([self._choices, *digests])


def _code_digest(plugin: Plugin) -> str:
    with blamed(plugin.name, "to load"):
        if plugin.module:
            from pnacl_build.plugins.module_digest import module_digest

            return module_digest(plugin.module)
        from pnacl_build.plugins.object_digest import object_digest

        return object_digest(plugin.hooks)


_resolved: dict[str, Pipeline] = {}


def _resolve_again(options: Options, plugin_state: str, fingerprint: str) -> Pipeline:
    if fingerprint not in _resolved:
        resolution = Resolution(options)
        if resolution._plugin_state != plugin_state:
            pairs = zip_longest(resolution._plugin_state.split(), plugin_state.split())
            changed = next(new or old for new, old in pairs if new != old).partition("=")[0]
            raise PNaClError(
                f"a plugin or one of its files changed while in use ({changed}); start again"
            )
        _resolved[fingerprint] = replace(resolution._parts[0], fingerprint=fingerprint)
    return _resolved[fingerprint]
