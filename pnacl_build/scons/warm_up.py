"""Starts the first worker while SCons is still hashing and compiling what it will lower."""

from contextlib import suppress
from functools import cache
from typing import Any

from pnacl_build.scons.record import is_plainly_stale
from pnacl_build.support.errors import PNaClError

_MODES_THAT_BUILD_NOTHING = ("no_exec", "question", "clean")


def if_stale(target: Any, env: Any) -> None:
    """Acts only on proof, so that a build with nothing to do starts no worker."""
    if _start.cache_info().currsize or not is_plainly_stale(target):
        return
    if not any(map(env.GetOption, _MODES_THAT_BUILD_NOTHING)):
        _start()


@cache
def _start() -> None:
    from pnacl_build.support import workers

    with suppress(PNaClError):  # the job that needs the worker reports the failure
        workers.start(1)
