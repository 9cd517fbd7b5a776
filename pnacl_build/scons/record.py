"""Compares files with what SCons recorded of them at the last build."""

import os
from contextlib import suppress
from typing import Any

from SCons import Node


def distrust_if_altered(target: Any) -> None:
    """Has `target` rebuilt if its bytes are not those that SCons recorded.

    SCons saves its record last, and judges a target by its sources alone. Without this, going back
    to the sources from before a killed build would keep that build's targets.
    """
    stored = target.get_stored_info()
    recorded: Any = getattr(stored, "ninfo", None)  # Configure stores none
    if not (getattr(recorded, "csig", None) and target.exists()):
        return
    untouched = (recorded.timestamp, recorded.size) == (target.get_timestamp(), target.get_size())
    if not untouched and recorded.csig != target.get_content_hash():
        stored.binfo.bactsig = None


def distrust_if_inputs_differ(target: Any) -> None:
    """Has `target` rebuilt if its sources, headers or libraries are other files, or in new order.

    The timestamp deciders ask only whether each file of today's list is newer, or as it was. For
    the change to reach the last target, an input that was just remade is judged by its contents.
    """
    if target.implicit is None or target.get_state() > Node.pending:  # too early, or too late
        return
    stored = target.rfile().get_stored_info().binfo
    recorded = _joined(stored, "bsources", "bdepends", "bimplicit")
    signatures = _joined(stored, "bsourcesigs", "bdependsigs", "bimplicitsigs")
    inputs = target.children(scan=False)
    before = dict(zip(_paths(recorded), signatures, strict=False))
    if [*before] != [*dict.fromkeys(_paths(inputs))]:
        stored.bactsig = None
    for node, path in zip(inputs, _paths(inputs), strict=True):
        if path in before and _is_remade_but_no_newer(node, target):
            # A decider that finds the same time takes the old hash, and gives it to CacheDir.
            node.get_ninfo().csig = node.get_content_hash()
            if node.get_csig() != getattr(before[path], "csig", None):
                stored.bactsig = before[path].timestamp = None


def _is_remade_but_no_newer(node: Any, target: Any) -> bool:
    """Made within the second of the last build, or fetched from a CacheDir with its old time."""
    is_remade = isinstance(node, Node.FS.File) and node.has_builder()
    is_remade = is_remade and node.get_state() == Node.executed
    return bool(is_remade and node.get_timestamp() <= target.get_timestamp())


def _joined(stored: Any, *lists: str) -> list[Any]:
    return [each for name in lists for each in getattr(stored, name, ())]


def _paths(nodes: list[Any]) -> list[str]:
    """As SCons stores them."""
    if os.sep != "/":
        nodes = [
            node.path.replace(os.sep, "/") if hasattr(node, "path") else node for node in nodes
        ]
    return [*map(str, nodes)]


def is_plainly_stale(target: Any) -> bool:
    """Whether the target is missing or its source has another size. Nothing is hashed."""
    if not target.rfile().exists():
        return True
    recorded: Any = getattr(target.get_stored_info().binfo, "bsourcesigs", None)
    with suppress(OSError, AttributeError):  # the source is yet to be made, or is not a file
        size = os.path.getsize(target.sources[0].srcnode().abspath)
        return bool(recorded and recorded[0].size != size)
    return False
