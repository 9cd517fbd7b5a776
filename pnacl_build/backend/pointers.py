"""Makes addresses plain integers, of which few are live at once. Blocks come in flow order."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile

from pnacl_build.backend.instructions import changed, copy
from pnacl_build.link.model import Block, Constant, Global, Instruction, Local, Value

_SEPARATE_SLOTS = 16  # with more, a frame saves enough variables to be worth its additions
_MARK = Global("i32", "llvm.stacksave")  # a slot that comes after it may be given back early


def _temporaries(kind: str) -> Iterator[Local]:
    """LLVM allows no zero byte in a name, so these are new."""
    return (Local("i32", f"\0{kind}{number}") for number in count())


def without_pointers(blocks: list[Block]) -> list[Block]:
    """Each use of a pointer cast takes the cast's operand."""
    folded: dict[str | None, Value] = {}
    callees = _temporaries("callee")

    def value(operand: Value) -> Value:
        if isinstance(operand, Local):
            if operand.name in folded:
                return folded[operand.name]
            return Local("i32", operand.name) if operand.type == "ptr" else operand
        return Global("i32", operand.name) if isinstance(operand, Global) else operand

    def rewritten(block: Block) -> Iterator[Instruction]:
        for found in block.instructions:
            if found.result not in folded:
                operands = tuple(map(value, found.operands))
                if found.opcode == "call" and type(operands[0]) is not type(found.operands[0]):
                    # It stays a call through a pointer, because the signatures may differ.
                    yield copy(callee := next(callees), operands[0])
                    operands = (callee, *operands[1:])
                yield changed(found, found.result, operands)

    for block in blocks:
        for found in block.instructions:
            if found.opcode in ("ptrtoint", "inttoptr") or (
                found.opcode == "bitcast" and found.type == "ptr"
            ):
                folded[found.result] = value(found.operands[0])
    return [Block(block.name, tuple(rewritten(block))) for block in blocks]


def in_one_frame(blocks: list[Block]) -> list[Block]:
    """Many fixed slots become one `alloca`, and each use of a slot adds its offset to that."""
    offsets: dict[str | None, int] = {}
    size, align = 0, 1
    for found in takewhile(lambda found: _MARK not in found.operands, blocks[0].instructions):
        if found.opcode == "alloca" and isinstance(length := found.operands[0], Constant):
            offsets[found.result] = start = size + -size % (found.align or 1)
            size, align = start + max(length.bits, 1), max(align, found.align or 1)
    if len(offsets) <= _SEPARATE_SLOTS or size >= 2**31:
        return blocks
    names = _temporaries("slot")
    frame = next(names)
    bodies: dict[str, list[Instruction]] = {block.name: [] for block in blocks}
    for_phis: dict[str, list[Instruction]] = {block.name: [] for block in blocks}

    def address(operand: Value, code: list[Instruction]) -> Value:
        if not isinstance(operand, Local) or operand.name not in offsets:
            return operand
        slot = next(names)
        code.append(
            Instruction("add", "i32", slot.name, (frame, Constant("i32", offsets[operand.name])))
        )
        return slot

    allocation = Instruction("alloca", "i32", frame.name, (Constant("i32", size),), align=align)
    bodies[blocks[0].name].append(allocation)
    for block in blocks:
        body = bodies[block.name]
        for found in block.instructions:
            if found.opcode == "phi":
                edges = zip(found.operands, found.labels, strict=True)
                operands = tuple(address(value, for_phis[source]) for value, source in edges)
                body.append(replace(found, operands=operands))
            elif found.result not in offsets:
                operands = tuple(address(value, body) for value in found.operands)
                body.append(changed(found, found.result, operands))
    return [Block(name, (*body[:-1], *for_phis[name], body[-1])) for name, body in bodies.items()]
