"""Writes the stable form of variables and declarations, and knows each symbol's stable type."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from pnacl_build.abi import convention, data, form
from pnacl_build.abi.addresses import Address, function_behind
from pnacl_build.abi.form import function_type
from pnacl_build.ir.constants import to_signed
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import Helper, Structor, Symbol, Variable
from pnacl_build.ir.types import braces
from pnacl_build.support.errors import PNaClError

SHORT_TYPE = "[0 x i8]"  # stands for that of a table of more than this many pieces; see `tables`
_MOST_PIECES = 256


def linkage(symbol: Symbol) -> str:
    """With a trailing space, or empty for the default."""
    if isinstance(symbol, Helper) and not isinstance(symbol, Structor):
        return "linkonce_odr "  # so that a program keeps one copy
    if symbol.is_local:
        return "internal "
    return "" if symbol.linkage in ("external", "available_externally") else symbol.linkage + " "


def function_header(ref: str, signature: Signature, names: Iterable[str]) -> str:
    """`i32 @f(i32 %n)`."""
    pairs = zip(signature.parameters, names, strict=True)
    parameters = ", ".join([f"{form.spelled(described.type)} {name}" for described, name in pairs])
    return f"{form.spelled(signature.result.type)} {ref}({parameters})"


class SymbolWriter:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._types: dict[Symbol, str] = {}
        self._full_types: dict[Symbol, str] = {}
        self.bases: dict[Variable, list[tuple[int, Symbol]]] = {}  # of the distances in each
        self._pieces: dict[Variable, list[data.Piece]] = {}

    def signature(self, symbol: Symbol) -> Signature | None:
        """The lowered signature of a function, or of an alias of one."""
        function = function_behind(self.module, symbol)
        return convention.lowered(function.signature, self.module.goal.target) if function else None

    def type(self, symbol: Symbol) -> str:
        """What the symbol points to."""
        if symbol not in self._types:
            self._types[symbol] = SHORT_TYPE if self.is_long(symbol) else self._type(symbol)
        return self._types[symbol]

    def full_type(self, symbol: Symbol) -> str:
        if symbol not in self._full_types:
            self._full_types[symbol] = self._type(symbol)
        return self._full_types[symbol]

    def is_long(self, symbol: Symbol) -> bool:
        return (
            isinstance(symbol, Variable)
            and not (symbol.is_imported or symbol.ref.startswith("@llvm."))
            and symbol.ref in self.module.symbols  # one that a pass adds is spelled in full
            and symbol.may_hold_addresses
            and len(self._flattened(symbol)) > _MOST_PIECES
        )

    def _type(self, symbol: Symbol) -> str:
        if symbol.ref.startswith("@llvm."):
            return ""
        if not isinstance(symbol, Variable):
            signature = self.signature(symbol)
            return function_type(signature) if signature else "[0 x i8]"
        size = (
            0 if symbol.value_type.kind == "other" else self.module.layout.size(symbol.value_type)
        )
        if symbol.is_imported or (size < data.LONG_RUN and not symbol.may_hold_addresses):
            return f"[{size} x i8]"
        return _packed([_piece_type(piece) for piece in self._flattened(symbol)])

    def flatten_all(self) -> None:
        """Does now what writing the variables needs. Errors wait until then."""
        for symbol in self.module.symbols.values():
            if isinstance(symbol, Variable) and symbol.defined and symbol.ref[:6] != "@llvm.":
                with suppress(PNaClError):
                    self._flattened(symbol)

    def _flattened(self, variable: Variable) -> list[data.Piece]:
        if isinstance(variable, data.FlatVariable):
            return variable.pieces
        if variable not in self._pieces:
            assert variable.initializer
            bases = self.bases[variable] = []
            self._pieces[variable] = data.flatten(self.module, variable.initializer, bases)
        return self._pieces[variable]

    def declaration(self, symbol: Symbol) -> str:
        """The symbol as an import."""
        if symbol.ref in form.intrinsics(self.module.goal.int_bits):
            return form.declaration(symbol.ref, self.module.goal.int_bits) + "\n"
        weak = "extern_weak " * (symbol.linkage == "extern_weak")
        if self.signature(symbol):
            result, _, parameters = self.type(symbol).partition(" ")
            return f"declare {weak}{result} {symbol.ref}{parameters}\n"
        return self._variable(symbol, weak or "external ", self.type(symbol))

    def definition(self, variable: Variable, linked: str | None = None) -> str:
        values = [f"{_piece_type(p)} {self._piece(p)}" for p in self._flattened(variable)]
        value = values[0] if len(values) == 1 else f"{self.full_type(variable)} {_packed(values)}"
        return self._variable(variable, linkage(variable) if linked is None else linked, value)

    def structor_tables(self, tables: Mapping[str, list[tuple[int, str]]]) -> Iterator[str]:
        for table, entries in tables.items():
            type = form.STRUCTOR_TYPE
            rows = [f"{type} {{ i32 {rank}, void ()* {ref}, i8* null }}" for rank, ref in entries]
            if rows:
                yield f"{table} = appending global [{len(rows)} x {type}] [{', '.join(rows)}]\n"

    def _variable(self, symbol: Symbol, linked: str, value: str) -> str:
        kind, align = "global", 1
        if isinstance(symbol, Variable):
            kind = "constant" if symbol.constant else "global"
            layout, type = self.module.layout, symbol.value_type
            implied = layout.alignment if symbol.is_imported else layout.preferred_alignment
            align = symbol.align or (1 if type.kind == "other" else implied(type))
        local = "thread_local " * ("thread_local" in symbol.before)
        return f"{symbol.ref} = {linked}{local}{kind} {value}, align {align}\n"

    def _piece(self, piece: data.Piece) -> str:
        if not isinstance(piece, Address):
            return "zeroinitializer" if isinstance(piece, int) else piece.ref
        assert piece.symbol
        return self.address(piece.symbol, to_signed(piece.addend % (1 << 32), 32))

    def address(self, symbol: Symbol, addend: int) -> str:
        address = f"ptrtoint ({self.type(symbol)}* {symbol.ref} to i32)"
        return f"add (i32 {address}, i32 {addend})" if addend else address


def _piece_type(piece: data.Piece) -> str:
    return "i32" if isinstance(piece, Address) else f"[{data.size_of(piece)} x i8]"


def _packed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else braces(items, packed=True)
