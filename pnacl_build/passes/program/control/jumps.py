"""`longjmp` unwinds by returning, until it meets the frame whose `setjmp` filled the buffer.

%r = call i32 @llvm.nacl.setjmp(ptr %buffer)   ->  store this frame and this site in %buffer
                                                   br label %set
                                                 set:
                                                   %r = phi i32 [ 0, ... ], [ %value, %jumped ]
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.graphs import reachable
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import I32, PTR, VOID
from pnacl_build.ir.values import Block, Instruction, Value
from pnacl_build.passes.program.control.additions import add_thread_local
from pnacl_build.passes.program.control.spills import far_uses, restore_dominance, spill
from pnacl_build.passes.program.control.unwinding import Unwinding, add_block, add_tests, leave

_SETJMP, _LONGJMP = "llvm.nacl.setjmp", "llvm.nacl.longjmp"
# A jump in flight. A `jmp_buf` has the first three, so that a copy of it serves as well.
_FRAME, _SITE, _STACK, _VALUE, _SIZE = range(0, 20, 4)


class _Site(NamedTuple):
    before: Block
    after: Block
    result: Instruction


def is_needed(program: StableModule) -> bool:
    return f"@{_SETJMP}" in program.symbols or f"@{_LONGJMP}" in program.symbols


def run(program: StableModule) -> None:
    setters = [*map(program.open, program.users_of([f"@{_SETJMP}"]))]
    jumpers = [*map(program.open, program.users_of([f"@{_LONGJMP}"]))]
    if setters and jumpers:
        unwinding = Unwinding(program, f"@{_LONGJMP}")
        unwinding.wrap_exports()
        jump = add_thread_local(program, "@pnacl.jump", _SIZE)
        for function in unwinding.calls:
            _unwind(function, unwinding, jump)
    for function in (*setters, *jumpers):  # these have no partner
        rewrite(function, {_SETJMP: lambda b, _: constant(I32, 0), _LONGJMP: lambda b, _: b.trap()})


def _unwind(function: Function, unwinding: Unwinding, jump: Symbol) -> None:
    way_out = cache(
        lambda allowed: add_block(function, "unwind", leave if allowed else _trap),
    )
    calls = unwinding.calls[function]
    targets = {call: way_out(unwinding.may_leave(function, call)) for call in calls}
    if _SETJMP in function.ops:
        receiver = _Receiver(function, jump)
        later = {found for block in receiver.region for found in block.instructions}
        if own := [call for call in calls if call in later and not unwinding.is_foreign(call)]:
            targets |= dict.fromkeys(own, receiver.add_dispatch(targets[own[0]]))

    def start(b: Builder, buffer: Value, value: Value) -> None:
        # With its lowest bit set, not even a buffer of zeros looks like no jump at all.
        b.store(b.or_(_get(b, buffer, _FRAME), 1), jump, 4)
        for field in (_SITE, _STACK):
            _put(b, _get(b, buffer, field), jump, field)
        _put(b, b.select(b.icmp("eq", value, 0), 1, value), jump, _VALUE)

    add_tests(function, targets, jump, f"@{_LONGJMP}", start)
    function.remove_unreachable_blocks()
    if _SETJMP in function.ops:
        restore_dominance(function)


class _Receiver:
    """A function that calls `setjmp`. The address of a slot tells its frame from all others."""

    def __init__(self, function: Function, jump: Symbol) -> None:
        self._function, self._jump = function, jump
        self._sites: list[_Site] = []
        self._stack_moves = any(
            found.op == "alloca" and (index or found.operands[0].number is None)
            for index, block in enumerate(function.blocks)
            for found in block.instructions
        )
        b = Builder(function)
        self._slot = b.stack_slot(4, 4)
        b.place_slots()
        rewrite(function, {_SETJMP: self._set})
        # All that can run after a `setjmp`.
        self.region = reachable((site.after for site in self._sites), lambda each: each.successors)

    def _set(self, b: Builder, call: Instruction) -> Value:
        buffer, before, after = call.operands[0], b.block, b.new_block("set")
        assert before
        _put(b, self._slot, buffer, _FRAME)
        _put(b, constant(I32, len(self._sites)), buffer, _SITE)
        stack = b.intrinsic("llvm.stacksave", PTR, []) if self._stack_moves else constant(I32, 0)
        _put(b, stack, buffer, _STACK)
        b.jump(after)
        b.enter(after)
        self._sites.append(_Site(before, after, b.phi(constant(I32, 0), before)))
        return self._sites[-1].result

    def add_dispatch(self, onward: Block) -> Block:
        """The block that takes a jump to its site here, or sends it `onward`."""
        landings, jump = self._add_landings(), self._jump

        def dispatch(b: Builder) -> None:
            own = b.or_(b.cast("ptrtoint", self._slot, I32), 1)
            arrived = b.new_block("arrived")
            b.branch(b.icmp("eq", _get(b, jump, _FRAME), own), arrived, onward)
            b.enter(arrived)
            _put(b, constant(I32, 0), jump, _FRAME)
            if self._stack_moves:
                stack = b.cast("inttoptr", _get(b, jump, _STACK), PTR)
                b.intrinsic("llvm.stackrestore", VOID, [stack], [PTR])
            cases = [constant(I32, number) for number in range(1, len(landings))]
            if cases:
                b.emit("switch", VOID, [_get(b, jump, _SITE), *cases], None, landings)
            else:
                b.jump(landings[0])

        return add_block(self._function, "jumping", dispatch)

    def _add_landings(self) -> list[Block]:
        """A loop may compute a value anew after a `setjmp`, so each site keeps what it saw."""
        function = self._function
        dominates = function.dominators().dominates
        redefined = {v: home for v, (home, _) in far_uses(function).items() if home in self.region}
        seen = [
            [value for value, home in redefined.items() if dominates(home, site.before)]
            for site in self._sites
        ]
        slots = spill(function, dict.fromkeys(value for values in seen for value in values))
        b, landings = Builder(function), []
        for site, values in zip(self._sites, seen, strict=True):
            current = [slots[value] for value in values]
            copies = [b.stack_slot(8, 8) for _ in values]
            b.enter(site.before)
            branch = b.out.pop()
            _copy(b, values, current, copies)
            b.out.append(branch)
            landings.append(b.new_block("jumped"))
            b.enter(landings[-1])
            _copy(b, values, copies, current)
            b.add_edge(site.result, _get(b, self._jump, _VALUE), landings[-1])
            b.jump(site.after)
        b.place_slots()
        return landings


def _copy(b: Builder, values: list[Value], sources: Sequence[Value], to: Sequence[Value]) -> None:
    for value, source, target in zip(values, sources, to, strict=True):
        b.store(b.load(value.type, source, 8), target, 8)


def _get(b: Builder, record: Value, field: int) -> Value:
    return b.load(I32, b.offset(record, field), 4)


def _put(b: Builder, value: Value, record: Value, field: int) -> None:
    b.store(value, b.offset(record, field), 4)


def _trap(b: Builder) -> None:
    b.trap()
    b.unreachable()
