"""The walk that most passes share: offer each instruction to the rule for its opcode."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import undefined
from pnacl_build.ir.function import Function, Refusal, resolved
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import Instruction, Temporary, Value
from pnacl_build.support.errors import PNaClError

# A rule builds in front of its instruction. It returns None to keep the instruction, or else
# the value that replaces it; for an instruction without a result, any value, such as REMOVED.
Rule = Callable[[Builder, Instruction], Value | None]
REMOVED = Value(VOID)
Result = TypeVar("Result")


def rewrite(
    function: Function,
    rules: Mapping[str, Rule],
    where: Callable[[Instruction], object] = lambda instruction: True,
) -> bool:
    """Apply the rules once to what `where` accepts, and say whether anything was replaced."""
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
    replacements: dict[Value, Value] = {}
    before = function.replaced
    for block in dict.fromkeys(chosen.values()):
        out: list[Instruction] = []
        builder.block, builder.out = block, out
        for instruction in block.instructions:
            if instruction not in chosen:
                out.append(instruction)
                continue
            builder.stand_in_for(instruction)
            if replacements:
                instruction.operands = [resolved(replacements, v) for v in instruction.operands]
            result = apply(rules[instruction.op], builder, instruction)
            if result is None or result is instruction:
                out.append(instruction)
                continue
            function.replaced += 1
            if instruction.type is not VOID:
                replace(replacements, instruction, result)
        block.instructions = out
    builder.place_slots()
    function.replace_uses(replacements)
    return function.replaced > before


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
