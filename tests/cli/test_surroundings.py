"""Lowering works whatever state the calling process is in."""

import os
import subprocess
import sys

import pytest
from projects import COMMAND

from pnacl_build import PNaClError, check, simplify
from pnacl_build.support import workers

SOURCE = "@g = global i8 0"
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and a shell")


def python(script, **environment):
    start = f"import os, pnacl_build\nlower = lambda: pnacl_build.simplify({SOURCE!r})\n"
    command = [sys.executable, "-c", start + script]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=60)


@posix
def test_in_a_deleted_directory(tmp_path):
    script = f"os.chdir({str(tmp_path)!r}); os.rmdir({str(tmp_path)!r}); print(lower(), end='')"
    assert python(script) == simplify(SOURCE)


def test_when_python_prints_as_it_starts(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('welcome', end='!', flush=True)")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert python("print(lower(), end='')", PYTHONPATH=path) == "welcome!" + simplify(SOURCE)


@posix
def test_in_a_child_that_was_forked_while_a_thread_lowered():
    script = """
import threading
thread = threading.Thread(target=lambda: [lower() for _ in range(300)])
lower(); thread.start()
if not os.fork():
    import signal; signal.alarm(20)
    print(lower(), end="", flush=True); os._exit(0)
os.wait()"""
    assert python(script) == simplify(SOURCE)


@posix
def test_with_closed_standard_streams(tmp_path):
    def shell(words):
        command = ["sh", "-c", f'"$@" simplify {words}', "sh", *COMMAND]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "a.ll").write_text(SOURCE)
    assert shell("a.ll 2>&-").stdout == simplify(SOURCE)
    assert shell("<&-").stderr == "pnacl-build: error: <stdin>: cannot read: it is closed\n"


def test_a_worker_that_cannot_start_is_no_fault_of_the_file(monkeypatch):
    stable = simplify(SOURCE)
    workers.stop_all()
    monkeypatch.setattr(sys, "executable", os.path.join("no", "python"))
    with pytest.raises(PNaClError, match="cannot start a worker"):
        check(stable)
