"""The engine behind every interface: bytes in, lowered and checked text out."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from pnacl_build.abi.checker import Violation, violations
from pnacl_build.abi.notes import Notes, note_lines, read_notes
from pnacl_build.engine.batches import undisturbed
from pnacl_build.engine.blame import culprit
from pnacl_build.engine.module_job import ModuleJob, Run
from pnacl_build.engine.report import Report
from pnacl_build.frontend import llvm, renaming, upgrade
from pnacl_build.frontend.source import locate, read_source
from pnacl_build.ir.requests import NameTaken
from pnacl_build.ir.text import decoded, readable, tidy
from pnacl_build.plugins.records import Pipeline, Rule
from pnacl_build.support.errors import BadOutput, PNaClError
from pnacl_build.support.workers import WorkerError, isolated

__all__ = ["Result", "Run", "check", "lower"]


class Result(NamedTuple):
    text: str
    report: Report


def lower(data: bytes, pipeline: Pipeline, run: Run | None = None) -> Result:
    run = run or Run()
    source: str | bytes = ""
    try:
        with undisturbed():
            source = read_source(data)
            notes = Notes("", pipeline.int_bits, plugin_passes=_plugin_marks(pipeline))
            if pipeline.stable and isinstance(source, str) and b"; pnacl version " in data[:4096]:
                if unchanged := _already_lowered(data, pipeline):
                    return Result(unchanged, Report())
                notes = _carried(read_notes(decoded(data)), notes)
            try:
                return _lower(source, pipeline, run, notes)
            except BadOutput as error:
                raise _attributed(error, source, pipeline, notes) from None
    except RecursionError:
        raise PNaClError("constants, aliases or types are nested too deeply", run.name) from None
    except PNaClError as error:
        error.file = error.file or run.name
        locate(error, source)
        raise


def check(
    data: bytes, *, int_bits: int | None = None, program: bool = False, rules: Iterable[Rule] = ()
) -> list[Violation]:
    """Every rule of the stable form that the file breaks, and LLVM's objection if it has one."""
    source = read_source(data)
    if isinstance(source, bytes):
        raise PNaClError("this is bitcode, and the stable form is text")
    found = violations(decoded(data), int_bits=int_bits, program=program, rules=rules)
    try:
        isolated(llvm.verify, source)
    except WorkerError:
        raise
    except PNaClError as error:
        locate(error, source)
        found.append(Violation(error.line or 1, "validity", error.message))
    return found


def _lower(source: str | bytes, pipeline: Pipeline, run: Run, notes: Notes) -> Result:
    if isinstance(source, str) and upgrade.has_layout(source):
        job = ModuleJob(pipeline, run, notes)
        try:
            if (text := job.lower_unread(source)) is not None:
                return Result(text, job.report)
        except NameTaken:
            pass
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


def _plugin_marks(pipeline: Pipeline) -> list[str]:
    """What plugins did to a module, so that lowering it again does not do it twice."""
    marks = [each.name for each in pipeline.passes if each.name in pipeline.providers]
    details = (sorted(pipeline.intrinsics), sorted(pipeline.settings.items()))
    if pipeline.intrinsics or (marks and pipeline.settings):
        marks.append(f"intrinsics and options {sha256(repr(details).encode()).hexdigest()[:8]}")
    return marks


def _already_lowered(data: bytes, pipeline: Pipeline) -> str | None:
    text = decoded(data).rstrip("\n") + "\n"
    notes = read_notes(text)
    if notes and notes.int_bits != pipeline.int_bits:
        raise PNaClError(
            f"this module was lowered with an integer limit of {notes.int_bits}, which fixed its "
            f"calling convention; lower its source with a limit of {pipeline.int_bits} instead"
        )
    if notes is None or set(_plugin_marks(pipeline)) - set(notes.plugin_passes):
        return None
    comments = "".join(found[0] for found in note_lines(text))
    text = comments + readable(tidy(text).strip("\n")) + "\n"
    return None if not text.isascii() or check(data, rules=pipeline.rules) else text


def _carried(old: Notes | None, new: Notes) -> Notes:
    """A stable module's own notes know the native signatures, which its text no longer shows."""
    if old is None:
        return new
    return replace(old, plugin_passes=list(dict.fromkeys(old.plugin_passes + new.plugin_passes)))


def _attributed(
    error: BadOutput, source: str | bytes, pipeline: Pipeline, notes: Notes
) -> PNaClError:
    """Find the plugin at fault by leaving out their passes and intrinsics, from the last."""
    suspects = [("intrinsic", name) for name in pipeline.intrinsics]
    suspects += [("pass", each.name) for each in pipeline.passes if each.name in pipeline.providers]
    for count in range(len(suspects), 0, -1):
        left_out = {name for _, name in suspects[count - 1 :]}
        passes = tuple(each for each in pipeline.passes if each.name not in left_out)
        intrinsics = {k: v for k, v in pipeline.intrinsics.items() if k not in left_out}
        try:
            _lower(
                source,
                replace(pipeline, passes=passes, intrinsics=intrinsics, rules=()),
                Run(),
                notes,
            )
        except PNaClError as other:
            if other.message == error.message or (isinstance(other, BadOutput) and count > 1):
                continue
        return PNaClError(f"{culprit(pipeline, *suspects[count - 1])} left {error.message}")
    names = ", ".join(each.name for each in pipeline.passes)
    return PNaClError(
        f"lowering left {error.message}\n  Unless a needed pass is disabled, this is a fault in "
        f"pnacl-build; --verify-each finds the pass. The passes were: {names}"
    )
