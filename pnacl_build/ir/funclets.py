"""Exception handlers of Windows and WebAssembly, in which each call must name its handler."""

from pnacl_build.ir.function import Function
from pnacl_build.ir.values import Block, Call, Instruction, Temporary, Value

_PADS = ("catchpad", "cleanuppad")


def place_calls_in_funclets(function: Function) -> None:
    """Give the calls that passes built their bundle. LLVM silently deletes one that lacks it."""
    if function.ops.isdisjoint(_PADS):
        return
    pads: dict[Block, Value | None] = {function.blocks[0]: None}
    for block in function.flow_order():
        pad = pads[block]
        for found in block.instructions:
            if found.op in _PADS:
                pad = found
            elif found.op == "catchret":
                pad = _parent(_parent(found.operands[0]))  # that of the catchpad's catchswitch
            elif pad and type(found) is Temporary and _lacks_bundles(found):
                found.detail = found.call._replace(bundles=' [ "funclet"(token {o[0]}) ]')
                found.operands = [*found.operands, pad]
        for successor in block.successors:
            pads.setdefault(successor, pad)


def _parent(pad: Value | None) -> Value | None:
    assert isinstance(pad, Instruction)
    return pad.operands[0] if pad.operands else None


def _lacks_bundles(found: Instruction) -> bool:
    return isinstance(found.detail, Call) and not found.detail.bundles
