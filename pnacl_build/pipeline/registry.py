"""A set of plugins registered with pluggy, and checked calls of their hooks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from inspect import getattr_static, isroutine
from typing import Any, TypeVar

import pluggy

from pnacl_build.errors import PNaClError
from pnacl_build.pipeline.hooks import PROJECT, Hooks, Settings
from pnacl_build.pipeline.options import RESERVED, Option, unknown
from pnacl_build.pipeline.plugins import Plugin, blamed

Item = TypeVar("Item")
BUILT_IN = "pnacl-build"
_HOOKS = [name for name in vars(Hooks) if name.startswith("pnacl_")]


class Registry:
    """Each has a plugin manager of its own, so environments never share plugins by accident."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.plugins: dict[str, Plugin] = {}
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Hooks)
        for plugin in plugins:
            if plugin.name in self.plugins:
                raise PNaClError(f"two different plugins are named {plugin.name!r}; rename one")
            with blamed(plugin.name, "to load"):
                self._register(plugin)
            self.plugins[plugin.name] = plugin

    def _register(self, plugin: Plugin) -> None:
        try:
            self._manager.register(plugin.hooks, plugin.name)
        except pluggy.PluginValidationError as error:
            raise PNaClError(" ".join(str(error).splitlines()[1:])) from None
        for name in dir(plugin.hooks):
            if (
                name.startswith("pnacl_")
                and isroutine(getattr_static(plugin.hooks, name))
                and self._manager.parse_hookimpl_opts(plugin.hooks, name) is None
            ):
                raise PNaClError(f"{name} lacks the decorator @pnacl_build.hookimpl")
        if not self.hooks_of(plugin):
            raise PNaClError("it implements no hook")
        for caller in self._manager.get_hookcallers(plugin.hooks) or ():
            required = any(not each.optionalhook for each in caller.get_hookimpls())
            if required and not caller.has_spec():
                raise PNaClError(unknown("hook", caller.name, _HOOKS))

    def hooks_of(self, plugin: Plugin) -> set[str]:
        return {caller.name for caller in self._manager.get_hookcallers(plugin.hooks) or ()}

    def collect(
        self, hook: str, kind: type[Item] | Any, settings: Mapping[str, Settings] | None = None
    ) -> Iterator[tuple[str, Item]]:
        """Each item that `hook` gives, with its plugin's name. `settings` are by plugin."""
        implementers = {
            each.plugin_name for each in getattr(self._manager.hook, hook).get_hookimpls()
        }
        for name in sorted(implementers):
            others = [plugin.hooks for plugin in self.plugins.values() if plugin.name != name]
            caller = self._manager.subset_hook_caller(hook, others)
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
        return declared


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
