"""Variables and structure: random functions must do the same in all three forms."""

import random
from dataclasses import replace

import pytest
from trees import statements

from pnacl_build.backend.conformance.suite import Machine, programs
from pnacl_build.backend.load import read
from pnacl_build.backend.structure import structure
from pnacl_build.backend.variables import flatten
from pnacl_build.ir.graphs import Dominators
from pnacl_build.link.model import (
    Block,
    Break,
    Constant,
    Continue,
    Function,
    Global,
    If,
    Instruction,
    Local,
    Loop,
    Scope,
    Switch,
)

STEPS = 100
FAN_OUT = (0, 1, 1, 2, 2, 2, 2, 2, 7)


def number(value):
    return Constant("i32", value)


def function_of(graph, rng=None, slots=0):
    """Each block reports some values, and is told by the test which way to go."""
    dominators = Dominators(0, graph.__getitem__)
    sources = {node: [] for node in range(len(graph))}
    for node, targets in enumerate(graph):
        for target in targets:
            sources[target].append(node)
    phis = {n: [f"p{n}.{i}" for i in range(rng.randrange(4) if rng and n else 0)] for n in sources}

    def pick(node, own=True):
        """A value that is defined by the end of the node, or else by its phis."""
        while rng and rng.random() < 0.4 and dominators.parent.get(node) is not None:
            node, own = dominators.parent[node], True
        names = ["a", "b", *phis[node] * 3, *[f"r{node}"] * own]
        names += [f"s{i}" for i in range(slots)][: 99 if node or own else 0 : 5]
        return rng.choice([number(node), *(Local("i32", n) for n in names)]) if rng else number(0)

    blocks = []
    for node, targets in enumerate(graph):
        code = [Instruction("alloca", "ptr", f"s{i}", (number(8),), align=8) for i in range(slots)]
        code *= node == 0
        for name in phis[node] * bool(sources[node]):
            values = {source: pick(source) for source in sources[node]}
            operands = tuple(values[source] for source in sources[node])
            code.append(Instruction("phi", "i32", name, operands, tuple(map(str, sources[node]))))
        told = (Global("ptr", "tell"), number(node), pick(node, False), pick(node, False))
        code.append(Instruction("call", "i32", f"r{node}", told))
        way, labels = Local("i32", f"r{node}"), tuple(map(str, targets))
        if len(targets) == 2:
            code.append(Instruction("icmp", "i1", f"c{node}", (way, number(1)), predicate="ult"))
            code.append(Instruction("br", "void", None, (Local("i1", f"c{node}"),), labels))
        elif len(targets) > 2:
            cases = map(number, range(1, len(targets)))
            code.append(Instruction("switch", "void", None, (way, *cases), labels))
        else:
            code.append(Instruction("br" if targets else "ret", "void", None, (), labels))
        blocks.append(Block(str(node), tuple(code)))
    parameters = (Local("i32", "a"), Local("i32", "b"))
    return Function("f", "internal", "void", parameters, tuple(blocks), None, None, None)


class Stop(Exception):
    pass


class Run:
    """Interprets any of the forms. `trace` is all that the function reported."""

    def __init__(self, graph, seed, form):
        self.graph, self.rng, self.trace, self.stack = graph, random.Random(seed), [], 1000
        self.values = {p.name: 70 + index for index, p in enumerate(form.parameters)}
        self.types = {v.name: v.type for v in (*form.parameters, *getattr(form, "variables", ()))}
        self.typed = not isinstance(form, Function)
        with pytest.raises(Stop):
            self.blocks(form.blocks) if hasattr(form, "blocks") else self.tree(form.body)

    def value(self, operand):
        if isinstance(operand, Local):
            assert not self.typed or self.types[operand.name] == operand.type
            return self.values[operand.name]
        return getattr(operand, "bits", None)

    def execute(self, found):
        operands = [self.value(operand) for operand in found.operands]
        if found.opcode == "ret" or len(self.trace) == STEPS:
            raise Stop
        match found.opcode, operands:
            case "call", [_, node, *told]:
                self.trace.append((node, *told))
                result = self.rng.randrange(len(self.graph[node]) or 1)
            case "alloca", [size]:
                result, self.stack = self.stack, self.stack + size
            case "icmp", [a, b]:
                result = a < b
            case (("copy" | "add"), _):
                result = sum(operands)
        assert not self.typed or self.types[found.result] == found.type
        self.values[found.result] = result

    def blocks(self, blocks):
        named, block, came_from = {block.name: block for block in blocks}, blocks[0], None
        while True:
            phis = [found for found in block.instructions if found.opcode == "phi"]
            assert not (phis and self.typed)
            self.values |= {
                p.result: self.value(p.operands[p.labels.index(came_from)]) for p in phis
            }
            for found in block.instructions[len(phis) :]:
                if not found.labels:
                    self.execute(found)
            way, *cases = [self.value(operand) for operand in found.operands] or [True]
            index = 1 - way if found.opcode == "br" else cases.index(way) + 1 if way in cases else 0
            block, came_from = named[found.labels[index]], block.name

    def tree(self, body):
        """Gives the jump that is leaving `body`, if any."""
        for statement in body:
            match statement:
                case Break() | Continue():
                    assert statement is body[-1]
                    return statement
                case If(condition, then, otherwise):
                    jump = self.tree(then if self.value(condition) else otherwise)
                case Switch(value, cases, default):
                    chosen = (c.body for c in cases if number(self.value(value)) in c.values)
                    jump = self.tree(next(chosen, default))
                case Scope(_, inner):
                    jump = self.tree(inner)
                case Loop(label, inner):
                    while (jump := self.tree(inner)) in (None, Continue(label)):
                        pass
                case _:
                    jump = self.execute(statement)
            if jump and jump != Break(getattr(statement, "label", None)):
                return jump
        return None


def depth_of(tree):
    return max(depth for _, depth in statements(tree.body))


def random_graph(rng):
    size, backwards = rng.randrange(2, 40), rng.choice((0, 0.1, 0.5))

    def target(node):
        if rng.random() < backwards or node == size - 1:
            return rng.randrange(1, size)
        return rng.randrange(node + 1, min(node + rng.choice((2, 4, size)), size))

    return [[target(n) for _ in range(rng.choice(FAN_OUT[n == 0 :]))] for n in range(size)]


def test_random_functions_do_the_same_in_every_form(seeds=range(150, 300)):
    for seed in seeds:
        rng = random.Random(seed)
        graph = random_graph(rng)
        function = function_of(graph, rng, slots=rng.choice((0, 20)))
        flat, limit = flatten(function), rng.choice((3, 6, 10, 100))
        trees = structure(flat, limit), structure(flat, limit, use_switch=False)
        assert depth_of(trees[0]) <= limit, seed
        for run in range(3):
            expected = Run(graph, run, function).trace
            assert [Run(graph, run, form).trace for form in (flat, *trees)] == [expected] * 3, seed


N = 1000
SHAPES = {  # a graph, and how deep its tree may be
    "early returns": ([t for n in range(0, N, 2) for t in ([n + 1, n + 2], [])] + [[]], 1),
    "else if": ([t for n in range(0, N, 2) for t in ([n + 1, n + 2], [N])] + [[]], 2),
    "diamonds": ([[n + 1, n + 2] if n % 3 == 0 else [n // 3 * 3 + 3] for n in range(99)] + [[]], 1),
    "loops in a row": ([[1], *([n, n + 1] for n in range(1, N)), []], 2),
    "cases that fall through": ([list(range(1, N + 1)), *([n + 1] for n in range(1, N)), []], 3),
    "cleanups": ([[n + 1, N - n] if 2 * n < N else [n + 1] for n in range(N)] + [[]], 3),
    "nested loops": ([[1], [2], *([n + 1, n - 1] for n in range(2, N)), []], 3),
    "irreducible ladder": ([[1, N - 1], [2], *([n + 1, n - 1] for n in range(2, N)), []], 3),
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_long_functions_stay_shallow_and_small(shape):
    graph, depth = SHAPES[shape]
    function = function_of(graph)
    tree = structure(flatten(function), 100)
    assert depth_of(tree) <= depth
    assert sum(1 for _ in statements(tree.body)) < 8 * len(graph)
    assert len(tree.variables) <= 3
    assert Run(graph, 0, tree).trace == Run(graph, 0, function).trace


def test_a_diamond_is_an_if_and_a_loop_needs_no_scope():
    tree = structure(flatten(function_of([[1, 2], [3], [3], [3, 4], []])), 100)
    kinds = [type(s) for s, _ in statements(tree.body) if not isinstance(s, Instruction)]
    assert kinds == [If, Loop, If, Break]


def test_a_machine_without_switch_is_given_none():
    flat = flatten(function_of([[1, 2], [2, 3], [1, 3], []]))
    for use_switch in (True, False):
        kinds = {type(s) for s, _ in statements(structure(flat, 100, use_switch).body)}
        assert (Switch in kinds) == use_switch


@pytest.mark.parametrize(("callee", "allocas"), [("other", 1), ("llvm.stacksave", 4)])
def test_slots_share_a_frame_unless_they_may_be_given_back(callee, allocas):
    function = function_of([[]], slots=20)
    code = list(function.blocks[0].instructions)
    code.insert(17, Instruction("call", "ptr", "mark", (Global("ptr", callee),)))
    (block,) = flatten(replace(function, blocks=(Block("0", tuple(code)),))).blocks
    assert sum(found.opcode == "alloca" for found in block.instructions) == allocas


def test_nothing_overwrites_what_a_longjmp_comes_back_to():
    machine = Machine(setjmp=True)
    module = read("a.ll", machine.text(programs(machine, ["setjmp"])[0].checks).encode())
    (function,) = (f for name, f in module.functions.items() if name.startswith("test."))
    code = [found for block in flatten(function).blocks for found in block.instructions]
    kept = code[0]  # n + 100, which is dead on the path that jumps
    assert [found for found in code if found.result == kept.result] == [kept]
