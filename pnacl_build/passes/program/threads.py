"""Thread-locals are laid out in one image, and found from the thread pointer.

    load i32, ptr @count   ->  %tp = call ptr @llvm.nacl.read.tp()
                               %at = getelementptr i8, ptr %tp, i32 OFFSET
                               load i32, ptr %at

With one thread they are ordinary variables instead, and atomics are loads and stores.
"""

import re

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.form import ATOMIC_OPERATIONS
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import I1, PTR
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.program.placement import gathered, replace_in_code
from pnacl_build.support.errors import PNaClError

IMAGE = "@pnacl.tls"
_READ_TP = "@llvm.nacl.read.tp"
_STARTS_A_THREAD = re.compile(r"thread_create|thrd_create|thread.spawn|@_*clone$|CreateThread")
_OPERATIONS = {code: name for name, code in ATOMIC_OPERATIONS.items()}


def lay_out_thread_locals(program: StableModule) -> None:
    variables = _thread_locals(program)
    if not variables and _READ_TP not in program.symbols:
        return
    for variable in variables:
        if program.linkage(variable) != "internal":
            raise PNaClError(
                f"the thread-local {readable(variable.ref)} has no one address to export; export "
                "a function that returns its address, or link with --single-threaded"
            )
    image, offsets = gathered(IMAGE, variables)
    program.add(image)
    program.notes.keep.append(IMAGE)
    replace_in_code(
        program,
        offsets,
        lambda b, ref: b.offset(b.intrinsic(_READ_TP[1:], PTR, [], ()), offsets[ref]),
    )


def starts_threads(program: StableModule) -> bool:
    return any(map(_STARTS_A_THREAD.search, program.imports()))


def share_thread_locals(program: StableModule) -> None:
    """There is one thread, so it needs no thread pointer."""
    for variable in _thread_locals(program):
        variable.before = variable.before.replace("thread_local ", "")
    if _READ_TP in program.symbols and IMAGE not in program.symbols:
        program.add(gathered(IMAGE, [])[0])
    for symbol in program.users_of([_READ_TP]):
        rewrite(program.open(symbol), {_READ_TP[1:]: lambda b, call: program.symbols[IMAGE]})


def make_single_threaded(program: StableModule) -> None:
    share_thread_locals(program)
    intrinsics = [ref for ref in program.symbols if ref.startswith("@llvm.nacl.atomic.")]
    for symbol in program.users_of(intrinsics):
        # A plugin's pass that has seen the function already must still see the new accesses.
        rewrite(program.open(symbol), _IN_HELPERS if program.notes.seen(symbol.ref) else _RULES)


def _thread_locals(program: StableModule) -> list[FlatVariable]:
    return [each for each in program.variables() if each.thread_local and each.defined]


def _store(b: Builder, value: Value, address: Value) -> Value:
    return b.store(value, address, value.type.bits // 8)


def _in_helper(b: Builder, call: Instruction) -> Value:
    operation = call.operands[:1] if call.op.endswith("rmw") else []
    arguments = call.operands[len(operation) :]

    def build(b: Builder, *parameters: Value) -> Value | None:
        return _RULES[call.op](b, Instruction(call.op, call.type, [*operation, *parameters]))

    name = ".".join([call.call.intrinsic.removeprefix("@llvm.nacl."), *(x.ref for x in operation)])
    return b.call_helper(name, call.type, build, *arguments)


def _modify(b: Builder, call: Instruction) -> Value:
    code, address, value, _ = call.operands
    old, operation = b.load(call.type, address, call.type.bits // 8), _OPERATIONS[code.number or 0]
    _store(b, value if operation == "xchg" else b.binary(operation, old, value), address)
    return old


def _compare_exchange(b: Builder, call: Instruction) -> Value:
    address, expected, new, _, _ = call.operands
    old = b.load(call.type, address, call.type.bits // 8)
    _store(b, b.select(b.icmp("eq", expected, old), new, old), address)
    return old


_RULES: dict[str, Rewriter] = {
    "llvm.nacl.atomic.load": lambda b, call: b.load(
        call.type, call.operands[0], call.type.bits // 8
    ),
    "llvm.nacl.atomic.store": lambda b, call: _store(b, *call.operands[:2]),
    "llvm.nacl.atomic.rmw": _modify,
    "llvm.nacl.atomic.cmpxchg": _compare_exchange,
    "llvm.nacl.atomic.fence": lambda b, call: REMOVED,
    "llvm.nacl.atomic.fence.all": lambda b, call: REMOVED,
    "llvm.nacl.atomic.is.lock.free": lambda b, call: constant(I1, 1),
}
_IN_HELPERS = _RULES | {
    f"llvm.nacl.atomic.{name}": _in_helper for name in ("load", "store", "rmw", "cmpxchg")
}
