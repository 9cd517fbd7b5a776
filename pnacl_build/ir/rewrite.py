"""The walk that most passes share: offer each instruction to the rule for its opcode."""

from collections.abc import Callable, Mapping

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import undefined
from pnacl_build.ir.function import Function, resolved
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import Instruction, Temporary, Value

# A rule builds in front of its instruction. It returns None to keep the instruction, or else
# the value that replaces it; for an instruction without a result, any value, such as REMOVED.
Rule = Callable[[Builder, Instruction], Value | None]
REMOVED = Value(VOID)


def rewrite(function: Function, rules: Mapping[str, Rule]) -> bool:
    """Apply the rules once, and say whether any instruction was replaced."""
    if function.ops.isdisjoint(rules):
        return False
    builder = Builder(function)
    replacements: dict[Value, Value] = {}
    changed = False
    for block in list(function.blocks):
        original = block.instructions
        for instruction in original:
            if instruction.op in rules:
                break
        else:
            continue
        out: list[Instruction] = []
        builder.block, builder.out = block, out
        for instruction in original:
            rule = rules.get(instruction.op)
            if rule is None:
                out.append(instruction)
                continue
            builder.stand_in_for(instruction)
            if replacements:
                instruction.operands = [resolved(replacements, v) for v in instruction.operands]
            result = rule(builder, instruction)
            if result is None or result is instruction:
                out.append(instruction)
                continue
            changed = True
            if instruction.type is not VOID:
                replace(replacements, instruction, result)
        block.instructions = out
    builder.place_slots()
    function.replace_uses(replacements)
    return changed


def replace(replacements: dict[Value, Value], old: Value, new: Value) -> None:
    """Record that `new` stands for `old`, and pass on the name."""
    if new.type is not old.type:
        raise TypeError(f"`{old!r}` was replaced by a value of type {new.type}")
    if resolved(replacements, new) is old:  # only code that never runs can depend on itself
        new = undefined(old.type)
    replacements[old] = new
    if type(new) is Temporary and not new.ref:
        new.ref = old.ref
