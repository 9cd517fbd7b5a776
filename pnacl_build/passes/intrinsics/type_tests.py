"""Tests of a virtual table's type, where they only tell LLVM's linker what to devirtualise.

If the program acts on the answer, it is a check for control-flow integrity, which needs the types
of all the tables in the program. That is refused, since passing every check would hide its loss.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I1, I32, PTR
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.aggregates.lanes import assembled

_PASSING_ON = frozenset(("phi", "select", "and", "or", "freeze", "extractvalue"))


def refuse_checks(function: Function) -> None:
    if function.ops.isdisjoint(RULES):
        return
    uses = function.uses()
    answers = [found for found in function.instructions() if found.op in RULES]
    seen = set(answers)
    for answer in answers:
        for user in uses[answer]:
            is_pointer = user.op == "extractvalue" and user.type is PTR
            if user.op == "llvm.assume" or is_pointer or user in seen:
                continue
            if user.op not in _PASSING_ON:
                raise function.refuse(
                    "a check for control-flow integrity has no stable form; add -fno-sanitize=cfi",
                    answer,
                )
            seen.add(user)
            answers.append(user)


def load_relative(b: Builder, call: Instruction) -> Value:
    table, offset = call.operands[:2]
    return b.offset(table, b.load(I32, b.offset(table, offset), 4))


def _checked_load(b: Builder, call: Instruction) -> Value:
    is_relative = call.op.endswith(".relative")
    loaded = load_relative(b, call) if is_relative else b.load(PTR, b.offset(*call.operands[:2]))
    return assembled(b, call.type, [loaded, constant(I1, 1)])


RULES: dict[str, Rewriter] = {
    **dict.fromkeys(("llvm.type.test", "llvm.public.type.test"), lambda b, call: constant(I1, 1)),
    **dict.fromkeys(("llvm.type.checked.load", "llvm.type.checked.load.relative"), _checked_load),
}
