"""From values and phis to variables, each used again once its value is dead.

    %p = inttoptr i32 %a to i32*                   v1 = load i32 v0
    %x = load i32, i32* %p              becomes    v2 = copy v1
    br label %next  ; %y = phi [ %x, ..            br next

In SSA form, giving each value a free variable where it is defined needs no more variables of a
type than there are values of it live at once. One more may be needed to swap two.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from pnacl_build.backend import graph
from pnacl_build.backend.instructions import changed, copy, jump, successors
from pnacl_build.backend.liveness import Liveness
from pnacl_build.backend.pointers import in_one_frame, without_pointers
from pnacl_build.link.model import Block, Flat, Function, Global, Instruction, Local, Value

_SETJMP = Global("i32", "llvm.nacl.setjmp")


def flatten(function: Function) -> Flat:
    blocks = in_one_frame(without_pointers(_reachable(function.blocks)))
    return _Variables(function.parameters, blocks).flat()


def _reachable(blocks: Sequence[Block]) -> list[Block]:
    """In flow order, which has each definition before its uses. A phi lists each edge once."""
    kept = [blocks[index] for index in graph.flow_order(successors(blocks))]
    names = {block.name for block in kept}

    def pruned(phi: Instruction) -> Instruction:
        edges = {k: v for k, v in zip(phi.labels, phi.operands, strict=True) if k in names}
        return replace(phi, operands=tuple(edges.values()), labels=tuple(edges))

    return [
        Block(block.name, tuple(pruned(i) if i.opcode == "phi" else i for i in block.instructions))
        for block in kept
    ]


class _Variables:
    """A set of variables is an integer, with a bit for each."""

    def __init__(self, parameters: Sequence[Local], blocks: list[Block]) -> None:
        self._parameters, self._blocks = parameters, blocks
        self._sources = graph.predecessors(successors(blocks))
        self._live = Liveness(blocks, self._sources)
        self._all: list[Local] = []
        self._of_type: dict[str, int] = {}
        self._homes: dict[str, int] = {}  # each value's variable
        self._webs = _phi_webs(blocks)
        self._preferred: dict[str, int] = {}  # by web
        self._wanted = 0  # those that some web prefers
        self._spares: dict[str, Local] = {}
        self._unshared = set(self._kept_for_longjmp())

    def flat(self) -> Flat:
        taken = 0
        for parameter in self._parameters:
            taken |= self._assign(parameter.name, parameter.type, taken)
        at_end = [self._assign_in(0, self._set_of(self._live.at_start[0]))]
        for index in range(1, len(self._blocks)):
            source = self._sources[index][0]  # the first in flow order, so it has been seen
            live = self._live.at_start[index]
            dead = self._live.at_end[source] & ~live
            if dead.bit_count() < live.bit_count():
                taken = at_end[source] & ~self._set_of(dead)
            else:
                taken = self._set_of(live)
            at_end.append(self._assign_in(index, taken))
        blocks, first = tuple(self._written()), len(self._parameters)
        return Flat(tuple(self._all[:first]), tuple(self._all[first:]), blocks)

    def _kept_for_longjmp(self) -> Iterator[str]:
        """What is needed after a `setjmp` is needed after any call too, though no edge says so."""
        for index, block in enumerate(self._blocks):
            if any(_SETJMP in found.operands for found in block.instructions):
                yield from self._live.names(self._live.at_end[index])
                for found in block.instructions:
                    yield from (each.name for each in found.operands if isinstance(each, Local))

    def _set_of(self, values: int) -> int:
        return sum(1 << self._homes[name] for name in self._live.names(values))

    def _new(self, type: str) -> Local:
        self._of_type[type] = self._of_type.get(type, 0) | 1 << len(self._all)
        self._all.append(Local(type, f"v{len(self._all)}"))
        return self._all[-1]

    def _assign(self, name: str, type: str, taken: int) -> int:
        """Values that meet in a phi try for one variable, so that no move is needed."""
        if name in self._unshared:
            self._new(type)
            self._homes[name] = home = len(self._all) - 1
            self._of_type[type] ^= 1 << home
            return 1 << home
        if not self._of_type.get(type, 0) & ~taken:
            self._new(type)
        free, web = self._of_type[type] & ~taken, self._webs.get(name)
        choice = free & self._preferred.get(web or "", 0) or free & ~self._wanted or free
        choice &= -choice
        if web is not None:
            self._preferred[web] = choice
            self._wanted |= choice
        self._homes[name] = choice.bit_length() - 1
        return choice

    def _assign_in(self, index: int, taken: int) -> int:
        """From the variables that are in use at the block's start to those at its end."""
        instructions = self._blocks[index].instructions
        last_use: dict[str, int] = {}
        phis = sum(found.opcode == "phi" for found in instructions)
        for position, found in enumerate(instructions):
            if found.result is not None:  # phis are all written at once, even unused ones
                last_use[found.result] = max(position + 1, phis)
            for operand in found.operands if position >= phis else ():
                if isinstance(operand, Local):
                    last_use[operand.name] = position
        dying: list[list[str]] = [[] for _ in instructions]
        for name, position in last_use.items():
            if not self._live.outlives(name, index):
                dying[position].append(name)
        for found, dead in zip(instructions, dying, strict=True):
            for name in dead:
                taken &= ~(1 << self._homes[name])
            if found.result is not None:
                taken |= self._assign(found.result, found.type, taken)
        return taken

    def _value(self, operand: Value) -> Value:
        return self._all[self._homes[operand.name]] if isinstance(operand, Local) else operand

    def _written(self) -> Iterator[Block]:
        """An edge's moves end its source if that has no other edge, and else get a block."""
        moves: dict[tuple[str, str], dict[Local, Value]] = {}
        for block in self._blocks:
            for phi in (found for found in block.instructions if found.opcode == "phi"):
                target = self._all[self._homes[phi.result or ""]]
                for source, operand in zip(phi.labels, phi.operands, strict=True):
                    if (value := self._value(operand)) != target:
                        moves.setdefault((source, block.name), {})[target] = value
        used = {block.name for block in self._blocks}
        new_names = (name for number in count() if (name := f"edge{number}") not in used)
        for block in self._blocks:
            *body, last = (self._renamed(i) for i in block.instructions if i.opcode != "phi")
            edges: dict[str, Block] = {}
            for label in dict.fromkeys(last.labels):
                copies = self._in_order(moves.get((block.name, label), {}))
                if not last.operands:
                    body += copies
                elif copies:
                    edges[label] = Block(next(new_names), (*copies, jump(label)))
            if edges:
                labels = (edges[label].name if label in edges else label for label in last.labels)
                last = replace(last, labels=tuple(labels))
            yield Block(block.name, (*body, last))
            yield from edges.values()

    def _renamed(self, found: Instruction) -> Instruction:
        result = None if found.result is None else self._all[self._homes[found.result]].name
        operands = tuple(map(self._value, found.operands))
        return changed(found, result, operands)

    def _in_order(self, moves: dict[Local, Value]) -> list[Instruction]:
        """Copies, one after another, that do what all of `moves` do at once."""
        readers: dict[Value, int] = {}
        for source in moves.values():
            readers[source] = readers.get(source, 0) + 1
        ordered, ready = [], [target for target in moves if target not in readers]
        for target in ready:
            ordered.append(copy(target, source := moves.pop(target)))
            readers[source] -= 1
            if isinstance(source, Local) and source in moves and not readers[source]:
                ready.append(source)
        while moves:  # only rings are left, and a spare variable opens each
            first, source = moves.popitem()
            if first.type not in self._spares:
                self._spares[first.type] = self._new(first.type)
            target, spare = first, self._spares[first.type]
            ordered.append(copy(spare, first))
            while source != first:
                assert isinstance(source, Local)
                ordered.append(copy(target, source))
                target, source = source, moves.pop(source)
            ordered.append(copy(target, spare))
        return ordered


def _phi_webs(blocks: Sequence[Block]) -> Mapping[str, str]:
    """For each value that a phi reads or gives, one name for all that phis connect it to."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = leaders[name]
        return name

    for block in blocks:
        for found in block.instructions:
            for operand in found.operands if found.opcode == "phi" else ():
                if isinstance(operand, Local):
                    leaders[leader(operand.name)] = leader(found.result or "")
    return {name: leader(name) for name in leaders}
