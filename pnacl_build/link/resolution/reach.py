"""Finds what a program needs, following every use from its roots to what the use resolves to."""

from collections.abc import Iterable

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.symbols import Symbol
from pnacl_build.link.glue.thunks import Thunks
from pnacl_build.link.resolution.table import Binding, SymbolTable


class Reach:
    """A *use* is `@f` where the address is taken, and `@f(` where it is called."""

    def __init__(self, table: SymbolTable, thunks: Thunks, roots: Iterable[Binding]) -> None:
        self.live: dict[Symbol, Binding] = {}
        self.uses: dict[Symbol, dict[str, Binding]] = {}
        self._table, self._thunks = table, thunks
        self._resolved: dict[tuple[StableModule, str], Binding] = {}
        pending = list(roots)
        for binding in pending:
            module, symbol = binding.file, binding.symbol
            if symbol and self.live.setdefault(symbol, binding) and symbol not in self.uses:
                self.uses[symbol] = {use: self._follow(module, use) for use in module.uses(symbol)}
                pending += self.uses[symbol].values()
                pending += filter(None, [thunks.imported_callees.get(symbol)])

    def _follow(self, module: StableModule, use: str) -> Binding:
        found = self._resolved.get((module, use))
        if found is None:
            ref = use.removesuffix("(")
            found = self._table.resolve(module, ref)
            if ref != use:
                found = self._thunks.callee(module, ref, found)
            self._resolved[module, use] = found
        return found
