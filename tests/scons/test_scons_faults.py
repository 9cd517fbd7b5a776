"""After a fault the build stops cleanly, and the next one gives the bytes of a clean build."""

import os
import shutil
import signal
import sys
from contextlib import suppress

import pytest
from projects import ENV, SCONS, WASM32, Project, adder, is_running, needs_proc, plugin, wait_until
from projects import project as project

import pnacl_build

STALLING = """
    if function.symbol.name == "add" and os.path.exists("stall"):
        with open("pid.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.replace("pid.tmp", "pid")
        time.sleep(1000)
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


@pytest.fixture
def stalled(project):
    """SCons in a process group of its own, and the worker that is stuck on a.ll."""
    project.write("b.ll", adder("other"))
    project.write("stall", "")
    project.write("slow.py", plugin(STALLING))
    project.sconstruct(ENV, "env.PNaClSimplify(['a.ll', 'b.ll'], PNACL_PLUGINS=['slow.py'])")

    def default_interrupt():  # a test run in the background ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    settings = {"start_new_session": True, "preexec_fn": default_interrupt}
    with project.start(*SCONS, "-k", "-j2", **settings) as scons:
        try:
            wait_until(lambda: project.has("pid") or scons.poll() is not None)
            yield scons, int(project.read("pid"))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(scons.pid, signal.SIGKILL)
    assert not project.has("a.pnacl.ll")
    (project.folder / "stall").unlink()
    project.scons()
    clean = pnacl_build.simplify(adder(), plugins=project.folder / "slow.py")
    assert project.read("a.pnacl.ll") == clean


@posix_only
def test_a_killed_worker_fails_its_target_alone(project, stalled):
    scons, worker = stalled
    os.kill(worker, signal.SIGKILL)
    messages = scons.communicate(timeout=60)[1]
    assert messages.splitlines() == [
        "scons: *** [a.pnacl.ll] a worker process was killed by signal 9 before it finished"
    ]
    assert project.has("b.pnacl.ll")


@needs_proc
@pytest.mark.parametrize("how", ["terminal", "SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_scons_stops_the_job(stalled, how):
    scons, worker = stalled
    if how == "terminal":
        os.killpg(scons.pid, signal.SIGINT)
    else:
        scons.send_signal(getattr(signal, how))
    # This waits for every process that holds the pipe, so for all the workers too.
    assert "Traceback" not in scons.communicate(timeout=60)[1]
    assert scons.returncode != 0
    assert wait_until(lambda: not is_running(worker))


@posix_only
def test_a_failed_write_leaves_nothing_even_with_errors_ignored(project):
    import resource

    source = WASM32 + "".join(adder(f"f{n}").removeprefix(WASM32) for n in range(150))
    project.write("a.ll", source)
    project.sconstruct(ENV, "CacheDir('shared')", "env.PNaClSimplify('a.ll')")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    project.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    assert "a.pnacl.ll: cannot write" in project.scons("-i", preexec_fn=small_disk).stderr
    assert not project.has("a.pnacl.ll")
    assert not [*project.folder.rglob("*.tmp")]
    project.scons()
    assert project.read("a.pnacl.ll") == pnacl_build.simplify(source)


def test_two_builds_at_once_share_both_caches(project, tmp_path):
    for n in range(6):
        project.write(f"m{n}.ll", adder(amount=n))
    project.sconstruct(
        ENV,
        f"CacheDir({str(tmp_path / 'targets')!r})",
        f"env.PNaClSimplify(Glob('m?.ll'), PNACL_CACHE={str(tmp_path / 'functions')!r})",
    )
    other = Project(shutil.copytree(project.folder, tmp_path / "other"))
    other.environment |= {"PYTHONHASHSEED": "7", "LC_ALL": "C"}
    with other.start(*SCONS, "-j2") as concurrent:
        project.scons()
        concurrent.communicate(timeout=120)
    for n in range(6):
        expected = pnacl_build.simplify(adder(amount=n))
        assert project.read(f"m{n}.pnacl.ll") == other.read(f"m{n}.pnacl.ll") == expected


def test_paths_with_spaces_dollars_and_other_letters(tmp_path):
    project = Project(tmp_path / "a $HOME é")
    project.write("s p/$x é.ll", adder())
    project.write("s p/$y é.c", "int f(void) { return 7; }")
    project.write("p é.py", plugin())
    project.sconstruct(
        ENV,
        "env.Replace(PNACL_PLUGINS=['p é.py'], PNACL_EXPORTS=['f', 'add'])",
        "env.PNaClLink('o $$z é', env.PNaClSimplify(['s p/$$x é.ll', 's p/$$y é.c']))",
    )
    project.scons()
    assert "ret i32 7" in project.read("o $z é.pnacl.ll")
    assert project.built() == set()


@pytest.mark.parametrize("source", ["a.ll", "a.c"])
def test_a_build_whose_record_was_lost_is_not_trusted(project, source):
    """SCons saves its record last, so a killed one leaves new targets beside the old record."""

    def build(amount):
        project.write("a.ll", adder(amount=amount))
        project.write("a.c", f"int f(int x) {{ return x + {amount}; }}")
        return project.built()

    project.sconstruct(ENV, f"env.PNaClSimplify({source!r})")
    made = build(1)
    clean, record = project.read("a.pnacl.ll"), (project.folder / ".sconsign.dblite").read_bytes()
    build(2)
    for name in made:
        os.utime(project.folder / name, (1000, 1000))
    project.write(".sconsign.dblite", record)
    assert build(1) == made
    assert project.read("a.pnacl.ll") == clean
    for name in made:
        os.utime(project.folder / name, (2000, 2000))
    assert build(1) == set()
