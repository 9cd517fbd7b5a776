"""Builds under SCons, against a `Command` that runs `opt` on each file."""

import shutil
from functools import partial
from pathlib import Path

from timing import SCONS, Timed, command, ratio, run

_OURS = """\
import pnacl_build
env = Environment(tools=[pnacl_build.generate])
env.PNaClSimplify({names!r})
"""
_BASELINE = """\
import os
env = Environment(tools=[], ENV=os.environ)
for name in {names!r}:
    env.Command(name + ".out", name, {opt!r} + " -S $SOURCE -o $TARGET")
"""


def _project(folder: Path, script: str, sources: dict[str, Path], opt: str = "") -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, source in sources.items():
        shutil.copy(source, folder / name)
    # Without the first line, SCons would look for every compiler that it knows.
    script = "DefaultEnvironment(tools=[])\n" + script.format(names=list(sources), opt=opt)
    (folder / "SConstruct").write_text(script)
    return folder


def after_an_edit(large: Path, edited: Path, baseline: Timed, work: Path, rounds: int) -> None:
    folder = _project(work / "edit", _OURS, {"large.ll": large})
    run(*SCONS, folder=folder)
    before = shutil.copytree(folder, work / "before")

    def edit() -> None:
        shutil.rmtree(folder)
        shutil.copytree(before, folder)
        shutil.copy(edited, folder / "large.ll")

    timed = command(*SCONS, folder=folder, prepare=edit)
    ratio("`scons` after one function was edited", rounds, timed, baseline, "R")


def many_modules(files: list[Path], opt: str, work: Path, rounds: int) -> None:
    sources = {f"m{index}.ll": path for index, path in enumerate(files)}
    projects = [(work / "ours", _OURS), (work / "baseline", _BASELINE)]
    cold = [
        command(
            *SCONS, "-j2", folder=folder, prepare=partial(_project, folder, script, sources, opt)
        )
        for folder, script in projects
    ]
    unit = "of the `Command` build"
    ratio(
        f"`scons -j2`, {len(files)} small modules, nothing cached", rounds, cold[0], cold[1], unit
    )
    ours, baseline = (command(*SCONS, "-j2", folder=folder) for folder, _ in projects)
    ratio("`scons` with nothing to do, same tree", 2 * rounds, ours, baseline, unit)
