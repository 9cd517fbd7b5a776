"""The programs, in the order in which a back end grows. Each relies only on those before it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from pnacl_build.abi.notes import HEADER, Notes, is_wasm32
from pnacl_build.backend.conformance import control, memory, operations, regions
from pnacl_build.backend.conformance.checks import PASSED, Check, program_text
from pnacl_build.backend.conformance.meaning import REALS
from pnacl_build.backend.conformance.operations import INTEGERS
from pnacl_build.backend.conformance.paths import paths

WASM32 = "wasm32-unknown-wasip1"
_NATIVE = {
    "@main": "i32 ()",
    f"@{regions.GROW}": "i32 (i32, i32)",
    f"@{regions.SIZE}": "i32 (i32)",
}


@dataclass(frozen=True)
class Machine:
    """What the back end is given: the options with which its programs are lowered and linked."""

    int_bits: int = 32
    without: frozenset[str] = frozenset()
    single_threaded: bool = False
    source_triple: str = WASM32
    setjmp: bool = False  # which only a program that is not closed can need

    def lacks(self) -> set[str]:
        """In the words of `Check.needs`."""
        implied = {
            "i64": self.int_bits < 64,
            "threads": self.single_threaded,
            "setjmp": not self.setjmp,
            "even-functions": is_wasm32(self.source_triple),
            "pages": not is_wasm32(self.source_triple),
        }
        return {*self.without, *(name for name, lacking in implied.items() if lacking)}

    def text(self, checks: Sequence[Check]) -> str:
        notes = Notes(
            self.source_triple, self.int_bits, kind="program", entry="@main", without=self.without
        )
        text = program_text(checks)
        notes.native = {ref: signature for ref, signature in _NATIVE.items() if ref in text}
        return f"{notes.text()}{HEADER}\n{text}"


@dataclass(frozen=True)
class Program:
    name: str
    checks: Sequence[Check]


def programs(machine: Machine, only: Collection[str] = ()) -> list[Program]:
    lacks, found = machine.lacks(), []
    for name, needs, checks in _all():
        if needs in lacks or (only and name not in only):
            continue
        if kept := [check for check in checks if lacks.isdisjoint(check.needs)]:
            found.append(Program(name, kept))
    return found


def _all() -> Iterator[tuple[str, str, Iterable[Check]]]:
    """A name, what the whole program needs of a machine, and its checks."""
    yield "ret", "", control.exit_status(PASSED)
    yield "ret-zero", "", control.exit_status(0)
    yield "br", "", control.branches()
    yield "icmp-eq", "", control.equality()
    yield "call", "", chain(control.calls(("i32",)), control.calls(("i32", "i64")))
    # Narrow values are made by trunc and seen through zext, so zext starts with literals.
    yield "zext-literal", "", operations.casts("zext", only_literals=True)
    for opcode in ("trunc", "zext", "sext"):
        yield opcode, "", operations.casts(opcode)
    yield "icmp", "", operations.integer_comparisons()
    for opcode in ("add", "sub", "and", "or", "xor", "shl", "lshr", "ashr"):
        yield opcode, "", operations.integer_arithmetic(opcode)
    yield "mul", "multiply", operations.integer_arithmetic("mul")
    for opcode in ("udiv", "urem", "sdiv", "srem"):
        yield opcode, "divide", operations.integer_arithmetic(opcode)
    yield "select", "", operations.selects((*INTEGERS, "i1"))
    yield "phi", "", control.phis((*INTEGERS, "i1"))
    yield "flow", "", chain(control.flow(), paths("br"))
    yield "switch", "switch", chain(control.switches(), paths("switch"))
    yield "functions", "", chain(control.recursion(), control.names())
    yield "unreachable", "", control.traps_not_reached()
    yield "trap", "", control.trap()
    yield "load", "", chain(memory.variables(), memory.loads(INTEGERS))
    yield "store", "", chain(memory.stores(INTEGERS), memory.access_order())
    indirect = (control.calls(types, indirect=True) for types in (("i32",), ("i32", "i64")))
    yield "function-pointers", "", chain(control.function_pointers(), *indirect)
    yield "relocations", "", memory.relocations()
    yield "alloca", "alloca", regions.allocas()
    yield "stacksave", "alloca", regions.stack_marks()
    for name in ("memcpy", "memmove"):
        yield name, "", memory.copies(name)
    yield "memset", "", memory.fills()
    for name in ("bswap", "ctlz", "cttz", "ctpop"):
        yield name, "", operations.unary_intrinsic(name)
    yield "float-memory", "float", chain(memory.stores(REALS), memory.loads(REALS))
    moves = (
        control.calls(("float", "i32", "double")),
        control.calls(("float", "i32", "double"), indirect=True),
        operations.selects(REALS),
        control.phis(REALS),
    )
    yield "float-moves", "float", chain(*moves)
    yield "fcmp", "float", operations.float_comparisons()
    for opcode in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield opcode, "float", operations.float_arithmetic(opcode)
    yield "float-rounding", "float", operations.unfused()
    for opcode in ("bitcast", "fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"):
        yield opcode, "float", operations.casts(opcode)
    for name in ("fabs", "sqrt"):
        yield name, "float", operations.unary_intrinsic(name)
    yield "heap", "pages", regions.heap()
    yield "atomics", "threads", memory.atomics()
    yield "thread-pointer", "threads", regions.thread_pointer()
    yield "setjmp", "setjmp", control.long_jumps()


PROGRAM_NAMES = [name for name, _, _ in _all()]
