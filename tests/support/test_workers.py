import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from projects import is_running, needs_proc, wait_until

from pnacl_build.support import workers
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import read_input, write_atomically


def refuse():
    raise PNaClError("no", "a.ll", 3)


def chatter():
    print("from print")
    os.write(1, b"from the descriptor")
    return sys.stdin.read()


def test_a_worker_is_another_process_and_is_reused():
    assert os.getpid() != workers.call(os.getpid) == workers.call(os.getpid)


def test_large_arguments_and_results_arrive_whole():
    data = os.urandom(3_000_000)
    assert workers.call(bytes.hex, data) == data.hex()


def test_a_refusal_keeps_its_place():
    with pytest.raises(PNaClError, match=r"^a\.ll:3: no$"):
        workers.call(refuse)


def test_a_bug_shows_its_traceback():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        workers.call(divmod, 1, 0)


def test_standard_streams_are_not_the_pipes():
    assert workers.call(chatter) == ""
    assert workers.call(abs, -2) == 2


def test_a_death_fails_one_job_alone():
    jobs = [workers.submit(pow, 2, 5), workers.submit(os._exit, 9), workers.submit(pow, 2, 6)]
    with pytest.raises(PNaClError, match="status 9"):
        jobs[1].result()
    assert (jobs[0].result(), jobs[2].result()) == (32, 64)


def test_cancelling_does_not_wait_for_the_job():
    job = workers.submit(time.sleep, 1000)
    job.cancel()
    with pytest.raises(PNaClError, match="cancelled"):
        job.result()


def test_threads_get_their_own_results():
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(lambda n: workers.call(abs, -n), range(60))] == [*range(60)]


@pytest.mark.parametrize("jobs", [1, 2, 9])
def test_many_calls_keep_their_order(jobs):
    assert workers.each(pow, [(2, n) for n in range(5)], jobs) == [1, 2, 4, 8, 16]


def test_preparing_for_many_inputs_starts_one_worker():
    workers.stop_all()
    for _ in range(5):
        workers.start_for(1000, 1)
    assert len(workers._idle) == 1


def test_a_worker_can_have_workers():
    assert workers.call(workers.call, os.getppid) not in (os.getpid(), os.getppid())


def test_a_worker_follows_the_directory_and_the_import_path(tmp_path, monkeypatch):
    workers.call(os.getpid)
    (tmp_path / "added_late.py").write_text("import os\ndef where(): return os.getcwd()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert workers.call(__import__("added_late").where) == os.getcwd()


@needs_proc
def test_a_program_that_a_job_started_ends_with_the_worker(tmp_path):
    import subprocess

    note = tmp_path / "pid"
    script = f"import os, time; open({str(note)!r}, 'w').write(str(os.getpid())); time.sleep(100)"
    job = workers.submit(subprocess.call, [sys.executable, "-c", script])
    pid = wait_until(lambda: note.exists() and note.read_text())
    job.cancel()
    assert wait_until(lambda: not is_running(pid))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "out", b"old")
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(PNaClError, match="out: cannot write: No space"):
        write_atomically(tmp_path / "out", b"new")
    assert [read_input(path) for path in tmp_path.iterdir()] == [b"old"]
