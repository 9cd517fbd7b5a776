"""Minimum, maximum, three-way, saturating and fixed-point intrinsics, at their own width."""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import DOUBLE, FLOAT, FP128, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.formats import two_to_the
from pnacl_build.passes.integers.overflow import checked
from pnacl_build.passes.poison.guards import integer_range, saturated


def extreme(b: Builder, name: str, x: Value, y: Value) -> Value:
    """`smin`, `umax` and so on."""
    return b.select(b.icmp(name[0] + ("lt" if name[1:] == "min" else "gt"), x, y), x, y)


def _three_way(b: Builder, call: Instruction) -> Value:
    above, below = (b.icmp(call.op[5] + order, *call.operands) for order in ("gt", "lt"))
    return b.sub(b.resize(above, call.type), b.resize(below, call.type))


def _saturating(b: Builder, call: Instruction) -> Value:
    name = call.op.split(".")[1]
    x, y = call.operands
    signed = name[0] == "s"
    if name[1:] == "shl":
        result = b.shl(x, y)
        overflow = b.icmp("ne", b.binary("ashr" if signed else "lshr", result, y), x)
    else:
        result, overflow = checked(b, name, x, y)
    if not signed:
        return b.select(overflow, 0 if name == "usub" else -1, result)
    # A signed result overflows only on the side of zero that x is on.
    return b.select(overflow, b.xor(b.sign_mask(x), integer_range(x.type, True)[1]), result)


def _fixed_point(b: Builder, call: Instruction) -> Value:
    """Compute exactly at twice the width, rounding towards minus infinity."""
    signed, type, scale = call.op[5] == "s", call.type, call.operands[2].number or 0
    exact = integer(2 * type.bits + signed)
    x, y = (b.resize(value, exact, signed) for value in call.operands[:2])
    if call.op[6:9] == "mul":
        result = b.binary("ashr" if signed else "lshr", b.mul(x, y), scale)
    else:
        x = b.shl(x, scale)
        result = b.binary("sdiv" if signed else "udiv", x, y)
        if signed:
            inexact = b.icmp("ne", b.mul(result, y), x)
            result = b.sub(result, b.resize(b.and_(inexact, b.icmp("slt", b.xor(x, y), 0)), exact))
    if call.op.endswith(".sat"):
        lowest, highest = integer_range(type, signed)
        result = extreme(b, "smin" if signed else "umin", result, constant(exact, highest))
        result = extreme(b, "smax", result, constant(exact, lowest)) if signed else result
    return b.resize(result, type)


def _saturating_conversion(b: Builder, call: Instruction) -> Value | None:
    x, type, signed = call.operands[0], call.type, call.op == "llvm.fptosi.sat"
    if x.type.text == "ppc_fp128":
        return None
    if x.type in (FLOAT, DOUBLE) and type.bits <= b.goal.int_bits:
        return saturated(b, call.op[5:11], x, type)
    if x.type.text == "x86_fp80":
        x = b.cast("fpext", x, FP128)
    lowest, highest = integer_range(type, signed)
    bottom = two_to_the(x.type, type.bits - 1, negative=True) if signed else constant(x.type, 0)
    result = b.cast(call.op[5:11], x, type)
    result = b.select(b.fcmp("ole", x, bottom), lowest, result)
    result = b.select(b.fcmp("oge", x, two_to_the(x.type, type.bits - signed)), highest, result)
    return b.select(b.fcmp("uno", x, x), 0, result)


def _extreme(b: Builder, call: Instruction) -> Value:
    return extreme(b, call.op[5:], *call.operands)


RULES: dict[str, Rewriter] = {
    **{f"llvm.{sign}{op}": _extreme for sign in "su" for op in ("min", "max")},
    **{f"llvm.{sign}{op}.sat": _saturating for sign in "su" for op in ("add", "sub", "shl")},
    **{
        f"llvm.{sign}{op}.fix{end}": _fixed_point
        for sign in "su"
        for op in ("mul", "div")
        for end in ("", ".sat")
    },
    **dict.fromkeys(("llvm.scmp", "llvm.ucmp"), _three_way),
    **dict.fromkeys(("llvm.fptosi.sat", "llvm.fptoui.sat"), _saturating_conversion),
    "llvm.abs": lambda b, call: b.negate_if(call.operands[0], b.sign_mask(call.operands[0])),
}
