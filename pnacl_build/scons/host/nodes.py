"""Recognises the targets of Object, StaticLibrary, SharedLibrary and Program."""

from enum import Enum
from typing import Any

from pnacl_build.scons.flags import COMPILED
from pnacl_build.support.errors import PNaClError


class Kind(Enum):
    """Each value is the name of a builder."""

    OBJECT = "StaticObject"
    SHARED_OBJECT = "SharedObject"
    STATIC_LIBRARY = "StaticLibrary"
    SHARED_LIBRARY = "SharedLibrary"
    MODULE = "LoadableModule"
    PROGRAM = "Program"


OBJECTS = (Kind.OBJECT, Kind.SHARED_OBJECT)
_INSTALLERS = ("InstallBuilder", "InstallVersionedBuilder")


def original(node: Any) -> Any:
    """The host's target that `node` is, or is an installed copy of or a link to; else `node`."""
    found = node
    while found.sources and (found.side_effect or _builder_name(found) in _INSTALLERS):
        found = found.sources[0]
    # On Windows a shared library is several files.
    return found.get_executor().get_all_targets()[0] if kind_of(found) else node


def _builder_name(node: Any) -> object:
    return getattr(node.builder, "name", None) if node.has_builder() else None


def kind_of(node: Any) -> Kind | None:
    if node.has_builder() and node.env:
        builders = node.env["BUILDERS"]
        for kind in Kind:
            builder = builders.get(kind.value)
            if getattr(builder, "builder", builder) is node.builder:  # an object's is a proxy
                return kind
    return None


def parts(node: Any) -> list[Any]:
    """The objects and libraries that are the sources of a library or a program."""
    found = [original(source) for source in node.sources]
    for part in found:
        if not kind_of(part):
            raise prebuilt(part, node)
    return found


def objects(node: Any) -> list[Any]:
    """All the objects among the sources of `node`, each of which can have a twin."""
    if kind_of(node) not in OBJECTS:
        return [*dict.fromkeys(each for part in parts(node) for each in objects(part))]
    if not node.sources[0].name.endswith(COMPILED):
        raise PNaClError(f"{node} has no stable twin, because {node.sources[0]} is not C or C++")
    return [node]


def prebuilt(file: Any, user: Any) -> PNaClError:
    return PNaClError(
        f"{user} needs {file}, which has no stable twin because it is prebuilt: none of Object, "
        "StaticLibrary and SharedLibrary makes it from sources"
    )
