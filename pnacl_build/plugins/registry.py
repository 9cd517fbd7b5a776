"""A set of plugins registered with pluggy, and checked calls of their hooks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from inspect import getattr_static, isroutine
from typing import Any

import pluggy

from pnacl_build.plugins.discovery import Plugin, blamed
from pnacl_build.plugins.hooks import Hooks, Settings
from pnacl_build.plugins.options import PROJECT, RESERVED, Option, unknown
from pnacl_build.support.errors import PNaClError

BUILT_IN = "pnacl-build"
_HOOKS = [name for name in vars(Hooks) if name.startswith("pnacl_")]


class Registry:
    """Each plugin has a manager to itself, so every result and failure has a known owner."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.plugins: dict[str, Plugin] = {}
        self._hooks: dict[str, dict[str, pluggy.HookCaller]] = {}
        for plugin in sorted(plugins, key=lambda plugin: plugin.name):
            if plugin.name in self.plugins:
                raise PNaClError(f"two different plugins are named {plugin.name!r}; rename one")
            self.plugins[plugin.name] = plugin
            with blamed(plugin.name, "to load"):
                self._hooks[plugin.name] = _register(plugin)

    def hooks_of(self, plugin: Plugin) -> set[str]:
        return set(self._hooks[plugin.name])

    def collect(
        self, hook: str, kind: Any, settings: Mapping[str, Settings] | None = None
    ) -> Iterator[tuple[str, Any]]:
        """Each item that `hook` gives, with its plugin's name. `settings` are by plugin."""
        for name, callers in self._hooks.items():
            if caller := callers.get(hook):
                with blamed(name, f"in {hook}"):
                    results = caller(settings=settings[name]) if settings else caller()
                    items = [item for result in results for item in _items(result, kind)]
                yield from ((name, item) for item in items)

    @cached_property
    def options(self) -> dict[str, tuple[str, Option]]:
        """The plugins' options by name, each with its plugin."""
        declared = by_name("option", self.collect("pnacl_options", Option))
        for name, (plugin, _) in declared.items():
            if name in RESERVED or not (name.isidentifier() and name.islower()):
                raise PNaClError(
                    f"plugin {plugin!r} cannot name an option {name!r}: "
                    "use lower case and underscores, and a name that is not built in"
                )
            if name.startswith("no_") and name[3:] in {*RESERVED, *declared}:
                raise PNaClError(
                    f"plugin {plugin!r} cannot name an option {name!r}: "
                    f"that flag would be the opposite of {name[3:]!r}"
                )
        return declared


def _register(plugin: Plugin) -> dict[str, pluggy.HookCaller]:
    """The hooks that a plugin implements."""
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    try:
        manager.register(plugin.hooks, plugin.name)
    except pluggy.PluginValidationError as error:
        raise PNaClError(" ".join(str(error).splitlines()[1:])) from None
    for name in dir(plugin.hooks):
        if (
            name.startswith("pnacl_")
            and isroutine(getattr_static(plugin.hooks, name))
            and manager.parse_hookimpl_opts(plugin.hooks, name) is None
        ):
            raise PNaClError(f"{name} lacks the decorator @pnacl_build.hookimpl")
    if not (callers := manager.get_hookcallers(plugin.hooks)):
        raise PNaClError("it implements no hook")
    for caller in callers:
        if not caller.has_spec() and not all(each.optionalhook for each in caller.get_hookimpls()):
            raise PNaClError(unknown("hook", caller.name, _HOOKS))
    return {caller.name: caller for caller in callers}


def by_name(kind: str, items: Iterable[tuple[str, Any]]) -> dict[str, tuple[str, Any]]:
    """Indexes (plugin, record) pairs by the records' names, which must differ."""
    found: dict[str, tuple[str, Any]] = {}
    for plugin, item in items:
        if item.name in found:
            first = found[item.name][0]
            raise PNaClError(f"plugins {first!r} and {plugin!r} both give the {kind} {item.name!r}")
        found[item.name] = plugin, item
    return found


def _items(result: Any, kind: Any) -> list[Any]:
    items = [result] if isinstance(result, kind) or not isinstance(result, Iterable) else [*result]
    for item in items:
        if not isinstance(item, kind):
            wanted = " or ".join(each.__name__ for each in getattr(kind, "__args__", [kind]))
            raise PNaClError(f"it gave {item!r} where a {wanted} is expected")
    return items
