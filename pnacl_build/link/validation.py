"""Checks a link's result, and the code that it left out, so that every line is checked once.

Only the outline of each input has been read until then, so a fault is traced back to one.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from pnacl_build.abi.checker import violations
from pnacl_build.frontend import llvm
from pnacl_build.frontend.source import decoded
from pnacl_build.link.symbols import Function, StableFile, Symbol
from pnacl_build.support.errors import PNaClError

_WORTH_A_WORKER = 3_000_000  # bytes of text; LLVM verifies less before a worker has started


def require_stable(
    program: str, modules: Sequence[StableFile], live: Container[Symbol], jobs: int
) -> None:
    """`modules` are the user's files that went into `program`."""
    try:
        _verify(program, jobs, program=True)
        for module in modules:
            _verify(_left_out(module, live), jobs, program=False)
    except PNaClError as error:
        _blame(modules)
        raise PNaClError(f"the linked program is not stable: {error.message}") from None


def require_form(file: StableFile) -> None:
    """For code that relies on the lines of a file being regular. It does not load LLVM."""
    for found in violations(decoded(file.source), program=file.notes.kind == "program"):
        raise PNaClError(f"not in the stable form: {found.message}", file.name, found.line)


def _left_out(module: StableFile, live: Container[Symbol]) -> str:
    """The module, with its live functions as declarations."""
    rest = StableFile(module.name, module.notes)
    for symbol in module.symbols.values():
        if symbol in live and isinstance(symbol, Function):
            types = ", ".join(symbol.parameter_types)
            symbol = replace(symbol, linkage="external", parameters=types, body=None)
        rest.add(symbol)
    return rest.text()


def _verify(text: str, jobs: int, *, program: bool) -> None:
    job = None
    if jobs > 1 and len(text) > _WORTH_A_WORKER:
        from pnacl_build.support import workers

        job = workers.submit(llvm.verify, text)
    try:
        for violation in violations(text, program=program):
            raise PNaClError(violation.message)
        if job:
            job.result()
        else:
            llvm.verify(text)
    finally:
        if job:
            job.cancel()


def _blame(modules: Iterable[StableFile]) -> None:
    from pnacl_build.engine.driver import check

    for module in modules:
        try:
            for violation in check(module.source):
                raise PNaClError(violation.message, line=violation.line)
        except PNaClError as fault:
            message = f"not a stable module: {fault.message}"
            raise PNaClError(message, module.name, fault.line) from None
