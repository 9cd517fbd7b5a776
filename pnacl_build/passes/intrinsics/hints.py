"""Intrinsics that only advise an optimiser, or that ask what has a fixed answer here."""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter
from pnacl_build.ir.constants import Constant, constant
from pnacl_build.ir.values import Instruction, Value

_NO_EFFECT = (
    "lifetime.start", "lifetime.end", "assume", "prefetch", "donothing", "sideeffect", "fake.use",
    "invariant.end", "experimental.noalias.scope.decl", "var.annotation", "codeview.annotation",
    "pseudoprobe", "clear_cache", "va_end", "stackprotector", "pcmarker",
)  # fmt: skip
_IDENTITIES = (
    "expect", "expect.with.probability", "launder.invariant.group", "strip.invariant.group",
    "annotation", "ptr.annotation", "ssa.copy", "arithmetic.fence", "threadlocal.address",
)  # fmt: skip
_ANSWERS = {
    "invariant.start": 0,
    "readcyclecounter": 0,  # as on every target that has no counter
    "readsteadycounter": 0,
    "get.dynamic.area.offset": 0,
    "get.rounding": 1,  # to nearest
    "allow.runtime.check": 1,
    "allow.ubsan.check": 1,
    "experimental.widenable.condition": 1,
}


def _object_size(b: Builder, call: Instruction) -> Value:
    """The answer that means "not known", for a lower or an upper bound."""
    return constant(call.type, 0 if call.operands[1].number else -1)


def _is_constant(b: Builder, call: Instruction) -> Value:
    value = call.operands[0]
    return constant(call.type, isinstance(value, Constant) and not value.computed)


RULES: dict[str, Rewriter] = {
    **{f"llvm.{name}": lambda b, call: REMOVED for name in _NO_EFFECT},
    **{f"llvm.{name}": lambda b, call: call.operands[0] for name in _IDENTITIES},
    **{
        f"llvm.{name}": lambda b, call: constant(call.type, _ANSWERS[call.op[5:]])
        for name in _ANSWERS
    },
    "llvm.objectsize": _object_size,
    "llvm.is.constant": _is_constant,
}
