"""The intrinsics behind <wasm_simd128.h>, as the plain vector operations that they stand for.

%r = call <4 x float> @llvm.wasm.pmin(%x, %y)   ->  %less = fcmp olt <4 x float> %y, %x
                                                    %r = select <4 x i1> %less, %y, %x
"""

from functools import reduce

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I32, Type, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.aggregates.lanes import assembled, lanes_of
from pnacl_build.passes.intrinsics import integers as integer_intrinsics
from pnacl_build.passes.intrinsics.vectors import unrolled


def _widened(b: Builder, call: Instruction, signed: bool) -> list[Value]:
    return [b.resize(value, I32, signed) for value in call.operands]


def _clamped(b: Builder, value: Value, type: Type, signed: bool) -> Value:
    """A signed value as the nearest one that the narrower type holds."""
    lowest = -(1 << type.bits - 1) if signed else 0
    for name, bound in (("smax", lowest), ("smin", lowest + (1 << type.bits) - 1)):
        value = integer_intrinsics.extreme(b, name, value, constant(value.type, bound))
    return b.resize(value, type)


def _average(b: Builder, call: Instruction) -> Value:
    return b.resize(b.lshr(b.add(b.add(*_widened(b, call, False)), 1), 1), call.type)


def _rounded_product(b: Builder, call: Instruction) -> Value:
    product = b.ashr(b.add(b.mul(*_widened(b, call, True)), 1 << 14), 15)
    return _clamped(b, product, call.type, signed=True)


def _choose_bits(b: Builder, call: Instruction) -> Value:
    x, y, mask = call.operands
    return b.xor(y, b.and_(b.xor(x, y), mask))


def _pseudo_extreme(b: Builder, call: Instruction) -> Value:
    x, y = call.operands
    return b.select(b.fcmp("olt" if call.op.endswith("min") else "ogt", y, x), y, x)


def _same_as(op: str) -> Rewriter:
    rule = integer_intrinsics.RULES[op]
    return lambda b, call: rule(b, Instruction(op, call.type, call.operands))


def _truth(b: Builder, call: Instruction) -> Value:
    tests = [b.icmp("ne", lane, 0) for lane in lanes_of(b, call.operands[0])]
    return b.resize(reduce(b.and_ if call.op.endswith("alltrue") else b.or_, tests), call.type)


def _sign_bits(b: Builder, call: Instruction) -> Value:
    signs = [b.icmp("slt", lane, 0) for lane in lanes_of(b, call.operands[0])]
    return b.concatenate(signs, call.type)


def _narrow(b: Builder, call: Instruction) -> Value:
    wide = [lane for vector in call.operands for lane in lanes_of(b, vector)]
    signed = call.op.endswith(".signed")
    return assembled(b, call.type, (_clamped(b, x, call.type.element, signed) for x in wide))


def _pairwise(b: Builder, call: Instruction) -> Value:
    """Each result is the sum of two neighbours; for `dot`, of two neighbouring products."""
    lane, signed = call.type.element, not call.op.endswith(".unsigned")
    columns = [[b.resize(x, lane, signed) for x in lanes_of(b, v)] for v in call.operands]
    terms = [reduce(b.mul, factors) for factors in zip(*columns, strict=True)]
    return assembled(b, call.type, map(b.add, terms[::2], terms[1::2]))


def _shuffle(b: Builder, call: Instruction) -> Value:
    first, second, *indices = call.operands
    source = lanes_of(b, first) + lanes_of(b, second)
    return assembled(b, call.type, (source[(index.number or 0) % 32] for index in indices))


def _swizzle(b: Builder, call: Instruction) -> Value:
    """Looks each byte up in memory, where a zero follows the table for indices past its end."""
    table, indices = call.operands
    byte, slot = integer(8), b.stack_slot(17, 16)
    b.store(table, slot, 16)
    b.store(constant(byte, 0), b.offset(slot, 16))
    places = [
        integer_intrinsics.extreme(b, "umin", b.resize(index, I32), constant(I32, 16))
        for index in lanes_of(b, indices)
    ]
    return assembled(b, call.type, (b.load(byte, b.offset(slot, place)) for place in places))


_LANEWISE: dict[str, Rewriter] = {
    "avgr.unsigned": _average,
    "q15mulr.sat.signed": _rounded_product,
    "bitselect": _choose_bits,
    "pmin": _pseudo_extreme,
    "pmax": _pseudo_extreme,
    "sub.sat.signed": _same_as("llvm.ssub.sat"),
    "sub.sat.unsigned": _same_as("llvm.usub.sat"),
    "trunc.saturate.signed": _same_as("llvm.fptosi.sat"),
    "trunc.saturate.unsigned": _same_as("llvm.fptoui.sat"),
}
_ACROSS_LANES: dict[str, Rewriter] = {
    "anytrue": _truth,
    "alltrue": _truth,
    "bitmask": _sign_bits,
    "narrow.signed": _narrow,
    "narrow.unsigned": _narrow,
    "extadd.pairwise.signed": _pairwise,
    "extadd.pairwise.unsigned": _pairwise,
    "dot": _pairwise,
    "shuffle": _shuffle,
    "swizzle": _swizzle,
}
RULES: dict[str, Rewriter] = {
    **{f"llvm.wasm.{name}": unrolled(rule) for name, rule in _LANEWISE.items()},
    **{f"llvm.wasm.{name}": rule for name, rule in _ACROSS_LANES.items()},
}
