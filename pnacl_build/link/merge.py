"""Copies the live symbols into one program, under unique names and with each use respelled."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pnacl_build.abi.notes import Alias, Notes
from pnacl_build.ir.text import readable, suffixed
from pnacl_build.link import data
from pnacl_build.link.reach import Reach
from pnacl_build.link.symbols import ADDRESS, REF, Function, StableFile, Symbol, Variable
from pnacl_build.link.table import Binding, SymbolTable
from pnacl_build.support.errors import PNaClError

_USE = re.compile(rf"({REF})(\(?)", re.ASCII)


class Merger:
    def __init__(self, table: SymbolTable, reach: Reach, exports: Mapping[Symbol, str]) -> None:
        self._table, self._reach, self._exports = table, reach, exports
        in_order = (symbol for module in table.modules for symbol in module.symbols.values())
        self._symbols = [symbol for symbol in in_order if symbol in reach.live]
        self.names = self._unique_names()
        # A variable's type changes when an address in it turns out to be a number.
        self._pieces = {
            symbol: [self._piece(symbol, part) for part in data.pieces(symbol)]
            for symbol in self._symbols
            if isinstance(symbol, Variable) and reach.uses[symbol]
        }
        self._types = {
            name: data.data_type(self._pieces[symbol]) if symbol in self._pieces else symbol.type
            for symbol, name in self.names.items()
        }

    def program(self, notes: Notes, imported_callees: Mapping[Symbol, Binding]) -> StableFile:
        program = StableFile("the linked program", notes)
        for symbol in self._symbols:
            name, native = self.names[symbol], self._reach.live[symbol].native
            copy = self._definition(symbol) if symbol.defined else self._import(symbol, notes)
            program.add(copy)
            if native and copy.linkage != "internal":
                notes.native[name] = native
            if (callee := imported_callees.get(symbol)) and callee.symbol:
                notes.aliases[name] = Alias("call", self.names[callee.symbol], 0)
        return program

    def _unique_names(self) -> dict[Symbol, str]:
        """Exports and imports keep their names, then other globals, then internal symbols."""
        names = dict(self._exports)
        taken = set(names.values())
        last_suffix: dict[str, int] = {}
        for symbol in sorted(self._symbols, key=lambda s: (s.defined, s.linkage == "internal")):
            if symbol not in names:
                name = stem = "@anon" if symbol.ref[1].isdigit() else symbol.ref
                while name in taken:
                    last_suffix[stem] = last_suffix.get(stem, 0) + 1
                    name = suffixed(stem, f".{last_suffix[stem]}")
                names[symbol] = name
                taken.add(name)
        return names

    def _import(self, symbol: Symbol, notes: Notes) -> Symbol:
        declarations = self._table.declarations.get(symbol.ref, [])
        named = {
            found.file.notes.wasm_imports[symbol.ref]: found.file.name
            for found in declarations
            if symbol.ref in found.file.notes.wasm_imports
        }
        if len(named) > 1:
            ways = " and ".join(f"as {'.'.join(name)} by {file}" for name, file in named.items())
            raise PNaClError(f"{readable(symbol.ref)} is imported {ways}; make them agree")
        if named:
            notes.wasm_imports[symbol.ref] = next(iter(named))
        weak = bool(declarations) and self._table.only_weakly_needed(symbol.ref)
        return replace(
            symbol, ref=self.names[symbol], linkage="extern_weak" if weak else "external"
        )

    def _definition(self, symbol: Symbol) -> Symbol:
        name = self.names[symbol]
        copy = replace(
            symbol, ref=name, linkage="external" if symbol in self._exports else "internal"
        )
        if isinstance(copy, Function):
            copy.body = self._code(symbol)
        elif symbol in self._pieces:
            copy.type = self._types[name]
            copy.body = data.initialiser(self._pieces[symbol], self._types.__getitem__)
        return copy

    def _piece(self, variable: Variable, part: data.Piece) -> data.Piece:
        if isinstance(part, data.Bytes):
            return part
        target = self._reach.uses[variable][part.ref]
        if target.symbol is None:
            return data.word(target.offset + part.addend)
        if isinstance(target.symbol, Variable) and target.symbol.thread_local:
            raise PNaClError(
                f"{readable(variable.ref)} starts as the address of {readable(part.ref)}, "
                f"which is thread-local in {target.file.name}; take the address at run time",
                self._reach.live[variable].file.name,
            )
        return data.Address(self.names[target.symbol], target.offset + part.addend)

    def _code(self, function: Symbol) -> str:
        module = self._reach.live[function].file
        changed = {
            use: target
            for use, target in self._reach.uses[function].items()
            if not self._same_spelling(module, use, target)
        }
        if not changed:
            return function.body or ""
        lines = (function.body or "").split("\n")
        for number, line in enumerate(lines):
            if "@" in line and (use := _USE.search(line)) and use[0] in changed:
                lines[number] = self._line(module, use, changed[use[0]], number)
        return "\n".join(lines)

    def _same_spelling(self, module: StableFile, use: str, target: Binding) -> bool:
        ref = use.removesuffix("(")
        return (
            target.symbol is not None
            and target.offset == 0
            and self.names[target.symbol] == ref
            and (use != ref or self._types[ref] == module.symbols[ref].type)
        )

    def _line(self, module: StableFile, use: re.Match[str], target: Binding, number: int) -> str:
        line, offset = use.string, data.signed(target.offset)
        if use[2] and target.symbol:
            return line[: use.start()] + self.names[target.symbol] + line[use.end(1) :]
        address = ADDRESS.search(line)
        if address is None:
            raise PNaClError(
                f"{readable(use[1])} is used other than by `call` or `ptrtoint`, which lowering "
                "never writes; lower the source again",
                module.name,
            )
        if target.symbol is None:
            return f"  {address[1]} = add i32 {offset}, 0"
        name = self.names[target.symbol]
        cast = f"ptrtoint {self._types[name]}* {name} to i32"
        if not offset:
            return f"  {address[1]} = {cast}"
        base = f"%pnacl.base.{number}"
        return f"  {base} = {cast}\n  {address[1]} = add i32 {base}, {offset}"
