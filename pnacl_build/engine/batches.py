"""Lowers a module's functions in batches, one for each core."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from pnacl_build.abi.notes import NOTE
from pnacl_build.abi.reader import read_stable
from pnacl_build.engine.lowerer import Lowered, Lowerer
from pnacl_build.engine.outline import partition
from pnacl_build.engine.report import Report
from pnacl_build.engine.verification import check_functions
from pnacl_build.frontend import llvm
from pnacl_build.ir.reader import read_module
from pnacl_build.ir.requests import NameTaken
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.plugins.records import Pipeline
from pnacl_build.support import workers
from pnacl_build.support.errors import PNaClError

# Less text than this is lowered sooner than a worker starts.
SMALLEST_BATCH = 300_000
_lock = workers.fork_safe_lock()


class Irregular(Exception):
    """Part of the text did not mean what its layout suggested. LLVM must read it whole."""


Answer = tuple[dict[str, Lowered], Report] | Irregular | NameTaken


@contextmanager
def undisturbed() -> Iterator[None]:
    """One thread at a time, as interning needs, and no collector: it would find little."""
    with _lock:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


def plan(sizes: Mapping[str, int], jobs: int) -> list[list[str]]:
    return partition(sizes, max(1, min(jobs, sum(sizes.values()) // SMALLEST_BATCH)))


def read_part(text: str, pipeline: Pipeline, report: Report, symbol_count: int) -> Lowerer:
    """Have LLVM read part of a text that it has not seen whole."""
    try:
        module = read_module(workers.isolated(llvm.canonical, text))
    except PNaClError:
        raise Irregular from None
    if sum(not ref.startswith("@llvm.") for ref in module.symbols) != symbol_count:
        raise Irregular
    return Lowerer(module, pipeline, report)


def lower_batch(
    lowerer: Lowerer, refs: Sequence[str], progress: Callable[[int, int], None] | None = None
) -> dict[str, Lowered]:
    results = {}
    wanted = set(lowerer.definitions())
    for done, ref in enumerate(refs):
        symbol = lowerer.module.symbols.get(ref)
        if not isinstance(symbol, FunctionSymbol):
            raise Irregular
        if symbol in wanted:
            results[ref] = lowerer.lower(lowerer.read(symbol))
        if progress:
            progress(done + 1, len(refs))
    return results


def lower_in_worker(
    resolve: Callable[[], Pipeline],
    fingerprint: str,
    text: str,
    refs: Sequence[str],
    symbol_count: int | None,
    address_taken: dict[str, list[str]],
) -> Answer:
    """`symbol_count` is None if LLVM printed the text. Stable results come back checked."""
    pipeline, report = resolve(), Report()
    if pipeline.fingerprint != fingerprint:
        raise PNaClError("a plugin or one of its files changed during the build; build again")
    with undisturbed():
        try:
            if text.startswith(NOTE):
                lowerer = Lowerer(read_stable("", text.encode("latin-1")), pipeline, report)
            elif symbol_count is None:
                lowerer = Lowerer(read_module(text), pipeline, report)
            else:
                lowerer = read_part(text, pipeline, report, symbol_count)
            lowerer.module.address_taken = address_taken
            results = lower_batch(lowerer, refs)
        except (Irregular, NameTaken) as reason_to_start_again:
            return reason_to_start_again
        check_functions(lowerer, results.values(), llvm.verify)
    return results, report
