"""Code that the linker writes, as one more module of the link."""

from collections.abc import Callable

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import Notes
from pnacl_build.ir.building.builder import build_function
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.values import Value
from pnacl_build.link.resolution.table import Binding, SymbolTable


class Generated:
    def __init__(self, name: str, table: SymbolTable) -> None:
        first = next(iter(table.modules)).notes
        self.module = StableModule(
            name, Notes(first.triple, first.int_bits, without=first.target.abi.without)
        )
        self._table = table
        table.add(self.module)

    def name(
        self, target: Binding, signature: Signature, native: str | None = None
    ) -> FunctionSymbol:
        """What to call, with this signature, to reach `target` wherever it is defined."""
        declaration = FunctionSymbol(f"@pnacl.bound.{len(self._table.definitions)}", signature)
        self.module.add(declaration)
        self.module.notes.native[declaration.ref] = native or signature.text
        self._table.bind(declaration.ref, target)
        return declaration

    def define(self, ref: str, signature: Signature, build: Callable[..., Value | None]) -> Binding:
        """An internal function, whose body `build(builder, *parameters)` makes."""
        from pnacl_build.engine.edits import write_back

        if ref in self.module.symbols:
            ref += f".{len(self.module.symbols)}"
        symbol = FunctionSymbol(ref, signature, "internal ")
        self.module.add(symbol)
        self.module.opened[ref] = build_function(Function(self.module, symbol), build)
        write_back(self.module)
        return Binding(self.module, symbol, 0, signature.text)

    def zeros(self, ref: str, size: int) -> FlatVariable:
        variable = FlatVariable(ref, "internal global ", size, f", align {size}")
        variable.pieces = [size]
        self.module.add(variable)
        return variable
