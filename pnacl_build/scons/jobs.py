"""The work of each builder, from files to a file. It runs in a worker and needs no SCons."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pnacl_build.support.files import read_input, write_atomically, write_beside
from pnacl_build.support.progress import progress_line

if TYPE_CHECKING:
    from pnacl_build.plugins.records import Pipeline


def simplify(
    target: str,
    source: str,
    pipeline: Callable[[], Pipeline],
    run: dict[str, Any],
    poll: Callable[[], None] | None = None,
) -> None:
    """`poll` is called after each function, and may raise to stop the job."""
    from pnacl_build.support import workers

    data = read_input(source)
    workers.start_for(len(data), run["jobs"] if run["resolve"] else 1, forking=True)

    from pnacl_build.engine.driver import Run
    from pnacl_build.engine.fronts import lower_and_report

    outputs: dict[str, str] = {}
    with progress_line(source) as show:

        def progress(done: int, total: int) -> None:
            if poll:
                poll()
            if show:
                show(done, total)

        how = Run(name=source, progress=progress, outputs=outputs, **run)
        text = lower_and_report(data, pipeline(), how)
    write_beside(target, outputs)
    write_atomically(target, text.encode())


def link(
    target: str, suffixes: list[str], modules: list[str], libraries: list[str], *how: Any
) -> None:
    """Each of the `suffixes` is a target, even if the modules give no pass cause to write it."""
    from pnacl_build.link.fronts import link_with_plugins

    outputs = dict.fromkeys(suffixes, "")
    text = partial(link_with_plugins, outputs=outputs)(_named(modules), _named(libraries), *how)
    write_beside(target, outputs)
    write_atomically(target, text.encode())


def notify_without_warnings(message: str) -> None:
    if not message.startswith("warning:"):
        print(message, file=sys.stderr)


def library(target: str, modules: list[str]) -> None:
    from pnacl_build.link.resolution.archive import make_archive

    write_atomically(target, make_archive(_named(modules)))


def translate(target: str, source: str, jobs: int) -> None:
    from pnacl_build import api

    write_atomically(target, api.translate(read_input(source), name=source, jobs=jobs))


def _named(paths: list[str]) -> list[tuple[str, bytes]]:
    return [(path, read_input(path)) for path in paths]
