"""Compares files with what SCons recorded of them at the last build."""

import os
from contextlib import suppress
from typing import Any


def distrust_if_altered(target: Any) -> None:
    """Has `target` rebuilt if its bytes are not those that SCons recorded.

    SCons saves its record last, and judges a target by its sources alone. Without this, going back
    to the sources from before a killed build would keep that build's targets.
    """
    stored = target.get_stored_info()
    recorded = stored.ninfo
    if not (getattr(recorded, "csig", None) and target.exists()):
        return
    untouched = (recorded.timestamp, recorded.size) == (target.get_timestamp(), target.get_size())
    if not untouched and recorded.csig != target.get_content_hash():
        stored.binfo.bactsig = None


def distrust_if_inputs_differ(target: Any) -> None:
    """Has `target` rebuilt if its sources, headers or libraries are other files, or in new order.

    The timestamp deciders ask only whether each file of today's list is newer, or as it was.
    """
    if target.implicit is None:  # not scanned yet
        return
    stored = target.rfile().get_stored_info().binfo
    kinds = ("bsources", "bdepends", "bimplicit")
    recorded = [each for kind in kinds for each in getattr(stored, kind, ())]
    if _paths(recorded) != _paths(target.children(scan=False)):
        stored.bactsig = None


def _paths(nodes: list[Any]) -> list[str]:
    """As SCons stores them."""
    return [*dict.fromkeys(getattr(node, "path", None) or str(node) for node in nodes)]


def is_plainly_stale(target: Any) -> bool:
    """Whether the target is missing or its source has another size. Nothing is hashed."""
    if not target.rfile().exists():
        return True
    recorded = getattr(target.get_stored_info().binfo, "bsourcesigs", None)
    with suppress(OSError, AttributeError):  # the source is yet to be made, or is not a file
        size = os.path.getsize(target.sources[0].srcnode().abspath)
        return bool(recorded and recorded[0].size != size)
    return False
