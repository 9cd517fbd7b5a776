import os
import signal
import sys
import threading
import time

import pytest
from projects import Project, is_running, needs_proc, wait_until

from pnacl_build.support.errors import PNaClError, WorkerError
from pnacl_build.support.forks import Fork, Tickets
from pnacl_build.support.worker_loop import can_fork

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_each_ticket_goes_to_one_process():
    tickets = Tickets(200)
    others = [Fork(lambda: list(tickets)) for _ in range(2)]
    taken = [*tickets, *(ticket for other in others for ticket in other.result())]
    tickets.close()
    assert sorted(taken) == list(range(200))


def test_errors_and_deaths_reach_the_parent():
    def refuse():
        raise PNaClError("no", "a.ll", 3)

    with pytest.raises(PNaClError, match=r"a\.ll:3"):
        Fork(refuse).result()
    with pytest.raises(WorkerError, match="signal 9"):
        Fork(lambda: os.kill(os.getpid(), signal.SIGKILL)).result()


def test_a_process_with_other_threads_does_not_fork():
    thread = threading.Thread(target=time.sleep, args=(0.05,))
    thread.start()
    assert not can_fork()
    thread.join()


@needs_proc
def test_a_copy_ends_with_its_parent(tmp_path):
    script = """if True:
        import os, time
        from pnacl_build.support.forks import Fork
        held = Fork(lambda: print(os.getpid(), flush=True) or time.sleep(100))
        time.sleep(100)"""
    with Project(tmp_path).start(sys.executable, "-c", script) as parent:
        copy = int(parent.stdout.readline())
        assert is_running(copy)
        parent.kill()
        wait_until(lambda: not is_running(copy))
