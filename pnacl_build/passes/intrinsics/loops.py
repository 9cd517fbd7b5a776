"""Intrinsics that LLVM's loop optimisers write for fills, searches, sums and interleaved data.

%r = call <2 x i32> @llvm.vector.partial.reduce.add(<s0, s1>, <a, b, c, d>)
                                                          ->  <s0 + a + c, s1 + b + d>
"""

from functools import partial, reduce
from itertools import chain

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.aggregates.lanes import assembled, lanes_of


def _fill(b: Builder, call: Instruction) -> Value:
    address, pattern, count, volatile = call.operands

    def build(b: Builder, start: Value, pattern: Value, count: Value) -> None:
        assert b.block
        entry, test, body, done = b.block, *map(b.new_block, ("test", "body", "done"))
        b.jump(test)
        b.enter(test)
        address, left = b.phi(start, entry), b.phi(count, entry)
        b.branch(b.icmp("eq", left, 0), done, body)
        b.enter(body)
        b.store(pattern, address, 1, bool(volatile.number))
        b.add_edge(address, b.offset(address, b.layout.size(pattern.type)), body)
        b.add_edge(left, b.sub(left, 1), body)
        b.jump(test)
        b.enter(done)

    name = f"fill.{address.type}.{pattern.type.spelled_out()}" + ".volatile" * bool(volatile.number)
    count = b.resize(count, b.layout.index_type(address.type))
    return b.call_helper(name, VOID, build, address, pattern, count)


def _partial_sums(b: Builder, call: Instruction) -> Value:
    """LLVM leaves open which sum takes which term."""
    sums, terms = (lanes_of(b, vector) for vector in call.operands)
    add = partial(b.binary, call.op.rpartition(".")[2])
    totals = (reduce(add, terms[index :: len(sums)], start) for index, start in enumerate(sums))
    return assembled(b, call.type, totals)


def _first_active(b: Builder, call: Instruction) -> Value:
    lanes = lanes_of(b, call.operands[0])
    first: Value = constant(call.type, len(lanes))
    for index, lane in reversed(list(enumerate(lanes))):
        first = b.select(b.icmp("ne", lane, 0), index, first)
    return first


def _last_active(b: Builder, call: Instruction) -> Value:
    data, mask, last = call.operands
    for lane, active in zip(lanes_of(b, data), lanes_of(b, mask), strict=True):
        last = b.select(active, lane, last)
    return last


def _interleave(b: Builder, call: Instruction) -> Value:
    rows = zip(*(lanes_of(b, vector) for vector in call.operands), strict=True)
    return assembled(b, call.type, chain(*rows))


def _deinterleave(b: Builder, call: Instruction) -> Value:
    lanes, fields = lanes_of(b, call.operands[0]), call.type.fields
    vectors = [assembled(b, type, lanes[n :: len(fields)]) for n, type in enumerate(fields)]
    return assembled(b, call.type, vectors)


RULES: dict[str, Rewriter] = {
    "llvm.experimental.memset.pattern": _fill,
    "llvm.vector.partial.reduce.add": _partial_sums,
    "llvm.vector.partial.reduce.fadd": _partial_sums,
    "llvm.experimental.cttz.elts": _first_active,
    "llvm.experimental.vector.extract.last.active": _last_active,
    **{f"llvm.vector.interleave{ways}": _interleave for ways in range(2, 9)},
    **{f"llvm.vector.deinterleave{ways}": _deinterleave for ways in range(2, 9)},
}
