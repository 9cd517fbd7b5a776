"""From blocks and jumps to a tree of loops, labelled blocks, `if` and `switch`.

A block that one jump reaches is written in place of that jump. One that several reach *follows*
its immediate dominator: it comes after a `Scope` around that block's branch, and jumps to it are
breaks. The exits of a loop follow the loop. Of a branch's arms the heaviest comes after the
branch, not inside it, so a chain stays flat and a tree of n blocks nests log n deep.
"""

from collections import Counter
from contextlib import suppress

from pnacl_build.backend import graph
from pnacl_build.backend.routing import Flow, TooDeep
from pnacl_build.ir.graphs import Dominators
from pnacl_build.link.model import (
    Break,
    Case,
    Constant,
    Continue,
    Flat,
    If,
    Loop,
    Scope,
    Statement,
    Structured,
    Switch,
)


def structure(flat: Flat, max_depth: int, use_switch: bool = True) -> Structured:
    """No statement lies within more than `max_depth` others, unless a dispatcher needs more."""
    body = None
    with suppress(TooDeep):
        flow = Flow(flat, use_switch)
        body = _Tree(_narrowed(flow, max_depth), max_depth).body()
    if body is None:  # one loop around one dispatcher, through which every jump goes
        flow = Flow(flat, use_switch)
        flow.route(range(1, len(flow.code)), lambda source, target: True)
        body = _Tree(_Plan(flow, 1), len(flow.code)).body()
    return Structured(flat.parameters, tuple(flow.variables[len(flat.parameters) :]), body)


def _narrowed(flow: Flow, max_depth: int) -> "_Plan":
    """Each follower costs a level, so a great many are reached through a dispatcher instead."""
    plan = _Plan(flow, max_depth)
    groups = [*plan.followers.values(), *plan.exits.values()]
    if not (wide := [group for group in groups if len(group) > max(max_depth // 2, 1)]):
        return plan
    flow.start_round()
    for group in wide:
        flow.route(group, lambda source, target: plan.rank.get(source, -1) < plan.rank[target])
    return _Plan(flow, max_depth)


class _Plan:
    """Where each node's code goes."""

    def __init__(self, flow: Flow, max_depth: int) -> None:
        self.flow = flow
        innermost, self.loops = flow.loops(max_depth)
        order = graph.flow_order(flow.successors)
        self.rank = rank = {node: position for position, node in enumerate(order)}
        dominator = Dominators(0, flow.successors.__getitem__).parent
        self.weight = dict.fromkeys(order, 1)  # how many nodes it dominates
        for node in reversed(order[1:]):
            self.weight[dominator[node] or 0] += self.weight[node]
        self.followers: dict[int, list[int]] = {}  # by the node whose branch they follow
        self.exits: dict[int, list[int]] = {}  # by the header of the loop that they follow
        lone_exits: dict[int, list[int]] = {}
        for node in order[1:]:
            above = dominator[node] or 0
            home = self.loops[node] if node in self.loops else innermost.get(node)
            left, loop = None, innermost.get(above)
            while loop is not None and loop != home:
                left, loop = loop, self.loops[loop]
            if sum(rank[source] < rank[node] for source in flow.sources[node]) > 1:
                table, key = (self.followers, above) if left is None else (self.exits, left)
                table.setdefault(key, []).append(node)
            elif left is not None:
                lone_exits.setdefault(left, []).append(node)
        for loop, nodes in lone_exits.items():
            heaviest = max(nodes, key=self.weight.__getitem__)
            if self.weight[heaviest] > 1 or loop not in self.exits:
                self.exits[loop] = sorted(
                    [*self.exits.get(loop, ()), heaviest], key=rank.__getitem__
                )
        groups = [*self.followers.values(), *self.exits.values()]
        self.placed = {node for group in groups for node in group}


class _Tree:
    """Throughout, `after` is the node that runs next if the code being written just ends."""

    def __init__(self, plan: _Plan, max_depth: int) -> None:
        self._plan, self._flow, self._max_depth = plan, plan.flow, max_depth
        self._breaks: Counter[int] = Counter()
        self._labels: dict[int, str] = {}  # of the nodes that come right after a loop

    def body(self) -> tuple[Statement, ...]:
        return tuple(self._sequence(0, None, 0))

    def _sequence(
        self, start: int, after: int | None, depth: int, in_loop: bool = False
    ) -> list[Statement]:
        """All that `start` dominates. `in_loop`: its own loop has been opened."""
        out: list[Statement] = []
        node: int | None = start
        while node is not None:
            opens_loop, in_loop = node in self._plan.loops and not in_loop, False
            followers = (self._plan.exits if opens_loop else self._plan.followers).get(node, [])
            if not opens_loop:
                out += self._flow.code[node][:-1]
            if not followers:
                node = self._open(node, opens_loop, out, after, depth)
                continue
            inner: list[Statement] = []
            scopes = len(followers) - opens_loop  # a loop is the scope of its first exit
            if opens_loop:
                self._labels[followers[0]] = f"loop{node}"
            if (
                rest := self._open(node, opens_loop, inner, followers[0], depth + scopes)
            ) is not None:
                inner += self._sequence(rest, followers[0], depth + scopes)
            for index, follower in enumerate(followers):
                if follower not in self._labels:
                    inner = self._scoped(follower, inner)
                if later := followers[index + 1 : index + 2]:
                    inner += self._sequence(follower, later[0], depth + len(followers) - 1 - index)
            out += inner
            node = followers[-1]
        return out

    def _open(
        self, node: int, as_loop: bool, out: list[Statement], after: int | None, depth: int
    ) -> int | None:
        """Writes the node's loop, or else its branch. Gives a node that is to be written next."""
        arms = list(dict.fromkeys(self._flow.successors[node]))
        if depth + (as_loop or len(arms) > 1) > self._max_depth:
            raise TooDeep
        if as_loop:
            out.append(Loop(f"loop{node}", tuple(self._sequence(node, node, depth + 1, True))))
            return None
        if not arms:
            out.append(self._flow.code[node][-1])
            return None
        chosen = arms[0] if len(arms) == 1 else self._branch(node, arms, out, after, depth)
        if chosen is None or self._is_inline(node, chosen):
            return chosen
        out += self._jump(node, chosen, after)
        return None

    def _branch(
        self, node: int, arms: list[int], out: list[Statement], after: int | None, depth: int
    ) -> int | None:
        """Writes an `If` or a `Switch`. Gives the target, if any, whose arm was left empty."""
        last, targets = self._flow.code[node][-1], self._flow.successors[node]
        weights = {target: self._weight(node, target, after) for target in arms}
        heaviest: int | None = max(arms, key=weights.__getitem__)
        if last.opcode == "switch" and 2 * max(weights.values()) <= sum(weights.values()):
            heaviest = None
        bodies: dict[int, tuple[Statement, ...]] = dict.fromkeys(arms, ())
        for target in arms:
            if target != heaviest:
                bodies[target] = self._arm(node, target, after if heaviest is None else None, depth)
        if last.opcode == "br":
            out.append(If(last.operands[0], bodies[targets[0]], bodies[targets[1]], last.position))
        else:
            values: dict[int, list[Constant]] = {}
            for value, target in zip(last.operands[1:], targets[1:], strict=True):
                if target != targets[0] and isinstance(value, Constant):
                    values.setdefault(target, []).append(value)
            cases = (Case(tuple(found), bodies[target]) for target, found in values.items())
            out.append(Switch(last.operands[0], tuple(cases), bodies[targets[0]], last.position))
        return heaviest

    def _is_inline(self, source: int, target: int) -> bool:
        return target not in self._plan.placed and self._plan.rank[source] < self._plan.rank[target]

    def _weight(self, source: int, target: int, after: int | None) -> int:
        """Between two jumps, the one that needs no statement is better left outside the branch."""
        return 2 * self._plan.weight[target] if self._is_inline(source, target) else target == after

    def _arm(
        self, source: int, target: int, after: int | None, depth: int
    ) -> tuple[Statement, ...]:
        if self._is_inline(source, target):
            return tuple(self._sequence(target, after, depth + 1))
        return self._jump(source, target, after)

    def _jump(self, source: int, target: int, after: int | None) -> tuple[Statement, ...]:
        if target == after:
            return ()
        if self._plan.rank[target] <= self._plan.rank[source]:
            return (Continue(f"loop{target}"),)
        self._breaks[target] += 1
        return (Break(self._labels.get(target, f"block{target}")),)

    def _scoped(self, follower: int, body: list[Statement]) -> list[Statement]:
        """`L: { if (c) { a; break L } b }` is `if (c) { a } else { b }`, if L has no other use."""
        if not self._breaks[follower]:
            return body
        label, first = f"block{follower}", body[0]
        if self._breaks[follower] == 1 and isinstance(first, If):
            rest, ending = tuple(body[1:]), (Break(label),)
            if first.then[-1:] == ending and not first.otherwise:
                return [If(first.condition, first.then[:-1], rest, first.position)]
            if first.otherwise[-1:] == ending and not first.then:
                return [If(first.condition, rest, first.otherwise[:-1], first.position)]
        return [Scope(label, tuple(body))]
