"""Builds instructions, folding as it goes, so that lowered code is small without an optimiser."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Sequence

from pnacl_build.ir import folding
from pnacl_build.ir.constants import constant, member
from pnacl_build.ir.emitter import Emitter
from pnacl_build.ir.function import Function
from pnacl_build.ir.requests import request
from pnacl_build.ir.signature import Parameter, Signature
from pnacl_build.ir.symbols import FunctionSymbol, Helper, Symbol, Variable
from pnacl_build.ir.text import global_ref
from pnacl_build.ir.types import I1, I8, I32, PTR, VOID, Type, integer, primitive
from pnacl_build.ir.values import (
    Access,
    Allocation,
    Block,
    Call,
    Value,
)

Operand = Value | int  # an int takes the type of the other operand

_TARGET = re.compile(r' (?:"(?:target-cpu|target-features|use-soft-float)"="[^"]*"|noredzone\b)')


def _binary(op: str) -> Callable[[Builder, Operand, Operand], Value]:
    return lambda builder, left, right: builder.binary(op, left, right)


class Builder(Emitter):
    def __init__(self, function: Function, block: Block | None = None) -> None:
        super().__init__(function, block)
        self.layout = function.module.layout
        self.goal = function.module.goal
        self._scratch: dict[int, Value] = {}

    # Arithmetic

    def binary(self, op: str, left: Operand, right: Operand) -> Value:
        x, y = _pair(left, right)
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
        x, y = _pair(left, right)
        folded = folding.compare(predicate, x, y)
        return folded or self.emit("icmp", x.type.with_lane(I1), [x, y], predicate)

    def fcmp(self, predicate: str, left: Value, right: Value) -> Value:
        return self.emit("fcmp", left.type.with_lane(I1), [left, right], predicate)

    def select(self, condition: Value, then: Operand, otherwise: Operand) -> Value:
        x, y = _pair(then, otherwise)
        if condition.number is not None:
            return x if condition.number else y
        return x if folding.same(x, y) else self.emit("select", x.type, [condition, x, y])

    def cast(self, op: str, value: Value, type: Type) -> Value:
        op, value = folding.shorten_cast(op, value, type)
        return folding.cast(op, value, type) or self.emit(op, type, [value])

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Truncate or extend an integer."""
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
        while indices and (known := member(value, indices[0])):
            value, indices = known, indices[1:]
        if not indices:
            return value
        type = value.type
        if type.kind == "vector":
            return self.emit("extractelement", type.element, [value, constant(I32, indices[0])])
        for index in indices:
            type = type.member(index)
        return self.emit("extractvalue", type, [value], indices)

    def insert(self, whole: Value, part: Value, *indices: int) -> Value:
        if whole.type.kind == "vector":
            return self.emit("insertelement", whole.type, [whole, part, constant(I32, indices[0])])
        return self.emit("insertvalue", whole.type, [whole, part], indices)

    # Memory

    def offset(self, address: Value, distance: Operand) -> Value:
        """`address` plus a number of bytes."""
        if isinstance(distance, int):
            distance = constant(self.layout.index_type(address.type), distance)
        if distance.number == 0:
            return address
        type = (
            distance.type.with_lane(address.type.element) if distance.type.count else address.type
        )
        return self.emit("getelementptr", type, [address, distance], I8)

    def load(self, type: Type, address: Value, align: int = 1, volatile: bool = False) -> Value:
        return self.emit("load", type, [address], Access(align, volatile))

    def store(self, value: Value, address: Value, align: int = 1, volatile: bool = False) -> Value:
        return self.emit("store", VOID, [value, address], Access(align, volatile))

    def stack_slot(self, size: int, align: int) -> Value:
        """Bytes in the frame. They are allocated once, so a loop does not grow the stack."""
        space = 0 if self.goal.stable else self.layout.stack_space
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
        length = (
            constant(self.layout.index_type(target.type), size) if isinstance(size, int) else size
        )
        overloads = [target.type, *([source.type] if op != "llvm.memset" else []), length.type]
        return self.intrinsic(op, VOID, [target, source, length, constant(I1, volatile)], overloads)

    # Calls and symbols

    def call(self, callee: Value, *arguments: Value, signature: Signature | None = None) -> Value:
        """`signature` is needed unless the callee is a function symbol that is not variadic."""
        if signature is None:
            assert isinstance(callee, FunctionSymbol)
            signature = callee.signature
        return self.emit("call", signature.result.type, [callee, *arguments], Call(signature))

    def intrinsic(
        self, op: str, type: Type, arguments: list[Value], overloads: Sequence[Type] | None = None
    ) -> Value:
        """`overloads` are the types in its full name; by default, the result's."""
        named = [type] if overloads is None else overloads
        ref = "@" + ".".join([op, *map(_mangled, named)])
        signature = Signature.of(type, [argument.type for argument in arguments])
        if not self.goal.stable:
            request(self.function, FunctionSymbol(ref, signature))
        return self.emit(op, type, arguments, Call(signature, intrinsic=ref))

    def declare(
        self, name: str, result: Type | Parameter, parameters: Sequence[Type | Parameter]
    ) -> Symbol:
        """An external function. A local symbol of that name is renamed to make way."""
        symbol = FunctionSymbol(global_ref(name), Signature.of(result, parameters))
        return request(self.function, symbol)

    def call_external(self, name: str, result: Type, *arguments: Value) -> Value:
        parameters = [argument.type for argument in arguments]
        callee = self.declare(name, result, parameters)
        return self.call(callee, *arguments, signature=Signature.of(result, parameters))

    def call_helper(
        self, name: str, result: Type, build: Callable[..., Value | None], *arguments: Value
    ) -> Value:
        """Call `@pnacl.<name>`, which is defined once in the module and lowered like the rest.

        `build(builder, *parameters)` makes its body and returns its result. It may depend on
        nothing but `name`, because one body serves every caller.
        """
        signature = Signature.of(result, [argument.type for argument in arguments])
        target = "" if self.goal.stable else _target_attributes(self.function)
        if target:
            name += f".{zlib.crc32(target.encode()):08x}"
        symbol = Helper(global_ref(f"pnacl.{name}"), signature, build, target)
        helper = request(self.function, symbol)
        return self.call(helper, *arguments, signature=signature)

    def variable(self, name: str, initializer: Value, linkage: str = "internal") -> Symbol:
        """A global variable, defined once in the module however many functions ask for it."""
        before = "global " if linkage == "external" else f"{linkage} global "
        symbol = Variable(global_ref(name), initializer.type, before, lambda: initializer)
        return request(self.function, symbol)

    def trap(self) -> Value:
        return self.intrinsic("llvm.trap", VOID, [], ())


def _target_attributes(function: Function) -> str:
    """A helper shares these with its caller, or the two may pass floats in other registers."""
    return "".join(_TARGET.findall(function.module.attributes(function.symbol.after)))


def _pair(left: Operand, right: Operand) -> tuple[Value, Value]:
    if isinstance(left, int):
        assert isinstance(right, Value)
        return constant(right.type, left), right
    return left, constant(left.type, right) if isinstance(right, int) else right


def _mangled(type: Type) -> str:
    if type.kind == "vector":
        return f"v{type.count}{_mangled(type.element)}"
    if type.kind == "ptr":
        return "p" + (re.sub(r"\D", "", type.text) or "0")
    if type.kind == "float":
        return {"bfloat": "bf16", "ppc_fp128": "ppcf128"}.get(type.text, f"f{type.bits}")
    return type.text


def build_function(function: Function, build: Callable[..., Value | None]) -> Function:
    """Give an empty function the body that `build(builder, *parameters)` makes and returns."""
    function.parameters = [Value(described.type) for described in function.signature.parameters]
    function.types.update(value.type for value in function.parameters)
    builder = Builder(function)
    builder.enter(builder.new_block("entry"))
    builder.ret(build(builder, *function.parameters))
    builder.place_slots()
    return function
