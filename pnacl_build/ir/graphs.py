"""Dominators and natural loops of any flow graph, in nearly linear time and without recursion."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


@dataclass(eq=False)
class Loop(Generic[Node]):
    """A cycle that is entered only through `header`. `blocks` has those of inner loops too."""

    header: Node
    latches: list[Node]  # which branch back to the header
    blocks: list[Node] = field(default_factory=list)
    parent: Loop[Node] | None = None
    depth: int = 1


class Dominators(Generic[Node]):
    """The dominator tree of what `entry` reaches, by Lengauer and Tarjan's algorithm."""

    def __init__(self, entry: Node, successors: Callable[[Node], Iterable[Node]]) -> None:
        nodes, parents, sources = _depth_first(entry, successors)
        above = _immediate_dominators(parents, sources)
        self.predecessors = {
            node: [nodes[n] for n in found] for node, found in zip(nodes, sources, strict=True)
        }
        # Each node comes after its immediate dominator, which the entry lacks.
        self.parent = {node: nodes[above[n]] if n else None for n, node in enumerate(nodes)}
        self.children: dict[Node, list[Node]] = {node: [] for node in nodes}
        sizes = [1] * len(nodes)
        for n in range(len(nodes) - 1, 0, -1):
            sizes[above[n]] += sizes[n]
        self._spans = {entry: range(len(nodes))}  # of each subtree, in the tree's preorder
        free = [1] * len(nodes)
        for n in range(1, len(nodes)):
            start = free[above[n]]
            free[above[n]], free[n] = start + sizes[n], start + 1
            self._spans[nodes[n]] = range(start, start + sizes[n])
            self.children[nodes[above[n]]].append(nodes[n])

    def dominates(self, first: Node, second: Node) -> bool:
        """Whether every path to `second` passes `first`. True of all if there is no path."""
        if second not in self._spans:
            return True
        return self._spans[second].start in self._spans.get(first, ())

    def loops(self) -> list[Loop[Node]]:
        """Outer loops come first. A cycle with several entries is not a loop."""
        found: list[Loop[Node]] = []
        innermost: dict[Node, Loop[Node]] = {}
        for header, sources in self.predecessors.items():
            latches = [node for node in dict.fromkeys(sources) if self.dominates(header, node)]
            if not latches:
                continue
            parent = innermost.get(header)
            loop = Loop(header, latches, [header], parent, parent.depth + 1 if parent else 1)
            innermost[header] = loop
            pending = list(latches)
            for node in pending:
                if innermost.get(node) is not loop:
                    innermost[node] = loop
                    loop.blocks.append(node)
                    pending += self.predecessors[node]
            found.append(loop)
        return found


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The starts too."""
    pending = list(starts)
    found = set(pending)
    for node in pending:
        new = set(successors(node)) - found
        found |= new
        pending += new
    return found


def _depth_first(
    entry: Node, successors: Callable[[Node], Iterable[Node]]
) -> tuple[list[Node], list[int], list[list[int]]]:
    """The nodes in preorder and, by those numbers, each one's parent and predecessors."""
    numbers, parents = {entry: 0}, [0]
    sources: list[list[int]] = [[]]
    stack = [(0, iter(successors(entry)))]
    while stack:
        number, edges = stack[-1]
        for target in edges:
            if target in numbers:
                sources[numbers[target]].append(number)
                continue
            stack.append((len(numbers), iter(successors(target))))
            numbers[target] = len(numbers)
            parents.append(number)
            sources.append([number])
            break
        else:
            stack.pop()
    return list(numbers), parents, sources


def _immediate_dominators(parents: list[int], sources: list[list[int]]) -> list[int]:
    count = len(parents)
    semi, best, above = list(range(count)), list(range(count)), [0] * count
    ancestor = [-1] * count
    waiting: list[list[int]] = [[] for _ in range(count)]

    def lowest(node: int) -> int:
        """The node of least semidominator on the linked path above `node`, which is shortened."""
        path, step = [], node
        while ancestor[step] >= 0 and ancestor[ancestor[step]] >= 0:
            path.append(step)
            step = ancestor[step]
        for step in reversed(path):
            up = ancestor[step]
            if semi[best[up]] < semi[best[step]]:
                best[step] = best[up]
            ancestor[step] = ancestor[up]
        return best[node]

    for node in range(count - 1, 0, -1):
        semi[node] = min(semi[lowest(source)] for source in sources[node])
        waiting[semi[node]].append(node)
        parent = ancestor[node] = parents[node]
        while waiting[parent]:
            other = waiting[parent].pop()
            low = lowest(other)
            above[other] = low if semi[low] < semi[other] else parent
    for node in range(1, count):
        if above[node] != semi[node]:
            above[node] = above[above[node]]
    return above
