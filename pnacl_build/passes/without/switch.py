"""A switch becomes a balanced tree of branches. Neighbours with one target are tested together.

switch i32 %x, label %other [1: %a, 2: %a, 9: %b]   ->  if %x < 9: (%x - 1 <= 1 ? %a : %other)
                                                        else: (%x == 9 ? %b : %other)
"""

from typing import NamedTuple

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.values import Block, Instruction, Value


class _Span(NamedTuple):
    first: int  # unsigned
    last: int
    target: Block


def run(function: Function) -> None:
    if rewrite(function, {"switch": _tree}):
        function.remove_unreachable_blocks()  # the default, if the cases cover every value


def _spans(switch: Instruction) -> list[_Span]:
    default, *targets = switch.blocks
    cases = {v.number or 0: target for v, target in zip(switch.operands[1:], targets, strict=True)}
    spans: list[_Span] = []
    for number, target in sorted(cases.items()):
        if spans and spans[-1].last == number - 1 and spans[-1].target is target:
            spans[-1] = spans[-1]._replace(last=number)
        elif target is not default:
            spans.append(_Span(number, number, target))
    return spans


def _tree(b: Builder, switch: Instruction) -> Value:
    value, default, home = switch.operands[0], switch.blocks[0], b.block
    assert home
    # Each node has a block, the spans that are left, and the bounds that the value is within.
    nodes = [(home, _spans(switch), 0, (1 << value.type.bits) - 1)]

    def child(spans: list[_Span], low: int, high: int) -> Block:
        if spans[0][:2] == (low, high):
            return spans[0].target
        nodes.append((b.new_block(), spans, low, high))
        return nodes[-1][0]

    for block, spans, low, high in nodes:
        b.enter(block)
        if len(spans) > 1:
            half = len(spans) // 2
            pivot = spans[half].first
            below, above = child(spans[:half], low, pivot - 1), child(spans[half:], pivot, high)
            b.branch(b.icmp("ult", value, pivot), below, above)
        elif spans:
            first, last, target = spans[0]
            if first == last:
                within = b.icmp("eq", value, first)
            else:
                start = first if first > low else 0
                within = b.icmp("ule", b.sub(value, start), last - start)
            b.branch(within, target, default)
        else:
            b.jump(default)
    return REMOVED
