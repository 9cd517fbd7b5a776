"""Construction variables as options, and the pipeline that an environment asks for."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any

import SCons.Script
from SCons.Node.FS import Base as FileSystemNode
from SCons.Util import flatten, is_Sequence

from pnacl_build.plugins.discovery import Source, locate
from pnacl_build.plugins.options import (
    DISCOVERY,
    LINKING,
    LOWERING,
    LOWERING_AT_LINK,
    OBSERVING,
    Option,
    Options,
)
from pnacl_build.plugins.registry import Registry
from pnacl_build.plugins.resolve import Resolution, registry_for
from pnacl_build.support.errors import PNaClError

DEFAULT_CACHE = "#.pnacl-cache"
STABLE_SUFFIX = ".pnacl.ll"
INT_BITS = (32, 64)
OPTIONS = tuple(dict.fromkeys((*LOWERING, *DISCOVERY, *OBSERVING, *LINKING)))

# Hundreds of targets share a few configurations, and each is resolved once.
lock = RLock()
_registries: dict[object, tuple[Options, Registry]] = {}
_resolutions: dict[object, Resolution] = {}
_by_environment: dict[object, tuple[object, Resolution]] = {}  # with the objects that its ids name


def values(env: Any, options: Iterable[Option]) -> dict[str, Any]:
    """The options that `env` sets, with `$NAME` expanded. An empty string sets nothing."""
    found = {option.name: expanded(env, env.get(option.variable)) for option in options}
    return {name: value for name, value in found.items() if value not in (None, "")}


def expanded(env: Any, value: Any) -> Any:
    if isinstance(value, str):
        return env.subst(value) if "$" in value else value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, FileSystemNode):
        return (value if value.has_builder() else value.srcnode()).get_internal_path()
    if isinstance(value, set | frozenset):
        value = sorted(value)
    return [expanded(env, item) for item in flatten(value)] if is_Sequence(value) else value


def given_in_call(env: Any) -> set[str]:
    """The variables that were arguments of the builder's call."""
    return set(vars(env).get("overrides", ()))


def suffix(env: Any) -> str:
    return str(env.subst("$PNACL_SUFFIX")) or STABLE_SUFFIX


def cache_folder(env: Any) -> Path | None:
    """Found without making a node, which is not safe while jobs run."""
    setting = env.get("PNACL_CACHE")
    setting = DEFAULT_CACHE if setting is True else setting
    path = env.subst(setting) if isinstance(setting, str) else getattr(setting, "abspath", setting)
    if not path:
        return None
    return Path(env.fs.Top.abspath, str(path).removeprefix("#/").removeprefix("#"))


def located(env: Any, plugin: object, folder: Any) -> object:
    """A file or module is looked for beside the SConscript in `folder`, then at the top."""
    if isinstance(plugin, FileSystemNode):
        return locate(plugin.srcnode().abspath)
    if not isinstance(plugin, str | os.PathLike):
        return plugin
    name = env.subst(plugin) if isinstance(plugin, str) else os.fspath(plugin)
    top = env.fs.Top.abspath
    if name.startswith("#"):
        return locate(os.path.join(top, name[1:].lstrip("/\\")))
    return locate(name, (folder.srcnode().abspath, top))


def plugins(env: Any, folder: Any) -> list[object]:
    return [located(env, each, folder) for each in flatten(env.get("PNACL_PLUGINS") or [])]


def discovery_options(env: Any, folder: Any) -> Options:
    return Options.of(plugins(env, folder), **values(env, DISCOVERY))


def resolutions_for_link(env: Any, target: Any) -> list[Resolution]:
    """One for each integer limit, since a link has that of its modules whatever `env` says."""
    found, faults = [], []
    for int_bits in INT_BITS:
        try:
            resolution = resolution_for(env, target, LOWERING_AT_LINK, int_bits=int_bits)
            found.append(resolution.for_program())
        except PNaClError as error:  # a plugin may refuse one of them
            faults.append(error)
    if not found:
        raise faults[0]
    return found


def resolution_for(
    env: Any, target: Any, table: Iterable[Option] = LOWERING, **fixed: object
) -> Resolution:
    folder = target.cwd or env.fs.Top
    if SCons.Script.sconscript_reading:  # and so `env` may yet change
        return _resolved(env, folder, table, fixed)
    key = (id(env), folder, id(table), *fixed.items())
    if key not in _by_environment:
        _by_environment[key] = (env, table), _resolved(env, folder, table, fixed)
    return _by_environment[key][1]


def _resolved(
    env: Any, folder: Any, table: Iterable[Option], fixed: dict[str, object]
) -> Resolution:
    named = [
        expanded(env, plugin) if isinstance(plugin, str | Source) else id(plugin)
        for plugin in flatten(env.get("PNACL_PLUGINS") or [])
    ]
    plugin_key = (folder if named else None, *named, repr(values(env, DISCOVERY)))
    with lock:
        if plugin_key not in _registries:
            chosen = discovery_options(env, folder)
            _registries[plugin_key] = chosen, registry_for(chosen)
        chosen, registry = _registries[plugin_key]
        given = values(env, (*table, *(option for _, option in registry.options.values()))) | fixed
        key = (plugin_key, repr(given))
        if key not in _resolutions:
            options = replace(Options.of(**given), plugins=chosen.plugins)
            _resolutions[key] = Resolution(options, registry)
        return _resolutions[key]
