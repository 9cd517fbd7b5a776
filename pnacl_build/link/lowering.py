"""Lowers what the linker adds to a program, with the built-in passes alone."""

from functools import cache
from typing import TYPE_CHECKING

from pnacl_build.abi.notes import Notes
from pnacl_build.ir.text import quote
from pnacl_build.link.symbols import StableFile, read_module

if TYPE_CHECKING:
    from pnacl_build.plugins.records import Pipeline


def lower(name: str, source: bytes, int_bits: int) -> bytes:
    from pnacl_build.engine.driver import Run, lower

    return lower(source, _pipeline(int_bits), Run(name=name)).text.encode()


def lower_generated(name: str, source: str, like: Notes) -> StableFile:
    """IR that the linker wrote, for the source triple and the integer limit of `like`."""
    source = f"target triple = {quote(like.triple.encode())}\n{source}"
    return read_module(name, lower(name, source.encode(), like.int_bits))


@cache
def _pipeline(int_bits: int) -> "Pipeline":
    from pnacl_build.plugins.options import Options
    from pnacl_build.plugins.resolve import resolve

    return resolve(Options(int_bits=int_bits, autoload=False))
