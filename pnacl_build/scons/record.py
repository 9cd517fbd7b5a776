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


def is_plainly_stale(target: Any) -> bool:
    """Whether the target is missing or its source has another size. Nothing is hashed."""
    if not target.rfile().exists():
        return True
    recorded = getattr(target.get_stored_info().binfo, "bsourcesigs", None)
    with suppress(OSError, AttributeError):  # the source is yet to be made, or is not a file
        size = os.path.getsize(target.sources[0].srcnode().abspath)
        return bool(recorded and recorded[0].size != size)
    return False
