"""The part of the builder that knows where instructions go: blocks, branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pnacl_build.ir.building.mistakes import expect, expect_exactly, expect_opcodes
from pnacl_build.ir.function import Function, Refusal
from pnacl_build.ir.positions import ATTACHMENT
from pnacl_build.ir.types import I1, VOID, Type
from pnacl_build.ir.values import LEADING, TERMINATORS, Block, Detail, Instruction, Temporary, Value
from pnacl_build.support.limits import MAX_BUILT_INSTRUCTIONS

Results = TypeVar("Results", bound=Value | Sequence[Value] | None)


class Emitter:
    """Appends to `out`. What it builds has the debug location of the instruction `origin`."""

    def __init__(self, function: Function, block: Block | None = None) -> None:
        self.function = function
        self.layout = function.module.layout
        self.goal = function.module.goal
        self.out: list[Instruction] = block.instructions if block else []
        self.block = block
        self.origin: Instruction | None = None
        self.kept: Instruction | None = None  # the last copy of `origin`
        self.may_keep = False
        self.slots: list[Instruction] = []  # allocas that are to open the entry block
        self._location = ""
        self._reopened: dict[Block, list[Instruction]] = {}
        self._first_new = 0  # in the function's blocks
        self._homes: dict[Block, Block] = {}  # the block from which each new one was split

    def stand_in_for(self, instruction: Instruction) -> None:
        self.origin, self.kept = instruction, None
        found = ATTACHMENT.search(instruction.metadata) if instruction.metadata else None
        self._location = found[0] if found else ""

    def refuse(self, message: str) -> Refusal:
        """The error to raise; it names the file, the function and the instruction."""
        return self.function.refuse(message, self.origin)

    def emit(
        self,
        op: str,
        type: Type,
        operands: list[Value],
        detail: Detail = None,
        blocks: Sequence[Block] = (),
    ) -> Instruction:
        """Append any instruction, unfolded."""
        if blocks:
            blocks = list(blocks)
            if not all(isinstance(block, Block) for block in blocks):
                raise TypeError(f"`{op}` needs blocks, not {blocks!r:.80}")
        built = Temporary(op, type, operands, detail, blocks)
        built.metadata = self._location
        self.out.append(built)
        function = self.function
        if op not in function.ops:
            expect_opcodes([op])
            function.ops.add(op)
        function.types.add(type)
        for operand in operands:
            function.types.add(operand.type)
        function.built += 1
        if function.built > MAX_BUILT_INSTRUCTIONS:
            raise self.refuse(
                f"lowering would add more than {MAX_BUILT_INSTRUCTIONS} instructions to one "
                "function; split it, or use narrower values"
            )
        return built

    def keep(self) -> Instruction:
        """Put the rule's instruction here, so that what is built next comes after it.

        The result is a copy, which takes the original's place unless the rule returns another
        value. What follows an `invoke` runs when it returns normally.
        """
        original = self.origin
        if original is None or not self.may_keep:
            raise TypeError("`keep` is for the rules of `rewrite`")
        copy = self.kept = original.copy()
        # An earlier rule may have split the block, and a phi cannot leave its head.
        (next(iter(self._reopened.values())) if copy.op in LEADING else self.out).append(copy)
        if copy.op == "invoke":
            copy.blocks = [self.new_block(), *copy.blocks[1:]]
            self.enter(copy.blocks[0])
        return copy

    # Blocks and branches

    def new_block(self, name: str = "") -> Block:
        block = Block(self.function.derived_name(name and f"%{name}", ""))
        self.function.blocks.append(block)
        return block

    def enter(self, block: Block) -> None:
        self.block, self.out = block, self._reopened.get(block, block.instructions)

    @property
    def terminated(self) -> bool:
        """Whether the current block has its last instruction."""
        return bool(self.out) and self.out[-1].op in TERMINATORS

    def jump(self, target: Block) -> Value:
        return self.emit("br", VOID, [], None, [target])

    def branch(self, condition: Value, then: Block, otherwise: Block) -> Value:
        expect_exactly(condition, "the condition of a branch", I1)
        return self.emit("br", VOID, [condition], None, [then, otherwise])

    def phi(self, first: Value, source: Block) -> Instruction:
        """A phi with one edge; `add_edge` gives it more."""
        expect(first, "the value of a `phi`")
        return self.emit("phi", first.type, [first], None, [source])

    def add_edge(self, phi: Instruction, value: Value, source: Block) -> None:
        expect_exactly(value, "each value of this `phi`", phi.type)
        blocks = phi.blocks = phi.blocks if isinstance(phi.blocks, list) else list(phi.blocks)
        blocks.append(source)
        phi.operands.append(value)

    def ret(self, value: Value | None = None) -> Value:
        return self.emit("ret", VOID, [value] if value and value.type is not VOID else [])

    def unreachable(self) -> Value:
        return self.emit("unreachable", VOID, [])

    # Structured control flow. An arm may leave by a `ret`, a `jump` or `unreachable`.

    @contextmanager
    def if_(self, condition: Value) -> Iterator[None]:
        """What is built inside the `with` runs only if `condition` is true."""
        then, after = self.new_block(), Block()
        self.branch(condition, then, after)
        self.enter(then)
        yield
        self._leave_for(after)
        self._continue_in(after)

    def if_else(
        self, condition: Value, then: Callable[[], Results], otherwise: Callable[[], Results]
    ) -> Results:
        """Run one arm. Each returns nothing, a value or a list, and so does this."""
        starts, after = (Block(), Block()), Block()
        self.branch(condition, *starts)
        arrivals: list[tuple[Any, Block]] = []
        for start, arm in zip(starts, (then, otherwise), strict=True):
            self._continue_in(start)
            results: Any = arm()
            if source := self._leave_for(after):
                arrivals.append((results, source))
        self._continue_in(after)
        if len(arrivals) == 2:
            (results, first), (others, second) = arrivals
            phis = [self.phi(value, first) for value in _listed(results)]
            self._add_edges(phis, others, second, "the arms of `if_else`")
            if phis:
                results = phis[0] if isinstance(results, Value) else phis
        elif arrivals:
            results = arrivals[0][0]
        merged: Results = results
        return merged

    def while_(
        self,
        condition: Callable[..., Value],
        body: Callable[..., Value | Sequence[Value] | None],
        *initial: Value,
    ) -> list[Value]:
        """`while condition(*values): values = body(*values)`. Returns the last values."""
        test, inside, after = Block(), Block(), Block()
        entry = self._leave_for(test)
        assert entry
        self._continue_in(test)
        phis = [self.phi(value, entry) for value in initial]
        self.branch(condition(*phis), inside, after)
        self._continue_in(inside)
        results = body(*phis)
        if latch := self._leave_for(test):
            self._add_edges(phis, results, latch, "the start and the body of `while_`")
        self._continue_in(after)
        return list(phis)

    def _leave_for(self, target: Block) -> Block | None:
        """The block that jumps, unless control has left already."""
        if self.terminated:
            return None
        self.jump(target)
        return self.block

    def _continue_in(self, block: Block) -> None:
        self.function.blocks.append(block)
        self.enter(block)

    def _add_edges(self, phis: list[Instruction], results: Any, source: Block, who: str) -> None:
        values = _listed(results)
        if len(values) != len(phis):
            raise TypeError(f"{who} give {len(phis)} and {len(values)} values")
        for phi, value in zip(phis, values, strict=True):
            self.add_edge(phi, value, source)

    # Editing a body: `reopen` and `close` each block, and then `finish`.

    def reopen(self, block: Block) -> None:
        """Start to build `block` afresh. Until `close`, it still lists its old instructions."""
        self._reopened = {block: []}
        self._first_new = len(self.function.blocks)
        self.enter(block)

    def close(self) -> None:
        block, head = self._reopened.popitem()
        old, block.instructions = block.instructions, head
        pieces = self.function.blocks[self._first_new :]
        if not pieces:
            return
        self._homes.update(dict.fromkeys(pieces, block))
        # What was at the head of the block, or made the frame, must still do so.
        movable = {found for found in old if found.op in LEADING}
        if block is self.function.blocks[0]:
            movable = {i for i in old if i.op == "alloca" and i.operands[0].number is not None}
        for piece in reversed(pieces) if movable else ():
            if not movable.isdisjoint(piece.instructions):
                head[:0] = [found for found in piece.instructions if found in movable]
                piece.instructions = [i for i in piece.instructions if i not in movable]

    def finish(self, edges_changed: bool = False) -> None:
        """Put new blocks after those that they were split from, and bring phis up to date."""
        function, homes = self.function, self._homes
        if homes:
            pieces: dict[Block, list[Block]] = {}
            for block in function.blocks:
                if not block.instructions or block.instructions[-1].op not in TERMINATORS:
                    raise TypeError("a block was left without a branch or a `ret` at its end")
                pieces.setdefault(homes.get(block, block), []).append(block)
            function.blocks = [block for group in pieces.values() for block in group]
        if homes or edges_changed:
            function.mend_phis(homes)
        self._homes = {}
        self.place_slots()

    def place_slots(self) -> None:
        self.function.blocks[0].instructions[:0] = self.slots
        self.slots = []


def _listed(results: Value | Sequence[Value] | None) -> Sequence[Value]:
    """A store, which an arm may well end with, is not a result."""
    if isinstance(results, Value):
        return [] if results.type is VOID else [results]
    return results or []
