"""A flow graph that is edited until each of its cycles is a loop with one way in.

The one edit sends jumps through a *dispatcher*: a jump sets a variable to its target's number,
and the dispatcher branches on that. No code is copied, so the graph at most doubles.
"""

from collections.abc import Callable, Sequence

from pnacl_build.backend import graph
from pnacl_build.backend.instructions import copy, successors
from pnacl_build.link.model import Constant, Flat, Instruction, Local


class TooDeep(Exception):
    """The nesting would pass its limit."""


class Flow:
    """Node 0 is the entry. A node's last instruction has its targets in `successors`."""

    def __init__(self, flat: Flat, use_switch: bool) -> None:
        self.code = [block.instructions for block in flat.blocks]
        self.successors = successors(flat.blocks)
        self.sources = graph.predecessors(self.successors)
        self.variables = [*flat.parameters, *flat.variables]
        self._use_switch = use_switch
        self._selector: Local | None = None
        self._test: Local | None = None

    def loops(self, limit: int) -> tuple[dict[int, int], dict[int, int | None]]:
        """The header of each node's innermost loop, and of the loop around each loop."""
        self.start_round()
        innermost: dict[int, int] = {}
        outer: dict[int, int | None] = {}
        regions: list[tuple[Sequence[int], int | None, int]] = [(range(len(self.code)), None, 0)]
        for nodes, around, depth in regions:
            if depth > limit:
                raise TooDeep
            for cycle in graph.cycles(nodes, self.successors, self.sources):
                inside = set(cycle)
                entries = [node for node in cycle if not inside.issuperset(self.sources[node])]
                header = entries[0]
                if len(entries) > 1:
                    header = len(self.code)
                    self.route(entries, lambda source, target: True)
                    for node in range(header, len(self.code)):
                        if node == header or not inside.isdisjoint(self.sources[node]):
                            cycle.append(node)
                            inside.add(node)
                        elif around is not None:
                            innermost[node] = around
                outer[header] = around
                innermost.update(dict.fromkeys(cycle, header))
                regions.append(([node for node in cycle if node != header], header, depth + 1))
        return innermost, outer

    def start_round(self) -> None:
        """From now on a jump to an earlier dispatcher may be routed, so it needs a new selector."""
        self._selector = None

    def route(self, targets: Sequence[int], chosen: Callable[[int, int], bool]) -> None:
        """Send the chosen jumps to `targets` through a dispatcher, which is the first new node."""
        selector = self._selector = self._selector or self._variable("i32")
        jumps = [(s, t) for t in targets for s in self.sources[t] if chosen(s, t)]
        for target in targets:
            self.sources[target] = [s for s in self.sources[target] if not chosen(s, target)]
        dispatcher = self._dispatcher(selector, list(enumerate(targets)))
        numbers = {target: Constant("i32", number) for number, target in enumerate(targets)}
        detours: dict[int, dict[int, int]] = {}
        for source, target in jumps:
            setter = self._node(copy(selector, numbers[target]), _branch("br"))
            self._link(setter, [dispatcher])
            self.sources[setter].append(source)
            detours.setdefault(source, {})[target] = setter
        for source, setters in detours.items():
            self.successors[source] = [setters.get(t, t) for t in self.successors[source]]

    def _dispatcher(self, selector: Local, cases: list[tuple[int, int]]) -> int:
        if len(cases) == 1:
            return cases[0][1]
        if self._use_switch:
            node = self._node(
                _branch("switch", selector, *(Constant("i32", n) for n, _ in cases[1:]))
            )
            self._link(node, [target for _, target in cases])
            return node
        test = self._test = self._test or self._variable("i1")
        half = len(cases) // 2
        operands = (selector, Constant("i32", cases[half][0]))
        below = Instruction("icmp", "i1", test.name, operands, predicate="ult")
        node = self._node(below, _branch("br", test))
        self._link(node, [self._dispatcher(selector, c) for c in (cases[:half], cases[half:])])
        return node

    def _variable(self, type: str) -> Local:
        self.variables.append(Local(type, f"v{len(self.variables)}"))
        return self.variables[-1]

    def _node(self, *code: Instruction) -> int:
        self.code.append(code)
        self.successors.append([])
        self.sources.append([])
        return len(self.code) - 1

    def _link(self, node: int, targets: list[int]) -> None:
        self.successors[node] = targets
        for target in targets:
            self.sources[target].append(node)


def _branch(opcode: str, *operands: Local | Constant) -> Instruction:
    return Instruction(opcode, "void", None, operands)
