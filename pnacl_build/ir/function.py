"""A function's body, and the edits that concern all of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from operator import attrgetter, itemgetter

from pnacl_build.ir.graphs import Dominators, Loop
from pnacl_build.ir.module import Module
from pnacl_build.ir.positions import ATTACHMENT, Position
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import suffixed
from pnacl_build.ir.types import VOID, Type
from pnacl_build.ir.values import LANEWISE, Block, Instruction, Temporary, Value
from pnacl_build.support.errors import PNaClError

# Marks in `Function.ops` for rare things that no opcode shows.
COMPUTED_CONSTANT = "computed constant"
ORDERED_ACCESS = "volatile or atomic access"
POSITIONS = "positions"  # in `Function.consulted`: those of its own instructions
_EFFECTLESS = LANEWISE | {
    "phi", "getelementptr", "extractvalue", "insertvalue", "extractelement", "insertelement",
    "llvm.ctlz", "llvm.cttz", "llvm.ctpop", "llvm.bswap",
}  # fmt: skip
_LONGEST_NAME = 200  # LLVM cuts long local names short, which could merge two


class Refusal(PNaClError):
    """A refusal of one function, which the driver locates in the user's file."""

    instruction: Instruction | None = None


class Function:
    def __init__(self, module: Module, symbol: FunctionSymbol) -> None:
        self.module = module
        self.symbol = symbol
        self.signature = symbol.signature  # passes may change this; the symbol keeps the original
        self.parameters: list[Value] = []
        self.blocks: list[Block] = []
        # Supersets of what the body holds, by which a pass sees that it has nothing to do.
        self.ops: set[str] = set()
        self.types: set[Type] = set()
        self.names: set[str] = set()
        self.requests: dict[str, Symbol] = {}  # symbols that passes asked for
        self.consulted: set[str] = set()  # references that were looked up, found or not
        self.records: list[tuple[str, str]] = []  # for side outputs: suffix and text
        self._edge_places: dict[Instruction, dict[Block, list[int]]] = {}  # hints, for each phi
        self.built = 0  # instructions added so far
        self.replaced = 0  # and taken away

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def look_up(self, ref: str) -> Symbol | None:
        """The module's symbol, if any. The cache learns that the result depends on it."""
        self.consulted.add(ref)
        return self.module.symbols.get(ref)

    def position(self, instruction: Instruction) -> Position | None:
        """Its source file and line, if the compiler was given `-g`."""
        self.consulted.add(POSITIONS)
        found = ATTACHMENT.search(instruction.metadata)
        return self.module.positions.get(found[1]) if found else None

    def record(self, suffix: str, text: str) -> None:
        """Add `text` to a side output, which the pass lists among its `outputs`."""
        if not isinstance(text, str):
            raise TypeError(f"a side output takes text, not {type(text).__name__}")
        self.records.append((suffix, text))

    def refuse(self, message: str, instruction: Instruction | None = None) -> Refusal:
        """The error to raise for something that cannot be lowered."""
        refusal = Refusal(message)
        refusal.instruction = instruction
        return refusal

    def take_stock(self) -> None:
        """Recompute `ops` and `types` after edits that were made without a builder."""
        operands = [value for found in self.instructions() for value in found.operands]
        self.ops = {ORDERED_ACCESS, *(found.op for found in self.instructions())}
        self.types = {v.type for v in (*self.instructions(), *operands, *self.parameters)}
        if any(value.computed for value in operands):
            self.ops.add(COMPUTED_CONSTANT)

    def discard_body(self) -> None:
        """Break the cycles through branches and phis, so that no collector is needed."""
        for block in self.blocks:
            if block.instructions[0].op == "phi":
                for phi in block.phis():
                    phi.operands = []
            block.instructions = []

    def derived_name(self, ref: str, suffix: str) -> str:
        """An unused name made from `ref`, or none if `ref` is not a real name."""
        if not ref or ref[1].isdigit() or len(ref) > _LONGEST_NAME:
            return ""
        name = suffixed(ref, suffix)
        if name in self.names:
            return ""
        self.names.add(name)
        return name

    # Each analysis walks the body as it is now. Ask once, before editing.

    def uses(self) -> dict[Value, list[Instruction]]:
        """The users of each operand, parameter and instruction, once for each use."""
        users: dict[Value, list[Instruction]] = {
            value: [] for value in (*self.parameters, *self.instructions())
        }
        for found in self.instructions():
            for operand in found.operands if found.op != "debug" else ():
                users.setdefault(operand, []).append(found)
        return users

    def predecessors(self) -> dict[Block, list[Block]]:
        """One for each edge, so a block can appear twice."""
        sources: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.instructions[-1].blocks:
                sources[successor].append(block)
        return sources

    def dominators(self) -> Dominators[Block]:
        return Dominators(self.blocks[0], attrgetter("successors"))

    def loops(self) -> list[Loop[Block]]:
        return self.dominators().loops()

    def flow_order(self) -> list[Block]:
        """The reachable blocks, each after those that dominate it."""
        order = [self.blocks[0]]
        seen = set(order)
        for block in order:
            for successor in block.instructions[-1].blocks:
                if successor not in seen:
                    seen.add(successor)
                    order.append(successor)
        return order

    def remove_unreachable_blocks(self) -> list[Block]:
        """Drop blocks that never run, where a value may use itself. Returns the flow order."""
        order = self.flow_order()
        if len(order) < len(self.blocks):
            reachable = set(order)
            labelled = set(self.module.address_taken.get(self.symbol.ref, ()))
            for block in self.blocks:
                if block not in reachable:
                    block.instructions = [Instruction("unreachable", VOID, [])]
            self.blocks = [b for b in self.blocks if b in reachable or b.ref in labelled]
            self.mend_phis({})
        return order

    def mend_phis(self, homes: Mapping[Block, Block]) -> None:
        """Give each phi one value for each edge that there now is.

        `homes` has the block from which each new one was split. An edge from a new block takes
        the value that its home had, unless the phi was given another.
        """
        if "phi" not in self.ops:
            return
        for block, sources in self.predecessors().items():
            if block.instructions[0].op == "phi":
                edges = Counter(sources)
                for phi in block.phis():
                    if edges != Counter(phi.blocks):
                        _mend(phi, sources, homes)

    def move_edge(self, successor: Block, old: Block, new: Block) -> None:
        """One edge into `successor` has a new source. Unlike `mend_phis`, this walks nothing."""
        for phi in successor.phis():
            sources, places = phi.blocks, self._edge_places.get(phi, {}).get(old)
            if not (places and sources[places[-1] : places[-1] + 1] == [old]):
                sources = phi.blocks = list(sources)
                index = self._edge_places[phi] = {}
                for place in reversed(range(len(sources))):
                    index.setdefault(sources[place], []).append(place)
                places = index[old]
            assert isinstance(sources, list)
            sources[places.pop()] = new

    def replace_uses(self, replacements: dict[Value, Value]) -> None:
        """Make every operand that is a key the value that it finally maps to."""
        if not replacements:
            return
        untouched = set(replacements).isdisjoint
        for block in self.blocks:
            for instruction in block.instructions:
                if not untouched(instruction.operands):
                    instruction.operands = [
                        resolved(replacements, value) for value in instruction.operands
                    ]

    def remove_dead_temporaries(self) -> None:
        live: set[Value] = set()
        optional: set[Instruction] = set()
        for block in self.blocks:
            for found in block.instructions:
                if type(found) is Temporary and _is_effectless(found):
                    optional.add(found)
                elif found.op != "debug":
                    live.update(found.operands)
        pending: list[Value] = list(optional & live)
        while pending:
            needed = pending.pop()
            if needed in optional:
                assert isinstance(needed, Instruction)
                optional.remove(needed)
                pending += needed.operands
        if optional:
            for block in self.blocks:
                if not optional.isdisjoint(block.instructions):
                    block.instructions = [i for i in block.instructions if i not in optional]


def _is_effectless(instruction: Instruction) -> bool:
    if instruction.op == "load":
        return not instruction.access.volatile and not instruction.access.ordering
    return instruction.op in _EFFECTLESS


def resolved(replacements: dict[Value, Value], value: Value) -> Value:
    """The end of a chain of replacements, which is shortened for the next caller."""
    last = value
    while last in replacements:
        last = replacements[last]
    while value is not last:
        replacements[value], value = last, replacements[value]
    return last


def _mend(phi: Instruction, sources: list[Block], homes: Mapping[Block, Block]) -> None:
    edges = list(zip(phi.blocks, phi.operands, strict=True))
    stated, inherited = dict(edges), dict(reversed(edges))
    places = {source: place for place, source in enumerate(stated)}
    mended = []
    for source in sources:
        known = source if source in stated else homes.get(source, source)
        if known not in stated:
            raise TypeError(f"the phi `{phi!r}` has no value for a new edge; use `add_edge`")
        mended.append((places[known], source, (stated if known is source else inherited)[known]))
    mended.sort(key=itemgetter(0))
    phi.blocks = [source for _, source, _ in mended]
    phi.operands = [value for _, _, value in mended]
