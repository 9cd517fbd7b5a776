"""Division becomes shifts for a power of two, and else a helper that traps on a zero divisor.

%a = urem i32 %x, 8    ->  %a = and i32 %x, 7
%b = sdiv i32 %x, %y       %b = call i32 @pnacl.serial.sdiv.i32(i32 %x, i32 %y)
"""

from collections.abc import Callable
from functools import partial

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.integers.division import signed_quotient, trap_if_zero
from pnacl_build.passes.without.multiply import call_serial


def run(function: Function) -> None:
    rewrite(function, dict.fromkeys(_HELPERS, _divide))


def _divide(b: Builder, found: Instruction) -> Value:
    x, divisor, signed = found.operands[0], found.operands[1].number or 0, found.op[0] == "s"
    if divisor.bit_count() != 1 or (signed and divisor >> x.type.bits - 1):
        return call_serial(b, found, _HELPERS[found.op])
    power = divisor.bit_length() - 1
    if not signed:
        return b.lshr(x, power) if found.op == "udiv" else b.and_(x, divisor - 1)
    raised = b.add(x, b.and_(b.sign_mask(x), divisor - 1))  # so that it rounds toward zero
    return b.ashr(raised, power) if found.op == "sdiv" else b.sub(x, b.and_(raised, -divisor))


def _long_division(b: Builder, x: Value, y: Value, *, remainder: bool) -> Value:
    """Move the divisor up under the dividend's highest bit, and then subtract on the way down."""
    trap_if_zero(b, y)
    half = b.lshr(x, 1)
    bit, divisor = b.while_(
        lambda _, divisor: b.icmp("ule", divisor, half),
        lambda *both: [b.shl(value, 1) for value in both],
        *(constant(x.type, 1), y),
    )

    def step(bit: Value, divisor: Value, rest: Value, *quotient: Value) -> list[Value]:
        fits = b.icmp("uge", rest, divisor)
        lower = [b.lshr(bit, 1), b.lshr(divisor, 1), b.select(fits, b.sub(rest, divisor), rest)]
        return lower + [b.select(fits, b.or_(digits, bit), digits) for digits in quotient]

    start = [bit, divisor, x] if remainder else [bit, divisor, x, constant(x.type, 0)]
    return b.while_(lambda bit, *_: b.icmp("ne", bit, 0), step, *start)[-1]


def _signed_remainder(b: Builder, x: Value, y: Value) -> Value:
    sign = b.sign_mask(x)
    return b.negate_if(b.urem(b.negate_if(x, sign), b.negate_if(y, b.sign_mask(y))), sign)


_HELPERS: dict[str, Callable[..., Value]] = {
    "udiv": partial(_long_division, remainder=False),
    "urem": partial(_long_division, remainder=True),
    "sdiv": signed_quotient,
    "srem": _signed_remainder,
}
