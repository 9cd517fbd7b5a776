"""Checks of the path taken through the flow graphs for which back ends need labelled jumps.

Each block mixes its number into the result, and the next two bits of `%n` choose its successor.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pnacl_build.backend.conformance.checks import Check, scenario

Graph = Sequence[Sequence[int]]

# Each block's successors. The first ones lead to the end, and more than two make a `switch`.
_GRAPHS: dict[str, Graph] = {
    "conditions that share their arms": [[1, 2], [3, 4], [3, 5], [4, 5], [5], []],
    "going round a loop early": [[5, 1], [2, 0], [3, 0], [4, 5], [0], []],
    "going round an outer loop": [[6, 1], [2], [3, 0], [4, 1], [5, 1], [0], []],
    "a loop with three entries": [[1, 4], [5, 2], [1, 3], [2, 1], [2, 3], []],
    "cases that fall through": [[4, 1, 2, 3], [2], [3, 5], [4], [5], []],
    "cases that leave a loop or go round it": [[5, 1], [2, 3, 0, 5], [3], [4, 0], [0], []],
}


def paths(opcode: str) -> Iterator[Check]:
    """Enough of them to take every edge of the graphs that have this kind of branch."""
    for what, graph in _GRAPHS.items():
        if opcode != ("switch" if max(map(len, graph)) > 2 else "br"):
            continue
        body, taken = _body(graph), set[tuple[int, int]]()
        for n in range(4**5):
            path = _path(graph, n)
            if not taken.issuperset(pairwise(path)):
                taken.update(pairwise(path))
                trail = sum(block * 9**age for age, block in enumerate(reversed(path)))
                yield scenario(opcode, what, body, trail, given=n)


def _path(graph: Graph, n: int) -> list[int]:
    path = [0]
    while targets := graph[path[-1]]:
        n, way = divmod(n, 4)
        path.append(targets[way % len(targets)])
    return path


def _body(graph: Graph) -> str:
    body = "br label %b0\n"
    for i, targets in enumerate(graph):
        sources = [source for source, others in enumerate(graph) if i in others]
        body += f"b{i}:\n"
        for name, first in (("trail", "0"), ("ways", "%n")):
            edges = [f"[ {first}, %entry ]"] * (i == 0)
            edges += [f"[ %{name}{source}.next, %b{source} ]" for source in sources]
            body += f"%{name}{i} = phi i32 {', '.join(edges)}\n"
        body += f"""
            %eight{i} = shl i32 %trail{i}, 3
            %nine{i} = add i32 %eight{i}, %trail{i}
            %trail{i}.next = add i32 %nine{i}, {i}
            %ways{i}.next = lshr i32 %ways{i}, 2
        """
        body += _ending(i, [f"label %b{target}" for target in targets])
    return body


def _ending(i: int, labels: list[str]) -> str:
    match labels:
        case []:
            return f"ret i32 %trail{i}.next\n"
        case [only]:
            return f"br {only}\n"
        case [even, odd]:
            return f"%way{i} = trunc i32 %ways{i} to i1\nbr i1 %way{i}, {odd}, {even}\n"
    cases = "".join(f"i32 {way}, {labels[way]}\n" for way in (1, 2, 3))
    return f"%way{i} = and i32 %ways{i}, 3\nswitch i32 %way{i}, {labels[0]} [\n{cases}]\n"
