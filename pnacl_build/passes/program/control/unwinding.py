"""Unwinding by returning, which exceptions and `longjmp` share.

Whatever starts it sets a thread-local word. Each call that may have done so is followed by a test:

call void @f()   ->  call void @f()
                     %unwinding = load i32, ptr @word
                     br (%unwinding != 0), label %leave, label %next
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import pairwise

from pnacl_build.abi.files.stable_bodies import calls_through_pointer
from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import suffixed
from pnacl_build.ir.types import I32, VOID
from pnacl_build.ir.values import Block, Call, Instruction, Value
from pnacl_build.passes.program.control.additions import add_function, unused_name

Callee = str | Signature  # a symbol, or every function of one type whose address is taken
# The calls that have a landing pad, each with the branch whose first edge enters it, if known.
Pads = Mapping[Instruction, Instruction | None]

_WASI = "wasi_snapshot_preview1"


def callee_of(found: Instruction) -> Callee | None:
    if not isinstance(found.detail, Call):
        return None
    if found.op != "call":
        return found.detail.intrinsic
    target = found.operands[0]
    return target.ref if isinstance(target, Symbol) else found.detail.signature.shape


class Unwinding:
    """Finds the calls that may unwind because of a call of `source`.

    Code behind a landing pad counts only once a call is found that can enter the pad. Nothing
    unwinds out of the `barriers`, of an export that only the host calls, or of the host's code.
    """

    def __init__(
        self,
        program: StableModule,
        source: str,
        barriers: Collection[str] = (),
        pads: Callable[[Function], Pads] = lambda function: {},
    ) -> None:
        self.calls: dict[Function, list[Instruction]] = defaultdict(list)
        self.reached: set[Block] = set()
        self._program, self._pads_of = program, pads
        self._users: dict[str, list[FunctionSymbol]] = defaultdict(list)
        self._addressed: set[str] = set()
        for symbol in program.symbols.values():
            for use in program.uses(symbol):
                if not use.endswith("("):
                    self._addressed.add(use)
                if isinstance(symbol, FunctionSymbol):
                    self._users[use.removesuffix("(")].append(symbol)
        self._exports = [
            s for s in map(program.symbols.get, program.exports()) if isinstance(s, FunctionSymbol)
        ]
        self._barriers = {*barriers, *(s.ref for s in self._exports if not self._is_used(s.ref))}
        self._pads: dict[Function, Pads] = {}
        self._closed: set[Instruction] = set()  # branches whose pad nothing enters yet
        self._waiting: dict[Callee, list[tuple[Function, Instruction]]] = defaultdict(list)
        self._unwinding: set[Callee] = set()
        self._hits: deque[tuple[Function, Instruction]] = deque()
        self._mark(source)
        while self._hits:
            self._hit(*self._hits.popleft())

    def may_leave(self, function: Function, call: Instruction) -> bool:
        """Whether `function` may pass on what comes out of `call`."""
        return function.symbol.ref not in self._barriers and not self.is_foreign(call)

    def is_foreign(self, call: Instruction) -> bool:
        """Whether unwinding that comes out of it has passed the host's frames, unseen."""
        return callee_of(call) in self._foreign

    def wrap_exports(self) -> None:
        """An export that the program calls too gets a barrier in front, for the host alone."""
        program = self._program
        for symbol in self._exports:
            if symbol.ref not in self._unwinding:
                continue
            for user in self._users[symbol.ref]:
                program.open(user)
            ref, before, inner = symbol.ref, symbol.before, program.opened.pop(symbol.ref)
            del program.symbols[ref]
            symbol.ref = unused_name(program, suffixed(ref, ".inner"))
            set_linkage(symbol, "internal")
            for seen in program.notes.partly.values():
                seen.update([symbol.ref] * (ref in seen))
            program.add(symbol)
            program.opened[symbol.ref] = inner
            outer = add_function(program, ref, symbol.signature, _forward(symbol), before)
            self._barriers.add(ref)
            self.calls[outer].append(outer.blocks[0].instructions[0])

    def _is_used(self, ref: str) -> bool:
        return ref in self._users or ref in self._addressed

    @cached_property
    def _foreign(self) -> dict[str, None]:
        """The imports that could call the program back through a pointer."""
        imports = self._program.notes.wasm_imports
        return dict.fromkeys(
            ref
            for ref, symbol in self._program.symbols.items()
            if isinstance(symbol, FunctionSymbol)
            and not symbol.defined
            and not ref.startswith(("@llvm.", "@pnacl."))
            and imports.get(ref, ("",))[0] != _WASI
        )

    @cached_property
    def _callers_through_pointers(self) -> list[FunctionSymbol]:
        return [symbol for symbol in self._program.definitions() if calls_through_pointer(symbol)]

    def _mark(self, callee: Callee) -> None:
        if callee in self._unwinding:
            return
        self._unwinding.add(callee)
        self._hits += self._waiting.pop(callee, ())
        if isinstance(callee, Signature):
            for symbol in self._callers_through_pointers:
                self._scan(symbol)
            return
        for symbol in self._users.get(callee, ()):
            self._scan(symbol)
        marked = self._program.symbols.get(callee)
        if callee in self._addressed and isinstance(marked, FunctionSymbol):
            self._mark(marked.signature.shape)
            for ref in self._foreign if marked.defined else ():
                self._mark(ref)

    def _scan(self, symbol: FunctionSymbol) -> None:
        function = self._program.open(symbol)
        if function not in self._pads:
            self._pads[function] = self._pads_of(function)
            self._closed.update(filter(None, self._pads[function].values()))
            self._reach(function, function.blocks[0])

    def _reach(self, function: Function, start: Block) -> None:
        pending = [start]
        for block in pending:
            if block in self.reached:
                continue
            self.reached.add(block)
            for found in block.instructions:
                if callee := callee_of(found):
                    known = callee in self._unwinding
                    (self._hits if known else self._waiting[callee]).append((function, found))
            pending += block.successors[block.instructions[-1] in self._closed :]

    def _hit(self, function: Function, call: Instruction) -> None:
        self.calls[function].append(call)
        if call in self._pads[function] and not self.is_foreign(call):
            if branch := self._pads[function][call]:
                self._reach(function, branch.blocks[0])
        elif self.may_leave(function, call):
            self._mark(function.symbol.ref)


def _forward(callee: Symbol) -> Callable[..., Value]:
    return lambda b, *arguments: b.call(callee, *arguments)


def add_block(function: Function, name: str, build: Callable[[Builder], object]) -> Block:
    b = Builder(function)
    b.enter(block := b.new_block(name))
    build(b)
    return block


def leave(b: Builder) -> Value:
    """Return to the caller, which will look at the word and not at the result."""
    result = b.function.signature.result.type
    return b.ret(None if result is VOID else constant(result, 0))


def add_tests(
    function: Function,
    targets: Mapping[Instruction, Block],
    word: Symbol,
    source: str,
    start: Callable[..., object],
) -> None:
    """Each call goes to its target if it unwinds. `start(b, *arguments)` stands for `source`."""
    following = {
        found: after.op
        for block in function.blocks
        for found, after in pairwise(block.instructions)
        if found in targets
    }

    def test(b: Builder, call: Instruction) -> Value | None:
        target, starts = targets[call], callee_of(call) == source
        if starts:
            start(b, *call.operands[call.op == "call" :])
        elif following[call] == target.instructions[0].op == "ret":
            return None
        else:
            b.keep()
        rest = b.new_block()
        if starts or following[call] == "unreachable":
            b.jump(target)
        else:
            b.branch(b.icmp("ne", b.load(I32, word, 4), 0), target, rest)
        b.enter(rest)
        return REMOVED if starts else None

    rewrite(function, {call.op: test for call in targets}, targets.__contains__)
