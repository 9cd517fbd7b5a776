"""Finds what each `invoke` became, though plugins may have added code all around it."""

from itertools import takewhile
from typing import NamedTuple

from pnacl_build.abi import markers
from pnacl_build.ir.function import Function
from pnacl_build.ir.text import readable
from pnacl_build.ir.values import CASTS, Block, Instruction, Value
from pnacl_build.passes.program.control.unwinding import callee_of
from pnacl_build.support.errors import PNaClError

MARKERS = [f"@{name}" for name in (markers.TRY, markers.THREW, markers.LAND, markers.THROW)]
TRY, THREW, LAND, THROW = MARKERS
# What puts a result together, and does no harm when there is none.
_HARMLESS = CASTS | {"load", "add", "and", "or", "shl", "lshr", "ashr", "icmp"}


class Try(NamedTuple):
    calls: list[Instruction]
    threw: Instruction
    branch: Instruction | None  # whose first edge enters the pad, if that can still be seen
    direct: Instruction | None  # the call from which it is safe to run on into the pad


def find(function: Function) -> list[Try]:
    users = function.uses()
    found = []
    for block in function.blocks:
        for index, start in enumerate(block.instructions):
            if callee_of(start) == TRY:
                calls, end, threw = _extent(function, block, index + 1)
                branch = _branch(users, threw)
                found.append(Try(calls, threw, branch, branch and _direct(end, threw, branch)))
    return found


def _extent(
    function: Function, first: Block, start: int
) -> tuple[list[Instruction], Block, Instruction]:
    """The calls from here to `threw`, and that with its block."""
    calls, ends = [], []
    pending, seen = [first], {first}
    for block in pending:
        for found in block.instructions[start if block is first else 0 :]:
            if callee_of(found) in (TRY, THREW):
                ends.append((block, found))
                break
            if callee_of(found):
                calls.append(found)
        else:
            pending += (each for each in dict.fromkeys(block.successors) if each not in seen)
            seen.update(block.successors)
    if [callee_of(found) for _, found in ends] != [THREW]:
        raise PNaClError(
            f"in {readable(function.symbol.ref)}, a call of {TRY} does not lead to one of {THREW}; "
            "a pass must not copy, move or remove them"
        )
    return calls, *ends[0]


def _branch(users: dict[Value, list[Instruction]], threw: Instruction) -> Instruction | None:
    match users[threw]:
        case [test] if test.op == "icmp" and test.predicate == "ne":
            if test.operands[1].number == 0 and [user.op for user in users[test]] == ["br"]:
                return users[test][0]
    return None


def _direct(block: Block, threw: Instruction, branch: Instruction) -> Instruction | None:
    *body, last = block.instructions
    notable = [found for found in body if found.op not in _HARMLESS]
    before_landing = takewhile(lambda i: callee_of(i) != LAND, branch.blocks[0].instructions)
    if last is not branch or notable[-1] is not threw or len(notable) < 2:
        return None
    if any(found.op not in _HARMLESS and found.op != "phi" for found in before_landing):
        return None
    return notable[-2] if callee_of(notable[-2]) != THROW else None
