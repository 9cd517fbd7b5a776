"""One lowering, as the builders, the command and the API all ask for it."""

import sys
from typing import Any

from pnacl_build.engine.driver import Run, lower
from pnacl_build.engine.report import Report
from pnacl_build.plugins.options import OBSERVING, Options, take, unknown
from pnacl_build.plugins.records import Pipeline
from pnacl_build.plugins.resolve import Resolution
from pnacl_build.support.errors import PNaClError


def lower_with_options(data: bytes, options: dict[str, Any], **run: Any) -> str:
    """`options` are as a user writes them, and `run` holds the other fields of a `Run`."""
    observing = take(OBSERVING, options)
    resolution = Resolution(Options.of(**options))
    how = Run(resolve=resolution.in_worker, **observing, **run)
    return lower_and_report(data, resolution.pipeline, how)


def lower_and_report(data: bytes, pipeline: Pipeline, run: Run) -> str:
    require_printable(pipeline, run)
    result = lower(data, pipeline, run)
    if run.outputs is not None:
        run.outputs.update(result.report.outputs)
    show(result.report, run)
    return result.text


def require_printable(pipeline: Pipeline, run: Run) -> None:
    running = [each.name for each in pipeline.passes]
    for name in run.print_after:
        if name not in running:
            raise PNaClError(f"cannot print after an {unknown('pass', name, running)}")


def show(report: Report, run: Run) -> None:
    """Dumps, times and statistics go to standard error."""
    sections = [*report.dumps]
    if run.time_passes:
        sections.append(f"{run.name}: time in passes\n{report.times_text()}")
    if run.stats:
        sections.append(f"{run.name}: statistics\n{report.stats_text()}")
    if sections:  # in one write, so that parallel jobs do not mix their lines
        sys.stderr.write("".join(section.rstrip("\n") + "\n" for section in sections))
