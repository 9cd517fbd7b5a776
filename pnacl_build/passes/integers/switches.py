"""A switch on a wide integer becomes a tree of switches on its words, highest first."""

from collections import defaultdict

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED
from pnacl_build.ir.constants import constant
from pnacl_build.ir.parts import word_types
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import Block, Instruction, Value


def by_words(b: Builder, switch: Instruction) -> Value:
    value, *cases = switch.operands
    default, *targets = switch.blocks
    types = word_types(value.type.bits, b.goal.int_bits)
    size = types[0].bits
    words = [b.piece(value, index * size, word) for index, word in enumerate(types)]
    home = b.block
    assert home
    table = {case.number or 0: target for case, target in zip(cases, targets, strict=True)}
    pending = [(home, len(words) - 1, table)]
    for block, index, table in pending:
        groups: dict[int, dict[int, Block]] = defaultdict(dict)
        for number, target in table.items():
            groups[number >> index * size & (1 << size) - 1][number] = target
        successors = [default]
        for group in groups.values():
            successors.append(b.new_block() if index else next(iter(group.values())))
            if index:
                pending.append((successors[-1], index - 1, group))
        b.enter(block)
        keys = [constant(types[0], key) for key in groups]
        b.emit("switch", VOID, [words[index], *keys], None, successors)
    return REMOVED
