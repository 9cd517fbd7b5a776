"""Words of data that the stable form cannot spell are put right when the program first runs.

One that holds a distance starts as the address of its far end. One of many that point into a long
table starts as an address in a small variable, whose type is short.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable, size_of
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.writing.symbol_writer import SymbolWriter
from pnacl_build.abi.writing.tables import MOST_USES
from pnacl_build.ir.building.builder import Builder, build_function
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import I32, VOID
from pnacl_build.passes.program.placement import call_first, only_once
from pnacl_build.support.errors import PNaClError


class _Fix(NamedTuple):
    variable: FlatVariable
    offset: int
    minus: Symbol
    plus: Symbol | None = None

    def build(self, b: Builder) -> None:
        place = b.offset(self.variable, self.offset)
        word = b.sub(b.load(I32, place), b.bits_of(self.minus))
        b.store(b.add(word, b.bits_of(self.plus)) if self.plus else word, place)


def run(program: StableModule) -> None:
    symbols, notes = program.symbols, program.notes
    fixes = [
        _Fix(variable, offset, symbols[base])
        for variable in program.variables()
        for offset, base in notes.distances.pop(variable.ref, ())
    ]
    reached = [*program.exports(), *notes.shared.intersection(notes.keep)]
    callers = {ref for ref in reached if isinstance(symbols.get(ref), FunctionSymbol)}
    started = FlatVariable("@pnacl.relocate.started", "internal global ", 1, ", align 1")
    if callers:
        fixes += _far_words(program, started)
    if not fixes:
        return
    if not callers:
        raise PNaClError(
            f"{readable(fixes[0].variable.ref)} holds the distance between two symbols, which is "
            "worked out when the program first runs; export a function too"
        )
    for fix in fixes:
        fix.variable.before = fix.variable.before.replace("constant ", "global ")
    started.pieces = [1]
    relocate = FunctionSymbol("@pnacl.relocate", Signature.of(VOID, ()), "internal ")
    for symbol in (started, relocate):
        if symbol.ref in symbols:  # an open program's own, when it is closed
            program.make_way(symbol.ref)
    program.add(started, relocate)
    function = Function(program, relocate)
    program.opened[relocate.ref] = build_function(
        function, partial(only_once, started, [fix.build for fix in fixes])
    )
    call_first(program, relocate, callers)


def _far_words(program: StableModule, anchor: Symbol) -> Iterator[_Fix]:
    writer = SymbolWriter(program)
    tables = set(filter(writer.is_long, program.variables()))
    words: dict[Symbol, list[tuple[FlatVariable, int, int, int]]] = defaultdict(list)
    for variable in program.variables() if tables else ():
        offset = 0
        for index, piece in enumerate([] if variable.thread_local else variable.pieces):
            if isinstance(piece, Address) and piece.symbol and piece.symbol in tables:
                words[piece.symbol].append((variable, index, offset, piece.addend))
            offset += size_of(piece)
    for table, found in words.items():
        for variable, index, offset, addend in found if len(found) > MOST_USES else ():
            variable.pieces[index] = Address(anchor, addend)
            yield _Fix(variable, offset, anchor, table)
