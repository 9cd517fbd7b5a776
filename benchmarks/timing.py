"""Whole-process times. Commands that are compared take turns, so they meet the same noise."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

PNACL = (sys.executable, "-m", "pnacl_build")
SCONS = (sys.executable, "-m", "SCons", "-Q", "-s")
# Python must be allowed its bytecode cache, as it is on a user's machine.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}

Timed = Callable[[], float]
clock: Callable[[], float] = perf_counter


def cpu_time() -> float:
    """Of this process and of all that it has waited for."""
    return sum(os.times()[:4])


def run(*command: object, folder: Path | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout + done.stderr


def seconds(work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> Timed:
    def once() -> float:
        prepare()
        start = clock()
        work()
        return clock() - start

    return once


def command(
    *words: object, folder: Path | None = None, prepare: Callable[[], object] = lambda: None
) -> Timed:
    return seconds(lambda: run(*words, folder=folder), prepare)


def medians(rounds: int, *timed: Timed) -> list[float]:
    """One round is run first and thrown away."""
    samples = [[each() for each in timed] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:], strict=True)]


def row(work: str, result: str) -> None:
    print(f"| {work} | {result} |", flush=True)


def ratio(work: str, rounds: int, ours: Timed, baseline: Timed, unit: str) -> None:
    mine, theirs = medians(rounds, ours, baseline)
    row(work, f"{mine / theirs:.2f} {unit} ({mine:.3f} s against {theirs:.3f} s)")
