"""For a CPU that cannot multiply or divide: both become calls of shift-and-add helpers.

    %q = udiv i32 %a, %b    =>    %q = call i32 @pnacl.soft.udiv.i32(i32 %a, i32 %b)

Once installed, it applies to every build with the stable profile.
"""

from collections.abc import Callable
from functools import partial

from pnacl_build import (
    I32,
    VOID,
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


def multiply(b: Builder, x: Value, y: Value) -> Value:
    """Adds `x << i` for each bit i that is set in `y`."""
    entry, loop, done = b.block, b.new_block("loop"), b.new_block("done")
    assert entry
    b.jump(loop)
    b.enter(loop)
    total, addend, bits = (b.phi(first, entry) for first in (constant(x.type, 0), x, y))
    product = b.add(total, b.and_(addend, b.sub(0, b.and_(bits, 1))))
    rest = b.lshr(bits, 1)
    for phi, value in ((total, product), (addend, b.shl(addend, 1)), (bits, rest)):
        b.add_edge(phi, value, loop)
    b.branch(b.icmp("eq", rest, 0), done, loop)
    b.enter(done)
    return product


def long_division(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """Quotient and remainder. The dividend shifts out on the left as the quotient shifts in."""
    entry = b.block
    assert entry
    by_zero, loop, done = (b.new_block(name) for name in ("by_zero", "loop", "done"))
    b.branch(b.icmp("eq", y, 0), by_zero, loop)
    b.enter(by_zero)
    b.trap()
    b.emit("unreachable", VOID, [])
    b.enter(loop)
    zero = constant(x.type, 0)
    digits, rest, count = (b.phi(first, entry) for first in (x, zero, constant(I32, x.type.bits)))
    trial = b.or_(b.shl(rest, 1), b.lshr(digits, x.type.bits - 1))
    fits = b.icmp("uge", trial, y)
    remainder = b.select(fits, b.sub(trial, y), trial)
    quotient = b.or_(b.shl(digits, 1), b.resize(fits, x.type))
    left = b.sub(count, 1)
    for phi, value in ((digits, quotient), (rest, remainder), (count, left)):
        b.add_edge(phi, value, loop)
    b.branch(b.icmp("eq", left, 0), done, loop)
    b.enter(done)
    return quotient, remainder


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

    return [
        FunctionPass(
            name="soft-muldiv",
            purpose="multiply and divide by calling shift-and-add helpers",
            stage="legal",  # by now wide integers and addresses have added their own
            profiles=("stable",),
            run=run,
        )
    ]


@hookimpl
def pnacl_rules(settings: Settings) -> list[Rule]:
    forbidden = rf"= (?:{'|'.join(missing(settings))}) i\d+ "
    return [Rule(name="no-muldiv", forbids=forbidden, message="the CPU lacks this instruction")]
