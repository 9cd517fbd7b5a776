"""Arithmetic with overflow becomes plain arithmetic and a comparison, at the same width.

%pair = call @llvm.uadd.with.overflow(%x, %y)   ->  %sum = add %x, %y
                                                    %carry = icmp ult %sum, %x
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import undefined
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.legality import is_transparent


def run(function: Function) -> None:
    rewrite(function, _RULES, is_transparent)


def checked(b: Builder, name: str, x: Value, y: Value) -> tuple[Value, Value]:
    """The wrapped result of `uadd`, `smul` and so on, and whether it overflowed."""
    signed, op = name[0] == "s", name[1:]
    if op == "mul":
        double = x.type.with_lane(integer(2 * x.type.bits))
        product = b.mul(b.resize(x, double, signed), b.resize(y, double, signed))
        low, high = b.resize(product, x.type), b.piece(product, x.type.bits, x.type)
        return low, b.icmp("ne", high, b.sign_mask(low) if signed else 0)
    result = b.binary(op, x, y)
    if not signed:
        return result, b.icmp("ult", result, x) if op == "add" else b.icmp("ult", x, y)
    # The result's sign differs from that of x, although y pulled the same way as x.
    other = b.xor(y, result) if op == "add" else b.xor(x, y)
    return result, b.icmp("slt", b.and_(b.xor(x, result), other), 0)


def _expand(b: Builder, call: Instruction) -> Value:
    result, flag = checked(b, call.op.split(".")[1], *call.operands)
    return b.insert(b.insert(undefined(call.type), result, 0), flag, 1)


_RULES = {
    f"llvm.{sign}{op}.with.overflow": _expand for sign in "su" for op in ("add", "sub", "mul")
}
