"""Wide and odd integers become words. Bits above the value's width are always zero.

    %sum = add i64 %x, %y   ->  %sum.0 = add i32 %x.0, %y.0
                                %carry = icmp ult i32 %sum.0, %x.0
                                %sum.1 = %x.1 + %y.1 + zext %carry

In the stable form, `half`, `bfloat` and `fp128` values are held as words too.
"""

from collections.abc import Sequence

from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.constants import Undefined, constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.parts import byte_runs, word_types
from pnacl_build.ir.types import VOID, Type, integer
from pnacl_build.ir.values import Access, Instruction, Value
from pnacl_build.passes.aggregates.vectors import Vectors
from pnacl_build.passes.calls import signatures
from pnacl_build.passes.floats import conversions
from pnacl_build.passes.integers import division, switches, words
from pnacl_build.passes.intrinsics import dispatch as intrinsics
from pnacl_build.passes.legality import is_illegal_integer, is_soft_float
from pnacl_build.passes.splitting import Outcome, Parts, Splitter

_WHOLE_VALUE_RULES = division.RULES | conversions.RULES | {"switch": switches.by_words}
_SCRATCH = Access(align=8)


def run(function: Function) -> None:
    target = function.module.goal.target

    def illegal(type: Type) -> bool:
        return is_illegal_integer(type.element, target) or is_soft_float(type, target)

    def involves_illegal(found: Instruction) -> bool:
        return found.type in wanted or any(value.type in wanted for value in found.operands)

    wanted = set(filter(illegal, function.types))
    if wanted:
        # First what needs calls or new blocks, at the original widths.
        while intrinsics.expand_integer_intrinsics(function, involves_illegal):
            wanted = set(filter(illegal, function.types))
        _WideVectors(function).run()
        wanted = set(filter(illegal, function.types))
        rewrite(function, _WHOLE_VALUE_RULES, involves_illegal)
    if not target.ordinary and function.requests:
        signatures.lower_calls(function)  # those that were added since signatures were lowered
    Integers(function).run()


class _WideVectors(Vectors):
    def splits(self, type: Type) -> bool:
        return type.kind == "vector" and is_illegal_integer(type.element, self.b.goal.target)


class Integers(Splitter):
    def splits(self, type: Type) -> bool:
        return is_illegal_integer(type, self.b.goal.target) or is_soft_float(
            type, self.b.goal.target
        )

    def part_types(self, type: Type) -> Sequence[Type]:
        return word_types(type.bits, self.b.goal.int_bits)

    def split(self, value: Value) -> Parts:
        if isinstance(value, Undefined):
            value = constant(value.type, 0)  # or its spare bits could be set
        bits = self.b.bits_of(value)
        types = self.part_types(value.type)
        return [self.b.piece(bits, index * word.bits, word) for index, word in enumerate(types)]

    def join(self, type: Type, parts: Parts) -> Value:
        return self.b.from_bits(self.b.concatenate(parts, integer(type.bits)), type)

    def cleared(self, parts: Parts, type: Type) -> Parts:
        """`parts` with the bits above the width of `type` set to zero."""
        used = type.bits % parts[-1].type.bits
        return [*parts[:-1], self.b.and_(parts[-1], (1 << used) - 1)] if used else parts

    def extended(self, value: Value, signed: bool) -> Parts:
        """The words of any integer, with the sign copied into the spare bits if `signed`."""
        if not self.splits(value.type):
            return [value]
        *lower, top = self.parts(value)
        spare = -value.type.bits % top.type.bits if signed else 0
        return [*lower, self.b.ashr(self.b.shl(top, spare), spare)]

    def arithmetic(self, found: Instruction) -> Outcome:
        x, y = map(self.parts, found.operands)
        operation = {"add": words.add, "sub": words.subtract, "mul": words.multiply}[found.op]
        return self.cleared(operation(self.b, x, y), found.type)

    def bitwise(self, found: Instruction) -> Outcome:
        x, y = map(self.parts, found.operands)
        return [self.b.binary(found.op, left, right) for left, right in zip(x, y, strict=True)]

    def shift(self, found: Instruction) -> Outcome:
        value, amount = found.operands
        x = self.extended(value, found.op == "ashr")
        shifted = words.shift(self.b, found.op, x, self.parts(amount)[0])
        return shifted if found.op == "lshr" else self.cleared(shifted, found.type)

    def compare(self, found: Instruction) -> Outcome:
        x, y = (self.extended(value, found.predicate[0] == "s") for value in found.operands)
        return words.compare(self.b, found.predicate, x, y)

    def resize(self, found: Instruction) -> Outcome:
        b, signed = self.b, found.op == "sext"
        source = self.extended(found.operands[0], signed)
        if not self.splits(found.type):
            return b.resize(source[0], found.type, signed)
        types = self.part_types(found.type)
        parts = [b.resize(word, types[0], signed) for word in source[: len(types)]]
        if len(parts) < len(types):
            fill = b.sign_mask(parts[-1]) if signed else constant(types[0], 0)
            parts += [fill] * (len(types) - len(parts))
        return parts if found.op == "zext" else self.cleared(parts, found.type)

    def bitcast(self, found: Instruction) -> Outcome:
        value = found.operands[0]
        if all(t.kind == "int" or self.splits(t) for t in (value.type, found.type)):
            return self.resize(found)
        # No register holds all of a double's bits as an integer, so they go through memory.
        b = self.b
        slot = b.scratch(b.layout.stored_size(value.type))
        if self.splits(value.type):
            self.store(Instruction("store", VOID, [value, slot], _SCRATCH))
            return b.load(found.type, slot, 8)
        b.store(value, slot, 8)
        return self.load(Instruction("load", found.type, [slot], _SCRATCH))

    def freeze(self, freeze: Instruction) -> Parts:
        return self.cleared(super().freeze(freeze), freeze.type)

    def _pieces(self, type: Type) -> list[list[tuple[int, Type]]]:
        """For each word, the offset and type of the accesses that cover just its own bytes."""
        stored, size = (type.bits + 7) // 8, self.part_types(type)[0].bits // 8
        return [
            list(byte_runs(start, min(start + size, stored), size))
            for start in range(0, stored, size)
        ]

    def load(self, load: Instruction) -> Outcome:
        word = self.part_types(load.type)[0]
        parts = [
            self.b.concatenate([self.access(load, *piece) for piece in pieces], word)
            for pieces in self._pieces(load.type)
        ]
        return self.cleared(parts, load.type) if load.type.bits % 8 else parts

    def store(self, store: Instruction) -> Outcome:
        value = store.operands[0]
        for word, pieces in zip(self.parts(value), self._pieces(value.type), strict=True):
            for offset, type in pieces:
                self.access(store, offset, self.b.piece(word, 8 * (offset - pieces[0][0]), type))
        return REMOVED

    rules = {  # noqa: RUF012
        **dict.fromkeys(("add", "sub", "mul"), arithmetic),
        **dict.fromkeys(("and", "or", "xor"), bitwise),
        **dict.fromkeys(("shl", "lshr", "ashr"), shift),
        **dict.fromkeys(("trunc", "zext", "sext"), resize),
        "icmp": compare,
        "bitcast": bitcast,
    }
