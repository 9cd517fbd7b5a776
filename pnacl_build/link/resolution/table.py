"""Symbol resolution: which definition each name means, and which library members are needed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.reader import declared
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable
from pnacl_build.support.errors import PNaClError

_UNDEFINED, _OVERRIDABLE_WEAK, _OVERRIDABLE, _DISCARDED, _WEAK, _COMMON, _STRONG = range(7)
_RANKS = {"external": _STRONG, "common": _COMMON}


class Binding(NamedTuple):
    """An address: `offset` past a definition or an import of `file`, or past zero."""

    file: StableModule
    symbol: Symbol | None
    offset: int = 0
    native: str | None = None  # a function's signature before lowering, where it was recorded


class Library(Protocol):
    overridable: bool  # whether its definitions give way to the user's, and never clash

    def member(self, ref: str) -> StableModule | None:
        """The member that defines `ref`; the same object each time."""


def defined_names(module: StableModule) -> dict[str, str]:
    """The linkage of each name that `module` offers to others."""
    linkages = {ref: symbol.linkage for ref, symbol in module.symbols.items() if symbol.defined}
    linkages |= {ref: alias.linkage for ref, alias in module.notes.aliases.items()}
    return {ref: how for ref, how in linkages.items() if how not in ("internal", "call")}


def own_binding(module: StableModule, ref: str) -> Binding:
    """What `module` itself says that `ref` is."""
    return Binding(module, declared(module, ref), 0, module.notes.native.get(ref))


class SymbolTable:
    def __init__(self, prepare: Callable[[StableModule], None] = lambda module: None) -> None:
        """`prepare` may change each module before its symbols are entered."""
        self._prepare = prepare
        self.modules: dict[StableModule, None] = {}  # in link order
        self.definitions: dict[str, Binding] = {}
        self.declarations: dict[str, list[Binding]] = {}
        self._comdats: dict[str, StableModule] = {}  # where each is kept from
        self._discarded: set[tuple[StableModule, str]] = set()  # the members of other copies
        self._ranks: dict[str, int] = {}
        self._best: dict[str, Binding] = {}  # of the declarations
        self._unsearched: deque[StableModule] = deque()

    def add(self, module: StableModule, *, overridable: bool = False) -> None:
        if self.modules:
            _require_same_abi(next(iter(self.modules)), module)
        self._prepare(module)
        self.modules[module] = None
        self._unsearched.append(module)
        for name, comdat in module.notes.comdats.items():
            if (first := self._comdats.setdefault(name, module)) is not module:
                _require_same_comdat(name, first, module)
                self._discarded.update((module, ref) for ref in comdat.members)
        for ref, linkage in defined_names(module).items():
            rank = _DISCARDED if (module, ref) in self._discarded else _RANKS.get(linkage, _WEAK)
            if overridable:
                rank = _OVERRIDABLE_WEAK if rank <= _WEAK else _OVERRIDABLE
            self._offer(ref, rank, _definition(module, ref))
        for ref, symbol in module.symbols.items():
            if not symbol.defined and ref not in module.notes.aliases:
                found = own_binding(module, ref)
                self.declarations.setdefault(ref, []).append(found)
                self._best[ref] = max(self._best.get(ref, found), found, key=_detail)

    def pull(self, libraries: Sequence[Library], wanted: Iterable[str] = ()) -> None:
        """Adds the members that define `wanted` and whatever is undefined, until none is left."""
        for ref in wanted:
            self._pull(libraries, ref)
        while libraries and self._unsearched:
            for ref in _needs(self._unsearched.popleft()):
                self._pull(libraries, ref)

    def bind(self, ref: str, binding: Binding) -> None:
        """Makes `ref` mean `binding`, whatever the modules say."""
        self.definitions[ref], self._ranks[ref] = binding, _STRONG

    def knows(self, ref: str) -> bool:
        return ref in self.definitions or ref in self.declarations

    def undefined(self) -> list[str]:
        return [ref for ref in self.declarations if ref not in self.definitions]

    def lookup(self, ref: str) -> Binding:
        """The winning definition of a known name, or else its best declaration."""
        if ref not in self.definitions:
            return self._best[ref]
        found = self.definitions[ref]
        # An alias of one copy of a one-definition-rule symbol means the copy that is kept.
        if ref in found.file.notes.aliases and found.symbol and _is_copy(found):
            kept = self.definitions[found.symbol.ref]
            if found.symbol.ref != ref and _is_copy(kept):
                return kept._replace(offset=kept.offset + found.offset)
        return found

    def resolve(self, module: StableModule, ref: str) -> Binding:
        """What `ref` means where `module` uses it."""
        alias = module.notes.aliases.get(ref)
        if alias and alias.linkage == "internal":
            return _definition(module, ref)
        if alias and alias.linkage != "call" and ref in self.definitions:
            return self.lookup(ref)
        ref = alias.target if alias else ref
        own = own_binding(module, ref)
        shared = module.symbols[ref].linkage != "internal" and self.knows(ref)
        return self.lookup(ref) if shared else own

    def is_discarded(self, module: StableModule, ref: str) -> bool:
        """Whether it is in a comdat of which another module's copy is kept."""
        return (module, ref) in self._discarded

    def is_kept(self, module: StableModule, ref: str) -> bool:
        """Whether this module's definition is the one that the program has."""
        return not self.is_discarded(module, ref) and self.resolve(module, ref).file is module

    def only_weakly_needed(self, ref: str) -> bool:
        return all(
            found.symbol and found.symbol.linkage == "extern_weak"
            for found in self.declarations[ref]
        )

    def _offer(self, ref: str, rank: int, new: Binding) -> None:
        held = self._ranks.get(ref, _UNDEFINED)
        if rank > held:
            self.definitions[ref], self._ranks[ref] = new, rank
        elif rank == held == _STRONG:
            raise PNaClError(
                f"{readable(ref)} is defined in both {self.definitions[ref].file.name} and "
                f"{new.file.name}; remove one definition, or make it static or weak"
            )
        elif rank == held == _COMMON:
            self.definitions[ref] = _larger(self.definitions[ref], new)

    def _pull(self, libraries: Sequence[Library], ref: str) -> None:
        """What a C library member brought along does not hide a user's library."""
        for library in libraries:
            enough = _OVERRIDABLE_WEAK if library.overridable else _WEAK
            if self._ranks.get(ref, _UNDEFINED) >= enough:
                return
            member = library.member(ref)
            if member and member not in self.modules:
                self.add(member, overridable=library.overridable)


def _definition(module: StableModule, ref: str) -> Binding:
    alias = module.notes.aliases.get(ref)
    if alias is None:
        return own_binding(module, ref)
    target, forwarder = own_binding(module, alias.target), module.symbols.get(ref)
    if isinstance(forwarder, FunctionSymbol) and not (
        isinstance(target.symbol, FunctionSymbol) and target.symbol.signature is forwarder.signature
    ):
        return own_binding(module, ref)
    return target._replace(
        offset=alias.offset, native=target.native or module.notes.native.get(ref)
    )


def _is_copy(definition: Binding) -> bool:
    return definition.symbol is not None and definition.symbol.linkage.endswith("_odr")


def _needs(module: StableModule) -> Iterator[str]:
    """As in native linkers, a weak reference pulls nothing, and one from dead code does."""
    used = {ref for symbol in module.symbols.values() for ref in module.named_by(symbol)}
    used.update(ref for entries in module.structors.values() for _, ref in entries)
    for ref, symbol in module.symbols.items():
        if ref in used and not symbol.defined:
            alias = module.notes.aliases.get(ref)
            meant = alias.target if alias and alias.linkage in ("call", "internal") else ref
            if module.symbols.get(meant, symbol).linkage != "extern_weak":
                yield meant


def _detail(declaration: Binding) -> tuple[int, ...]:
    """Orders declarations of one name by how much they tell; a prototype tells most."""
    if isinstance(declaration.symbol, FlatVariable):
        return (0, declaration.symbol.thread_local, declaration.symbol.size)
    return (1, not (declaration.native or "").endswith("(...)"))


def _larger(first: Binding, second: Binding) -> Binding:
    """Common variables merge into the largest, with the strictest alignment."""
    one, other = first.symbol, second.symbol
    if not (isinstance(one, FlatVariable) and isinstance(other, FlatVariable)):
        return first
    one.after = other.after = f", align {max(one.align or 1, other.align or 1)}"
    return second if other.size > one.size else first


def _require_same_comdat(name: str, first: StableModule, other: StableModule) -> None:
    """The first copy is kept, which all kinds but `any` allow only if the sizes agree."""

    def size(module: StableModule) -> int:
        members = map(module.symbols.get, module.notes.comdats[name].members)
        return sum(member.size for member in members if isinstance(member, FlatVariable))

    if other.notes.comdats[name].kind != "any" and size(first) != size(other):
        raise PNaClError(
            f"the comdat {name!r} has one size in {first.name} and another in {other.name}; "
            "compile both with the same options"
        )


def _require_same_abi(first: StableModule, other: StableModule) -> None:
    one, two = first.notes, other.notes
    if one.int_bits != two.int_bits:
        raise PNaClError(
            f"{first.name} has the integer limit {one.int_bits} and {other.name} has "
            f"{two.int_bits}; lower both with the same --int-bits (PNACL_INT_BITS)"
        )
    if one.triple != two.triple and not (is_wasm32(one.triple) and is_wasm32(two.triple)):
        raise PNaClError(
            f"{first.name} has the source triple '{one.triple}' and {other.name} has "
            f"'{two.triple}'; compile both for the same target"
        )
