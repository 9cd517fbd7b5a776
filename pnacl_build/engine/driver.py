"""The engine behind every interface: bytes in, lowered and checked text out."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from pnacl_build.abi.addresses import Address
from pnacl_build.abi.checking.checker import Violation, violations
from pnacl_build.abi.files.reader import read_stable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.files.stored import (
    comment_fault,
    stored_notes,
    stored_text,
    without_blank_lines,
)
from pnacl_build.abi.notes import VERSION, Notes
from pnacl_build.engine.batches import undisturbed
from pnacl_build.engine.blame import culprit
from pnacl_build.engine.edits import retarget, write_back
from pnacl_build.engine.module_job import ModuleJob, Run
from pnacl_build.engine.report import Report, side_outputs
from pnacl_build.engine.verification import require_rules
from pnacl_build.frontend import large_arrays, llvm, renaming, upgrade
from pnacl_build.frontend.source import locate, read_source
from pnacl_build.ir.building.requests import NameTaken
from pnacl_build.ir.text import readable
from pnacl_build.passes.program.placement import redirect
from pnacl_build.plugins.records import Pipeline, Rule
from pnacl_build.support.errors import BadOutput, PNaClError
from pnacl_build.support.workers import WorkerError, isolated

__all__ = ["Result", "Run", "check", "lower", "lower_stable", "recorded"]

_COMMENTS_RULE = "link-comments"
Outcome = TypeVar("Outcome")


class Result(NamedTuple):
    text: str
    report: Report


def lower(data: bytes, pipeline: Pipeline, run: Run | None = None) -> Result:
    run = run or Run()
    if not pipeline.providers:  # a plugin may read an initialiser
        rest, arrays = large_arrays.taken_out(data)
        if arrays:
            text, report = _lower_whole(rest, pipeline, run)
            if complete := large_arrays.put_back(text, arrays, pipeline.stable):
                return Result(complete, report)
    return _lower_whole(data, pipeline, run)


def _lower_whole(data: bytes, pipeline: Pipeline, run: Run) -> Result:
    source: str | bytes = ""
    try:
        with undisturbed():
            source = read_source(data)
            notes = Notes("", pipeline.int_bits, without=pipeline.without)
            notes.plugin_passes = _marks(pipeline, False)
            notes.drops_handlers = pipeline.exceptions == "abort"
            if (
                pipeline.stable
                and isinstance(source, str)
                and (stored := stored_notes(data, source))
            ):
                _require_fit(stored, pipeline)
                if not (broken := check(data)):
                    return _lower_again(data, pipeline, run)
                if broken[0].rule == _COMMENTS_RULE:
                    raise PNaClError(broken[0].message, line=broken[0].line)
                notes, pipeline = _carried(stored, pipeline)
            return _blaming(partial(_lower, source, notes=notes), pipeline, run)
    except RecursionError:
        raise PNaClError("constants, aliases or types are nested too deeply", run.name) from None
    except PNaClError as error:
        error.file = error.file or run.name
        locate(error, source)
        raise


def check(
    data: bytes,
    *,
    int_bits: int | None = None,
    without: frozenset[str] = frozenset(),
    program: bool = False,
    rules: Iterable[Rule] = (),
) -> list[Violation]:
    """Every rule of the stable form that the file breaks, and LLVM's objection if it has one."""
    source = read_source(data)
    if isinstance(source, bytes):
        raise PNaClError("this is bitcode, and the stable form is text")
    text = stored_text(data)
    found = violations(text, int_bits=int_bits, without=without, program=program, rules=rules)
    try:
        isolated(llvm.verify, source)
    except WorkerError:
        raise
    except PNaClError as error:
        locate(error, source)
        found.append(Violation(error.line or 1, "validity", error.message))
    if not found and (fault := comment_fault(text)):
        found.append(Violation(1, _COMMENTS_RULE, fault))
    return found


def _lower(source: str | bytes, pipeline: Pipeline, run: Run, notes: Notes) -> Result:
    if isinstance(source, str) and upgrade.has_layout(source):
        job = ModuleJob(pipeline, run, notes)
        if (text := job.lower_unprinted(source)) is not None:
            return Result(text, job.report)
    printed = _printed(source)
    if pipeline.passes:
        printed = renaming.name_addressed_blocks(printed)
    if pipeline.stable:
        printed = renaming.unmark_literal_names(renaming.name_numbered_symbols(printed))
    while True:
        job = ModuleJob(pipeline, run, notes)
        try:
            return Result(job.lower_printed(printed), job.report)
        except NameTaken as taken:
            printed = renaming.make_way(printed, str(taken))


def _printed(source: str | bytes) -> str:
    try:
        return isolated(upgrade.printed, source)
    except PNaClError as error:
        if isinstance(source, bytes) or "address of numeric label" not in error.message:
            raise
        return isolated(upgrade.printed, renaming.name_addressed_blocks(source))


def lower_stable(module: StableModule, pipeline: Pipeline, run: Run) -> Report:
    """Each function goes through the plugins' passes, and loses what the machine lacks, once."""

    def attempt(pipeline: Pipeline, run: Run) -> Report:
        while True:
            job = ModuleJob(pipeline, run, module.notes)
            try:
                job.lower_stable(module)
                return job.report
            except NameTaken as taken:
                moved[module.make_way(str(taken))] = str(taken)

    notes, moved = module.notes, dict[str, str]()
    notes.spread_passes(symbol.ref for symbol in module.definitions())
    with undisturbed():
        report = _blaming(attempt, pipeline, run)
    if not pipeline.without <= notes.without:
        retarget(module, notes.without | pipeline.without)
    # An import that made way for a pass's variable is that variable.
    imports = [ref for ref in moved if not module.symbols[ref].defined]
    redirect(module, {ref: Address(module.symbols[moved[ref]], 0) for ref in imports})
    write_back(module)
    functions = {symbol.ref for symbol in module.definitions()}
    notes.partly |= dict.fromkeys(_marks(pipeline, notes.kind == "program"), functions)
    notes.gather_passes(functions)
    notes.native = {ref: text for ref, text in notes.native.items() if ref in module.symbols}
    notes.version = VERSION
    return report


def _lower_again(data: bytes, pipeline: Pipeline, run: Run) -> Result:
    module = read_stable(run.name, data)
    notes = module.notes
    _forget_changed_plugins(notes, pipeline)
    new = set(_marks(pipeline, notes.kind == "program")) - set(notes.plugin_passes)
    new |= pipeline.without - notes.without
    report = lower_stable(module, pipeline, run) if new or notes.version < VERSION else None
    if notes.kind == "program" and any(module.structors.values()):
        raise PNaClError(
            "a pass adds a constructor or a destructor, which only the linker can have a program "
            "run; link its modules again, with the plugin"
        )
    text = module.text() if report else without_blank_lines(stored_text(data))
    program = notes.kind == "program"
    require_rules(pipeline, violations(text, program=program, rules=pipeline.rules_for(program)))
    report = report or Report()
    report.outputs = recorded(module, pipeline)
    return Result(readable(text), report)


def recorded(module: StableModule, pipeline: Pipeline) -> dict[str, str]:
    """The side outputs, from those functions that the module still has."""
    suffixes = pipeline.outputs(module.notes.kind == "program")
    return side_outputs(suffixes, (module.records.get(ref, ()) for ref in module.symbols))


def _marks(pipeline: Pipeline, program: bool) -> list[str]:
    """What plugins did to a module, so that lowering it again does not do it twice."""
    marks = pipeline.marks(program)
    options = pipeline.options.items()
    return [*marks, *(f"options of {p} {digest}" for p, digest in options if p in marks.values())]


def _forget_changed_plugins(notes: Notes, pipeline: Pipeline) -> None:
    """With other options, a pass is another pass."""
    for plugin, digest in pipeline.options.items():
        old = [mark for mark in notes.plugin_passes if mark.startswith(f"options of {plugin} ")]
        if old and f"options of {plugin} {digest}" not in old:
            gone = {*old, *(name for name, owner in pipeline.providers.items() if owner == plugin)}
            notes.plugin_passes = [mark for mark in notes.plugin_passes if mark not in gone]


def _require_fit(notes: Notes, pipeline: Pipeline) -> None:
    if notes.int_bits != pipeline.int_bits:
        raise PNaClError(
            f"this module was lowered with an integer limit of {notes.int_bits}, which fixed its "
            f"calling convention; lower its source with a limit of {pipeline.int_bits} instead"
        )
    if notes.kind == "program" and (lacks := pipeline.without - notes.without):
        raise PNaClError(
            f"this program was linked for a machine that has {', '.join(sorted(lacks))}; link its "
            "modules again with --without (PNACL_WITHOUT)"
        )
    if notes.version == 1 and notes.kind == "program":
        for name in pipeline.marks(True).keys() & notes.plugin_passes:
            raise PNaClError(
                f"this program, of version 1, does not say which of its functions the pass "
                f"{name!r} has seen; link its modules again, with the plugin"
            )


def _carried(notes: Notes, pipeline: Pipeline) -> tuple[Notes, Pipeline]:
    """For a stable file that was edited into ordinary IR. Only its notes know what it once was."""
    for name in pipeline.marks(True).keys() & notes.partly:
        raise PNaClError(
            f"the pass {name!r} has seen only part of this program, which is no longer stable; "
            "lower it without the plugin first"
        )
    if "float" in notes.without - pipeline.without:
        raise PNaClError("this file passes floats in integers; lower it with --without float")
    passes = tuple(each for each in pipeline.passes if each.name not in notes.plugin_passes)
    marks = dict.fromkeys(notes.plugin_passes + _marks(pipeline, False))
    notes = replace(notes, plugin_passes=list(marks), without=pipeline.without)
    return notes, replace(pipeline, passes=passes)


def _blaming(attempt: Callable[[Pipeline, Run], Outcome], pipeline: Pipeline, run: Run) -> Outcome:
    try:
        return attempt(pipeline, run)
    except BadOutput as error:
        raise _attributed(error, attempt, pipeline) from None


def _attributed(
    error: BadOutput, attempt: Callable[[Pipeline, Run], object], pipeline: Pipeline
) -> PNaClError:
    """Find the plugin at fault by leaving out their passes and intrinsics, from the last."""
    suspects = [("intrinsic", name) for name in pipeline.intrinsics]
    suspects += [("pass", each.name) for each in pipeline.passes if each.name in pipeline.providers]
    for count in range(len(suspects), 0, -1):
        left_out = {name for _, name in suspects[count - 1 :]}
        passes = tuple(each for each in pipeline.passes if each.name not in left_out)
        intrinsics = {k: v for k, v in pipeline.intrinsics.items() if k not in left_out}
        try:
            attempt(replace(pipeline, passes=passes, intrinsics=intrinsics, rules=()), Run())
        except PNaClError as other:
            if other.message == error.message or (isinstance(other, BadOutput) and count > 1):
                continue
        return PNaClError(f"{culprit(pipeline, *suspects[count - 1])} left {error.message}")
    names = ", ".join(each.name for each in pipeline.passes)
    return PNaClError(
        f"lowering left {error.message}\n  Unless a needed pass is disabled, this is a fault in "
        f"pnacl-build; --verify-each finds the pass. The passes were: {names}"
    )
