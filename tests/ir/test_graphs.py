"""Dominators and loops of random graphs, against their definitions."""

from random import Random

from pnacl_build.ir.graphs import Dominators


def reached(edges, start, without=None):
    found = [start] if start != without else []
    for node in found:
        found += set(edges[node]) - {*found, without}
    return set(found)


def test_random_graphs():
    random = Random(1)
    for _ in range(300):
        nodes = range(random.randint(1, 14))
        edges = [random.choices(nodes, k=random.randint(0, 3)) for _ in nodes]
        tree, live = Dominators(0, edges.__getitem__), reached(edges, 0)
        ruled = {x: live - reached(edges, 0, without=x) for x in nodes}
        assert all(tree.dominates(x, y) == (y in ruled[x]) for x in nodes for y in live)
        expected = {}
        for header in live:
            if latches := {x for x in ruled[header] if header in edges[x]}:
                inside = {x for x in ruled[header] if latches & reached(edges, x, without=header)}
                expected[header] = inside | {header}
        loops = tree.loops()
        assert {loop.header: set(loop.blocks) for loop in loops} == expected
        for loop in loops:
            assert loop.depth == sum(loop.header in blocks for blocks in expected.values())


def test_a_long_chain_with_one_exit_needs_no_deep_stack():
    last = 20_000
    tree = Dominators(0, lambda node: [node + 1, last] if node < last else [])
    assert (tree.parent[last], tree.parent[last - 1]) == (0, last - 2)
