"""Libraries: `ar` archives of stable modules."""

from collections.abc import Sequence

from pnacl_build.abi.files.reader import read_stable, require_whole
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.link.resolution.table import defined_names
from pnacl_build.support.ar import pack, read_members
from pnacl_build.support.errors import PNaClError


class Archive:
    """Gives the first member that defines a symbol."""

    overridable = False

    def __init__(self, name: str, data: bytes) -> None:
        members = read_members(name, data).values()
        self.modules = [
            read_linkable(f"{name}({member})", contents) for member, contents in members
        ]
        self._providers: dict[str, StableModule] = {}
        for module in self.modules:
            for ref in defined_names(module):
                self._providers.setdefault(ref, module)

    def member(self, ref: str) -> StableModule | None:
        return self._providers.get(ref)


def make_archive(members: Sequence[tuple[str, bytes]]) -> bytes:
    """An archive of stable modules. It holds no folders, times or owners."""
    for name, contents in members:
        read_linkable(name, contents)
    return pack(members)


def read_linkable(name: str, data: bytes) -> StableModule:
    module = read_stable(name, data)
    require_whole(module)
    if module.notes.kind != "module":
        raise PNaClError("this is a linked program, not a module; link its modules instead", name)
    return module
