"""The stack in memory, for a machine without `alloca`: a variable, and two functions that use it.

It grows downward. `take(size)` gives the address of that many new bytes, or traps if there is no
room; `take(0)` is therefore the top. `release(address)` makes that address the top again.
"""

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder, build_function
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.types import I32, PTR
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.program.control.tries import THREW, TRY
from pnacl_build.passes.program.control.unwinding import callee_of
from pnacl_build.passes.without import alloca
from pnacl_build.support.errors import PNaClError

_BYTES, _USED = "@pnacl.stack", "@pnacl.stack.used"
_LARGEST = 1 << 30


def provide(program: StableModule, size: int, for_each_thread: bool) -> None:
    if not 0 < size <= _LARGEST:
        raise PNaClError(f"PNACL_STACK_SIZE (--stack-size) must be from 1 to {_LARGEST} bytes")
    size = round_up(size, alloca.ALIGNMENT)
    before = "internal thread_local global " if for_each_thread else "internal global "
    stack = FlatVariable(_BYTES, before, size, f", align {alloca.ALIGNMENT}")
    used = FlatVariable(_USED, before, 4, ", align 4")
    stack.pieces, used.pieces = [size], [4]
    program.add(stack, used)

    def take(b: Builder, wanted: Value) -> Value:
        room = b.sub(size, b.load(I32, used, 4))
        with b.if_(b.icmp("ugt", wanted, room)):
            b.trap()
            b.unreachable()
        left = b.and_(b.sub(room, wanted), -alloca.ALIGNMENT)
        b.store(b.sub(size, left), used, 4)
        return b.offset(stack, left)

    def release(b: Builder, top: Value) -> None:
        b.store(b.sub(b.bits_of(b.offset(stack, size)), b.bits_of(top)), used, 4)

    for ref, build in ((alloca.TAKE, take), (alloca.RELEASE, release)):
        symbol = FunctionSymbol(ref, alloca.SIGNATURES[ref], "internal ")
        program.add(symbol)
        program.opened[ref] = build_function(Function(program, symbol), build)
    for symbol in program.users_of(["@llvm.nacl.setjmp", TRY]):
        _restore_after_unwinding(program.open(symbol))


def _restore_after_unwinding(function: Function) -> None:
    """In an open program, the functions that a `longjmp` or a throw passes over release nothing."""

    def around_setjmp(b: Builder, call: Instruction) -> None:
        mark = alloca.top(b)
        b.keep()
        alloca.release(b, mark)

    def around_try(b: Builder, call: Instruction) -> None:
        if callee_of(call) == TRY:
            b.store(alloca.top(b), b.scratch(4), 4)
        elif callee_of(call) == THREW:
            b.keep()
            alloca.release(b, b.load(PTR, b.scratch(4), 4))

    rewrite(function, {"llvm.nacl.setjmp": around_setjmp, "call": around_try})
