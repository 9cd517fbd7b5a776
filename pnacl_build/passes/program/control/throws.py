"""Exceptions unwind by returning. The word in flight is the exception's address.

call void @pnacl.eh.try()                   call void @f()
call void @f()                          ->  %threw = load i32, ptr @pnacl.eh.thrown
%threw = call i32 @pnacl.eh.threw()

A pad that nothing can enter goes. If no pad that is left can handle anything, nothing unwinds: a
throw finds no handler, and the C++ library terminates on the spot.
"""

from collections.abc import Callable, Mapping
from functools import cache

from pnacl_build.abi import markers
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import I32
from pnacl_build.ir.values import Block, Instruction, Value
from pnacl_build.passes.program.control.additions import add_thread_local
from pnacl_build.passes.program.control.spills import restore_dominance
from pnacl_build.passes.program.control.tries import LAND, MARKERS, THREW, THROW, TRY, Try, find
from pnacl_build.passes.program.control.unwinding import (
    Callee,
    Unwinding,
    add_block,
    add_tests,
    callee_of,
    leave,
)

_UNCAUGHT = f"@{markers.UNCAUGHT}"
# C++ terminates if an exit handler throws, whoever called `exit`.
_RUN_EXIT_HANDLERS = ("@__funcs_on_exit", "@__funcs_on_quick_exit")


def is_needed(program: StableModule) -> bool:
    return not program.symbols.keys().isdisjoint(MARKERS)


def run(program: StableModule) -> None:
    program.notes.keep = [ref for ref in program.notes.keep if ref != _UNCAUGHT]
    tries = {each: find(each) for each in map(program.open, program.users_of(MARKERS))}
    unwinding = Unwinding(
        program,
        THROW,
        [*program.notes.without_handlers, *_RUN_EXIT_HANDLERS],
        lambda function: {c: each.branch for each in tries.get(function, ()) for c in each.calls},
    )
    program.notes.without_handlers.clear()
    word = add_thread_local(program, "@pnacl.eh.thrown", 4)
    if any(
        callee_of(found) == LAND and found.operands[1].number != 0
        for block in unwinding.reached
        for found in block.instructions
    ):
        unwinding.wrap_exports()
    else:
        unwinding.calls.clear()
    for function in {**tries, **unwinding.calls}:
        _unwind(function, tries.get(function, []), unwinding, word)


def _unwind(function: Function, own: list[Try], unwinding: Unwinding, word: Symbol) -> None:
    calls = unwinding.calls.get(function, [])
    around = {call: each for each in own for call in each.calls if not unwinding.is_foreign(call)}
    caught = {call: around[call] for call in calls if call in around}
    entered = {each.threw for each in caught.values()}
    _close_pads(function, [each for each in own if each.threw not in entered])
    targets: dict[Instruction, Block] = {}
    if all(call is each.direct for call, each in caught.items()):
        _replace_markers(
            function, {THREW: lambda b: b.load(I32, word, 4), LAND: lambda b: _take(b, word)}
        )
    else:
        ways_in = _hold_in_frame(function, word)
        targets = {call: ways_in[each.threw] for call, each in caught.items()}
    needs_repair = bool(targets)
    leaving = cache(lambda: add_block(function, "unwind", leave))
    ending = cache(lambda: add_block(function, "uncaught", lambda b: _terminate(b, word)))
    for call in calls:
        if call not in caught:
            targets[call] = leaving() if unwinding.may_leave(function, call) else ending()
    add_tests(function, targets, word, THROW, lambda b, thrown: b.store(thrown, word, 4))
    _replace_markers(function, dict.fromkeys((TRY, THROW), lambda b: REMOVED))
    function.remove_unreachable_blocks()
    if needs_repair:
        restore_dominance(function)


def _close_pads(function: Function, idle: list[Try]) -> None:
    """Nothing throws in these."""
    going: set[Value] = {each.threw for each in idle}
    going.update(v for each in idle if each.branch for v in (each.branch, *each.branch.operands))
    rules: dict[str, Rewriter] = dict.fromkeys(("call", "icmp"), lambda b, i: constant(i.type, 0))
    rewrite(function, rules | {"br": lambda b, i: b.jump(i.blocks[1])}, going.__contains__)


def _hold_in_frame(function: Function, word: Symbol) -> dict[Value, Block]:
    """Plugins' code must not run while the word is set, so the exception is taken before that.

    Gives, for each `threw`, the block that takes it and then joins the way there.
    """
    b = Builder(function)
    held = b.stack_slot(4, 4)
    b.place_slots()
    ways_in: dict[Value, Block] = {}

    def threw(b: Builder) -> Value:
        assert b.origin
        way_in, joined = b.new_block("threw"), b.new_block()
        ways_in[b.origin] = way_in
        b.jump(joined)
        b.enter(way_in)
        b.store(_take(b, word), held, 4)
        b.jump(joined)
        b.enter(joined)
        return b.load(I32, held, 4)

    _replace_markers(
        function,
        {
            TRY: lambda b: b.store(constant(I32, 0), held, 4),
            THREW: threw,
            LAND: lambda b: b.load(I32, held, 4),
        },
    )
    return ways_in


def _replace_markers(
    function: Function, builds: Mapping[Callee, Callable[[Builder], Value]]
) -> None:
    rewrite(
        function,
        {"call": lambda b, call: builds[call.operands[0].ref](b)},
        lambda call: callee_of(call) in builds,
    )


def _take(b: Builder, word: Symbol) -> Value:
    exception = b.load(I32, word, 4)
    b.store(constant(I32, 0), word, 4)
    return exception


def _terminate(b: Builder, word: Symbol) -> None:
    uncaught = b.function.module.symbols.get(_UNCAUGHT)
    if uncaught:
        b.call(uncaught, _take(b, word))
    b.trap()
    b.unreachable()
