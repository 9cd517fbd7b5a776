"""Builds instructions, folding as it goes, so that lowered code is small without an optimiser."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pnacl_build.ir.building import folding
from pnacl_build.ir.building.mistakes import (
    PREDICATES,
    expect,
    expect_alignment,
    expect_cast,
    expect_condition,
    expect_exactly,
    expect_name,
    expect_type,
)
from pnacl_build.ir.building.symbol_builder import SymbolBuilder
from pnacl_build.ir.constants import constant, member
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I1, I8, I32, PTR, VOID, Type, integer, primitive
from pnacl_build.ir.values import (
    FLOAT_OPS,
    INTEGER_OPS,
    Access,
    Allocation,
    Block,
    Value,
)

Operand = Value | int  # an int takes the type of the other operand


def _binary(op: str) -> Callable[[Builder, Operand, Operand], Value]:
    return lambda builder, left, right: builder.binary(op, left, right)


class Builder(SymbolBuilder):
    def __init__(self, function: Function, block: Block | None = None) -> None:
        super().__init__(function, block)
        self._scratch: dict[int, Value] = {}

    # Arithmetic

    def binary(self, op: str, left: Operand, right: Operand) -> Value:
        if op not in INTEGER_OPS:
            expect_name(op, INTEGER_OPS | FLOAT_OPS, "an arithmetic opcode")
        x, y = _pair(op, left, right, "int" if op in INTEGER_OPS else "float")
        return folding.binary(op, x, y) or self.emit(op, x.type, [x, y])

    add, sub, mul = _binary("add"), _binary("sub"), _binary("mul")
    udiv, urem = _binary("udiv"), _binary("urem")
    and_, or_, xor = _binary("and"), _binary("or"), _binary("xor")
    shl, lshr, ashr = _binary("shl"), _binary("lshr"), _binary("ashr")

    def not_(self, value: Value) -> Value:
        return self.xor(value, -1)

    def sign_mask(self, value: Value) -> Value:
        """All ones if `value` is negative, else zero."""
        return self.ashr(value, value.type.bits - 1)

    def negate_if(self, value: Value, mask: Value) -> Value:
        """`-value` where `mask` is all ones, `value` where it is zero."""
        return self.sub(self.xor(value, mask), mask)

    def icmp(self, predicate: str, left: Operand, right: Operand) -> Value:
        expect_name(predicate, PREDICATES["icmp"], "a predicate of `icmp`")
        x, y = _pair("icmp", left, right, "int", "ptr")
        folded = folding.compare(predicate, x, y)
        return folded or self.emit("icmp", x.type.with_lane(I1), [x, y], predicate)

    def fcmp(self, predicate: str, left: Value, right: Value) -> Value:
        expect_name(predicate, PREDICATES["fcmp"], "a predicate of `fcmp`")
        x, y = _pair("fcmp", left, right, "float")
        return self.emit("fcmp", x.type.with_lane(I1), [x, y], predicate)

    def select(self, condition: Value, then: Operand, otherwise: Operand) -> Value:
        expect_condition(condition, "the condition of `select`")
        x, y = _pair("select", then, otherwise)
        if condition.number is not None:
            return x if condition.number else y
        return x if folding.same(x, y) else self.emit("select", x.type, [condition, x, y])

    def cast(self, op: str, value: Value, type: Type) -> Value:
        expect_cast(op, value, type)
        op, value = folding.shorten_cast(op, value, type)
        return folding.cast(op, value, type) or self.emit(op, type, [value])

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Truncate or extend an integer."""
        expect(value, "the operand of `resize`", "int")
        expect_type(type, "the result of `resize`")
        extension = "sext" if signed else "zext"
        return self.cast("trunc" if type.bits < value.type.bits else extension, value, type)

    def bits_of(self, value: Value) -> Value:
        """A scalar or a vector as one integer of the same width."""
        if value.type.element.kind == "ptr":
            lane = integer(self.layout.bits(value.type.element))
            value = self.cast("ptrtoint", value, value.type.with_lane(lane))
        return self.cast("bitcast", value, integer(self.layout.bits(value.type)))

    def from_bits(self, bits: Value, type: Type) -> Value:
        """The inverse of `bits_of`."""
        if type.element.kind != "ptr":
            return self.cast("bitcast", bits, type)
        lanes = type.with_lane(integer(self.layout.bits(type.element)))
        return self.cast("inttoptr", self.cast("bitcast", bits, lanes), type)

    def piece(self, value: Value, start: int, type: Type) -> Value:
        """The bits of an integer from bit `start` up."""
        return self.resize(self.lshr(value, start), type)

    def concatenate(self, pieces: Sequence[Value], type: Type) -> Value:
        """One integer from pieces, lowest first."""
        whole: Value = constant(type, 0)
        start = 0
        for piece in pieces:
            whole = self.or_(whole, self.shl(self.resize(piece, type), start))
            start += piece.type.bits
        return whole

    # Aggregates and vectors

    def extract(self, value: Value, *indices: int) -> Value:
        """A member of a struct or an array, or a lane of a vector."""
        _member_type("extract", value, indices)
        while indices and (known := member(value, indices[0])):
            value, indices = known, indices[1:]
        if not indices:
            return value
        type = value.type
        if type.kind == "vector":
            return self.emit("extractelement", type.element, [value, constant(I32, indices[0])])
        return self.emit("extractvalue", _member_type("extract", value, indices), [value], indices)

    def insert(self, whole: Value, part: Value, *indices: int) -> Value:
        expect_exactly(part, "the inserted value", _member_type("insert", whole, indices))
        if whole.type.kind == "vector":
            return self.emit("insertelement", whole.type, [whole, part, constant(I32, indices[0])])
        return self.emit("insertvalue", whole.type, [whole, part], indices)

    # Memory

    def offset(self, address: Value, distance: Operand) -> Value:
        """`address` plus a number of bytes."""
        expect(address, "the address of `offset`", "ptr")
        if isinstance(distance, int):
            distance = constant(self.layout.index_type(address.type), distance)
        else:
            expect(distance, "the distance of `offset`", "int")
        if distance.number == 0:
            return address
        type = (
            distance.type.with_lane(address.type.element) if distance.type.count else address.type
        )
        return self.emit("getelementptr", type, [address, distance], I8)

    def load(self, type: Type, address: Value, align: int = 1, volatile: bool = False) -> Value:
        expect_type(type, "the first argument of `load`")
        expect(address, "the address of `load`", "ptr")
        expect_alignment(align)
        return self.emit("load", type, [address], Access(align, volatile))

    def store(self, value: Value, address: Value, align: int = 1, volatile: bool = False) -> Value:
        expect(value, "the value of `store`")
        expect(address, "the address of `store`, which follows the value,", "ptr")
        expect_alignment(align)
        return self.emit("store", VOID, [value, address], Access(align, volatile))

    def stack_slot(self, size: int, align: int) -> Value:
        """Bytes in the frame. They are allocated once, so a loop does not grow the stack."""
        expect_alignment(align)
        space = self.layout.stack_space if self.goal.target.ordinary else 0
        type = primitive(f"ptr addrspace({space})") if space else PTR
        self.emit("alloca", type, [constant(I32, size)], Allocation(I8, align))
        self.slots.append(self.out.pop())
        self.slots[-1].metadata = ""
        return self.slots[-1]

    def scratch(self, size: int) -> Value:
        """A stack slot that this builder gives to all who ask for its size."""
        if size not in self._scratch:
            self._scratch[size] = self.stack_slot(size, 8)
        return self._scratch[size]

    def fill(
        self, op: str, target: Value, source: Value, size: Operand, volatile: bool = False
    ) -> Value:
        """`llvm.memcpy`, `llvm.memmove` or `llvm.memset`."""
        expect_name(op, ("llvm.memcpy", "llvm.memmove", "llvm.memset"), "a way to fill memory")
        expect(target, f"the target of `{op}`", "ptr")
        expect(source, f"the source of `{op}`", "int" if op == "llvm.memset" else "ptr")
        length = (
            constant(self.layout.index_type(target.type), size) if isinstance(size, int) else size
        )
        overloads = [target.type, *([source.type] if op != "llvm.memset" else []), length.type]
        return self.intrinsic(op, VOID, [target, source, length, constant(I1, volatile)], overloads)


def _pair(op: str, left: Operand, right: Operand, *kinds: str) -> tuple[Value, Value]:
    if isinstance(left, Value) and left.type.kind in kinds:  # nearly always
        if isinstance(right, int):
            return left, constant(left.type, right)
        if isinstance(right, Value) and right.type is left.type:
            return left, right
    model = right if isinstance(left, int) else left
    if not (isinstance(model, Value) and model.type.kind in kinds):
        expect(model, f"an operand of `{op}`", *kinds)
        assert isinstance(model, Value)
    x = constant(model.type, left) if isinstance(left, int) else left
    y = constant(model.type, right) if isinstance(right, int) else right
    if getattr(y, "type", None) is not x.type:
        expect_exactly(y, f"the second operand of `{op}`", x.type)
    return x, y


def _member_type(method: str, whole: Value, indices: Sequence[int]) -> Type:
    expect(whole, f"the operand of `{method}`")
    type = whole.type
    for index in indices:
        if index not in range(type.count):
            raise TypeError(f"`{method}`: {type.text:.60} has no member {index!r}")
        type = type.member(index)
    return type


def build_function(function: Function, build: Callable[..., Value | None]) -> Function:
    """Give an empty function the body that `build(builder, *parameters)` makes and returns."""
    function.parameters = [Value(described.type) for described in function.signature.parameters]
    function.types.update(value.type for value in function.parameters)
    builder = Builder(function)
    builder.enter(builder.new_block("entry"))
    result = build(builder, *function.parameters)
    if not builder.terminated:
        builder.ret(result)
    builder.place_slots()
    return function
