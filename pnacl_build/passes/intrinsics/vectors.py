"""Intrinsics that work across a vector's lanes, and the unrolling of those that do not."""

from collections.abc import Callable
from functools import partial, reduce

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I32, integer, struct
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.aggregates.lanes import assembled, lanes_of
from pnacl_build.passes.intrinsics import floats as float_intrinsics
from pnacl_build.passes.intrinsics import integers as integer_intrinsics


def unrolled(rule: Rewriter) -> Rewriter:
    """A rule for scalars, made to take vectors lane by lane."""

    def unroll(b: Builder, call: Instruction) -> Value | None:
        count = call.operands[0].type.count
        if call.operands[0].type.kind != "vector":
            return rule(b, call)
        fields = call.type.fields
        type = struct(tuple(field.element for field in fields)) if fields else call.type.element
        columns = [
            lanes_of(b, v) if v.type.kind == "vector" else [v] * count for v in call.operands
        ]
        results = []
        for operands in zip(*columns, strict=True):
            scalar = Instruction(call.op, type, list(operands))
            scalar.flags = call.flags
            overloads = [type, operands[0].type] if call.op.endswith("i.sat") else [type]
            results.append(
                rule(b, scalar) or b.intrinsic(call.op, type, scalar.operands, overloads)
            )
        if not fields:
            return assembled(b, call.type, results)
        vectors = [
            assembled(b, field, [b.extract(pair, index) for pair in results])
            for index, field in enumerate(fields)
        ]
        return assembled(b, call.type, vectors)

    return unroll


def _reduction(b: Builder, call: Instruction) -> Value:
    name = call.op.removeprefix("llvm.vector.reduce.")
    combine: Callable[[Value, Value], Value] = partial(b.binary, name)
    if name in ("smin", "smax", "umin", "umax"):
        combine = partial(integer_intrinsics.extreme, b, name)
    elif name.startswith(("fmin", "fmax")):
        combine = partial(float_intrinsics.extreme, b, name[1:] + "num" * (len(name) == 4))
    *start, vector = call.operands
    return reduce(combine, start + lanes_of(b, vector))


def _masked(b: Builder, call: Instruction) -> Value:
    """A lane that is switched off uses a scratch slot, so that no branch is needed."""
    kind = call.op.removeprefix("llvm.masked.")
    if reads := kind in ("load", "gather", "expandload"):
        source, mask, data = call.operands
    else:
        data, source, mask = call.operands
    lane = data.type.element
    size, spare_bits = divmod(b.layout.bits(lane), 8)
    if spare_bits:
        raise b.refuse(f"masked accesses of {lane} lanes are not supported")
    scratch = b.stack_slot(size, 1)
    addresses = lanes_of(b, source) if source.type.count else None
    results = []
    for index, (wanted, value) in enumerate(zip(lanes_of(b, mask), lanes_of(b, data), strict=True)):
        address = b.select(wanted, addresses[index] if addresses else source, scratch)
        if reads:
            results.append(b.select(wanted, b.load(lane, address), value))
        else:
            b.store(value, address)
        if kind in ("expandload", "compressstore"):
            source = b.offset(source, b.select(wanted, constant(I32, size), 0))
        elif not addresses:
            source = b.offset(source, size)
    return assembled(b, call.type, results) if reads else REMOVED


def _rearranged(b: Builder, call: Instruction) -> Value:
    lanes, start = lanes_of(b, call.operands[0]), call.operands[-1].number or 0
    if call.op.endswith("reverse"):
        lanes.reverse()
    elif call.op.endswith("extract"):
        lanes = lanes[start : start + call.type.count]
    else:
        lanes[start : start + call.operands[1].type.count] = lanes_of(b, call.operands[1])
    return assembled(b, call.type, lanes)


def _steps(b: Builder, call: Instruction) -> Value:
    return assembled(b, call.type, (constant(call.type.element, n) for n in range(call.type.count)))


def _active_lanes(b: Builder, call: Instruction) -> Value:
    exact = integer(call.operands[0].type.bits + 32)
    base, end = (b.resize(value, exact) for value in call.operands)
    lanes = [b.icmp("ult", b.add(base, index), end) for index in range(call.type.count)]
    return assembled(b, call.type, lanes)


INTEGER_REDUCTIONS: dict[str, Rewriter] = {
    f"llvm.vector.reduce.{name}": _reduction
    for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
}
RULES: dict[str, Rewriter] = {
    **INTEGER_REDUCTIONS,
    **{
        f"llvm.vector.reduce.{name}": _reduction
        for name in ("fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum")
    },
    **{
        f"llvm.masked.{name}": _masked
        for name in ("load", "store", "gather", "scatter", "expandload", "compressstore")
    },
    **{f"llvm.vector.{name}": _rearranged for name in ("reverse", "extract", "insert")},
    "llvm.stepvector": _steps,
    "llvm.get.active.lane.mask": _active_lanes,
}
