"""Adds the compiles to LLVM IR to what the `compilation_db` tool writes."""

import json
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from SCons.Action import Action
from SCons.Node.FS import Dir

from pnacl_build.scons import compiler

_compiled: list[Any] = []


def add(target: Any) -> None:
    if not target.is_conftest():
        _compiled.append(target)
        _extend_databases(target.fs)


@cache
def _extend_databases(fs: Any) -> None:
    """That tool has no way to be told of a compile, so each of its targets gets a second action."""
    if any(name.endswith("compilation_db") for name in [*sys.modules]):
        for node in [each for root in {*fs.Root.values()} for each in _targets(root)]:
            if node.builder is node.env["BUILDERS"].get("CompilationDatabase"):
                node.env.AddPostAction(node, Action(_append_entries, None))


def _targets(folder: Any) -> Iterator[Any]:
    for name, node in folder.entries.items():
        if not isinstance(node, Dir):
            yield from [node] if node.has_builder() and node.env else []
        elif name not in (".", ".."):
            yield from _targets(node)


def _append_entries(target: list[Any], source: list[Any], env: Any) -> None:
    absolute = env["COMPILATIONDB_USE_ABSPATH"] in (True, "True", "true")
    pattern = env.subst("$COMPILATIONDB_PATH_FILTER") or "*"
    database = Path(target[0].abspath)
    entries = json.loads(database.read_bytes())
    for node in _compiled:
        read = node.sources[0] if node.sources[0].is_derived() else node.sources[0].srcnode()
        file, output = (each.abspath if absolute else each.path for each in (read, node))
        if fnmatch(output, pattern):
            line = " ".join(compiler.command(node, node.sources[0], node.env))
            entry = {"command": line, "directory": env.fs.Top.abspath}
            entries.append(entry | {"file": file, "output": output})
    database.write_text(json.dumps(entries, indent=4) + "\n", "utf-8")
