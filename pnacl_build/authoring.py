"""Conveniences for plugins that the built-in passes do not need."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.mistakes import expect_constant, expect_exactly
from pnacl_build.ir.constants import Aggregate, Bytes
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import quote
from pnacl_build.ir.types import I8, array, struct
from pnacl_build.ir.values import LEADING, Block, Instruction, Value


def byte_array(data: bytes) -> Value:
    """A constant that holds `data`, such as a table or a string for `Builder.variable`."""
    return Bytes(array(len(data), I8), "c" + quote(data))


def constant_array(members: Sequence[Value]) -> Value:
    """An array of constants or addresses, all of one type, for `Builder.variable`."""
    if not members:
        raise ValueError("an empty array has no type; use `constant(array(0, type), 0)`")
    for each in members:
        expect_constant(each, "a member of an array")
        expect_exactly(each, "each member of this array", members[0].type)
    return Aggregate(array(len(members), members[0].type), list(members))


def constant_struct(members: Sequence[Value]) -> Value:
    """Constants or addresses of any types, laid out as C would."""
    for each in members:
        expect_constant(each, "a member of a struct")
    return Aggregate(struct(tuple(each.type for each in members)), list(members))


def callee_name(call: Instruction) -> str | None:
    """The name of the function that a `call` calls; None if it goes through a pointer."""
    callee = call.operands[0]
    return callee.name if isinstance(callee, FunctionSymbol) else None


def at_entry(function: Function) -> AbstractContextManager[Builder]:
    """A builder whose instructions run first whenever `function` is called."""
    return at_start(function, function.blocks[0])


@contextmanager
def at_start(function: Function, block: Block) -> Iterator[Builder]:
    """A builder whose instructions run first in `block`, after its phis, pad or allocas."""
    old = block.instructions
    first = {"alloca"} if block is function.blocks[0] else LEADING
    start = next(index for index, each in enumerate(old) if each.op not in first)
    if old[start].op == "catchswitch":
        raise function.refuse("nothing can be put in a block that has a `catchswitch`", old[start])
    builder = Builder(function)
    # LLVM wants a location on calls in a function that has debug info.
    nearest = chain(old[start:], function.instructions() if "!dbg" in function.symbol.after else ())
    builder.stand_in_for(next((each for each in nearest if "!dbg" in each.metadata), old[start]))
    builder.reopen(block)
    builder.out += old[:start]
    yield builder
    builder.out += old[start:]
    builder.close()
    last = builder.block
    assert last
    for successor in old[-1].blocks if last is not block else ():
        function.move_edge(successor, block, last)
    builder.place_slots()
