"""The files that plugins' passes write beside a target are further targets of its action."""

from functools import cache
from typing import Any

from pnacl_build.plugins.resolve import Resolution
from pnacl_build.scons import variables
from pnacl_build.support.errors import PNaClError


def declare(target: Any, program: bool) -> None:
    executor = target.get_executor()
    try:
        suffixes = _suffixes(variables.resolution_for(executor.get_build_env(), target), program)
    except PNaClError:
        return  # the target reports it, if it is built
    for suffix in suffixes:
        side = target.dir.File(target.name + suffix)
        if side.has_builder():
            raise PNaClError(f"a plugin writes {side}, which is the target of another builder")
        side.cwd, side.attributes.pnacl_beside = target.cwd, target
        side.builder_set(target.builder)
        side.env_set(target.env)
        side.add_source(target.sources)
        side.add_dependency(target.depends)
        side.set_executor(executor)
        side.set_explicit(target.is_explicit)
        executor.batches[0].targets.append(side)


@cache
def _suffixes(resolution: Resolution, program: bool) -> list[str]:
    """From a copy, because the files that a plugin reads may have yet to be built."""
    if len(resolution.registry.plugins) == 1:
        return []
    copy = Resolution(resolution.options, resolution.registry)
    return (copy.for_program() if program else copy).outputs(program)
