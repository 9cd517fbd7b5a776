"""What became of each program, as text and as JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from pnacl_build.backend.conformance.checks import Check
from pnacl_build.backend.conformance.runner import Failure, failed_step
from pnacl_build.backend.conformance.suite import Machine, Program


@dataclass
class Result:
    program: Program
    verdict: str = "not run"  # or "passed", "failed" or "skipped"
    failure: Failure | None = None

    def text(self) -> str:
        count = len(self.program.checks)
        text = f"{self.verdict:8} {self.program.name} ({count} check{'s' * (count != 1)})\n"
        if failure := self.failure:
            check, status = _blamed(failure), failure.outcome.status
            text += f"    instruction  {check.instruction}\n    operands     {check.operands}\n"
            text += f"    expected     {check.expected}\n    but          {_symptom(failure)}\n"
            if len(failure.checks) > 1:
                text += f"    but only     in a program of {len(failure.checks)} checks\n"
            text += f"    program      {failure.path}\n"
            if status is not None and failure.outcome.output.strip():
                text += indent(failure.outcome.output.rstrip(), "    | ", lambda line: True) + "\n"
        return text


def _blamed(failure: Failure) -> Check:
    return (failed_step(failure) or failure.checks)[0]


def _symptom(failure: Failure) -> str:
    status = failure.outcome.status
    if status is None:
        return "the command ran out of time"
    if failed_step(failure):
        return "the result was different"
    if status < 0:
        return f"the command was ended by signal {-status}"
    wanted = failure.checks[0].status
    return f"the command's exit status was {status}" + f", not {wanted}" * (wanted is not None)


def summary(results: Sequence[Result]) -> str:
    verdicts = Counter(result.verdict for result in results)
    checks = sum(len(result.program.checks) for result in results if result.verdict == "passed")
    others = "".join(f", {n} {verdict}" for verdict, n in verdicts.items() if verdict != "passed")
    return f"{verdicts['passed']} of {len(results)} programs passed ({checks} checks){others}\n"


def as_json(results: Sequence[Result], machine: Machine) -> str:
    tree = {
        "passed": not any(result.failure for result in results),
        **vars(machine),
        "without": sorted(machine.without),
        "programs": [
            {
                "name": result.program.name,
                "checks": len(result.program.checks),
                "result": result.verdict,
                "failure": result.failure and _described(result.failure),
            }
            for result in results
        ],
    }
    return json.dumps(tree, indent=2) + "\n"


def _described(failure: Failure) -> dict[str, object]:
    check = _blamed(failure)
    return {
        "instruction": check.instruction,
        "operands": check.operands,
        "expected": check.expected,
        "symptom": _symptom(failure),
        "fails_alone": len(failure.checks) == 1,
        "status": failure.outcome.status,
        "output": failure.outcome.output,
        "program": str(failure.path),
    }
