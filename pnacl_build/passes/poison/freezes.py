"""A frozen value that may come from uninitialised memory is hidden from LLVM's optimiser.

    %y = freeze i32 %x   ->  store i32 %x, ptr %slot
                             call void @llvm.memmove(ptr %slot, ptr %slot, i32 4, i1 true)
                             %y = load i32, ptr %slot

LLVM takes such memory for `undef`, on which no branch may depend, but assumes nothing about what a
volatile move leaves. Any other `freeze` can be a copy, since `guards` leaves no poison.
"""

from collections import defaultdict

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.function import Function
from pnacl_build.ir.rewrite import rewrite
from pnacl_build.ir.values import Instruction, Value

_READS = frozenset(("load", "va_arg", "call", "invoke", "atomicrmw", "cmpxchg"))
_READING_INTRINSICS = ("llvm.masked.", "llvm.load.", "llvm.vp.")


def run(function: Function) -> None:
    if "freeze" in function.ops:
        unsettled = _unsettled(function)
        rewrite(function, {"freeze": _settle}, lambda found: found.operands[0] in unsettled)


def _settle(b: Builder, freeze: Instruction) -> Value | None:
    size = b.layout.stored_size(freeze.type)
    if not size:
        return None
    slot = b.scratch(size)
    b.store(freeze.operands[0], slot, 8)
    b.fill("llvm.memmove", slot, slot, size, volatile=True)
    return b.load(freeze.type, slot, 8)


def _unsettled(function: Function) -> set[Value]:
    """The values that uninitialised memory can reach without passing a `freeze`."""
    described = zip(function.parameters, function.signature.parameters, strict=True)
    pending = [value for value, about in described if "noundef" not in about.attributes]
    users: defaultdict[Value, list[Value]] = defaultdict(list)
    for found in function.instructions():
        if found.op in _READS or found.op.startswith(_READING_INTRINSICS):
            if not _is_settled(found):
                pending.append(found)
        elif found.op != "freeze":
            for operand in found.operands:
                users[operand].append(found)
    reached = set(pending)
    for value in pending:
        for user in users[value]:
            if user not in reached:
                reached.add(user)
                pending.append(user)
    return reached


def _is_settled(read: Instruction) -> bool:
    if read.op in ("call", "invoke"):
        return "noundef" in read.call.signature.result.attributes
    return "!noundef" in read.metadata or (read.op == "load" and read.access.volatile)
