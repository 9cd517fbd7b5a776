"""Exceptions unwind by returning. The word in flight is the exception's address.

call void @pnacl.eh.try()                   call void @f()
call void @f()                          ->  %threw = load i32, ptr @pnacl.eh.thrown
%threw = call i32 @pnacl.eh.threw()

A pad that nothing can enter goes. If no pad that is left can handle anything, nothing unwinds: a
throw finds no handler, and the C++ library terminates on the spot.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from pnacl_build.abi import markers
from pnacl_build.abi.stable_module import StableModule
from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.rewrite import REMOVED, rewrite
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import I32
from pnacl_build.ir.values import Block, Instruction, Value
from pnacl_build.passes.program.control.additions import add_thread_local
from pnacl_build.passes.program.control.spills import restore_dominance
from pnacl_build.passes.program.control.unwinding import (
    Unwinding,
    add_block,
    add_tests,
    callee_of,
    leave,
)
from pnacl_build.support.errors import PNaClError

_MARKERS = [f"@{name}" for name in (markers.TRY, markers.THREW, markers.LAND, markers.THROW)]
_TRY, _THREW, _LAND, _THROW = _MARKERS
_UNCAUGHT = f"@{markers.UNCAUGHT}"
# C++ terminates if an exit handler throws, whoever called `exit`.
_RUN_EXIT_HANDLERS = ("@__funcs_on_exit", "@__funcs_on_quick_exit")


class _Try(NamedTuple):
    """What an `invoke` became. Plugins may have put more calls beside its own."""

    calls: list[Instruction]
    last: Instruction  # whatever stands just before `threw`
    threw: Instruction
    test: Instruction
    branch: Instruction


def is_needed(program: StableModule) -> bool:
    return not program.symbols.keys().isdisjoint(_MARKERS)


def run(program: StableModule) -> None:
    program.notes.keep = [ref for ref in program.notes.keep if ref != _UNCAUGHT]
    tries = {each: _tries(each) for each in map(program.open, program.users_of(_MARKERS))}
    unwinding = Unwinding(
        program,
        _THROW,
        [*program.notes.without_handlers, *_RUN_EXIT_HANDLERS],
        lambda function: {c: each.branch for each in tries.get(function, ()) for c in each.calls},
    )
    program.notes.without_handlers.clear()
    word = add_thread_local(program, "@pnacl.eh.thrown", 4)
    if any(
        callee_of(found) == _LAND and found.operands[1].number != 0
        for block in unwinding.reached
        for found in block.instructions
    ):
        unwinding.wrap_exports()
    else:
        unwinding.calls.clear()
    for function in {**tries, **unwinding.calls}:
        _unwind(function, tries.get(function, []), unwinding, word)


def _tries(function: Function) -> list[_Try]:
    users = function.uses()
    return [
        _try(function, users, block, index)
        for block in function.blocks
        for index, found in enumerate(block.instructions)
        if callee_of(found) == _TRY
    ]


def _try(
    function: Function, users: dict[Value, list[Instruction]], block: Block, start: int
) -> _Try:
    calls, ends = [], []
    pending, seen = [block.instructions[start:]], {block}
    for stretch in pending:
        for index, found in enumerate(stretch):
            callee = callee_of(found)
            if callee in (_TRY, _THREW) and found is not block.instructions[start]:
                ends.append((stretch[max(index - 1, 0)], found))
                break
            if callee:
                calls.append(found)
        else:
            targets = [each for each in dict.fromkeys(stretch[-1].blocks) if each not in seen]
            seen.update(targets)
            pending += (target.instructions for target in targets)
    match ends:
        case [(last, threw)] if callee_of(threw) == _THREW and len(users[threw]) == 1:
            (test,) = users[threw]
            if test.detail == "ne" and [user.op for user in users[test]] == ["br"]:
                return _Try(calls, last, threw, test, users[test][0])
    raise PNaClError(
        f"in {readable(function.symbol.ref)}, a pass has moved or changed the calls of {_TRY} and "
        f"{_THREW}; it must leave them, and the branch on the second, as they are"
    )


def _unwind(function: Function, tries: list[_Try], unwinding: Unwinding, word: Symbol) -> None:
    around = {call: each for each in tries for call in each.calls}
    way_out = cache(
        lambda allowed: (
            add_block(function, "unwind", leave)
            if allowed
            else add_block(function, "uncaught", lambda b: _terminate(b, word))
        )
    )
    targets: dict[Instruction, Block] = {}
    tested: set[Instruction] = set()  # the `threw` of each call that it can itself be the test for
    for call in unwinding.calls.get(function, ()):
        own = None if unwinding.is_foreign(call) else around.get(call)
        if own is None:
            targets[call] = way_out(unwinding.may_leave(function, call))
        elif call is own.last and callee_of(call) != _THROW:
            tested.add(own.threw)
        else:
            targets[call] = own.branch.blocks[0]
    add_tests(function, targets, word, _THROW, lambda b, thrown: b.store(thrown, word, 4))
    _remove_markers(function, [each for each in tries if each.threw not in tested], word)
    function.remove_unreachable_blocks()
    if not around.keys().isdisjoint(targets):
        restore_dominance(function)


def _remove_markers(function: Function, untested: Collection[_Try], word: Symbol) -> None:
    idle = {found for each in untested for found in (each.threw, each.test, each.branch)}

    def replacement(b: Builder, found: Instruction) -> Value:
        if found in idle:
            return b.jump(found.blocks[1]) if found.op == "br" else constant(found.type, 0)
        if callee_of(found) == _THREW:
            return b.load(I32, word, 4)
        return _take(b, word) if callee_of(found) == _LAND else REMOVED

    rewrite(
        function,
        dict.fromkeys(("call", "icmp", "br"), replacement),
        lambda found: found in idle or callee_of(found) in _MARKERS,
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
