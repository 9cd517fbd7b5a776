"""Guaranteed tail calls run in constant stack: the first function of a chain runs a loop.

%r = tail call i32 %next(i32 %x)   ->  store %next and %x in @pnacl.tail.pending
ret i32 %r                             if the loop called this function: ret i32 0
                                       %r = call i32 @pnacl.tail.loop.i32()
                                       ret i32 %r

A function knows that the loop called it because the pending callee is its own address. A tail call
that cannot lead back to its caller stays an ordinary call: a chain has only so many of those.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pnacl_build.abi import markers
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.graphs import reachable
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import I32, PTR, VOID, Type
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.program.control.additions import add_function, add_thread_local
from pnacl_build.passes.program.control.unwinding import Callee, callee_of, leave
from pnacl_build.support.errors import PNaClError

_MARKER = f"@{markers.TAIL}"
# The pending call. Its kind is its signature's number, or 0 if there is none.
_CALLEE, _KIND, _ARGUMENTS = 0, 4, 8


class _Site(NamedTuple):
    call: Instruction
    callee: Callee
    has_hidden_result: bool


def run(program: StableModule) -> None:
    if _MARKER not in program.symbols:
        return
    functions = [*map(program.open, program.users_of([_MARKER]))]
    sites = {function: list(_sites(function)) for function in functions}
    for function in functions:
        rewrite(function, {"call": lambda b, mark: mark.operands[1]}, _is_marker)
    if cyclic := _in_cycles(sites):
        chains = _Chains(program, [site for each in cyclic.values() for site in each])
        for function, own in cyclic.items():
            chains.join(function, own)


def _is_marker(found: Value) -> bool:
    return isinstance(found, Instruction) and callee_of(found) == _MARKER


def _uncast(value: Value) -> Value:
    while isinstance(value, Instruction) and value.op in ("inttoptr", "ptrtoint"):
        value = value.operands[0]
    return value


def _sites(function: Function) -> Iterator[_Site]:
    calls = {_uncast(i.operands[0]): i for i in function.instructions() if i.op == "call"}
    for mark in filter(_is_marker, function.instructions()):
        if mark not in calls:
            raise PNaClError(
                f"in {readable(function.symbol.ref)}, a pass has come between {_MARKER} and the "
                "call of its result; it must leave a guaranteed tail call's callee as it is"
            )
        call, target = calls[mark], _uncast(mark.operands[1])
        callee = target.ref if isinstance(target, Symbol) else call.call.signature.shape
        yield _Site(call, callee, bool(mark.operands[2].number))


def _in_cycles(sites: dict[Function, list[_Site]]) -> dict[Function, list[_Site]]:
    edges: dict[Callee, list[Callee]] = defaultdict(list)
    for function, own in sites.items():
        edges[function.signature.shape].append(function.symbol.ref)
        edges[function.symbol.ref] += (site.callee for site in own)
    reached = cache(lambda start: reachable([start], edges.__getitem__))
    return {
        function: cyclic
        for function, own in sites.items()
        if (cyclic := [site for site in own if function.symbol.ref in reached(site.callee)])
    }


class _Chains:
    def __init__(self, program: StableModule, sites: list[_Site]) -> None:
        signatures = dict.fromkeys(site.call.call.signature.shape for site in sites)
        self._program = program
        self._kinds = {each: constant(I32, number) for number, each in enumerate(signatures, 1)}
        size = _ARGUMENTS + 8 * max(len(each.parameters) for each in signatures)
        self._pending = add_thread_local(program, "@pnacl.tail.pending", size)
        self._loops: dict[Type, Symbol] = {}

    def join(self, function: Function, sites: list[_Site]) -> None:
        b = Builder(function)
        in_loop = b.icmp("eq", b.load(PTR, self._at(b, _CALLEE), 4), function.symbol)
        b.store(constant(PTR, 0), self._at(b, _CALLEE), 4)
        function.blocks[0].instructions[:0] = b.out
        loop = self._loop(function.signature.result.type)
        hidden = {site.call: site.has_hidden_result for site in sites}

        def hand_over(b: Builder, call: Instruction) -> Value:
            callee, *arguments = call.operands
            if hidden[call]:
                arguments[0] = function.parameters[0]
            b.store(callee, self._at(b, _CALLEE), 4)
            b.store(self._kinds[call.call.signature.shape], self._at(b, _KIND), 4)
            for index, argument in enumerate(arguments):
                b.store(argument, self._at(b, _ARGUMENTS + 8 * index), 8)
            with b.if_(in_loop):
                leave(b)
            b.ret(b.call(loop))
            b.enter(b.new_block())
            return constant(call.type, 0)

        rewrite(function, {"call": hand_over}, hidden.__contains__)
        function.remove_unreachable_blocks()

    def _at(self, b: Builder, offset: int) -> Value:
        return b.offset(self._pending, offset)

    def _loop(self, result: Type) -> Symbol:
        if result not in self._loops:
            ref, signature = f"@pnacl.tail.loop.{result}", Signature.of(result, [])
            self._loops[result] = add_function(self._program, ref, signature, self._run).symbol
        return self._loops[result]

    def _run(self, b: Builder) -> Value | None:
        """Makes the pending call until there is none."""
        result, entry = b.function.signature.result.type, b.block
        assert entry
        arms = {each: b.new_block() for each in self._kinds if each.result.type is result}
        top, done = b.new_block("next"), b.new_block("done")
        b.jump(top)
        b.enter(top)
        last = None if result is VOID else b.phi(constant(result, 0), entry)
        kind = b.load(I32, self._at(b, _KIND), 4)
        b.store(constant(I32, 0), self._at(b, _KIND), 4)
        b.emit(
            "switch",
            VOID,
            [kind, *(self._kinds[each] for each in arms)],
            None,
            [done, *arms.values()],
        )
        for signature, arm in arms.items():
            b.enter(arm)
            arguments = [
                b.load(described.type, self._at(b, _ARGUMENTS + 8 * index), 8)
                for index, described in enumerate(signature.parameters)
            ]
            value = b.call(b.load(PTR, self._at(b, _CALLEE), 4), *arguments, signature=signature)
            if last:
                b.add_edge(last, value, arm)
            b.jump(top)
        b.enter(done)
        return last
