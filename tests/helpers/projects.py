"""A folder in which the real `scons` and the real command run."""

import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

SCONS = [sys.executable, "-m", "SCons", "-Q"]
COMMAND = [sys.executable, "-m", "pnacl_build"]
PREAMBLE = "import pnacl_build\nDefaultEnvironment(tools=[])\n"
ENV = "env = Environment(tools=[pnacl_build.generate])\n"
WASM32 = 'target datalayout = "e-m:e-p:32:32-i64:64-n32:64"\ntarget triple = "wasm32-wasi"\n'

needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="reads /proc")


def adder(name="add", amount=1):
    return f"{WASM32}define i64 @{name}(i64 %x) {{\n  %y = add i64 %x, {amount}\n  ret i64 %y\n}}\n"


def plugin(body="pass", name="mine", arguments="", top=""):
    """The source of a plugin whose one pass runs `body` with `function` in scope."""
    return (
        "import os, time\nfrom pnacl_build import *\n"
        f"{textwrap.dedent(top)}\n"
        f"def run(function):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
        "@hookimpl\ndef pnacl_passes():\n"
        f"    return [FunctionPass(name={name!r}, purpose='a test', run=run, {arguments})]\n"
    )


def marking(value):
    """A pass body that leaves a function named after `value` in the output."""
    return f"with at_entry(function) as b:\n    b.call_external(f'mark_{{{value}}}', VOID)"


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.environment = dict(os.environ)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def sconstruct(self, *parts):
        self.write("SConstruct", PREAMBLE + "\n".join(map(textwrap.dedent, parts)))

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def has(self, name):
        return (self.folder / name).exists()

    def start(self, *command, **settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, encoding="utf-8", **pipes | settings
        )

    def run(self, *command, status=0, stdin="", **settings):
        with self.start(*command, **settings) as process:
            out, err = process.communicate(stdin, timeout=300)
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(command, status, out, err)

    def scons(self, *arguments, **settings):
        return self.run(*SCONS, *arguments, **settings)

    def command(self, *arguments, **settings):
        return self.run(*COMMAND, *arguments, **settings)

    def built(self, *arguments):
        """Runs SCons, and gives the names of the files that it made."""
        made = re.findall(r' -o "?([^"\n]+)"?$', self.scons(*arguments).stdout, re.MULTILINE)
        return {Path(name).as_posix() for name in made}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    made.write("a.ll", adder())
    return made
