"""Conveniences for plugins that the built-in passes do not need."""

from collections.abc import Iterator
from contextlib import contextmanager

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.function import Function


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
