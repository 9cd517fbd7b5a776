"""Arithmetic on `float` and `double` calls compiler-rt. `integers` then holds the values in words.

    %sum = fadd float %x, %y   ->  %sum = call float @__addsf3(float %x, float %y)

Conversions to and from integers are left to `integers`, as they are for `fp128`.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.constants import Float
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import DOUBLE, FLOAT
from pnacl_build.ir.values import FLOAT_OPS, Instruction, Value
from pnacl_build.passes.floats import routines
from pnacl_build.passes.floats.formats import format_of
from pnacl_build.passes.poison import guards
from pnacl_build.passes.without import intrinsics


def run(function: Function) -> None:
    if not function.types.isdisjoint((FLOAT, DOUBLE)):
        if not function.ops.isdisjoint(("fptosi", "fptoui")):
            guards.run(function)  # so that they saturate, as on a machine with floats
        rewrite(function, _RULES)


def _arithmetic(b: Builder, found: Instruction) -> Value:
    (x, y), type = found.operands, found.type
    if found.op == "fsub" and isinstance(x, Float) and x.bits == format_of(type).sign:
        return b.from_bits(b.xor(b.bits_of(y), x.bits), type)  # how `fneg` is spelled
    if found.op == "frem":  # the library's `fmod`, even if the program has its own
        return b.call_external(f"pnacl.frem.{type}", type, x, y)
    return routines.arithmetic(b, found.op, x, y)


_RULES: dict[str, Rewriter] = {
    **dict.fromkeys(FLOAT_OPS, _arithmetic),
    **dict.fromkeys(("fpext", "fptrunc"), lambda b, i: routines.convert(b, i.operands[0], i.type)),
    "fcmp": lambda b, found: routines.compare(b, found.predicate, *found.operands),
    "llvm.fabs": lambda b, call: intrinsics.magnitude(b, call.operands[0]),
    "llvm.sqrt": intrinsics.call_helper,
}
