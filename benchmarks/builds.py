"""Builds under SCons, against a `Command` that runs `opt` on each file."""

import shutil
from functools import partial
from pathlib import Path

from timing import SCONS, Timed, command, ratio, run

PLUGIN = str(Path(__file__).resolve().parents[1] / "examples/soft_muldiv/pnacl_soft_muldiv.py")
WITHOUT = "of the time without"

_OURS = """\
import pnacl_build
env = Environment(tools=[pnacl_build.generate], PNACL_PLUGINS={plugins!r})
env.PNaClSimplify({names!r})
"""
_BASELINE = """\
import os
env = Environment(tools=[], ENV=os.environ)
for name in {names!r}:
    env.Command(name + ".out", name, {opt!r} + " -S $SOURCE -o $TARGET")
"""


def _project(folder: Path, script: str, sources: dict[str, Path], **fields: object) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, source in sources.items():
        shutil.copy(source, folder / name)
    # Without the first line, SCons would look for every compiler that it knows.
    script = "DefaultEnvironment(tools=[])\n" + script.format(names=list(sources), **fields)
    (folder / "SConstruct").write_text(script)
    return folder


def after_an_edit(large: Path, edited: Path, baseline: Timed, work: Path, rounds: int) -> None:
    def rebuild(name: str, plugins: list[str]) -> Timed:
        folder = _project(work / name, _OURS, {"large.ll": large}, plugins=plugins)
        run(*SCONS, folder=folder)
        before = shutil.copytree(folder, work / f"{name}.before")

        def edit() -> None:
            shutil.rmtree(folder)
            shutil.copytree(before, folder)
            shutil.copy(edited, folder / "large.ll")

        return command(*SCONS, folder=folder, prepare=edit)

    plain = rebuild("edit", [])
    ratio("`scons` after one function was edited", rounds, plain, baseline, "R")
    ratio("The same with the plugin", rounds, rebuild("edit.plugin", [PLUGIN]), plain, WITHOUT)


def many_modules(files: list[Path], opt: str, work: Path, rounds: int) -> None:
    sources = {f"m{index}.ll": path for index, path in enumerate(files)}

    def cold(name: str, script: str, **fields: object) -> Timed:
        prepare = partial(_project, work / name, script, sources, **fields)
        return command(*SCONS, "-j2", folder=work / name, prepare=prepare)

    plain, unit = cold("ours", _OURS, plugins=[]), "of the `Command` build"
    name = f"`scons -j2`, {len(files)} small modules, nothing cached"
    ratio(name, rounds, plain, cold("baseline", _BASELINE, opt=opt), unit)
    loaded = cold("plugin", _OURS, plugins=[PLUGIN])
    ratio("The same with the plugin", rounds, loaded, plain, WITHOUT)
    ours, baseline = (command(*SCONS, "-j2", folder=work / name) for name in ("ours", "baseline"))
    ratio("`scons` with nothing to do, same tree", 2 * rounds, ours, baseline, unit)
