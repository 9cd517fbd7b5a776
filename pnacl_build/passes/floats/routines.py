"""Floating-point operations as calls of compiler-rt, for each type in `formats.MODES`."""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I1, I32, Type
from pnacl_build.ir.values import Value
from pnacl_build.passes.floats.digits import quotient
from pnacl_build.passes.floats.formats import MODES

_OPPOSITES = {
    "ult": "oge",
    "ule": "ogt",
    "ugt": "ole",
    "uge": "olt",
    "une": "oeq",
    "ord": "uno",
    "ueq": "one",
}


def arithmetic(b: Builder, op: str, x: Value, y: Value) -> Value:
    """`fadd`, `fsub`, `fmul` or `fdiv`."""
    if op == "fdiv":
        return b.call_helper(f"fdiv.{x.type}", x.type, quotient, x, y)
    return b.call_external(f"__{op[1:]}{MODES[x.type]}3", x.type, x, y)


def convert(b: Builder, x: Value, type: Type) -> Value:
    verb = "extend" if type.bits > x.type.bits else "trunc"
    return b.call_external(f"__{verb}{MODES[x.type]}{MODES[type]}2", type, x)


def compare(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    if predicate in ("true", "false"):
        return constant(I1, predicate == "true")
    if predicate in _OPPOSITES:
        return b.not_(compare(b, _OPPOSITES[predicate], x, y))
    if predicate == "one":
        return b.or_(compare(b, "olt", x, y), compare(b, "ogt", x, y))
    if predicate == "uno":
        return b.icmp("ne", b.call_external(f"__unord{MODES[x.type]}2", I32, x, y), 0)
    # Each routine's result stands to zero as x does to y, and fails its own test for a NaN.
    order = predicate[1:]
    result = b.call_external(f"__{order}{MODES[x.type]}2", I32, x, y)
    return b.icmp(order if order == "eq" else "s" + order, result, 0)
