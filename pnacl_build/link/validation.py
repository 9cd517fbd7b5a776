"""Checks a link's result, and the code that it left out, so that every line is checked once.

Only the outline of each input has been read until then, so a fault is traced back to one.
"""

from collections.abc import Container, Iterable
from copy import copy
from threading import current_thread, main_thread
from typing import TYPE_CHECKING

from pnacl_build.abi.checking.checker import (
    broken_lacks,
    broken_rules,
    symbol_types,
    violations_in_part,
)
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.frontend import llvm
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable
from pnacl_build.support.errors import PNaClError

if TYPE_CHECKING:
    from pnacl_build.plugins.records import Pipeline

_WORTH_A_WORKER = 3_000_000  # bytes of text; LLVM verifies less before a worker has started


def require_stable(
    program: StableModule,
    modules: Iterable[StableModule],
    live: Container[Symbol],
    jobs: int,
    pipeline: "Pipeline | None",
) -> str:
    """The program's text. `modules` are the user's files that went into it."""
    text, int_bits = program.part(program.symbols.values()), program.notes.int_bits
    try:
        _verify(text, int_bits, jobs, program=True)
        for violation in broken_lacks(text, program.notes.target, program=True):
            raise PNaClError(violation.message)
        for module in modules:
            if dead := [symbol for symbol in module.symbols.values() if symbol not in live]:
                _verify(_left_out(module, dead), int_bits, jobs, program=False)
    except PNaClError as error:
        raise PNaClError(f"the linked program is not stable: {error.message}") from None
    if pipeline and pipeline.rules:
        from pnacl_build.engine.verification import require_rules

        require_rules(pipeline, broken_rules(text, pipeline.rules))
    return readable(program.notes.text() + text)


def _left_out(module: StableModule, dead: list[Symbol]) -> str:
    """A module of these symbols, with the variables that they name, and importing the functions."""
    rest = {symbol.ref: symbol for symbol in dead}
    pending = [ref for entries in module.structors.values() for _, ref in entries]
    pending += [ref for symbol in dead for ref in module.named_by(symbol)]
    for ref in pending:
        if ref in module.symbols and ref not in rest:
            rest[ref] = symbol = copy(module.symbols[ref])
            if isinstance(symbol, FunctionSymbol):
                symbol.linkage, symbol.defined = "external", False
            pending += module.named_by(symbol) if symbol.defined else ()
    return module.part(rest.values())


def _verify(text: str, int_bits: int, jobs: int, *, program: bool) -> None:
    job = None
    # LLVM's parser needs more stack than other threads than the first may have.
    if (jobs > 1 and len(text) > _WORTH_A_WORKER) or current_thread() is not main_thread():
        from pnacl_build.support import workers

        job = workers.submit(llvm.verify, text)
    try:
        for violation in violations_in_part(text, int_bits, program, (), symbol_types(text).get):
            raise PNaClError(violation.message)
        if job:
            job.result()
        else:
            llvm.verify(text)
    finally:
        if job:
            job.cancel()


def blame(modules: Iterable[StableModule]) -> None:
    """Refuses the first of these files that `check` would."""
    from pnacl_build.engine.driver import check

    for module in modules:
        try:
            for violation in check(module.source):
                raise PNaClError(violation.message, line=violation.line)
        except PNaClError as fault:
            message = f"not a stable module: {fault.message}"
            raise PNaClError(message, module.name, fault.line) from None
