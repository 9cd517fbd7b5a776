"""A frozen value that may come from uninitialised memory is hidden from LLVM's optimiser.

    %y = freeze i32 %x   ->  store i32 %x, ptr %slot
                             call void @llvm.memmove(ptr %slot, ptr %slot, i32 4, i1 true)
                             %y = load i32, ptr %slot

LLVM takes such memory for `undef`, on which no branch may depend, but assumes nothing about what a
volatile move leaves. Any other `freeze` can be a copy, since `guards` leaves no poison.
"""

from collections.abc import Iterable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.parts import leaves
from pnacl_build.ir.values import Instruction, Value

_READS = frozenset(("load", "va_arg", "call", "invoke", "atomicrmw", "cmpxchg"))
_READING_INTRINSICS = ("llvm.masked.", "llvm.load.", "llvm.vp.")
_FOR_ONE_RUN = "!pnacl.parameter"  # LLVM drops this from a `freeze` that it merges or moves


def freeze_parameters(function: Function) -> None:
    """For one run of the optimiser. When its result is lowered, these are copies."""
    b = Builder(function)
    frozen: dict[Value, Value] = {p: b.emit("freeze", p.type, [p]) for p in function.parameters}
    function.replace_uses(frozen)
    for each in b.out:
        each.metadata = f", {_FOR_ONE_RUN} !{{}}"
    function.blocks[0].instructions[:0] = b.out


def run(function: Function) -> None:
    if "freeze" not in function.ops:
        return
    frozen = [found.operands[0] for found in function.instructions() if found.op == "freeze"]
    if unsettled := _unsettled(function, frozen):
        rewrite(function, {"freeze": _settle}, lambda found: found.operands[0] in unsettled)


def _settle(b: Builder, found: Instruction) -> Value | None:
    if _FOR_ONE_RUN in found.metadata:
        return None
    if found.type.is_aggregate and not leaves(found.type):  # which also refuses a huge one
        return None
    size = b.layout.stored_size(found.type)
    slot = b.scratch(size)
    b.store(found.operands[0], slot, 8)
    b.fill("llvm.memmove", slot, slot, size, volatile=True)
    return b.load(found.type, slot, 8)


def _unsettled(function: Function, wanted: Iterable[Value]) -> set[Value]:
    """Of `wanted` and their sources, those that uninitialised memory reaches with no `freeze`."""
    described = zip(function.parameters, function.signature.parameters, strict=True)
    pending = [value for value, about in described if "noundef" not in about.attributes]
    users: dict[Value, list[Value]] = {value: [] for value in wanted}
    for value in (sources := list(users)):
        if not isinstance(value, Instruction) or value.op == "freeze":
            continue
        if value.op in _READS or value.op.startswith(_READING_INTRINSICS):
            pending += [] if _is_settled(value) else [value]
            continue
        for operand in value.operands:
            if operand not in users:
                sources.append(operand)
            users.setdefault(operand, []).append(value)
    reached = set(pending)
    for value in pending:
        for user in users.get(value, ()):
            if user not in reached:
                reached.add(user)
                pending.append(user)
    return reached


def _is_settled(read: Instruction) -> bool:
    if read.op in ("call", "invoke"):
        return "noundef" in read.call.signature.result.attributes
    return "!noundef" in read.metadata or (read.op == "load" and read.access.volatile)
