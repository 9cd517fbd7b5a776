"""An atomic update of a byte or a half word is a compare-exchange of the word that holds it."""

from pnacl_build.abi.form import ATOMIC_OPERATIONS
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I32, PTR, Type
from pnacl_build.ir.values import Value
from pnacl_build.passes.intrinsics.atomics import SEQUENTIAL


def update(b: Builder, op: str, type: Type, operands: list[Value]) -> Value:
    """`llvm.nacl.atomic.rmw` or `cmpxchg`. Values, and the old one that it gives, are words."""
    if op.endswith("cmpxchg"):
        name, arguments = "cmpxchg", operands[:3]
    else:
        name = next(name for name, code in ATOMIC_OPERATIONS.items() if code == operands[0].number)
        arguments = operands[1:3]

    def build(b: Builder, address: Value, *values: Value) -> Value:
        mask, order, place = (1 << type.bits) - 1, constant(I32, SEQUENTIAL), b.bits_of(address)
        holder, shift = b.from_bits(b.and_(place, -4), PTR), b.shl(b.and_(place, 3), 3)

        def attempt(word: Value, _: Value) -> list[Value]:
            old = b.and_(b.lshr(word, shift), mask)
            changed = b.shl(b.and_(b.xor(old, _new(b, name, old, *values)), mask), shift)
            exchange = [holder, word, b.xor(word, changed), order, order]
            return [b.intrinsic("llvm.nacl.atomic.cmpxchg", I32, exchange), word]

        first = b.intrinsic("llvm.nacl.atomic.load", I32, [holder, order])
        seen, _ = b.while_(lambda *both: b.icmp("ne", *both), attempt, first, b.not_(first))
        return b.and_(b.lshr(seen, shift), mask)

    return b.call_helper(f"atomic.{name}.{type}.in.word", I32, build, *arguments)


def _new(b: Builder, name: str, old: Value, *values: Value) -> Value:
    if name == "cmpxchg":
        return b.select(b.icmp("eq", old, values[0]), values[1], old)
    return values[0] if name == "xchg" else b.binary(name, old, values[0])
