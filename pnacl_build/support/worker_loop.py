"""What a worker process runs: read a call from the parent, make it, write the outcome."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from io import BufferedIOBase
from queue import SimpleQueue

from pnacl_build.support.errors import PNaClError, WorkerError

GREETING = b"pnacl-build worker\n"
_LENGTH_BYTES = 8
serving = threading.Event()  # set if this process is a worker


class PipeThread(threading.Thread):
    """It holds no lock but that of its own pipe, so the process may fork while it runs."""

    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        super().__init__(target=work, args=arguments, daemon=True)
        self.start()


def can_fork() -> bool:
    """Any other thread could hold a lock for good in the copy. Other systems' libraries may too."""
    others = [thread for thread in threading.enumerate() if not isinstance(thread, PipeThread)]
    reaps = sys.platform == "linux" and signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN
    return reaps and len(others) == 1


def send(pipe: BufferedIOBase, message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: BufferedIOBase) -> bytes | None:
    """The next message, or None if the other end has gone."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    message = pipe.read(length)
    return message if length and len(message) == length else None


def tune_collector() -> None:
    """Lowering allocates millions of objects; the default collects after every 700."""
    gc.set_threshold(200_000, 50, 100)


def serve(preload: Iterable[str]) -> None:
    serving.set()
    # The pipes move to descriptors of their own, out of reach of a plugin's print() and input().
    with open(os.dup(0), "rb") as from_parent, open(os.dup(1), "wb") as to_parent:
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout.flush()
        sys.stdout = sys.stderr
        to_parent.write(GREETING)
        requests: SimpleQueue[bytes] = SimpleQueue()
        PipeThread(_listen, from_parent, requests)
        tune_collector()
        for name in preload:
            with suppress(Exception):  # the job that needs this module reports the failure
                import_module(name)
        gc.freeze()
        try:
            while True:
                reply = outcome(partial(_answer, requests.get()))
                sys.stderr.flush()
                send(to_parent, reply)
        finally:
            _exit()


def _listen(from_parent: BufferedIOBase, requests: SimpleQueue[bytes]) -> None:
    """Reads during a job too, so the parent's death is seen at once."""
    try:
        while request := receive(from_parent):
            requests.put(request)
    finally:
        _exit()


def _exit() -> None:
    if subprocess := sys.modules.get("subprocess"):
        with suppress(AttributeError):  # the module is half imported, so it has started nothing
            for child in gc.get_objects():
                if type(child) is subprocess.Popen:  # a compiler or linker that a job started
                    child.kill()
    os._exit(0)


def _answer(request: bytes) -> object:
    sys.path[:], directory, call = pickle.loads(request)
    if directory:
        os.chdir(directory)
    function, arguments = pickle.loads(call)
    return function(*arguments)


def outcome(call: Callable[[], object]) -> bytes:
    """The pickled pair (result, error)."""
    failure: Exception
    try:
        return pickle.dumps((call(), None), pickle.HIGHEST_PROTOCOL)
    except (PNaClError, OSError) as error:
        failure = error
    except MemoryError:
        failure = PNaClError("out of memory")
    except BaseException:
        import traceback

        failure = RuntimeError(f"in a worker:\n{traceback.format_exc()}")
    return pickle.dumps((None, failure))


def death(status: int) -> PNaClError:
    if -status in (signal.SIGABRT, signal.SIGSEGV):
        return PNaClError(
            f"a worker process was killed by signal {-status}; LLVM does that on some invalid IR, "
            "and may have printed why"
        )
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return WorkerError(f"a worker process {how} before it finished")
