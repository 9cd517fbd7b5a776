"""One lowering of one module: which functions are reused, who lowers the rest, and the result."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from pnacl_build.abi.module_writer import ModuleWriter, check_supported
from pnacl_build.abi.notes import TRIPLE, Notes
from pnacl_build.abi.stable_module import StableModule
from pnacl_build.engine import batches
from pnacl_build.engine.edits import absorb
from pnacl_build.engine.lowerer import Lowered, Lowerer, check_output_size, merged_additions
from pnacl_build.engine.outline import Outline
from pnacl_build.engine.report import Report, count_instructions
from pnacl_build.engine.verification import check_functions, check_stable, verify_output
from pnacl_build.frontend import llvm
from pnacl_build.ir.reader import read_module
from pnacl_build.ir.text import GLOBAL, readable
from pnacl_build.ir.writer import write_module
from pnacl_build.plugins.records import ModulePass, Pipeline
from pnacl_build.support import workers
from pnacl_build.support.errors import PNaClError

Reader = Callable[[tuple[str, ...]], Lowerer]


@dataclass(frozen=True)
class Run:
    """How to go about it. Nothing here changes a byte of the output."""

    name: str = "<input>"  # for messages
    jobs: int = 1
    cache: Path | None = None  # a directory
    verify_each: bool = False
    print_after: tuple[str, ...] = ()
    time_passes: bool = False
    stats: bool = False
    progress: Callable[[int, int], None] | None = None
    resolve: Callable[[], Pipeline] | None = None  # gives a worker the same pipeline


class ModuleJob:
    """`notes` are those that a stable result starts from."""

    def __init__(self, pipeline: Pipeline, run: Run, notes: Notes) -> None:
        self.pipeline = pipeline
        self.run = run
        self.notes = replace(notes, **{name: copy(part) for name, part in vars(notes).items()})
        self.report = Report()
        self._verify = partial(workers.isolated, llvm.verify)
        has_module_pass = any(isinstance(each, ModulePass) for each in pipeline.passes)
        self._stepwise = has_module_pass or run.verify_each or bool(run.print_after)

    def lower_unread(self, text: str) -> str | None:
        """Lower a large text without LLVM ever reading all of it at once; None if it must.

        Ordinary IR keeps its metadata, whose numbers only a whole module can settle.
        """
        suitable = self.pipeline.stable and not self._stepwise
        if not suitable or len(text) < batches.SMALLEST_BATCH:
            return None
        outline = Outline(text)
        if not outline.is_regular():
            return None
        declared = [GLOBAL.search(line) for line in outline.lines("@", "declare ")]
        count = len(outline.functions) + sum(not ref or ref[0][:6] != "@llvm." for ref in declared)

        @cache
        def read(refs: tuple[str, ...]) -> Lowerer:
            part = outline.text(set(refs))
            return self._checked(batches.read_part(part, self.pipeline, self.report, count))

        try:
            return self._lower(outline, read, count)
        except batches.Irregular:
            return None

    def lower_printed(self, text: str) -> str:
        """Lower text that LLVM has verified and printed."""
        lowerer = self._checked(Lowerer(read_module(text), self.pipeline, self.report))
        if not self._stepwise:
            return self._lower(Outline(text), lambda refs: lowerer, None)
        self.report.read = count_instructions(text)
        return self._in_steps(lowerer)

    def lower_stable(self, module: StableModule) -> None:
        """Take those functions of a stable module through the pipeline that have yet to be."""
        lowerer = Lowerer(module, self.pipeline, self.report)
        if self._stepwise:
            self._in_steps(lowerer)
        elif wanted := {symbol.ref for symbol in lowerer.definitions()}:
            self._lower(Outline(module.text(draft=True), wanted), lambda refs: lowerer, None)

    def _in_steps(self, lowerer: Lowerer) -> str:
        from pnacl_build.engine.stepwise import lower_stepwise

        verify = self._verify if self.run.verify_each else None
        results = lower_stepwise(lowerer, self.run.print_after, verify)
        return self._assembled(lowerer, results, results)

    def _checked(self, lowerer: Lowerer) -> Lowerer:
        if lowerer.module.layout.big_endian and self.pipeline.passes:
            message = "this IR is big-endian, and lowering needs a little-endian target"
            raise PNaClError(message).near("target ")
        if self.pipeline.stable:
            check_supported(lowerer.module)
        return lowerer

    def _lower(self, outline: Outline, read: Reader, symbol_count: int | None) -> str:
        """`read` gives a module that holds the bodies of at least the functions named."""
        if not (self.run.cache and self.pipeline.fingerprint):
            return self._completed(outline, read, symbol_count, {})[0]
        from pnacl_build.engine.cache import FunctionCache
        from pnacl_build.support.store import opened

        with opened(self.run.cache / "functions.sqlite") as store:
            functions = FunctionCache(store, read(()), outline)
            text, fresh = self._completed(outline, read, symbol_count, functions.load())
            functions.save(fresh)
        return text

    def _completed(
        self, outline: Outline, read: Reader, symbol_count: int | None, reused: dict[str, Lowered]
    ) -> tuple[str, dict[str, Lowered]]:
        """The module, and the functions that had to be lowered for it."""
        run = self.run
        self.report.reused = len(reused)
        if run.stats:
            self.report.read = sum(map(count_instructions, outline.functions.values()))
        sizes = {ref: len(text) for ref, text in outline.functions.items() if ref not in reused}
        own, *others = batches.plan(sizes, run.jobs if run.resolve else 1)
        with ExitStack() as cleanup:
            jobs = []
            for refs in others:
                address_taken = read(()).module.address_taken if symbol_count is None else {}
                jobs.append(
                    self._delegated(outline.text(set(refs)), refs, symbol_count, address_taken)
                )
                cleanup.callback(jobs[-1].cancel)
            lowerer = read(tuple(own))
            fresh = batches.lower_batch(lowerer, own, run.progress)
            if jobs:  # while the workers check theirs
                check_functions(lowerer, fresh.values(), self._verify)
            for job in jobs:
                if isinstance(answer := job.result(), Exception):
                    raise answer
                fresh |= answer[0]
                self.report.absorb(answer[1])
        if reused:
            lowerer = read(())  # which has worked out the symbols' types already
        return self._assembled(lowerer, reused | fresh, unchecked={} if jobs else fresh), fresh

    def _delegated(self, *batch: object) -> workers.Job[batches.Answer]:
        return workers.submit(
            batches.lower_in_worker, self.run.resolve, self.pipeline.fingerprint, *batch
        )

    def _assembled(
        self, lowerer: Lowerer, results: Mapping[str, Lowered], unchecked: Mapping[str, Lowered]
    ) -> str:
        module = lowerer.module
        check_output_size(sum(result.excess for result in results.values()))
        bodies = {ref: result.text for ref, result in results.items()}
        additions = merged_additions(results.values())
        if isinstance(module, StableModule):
            check_functions(lowerer, unchecked.values(), self._verify)
            absorb(module, results)
            text = ""
        elif self.pipeline.stable:
            if module.triple != TRIPLE:  # or the notes know better
                self.notes.triple = module.triple
            self.notes.lines = {ref: each.lines for ref, each in results.items() if each.lines}
            head, functions = ModuleWriter(
                lowerer.symbols, bodies, additions, self.notes
            ).sections()
            checked = {id(text) for ref, text in bodies.items() if ref not in unchecked}
            rest = [text for text in functions if id(text) not in checked]
            check_stable(lowerer, "".join([head[len(self.notes.text()) :], *rest]), self._verify)
            text = "".join([head, *functions])
        else:
            added = [addition.text for addition in additions.values()]
            if self.pipeline.passes:
                called = set(GLOBAL.findall("".join([*bodies.values(), *added])))
                module = copy(module)  # the cache has yet to record what the functions saw
                module.symbols = {
                    ref: symbol
                    for ref, symbol in module.symbols.items()
                    if symbol.defined or ref in called or not ref.startswith("@llvm.")
                }
            text = write_module(module, bodies, added)
            verify_output(text, self._verify)
        self.report.functions = len(results)
        if self.run.stats:
            self.report.written = count_instructions(text)
        return readable(text)
