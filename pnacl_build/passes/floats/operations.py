"""Floating-point operations that the stable form lacks: `fneg`, and all on other float types.

    %sum = fadd fp128 %x, %y   ->  %sum = call fp128 @__addtf3(fp128 %x, fp128 %y)

The 16-bit types are computed as `float`, which is wide enough to round only once in effect.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, I16, I32, Type
from pnacl_build.ir.values import FLOAT_OPS, Instruction, Value
from pnacl_build.passes.floats import routines
from pnacl_build.passes.floats.formats import format_of
from pnacl_build.passes.intrinsics.floats import magnitude, negative, rounded_to_odd
from pnacl_build.passes.intrinsics.maths import library_name

_SOFT = frozenset((HALF, BFLOAT, FP128))
_BLIND_TO_NAN_SIGNS = FLOAT_OPS | {"fcmp", "fptosi", "fptoui"}


def run(function: Function) -> None:
    if "fneg" in function.ops:
        _lower_negations(function)
    if not _SOFT.isdisjoint(function.types):
        rewrite(function, _RULES, lambda i: i.type in _SOFT or i.operands[0].type in _SOFT)


def _lower_negations(function: Function) -> None:
    """Subtraction is quicker than flipping the sign bit, but does not flip that of a NaN."""
    observers = (found for found in function.instructions() if found.op not in _BLIND_TO_NAN_SIGNS)
    observed = {operand for found in observers for operand in found.operands}

    def negate(b: Builder, found: Instruction) -> Value:
        x = found.operands[0]
        if x.type in (FLOAT, DOUBLE) and found not in observed:
            return negative(b, x)
        return b.from_bits(b.xor(b.bits_of(x), format_of(x.type).sign), x.type)

    rewrite(function, {"fneg": negate})


def _converted(b: Builder, x: Value, type: Type) -> Value:
    if x.type is type:
        return x
    if x.type is BFLOAT:
        return _converted(b, b.from_bits(b.shl(b.resize(b.bits_of(x), I32), 16), FLOAT), type)
    if x.type is HALF and type is not FLOAT:
        return _converted(b, _converted(b, x, FLOAT), type)
    if type is BFLOAT:
        return b.call_helper(f"fptrunc.{x.type}.bfloat", type, _to_bfloat, x)
    if x.type is FLOAT and type is DOUBLE:
        return b.cast("fpext", x, type)
    return routines.convert(b, x, type)


def _to_bfloat(b: Builder, x: Value) -> Value:
    """The upper half of a float, rounded to even. Few runtime libraries have this."""
    single = b.cast("fptrunc", x, FLOAT)
    if single is not x:
        exact, stored = magnitude(b, x), magnitude(b, b.cast("fpext", single, x.type))
        inexact, overshot = b.fcmp("one", stored, exact), b.fcmp("ogt", stored, exact)
        single = rounded_to_odd(b, single, inexact, overshot)
    bits = b.bits_of(single)
    rounded = b.add(bits, b.add(b.and_(b.lshr(bits, 16), 1), 0x7FFF))
    quiet = b.or_(bits, 1 << 22)
    return b.from_bits(b.piece(b.select(b.fcmp("uno", x, x), quiet, rounded), 16, I16), BFLOAT)


def _arithmetic(b: Builder, found: Instruction) -> Value:
    if found.type is not FP128:
        x, y = (_converted(b, value, FLOAT) for value in found.operands)
        return _converted(b, b.binary(found.op, x, y), found.type)
    if found.op == "frem":
        return b.call_external(library_name(b, "fmod", FP128), FP128, *found.operands)
    return routines.arithmetic(b, found.op, *found.operands)


def _compared(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    if x.type is not FP128:
        return b.fcmp(predicate, _converted(b, x, FLOAT), _converted(b, y, FLOAT))
    return routines.compare(b, predicate, x, y)


def _to_integer(b: Builder, found: Instruction) -> Value | None:
    x = found.operands[0]
    return None if x.type is FP128 else b.cast(found.op, _converted(b, x, FLOAT), found.type)


_RULES: dict[str, Rewriter] = {
    **dict.fromkeys(FLOAT_OPS, _arithmetic),
    **dict.fromkeys(("fpext", "fptrunc"), lambda b, i: _converted(b, i.operands[0], i.type)),
    **dict.fromkeys(("fptosi", "fptoui"), _to_integer),
    "fcmp": lambda b, found: _compared(b, found.predicate, *found.operands),
}
