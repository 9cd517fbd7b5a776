"""Constant expressions, aliases and block addresses leave the operands.

store i32 0, ptr getelementptr (i8, ptr @g, i32 4)   ->  %p = getelementptr i8, ptr @g, i32 4
                                                         store i32 0, ptr %p
"""

from pnacl_build.abi.addresses import block_number, needs_linker
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import Aggregate, BlockAddress, Expression, constant, undefined
from pnacl_build.ir.function import COMPUTED_CONSTANT, Function
from pnacl_build.ir.symbols import Alias
from pnacl_build.ir.types import I32
from pnacl_build.ir.values import CASTS, Block, Value


def run(function: Function) -> None:
    if COMPUTED_CONSTANT not in function.ops:
        return
    b = Builder(function)
    built: dict[tuple[Block, Value], Value] = {}

    def expanded(block: Block, value: Value) -> Value:
        if value.computed and (block, value) not in built:
            built[block, value] = _expanded(b, value)
        return built.get((block, value), value)

    phis = []
    for block in function.blocks:
        if not any(value.computed for found in block.instructions for value in found.operands):
            continue
        original, block.instructions = block.instructions, []
        b.enter(block)
        for found in original:
            if found.op == "phi":
                phis.append(found)
            elif found.op != "debug":
                b.stand_in_for(found)
                found.operands = [expanded(block, value) for value in found.operands]
            b.out.append(found)
    for phi in phis:
        b.stand_in_for(phi)
        for index, source in enumerate(phi.blocks):
            b.enter(source)
            terminator = b.out.pop()
            phi.operands[index] = expanded(source, phi.operands[index])
            b.out.append(terminator)


def _expanded(b: Builder, value: Value) -> Value:
    if isinstance(value, Alias):
        return value if needs_linker(b.function.module, value) else _expanded(b, value.target)
    if isinstance(value, BlockAddress):
        return b.cast("inttoptr", constant(I32, block_number(b.function.module, value)), value.type)
    if isinstance(value, Aggregate) and value.computed:
        whole: Value = undefined(value.type)
        for index, member in enumerate(value.members):
            whole = b.insert(whole, _expanded(b, member), index)
        return whole
    if not isinstance(value, Expression):
        return value
    operands = [_expanded(b, operand) for operand in value.operands]
    if value.opcode in CASTS:
        return b.cast(value.opcode, operands[0], value.type)
    return b.emit(value.opcode, value.type, operands, value.detail)
