"""Maths intrinsics become calls of the C library.

%y = call float @llvm.sin.f32(float %x)   ->  %y = call float @sinf(float %x)
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant, undefined
from pnacl_build.ir.types import DOUBLE, FLOAT, FP128, I32, Type
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.floats.formats import MODES
from pnacl_build.passes.intrinsics import fused
from pnacl_build.passes.intrinsics.integers import extreme

_FUNCTIONS = (
    "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow",
    "exp", "exp2", "exp10", "log", "log2", "log10", "fma", "ldexp",
)  # fmt: skip


def library_name(b: Builder, name: str, type: Type) -> str:
    if type is FP128:
        is_long_double = b.function.module.triple.startswith(("wasm", "riscv"))
        return name + ("l" if is_long_double else "f128")
    return name + "f" * (type is FLOAT)


def _computed_as(type: Type) -> Type:
    """No library has 16-bit functions."""
    return type if type.bits > 16 else FLOAT


def _as_int(b: Builder, exponent: Value) -> Value:
    """Far beyond any float's range, one exponent does as well as another."""
    if exponent.type.bits > 32:
        exponent = extreme(b, "smin", exponent, constant(exponent.type, (1 << 31) - 1))
        exponent = extreme(b, "smax", exponent, constant(exponent.type, -(1 << 31)))
    return b.resize(exponent, I32, signed=True)


def _library_call(b: Builder, name: str, *arguments: Value) -> Value:
    type = arguments[0].type
    wide = _computed_as(type)
    passed = [
        b.cast("fpext", value, wide) if value.type is type else _as_int(b, value)
        for value in arguments
    ]
    if name == "sqrt" and wide is not FP128:
        result = b.intrinsic("llvm.sqrt", wide, passed)
    elif name == "powi":
        result = b.call_external(f"__powi{MODES[wide]}2", wide, *passed)
    else:
        result = b.call_external(library_name(b, name, wide), wide, *passed)
    return b.cast("fptrunc", result, type)


def _function(b: Builder, call: Instruction) -> Value | None:
    if call.op == "llvm.sqrt" and call.type in (FLOAT, DOUBLE):
        return None
    if call.op == "llvm.fma" and call.type.bits <= (64 if fused.has_instruction(b) else 16):
        return fused.multiply_add(b, *call.operands)
    return _library_call(b, call.op[5:], *call.operands)


def _pair(b: Builder, call: Instruction) -> Value:
    x, name = call.operands[0], call.op[5:]
    if name == "sincos":
        first, second = _library_call(b, "sin", x), _library_call(b, "cos", x)
    else:
        wide, slot = _computed_as(x.type), b.stack_slot(16, 16)
        first = b.call_external(library_name(b, name, wide), wide, b.cast("fpext", x, wide), slot)
        first = b.cast("fptrunc", first, x.type)
        if name == "frexp":
            second = b.resize(b.load(I32, slot, 16), call.type.fields[1], signed=True)
        else:
            second = b.cast("fptrunc", b.load(wide, slot, 16), x.type)
    return b.insert(b.insert(undefined(call.type), first, 0), second, 1)


RULES: dict[str, Rewriter] = {
    **{f"llvm.{name}": _function for name in (*_FUNCTIONS, "powi")},
    **{f"llvm.{name}": _pair for name in ("frexp", "modf", "sincos")},
}
