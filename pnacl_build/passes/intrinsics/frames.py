"""Intrinsics that ask about the machine's frames, or that stop it."""

import re

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.text import global_ref, name_of
from pnacl_build.ir.types import PTR, VOID
from pnacl_build.ir.values import Instruction, Value

_TRAP_FUNCTION = re.compile(r'"trap-func-name"=("[^"]+")')


def _frame_address(b: Builder, call: Instruction) -> Value:
    """Some address in this frame. Those of callers are unknown, which LLVM spells as null."""
    if call.op == "llvm.frameaddress" and call.operands[0].number:
        return constant(PTR, 0)
    return b.scratch(1)


def _address_of_return_address(b: Builder, call: Instruction) -> Value:
    slot = b.stack_slot(b.layout.size(PTR), b.layout.alignment(PTR))
    b.store(constant(PTR, 0), slot)
    return slot


def _trap(b: Builder, call: Instruction) -> Value | None:
    """`-ftrap-function` names a function to call in its place, with the kind of check if any."""
    named = _TRAP_FUNCTION.search(b.function.module.attributes(call.call.attributes))
    if not named:
        return None if call.op == "llvm.trap" else b.trap()
    name, types = name_of("@" + named[1]), [value.type for value in call.operands]
    handler = b.function.look_up(global_ref(name)) or b.declare(name, VOID, types)
    return b.call(handler, *call.operands, signature=Signature.of(VOID, types))


RULES: dict[str, Rewriter] = {
    **dict.fromkeys(("llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"), _trap),
    **dict.fromkeys(("llvm.frameaddress", "llvm.sponentry", "llvm.eh.dwarf.cfa"), _frame_address),
    "llvm.stackaddress": _frame_address,
    "llvm.returnaddress": lambda b, call: constant(PTR, 0),  # LLVM's "cannot be identified"
    "llvm.addressofreturnaddress": _address_of_return_address,
}
