"""The walk that most passes share: offer each instruction to the rule for its opcode."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.mistakes import expect_opcodes
from pnacl_build.ir.constants import undefined
from pnacl_build.ir.function import Function, Refusal, resolved
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import LEADING, TERMINATORS, Instruction, Temporary, Value
from pnacl_build.support.errors import PNaClError

# A rule builds in front of its instruction. It returns None to keep the instruction, or else
# the value that replaces it; for an instruction without a result, any value, such as REMOVED.
# It may add blocks and change branches: the rest of the block follows wherever it leaves the
# builder, and phis are then made to agree with the edges.
Rewriter = Callable[[Builder, Instruction], Value | None]
REMOVED = Value(VOID)
Result = TypeVar("Result")


def rewrite(
    function: Function,
    rules: Mapping[str, Rewriter],
    where: Callable[[Instruction], object] = lambda instruction: True,
) -> bool:
    """Apply the rules once to what `where` accepts, and say whether anything was replaced."""
    expect_opcodes(rules)
    if function.ops.isdisjoint(rules):
        return False
    chosen = {
        instruction: block
        for block in function.blocks
        for instruction in block.instructions
        if instruction.op in rules and where(instruction)
    }
    if not chosen:
        return False
    builder = Builder(function)
    builder.may_keep = True
    replacements: dict[Value, Value] = {}
    before = function.replaced
    for block in dict.fromkeys(chosen.values()):
        builder.reopen(block)
        for instruction in block.instructions:
            if instruction not in chosen:
                builder.out.append(instruction)
                continue
            if replacements:
                instruction.operands = [resolved(replacements, v) for v in instruction.operands]
            result = _outcome(rules[instruction.op], builder, instruction)
            if result is instruction:
                builder.out.append(instruction)
                continue
            function.replaced += result is not builder.kept
            if instruction.type is not VOID:
                replace(replacements, instruction, result)
        builder.close()
        if not LEADING.isdisjoint(rules):  # what was built beside a phi belongs after them all
            block.instructions.sort(key=lambda i: (i.op not in LEADING, i.op != "phi"))
    builder.finish(edges_changed=not TERMINATORS.isdisjoint(rules))
    function.replace_uses(replacements)
    return function.replaced > before


def _outcome(rule: Rewriter, builder: Builder, instruction: Instruction) -> Value:
    """What stands for `instruction` after its rule, which may be the instruction itself."""
    builder.stand_in_for(instruction)
    result, kept = apply(rule, builder, instruction), builder.kept
    if not (result is None or isinstance(result, Value)):
        raise TypeError(f"the rule for `{instruction.op}` must return a Value or None: {result!r}")
    if kept is None:
        return result or instruction
    if kept.op == "invoke" and not builder.terminated:
        builder.jump(instruction.blocks[0])
    if result in (None, instruction, kept):
        kept.ref = instruction.ref
        return kept
    return result or kept


def apply(
    rule: Callable[[Builder, Instruction], Result], builder: Builder, instruction: Instruction
) -> Result:
    """Run a rule, and attach its instruction to any error that does not have one."""
    try:
        return rule(builder, instruction)
    except Refusal:
        raise
    except PNaClError as error:
        raise builder.refuse(error.message) from None


def replace(replacements: dict[Value, Value], old: Value, new: Value) -> None:
    """Record that `new` stands for `old`, and pass on the name."""
    if new.type is not old.type:
        raise TypeError(f"`{old!r}` was replaced by a value of type {new.type}")
    if resolved(replacements, new) is old:  # only code that never runs can depend on itself
        new = undefined(old.type)
    replacements[old] = new
    if type(new) is Temporary and not new.ref and not old.ref[1:2].isdigit():
        new.ref = old.ref
