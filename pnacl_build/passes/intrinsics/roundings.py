"""Rounding to a whole number is arithmetic, in a helper.

    %y = call float @llvm.floor.f32(float %x)   ->  %y = call float @pnacl.floor.float(float %x)

Machines have instructions for it, so a program's own `floor` may well end in the intrinsic, and a
call of `floor` would never return.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import FLOAT
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.formats import format_of, two_to_the
from pnacl_build.passes.intrinsics.floats import magnitude, negative

_TO_NEAREST = ("rint", "nearbyint", "roundeven")  # the rounding mode never changes


def _rounded(b: Builder, name: str, x: Value) -> Value:
    name = "rint" if name in _TO_NEAREST else name
    wide = b.cast("fpext", x, FLOAT) if x.type.bits == 16 else x
    whole = b.call_helper(f"{name}.{wide.type}", wide.type, lambda b, x: _whole(b, name, x), wide)
    return b.cast("fptrunc", whole, x.type)


def _whole(b: Builder, name: str, x: Value) -> Value:
    """Adding a number so large that it has no fraction rounds to even. The rest is one step."""
    zero, one = constant(x.type, 0), two_to_the(x.type, 0)
    integral = two_to_the(x.type, format_of(x.type).fraction_bits)
    size, is_negative = magnitude(b, x), b.fcmp("olt", x, zero)
    whole = b.binary("fsub", b.binary("fadd", size, integral), integral)
    if name != "rint":
        whole = b.select(b.fcmp("ogt", whole, size), b.binary("fsub", whole, one), whole)
    if name in ("floor", "ceil", "round"):
        if name == "round":
            away = b.fcmp("oge", b.binary("fsub", size, whole), two_to_the(x.type, -1))
        else:
            away = b.and_(b.fcmp("olt", whole, size), b.xor(is_negative, name == "ceil"))
        whole = b.select(away, b.binary("fadd", whole, one), whole)
    has_fraction = b.and_(b.fcmp("ogt", size, zero), b.fcmp("olt", size, integral))
    return b.select(has_fraction, b.select(is_negative, negative(b, whole), whole), x)


def _to_float(b: Builder, call: Instruction) -> Value:
    return _rounded(b, call.op[5:], call.operands[0])


def _to_integer(b: Builder, call: Instruction) -> Value:
    return b.cast("fptosi", _rounded(b, call.op[5:].lstrip("l"), call.operands[0]), call.type)


RULES: dict[str, Rewriter] = {
    **{f"llvm.{name}": _to_float for name in ("floor", "ceil", "trunc", "round", *_TO_NEAREST)},
    **{f"llvm.{name}": _to_integer for name in ("lrint", "llrint", "lround", "llround")},
}
