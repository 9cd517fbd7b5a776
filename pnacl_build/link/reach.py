"""Finds what a program needs, following every use from its roots to what the use resolves to."""

import re
from collections import deque
from collections.abc import Iterable

from pnacl_build.link.symbols import REF, StableFile, Symbol
from pnacl_build.link.table import Binding, SymbolTable
from pnacl_build.link.thunks import Thunks

_USE = re.compile(rf"{REF}\(?", re.ASCII)


class Reach:
    """A *use* is `@f` where the address is taken, and `@f(` where it is called."""

    def __init__(self, table: SymbolTable, thunks: Thunks, roots: Iterable[Binding]) -> None:
        self.live: dict[Symbol, Binding] = {}
        self.uses: dict[Symbol, dict[str, Binding]] = {}
        self.first_user: dict[Symbol, Symbol] = {}
        self._table, self._thunks = table, thunks
        self._resolved: dict[tuple[StableFile, str], Binding] = {}
        self._pending: deque[tuple[StableFile, Symbol]] = deque()
        for root in roots:
            self._mark(root, None)
        while self._pending:
            module, symbol = self._pending.popleft()
            uses = dict.fromkeys(_USE.findall(symbol.body or ""))
            self.uses[symbol] = {use: self._follow(module, use, symbol) for use in uses}
            if callee := thunks.imported_callees.get(symbol):
                self._mark(callee, self.first_user[symbol])

    def _follow(self, module: StableFile, use: str, user: Symbol) -> Binding:
        found = self._resolved.get((module, use))
        if found is None:
            ref = use.removesuffix("(")
            found = self._table.resolve(module, ref)
            if ref != use:
                found = self._thunks.callee(module, ref, found)
            self._resolved[module, use] = found
            self._mark(found, user)
        return found

    def _mark(self, binding: Binding, user: Symbol | None) -> None:
        symbol = binding.symbol
        if symbol and symbol not in self.live:
            self.live[symbol] = binding
            self._pending.append((binding.file, symbol))
            if user:
                self.first_user[symbol] = user
