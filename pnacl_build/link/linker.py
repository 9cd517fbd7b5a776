"""Stable modules to one stable program: resolve, reach, merge, and then the program stage."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.abi.notes import Notes, is_wasm32
from pnacl_build.ir.building.requests import NameTaken
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.target import DEFAULT_STACK_SIZE, Target
from pnacl_build.ir.text import global_ref
from pnacl_build.link.glue.startup import PROCEDURE
from pnacl_build.link.glue.thunks import Mismatch, Thunks
from pnacl_build.link.imports import require_allowed
from pnacl_build.link.program import lacks, stage
from pnacl_build.link.resolution.archive import Archive, read_linkable
from pnacl_build.link.resolution.merge import Merger
from pnacl_build.link.resolution.reach import Reach
from pnacl_build.link.resolution.roots import RootFinder
from pnacl_build.link.resolution.table import Library, SymbolTable
from pnacl_build.link.validation import blame, require_stable
from pnacl_build.passes.program import recursion
from pnacl_build.passes.program.unused import remove_unused
from pnacl_build.support.ar import MAGIC, THIN_MAGIC
from pnacl_build.support.errors import PNaClError

if TYPE_CHECKING:
    from pnacl_build.engine.driver import Run
    from pnacl_build.engine.report import Report
    from pnacl_build.plugins.records import Pipeline

Structors = dict[str, list[tuple[int, str]]]  # priorities and functions, by table
Rounds = list[list["Report"]]

_ARCHIVES = (MAGIC, THIN_MAGIC)
_MOST_ROUNDS = 50


def link(
    modules: Sequence[tuple[str, bytes]],
    *,
    exports: Iterable[str] = (),
    entry: str | None = None,
    libraries: Sequence[tuple[str, bytes]] = (),
    libc: bool = False,
    allow_imports: Iterable[str] | None = None,
    single_threaded: bool = False,
    optimize: str | None = None,
    without: Iterable[str] = (),
    stack_size: int = DEFAULT_STACK_SIZE,
    pipeline: "Callable[[Target], tuple[Pipeline, Run] | None] | None" = None,
    jobs: int = 1,
    outputs: dict[str, str] | None = None,
    observe: "Callable[[Rounds], None] | None" = None,
    notify: Callable[[str], None] = lambda message: print(message, file=sys.stderr),
) -> str:
    """Each module or library is a file's name and contents. `notify` hears of waits and doubts.

    Given the machine, `pipeline` says which plugins cover the program, and how to run them.
    `outputs` is given their side outputs, and `observe` what each run of the passes did.
    """
    parsed = [read_linkable(*file) for file in modules if not file[1].startswith(_ARCHIVES)]
    if not parsed:
        raise PNaClError("there is nothing to link; give at least one module beside the libraries")
    packed = [*(file for file in modules if file[1].startswith(_ARCHIVES)), *libraries]
    target = lacks.target_of(parsed, without)
    plugins = pipeline(target.abi) if pipeline else None
    needs_routines = "float" in target.without and not libc
    positions = any(module.notes.lines for module in parsed)
    linker = Linker(
        parsed,
        target,
        archives=[Archive(*file) for file in packed],
        runtime=runtime_for(parsed[0], target, notify, positions) if libc else (),
        routines=[lacks.FloatRoutines(target, parsed[0].triple, notify)] if needs_routines else (),
        entry=global_ref(entry) if entry else None,
        exports=[*map(global_ref, exports)],
        single_threaded=single_threaded,
        optimize=optimize,
        jobs=jobs,
        stack_size=stack_size,
        plugins=plugins,
        lowering=pipeline(target) if pipeline and target != target.abi else plugins,
    )
    try:
        program = linker.program()
        text = require_stable(program, linker.inputs(), linker.live, jobs, plugins and plugins[0])
    except Exception:
        blame(linker.inputs())  # anything may go wrong with lines that have not been checked
        raise
    if plugins and outputs is not None:
        from pnacl_build.engine.driver import recorded

        outputs.update(recorded(program, plugins[0]))
    if observe:
        observe(linker.reports)
    own = set(linker.inputs())
    for mismatch in linker.mismatches:
        if mismatch.caller in own:
            notify(f"warning: {mismatch}")
    if allow_imports is not None:
        require_allowed(program, linker.files, list(allow_imports))
    return text


def runtime_for(
    first: StableModule, target: Target, notify: Callable[[str], None], positions: bool = False
) -> Sequence[Library]:
    """The libraries that close a program."""
    from pnacl_build.toolchain.libraries import Runtime

    if not is_wasm32(first.triple):
        raise PNaClError(
            f"the C library is for wasm32, and this module was compiled for "
            f"{first.triple or 'no target'}; compile it with --target=wasm32-wasi, or link "
            "without --libc (PNACL_LIBC)",
            first.name,
        )
    return [Runtime(language, target, notify, positions) for language in ("c", "c++")]


@dataclass
class Linker:
    modules: Sequence[StableModule]
    target: Target
    archives: Sequence[Archive] = ()
    routines: Sequence[Library] = ()  # that even an open program gets
    runtime: Sequence[Library] = ()
    entry: str | None = None
    exports: Sequence[str] = ()
    single_threaded: bool = False
    optimize: str | None = None
    jobs: int = 1
    stack_size: int = DEFAULT_STACK_SIZE
    plugins: "tuple[Pipeline, Run] | None" = None  # for the modules' target
    lowering: "tuple[Pipeline, Run] | None" = None  # the same for the program's, if it has work
    closing: bool = False  # whether the one module is a program
    reports: Rounds = field(default_factory=list)
    # Of the latest round:
    table: SymbolTable = field(default_factory=SymbolTable)
    live: set[Symbol] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)  # where each definition came from
    mismatches: Sequence[Mismatch] = ()
    lent: Sequence[str] = ()  # passes' internal variables, which their second run must find

    def program(self) -> StableModule:
        """The link starts again if passes ask for symbols that it left out, or add structors."""
        wanted: list[str] = []
        reserved: set[str] = set()
        expected: Structors = {}
        while True:
            try:
                program, asked = self._round(wanted, reserved, expected)
            except NameTaken as taken:
                reserved.add(str(taken))
                continue
            more = self._left_out(asked, wanted)
            added = {table: sorted(found) for table, found in program.structors.items() if found}
            if not more and added == expected:
                program.structors = {table: [] for table in program.structors}
                recursion.run(program)
                return program
            if len(self.reports) > _MOST_ROUNDS + len(reserved):
                raise PNaClError(
                    "plugins' passes keep asking for other routines, constructors or destructors; "
                    "what a pass adds must depend on nothing but its function and its settings"
                )
            wanted, expected = wanted + more, added

    def _left_out(self, asked: Sequence[str], wanted: Sequence[str]) -> list[str]:
        self.table.pull([*self.archives, *self.routines, *self.runtime], asked)
        return [ref for ref in asked if ref in self.table.definitions and ref not in wanted]

    def inputs(self) -> list[StableModule]:
        """The user's files that are part of the link."""
        members = [member for each in self.archives for member in each.modules]
        return [*self.modules, *filter(self.table.modules.__contains__, members)]

    @property
    def _pipeline(self) -> "Pipeline | None":
        return self.plugins[0] if self.plugins else None

    def _run_plugins(self, program: StableModule) -> None:
        from pnacl_build.engine.driver import lower_stable

        assert self.plugins
        before = set(program.variables())
        self.reports[-1].append(lower_stable(program, *self.plugins))
        self.lent = [v.ref for v in program.variables() if v.is_local and v not in before]
        _share(program, self.lent, True)
        program.notes.spread_passes(symbol.ref for symbol in program.definitions())

    def _optimise(self, program: StableModule, wanted: Sequence[str]) -> None:
        """Before there is one thread, and so while volatile accesses can still be told."""
        plugins = self._pipeline
        if plugins and plugins.rules and (self.optimize or self.target != self.target.abi):
            from pnacl_build.link.program import legalisers

            legalisers.run_again(program, plugins)
        if self.optimize:
            from pnacl_build.link.program.optimiser import optimise

            optimise(program, self.optimize, wanted, plugins, self.jobs)

    def _round(
        self, wanted: Sequence[str], reserved: set[str], structors: Structors
    ) -> tuple[StableModule, list[str]]:
        """The program, and the global names that are new in it since it was merged."""
        self.reports.append([])
        self.lent = ()
        prepare = partial(stage.prepare, target=self.target, plugins=self._pipeline)
        table = self.table = SymbolTable(prepare)
        for module in self.modules:
            table.add(module)
        if structors:
            table.add(_declaring(structors, self.modules[0].triple, self.target))
        finder = RootFinder(table, [*self.archives, *self.routines], self.runtime)
        entry = finder.entry_again(self.entry) if self.closing else finder.entry(self.entry)
        roots = finder.find(entry, self.exports, wanted)
        thunks = Thunks(table, bool(self.runtime))
        reach = Reach(table, thunks, roots.bindings)
        merger = Merger(table, reach, roots, reserved)
        program = merger.merge(thunks.imported_callees)
        self.mismatches = thunks.mismatches
        self.live = set(reach.live)
        self.files = {merger.names[s]: at.file.name for s, at in reach.live.items() if s.defined}
        merged = set(_global_names(program))
        closed, plugins = bool(self.runtime), self._run_plugins if self.plugins else None
        steps = stage.steps(merger, roots, closed, plugins)
        if self.optimize:  # which is too slow for a round that will be thrown away
            stage.take(steps, program, last=False)
            steps, asked = [], [ref for ref in _global_names(program) if ref not in merged]
            if self._left_out(asked, wanted):
                return program, asked
        steps.append(partial(self._optimise, wanted=wanted))
        steps += lacks.steps(self.target, self.stack_size, closed, self.single_threaded)
        lowers = self.lowering or self.optimize or self.target != program.notes.target
        stage.take(steps, program, last=not lowers, final=self.closing)
        if lowers:
            from pnacl_build.engine.driver import Run, lower_stable
            from pnacl_build.engine.edits import built_in_pipeline

            how = self.lowering or (built_in_pipeline(self.target), Run())
            self.reports[-1].append(lower_stable(program, *how))
            _share(program, self.lent, False)
            remove_unused(program)
        program.notes.gather_passes(symbol.ref for symbol in program.definitions())
        return program, [ref for ref in _global_names(program) if ref not in merged]


def _declaring(structors: Structors, triple: str, target: Target) -> StableModule:
    """A module that lists the constructors and destructors which passes are going to define."""
    module = StableModule("a plugin", Notes(triple, target.int_bits, without=target.abi.without))
    module.structors |= structors
    refs = [ref for entries in structors.values() for _, ref in entries]
    module.add(*(FunctionSymbol(ref, PROCEDURE) for ref in refs))
    return module


def _share(program: StableModule, refs: Iterable[str], shared: bool) -> None:
    for ref in program.symbols.keys() & refs:
        set_linkage(program.symbols[ref], "external" if shared else "internal")
        (program.notes.shared.add if shared else program.notes.shared.discard)(ref)


def _global_names(program: StableModule) -> list[str]:
    """A helper that has been built is left out: no other definition of it would be better."""
    helpers = {symbol.ref for symbol in program.definitions() if symbol.ref.startswith("@pnacl.")}
    return [r for r, symbol in program.symbols.items() if not (symbol.is_local or r in helpers)]
