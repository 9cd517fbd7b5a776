"""Multiplication becomes shifts and additions: in place for a simple constant, else in a helper.

%a = mul i32 %x, 14   ->  %a = (%x << 4) - (%x << 1)
%b = mul i32 %x, %y       %b = call i32 @pnacl.serial.mul.i32(i32 %x, i32 %y)
"""

from collections.abc import Callable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I32
from pnacl_build.ir.values import Instruction, Value

_MOST_TERMS = 4


def run(function: Function) -> None:
    rewrite(function, {"mul": _multiply})


def call_serial(b: Builder, found: Instruction, build: Callable[..., Value]) -> Value:
    """Call a helper that takes a bit at a time. No parameter is narrower than `i32`."""
    word = found.type if found.type.bits > 32 else I32
    x, y = (b.resize(value, word, signed=found.op[0] == "s") for value in found.operands)
    return b.resize(b.call_helper(f"serial.{found.op}.{word}", word, build, x, y), found.type)


def _terms(factor: int, bits: int) -> list[tuple[str, int]]:
    """The fewest powers of two to add and subtract. A run of ones takes two."""
    terms = []
    for power in range(bits):
        if factor >> power & 1:
            starts_run = factor >> power & 2
            terms.append(("sub" if starts_run else "add", power))
            factor += 1 << power if starts_run else -(1 << power)
    return sorted(terms)


def _multiply(b: Builder, found: Instruction) -> Value:
    x, y = sorted(found.operands, key=lambda value: value.number is not None)
    if y.number is None or len(terms := _terms(y.number, y.type.bits)) > _MOST_TERMS:
        return call_serial(b, found, _shift_and_add)
    total: Value = constant(x.type, 0)
    for op, power in terms:
        total = b.binary(op, total, b.shl(x, power))
    return total


def _shift_and_add(b: Builder, x: Value, y: Value) -> Value:
    """Adds the larger factor, shifted, for each bit that is set in the smaller."""

    def step(bits: Value, addend: Value, total: Value) -> list[Value]:
        chosen = b.and_(addend, b.sub(0, b.and_(bits, 1)))
        return [b.lshr(bits, 1), b.shl(addend, 1), b.add(total, chosen)]

    less = b.icmp("ult", x, y)
    start = b.select(less, x, y), b.select(less, y, x), constant(x.type, 0)
    return b.while_(lambda bits, *_: b.icmp("ne", bits, 0), step, *start)[2]
