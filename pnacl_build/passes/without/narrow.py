"""`i8` and `i16` values are held in `i32`, and have their own types only on the way to memory.

    %x = load i8, ptr %p         %x = load i8, ptr %p;  %x.0 = zext i8 %x to i32
    %y = add i8 %x, 1       ->   %y.0 = add i32 %x.0, 1
    store i8 %y, ptr %p          %y = trunc i32 %y.0 to i8;  store i8 %y, ptr %p

A value's one part is zero-extended. Whatever ignores the upper bits looks through the mask that
clears them, so most masks end up unused.
"""

from collections.abc import Sequence

from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import Undefined, constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I8, I16, I32, Type
from pnacl_build.ir.values import INTEGER_OPS, Instruction, Value
from pnacl_build.passes.splitting import Outcome, Parts, Splitter
from pnacl_build.passes.without import memory_loops, narrow_atomics

_SIGNED = frozenset(("sext", "sitofp", "ashr", "sdiv", "srem"))
_BLIND_TO_UPPER_BITS = frozenset(("add", "sub", "mul", "shl"))


def run(function: Function) -> None:
    if not function.types.isdisjoint((I8, I16)):
        rewrite(function, {"llvm.memset": memory_loops.call_helper})  # its byte is an `i8` operand
        Narrow(function).run()


def _mask(type: Type) -> int:
    return (1 << type.bits) - 1


def _is_signed(found: Instruction) -> bool:
    return found.op in _SIGNED or (found.op == "icmp" and found.predicate[0] == "s")


class Narrow(Splitter):
    """Casts are emitted unfolded: folding one into a load's extension would be a second use."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._read_as_signed = {
            v for i in function.instructions() if _is_signed(i) for v in i.operands
        }
        self._signed: dict[Value, Value] = {}

    def splits(self, type: Type) -> bool:
        return type is I8 or type is I16

    def part_types(self, type: Type) -> Sequence[Type]:
        return (I32,)

    def split(self, value: Value) -> Parts:
        if value.number is None and not isinstance(value, Undefined):
            raise self.b.refuse(f"the machine has no {value.type} values")
        return [constant(I32, value.number or 0)]

    def cleared(self, word: Value, type: Type) -> Parts:
        return [self.b.and_(word, _mask(type))]

    def low_bits(self, value: Value) -> Value:
        """A word that may have anything above the value."""
        (word,) = self.parts(value)
        masked = isinstance(word, Instruction) and word.op == "and" and word.operands
        return masked[0] if masked and masked[1].number == _mask(value.type) else word

    def extended(self, value: Value, signed: bool) -> Value:
        if not signed:
            return self.parts(value)[0]
        spare = 32 - value.type.bits
        return self._signed.get(value) or self.b.ashr(
            self.b.shl(self.low_bits(value), spare), spare
        )

    def binary(self, found: Instruction) -> Outcome:
        op, (x, y) = found.op, found.operands
        blind, signed = op in _BLIND_TO_UPPER_BITS, op in _SIGNED
        left = self.low_bits(x) if blind else self.extended(x, signed)
        if op in ("shl", "lshr", "ashr"):
            right = self.extended(y, False)
        else:
            right = self.low_bits(y) if blind else self.extended(y, signed)
        word = self.b.binary(op, left, right)
        return self.cleared(word, found.type) if blind or signed else [word]

    def compare(self, found: Instruction) -> Outcome:
        x, y = (self.extended(value, _is_signed(found)) for value in found.operands)
        return self.b.icmp(found.predicate, x, y)

    def cast(self, found: Instruction) -> Outcome:
        value = found.operands[0]
        if self.splits(value.type):
            narrowing = found.op == "trunc"
            value = self.low_bits(value) if narrowing else self.extended(value, _is_signed(found))
        type = I32 if self.splits(found.type) else found.type
        if value.type is not type:
            value = self.b.emit(found.op, type, [value])
        if not self.splits(found.type):
            return value
        return [value] if found.op == "zext" else self.cleared(value, found.type)

    def switch(self, found: Instruction) -> Outcome:
        found.operands = [self.extended(value, False) for value in found.operands]
        return None

    def swap_bytes(self, found: Instruction) -> Outcome:
        swapped = self.b.intrinsic("llvm.bswap", I32, [self.low_bits(found.operands[0])])
        return [self.b.lshr(swapped, 16)]

    def load(self, load: Instruction) -> Outcome:
        signed = load in self._read_as_signed
        loaded = self.b.emit(load.op, load.type, load.operands, load.detail)
        # Both stay even if they are unused: with one thread, a volatile load looks like any other.
        built = self.b.emit("sext" if signed else "zext", I32, [loaded])
        word = self.b.out[-1] = Instruction(built.op, I32, [loaded])
        word.metadata = built.metadata
        if signed:
            self._signed[load] = word
        return self.cleared(word, load.type)

    def store(self, store: Instruction) -> Outcome:
        value, *others = store.operands
        truncated = self.b.emit("trunc", value.type, [self.low_bits(value)])
        return self.b.emit(store.op, store.type, [truncated, *others], store.detail)

    def update(self, found: Instruction) -> Outcome:
        operands = [self.extended(v, False) if self.splits(v.type) else v for v in found.operands]
        return [narrow_atomics.update(self.b, found.op, found.type, operands)]

    rules = {  # noqa: RUF012
        **dict.fromkeys(INTEGER_OPS, binary),
        **dict.fromkeys(("trunc", "zext", "sext", "bitcast"), cast),
        **dict.fromkeys(("uitofp", "sitofp", "fptoui", "fptosi"), cast),
        "icmp": compare,
        "switch": switch,
        "llvm.bswap": swap_bytes,
        "llvm.nacl.atomic.load": load,
        "llvm.nacl.atomic.store": store,
        **dict.fromkeys(("llvm.nacl.atomic.rmw", "llvm.nacl.atomic.cmpxchg"), update),
    }
