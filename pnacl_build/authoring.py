"""Conveniences for plugins that the built-in passes do not need."""

from collections.abc import Iterator
from contextlib import contextmanager

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import Bytes
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import quote
from pnacl_build.ir.types import I8, array
from pnacl_build.ir.values import Instruction, Value


def byte_array(data: bytes) -> Value:
    """A constant that holds `data`, such as a table or a string for `Builder.variable`."""
    return Bytes(array(len(data), I8), "c" + quote(data))


def callee_name(call: Instruction) -> str | None:
    """The name of the function that a `call` calls; None if it goes through a pointer."""
    callee = call.operands[0]
    return callee.name if isinstance(callee, FunctionSymbol) else None


@contextmanager
def at_entry(function: Function) -> Iterator[Builder]:
    """A builder whose instructions run first whenever `function` is called."""
    entry = function.blocks[0].instructions
    builder = Builder(function)
    # LLVM wants a location on calls in a function that has debug info.
    located = (each for each in function.instructions() if "!dbg" in each.metadata)
    builder.stand_in_for(next(located, entry[0]))
    yield builder
    start = next(index for index, each in enumerate(entry) if each.op != "alloca")
    entry[start:start] = builder.out
    builder.place_slots()
