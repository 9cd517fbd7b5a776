"""One link, as the builders, the command and the API all ask for it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pnacl_build.ir.target import Target
from pnacl_build.link.linker import Rounds, link
from pnacl_build.plugins.discovery import may_have_plugins
from pnacl_build.plugins.options import LINKING, OBSERVING, Options, take

if TYPE_CHECKING:
    from pnacl_build.engine.driver import Run
    from pnacl_build.plugins.records import Pipeline

Files = Sequence[tuple[str, bytes]]


def link_with_options(
    modules: Files,
    libraries: Files,
    options: dict[str, Any],
    jobs: int,
    cache: Path | None,
    outputs: dict[str, str] | None = None,
) -> str:
    """`options` are as a user writes them: the linker's, and those that choose and set plugins."""
    settings, observing = take(LINKING, options), take(OBSERVING, options)
    return link_with_plugins(
        modules, libraries, settings, Options.of(**options), jobs, cache, observing, outputs
    )


def link_with_plugins(
    modules: Files,
    libraries: Files,
    settings: dict[str, Any],
    options: Options,
    jobs: int,
    cache: Path | None,
    observing: dict[str, Any],
    outputs: dict[str, str] | None = None,
) -> str:
    is_observed = any(observing.values())

    def pipeline(target: Target) -> "tuple[Pipeline, Run] | None":
        if not (may_have_plugins(options) or target != target.abi or is_observed):
            return None
        from dataclasses import replace
        from tempfile import TemporaryDirectory

        from pnacl_build.engine.driver import Run
        from pnacl_build.engine.fronts import require_printable
        from pnacl_build.plugins.resolve import Resolution

        stable = Resolution(replace(options, int_bits=target.int_bits, without=())).for_program()
        resolution = Resolution(replace(stable.options, without=target.lacks), stable.registry)
        run = Run(jobs=jobs, **observing)
        require_printable(resolution.pipeline, run)
        if not (resolution.has_plugins or target != target.abi):
            return None
        # A link starts again if passes ask for more, and then reuses the functions that are done.
        folder = cache or Path(cleanup.enter_context(TemporaryDirectory(prefix="pnacl-")))
        return resolution.pipeline, replace(run, cache=folder, resolve=resolution.in_worker)

    observe = partial(_show, observing) if is_observed else None
    how: dict[str, Any] = {"jobs": jobs, "outputs": outputs, "observe": observe}
    with ExitStack() as cleanup:
        return link(modules, libraries=libraries, pipeline=pipeline, **how, **settings)


def _show(observing: dict[str, Any], rounds: Rounds) -> None:
    """The functions are those of the last round, and the work is that of all."""
    from pnacl_build.engine.driver import Run
    from pnacl_build.engine.fronts import show
    from pnacl_build.engine.report import Report

    total = Report()
    for report in rounds[-1]:
        total.add(report)
    for report in chain(*rounds[:-1]):
        total.absorb(report)
        total.reused = max(0, total.reused - (report.functions - report.reused))
    show(total, Run(name="the program", **observing))
