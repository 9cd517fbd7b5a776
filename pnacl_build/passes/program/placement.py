"""Moving symbols: gathering variables into one, and sending their uses to the new place."""

from collections.abc import Callable, Collection, Mapping, Sequence

from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable, Piece, literal
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import I8, PTR
from pnacl_build.ir.values import Value


def gathered(ref: str, variables: Sequence[FlatVariable]) -> tuple[FlatVariable, dict[str, int]]:
    """One internal variable that holds these in order, and the offset of each."""
    pieces: list[Piece] = []
    offsets, size = {}, 0
    for variable in variables:
        if padding := -size % (variable.align or 1):
            pieces.append(padding)
        pieces += variable.pieces
        offsets[variable.ref] = size + padding
        size += padding + variable.size
    align = max((variable.align or 1 for variable in variables), default=4)
    whole = FlatVariable(ref, "internal global ", size if pieces else 4, f", align {align}")
    whole.pieces = pieces or [4]
    return whole, offsets


def replace_in_code(
    program: StableModule, refs: Collection[str], address: Callable[[Builder, str], Value]
) -> None:
    """The symbols go. A function that named one computes its `address` on entry instead."""
    for user in program.users_of(refs):
        function = program.open(user)
        b = Builder(function)
        used = [ref for ref in program.named_by(user) if ref in refs]
        function.replace_uses({program.symbols[ref]: address(b, ref) for ref in used})
        function.blocks[0].instructions[:0] = b.out
    program.remove(refs)
    program.notes.keep = [ref for ref in program.notes.keep if ref in program.symbols]


def redirect(program: StableModule, places: Mapping[str, Address]) -> None:
    """Each of these symbols becomes a place in another, or a number."""

    def moved(piece: Piece) -> Piece:
        if not (isinstance(piece, Address) and piece.symbol and piece.symbol.ref in places):
            return piece
        place = places[piece.symbol.ref]
        total = place.addend + piece.addend
        if place.symbol:
            return Address(place.symbol, total)
        return literal((total % 2**32).to_bytes(4, "little"))

    def address(b: Builder, ref: str) -> Value:
        base: Symbol | None = places[ref].symbol
        return b.offset(base or constant(PTR, 0), places[ref].addend)

    for variable in program.variables() if places else ():
        variable.pieces = [*map(moved, variable.pieces)]
    replace_in_code(program, places, address)


def call_first(program: StableModule, callee: Symbol, callers: Collection[str]) -> None:
    wanted = set(callers)
    for symbol in program.definitions():
        if symbol.ref in wanted:
            b = Builder(program.open(symbol))
            b.call(callee)
            b.function.blocks[0].instructions[:0] = b.out


def only_once(started: Symbol, steps: Sequence[Callable[[Builder], object]], b: Builder) -> None:
    """Builds a body that takes the steps the first time. `started` is a zero byte."""
    run, done = b.new_block("run"), b.new_block("done")
    b.branch(b.icmp("eq", b.load(I8, started), 0), run, done)
    b.enter(run)
    b.store(constant(I8, 1), started)
    for step in steps:
        step(b)
    b.jump(done)
    b.enter(done)
