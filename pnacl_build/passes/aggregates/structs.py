"""Struct and array registers become their members.

%pair = load {i32, i8}, ptr %p        %pair.0 = load i32, ptr %p
%tag = extractvalue ... %pair, 1  ->  %at = getelementptr i8, ptr %p, i32 4
                                      %pair.1 = load i8, ptr %at
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from pnacl_build.ir.constants import undefined
from pnacl_build.ir.function import Function
from pnacl_build.ir.parts import leaf_count, leaves
from pnacl_build.ir.types import Type
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.aggregates.bulk_copies import move_as_memory
from pnacl_build.passes.legality import is_opaque
from pnacl_build.passes.splitting import Outcome, Parts, Splitter


def run(function: Function) -> None:
    move_as_memory(function)
    Aggregates(function).run()


class Composites(Splitter):
    """What aggregates and vectors have in common: their parts are their leaves."""

    def part_types(self, type: Type) -> Sequence[Type]:
        return [leaf.type for leaf in leaves(type)]

    def split(self, value: Value) -> Parts:
        return [self.b.extract(value, *leaf.path) for leaf in leaves(value.type)]

    def join(self, type: Type, parts: Parts) -> Value:
        whole: Value = undefined(type)
        for leaf, part in zip(leaves(type), parts, strict=True):
            whole = self.b.insert(whole, part, *leaf.path)
        return whole


class Aggregates(Composites):
    def splits(self, type: Type) -> bool:
        return type.is_aggregate and not is_opaque(type)

    def offsets(self, type: Type) -> Sequence[int]:
        return [self.b.layout.offset_of(type, leaf.path) for leaf in leaves(type)]

    def extract(self, found: Instruction) -> Outcome:
        whole = found.operands[0]
        taken = self.parts(whole)[_span(whole.type, found.indices)]
        return taken if found.type.is_aggregate else taken[0]

    def insert(self, found: Instruction) -> Outcome:
        whole, member = found.operands
        parts = self.editable_parts(whole)
        inserted = self.parts(member) if member.type.is_aggregate else [member]
        parts[_span(whole.type, found.indices)] = inserted
        return parts

    rules = {"extractvalue": extract, "insertvalue": insert}  # noqa: RUF012


@cache
def _leaves_before(struct: Type) -> list[int]:
    return [0, *accumulate(map(leaf_count, struct.fields))]


def _span(type: Type, path: Sequence[int]) -> slice:
    """Which leaves of `type` make up the member at `path`."""
    start = 0
    for index in path:
        if type.kind == "struct":
            start += _leaves_before(type)[index]
        else:
            start += index * leaf_count(type.element)
        type = type.member(index)
    return slice(start, start + leaf_count(type))
