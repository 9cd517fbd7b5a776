"""Shares a module's functions among the cores, in batches."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from pnacl_build.abi.files.reader import read_stable
from pnacl_build.abi.notes import NOTE
from pnacl_build.engine.lowerer import Lowered, Lowerer
from pnacl_build.engine.outline import Outline, partition
from pnacl_build.engine.report import Report
from pnacl_build.engine.verification import check_functions
from pnacl_build.ir.building.requests import NameTaken
from pnacl_build.ir.reading.reader import read_module
from pnacl_build.ir.reading.shapes import Irregular
from pnacl_build.plugins.records import Pipeline
from pnacl_build.support import forks, workers
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.worker_loop import can_fork

# Less text than this is lowered sooner than a worker starts.
SMALLEST_BATCH = 300_000
_BATCHES_PER_FORK = 24  # so that all end at about the same time
_lock = workers.fork_safe_lock()

Batch = tuple[int, Sequence[str]]  # its place among them, and its functions


class Share(NamedTuple):
    """What one process did. It stops at its first error."""

    results: dict[str, Lowered]
    report: Report
    errors: dict[int, Exception]  # by batch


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


def lower_all(
    lowerer: Lowerer,
    outline: Outline,
    sizes: Mapping[str, int],
    jobs: int,
    resolve: Callable[[], Pipeline] | None,
    progress: Callable[[int, int], None] | None,
    await_verdict: Callable[[], None],
) -> dict[str, Lowered]:
    """Lowers and checks the functions that `sizes` names.

    Invalid IR could keep a pass busy for ever. So this process, which cannot be stopped as the
    others can, joins in only after `await_verdict` has returned.
    """
    count = max(1, min(jobs if resolve else 1, sum(sizes.values()) // SMALLEST_BATCH))
    others: list[workers.Pending[Share]] = []
    mine: Iterable[Batch]
    with ExitStack() as cleanup:
        if count > 1 and can_fork():
            runs = partition(sizes, min(count * _BATCHES_PER_FORK, forks.MOST_TICKETS))
            tickets = forks.Tickets(len(runs))
            cleanup.callback(tickets.close)
            mine = ((number, runs[number]) for number in tickets)
            with suppress(OSError):  # fewer processes do the same work
                for _ in range(count - 1):
                    others.append(forks.Fork(partial(_lower_in_fork, lowerer, mine)))
                    cleanup.callback(others[-1].cancel)
        else:
            runs = partition(sizes, count)
            mine = [(0, runs[0])]
            module = lowerer.module
            for batch in enumerate(runs[1:], 1):
                part = outline.text(set(batch[1])), module.unprinted, module.address_taken
                fingerprint = lowerer.pipeline.fingerprint
                others.append(workers.submit(_lower_in_worker, resolve, fingerprint, batch, *part))
                cleanup.callback(others[-1].cancel)
        await_verdict()
        before = [0, *accumulate(map(len, runs))]

        def tell(number: int, done: int) -> None:
            if progress:
                progress(before[number] + done, len(sizes if len(runs) > count else runs[0]))

        results, _, errors = _lower_share(lowerer, mine, tell)
        for other in others if 0 not in errors else ():
            share = other.result()
            results |= share.results
            errors |= share.errors
            lowerer.report.absorb(share.report)
    if errors:
        raise errors[min(errors)]
    return {ref: results[ref] for ref in sizes if ref in results}


def _lower_share(
    lowerer: Lowerer, batches: Iterable[Batch], tell: Callable[[int, int], None] | None = None
) -> Share:
    share = Share({}, lowerer.report, {})
    symbols = {symbol.ref: symbol for symbol in lowerer.definitions()}
    for number, refs in batches:
        if share.errors:
            continue  # taking the rest stops the others too
        try:
            results = {}
            for done, ref in enumerate(refs, 1):
                if ref in symbols:
                    results[ref] = lowerer.lower(lowerer.read(symbols[ref]))
                if tell:
                    tell(number, done)
            check_functions(lowerer, results.values())
            share.results.update(results)
        except (PNaClError, NameTaken, Irregular, RecursionError) as error:
            share.errors[number] = error
    return share


def _lower_in_fork(lowerer: Lowerer, batches: Iterable[Batch]) -> Share:
    lowerer.report = Report()
    return _lower_share(lowerer, batches)


def _lower_in_worker(
    resolve: Callable[[], Pipeline],
    fingerprint: str,
    batch: Batch,
    text: str,
    unprinted: bool,
    address_taken: dict[str, list[str]],
) -> Share:
    pipeline = resolve()
    if pipeline.fingerprint != fingerprint:
        raise PNaClError("a plugin or one of its files changed during the build; build again")
    with undisturbed():
        is_stable = text.startswith(NOTE)
        module = read_stable("", text.encode("latin-1")) if is_stable else read_module(text)
        module.unprinted, module.address_taken = unprinted, address_taken
        return _lower_share(Lowerer(module, pipeline, Report()), [batch])
