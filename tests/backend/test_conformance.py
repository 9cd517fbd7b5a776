"""The suite itself, and the back ends that must pass it.

Of the long programs they get a sample, unless PNACL_WHOLE_SUITE=1.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time

import pytest
from places import ROOT

import pnacl_build
from pnacl_build.abi import form
from pnacl_build.backend.conformance.runner import find_failure, shell_back_end
from pnacl_build.backend.conformance.suite import Machine, Program, programs
from pnacl_build.cli import main
from pnacl_build.ir.target import LACKS
from pnacl_build.ir.values import CASTS, FLOAT_OPS, INTEGER_OPS

PYTHON, EXAMPLES = shlex.quote(sys.executable), shlex.quote(str(ROOT / "examples"))
DUMP = f"{PYTHON} -m pnacl_build dump --structure --image 1024 {{}}"
BACK_ENDS = {
    "run": (Machine(64, setjmp=True), f"{PYTHON} -m pnacl_build run {{}}"),
    "python": (
        Machine(64, source_triple="i686-linux-gnu"),
        f"{PYTHON} {EXAMPLES}/backend/to_python.py {{}} {{}}.py && {PYTHON} {{}}.py",
    ),
    "javascript": (
        Machine(32),
        f"{DUMP} | node {EXAMPLES}/backend_js/to_js.js >{{}}.js && node {{}}.js",
    ),
}


def together(machine, every):
    """Checks that can share a program, which is much quicker than one for each."""
    checks = (p.checks[:: every if len(p.checks) > 150 else 1] for p in programs(machine))
    return [check for group in checks for check in group if not check.ends_the_program]


@pytest.mark.parametrize("name", BACK_ENDS)
def test_the_back_ends_pass(tmp_path, name):
    if name == "javascript" and not shutil.which("node"):
        pytest.skip("needs node")
    machine, command = BACK_ENDS[name]
    every = 1 if "PNACL_WHOLE_SUITE" in os.environ else 19
    for program in Program("all", together(machine, every)), *programs(machine, ["trap"]):
        assert (
            find_failure(program, machine, shell_back_end(command, 600), tmp_path / "a.ll") is None
        )


def test_every_opcode_and_intrinsic_is_covered():
    machine = Machine(64, setjmp=True)
    text = machine.text(together(machine, every=7))
    opcodes = {*INTEGER_OPS, *FLOAT_OPS, *CASTS} - {"ptrtoaddr", "addrspacecast"}
    opcodes |= {"icmp", "fcmp", "phi", "select", "call", "alloca", "load", "store", "switch"}
    assert opcodes <= set(re.findall(r"(?m)^  (?:\S+ = )?(\w+)", text))
    assert [ref for ref in form.intrinsics(64) if f" {ref}(" not in text] == []


@pytest.mark.parametrize("lacks", [LACKS[::2], LACKS[1::2], ("narrow",), LACKS], ids="-".join)
def test_the_programs_use_nothing_that_the_machine_lacks(lacks):
    machine = Machine(32, frozenset(lacks), single_threaded=lacks == LACKS, setjmp=True)
    text = machine.text(together(machine, every=50))
    assert pnacl_build.check(text, program=True) == []
    assert ("@llvm.nacl." in text) == (lacks != LACKS)


def test_the_first_program_needs_only_ret():
    text = Machine().text(programs(Machine(), ["ret"])[0].checks)
    assert re.findall(r"(?m)^  (\w.*)", text) == ["ret i32 42"]


def conformance(capfd, *words):
    return main(["conformance", *words]), *capfd.readouterr()


def test_a_command_that_does_nothing_fails_at_once(tmp_path, capfd):
    status, out, _ = conformance(capfd, "--run", "echo oops; true {}", "--dir", str(tmp_path))
    assert status == 1
    assert "failed   ret (1 check)" in out
    assert "the command's exit status was 0, not 42" in out
    assert "| oops" in out
    assert re.search(r"0 of \d+ programs passed \(0 checks\), 1 failed, \d+ not run", out)


def test_a_crash_is_narrowed_to_one_check_and_reported_as_json(tmp_path, capfd):
    folder = tmp_path / "it's a $folder"
    command = "grep -q 'udiv i16 -7, %b' {} || exit 42; exit 3"
    chosen = ("--only", "ret,udiv,urem,sdiv", "--skip", "sdiv", "--dir", str(folder))
    status, out, err = conformance(capfd, "--run", command, "--json", "-k", *chosen)
    report = json.loads(out)
    assert (status, report["passed"]) == (1, False)
    assert [p["result"] for p in report["programs"]] == ["passed", "failed", "passed", "skipped"]
    failure = report["programs"][1]["failure"]
    assert (failure["instruction"], failure["operands"]) == ("udiv i16", "the literal -7, 7")
    assert (failure["expected"], failure["status"], failure["fails_alone"]) == ("9361", 3, True)
    assert subprocess.call(["grep", "-q", "udiv i16 -7, %b", failure["program"]]) == 0
    assert "instruction  udiv i16" in err


def test_a_program_that_hangs_is_ended_with_its_children(tmp_path):
    path = tmp_path / "late"
    assert shell_back_end("(sleep 0.5; touch {}) & wait", 0.1)(path).status is None
    time.sleep(0.7)
    assert not path.exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--run", "true"], "the command needs {}"),
        (["--run", "{}", "--without", "floats"], "did you mean 'float'"),
        (["--run", "{}", "--only", "fmul", "--without", "float"], "leave no program"),
    ],
)
def test_mistakes_in_the_options(capfd, words, message):
    status, _, err = conformance(capfd, *words)
    assert status == 1
    assert message in err
