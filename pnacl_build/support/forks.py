"""Work in a copy of this process, which has everything loaded and needs nothing sent to it."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Generic, NoReturn, TypeVar

from pnacl_build.support import workers
from pnacl_build.support.worker_loop import PipeThread, can_fork, death, outcome, serving

Result = TypeVar("Result")

MOST_TICKETS = 256


class Fork(Generic[Result]):
    """One call. End it with `result()` or `cancel()`. OSError if there is no room for it."""

    def __init__(self, call: Callable[[], Result]) -> None:
        _flush()
        replies, reply = os.pipe()
        lifeline, held = os.pipe()
        self._replies, self._held = open(replies, "rb"), open(held, "wb")  # noqa: SIM115
        try:
            self._child = os.fork()
            if not self._child:
                self._serve(call, reply, lifeline)
        finally:
            os.close(reply)
            os.close(lifeline)

    def _serve(self, call: Callable[[], Result], reply: int, lifeline: int) -> NoReturn:
        try:
            self._replies.close()
            self._held.close()
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(signal.getsignal(number)):
                    signal.signal(number, signal.SIG_DFL)
            serving.set()
            PipeThread(_end_with_parent, lifeline)
            answer = outcome(call)
            _flush()
            with open(reply, "wb") as pipe:
                pipe.write(answer)
            os._exit(0)
        finally:
            os._exit(1)

    def result(self) -> Result:
        """Waits, and returns what the call returned or raises what it raised."""
        answer = self._replies.read()
        if status := self._reap():
            raise death(status)
        value: Result
        value, error = pickle.loads(answer)
        if error is not None:
            raise error
        return value

    def cancel(self) -> None:
        if self._child:
            os.kill(self._child, signal.SIGKILL)
            self._reap()

    def _reap(self) -> int:
        _, status = os.waitpid(self._child, 0)
        self._child = 0
        self._replies.close()
        self._held.close()
        return os.waitstatus_to_exitcode(status)


class Tickets:
    """The numbers below `count`, in order. Each goes to whichever copy asks for it first."""

    def __init__(self, count: int) -> None:
        taken, given = os.pipe()
        os.write(given, bytes(range(count)))
        os.close(given)
        self._pipe = open(taken, "rb", buffering=0)  # noqa: SIM115

    def __iter__(self) -> Iterator[int]:
        while ticket := self._pipe.read(1):
            yield ticket[0]

    def close(self) -> None:
        self._pipe.close()


class _Later(Generic[Result]):
    def __init__(self, call: Callable[[], Result]) -> None:
        self.result = call

    def cancel(self) -> None:
        pass


def beside(
    spare_core: bool, function: Callable[..., Result], *arguments: object
) -> workers.Pending[Result]:
    """As `workers.isolated`, but the caller goes on meanwhile if there is a `spare_core`."""
    if not serving.is_set():
        return workers.submit(function, *arguments)
    if spare_core and can_fork():
        with suppress(OSError):
            return Fork(partial(function, *arguments))
    return _Later(partial(function, *arguments))


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def _flush() -> None:
    """Or both processes would write what is buffered, or neither."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
