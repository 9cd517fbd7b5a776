"""Stops running jobs at Ctrl-C or SIGTERM. By itself SCons only stops starting new ones."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from pnacl_build.support.errors import PNaClError

_STOPPING = (signal.SIGINT, signal.SIGTERM)
_interrupted = threading.Event()
_running: list[None] = []


@cache
def watch() -> None:
    """SCons installs its handlers later, and a wake-up socket hears of signals whoever has them."""
    if threading.current_thread() is threading.main_thread():
        listener, bell = socket.socketpair()
        bell.setblocking(False)
        signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=_listen, args=(listener, bell), daemon=True).start()


def _listen(listener: socket.socket, bell: socket.socket) -> None:
    with listener, bell:
        while numbers := listener.recv(1):
            if numbers[0] in _STOPPING and _running:
                from pnacl_build.support import workers

                _interrupted.set()
                workers.stop_all()


def stop_if_interrupted() -> None:
    if _interrupted.is_set():
        raise PNaClError("interrupted")


@contextmanager
def running() -> Iterator[None]:
    """Marks a job as under way."""
    if not _running:
        _interrupted.clear()  # `scons --interactive` builds again after an interruption
    _running.append(None)
    try:
        yield
    finally:
        _running.pop()
