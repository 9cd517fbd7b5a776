"""Every intrinsic becomes plain instructions, a library call, an import, or a stable intrinsic.

%low = call i64 @llvm.umin.i64(i64 %x, i64 %y)   ->  %less = icmp ult i64 %x, %y
                                                     %low = select i1 %less, i64 %x, i64 %y
"""

from collections.abc import Callable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.text import name_of
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.intrinsics import bits as bit_intrinsics
from pnacl_build.passes.intrinsics import floats as float_intrinsics
from pnacl_build.passes.intrinsics import frames, hints, maths, roundings, type_tests
from pnacl_build.passes.intrinsics import integers as integer_intrinsics
from pnacl_build.passes.intrinsics import loops as loop_intrinsics
from pnacl_build.passes.intrinsics import vectors as vector_intrinsics
from pnacl_build.passes.intrinsics import wasm as wasm_intrinsics
from pnacl_build.passes.intrinsics.vectors import unrolled
from pnacl_build.passes.legality import is_transparent

_TARGETS = ("llvm.wasm.", "llvm.x86.", "llvm.arm.", "llvm.aarch64.", "llvm.riscv.")
_KEPT = ("llvm.nacl.", "llvm.stacksave", "llvm.stackrestore")
_LOWERED_LATER = ("llvm.va_start", "llvm.va_copy", ".with.overflow")
_RUN_PASSES = "have the compiler write IR after its own passes, which lower it"
_ADVICE = {
    "llvm.experimental.constrained.": (
        "add -fno-rounding-math -ffp-exception-behavior=ignore, and remove any pragma that asks "
        "for the floating-point environment"
    ),
    **dict.fromkeys(
        ("llvm.set.", "llvm.reset.", "llvm.get.fp"), "the floating-point environment is fixed"
    ),
    **dict.fromkeys(
        ("llvm.read_register", "llvm.read_volatile_register", "llvm.write_register"),
        "make the register variable an ordinary one",
    ),
    "llvm.eh.sjlj.": "use the C library's setjmp and longjmp",
    **dict.fromkeys(("llvm.matrix.", "llvm.instrprof.", "llvm.coro."), _RUN_PASSES),
}


def run(function: Function) -> None:
    type_tests.refuse_checks(function)
    present = [op for op in function.ops if op.startswith(("llvm.", '"llvm.'))]
    rules = {
        op: rule
        for op in present
        if (rule := _rule_for(op, not function.module.goal.target.ordinary))
    }
    rewrite(function, rules, is_transparent)


def run_plugins(function: Function) -> None:
    """Plugins see each call first, and may leave it to the built-in rule by returning None."""
    rewrite(function, function.module.goal.intrinsics)


def expand_integer_intrinsics(function: Function, where: Callable[[Instruction], bool]) -> bool:
    return rewrite(function, _INTEGER_RULES, lambda call: where(call) and is_transparent(call))


def _rule_for(op: str, stable: bool) -> Rewriter | None:
    if op in _RULES:
        return _RULES[op]
    if not stable or op.startswith(_KEPT) or op.endswith(_LOWERED_LATER):
        return None
    return _import if op.startswith(_TARGETS) else _refuse


def _import(b: Builder, call: Instruction) -> Value:
    name = name_of(call.call.intrinsic).replace("llvm.", "pnacl.target.", 1)
    return b.call_external(name, call.type, *call.operands)


def _refuse(b: Builder, call: Instruction) -> Value:
    advice = (text for prefix, text in _ADVICE.items() if call.op.startswith(prefix))
    way_out = next(advice, "a plugin can lower it")
    raise b.refuse(f"the intrinsic {call.op} has no stable form; {way_out}")


def _memory(b: Builder, call: Instruction) -> Value | None:
    target, source, length, volatile = call.operands[:4]
    index = b.layout.index_type(target.type)
    if length.type is index and not call.op.endswith(".inline"):
        return None
    op = call.op.removesuffix(".inline")
    return b.fill(op, target, source, b.resize(length, index), bool(volatile.number))


def _mask_pointer(b: Builder, call: Instruction) -> Value:
    return b.from_bits(b.and_(b.bits_of(call.operands[0]), call.operands[1]), call.type)


def _lanewise(*tables: dict[str, Rewriter]) -> dict[str, Rewriter]:
    return {op: unrolled(rule) for table in tables for op, rule in table.items()}


_INTEGER_RULES = (
    _lanewise(bit_intrinsics.RULES, integer_intrinsics.RULES) | vector_intrinsics.INTEGER_REDUCTIONS
)
_RULES: dict[str, Rewriter] = {
    **_INTEGER_RULES,
    **_lanewise(
        float_intrinsics.RULES, maths.RULES, roundings.RULES, {"llvm.ptrmask": _mask_pointer}
    ),
    **vector_intrinsics.RULES,
    **loop_intrinsics.RULES,
    **wasm_intrinsics.RULES,
    **hints.RULES,
    **{
        f"llvm.{name}": _memory
        for name in ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline")
    },
    **frames.RULES,
    **type_tests.RULES,
    "llvm.load.relative": type_tests.load_relative,
}
