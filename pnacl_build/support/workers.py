"""Long-lived worker processes on pipes. Each job has one to itself, so a crash fails one job."""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from io import BufferedIOBase
from typing import Generic, Protocol, TypeVar, cast

from pnacl_build.support.errors import PNaClError
from pnacl_build.support.errors import WorkerError as WorkerError
from pnacl_build.support.worker_loop import (
    GREETING,
    PipeThread,
    can_fork,
    death,
    receive,
    send,
    serving,
)

Result = TypeVar("Result")
Awaited = TypeVar("Awaited", covariant=True)

# Ctrl-C reaches the whole process group, and a worker then ends without a traceback.
_BOOTSTRAP = """\
import signal, sys
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
sys.path[:] = sys.argv[2:]
from pnacl_build.support.worker_loop import serve
serve(sys.argv[1].split())
"""
_ENGINE = "llvmlite.binding pnacl_build.engine.fronts"
_LLVM = "llvmlite.binding pnacl_build.frontend.upgrade"
_BYTES_WORTH_A_WORKER = 500_000
_PIPE_BYTES = 4096  # a write of this size never waits for the reader
_GRACE_SECONDS = 1


class _Worker:
    def __init__(self, preload: str = "") -> None:
        self.parent = os.getpid()
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, preload, *_search_path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if sys.__stderr__ else subprocess.DEVNULL,
            )
        except OSError as error:
            raise WorkerError(f"cannot start a worker process: {error.strerror}") from None
        self.requests = cast(BufferedIOBase, self.process.stdin)
        self.replies = cast(BufferedIOBase, self.process.stdout)
        self._greeted = False

    def usable(self) -> bool:
        """A forked child inherits its parent's workers, and must not speak to them."""
        return self.parent == os.getpid() and self.process.poll() is None

    def send(self, request: bytes) -> None:
        with suppress(OSError, ValueError):  # it has ended, which reading the reply will show
            send(self.requests, request)

    def receive(self) -> bytes | None:
        while not self._greeted:  # a site's start-up code may have printed something
            line = self.replies.readline()
            self._greeted = not line or line.endswith(GREETING)
        return receive(self.replies)

    def stop(self) -> int:
        """Closing the pipe, unlike a kill, lets the worker end the programs that it started."""
        with suppress(OSError):
            self.requests.close()
        try:
            return self.process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


def fork_safe_lock() -> threading.RLock:
    """A fork waits for it, since in the child no thread would be left to release it."""
    lock = threading.RLock()
    if sys.platform != "win32":
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


_lock = fork_safe_lock()
_idle: list[_Worker] = []
_busy: set[_Worker] = set()


class Pending(Protocol[Awaited]):
    def result(self) -> Awaited: ...
    def cancel(self) -> None: ...


class Job(Generic[Result]):
    """One call in a worker. End it with `result()` or `cancel()`."""

    def __init__(self, request: bytes) -> None:
        self._outcome = (cast(Result, None), cast(Exception | None, PNaClError("cancelled")))
        worker = _take()
        self._worker: _Worker | None = worker
        if len(request) < _PIPE_BYTES:
            worker.send(request)
        else:  # the caller goes on while a new worker starts
            PipeThread(worker.send, request)

    def result(self) -> Result:
        """Waits, and returns what the function returned or raises what it raised."""
        if worker := self._worker:
            try:
                if reply := worker.receive():
                    self._worker = None
                    _release(worker)
                    self._outcome = pickle.loads(reply)
                else:
                    self._outcome = (cast(Result, None), death(worker.stop()))
            finally:
                self.cancel()
        value, error = self._outcome
        if error is not None:
            raise error
        return value

    def cancel(self) -> None:
        """Ends the job's worker, unless the result is already in."""
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()
            worker.replies.close()
            with _lock:
                _busy.discard(worker)


def start(count: int, preload: str = _ENGINE) -> None:
    """Has at least `count` idle workers, and does not wait for them to load."""
    with _lock:
        _idle.extend(_Worker(preload) for _ in range(count - len(_idle)))


def start_for(size: int, jobs: int, forking: bool = False) -> None:
    """Starts the workers that an input of `size` bytes will need, while the caller loads too.

    A caller that is `forking` makes its own helpers, where it can.
    """
    helpers = 0 if forking and can_fork() else max(0, min(jobs, size // _BYTES_WORTH_A_WORKER) - 1)
    start(helpers)
    if not serving.is_set():
        start(helpers + 1, _LLVM)  # for `isolated`


def submit(function: Callable[..., Result], *arguments: object) -> Job[Result]:
    """Starts `function(*arguments)` in a worker. All of them, and the result, are pickled."""
    call = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
    return Job(pickle.dumps((_search_path(), _directory(), call), pickle.HIGHEST_PROTOCOL))


def call(function: Callable[..., Result], *arguments: object) -> Result:
    return submit(function, *arguments).result()


def isolated(function: Callable[..., Result], *arguments: object) -> Result:
    """Calls it in a worker, unless this is one. LLVM ends its process on some invalid IR."""
    return function(*arguments) if serving.is_set() else call(function, *arguments)


def each(
    function: Callable[..., Result], calls: Sequence[Sequence[object]], jobs: int
) -> list[Result]:
    """The result of each call, in order. They are isolated, and `jobs` of them run at once."""
    if min(jobs, len(calls)) < 2:
        return [isolated(function, *arguments) for arguments in calls]
    started: list[Job[Result]] = []
    with ExitStack() as cleanup:
        for arguments in calls:
            if len(started) >= jobs:
                started[-jobs].result()
            started.append(submit(function, *arguments))
            cleanup.callback(started[-1].cancel)
        return [job.result() for job in started]


@atexit.register
def stop_all() -> None:
    """Ends every worker. Jobs under way fail."""
    with _lock:
        idle, busy = [[w for w in group if w.usable()] for group in (_idle, _busy)]
        _idle.clear()
    for worker in idle:
        worker.process.kill()
    for worker in busy:
        worker.stop()
    for worker in idle:
        worker.process.wait()  # with a time limit, this would poll
        worker.stop()
        worker.replies.close()


def _take() -> _Worker:
    with _lock:
        _idle[:] = [worker for worker in _idle if worker.usable()]
        worker = _idle.pop(0) if _idle else _Worker()
        _busy.add(worker)
        return worker


def _release(worker: _Worker) -> None:
    with _lock:
        _busy.discard(worker)
        _idle.insert(0, worker)  # the last used has the most loaded


def _directory() -> str:
    with suppress(FileNotFoundError):  # it was deleted
        return os.getcwd()
    return ""


def _search_path() -> list[str]:
    here = _directory()
    return [os.path.abspath(entry) for entry in sys.path if here or os.path.isabs(entry)]
