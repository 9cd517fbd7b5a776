"""The SCons tool: `Environment(tools=[pnacl_build.generate])`."""

import sys
from typing import Any

from SCons.Errors import StopError
from SCons.Subst import Literal
from SCons.Util import flatten

from pnacl_build.plugins.discovery import Plugin, load_plugins
from pnacl_build.plugins.registry import BUILT_IN, Registry
from pnacl_build.scons import builders, compiler, interrupts
from pnacl_build.scons.variables import DEFAULT_CACHE, STABLE_SUFFIX, discovery_options, located
from pnacl_build.support.errors import PNaClError


def generate(env: Any) -> None:
    """Adds the builders, the built-in ones and those of plugins, and the default settings."""
    env.SetDefault(
        PNACL_PROFILE="stable",
        PNACL_INT_BITS=32,
        PNACL_PLUGINS=[],
        PNACL_EXPORTS=[],
        PNACL_LIBC=False,
        PNACL_CACHE=DEFAULT_CACHE,
        PNACL_SUFFIX=STABLE_SUFFIX,
        PNACL_BUILD=[Literal(sys.executable), "-m", "pnacl_build"],
        **compiler.defaults(),
    )
    env.AddMethod(_add_plugins, "PNaClPlugin")
    env.AddMethod(_configure, "PNaClConfigure")
    interrupts.watch()
    _register_builders(env)


def exists(env: Any) -> bool:
    return True


def _configure(env: Any, *arguments: Any, **named: Any) -> Any:
    from pnacl_build.scons.tools.configure import configure

    return configure(env, *arguments, **named)


def _add_plugins(env: Any, *plugins: object) -> None:
    """Appends to PNACL_PLUGINS, and adds the builders that the plugins bring."""
    added = [located(env, plugin, env.fs.getcwd()) for plugin in flatten(plugins)]
    env["PNACL_PLUGINS"] = [*flatten(env["PNACL_PLUGINS"] or []), *added]
    _register_builders(env)


def _register_builders(env: Any) -> None:
    try:
        plugins = load_plugins(discovery_options(env, env.fs.getcwd()))
        owners: dict[str, str] = {}
        registry = Registry([Plugin(BUILT_IN, builders), *plugins])
        for plugin, table in registry.collect("pnacl_builders", dict):
            for name, builder in table.items():
                if owners.setdefault(name, plugin) != plugin:
                    raise PNaClError(
                        f"plugins {owners[name]!r} and {plugin!r} both give the builder {name!r}"
                    )
                env["BUILDERS"][name] = builder
    except PNaClError as error:
        raise StopError(str(error)) from None
