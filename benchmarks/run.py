"""Prints the table of docs/measurements.md, which says how to make the inputs."""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import builds
import emitted
import scaling
import timing
from timing import PNACL, command, ratio, row, run, seconds

import pnacl_build

_PARTS = ("simplify", "scons", "scaling", "emitted", "others")
_PEAK = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    path = lambda text: Path(text).resolve()  # noqa: E731
    parser.add_argument("--large", type=path, required=True, help="a large module, as .ll")
    parser.add_argument("--others", type=path, nargs="+", default=[], help="more large modules")
    parser.add_argument("--edited", type=path, required=True, help="it, after an edit")
    parser.add_argument("--small", type=path, required=True, help="a folder of small programs")
    own = Path(__file__).with_name("kernels.c")
    parser.add_argument("--kernels", type=path, nargs="+", default=[own], help="C files to time")
    parser.add_argument("--main", type=path, required=True, help="a module that uses it, as .ll")
    parser.add_argument("--opt", default="opt-22")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--wasm-opt", default="wasm-opt")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="CPU time, in place of wall time")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    return parser.parse_args()


def _simplify(given: argparse.Namespace, work: Path) -> None:
    words = (*PNACL, "simplify", given.large, "-o", work / "out.ll")
    opt = command(given.opt, "-S", given.large, "-o", work / "opt.ll")
    ratio("`simplify`, large, nothing cached", given.rounds, command(*words), opt, "R")
    loaded = command(*words, "--plugin", builds.PLUGIN)
    ratio("The same with the plugin", given.rounds, loaded, command(*words), builds.WITHOUT)
    for path in given.others:
        ours = command(*PNACL, "simplify", path, "-o", work / "out.ll")
        opt = command(given.opt, "-S", path, "-o", work / "opt.ll")
        ratio(f"`simplify`, {path.name}", given.rounds, ours, opt, "R")
    # With one job, one process holds everything, so no process of any run holds more.
    peaks = [run(sys.executable, "-c", _PEAK, *words, *jobs).strip() for jobs in ((), ("-j1",))]
    row("Peak memory of any process, large", "{} MB ({} MB with `-j1`)".format(*peaks))
    for bits in (64, 32):
        stats = run(*words, "--int-bits", bits, "--stats")
        read, written = map(int, re.findall(r"(\d+) (?:read|written)", stats))
        row(f"Instructions written per instruction read, limit {bits}", f"{written / read:.2f}")


def _others(given: argparse.Namespace, small: Path, work: Path) -> None:
    module, program = work / "module.ll", work / "program.ll"
    run(*PNACL, "simplify", given.main, "-o", work / "main.ll")
    for size, source, rest in (("small", small, ()), ("large", given.large, (work / "main.ll",))):
        opt = command(given.opt, "-S", source, "-o", work / "opt.ll")
        steps = {
            "`simplify`": command(*PNACL, "simplify", source, "-o", module),
            "`simplify --profile scalar`": command(
                *PNACL, "simplify", source, "-o", work / "scalar.ll", "--profile", "scalar"
            ),
            "`pnacl_build.simplify`, once imported": seconds(
                partial(pnacl_build.simplify, source.read_bytes())
            ),
            "`check`": command(*PNACL, "check", module),
            "`link`": command(*PNACL, "link", module, *rest, "-o", program),
            "`translate`": command(*PNACL, "translate", program, "-o", work / "program.wasm"),
        }
        for name, timed in steps.items():
            ratio(f"{name}, {size}", min(given.rounds, 3), timed, opt, "R")
    peak = run(sys.executable, "-c", _PEAK, *PNACL, "translate", program, "-o", work / "out.wasm")
    row("Peak memory of `translate`, large", f"{peak.strip()} MB")


def main() -> None:
    given = _arguments()
    if given.cpu:
        timing.clock = timing.cpu_time
    small = sorted(given.small.glob("*.ll"))
    row("Work", "Measured")
    row("---", "---")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if "simplify" in given.only:
            _simplify(given, work)
        if "scons" in given.only:
            opt = command(given.opt, "-S", given.edited, "-o", work / "opt.ll")
            builds.after_an_edit(given.large, given.edited, opt, work, given.rounds)
            builds.many_modules(small, given.opt, work, given.rounds)
        if "scaling" in given.only:
            scaling.report(given.rounds)
        for source in given.kernels if "emitted" in given.only else ():
            emitted.report(source, given.clang, given.wasm_opt, work, given.rounds)
        if "others" in given.only:
            _others(given, small[0], work)


if __name__ == "__main__":
    main()
