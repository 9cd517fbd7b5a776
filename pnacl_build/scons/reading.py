"""Defers work until every SConscript has been read.

Only then are all libraries declared and all settings final. SCons has no hook for that moment.
"""

from collections.abc import Callable
from typing import Any

import SCons.Script
from SCons.Node import FS
from SCons.Script import Main

_deferred: list[Callable[[], object]] = []
_build_targets = Main._build_targets


def afterwards(env: Any, work: Callable[[], object]) -> None:
    """Does `work` before anything that `env` has declared is built."""
    # SCons keeps nodes' paths once it starts to build; an action may read an SConscript after that.
    if SCons.Script.sconscript_reading and not (FS.Save_Strings or env.get("SCONF_NODE")):
        _deferred.append(work)
    else:
        work()


def _finish_and_build(*arguments: Any) -> Any:
    for work in _deferred:
        work()
    _deferred.clear()
    return _build_targets(*arguments)


Main._build_targets = _finish_and_build
