"""Passes that split blocks, judged by running the result beside the original."""

import pytest
from places import DATA

from pnacl_build import (
    I32,
    FunctionPass,
    PNaClError,
    at_entry,
    at_start,
    constant,
    hookimpl,
    rewrite,
    simplify,
)
from pnacl_build.testing import Snippet

# The loop is its own predecessor, and a switch reaches one phi by two edges.
COLLATZ = """
define i32 @f(i32 %n) {
entry:
  %small = icmp ult i32 %n, 2
  %start = select i1 %small, i32 2, i32 %n
  %slot = alloca i32
  store i32 7, ptr %slot
  br label %loop
loop:
  %x = phi i32 [ %start, %entry ], [ %next, %loop ]
  %steps = phi i32 [ 0, %entry ], [ %more, %loop ]
  %odd = trunc i32 %x to i1
  %triple = mul i32 %x, 3
  %up = add i32 %triple, 1
  %half = lshr i32 %x, 1
  %next = select i1 %odd, i32 %up, i32 %half
  %more = add i32 %steps, 1
  switch i32 %next, label %loop [ i32 1, label %done
                                  i32 5, label %done ]
done:
  %count = phi i32 [ %more, %loop ], [ %more, %loop ]
  %bias = load i32, ptr %slot
  %sum = add i32 %count, %bias
  ret i32 %sum
}
"""
INVOKES = """
declare i32 @g(i32)
declare i32 @__gxx_personality_v0(...)
@type = external constant ptr
define i32 @f(i32 %n) personality ptr @__gxx_personality_v0 {
entry:
  %r = invoke i32 @g(i32 %n) to label %done unwind label %pad
pad:
  %p = phi i32 [ %n, %entry ]
  %e = landingpad { ptr, i32 } cleanup catch ptr @type filter [1 x ptr] [ptr @type]
  br label %done
done:
  %v = phi i32 [ %r, %entry ], [ %p, %pad ]
  ret i32 %v
}
"""


def plugin(run):
    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            yield FunctionPass(name="edit", purpose="a test", run=run)

    return [Plugin()]


def rules(**table):
    return plugin(lambda function: rewrite(function, table))


def select(b, found):
    condition, x, y = found.operands
    return b.if_else(condition, lambda: x, lambda: y)


def multiply(b, found):
    x, y = found.operands
    _, total = b.while_(
        lambda left, total: b.icmp("ne", left, 0),
        lambda left, total: [b.sub(left, 1), b.add(total, x)],
        y,
        constant(I32, 0),
    )
    return total


def idle(b, found):
    with b.if_(b.icmp("eq", b.function.parameters[0], 12345)):
        b.trap()
        b.unreachable()


def idle_after(b, found):
    b.keep()
    idle(b, found)


def idle_at_starts(function):
    for block in list(function.blocks):
        with at_start(function, block) as b:
            idle(b, None)
    with at_entry(function) as b:
        idle(b, None)


@pytest.mark.parametrize(
    "plugins",
    [
        rules(select=select, mul=multiply, switch=idle, br=idle),
        rules(phi=idle_after, load=idle_after, icmp=idle_after),
        rules(phi=idle),
        plugin(idle_at_starts),
    ],
)
def test_split_blocks_mean_what_they_did(plugins):
    snippet = Snippet(COLLATZ, plugins=plugins, verify_each=True)
    assert [snippet.compare("f", n) for n in (0, 6, 27)] == [8, 10, 113]
    assert snippet.text.count("br i1") >= 3
    assert snippet.text.index("alloca") < snippet.text.index("  br ")


def test_a_rule_can_use_the_result_of_its_instruction():
    snippet = Snippet(COLLATZ, plugins=rules(load=lambda b, found: b.add(b.keep(), 100)))
    assert snippet.run("f", 6) == 110


def test_a_rule_can_add_an_edge_to_an_old_block():
    def leave_early(b, found):
        done, rest = next(x for x in b.function.blocks if x.ref == "%done"), b.new_block()
        b.branch(b.icmp("eq", found.operands[0], 3), done, rest)
        b.add_edge(done.phis()[0], constant(I32, 1000), b.block)
        b.enter(rest)

    snippet = Snippet(COLLATZ, plugins=rules(mul=leave_early))
    assert [snippet.run("f", n) for n in (6, 8)] == [1007, 10]


def test_a_new_edge_needs_a_value_for_each_phi():
    def leave(b, found):
        with b.if_(found):
            b.jump(next(block for block in b.function.blocks if block.ref == "%done"))

    with pytest.raises(PNaClError, match="%count` has no value for a new edge"):
        simplify(COLLATZ, plugins=rules(icmp=lambda b, found: leave(b, b.keep())))


def test_code_can_follow_an_invoke_and_a_landing_pad():
    pads = []

    def pad(b, found):
        pads.append(found.landing_pad)
        idle_after(b, found)

    table = {"invoke": lambda b, found: b.xor(b.keep(), 9), "landingpad": pad}
    text = simplify(INVOKES, profile="scalar", passes=["edit"], plugins=rules(**table))
    assert "%r = xor i32" in text and "filter [1 x ptr] [ptr @type]" in text
    assert pads[0].cleanup and [kind for kind, _ in pads[0].clauses] == ["catch", "filter"]
    assert pads[0].clauses[0].value is pads[0].clauses[1].value.members[0]


def test_uses_predecessors_dominators_and_loops():
    seen = []

    def look(function):
        entry, loop, done = function.blocks
        assert function.predecessors() == {entry: [], loop: [entry, loop], done: [loop, loop]}
        assert function.dominators().parent == {entry: None, loop: entry, done: loop}
        assert [(each.header, each.blocks) for each in function.loops()] == [(loop, [loop])]
        seen.extend(user.ref for user in function.uses()[function.parameters[0]])

    simplify(COLLATZ, plugins=plugin(look))
    assert seen == ["%small", "%start"]


def test_an_instruction_knows_its_file_and_line():
    seen = []
    simplify(
        (DATA / "shapes/debug-locations.ll").read_text(),
        plugins=plugin(lambda f: seen.extend(map(f.position, f.instructions()))),
    )
    assert [position and position[:2] for position in seen] == [
        ("copy.c", 11),
        ("copy.c", 12),
        None,
    ]
