"""Runs a back end on the programs, and narrows a failure down to one check."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pnacl_build.backend.conformance.checks import FIRST_FAILURE, PASSED, Check, checks_per_step
from pnacl_build.backend.conformance.suite import Machine, Program

_KEPT_OUTPUT = 2000  # bytes, from the end


class Outcome(NamedTuple):
    status: int | None  # None if it ran out of time
    output: str = ""


BackEnd = Callable[[Path], Outcome]


@dataclass(frozen=True)
class Failure:
    checks: Sequence[Check]  # one, unless they fail only together
    outcome: Outcome
    path: Path  # a program of just these checks


def shell_back_end(command: str, timeout: float) -> BackEnd:
    """`{}` in the command stands for the program's path."""

    def run(path: Path) -> Outcome:
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                command.replace("{}", shlex.quote(str(path))),
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = process.wait(timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                if process.returncode is None:  # a program that loops is the shell's child
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            output.seek(max(output.tell() - _KEPT_OUTPUT, 0))
            return Outcome(status, output.read().decode(errors="replace"))

    return run


def find_failure(program: Program, machine: Machine, run: BackEnd, path: Path) -> Failure | None:
    """Writes the program to `path`. If it fails, the smallest part that fails is left beside it."""
    part_path = path.with_name(f"failed-{path.name}")

    def attempt(checks: Sequence[Check], path: Path) -> Failure | None:
        path.write_text(machine.text(checks), encoding="ascii")
        outcome = run(path)
        return None if _passes(checks[0], outcome.status) else Failure(checks, outcome, path)

    failure = attempt(program.checks, path)
    while failure and len(failure.checks) > 1:
        smaller = (attempt(part, part_path) for part in _suspects(failure))
        if not (found := next(filter(None, smaller), None)):
            part_path.write_text(machine.text(failure.checks), encoding="ascii")
            break
        failure = found
    return failure


def _passes(check: Check, status: int | None) -> bool:
    return status not in (None, 0, PASSED) if check.status is None else status == check.status


def failed_step(failure: Failure) -> Sequence[Check]:
    """The checks that the exit status points to. There are none after a crash."""
    step, span = (failure.outcome.status or 0) - FIRST_FAILURE, checks_per_step(len(failure.checks))
    return failure.checks[step * span : (step + 1) * span] if step >= 0 else ()


def _suspects(failure: Failure) -> list[Sequence[Check]]:
    checks, half = failure.checks, len(failure.checks) // 2
    return [part for part in (failed_step(failure), checks[:half], checks[half:]) if part]
