"""Control flow is left with `br`, `switch`, `ret` and `unreachable`, in blocks that can run.

invoke void @f() to label %next unwind label %pad   ->  call void @f()
                                                        br label %next
"""

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.rewrite import REMOVED, Rule, rewrite
from pnacl_build.ir.types import I32, VOID
from pnacl_build.ir.values import Instruction, Value, intrinsic_op


def run(function: Function) -> None:
    function.remove_unreachable_blocks()
    if rewrite(function, _RULES):
        function.remove_unreachable_blocks()


def _may_ignore_exceptions(function: Function) -> bool:
    """Without its exception handling feature, WebAssembly's own back end drops landing pads."""
    module = function.module
    return module.goal.exceptions == "abort" or (
        module.triple.startswith("wasm32")
        and "emscripten" not in module.triple
        and function.ops.isdisjoint(("catchswitch", "cleanuppad"))
        and "+exception-handling" not in module.attributes(function.symbol.after)
    )


def _fall_through(b: Builder, found: Instruction) -> Value:
    """An `invoke` that does not unwind, or an `asm goto` that does not jump."""
    if found.op == "invoke" and not _may_ignore_exceptions(b.function):
        raise b.refuse(
            "exception handling has no stable form; compile with -fno-exceptions (C++) or "
            '-C panic=abort (Rust), or set PNACL_EXCEPTIONS="abort" (--exceptions abort) so that '
            "nothing is ever caught"
        )
    callee, *arguments = found.operands
    if callee.ref.startswith("@llvm."):
        call = b.emit(
            intrinsic_op(callee.ref),
            found.type,
            arguments,
            found.call._replace(intrinsic=callee.ref),
        )
    else:
        call = b.emit("call", found.type, found.operands, found.call)
    b.jump(found.blocks[0])
    return call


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


_RULES: dict[str, Rule] = {
    "invoke": _fall_through,
    "callbr": _fall_through,
    "indirectbr": _indirect_branch,
}
