"""The files that plugins' passes write beside a target are further targets of its action."""

from contextlib import suppress
from functools import cache
from typing import Any

from pnacl_build.plugins.options import LOWERING, LOWERING_AT_LINK
from pnacl_build.plugins.resolve import Resolution
from pnacl_build.scons import variables
from pnacl_build.support.errors import PNaClError


def declare(target: Any, program: bool) -> None:
    executor = target.get_executor()
    env, suffixes = executor.get_build_env(), set[str]()
    # A link has the integer limit of its modules, which may have yet to be built.
    table, limits = (LOWERING_AT_LINK, variables.INT_BITS) if program else (LOWERING, ())
    for fixed in [{"int_bits": bits} for bits in limits] or [{}]:
        with suppress(PNaClError):  # the target reports it, if it is built
            resolution = variables.resolution_for(env, target, table, **fixed)
            suffixes.update(_suffixes(resolution, program))
    for suffix in sorted(suffixes):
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


def suffixes_of(target: Any) -> list[str]:
    """Those that were declared."""
    declared = target.get_executor().get_all_targets()
    return [node.name.removeprefix(target.name) for node in declared[1:]]


@cache
def _suffixes(resolution: Resolution, program: bool) -> list[str]:
    """From a copy, because the files that a plugin reads may have yet to be built."""
    if len(resolution.registry.plugins) == 1:
        return []
    copy = Resolution(resolution.options, resolution.registry)
    return (copy.for_program() if program else copy).outputs(program)
