"""Gives the `ninja` tool a command line for each target.

A target that no command line can describe keeps that tool's default, which calls SCons back.
"""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from typing import Any

from pnacl_build.plugins.discovery import Source
from pnacl_build.plugins.options import DISCOVERY, Option, take
from pnacl_build.scons import compiler, shell, variables
from pnacl_build.scons.actions import Step
from pnacl_build.support.errors import PNaClError


def describe(target: Any) -> None:
    if not target.check_attributes("ninja_build_callback"):  # what NinjaSetBuildNodeCallback sets
        target.attributes.ninja_build_callback = _rewrite


def _rewrite(env: Any, target: Any, build: dict[str, Any]) -> None:
    if env.get("NINJA_FORCE_SCONS_BUILD"):
        return
    if not isinstance(action := target.builder.action, Step):
        # This rule reads the headers from the dependency file, and is listed by `ninja compiledb`.
        line = compiler.command(target, target.sources[0], env, f"{target.path}.d")
        settings = {"env": build["variables"]["env"], "CC": _escaped(line), "deps": "gcc"}
        build.update(rule="CC", variables=settings | {"depfile": _escaped([f"{target.path}.d"])})
        return
    with suppress(PNaClError):  # SCons reports it, when ninja asks for this target
        signature = action.checked_signature(target, target.sources, env)
        words = [sys.executable, "-m", "pnacl_build", action.command]
        words += _arguments(action, env, target, build["implicit"])
        line = [shell.quoted(env, word) for word in words]
        if os.name == "posix":  # a new plugin or a new pnacl-build then makes it a new command
            line.insert(0, f"PNACL_SIGNATURE={sha256(signature.encode()).hexdigest()[:16]}")
        build.update(rule="GENERATED_CMD", variables={"cmd": _escaped(line)})


def _arguments(action: Step, env: Any, target: Any, dependencies: list[str]) -> list[str]:
    words, table = [], [*action.options]
    if action.options:  # these commands also take plugins and the cache
        table += DISCOVERY
        resolution = variables.resolution_for(env, target)
        table += (option for _, option in resolution.registry.options.values())
        paths = [*map(_path, resolution.options.plugins)]
        words += [f"--plugin={path}" for path in paths]
        dependencies += filter(os.path.isfile, paths)
        if cache := variables.cache_folder(env):
            words.append(f"--cache={cache}")
    values = take(table, variables.values(env, table))
    words += [_flag(option, values[option.name]) for option in table if option.name in values]
    inputs = [*target.sources, *(target.check_attributes("pnacl_libraries") or ())]
    return [*words, *(str(node.rfile()) for node in inputs), "-o", str(target)]


def _flag(option: Option, value: Any) -> str:
    flag = option.flag
    if isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-", 1)
    return f"{flag}={','.join(value) if isinstance(value, tuple) else value}"


def _path(plugin: object) -> str:
    if isinstance(plugin, Source) and plugin.root and not plugin.attribute:
        stem = os.path.join(plugin.root, plugin.module)
        for path in filter(os.path.exists, (f"{stem}.py", stem)):
            return path
    raise PNaClError("only SCons can load this plugin")


def _escaped(words: list[str]) -> str:
    return " ".join(words).replace("$", "$$")
