"""Multiplication and division whose time does not depend on their operands, for cryptography.

    %q = udiv i32 %a, %b    =>    %q = call i32 @pnacl.soft.udiv.i32(i32 %a, i32 %b)

Many CPUs finish early on small operands, as do the helpers of `--without multiply,divide`. These
take one round for each bit, choose with masks, and branch only to trap on a zero divisor.
Once installed, the plugin applies to every build with the stable profile.
"""

from collections.abc import Callable
from functools import partial

from pnacl_build import (
    I32,
    Builder,
    Function,
    FunctionPass,
    Instruction,
    Option,
    Rule,
    Settings,
    Value,
    constant,
    hookimpl,
    rewrite,
)


def for_each_bit(b: Builder, step: Callable[..., list[Value]], *first: Value) -> list[Value]:
    """Applies `step` to the values as many times as they have bits."""
    return b.while_(
        lambda left, *values: b.icmp("ne", left, 0),
        lambda left, *values: [b.sub(left, 1), *step(*values)],
        *(constant(I32, first[0].type.bits), *first),
    )[1:]


def multiply(b: Builder, x: Value, y: Value) -> Value:
    """Horner's rule, from the highest bit of `y`."""

    def step(total: Value, bits: Value) -> list[Value]:
        return [b.add(b.shl(total, 1), b.and_(x, b.sign_mask(bits))), b.shl(bits, 1)]

    return for_each_bit(b, step, constant(x.type, 0), y)[0]


def long_division(b: Builder, x: Value, y: Value) -> list[Value]:
    """Quotient and remainder. The dividend shifts out on the left as the quotient shifts in."""
    with b.if_(b.icmp("eq", y, 0)):
        b.trap()
        b.unreachable()

    def step(digits: Value, rest: Value) -> list[Value]:
        trial = b.or_(b.shl(rest, 1), b.lshr(digits, x.type.bits - 1))
        less = b.sub(trial, y)
        borrows = b.or_(b.and_(b.not_(trial), y), b.and_(b.not_(b.xor(trial, y)), less))
        too_small = b.sign_mask(borrows)
        return [b.add(b.or_(b.shl(digits, 1), 1), too_small), b.add(less, b.and_(y, too_small))]

    return for_each_bit(b, step, x, constant(x.type, 0))


def divide(op: str, b: Builder, x: Value, y: Value) -> Value:
    """Signed division is of the magnitudes. A remainder has the sign of the dividend."""
    signed = op.startswith("s")
    x_sign, y_sign = (b.sign_mask(v) if signed else constant(v.type, 0) for v in (x, y))
    quotient, remainder = long_division(b, b.negate_if(x, x_sign), b.negate_if(y, y_sign))
    if op.endswith("rem"):
        return b.negate_if(remainder, x_sign)
    return b.negate_if(quotient, b.xor(x_sign, y_sign))


DIVISIONS = ("udiv", "urem", "sdiv", "srem")
HELPERS: dict[str, Callable[..., Value]] = {"mul": multiply}
HELPERS |= {op: partial(divide, op) for op in DIVISIONS}


def call_helper(b: Builder, instruction: Instruction) -> Value:
    """In the stage "legal" an argument is a whole word, so i8 and i16 are extended."""
    op, type = instruction.op, instruction.type
    word = type if type.bits > 32 else I32
    arguments = [b.resize(v, word, signed=op.startswith("s")) for v in instruction.operands]
    return b.resize(b.call_helper(f"soft.{op}.{word}", word, HELPERS[op], *arguments), type)


def missing(settings: Settings) -> tuple[str, ...]:
    return DIVISIONS if settings["hardware_multiply"] else ("mul", *DIVISIONS)


@hookimpl
def pnacl_options() -> list[Option]:
    return [Option(name="hardware_multiply", default=False, help="keep mul, and replace division")]


@hookimpl
def pnacl_passes(settings: Settings) -> list[FunctionPass]:
    def run(function: Function) -> None:
        rewrite(function, dict.fromkeys(missing(settings), call_helper))

    def run_on_wide(function: Function) -> None:
        rewrite(function, dict.fromkeys(DIVISIONS, call_helper), lambda found: found.type.bits > 32)

    return [
        FunctionPass(
            name="soft-wide-division",
            purpose="divide wide integers before the built-in helpers, which branch, get to them",
            stage="scalar",
            profiles=("stable",),
            run=run_on_wide,
        ),
        FunctionPass(
            name="soft-muldiv",
            purpose="multiply and divide in constant time",
            stage="legal",  # by now wide integers and addresses have added their own
            profiles=("stable",),
            run=run,
        ),
    ]


@hookimpl
def pnacl_rules(settings: Settings) -> list[Rule]:
    forbidden = rf"= (?:{'|'.join(missing(settings))}) i\d+ "
    return [Rule(name="no-muldiv", forbids=forbidden, message="this may take a variable time")]
