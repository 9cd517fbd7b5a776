"""Makes the instructions that the optional forms add or change."""

from collections.abc import Sequence

from pnacl_build.link.model import Block, Instruction, Local, Value


def copy(target: Local, source: Value) -> Instruction:
    return Instruction("copy", target.type, target.name, (source,))


def jump(label: str) -> Instruction:
    return Instruction("br", "void", None, (), (label,))


def changed(old: Instruction, result: str | None, operands: tuple[Value, ...]) -> Instruction:
    """An address is an `i32` in it. This is several times quicker than `dataclasses.replace`."""
    type = "i32" if old.type == "ptr" else old.type
    rest = old.labels, old.predicate, old.align, old.position
    return Instruction(old.opcode, type, result, operands, *rest)


def successors(blocks: Sequence[Block]) -> list[list[int]]:
    places = {block.name: index for index, block in enumerate(blocks)}
    return [[places[label] for label in block.instructions[-1].labels] for block in blocks]
