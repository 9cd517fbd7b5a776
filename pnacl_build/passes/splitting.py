"""The splitting engine: a value of some type becomes a list of parts.

A subclass says which types come apart and how, and adds rules for its own operations. Phi,
select, freeze, load and store are handled here. At an instruction that has no rule, such as a
call, operands are joined and the result is split, so the function stays valid.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.mistakes import expect_opcodes
from pnacl_build.ir.building.rewrite import REMOVED, apply, replace
from pnacl_build.ir.function import Function, resolved
from pnacl_build.ir.layout import alignment_at
from pnacl_build.ir.types import VOID, Type
from pnacl_build.ir.values import TERMINATORS, Block, Instruction, Temporary, Value

Parts = list[Value]
# A rule gives the parts of its result, or a whole value, or None to keep the instruction.
Outcome = Parts | Value | None

_INSERTIONS = ("insertvalue", "insertelement")
_TRUE_OF_EACH_PART = re.compile(r", !(?:nontemporal|invariant\.load|alias\.scope|noalias) !\d+")


class Splitter:
    rules: ClassVar[Mapping[str, Callable[[Any, Instruction], Outcome]]] = {}

    def __init__(self, function: Function) -> None:
        self.function = function
        self.b = Builder(function)
        self._parts: dict[Value, Parts] = {}
        self._gone: set[Value] = set()  # values that now exist only as parts
        self._phis: list[tuple[Instruction, list[Instruction]]] = []
        self._uses: Counter[Value] = Counter()
        self._entry: list[Instruction] = []  # splits parameters and constants

    def splits(self, type: Type) -> bool:
        raise NotImplementedError

    def part_types(self, type: Type) -> Sequence[Type]:
        raise NotImplementedError

    def split(self, value: Value) -> Parts:
        """Build the parts of a value that stays whole."""
        raise NotImplementedError

    def join(self, type: Type, parts: Parts) -> Value:
        raise NotImplementedError

    def offsets(self, type: Type) -> Sequence[int]:
        """Where each part is in memory."""
        raise NotImplementedError

    def parts(self, value: Value) -> Parts:
        found = self._parts.get(value)
        if found is None:
            if value.op:  # of a type that stays whole
                return self.split(value)
            here, self.b.out = self.b.out, self._entry
            found = self._parts[value] = self.split(value)
            self.b.out = here
        return found

    def editable_parts(self, value: Value) -> Parts:
        """A list that the caller may change. A chain of insertions shares one, to stay linear."""
        if value.op in _INSERTIONS and value in self._gone and self._uses[value] == 1:
            return self._parts[value]
        return list(self.parts(value))

    def whole(self, value: Value) -> Value:
        return self.join(value.type, self._parts[value]) if value in self._gone else value

    def run(self) -> None:
        function = self.function
        expect_opcodes(self.rules)
        chosen = {type for type in function.types if self.splits(type)}
        if not chosen:
            return
        _isolate_results_of_terminators(function, chosen)
        order = function.remove_unreachable_blocks()
        involved: dict[Instruction, Block] = {}
        for block in order:
            for found in block.instructions:
                if found.type in chosen:
                    involved[found] = block
                else:
                    for operand in found.operands:
                        if operand.type in chosen:
                            involved[found] = block
                            break
        if involved:
            if not function.ops.isdisjoint(_INSERTIONS):
                self._uses.update(value for found in involved for value in found.operands)
            self._lower_all(involved, chosen)

    def _lower_all(self, involved: dict[Instruction, Block], chosen: set[Type]) -> None:
        b, function = self.b, self.function
        replacements: dict[Value, Value] = {}
        edges_changed = False
        for block in dict.fromkeys(involved.values()):
            b.reopen(block)
            for found in block.instructions:
                if found not in involved or found.op == "debug":
                    b.out.append(found)
                    continue
                b.stand_in_for(found)
                if replacements:
                    found.operands = [resolved(replacements, value) for value in found.operands]
                outcome = apply(self._lower, b, found)
                function.replaced += outcome is not None
                edges_changed |= outcome is not None and found.op in TERMINATORS
                if outcome is None:
                    self._keep(found, chosen)
                elif isinstance(outcome, list) and found.type in chosen:
                    self._define(found, outcome)
                elif found.type is not VOID:
                    value = self.join(found.type, outcome) if isinstance(outcome, list) else outcome
                    replace(replacements, found, value)
                    # Stale uses remain until the end. Folding must not reach its operands by them.
                    found.op = "replaced"
            b.close()
        for phi, pieces in self._phis:
            b.stand_in_for(phi)
            incoming = [self.parts(value) for value in phi.operands]
            for index, piece in enumerate(pieces):
                piece.operands = [parts[index] for parts in incoming]
        function.blocks[0].instructions[:0] = self._entry
        b.finish(edges_changed)
        function.replace_uses(replacements)
        function.remove_dead_temporaries()

    def _lower(self, _: Builder, found: Instruction) -> Outcome:
        rule = self.rules.get(found.op)
        if rule is None and found.op in ("phi", "select", "freeze", "load", "store"):
            if found.op in ("load", "store") and found.access.ordering:
                return None  # an atomic access cannot be made in pieces
            outcome: Outcome = getattr(self, found.op)(found)
            return outcome
        return rule(self, found) if rule else None

    def _keep(self, found: Instruction, chosen: set[Type]) -> None:
        found.operands = [self.whole(value) for value in found.operands]
        self.b.out.append(found)
        if found.type in chosen:
            if found.blocks:  # an invoke, which ends its block
                self.b.out = []
            self._parts[found] = apply(lambda b, value: self.split(value), self.b, found)
            if found.blocks:
                found.blocks[0].instructions[:0] = self.b.out

    def _define(self, found: Instruction, parts: Parts) -> None:
        self._parts[found] = parts
        self._gone.add(found)
        if found.ref and not found.ref[1].isdigit() and found.op not in _INSERTIONS:
            for index, part in enumerate(parts):
                if type(part) is Temporary and not part.ref:
                    part.ref = self.function.derived_name(found.ref, f".{index}")

    def phi(self, phi: Instruction) -> Outcome:
        pieces = [self.b.emit("phi", t, [], None, phi.blocks) for t in self.part_types(phi.type)]
        self._phis.append((phi, pieces))
        return list(pieces)

    def select(self, select: Instruction) -> Outcome:
        condition, then, otherwise = select.operands
        pairs = zip(self.parts(then), self.parts(otherwise), strict=True)
        return [self.b.select(condition, x, y) for x, y in pairs]

    def freeze(self, freeze: Instruction) -> Parts:
        return [self.b.emit("freeze", part.type, [part]) for part in self.parts(freeze.operands[0])]

    def load(self, load: Instruction) -> Outcome:
        places = zip(self.part_types(load.type), self.offsets(load.type), strict=True)
        return [self.access(load, offset, type) for type, offset in places]

    def store(self, store: Instruction) -> Outcome:
        value = store.operands[0]
        for part, offset in zip(self.parts(value), self.offsets(value.type), strict=True):
            self.access(store, offset, part)
        return REMOVED

    def access(self, original: Instruction, offset: int, what: Type | Value) -> Value:
        """Load a type, or store a value, at an offset inside the original access."""
        b = self.b
        address = b.offset(original.operands[-1], offset)
        align, volatile = alignment_at(original.access.align, offset), original.access.volatile
        if isinstance(what, Type):
            built = b.load(what, address, align, volatile)
        else:
            built = b.store(what, address, align, volatile)
        if original.metadata and b.goal.target.ordinary:
            b.out[-1].metadata += "".join(_TRUE_OF_EACH_PART.findall(original.metadata))
        return built


def _isolate_results_of_terminators(function: Function, chosen: set[Type]) -> None:
    """Give an invoke's result a block of its own, in which to be split."""
    if function.ops.isdisjoint(("invoke", "callbr")):
        return
    original, function.blocks = function.blocks, []
    homes = {}
    for block in original:
        function.blocks.append(block)
        last = block.instructions[-1]
        if last.type not in chosen:
            continue
        if last.op == "callbr":
            raise function.refuse("the outputs of `asm goto` cannot be split", last)
        landing, normal = Block(), last.blocks[0]
        landing.instructions = [Instruction("br", VOID, [], None, [normal])]
        homes[landing] = block
        last.blocks = [landing, *last.blocks[1:]]
        function.blocks.append(landing)
    function.mend_phis(homes)
