"""Vectors become their lanes.

%sum = add <2 x i32> %x, %y   ->  %sum.0 = add i32 %x.0, %y.0
                                  %sum.1 = add i32 %x.1, %y.1
"""

from collections.abc import Sequence
from math import lcm

from pnacl_build.ir.building.rewrite import REMOVED
from pnacl_build.ir.constants import Undefined, member, undefined
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I32, Type, integer
from pnacl_build.ir.values import CASTS, INTEGER_OPS, LANEWISE, Instruction, Value
from pnacl_build.passes.aggregates.structs import Composites
from pnacl_build.passes.splitting import Outcome, Parts


def run(function: Function) -> None:
    Vectors(function).run()


class Vectors(Composites):
    def splits(self, type: Type) -> bool:
        return type.kind == "vector"

    def offsets(self, type: Type) -> Sequence[int]:
        return [index * self.b.layout.bits(type.element) // 8 for index in range(type.count)]

    def lanes(self, value: Value, count: int = 1) -> Parts:
        """A scalar stands for itself in every lane."""
        return self.parts(value) if value.type.kind == "vector" else [value] * count

    def lanewise(self, found: Instruction) -> Outcome:
        b, op, type = self.b, found.op, found.type.element
        results = []
        for operands in zip(
            *(self.lanes(v, found.type.count) for v in found.operands), strict=True
        ):
            if op in INTEGER_OPS:
                results.append(b.binary(op, *operands))
            elif op in CASTS:
                results.append(b.cast(op, operands[0], type))
            else:
                results.append(b.emit(op, type, list(operands), found.detail))
        return results

    def regroup(self, lanes: Parts, target: Type) -> Parts:
        """The same bits, as lanes of another type."""
        b = self.b
        if lanes[0].type is target.element:
            return lanes
        old, new = b.layout.bits(lanes[0].type), b.layout.bits(target.element)
        group = lcm(old, new)
        results = []
        for first in range(0, len(lanes), group // old):
            pieces = [b.bits_of(lane) for lane in lanes[first : first + group // old]]
            bits = b.concatenate(pieces, integer(group))
            for start in range(0, group, new):
                results.append(b.from_bits(b.piece(bits, start, integer(new)), target.element))
        return results

    def bitcast(self, found: Instruction) -> Outcome:
        lanes = self.regroup(self.lanes(found.operands[0]), found.type)
        return lanes if found.type.kind == "vector" else lanes[0]

    def load(self, load: Instruction) -> Outcome:
        layout = self.b.layout
        if layout.bits(load.type.element) % 8 == 0:
            return super().load(load)
        return self.regroup([self.access(load, 0, integer(layout.bits(load.type)))], load.type)

    def store(self, store: Instruction) -> Outcome:
        value, layout = store.operands[0], self.b.layout
        if layout.bits(value.type.element) % 8 == 0:
            return super().store(store)
        self.access(store, 0, *self.regroup(self.parts(value), integer(layout.bits(value.type))))
        return REMOVED

    def is_lane(self, index: Value, number: int) -> Value:
        return self.b.icmp("eq", self.b.resize(index, I32), number)

    def extract(self, found: Instruction) -> Outcome:
        vector, index = found.operands
        lanes = self.parts(vector)
        if index.number is not None:
            return lanes[min(index.number, len(lanes) - 1)]
        chosen, *others = lanes
        for number, lane in enumerate(others, 1):
            chosen = self.b.select(self.is_lane(index, number), lane, chosen)
        return chosen

    def insert(self, found: Instruction) -> Outcome:
        vector, value, index = found.operands
        lanes = self.editable_parts(vector)
        if index.number is None:
            return [self.b.select(self.is_lane(index, n), value, x) for n, x in enumerate(lanes)]
        if index.number < len(lanes):
            lanes[index.number] = value
        return lanes

    def shuffle(self, found: Instruction) -> Outcome:
        first, second, mask = found.operands
        lanes = self.parts(first) + self.parts(second)
        picks = [member(mask, index) for index in range(found.type.count)]
        return [
            undefined(found.type.element)
            if pick is None or isinstance(pick, Undefined)
            else lanes[pick.number or 0]
            for pick in picks
        ]

    rules = {  # noqa: RUF012
        **dict.fromkeys(LANEWISE | {"getelementptr"}, lanewise),
        "bitcast": bitcast,
        "extractelement": extract,
        "insertelement": insert,
        "shufflevector": shuffle,
    }
