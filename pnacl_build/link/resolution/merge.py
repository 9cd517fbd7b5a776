"""Copies the live symbols into one program, under unique names."""

from collections.abc import Collection, Mapping
from copy import copy

from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable, Piece
from pnacl_build.abi.files.stable_bodies import relinked
from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.abi.notes import Alias, Notes
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable, suffixed
from pnacl_build.link.resolution.reach import Reach
from pnacl_build.link.resolution.roots import Roots
from pnacl_build.link.resolution.table import Binding, SymbolTable
from pnacl_build.support.errors import PNaClError


class Merger:
    """`reserved` are names that no symbol which is internal to its module may have."""

    def __init__(
        self, table: SymbolTable, reach: Reach, roots: Roots, reserved: Collection[str]
    ) -> None:
        self._table, self._reach, self._roots = table, reach, roots
        in_order = (symbol for module in table.modules for symbol in module.symbols.values())
        self._symbols = [symbol for symbol in in_order if symbol in reach.live]
        self.names = self._unique_names(reserved)
        # Stand-ins for addresses that are not a symbol's own, with what each is to become.
        self.places: dict[str, Address] = {}
        first = next(iter(table.modules)).notes
        self.program = StableModule(
            "the linked program",
            Notes(first.triple, first.int_bits, without=first.target.abi.without),
        )

    def merge(self, imported_callees: Mapping[Symbol, Binding]) -> StableModule:
        program, notes, roots = self.program, self.program.notes, self._roots
        notes.kind, notes.entry, notes.wasm_exports = "program", roots.entry, roots.wasm_exports
        notes.keep = [*dict.fromkeys(self.names[k.symbol] for k in roots.kept if k.symbol)]
        for section, members in roots.sections.items():
            notes.sections[section] = [self._name(member) for member in members]
        for symbol in self._symbols:
            program.add(self._copy(symbol))
            name, native = self.names[symbol], self._reach.live[symbol].native
            if isinstance(symbol, FunctionSymbol) and symbol.defined:
                origin = self._reach.live[symbol].file.notes
                for mark in sorted(origin.seen(symbol.ref)):
                    notes.partly.setdefault(mark, set()).add(name)
                if symbol.ref in origin.lines:
                    notes.lines[name] = origin.lines[symbol.ref]
                if origin.drops_handlers or symbol.ref in origin.without_handlers:
                    notes.without_handlers.add(name)
            if native and program.linkage(program.symbols[name]) != "internal":
                notes.native[name] = native
            if (callee := imported_callees.get(symbol)) and callee.symbol:
                notes.aliases[name] = Alias("call", self.names[callee.symbol], 0)
        for symbol in self._symbols:
            new, uses = program.symbols[self.names[symbol]], self._reach.uses[symbol]
            if isinstance(new, FlatVariable):
                new.pieces = [self._piece(symbol, piece) for piece in new.pieces]
                if words := self._reach.live[symbol].file.notes.distances.get(symbol.ref):
                    notes.distances[new.ref] = [(at, self._name(uses[base])) for at, base in words]
            elif isinstance(new, FunctionSymbol):
                spelled = {u: self._name(to) + "(" * u.endswith("(") for u, to in uses.items()}
                new.body = relinked(new.body, {u: n for u, n in spelled.items() if u != n})
        return program

    def _unique_names(self, reserved: Collection[str]) -> dict[Symbol, str]:
        """Exports and imports keep their names, then other globals, then internal symbols."""
        names = dict(self._roots.names)
        taken = set(names.values())
        last_suffix: dict[str, int] = {}
        for symbol in sorted(self._symbols, key=lambda s: (s.defined, s.is_local)):
            if symbol not in names:
                name = stem = "@anon" if symbol.ref[1].isdigit() else symbol.ref
                while name in taken or (symbol.is_local and name in reserved):
                    last_suffix[stem] = last_suffix.get(stem, 0) + 1
                    name = suffixed(stem, f".{last_suffix[stem]}")
                names[symbol] = name
                taken.add(name)
        return names

    def _copy(self, symbol: Symbol) -> Symbol:
        new, name = copy(symbol), self.names[symbol]
        winner = self._table.definitions.get(name)
        if not symbol.defined:
            linkage = self._import(symbol.ref)
        elif symbol in self._roots.names or (winner and winner.symbol is symbol):
            linkage = "external"
            if name not in self._roots.exports:
                self.program.notes.shared.add(name)
        else:
            linkage = "internal"
        new.ref = name
        set_linkage(new, linkage)
        return new

    def _import(self, ref: str) -> str:
        declarations = self._table.declarations.get(ref, [])
        named = {
            found.file.notes.wasm_imports[ref]: found.file.name
            for found in declarations
            if ref in found.file.notes.wasm_imports
        }
        if len(named) > 1:
            ways = " and ".join(f"as {'.'.join(name)} by {file}" for name, file in named.items())
            raise PNaClError(f"{readable(ref)} is imported {ways}; make them agree")
        if named:
            self.program.notes.wasm_imports[ref] = next(iter(named))
        return "extern_weak" if declarations and self._table.only_weakly_needed(ref) else "external"

    def _name(self, target: Binding) -> str:
        if target.symbol and not target.offset:
            return self.names[target.symbol]
        name = f"@pnacl.place.{len(self.places)}"
        base = self.program.symbols[self.names[target.symbol]] if target.symbol else None
        self.places[name] = Address(base, target.offset)
        self.program.add(FlatVariable(name, "global ", 0, "", defined=False))
        return name

    def _piece(self, variable: Symbol, piece: Piece) -> Piece:
        if not (isinstance(piece, Address) and piece.symbol):
            return piece
        target = self._reach.uses[variable][piece.symbol.ref]
        if isinstance(target.symbol, FlatVariable) and target.symbol.thread_local:
            raise PNaClError(
                f"{readable(variable.ref)} starts as the address of {readable(piece.symbol.ref)}, "
                f"which is thread-local in {target.file.name}; take the address at run time",
                self._reach.live[variable].file.name,
            )
        return piece._replace(symbol=self.program.symbols[self._name(target)])
