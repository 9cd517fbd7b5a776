"""Runs the examples in the manual.

A block marked `file=NAME` is written to that file. In a `console` block each `$` line is run,
and the lines under it must be among those that it prints.
"""

import os
import re
import shlex
import shutil
import sys
import sysconfig

import pytest
from places import ROOT
from projects import Project

BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = sorted(page.name for page in (ROOT / "docs").glob("*.md") if b" file=" in page.read_bytes())


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path):
    project = Project(tmp_path)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    project.environment["PATH"] = path
    ran = 0
    for language, name, text in BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")):
        if name:
            project.write(name, text)
        elif language == "console":
            steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", text)[1:]]
            for line, *expected in steps:
                program, *arguments = shlex.split(line)
                found = sys.executable if program == "python" else shutil.which(program, path=path)
                if not found and program in ("make", "cmake"):
                    break
                failing = any(row.startswith("failed ") for row in expected)
                done = project.run(found, *arguments, status=int(failing))
                printed = [row.split() for row in (done.stdout + done.stderr).splitlines()]
                assert [row for row in expected if row.split() not in printed] == [], done
                ran += 1
    assert ran


def test_every_option_is_documented():
    from pnacl_build.plugins import hooks, options

    variables = (ROOT / "docs" / "scons.md").read_text(encoding="utf-8")
    for option in (*options.LOWERING, *options.DISCOVERY, *options.OBSERVING, *options.LINKING):
        assert f"`{option.variable}`" in variables
    guide = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert [h for h in vars(hooks.Hooks) if h.startswith("pnacl_") and h not in guide] == []
