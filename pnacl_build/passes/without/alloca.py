"""Stack objects move to a stack in memory, which `passes.program.stack` gives the program.

    %a = alloca i8, i32 8        %frame = call ptr @pnacl.stack.take(i32 16)
    %b = alloca i8, i32 4   ->   %a = %frame, %b = %frame + 8
    ret void                     call void @pnacl.stack.release(ptr (%frame + 16))

A module keeps its `alloca`s, since unwinding gives functions more returns when they are linked.
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.types import I32, PTR, VOID
from pnacl_build.ir.values import Instruction, Value

TAKE, RELEASE = "@pnacl.stack.take", "@pnacl.stack.release"
SIGNATURES = {TAKE: Signature.of(PTR, [I32]), RELEASE: Signature.of(VOID, [PTR])}
ALIGNMENT = 16  # of all that TAKE gives
MARKS = frozenset(("llvm.stacksave", "llvm.stackrestore"))


def run(function: Function) -> None:
    if not function.ops.isdisjoint(("alloca", *MARKS)):
        move_to_memory(function, fixed_too=True)


def move_to_memory(function: Function, fixed_too: bool) -> None:
    """Objects that are made once, in the entry block, may stay with the machine."""
    if not all([*map(function.look_up, SIGNATURES)]):
        return
    entry = function.blocks[0]
    fixed = [found for found in entry.instructions if _is_fixed(found)]
    offsets, size = {}, 0
    for found in sorted(fixed if fixed_too else (), key=lambda each: -each.allocation.align):
        offsets[found] = round_up(size, found.allocation.align)
        size = offsets[found] + max(found.operands[0].number or 0, 1)  # each has its own address
    size = min(round_up(size, ALIGNMENT), (1 << 32) - 1)
    staying = set(fixed).difference(offsets)
    if any(found.op == "alloca" and found not in staying for found in function.instructions()):
        b = Builder(function)
        frame = _take(b, constant(I32, size))
        entry.instructions[:0] = b.out

        def allocate(b: Builder, found: Instruction) -> Value:
            return b.offset(frame, offsets[found]) if found in offsets else _allocate(b, found)

        def leave(b: Builder, ret: Instruction) -> None:
            release(b, b.offset(frame, size))

        rewrite(function, {"alloca": allocate, "ret": leave}, lambda found: found not in staying)
    rewrite(function, _RULES)


def _is_fixed(found: Instruction) -> bool:
    return (
        found.op == "alloca"
        and found.operands[0].number is not None
        and found.allocation.align <= ALIGNMENT
    )


def _take(b: Builder, size: Value) -> Value:
    return b.call(b.function.module.symbols[TAKE], size, signature=SIGNATURES[TAKE])


def top(b: Builder) -> Value:
    return _take(b, constant(I32, 0))


def release(b: Builder, mark: Value) -> Value:
    return b.call(b.function.module.symbols[RELEASE], mark, signature=SIGNATURES[RELEASE])


def _allocate(b: Builder, found: Instruction) -> Value:
    size, align = found.operands[0], found.allocation.align
    if align <= ALIGNMENT:
        return _take(b, size)
    padded = b.add(size, align - ALIGNMENT)
    start = b.bits_of(_take(b, b.select(b.icmp("ult", padded, size), -1, padded)))
    return b.from_bits(b.and_(b.add(start, align - 1), -align), PTR)


_RULES: dict[str, Rewriter] = {
    "llvm.stacksave": lambda b, call: top(b),
    "llvm.stackrestore": lambda b, call: release(b, call.operands[0]),
}
