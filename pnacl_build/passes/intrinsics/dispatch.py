"""Every intrinsic becomes plain instructions, a library call, an import, or a stable intrinsic.

%low = call i64 @llvm.umin.i64(i64 %x, i64 %y)   ->  %less = icmp ult i64 %x, %y
                                                     %low = select i1 %less, i64 %x, i64 %y
"""

from collections.abc import Callable

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.rewrite import Rule, rewrite
from pnacl_build.ir.text import name_of
from pnacl_build.ir.types import I32, PTR
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.intrinsics import bits as bit_intrinsics
from pnacl_build.passes.intrinsics import floats as float_intrinsics
from pnacl_build.passes.intrinsics import hints, maths
from pnacl_build.passes.intrinsics import integers as integer_intrinsics
from pnacl_build.passes.intrinsics import loops as loop_intrinsics
from pnacl_build.passes.intrinsics import vectors as vector_intrinsics
from pnacl_build.passes.intrinsics import wasm as wasm_intrinsics
from pnacl_build.passes.intrinsics.vectors import unrolled
from pnacl_build.passes.legality import is_transparent

_TARGETS = ("llvm.wasm.", "llvm.x86.", "llvm.arm.", "llvm.aarch64.", "llvm.riscv.")
_KEPT = ("llvm.nacl.", "llvm.stacksave", "llvm.stackrestore", "llvm.trap")
_LOWERED_LATER = ("llvm.va_start", "llvm.va_copy", ".with.overflow")
_ADVICE = {
    "llvm.experimental.constrained.": "compile without -frounding-math and -ffp-model=strict",
    "llvm.set.": "the floating-point environment is fixed",
    "llvm.returnaddress": "compile without __builtin_return_address and -finstrument-functions",
    "llvm.read_register": "compile without global register variables",
    "llvm.write_register": "compile without global register variables",
    "llvm.matrix.": "compile without -fenable-matrix",
    "llvm.eh.sjlj.": "use the C library's setjmp and longjmp",
    "llvm.instrprof.": "compile without -fprofile-instr-generate",
    "llvm.coro.": "let the compiler's own passes lower coroutines first",
    **dict.fromkeys(
        ("llvm.type.", "llvm.public.type.test"),
        "compile without -fwhole-program-vtables and -fsanitize=cfi",
    ),
}


def run(function: Function) -> None:
    present = [op for op in function.ops if op.startswith(("llvm.", '"llvm.'))]
    rules = {op: rule for op in present if (rule := _rule_for(op, function.module.goal.stable))}
    rewrite(function, rules, is_transparent)


def run_plugins(function: Function) -> None:
    """Plugins see each call first, and may leave it to the built-in rule by returning None."""
    rewrite(function, function.module.goal.intrinsics)


def expand_integer_intrinsics(function: Function, where: Callable[[Instruction], bool]) -> bool:
    return rewrite(function, _INTEGER_RULES, lambda call: where(call) and is_transparent(call))


def _rule_for(op: str, stable: bool) -> Rule | None:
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


def _load_relative(b: Builder, call: Instruction) -> Value:
    table, offset = call.operands
    return b.offset(table, b.load(I32, b.offset(table, offset), 4))


def _frame_address(b: Builder, call: Instruction) -> Value:
    """Some address in this frame. Those of callers are unknown, which LLVM spells as null."""
    if call.operands[0].number:
        return constant(PTR, 0)
    return b.scratch(1)


def _lanewise(*tables: dict[str, Rule]) -> dict[str, Rule]:
    return {op: unrolled(rule) for table in tables for op, rule in table.items()}


_INTEGER_RULES = (
    _lanewise(bit_intrinsics.RULES, integer_intrinsics.RULES) | vector_intrinsics.INTEGER_REDUCTIONS
)
_RULES: dict[str, Rule] = {
    **_INTEGER_RULES,
    **_lanewise(float_intrinsics.RULES, maths.RULES, {"llvm.ptrmask": _mask_pointer}),
    **vector_intrinsics.RULES,
    **loop_intrinsics.RULES,
    **wasm_intrinsics.RULES,
    **hints.RULES,
    **{
        f"llvm.{name}": _memory
        for name in ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline")
    },
    **dict.fromkeys(("llvm.debugtrap", "llvm.ubsantrap"), lambda b, call: b.trap()),
    "llvm.load.relative": _load_relative,
    "llvm.frameaddress": _frame_address,
}
