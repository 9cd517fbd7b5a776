"""Starts the first worker while SCons is still hashing and compiling what it will lower."""

import os
from contextlib import suppress
from functools import cache
from typing import Any

from pnacl_build.errors import PNaClError

_MODES_THAT_BUILD_NOTHING = ("no_exec", "question", "clean")


def if_stale(target: Any, env: Any) -> None:
    """Acts only on proof, so that a build with nothing to do starts no worker."""
    if _start.cache_info().currsize or not _is_stale(target):
        return
    if not any(map(env.GetOption, _MODES_THAT_BUILD_NOTHING)):
        _start()


def _is_stale(target: Any) -> bool:
    """Whether the target is missing or its source has another size. Nothing is hashed."""
    if not target.rfile().exists():
        return True
    recorded = getattr(target.get_stored_info().binfo, "bsourcesigs", None)
    with suppress(OSError, AttributeError):  # the source is yet to be made, or is not a file
        size = os.path.getsize(target.sources[0].srcnode().abspath)
        return bool(recorded and recorded[0].size != size)
    return False


@cache
def _start() -> None:
    from pnacl_build.pipeline import workers

    with suppress(PNaClError):  # the job that needs the worker reports the failure
        workers.start(1)
