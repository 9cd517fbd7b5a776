"""Orders and cycles of a flow graph whose nodes are numbers. Nothing here recurses."""

from collections.abc import Container, Iterable, Iterator, Sequence

Successors = Sequence[Sequence[int]]


def postorder(roots: Iterable[int], successors: Successors, within: Container[int]) -> list[int]:
    """Reversed, it has each node before its successors, unless the edge closes a cycle."""
    order, seen = [], set()
    stack: list[tuple[int, Iterator[int]]] = [(-1, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen and node in within:
                seen.add(node)
                stack.append((node, reversed(successors[node])))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def flow_order(successors: Successors) -> list[int]:
    """What node 0 reaches, in reverse postorder."""
    return postorder([0], successors, range(len(successors)))[::-1]


def predecessors(successors: Successors) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in successors]
    for node, targets in enumerate(successors):
        for target in dict.fromkeys(targets):
            found[target].append(node)
    return found


def cycles(nodes: Sequence[int], successors: Successors, sources: Successors) -> list[list[int]]:
    """The strongly connected components among `nodes` that hold a cycle, by Kosaraju's method."""
    left, found = set(nodes), []
    for root in reversed(postorder(nodes, successors, left)):
        if root in left:
            component = postorder([root], sources, left)
            left.difference_update(component)
            if len(component) > 1 or root in successors[root]:
                found.append(component)
    return found
