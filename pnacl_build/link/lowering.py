"""Lowers what the linker adds to a program, with the built-in passes alone."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pnacl_build.pipeline.records import Pipeline


def lower(name: str, source: bytes, int_bits: int) -> bytes:
    from pnacl_build.pipeline.driver import Run, lower

    return lower(source, _pipeline(int_bits), Run(name=name)).text.encode()


@cache
def _pipeline(int_bits: int) -> "Pipeline":
    from pnacl_build.pipeline.options import Options
    from pnacl_build.pipeline.resolve import resolve

    return resolve(Options(int_bits=int_bits, autoload=False))
