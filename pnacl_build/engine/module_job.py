"""One lowering of one module: which functions are reused, who lowers the rest, and the result."""

from collections.abc import Callable, Collection, Container, Mapping
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import TRIPLE, Notes
from pnacl_build.abi.writing.module_writer import ModuleWriter, check_supported
from pnacl_build.engine import batches, unprinted
from pnacl_build.engine.edits import absorb
from pnacl_build.engine.lowerer import Lowered, Lowerer, check_output_size, merged_additions
from pnacl_build.engine.ordinary import write_ordinary
from pnacl_build.engine.outline import Outline
from pnacl_build.engine.report import Report, count_instructions, side_outputs
from pnacl_build.engine.verification import check_functions, check_stable, verify_output
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.reader import read_module
from pnacl_build.ir.reading.shapes import Irregular
from pnacl_build.ir.text import readable
from pnacl_build.plugins.records import ModulePass, Pipeline
from pnacl_build.support import forks
from pnacl_build.support.errors import PNaClError, WorkerError

# Has LLVM start on these functions of the input. What it returns waits, and raises if they are bad.
Verify = Callable[[Container[str]], Callable[[], None]]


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
    outputs: dict[str, str] | None = None  # is given the side outputs, by suffix
    progress: Callable[[int, int], None] | None = None
    resolve: Callable[[], Pipeline] | None = None  # gives a worker the same pipeline


class ModuleJob:
    """`notes` are those that a stable result starts from."""

    def __init__(self, pipeline: Pipeline, run: Run, notes: Notes) -> None:
        self.pipeline = pipeline
        self.run = run
        self.notes = replace(notes, **{name: copy(part) for name, part in vars(notes).items()})
        self.report = Report()
        self._cache = run.cache if pipeline.fingerprint else None
        has_module_pass = any(isinstance(each, ModulePass) for each in pipeline.passes)
        self._stepwise = has_module_pass or run.verify_each or bool(run.print_after)

    def lower_unprinted(self, text: str) -> str | None:
        """Lower a large text without LLVM printing it. None if it must go the general way.

        Ordinary IR keeps its metadata, whose numbers only LLVM can settle.
        """
        if not self.pipeline.stable or self._stepwise or len(text) < batches.SMALLEST_BATCH:
            return None
        try:
            with ExitStack() as cleanup:
                return self._lower_unprinted(text, cleanup)
        except WorkerError:
            raise
        except Exception:  # whatever is wrong, the general way says it, and with the right line
            return None

    def _lower_unprinted(self, text: str, cleanup: ExitStack) -> str:
        def ask(question: Callable[..., bool], *texts: str) -> Callable[[], None]:
            """LLVM works on it while this process goes on. The result waits for the answer."""
            pending = forks.beside(self.run.jobs > 1, question, *texts)
            cleanup.callback(pending.cancel)
            return lambda: _require(pending.result())

        outline = Outline(text)
        _require(outline.is_regular())
        if self._cache:
            await_verdict = ask(unprinted.top_level_is_as_printed, outline.text())
        else:
            await_verdict = ask(unprinted.is_readable, outline.text(), text)
        module = read_module(text)
        module.unprinted = True
        lowerer = Lowerer(module, self.pipeline, self.report)

        def verify(refs: Container[str]) -> Callable[[], None]:
            return ask(unprinted.is_valid, outline.text(refs)) if self._cache else await_verdict

        if self._cache:
            await_verdict()
        return self._lower(outline, lowerer, verify)

    def lower_printed(self, text: str) -> str:
        """Lower text that LLVM has verified and printed."""
        lowerer = Lowerer(read_module(text), self.pipeline, self.report)
        self._check(lowerer.module)
        if not self._stepwise:
            return self._lower(Outline(text), lowerer)
        self.report.read = count_instructions(text)
        return self._in_steps(lowerer)

    def lower_stable(self, module: StableModule) -> None:
        """Take those functions of a stable module through the pipeline that have yet to be."""
        lowerer = Lowerer(module, self.pipeline, self.report)
        if self._stepwise:
            self.report.read = sum(count_instructions(s.body) for s in lowerer.definitions())
            self._in_steps(lowerer)
        elif wanted := {symbol.ref for symbol in lowerer.definitions()}:
            self._lower(Outline(module.text(draft=True), wanted), lowerer)

    def _in_steps(self, lowerer: Lowerer) -> str:
        from pnacl_build.engine.stepwise import lower_stepwise

        results = lower_stepwise(lowerer, self.run.print_after, self.run.verify_each)
        check_functions(lowerer, results.values())
        return self._assembled(lowerer, results)

    def _check(self, module: Module) -> None:
        if module.layout.big_endian and self.pipeline.passes:
            message = "this IR is big-endian, and lowering needs a little-endian target"
            raise PNaClError(message).near("target ")
        if self.pipeline.stable:
            check_supported(module)

    def _lower(self, outline: Outline, lowerer: Lowerer, verify: Verify | None = None) -> str:
        if not self._cache:
            return self._assembled(lowerer, self._fresh(outline, lowerer, verify, {}))
        from pnacl_build.engine.cache import FunctionCache
        from pnacl_build.support.store import opened

        with opened(self._cache / "functions.sqlite") as store:
            functions = FunctionCache(store, lowerer, outline)
            reused = functions.load()
            fresh = self._fresh(outline, lowerer, verify, reused)
            entries = functions.entries(fresh)
            text = self._assembled(lowerer, reused | fresh)
            store.put(entries)
        return text

    def _fresh(
        self, outline: Outline, lowerer: Lowerer, verify: Verify | None, reused: Collection[str]
    ) -> dict[str, Lowered]:
        run = self.run
        self.report.reused = len(reused)
        if run.stats:
            self.report.read = sum(map(count_instructions, outline.functions.values()))
        sizes = {ref: len(text) for ref, text in outline.functions.items() if ref not in reused}
        verdict = verify(sizes) if verify else None

        def await_verdict() -> None:
            if verdict:
                verdict()
                self._check(lowerer.module)
                lowerer.symbols.flatten_all()  # while other processes can still take the functions

        return batches.lower_all(
            lowerer, outline, sizes, run.jobs, run.resolve, run.progress, await_verdict
        )

    def _assembled(self, lowerer: Lowerer, results: Mapping[str, Lowered]) -> str:
        """The functions have been checked."""
        module = lowerer.module
        check_output_size(sum(result.excess for result in results.values()))
        bodies = {ref: result.text for ref, result in results.items()}
        additions = merged_additions(results.values())
        if isinstance(module, StableModule):
            absorb(module, results)
            text = ""
        elif self.pipeline.stable:
            if module.triple != TRIPLE:  # or the notes know better
                self.notes.triple = module.triple
            self.notes.lines = {ref: each.lines for ref, each in results.items() if each.lines}
            head, functions = ModuleWriter(
                lowerer.symbols, bodies, additions, self.notes
            ).sections()
            checked = set(bodies.values())
            rest = [text for text in functions if text not in checked]
            check_stable(lowerer, "".join([head[len(self.notes.text()) :], *rest]))
            text = "".join([head, *functions])
        else:
            text = write_ordinary(module, self.pipeline, bodies, additions)
            verify_output(text)
        written = [results[ref] for ref in module.symbols if ref in results]
        records = [each.records for each in written] + [each.records for each in additions.values()]
        self.report.outputs = side_outputs(lowerer.outputs, records)
        self.report.functions = len(results)
        if self.run.stats:
            self.report.written = sum(map(count_instructions, [text] if text else bodies.values()))
        return readable(text)


def _require(regular: bool) -> None:
    if not regular:
        raise Irregular
