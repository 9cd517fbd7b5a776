"""Results that are known without building an instruction. None means "not known"."""

import operator
from collections.abc import Callable

from pnacl_build.ir.constants import Float, Zero, constant, to_signed
from pnacl_build.ir.types import I1, Type
from pnacl_build.ir.values import Instruction, Value

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")
_SHIFTS = ("shl", "lshr", "ashr")
_EXTENSIONS = ("zext", "sext")


def same(x: Value, y: Value) -> bool:
    return x is y or (x.number is not None and x.number == y.number)


def possible_bits(value: Value) -> int:
    """A mask of the bits of an integer that can be set."""
    if value.number is not None:
        return value.number
    everything = (1 << value.type.bits) - 1
    if value.op in ("zext", "and", "lshr"):
        assert isinstance(value, Instruction)
        last = value.operands[-1]
        if value.op == "zext":
            return (1 << last.type.bits) - 1
        if last.number is not None:
            return last.number if value.op == "and" else everything >> last.number
    return everything


def binary(op: str, x: Value, y: Value) -> Value | None:
    if x.number is not None and y.number is None and op in _COMMUTATIVE:
        x, y = y, x
    type, left, right = x.type, x.number, y.number
    if right is None:
        if x is y and op in ("and", "or", "xor", "sub"):
            return x if op in ("and", "or") else constant(type, 0)
        return x if left == 0 and op in _SHIFTS else None
    if op in _SHIFTS and right >= type.bits:
        return constant(type, 0)
    if left is not None and op in _ARITHMETIC:
        return constant(type, _ARITHMETIC[op](left, right))
    if op == "and":
        possible = possible_bits(x)
        return x if not possible & ~right else None if possible & right else constant(type, 0)
    if op == "mul":
        return x if right == 1 else None if right else y
    if op == "ashr" and left is not None:
        return constant(type, to_signed(left, type.bits) >> right)
    if op in ("lshr", "ashr") and not possible_bits(x) >> right:
        return constant(type, 0)
    if op == "or" and right == (1 << type.bits) - 1:
        return y
    return x if right == 0 and (op in _ARITHMETIC or op == "ashr") else None


def compare(predicate: str, x: Value, y: Value) -> Value | None:
    if x.type.kind != "int":
        return None
    left, right = (0, 0) if x is y else (x.number, y.number)
    if left is None or right is None:
        if right == 0 and predicate in ("ult", "uge"):
            return constant(I1, predicate == "uge")
        if left == 0 and predicate in ("ugt", "ule"):
            return constant(I1, predicate == "ule")
        return None
    if predicate[0] == "s":
        left, right = to_signed(left, x.type.bits), to_signed(right, x.type.bits)
    return constant(I1, getattr(operator, predicate[-2:])(left, right))


def shorten_cast(op: str, value: Value, type: Type) -> tuple[str, Value]:
    """One cast with the effect of this one and the one that made `value`."""
    if isinstance(value, Instruction) and value.type is not type:
        source = value.operands[0] if value.operands else value
        if value.op == op and op in ("zext", "sext", "trunc", "bitcast"):
            return op, source
        if value.op in _EXTENSIONS and op == "trunc":
            return (value.op if source.type.bits < type.bits else op), source
    return op, value


def cast(op: str, value: Value, type: Type) -> Value | None:
    if value.type is type:
        return value
    if isinstance(value, Zero) and op in ("ptrtoint", "bitcast", "trunc", *_EXTENSIONS):
        return constant(type, 0)
    number = value.bits if isinstance(value, Float) else value.number
    if number is None or type.kind not in ("int", "float"):
        return None
    if op == "sext":
        return constant(type, to_signed(number, value.type.bits))
    return constant(type, number) if op in ("zext", "trunc", "bitcast") else None
