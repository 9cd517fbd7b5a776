"""Control flow is left with `br`, `switch`, `ret` and `unreachable`, in blocks that can run.

invoke void @f() to label %next unwind label %pad   ->  call void @f()
                                                        br label %next
"""

from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I32, VOID
from pnacl_build.ir.values import Instruction, Value, intrinsic_op

FUNCLETS = ("catchswitch", "cleanuppad")


def run(function: Function) -> None:
    function.remove_unreachable_blocks()
    if rewrite(function, _RULES):
        function.remove_unreachable_blocks()


def plain_call(b: Builder, found: Instruction) -> Value:
    """The call that an `invoke` or a `callbr` makes."""
    callee, *arguments = found.operands
    if callee.ref.startswith("@llvm."):
        how = found.call._replace(intrinsic=callee.ref)
        return b.emit(intrinsic_op(callee.ref), found.type, arguments, how)
    return b.emit("call", found.type, found.operands, found.call)


def _fall_through(b: Builder, found: Instruction) -> Value:
    """An `invoke` that does not unwind, or an `asm goto` that does not jump."""
    if found.op == "invoke" and b.goal.exceptions != "abort":
        raise b.refuse(
            f"{_why_not_lowered(b.function)} with -fno-exceptions (C++) or -C panic=abort (Rust), "
            'or set PNACL_EXCEPTIONS="abort" (--exceptions abort) so that a throw ends the program'
        )
    call = plain_call(b, found)
    b.jump(found.blocks[0])
    return call


def _why_not_lowered(function: Function) -> str:
    if function.module.goal.exceptions == "refuse":
        return "exception handling is refused, as was asked; compile"
    if not is_wasm32(function.module.triple):
        return "exceptions are lowered for wasm32 alone; compile with --target=wasm32-wasi, or"
    if not function.ops.isdisjoint(FUNCLETS):
        return "WebAssembly's own exceptions are not lowered; compile without -fwasm-exceptions, or"
    return "the pass `exceptions` has not run; enable it, or compile"


def _indirect_branch(b: Builder, found: Instruction) -> Value:
    """A block's address is its place, from 1, among its function's blocks that have one."""
    labelled = b.function.module.address_taken.get(b.function.symbol.ref, [])
    numbers = {ref: number for number, ref in enumerate(labelled, 1)}
    targets = [block for block in dict.fromkeys(found.blocks) if block.ref in numbers]
    if not targets:
        return b.emit("unreachable", VOID, [])
    cases = [constant(I32, numbers[block.ref]) for block in targets[1:]]
    b.emit("switch", VOID, [b.cast("ptrtoint", found.operands[0], I32), *cases], None, targets)
    return REMOVED


_RULES: dict[str, Rewriter] = {
    "invoke": _fall_through,
    "callbr": _fall_through,
    "indirectbr": _indirect_branch,
}
