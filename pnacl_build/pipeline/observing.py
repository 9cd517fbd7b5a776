"""One lowering, as the builders, the command and the API all ask for it."""

import sys

from pnacl_build.errors import PNaClError
from pnacl_build.pipeline.driver import Run, lower
from pnacl_build.pipeline.options import unknown
from pnacl_build.pipeline.records import Pipeline


def lower_and_report(data: bytes, pipeline: Pipeline, run: Run) -> str:
    """The lowered text. Dumps, times and statistics go to standard error."""
    running = [each.name for each in pipeline.passes]
    for name in run.print_after:
        if name not in running:
            raise PNaClError(f"cannot print after an {unknown('pass', name, running)}")
    result = lower(data, pipeline, run)
    sections = [*result.report.dumps]
    if run.time_passes:
        sections.append(f"{run.name}: time in passes\n{result.report.times_text()}")
    if run.stats:
        sections.append(f"{run.name}: statistics\n{result.report.stats_text()}")
    if sections:  # in one write, so that parallel jobs do not mix their lines
        sys.stderr.write("".join(section.rstrip("\n") + "\n" for section in sections))
    return result.text
