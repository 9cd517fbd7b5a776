"""A stable module or program. Its functions stay text until a pass opens them."""

from collections.abc import Collection, Iterable

from pnacl_build.abi import form, lines
from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files import stable_bodies
from pnacl_build.abi.notes import HEADER, LAYOUT, Notes, read_notes
from pnacl_build.abi.writing import tables
from pnacl_build.abi.writing.symbol_writer import SymbolWriter, function_header, linkage
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Goal, Module
from pnacl_build.ir.positions import Position
from pnacl_build.ir.symbols import FunctionSymbol, Symbol, Variable
from pnacl_build.ir.text import renamed, suffixed


class StableModule(Module):
    """A symbol in `notes.shared` is written as internal, but here it is external."""

    can_define_imports = True

    def __init__(self, name: str, notes: Notes, source: bytes = b"") -> None:
        super().__init__(LAYOUT, notes.triple)
        self.goal = Goal(notes.target)
        self.head = HEADER
        self.name = name  # for messages
        self.notes = notes
        self.source = source  # the file as it was read
        # The priority and the function of each entry, by table.
        self.structors: dict[str, list[tuple[int, str]]] = {ref: [] for ref in form.STRUCTORS}
        self.records: dict[str, tuple[tuple[str, str], ...]] = {}  # by function, for side outputs
        self.opened: dict[str, Function] = {}  # until the engine writes them back

    def add(self, *symbols: Symbol) -> None:
        self.symbols.update((symbol.ref, symbol) for symbol in symbols)

    def remove(self, refs: Iterable[str]) -> None:
        for ref in refs:
            del self.symbols[ref]
        self._forget_lines()

    def _forget_lines(self) -> None:
        """The readers remember which symbol each name meant."""
        self.syntax.constants.clear()
        vars(self).pop("shapes", None)

    def make_way(self, ref: str) -> str:
        """Gives a symbol another name, and returns that."""
        new = ref
        while new in self.symbols:
            new = suffixed(new, ".local")
        names = {ref: new}
        self.symbols[ref].ref = new
        in_order = list(self.symbols.values())
        self.symbols.clear()
        self.add(*in_order)
        self._forget_lines()
        for symbol in self.definitions():
            symbol.body = renamed(symbol.body, names)
        for entries in self.structors.values():
            entries[:] = [(priority, names.get(each, each)) for priority, each in entries]
        notes = read_notes(renamed(self.notes.text(), names))
        vars(self.notes).update(vars(notes), version=self.notes.version)
        return new

    def definitions(self) -> list[FunctionSymbol]:
        return [s for s in self.symbols.values() if isinstance(s, FunctionSymbol) and s.body]

    def variables(self) -> list[FlatVariable]:
        return [symbol for symbol in self.symbols.values() if isinstance(symbol, FlatVariable)]

    def exports(self) -> list[str]:
        return [r for r, s in self.symbols.items() if s.defined and self.linkage(s) != "internal"]

    def imports(self) -> list[str]:
        """Neither the form's own intrinsics nor other signatures of an import count."""
        undefined = (ref for ref, symbol in self.symbols.items() if not symbol.defined)
        return [r for r in undefined if not r.startswith("@llvm.") and r not in self.notes.aliases]

    def open(self, symbol: FunctionSymbol) -> Function:
        """The function, to be edited."""
        if symbol.ref not in self.opened:
            self.opened[symbol.ref] = self.read(symbol)
        return self.opened[symbol.ref]

    def read(self, symbol: FunctionSymbol) -> Function:
        """A copy of the function, which is not written back."""
        function = stable_bodies.read_body(self, symbol, "unaligned" in self.notes.without)
        return self.located(function)

    def located(self, function: Function) -> Function:
        """An instruction with a position gets a `!dbg` node, as it had in the source."""
        if words := self.notes.lines.get(function.symbol.ref):
            instructions = list(function.instructions())
            positions = lines.one_by_one(words, len(instructions))
            nodes: dict[Position | None, str] = {None: ""}
            for found, position in zip(instructions, positions, strict=False):
                if position and position not in nodes:
                    self.positions[node := f"!{len(self.positions)}"] = position
                    nodes[position] = f", !dbg {node}"
                found.metadata = nodes[position]
        return function

    def uses(self, symbol: Symbol) -> list[str]:
        """`@f` for each address that it takes or holds, and `@f(` for each function called."""
        if isinstance(symbol, FunctionSymbol):
            return stable_bodies.uses(symbol)
        pieces = symbol.pieces if isinstance(symbol, FlatVariable) else []
        held = [piece.symbol.ref for piece in pieces if isinstance(piece, Address) and piece.symbol]
        return [*dict.fromkeys(held + [ref for _, ref in self.notes.distances.get(symbol.ref, ())])]

    def named_by(self, symbol: Symbol) -> list[str]:
        return [use.removesuffix("(") for use in self.uses(symbol)]

    def users_of(self, refs: Collection[str]) -> list[FunctionSymbol]:
        """The functions that name any of these symbols."""
        wanted = set(refs)
        functions = self.definitions() if wanted else []
        return [symbol for symbol in functions if not wanted.isdisjoint(self.named_by(symbol))]

    def linkage(self, symbol: Symbol) -> str:
        """As it is written."""
        return "internal" if symbol.ref in self.notes.shared else symbol.linkage

    def text(self, draft: bool = False) -> str:
        """The file, in plain form. A `draft`, which is only to be read again, has short types."""
        return self.notes.text() + self.part(self.symbols.values(), draft)

    def part(self, symbols: Collection[Symbol], draft: bool = False) -> str:
        """The target and these symbols: variables, declarations, then definitions."""
        writer = SymbolWriter(self)
        variables, declarations, functions = list[str](), list[str](), list[str]()
        types = {}
        for symbol in symbols:
            types[symbol.ref] = writer.type(symbol)
            linked = "internal " if symbol.ref in self.notes.shared else linkage(symbol)
            if not symbol.defined:
                is_data = isinstance(symbol, Variable)
                (variables if is_data else declarations).append(writer.declaration(symbol))
            elif isinstance(symbol, Variable):
                variables.append(writer.definition(symbol, linked))
            elif isinstance(symbol, FunctionSymbol):
                header = function_header(symbol.ref, symbol.signature, symbol.parameter_refs)
                functions.append(f"define {linked}{header} {{{symbol.body}}}\n")
        variables += writer.structor_tables(self.structors)
        code = stable_bodies.with_types("\n".join(functions), types)
        (data, code), added = tables.spelled(
            writer, () if draft else symbols, ["".join(variables), code]
        )
        return "\n".join(
            filter(None, [HEADER, "".join([data, *added]), "".join(declarations), code])
        )


def set_linkage(symbol: Symbol, linkage: str) -> None:
    rest = symbol.before.removeprefix(f"{symbol.linkage} ")
    is_stated = linkage != "external" or (isinstance(symbol, Variable) and not symbol.defined)
    symbol.linkage, symbol.before = linkage, f"{linkage} " * is_stated + rest
