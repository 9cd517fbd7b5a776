"""Conversions between floats and integers that the machine cannot do, correctly rounded."""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.parts import word_types
from pnacl_build.ir.types import DOUBLE, FLOAT, FP128, I32, I64, Type, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.formats import format_of, two_to_the
from pnacl_build.passes.intrinsics.bits import count_leading_zeros
from pnacl_build.passes.legality import is_soft_float


def to_float(b: Builder, found: Instruction) -> Value | None:
    op, type, signed = found.op, found.type, found.op == "sitofp"
    if type.text == "ppc_fp128":
        return None
    words = word_types(found.operands[0].type.bits, b.goal.int_bits)
    x = b.resize(found.operands[0], integer(len(words) * words[0].bits), signed)
    if len(words) == 1 and not is_soft_float(type, b.goal.target):
        return b.cast(op, x, type)
    if type is DOUBLE and x.type is I64 and not is_soft_float(type, b.goal.target):
        # Both terms are exact, so the addition is the only rounding.
        high = b.binary("fmul", b.cast(op, b.piece(x, 32, I32), type), two_to_the(type, 32))
        return b.binary("fadd", high, b.cast("uitofp", b.resize(x, I32), type))

    def build(b: Builder, x: Value) -> Value:
        return _assembled(b, x, type, signed)

    return b.call_helper(f"{op}.{x.type}.{type}", type, build, x)


def _assembled(b: Builder, x: Value, type: Type, signed: bool) -> Value:
    """Put the leading one at the top, round to nearest even, and add the exponent."""
    form, bits = format_of(type), integer(max(type.bits, 32))
    negative = b.icmp("slt", x, 0) if signed else None
    magnitude = b.negate_if(x, b.sign_mask(x)) if signed else x
    work = integer(max(x.type.bits, bits.bits))
    magnitude = b.resize(magnitude, work)
    zeros = count_leading_zeros(b, magnitude)
    leading = b.shl(magnitude, zeros)
    kept = b.piece(leading, work.bits - form.fraction_bits - 1, bits)
    dropped = b.shl(leading, form.fraction_bits + 1)
    odd = b.resize(b.and_(kept, 1), work)
    round_up = b.icmp("ugt", b.or_(dropped, odd), 1 << work.bits - 1)
    exponent = b.sub(work.bits - 1, b.resize(zeros, I32))
    # The leading one adds one to the exponent field, as does a carry out of the fraction.
    field = b.shl(b.resize(b.add(exponent, form.bias - 1), bits), form.fraction_bits)
    result = b.add(b.add(field, kept), b.resize(round_up, bits))
    if work.bits - 1 > form.bias:
        result = b.select(b.icmp("ugt", exponent, form.bias), form.infinity, result)
    if type.text == "x86_fp80":
        result = b.or_(b.shl(b.lshr(result, 63), 64), b.or_(b.and_(result, (1 << 63) - 1), 1 << 63))
    if negative:
        result = b.or_(result, b.shl(b.resize(negative, bits), type.bits - 1))
    result = b.select(b.icmp("eq", x, 0), 0, result)
    return b.from_bits(b.resize(result, integer(type.bits)), type)


def to_integer(b: Builder, found: Instruction) -> Value | None:
    op, x = found.op, found.operands[0]
    if x.type.text == "ppc_fp128":
        return None
    words = word_types(found.type.bits, b.goal.int_bits)
    type = integer(len(words) * words[0].bits)
    if len(words) == 1 and not is_soft_float(x.type, b.goal.target):
        result = b.cast(op, x, type)
    elif type is I64 and x.type in (FLOAT, DOUBLE) and not is_soft_float(x.type, b.goal.target):
        result = _two_words(b, b.cast("fpext", x, DOUBLE), op == "fptosi")
    else:
        x = b.cast("fpext", x, FP128) if x.type.text == "x86_fp80" else x

        def build(b: Builder, x: Value) -> Value:
            return _taken_apart(b, x, type)

        result = b.call_helper(f"fptoint.{x.type}.{type}", type, build, x)
    return b.resize(result, found.type)


def _two_words(b: Builder, x: Value, signed: bool) -> Value:
    """Scaling by a power of two is exact, and so is taking the high word away."""
    magnitude = b.intrinsic("llvm.fabs", DOUBLE, [x]) if signed else x
    high = b.cast("fptoui", b.binary("fmul", magnitude, two_to_the(DOUBLE, -32)), I32)
    taken = b.binary("fmul", b.cast("uitofp", high, DOUBLE), two_to_the(DOUBLE, 32))
    low = b.cast("fptoui", b.binary("fsub", magnitude, taken), I32)
    whole = b.concatenate([low, high], I64)
    if not signed:
        return whole
    return b.negate_if(whole, b.cast("sext", b.fcmp("olt", x, constant(DOUBLE, 0)), I64))


def _taken_apart(b: Builder, x: Value, type: Type) -> Value:
    """Put the significand at the top of an integer, and shift it down as the exponent says."""
    form, bits = format_of(x.type), b.bits_of(x)
    work = integer(max(type.bits, bits.type.bits))
    field = b.piece(b.and_(bits, form.infinity), form.fraction_bits, I32)
    exponent = b.sub(field, form.bias)
    fraction = b.shl(b.resize(bits, work), work.bits - 1 - form.fraction_bits)
    distance = b.resize(b.sub(work.bits - 1, exponent), work)
    magnitude = b.resize(b.lshr(b.or_(fraction, 1 << work.bits - 1), distance), type)
    signed = b.negate_if(magnitude, b.cast("sext", b.icmp("slt", bits, 0), type))
    return b.select(b.icmp("ult", exponent, type.bits), signed, 0)


RULES: dict[str, Rewriter] = {
    "uitofp": to_float,
    "sitofp": to_float,
    "fptoui": to_integer,
    "fptosi": to_integer,
}
