"""Works out what goes into a link, following LIBS as the host's linker would."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from SCons.Node.FS import find_file
from SCons.Scanner import FindPathDirs
from SCons.Util import adjustixes, flatten

from pnacl_build.link.resolution import library_names
from pnacl_build.plugins.options import names
from pnacl_build.scons import flags, variables
from pnacl_build.scons.host import nodes
from pnacl_build.scons.host.link_line import LIBS, LINKED, SOURCES, LinkLine
from pnacl_build.scons.host.nodes import Kind
from pnacl_build.support.errors import PNaClError

_library_path = FindPathDirs("LIBPATH")


class Search:
    """The libraries that one target names, and where they are looked for."""

    def __init__(self, target: Any) -> None:
        self.target, self.env = target, target.env
        self.folders = [*_library_path(self.env, target.cwd, [target], target.sources)]

    def named(self) -> Iterator[Any]:
        for library in filter(None, flatten(self.env.get("LIBS") or [])):
            yield from self.env.subst(library).split() if isinstance(library, str) else [library]

    def stable(self, name: str) -> Any:
        return find_file(library_names.file_name(name), tuple(self.folders))

    def for_the_host(self, name: str, static: bool = False) -> Any:
        kinds = ["LIB"] if static or name.endswith(".a") else ["SHLIB", "LIB"]
        affixes = [(self.env.subst(f"${k}PREFIX"), self.env.subst(f"${k}SUFFIX")) for k in kinds]
        files = [name[1:]] if name[0] == ":" else [adjustixes(name, *each) for each in affixes]
        found = (find_file(file, (folder,)) for folder in self.folders for file in files)
        return next((nodes.original(node) for node in found if node), None)


class Inputs:
    """What a PNaClLink target is made of. The host's nodes in it stand for their twins."""

    def __init__(self, target: Any) -> None:
        self._loaded: list[Any] = []  # shared libraries' objects, whose constructors run first
        self._own: list[Any] = []
        self.libraries: list[Any] = []
        self._seen: set[Any] = set()  # programs, shared libraries, and the names in their LIBS
        self._exports = names(variables.expanded(target.env, target.env.get("PNACL_EXPORTS") or ()))
        self._ignored = flags.ignored(target.env)
        sources = [nodes.original(source) for source in target.sources]
        # LIBS in the call stands in for the libraries that have no twin.
        self._substituted = "LIBS" in variables.given_in_call(target.env)
        kinds = {nodes.kind_of(source) for source in sources}
        for source in sources:
            self._add(source, whole=kinds == {Kind.STATIC_LIBRARY})
        search = Search(target)
        if self._substituted or kinds.isdisjoint(LINKED):
            followed, self.libraries = self.libraries, []
            for library in search.named():
                self._add_library(_for_our_link(library, search))
            self.libraries = [*self.libraries, *followed]
        else:  # the environment's LIBS is for the host's programs, which have their own say
            unseen = (n for n in search.named() if isinstance(n, str) and n not in self._seen)
            found = filter(None, map(search.stable, unseen))
            self.libraries += [node for node in found if node.name.endswith(library_names.SUFFIX)]

    @property
    def modules(self) -> list[Any]:
        return [*self._loaded, *self._own]

    def _add(self, node: Any, whole: bool = False, into: list[Any] | None = None) -> None:
        kind, into = nodes.kind_of(node), self._own if into is None else into
        if kind in LINKED:
            self._add_linked(node, self._own if kind is Kind.PROGRAM else self._loaded)
        elif kind is Kind.STATIC_LIBRARY and not whole:
            self.libraries.append(node)
        else:
            into += nodes.objects(node) if kind else [node]

    def _add_library(self, node: Any, whole: bool = False, into: list[Any] | None = None) -> None:
        if node and nodes.kind_of(node):
            self._add(node, whole, into)
        elif node:
            self.libraries.append(node)

    def _add_linked(self, node: Any, into: list[Any]) -> None:
        if node in self._seen:
            return
        self._seen.add(node)
        search, own = Search(node), list[Any]()
        line = LinkLine(node, self._exports, [*self._ignored, *flags.ignored(node.env)])
        search.folders[:0] = line.folders
        for what, whole, static in line.items:
            if what == SOURCES:
                for part in nodes.parts(node):
                    self._add(part, whole, own)
                continue
            for library in search.named() if what == LIBS else [what]:
                self._seen.update([library] if isinstance(library, str) else [])
                with suppress(*[PNaClError] * self._substituted):
                    self._add_library(_for_the_hosts_link(library, search, static), whole, own)
        into += own


def _for_our_link(library: Any, search: Search) -> Any:
    """A library in the LIBS of PNaClLink itself. None: the run time supplies it."""
    if not isinstance(library, str):
        return nodes.original(library)
    if stable := search.stable(library):
        return nodes.original(stable)
    if library in library_names.PART_OF_THE_RUNTIME:
        return None
    if (host := search.for_the_host(library)) and nodes.kind_of(host):
        return host
    error = library_names.not_found(library, [str(folder) for folder in search.folders])
    raise PNaClError(f"{error}, or if {library} is for the host alone, give this call its own LIBS")


def _for_the_hosts_link(library: Any, search: Search, static: bool) -> Any:
    """A library in the LIBS of a program or a shared library. None: the run time supplies it."""
    is_name = isinstance(library, str)
    host = search.for_the_host(library, static) if is_name else nodes.original(library)
    has_twin = host and nodes.kind_of(host)
    stable = is_name and not library.endswith(".a") and search.stable(library)
    # A stable library that this build does not make may be left from an earlier one.
    if stable and (stable.has_builder() or not has_twin):
        return stable
    if has_twin:
        nodes.objects(host)
        return host
    if is_name and library in library_names.PART_OF_THE_RUNTIME:
        return None
    system = f"{search.target} needs the system library {library}, which has no stable twin"
    raise PNaClError(
        f"{nodes.prebuilt(host, search.target) if host else system}; "
        "give PNaClLink LIBS=[...] with the libraries to use in its place, which may be none"
    )
