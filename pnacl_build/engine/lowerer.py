"""Runs the passes over functions and writes them. A function's result depends on no other's."""

from collections.abc import Iterable
from functools import partial
from time import perf_counter
from typing import NamedTuple

from pnacl_build.abi import form, lines
from pnacl_build.abi.checking.lack_rules import lack_faults
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import VERSION
from pnacl_build.abi.writing.function_writer import FunctionWriter
from pnacl_build.abi.writing.module_writer import Addition
from pnacl_build.abi.writing.symbol_writer import SymbolWriter
from pnacl_build.engine import watching
from pnacl_build.engine.blame import in_function, in_plugin
from pnacl_build.engine.report import Report
from pnacl_build.ir import promises
from pnacl_build.ir.building.builder import Builder, build_function
from pnacl_build.ir.building.rewrite import Rewriter
from pnacl_build.ir.funclets import place_calls_in_funclets
from pnacl_build.ir.function import Function
from pnacl_build.ir.layout import for_ordinary_ir
from pnacl_build.ir.module import Goal, Module
from pnacl_build.ir.reading.body_reader import read_function
from pnacl_build.ir.symbols import (
    FunctionSymbol,
    Helper,
    OtherSignature,
    Structor,
    Symbol,
    Variable,
)
from pnacl_build.ir.target import Target
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.ir.writer import write_function, write_symbol
from pnacl_build.plugins.records import PROGRAM, FunctionPass, Pipeline
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_EXCESS_OUTPUT, USUAL_GROWTH


class Lowered(NamedTuple):
    text: str
    additions: dict[str, Addition]  # all that it needs and the module lacks
    consulted: frozenset[str]  # symbols that it depends on without naming them
    excess: int  # bytes beyond the usual growth
    lines: str  # the words of its `lines` comment, if it has one
    records: tuple[tuple[str, str], ...]  # for side outputs


class Lowerer:
    def __init__(self, module: Module, pipeline: Pipeline, report: Report) -> None:
        if not pipeline.stable:
            module.layout = for_ordinary_ir(module.layout, module.triple)
        self.module = module
        self.pipeline = pipeline
        self.report = report
        self.symbols = SymbolWriter(module)
        self._notes = module.notes if isinstance(module, StableModule) else None
        self.context = self._notes.kind if self._notes else "source"
        self.had = self._notes.target if self._notes else Target()  # what the input suits already
        target = pipeline.target._replace(without=pipeline.without | self.had.without)
        self.passes = [
            each
            for each in pipeline.passes
            if each.lack in (None, *target.without)
            and (each.stage != PROGRAM or self.context == "program")
        ]
        self._passes = [each for each in self.passes if isinstance(each, FunctionPass)]
        self.outputs = pipeline.outputs(self.context == "program")
        self._helpers: dict[str, Lowered] = {}
        self._excess = 0
        self._building: set[str] = set()
        intrinsics = {
            name: in_plugin(partial(_watched_rule, each.lower), pipeline, "intrinsic", name)
            for name, each in pipeline.intrinsics.items()
        }
        module.goal = Goal(target, pipeline.exceptions, intrinsics, pipeline.settings)
        if pipeline.providers:
            watching.watch(module)

    def seen(self, ref: str) -> set[str]:
        """The plugins' passes that this function of a stable file has been through already."""
        return self._notes.seen(ref) if self._notes else set()

    def definitions(self) -> list[FunctionSymbol]:
        """The functions that are to be lowered."""
        found = [
            s for s in self.module.symbols.values() if isinstance(s, FunctionSymbol) and s.body
        ]
        if self._notes and self._notes.version == VERSION:
            marks = self.pipeline.marks(self.context == "program").keys()
            return [
                symbol
                for symbol in found
                if marks - self.seen(symbol.ref) or self._unsuited(symbol)
            ]
        return [symbol for symbol in found if not (self.pipeline.stable and symbol.is_imported)]

    def _unsuited(self, symbol: FunctionSymbol) -> bool:
        """Whether a stable function may use something that the machine is now said to lack."""
        new = Target(without=self.pipeline.without - self.had.without)
        return bool(new.abi.without) or any(lack_faults(symbol.body, new, program=True))

    def read(self, symbol: FunctionSymbol) -> Function:
        with in_function(self.module, symbol):
            if isinstance(self.module, StableModule):
                return self.module.read(symbol)
            return read_function(self.module, symbol, debug_records=not self.pipeline.stable)

    def lower(self, function: Function) -> Lowered:
        self.run(function, self._passes)
        return self.write(function)

    def run(self, function: Function, passes: Iterable[FunctionPass]) -> None:
        report, providers = self.report, self.pipeline.providers
        with in_function(self.module, function.symbol):
            for each in passes:
                start, replaced = perf_counter(), function.replaced
                if each.name in providers:
                    if each.name in self.seen(function.symbol.ref):
                        continue
                    run = in_plugin(each.run, self.pipeline, "pass", each.name)
                    watching.recorded(function.consulted, run, function)
                    function.take_stock()
                else:
                    each.run(function)
                report.seconds[each.name] += perf_counter() - start
                report.replaced[each.name] += function.replaced - replaced

    def write(self, function: Function) -> Lowered:
        additions: dict[str, Addition] = {}
        words = ""
        with in_function(self.module, function.symbol):
            if self.pipeline.stable:
                writer = FunctionWriter(function, self.symbols)
                text = writer.text()
                if positions := self.module.positions:
                    words = lines.encoded((positions.get(node), 1) for node in writer.locations())
                for ref in writer.intrinsics:
                    additions[ref] = Addition(
                        "declaration", form.declaration(ref, self.pipeline.int_bits) + "\n"
                    )
            else:
                place_calls_in_funclets(function)
                if self.pipeline.providers:
                    promises.drop_from_function(function)
                text = write_function(function)
        function.discard_body()
        records = tuple(function.records)
        for suffix in {suffix for suffix, _ in records}.difference(self.outputs):
            raise PNaClError(f"a pass records text for {suffix!r}, which is not in its `outputs`")
        for ref, symbol in function.requests.items():
            is_there = ref in self.module.symbols and not isinstance(symbol, Structor)
            if is_there or ref == function.symbol.ref:
                continue
            if isinstance(symbol, Helper):
                helper = self._helper(symbol)
                added = Addition("function", helper.text, records=helper.records)
                if isinstance(symbol, Structor):
                    added = added._replace(table=symbol.table, priority=symbol.priority)
                additions |= {ref: added, **helper.additions}
                function.consulted |= helper.consulted
            else:
                additions[ref] = self._addition(symbol)
        excess = max(0, len(text) - USUAL_GROWTH * len(function.symbol.body))
        if not isinstance(function.symbol, Helper):
            self._excess += excess
            check_output_size(self._excess)
        return Lowered(text, additions, frozenset(function.consulted), excess, words, records)

    def _helper(self, symbol: Helper) -> Lowered:
        if symbol.ref not in self._helpers:
            if symbol.ref in self._building:
                raise PNaClError(f"helpers call each other in a circle, through {symbol.ref}")
            self._building.add(symbol.ref)
            function = Function(self.module, symbol)
            with in_function(self.module, symbol):
                build = in_plugin(build_function, self.pipeline, "helper", symbol.ref)
                watching.recorded(function.consulted, build, function, symbol.build)
            self._helpers[symbol.ref] = self.lower(function)
        return self._helpers[symbol.ref]

    def _addition(self, symbol: Symbol) -> Addition:
        kind = "variable" if isinstance(symbol, Variable) else "declaration"
        kept = isinstance(symbol, Variable) and symbol.kept
        if not self.pipeline.stable:
            return Addition(kind, write_symbol(symbol), kept=kept)
        if isinstance(symbol, Variable):
            return Addition(kind, self.symbols.definition(symbol), kept=kept)
        assert isinstance(symbol, FunctionSymbol)
        meant = symbol.meant.ref if isinstance(symbol, OtherSignature) else ""
        return Addition(
            kind, self.symbols.declaration(symbol), symbol.signature.essential.text, meant
        )


def _watched_rule(rule: Rewriter, b: Builder, call: Instruction) -> Value | None:
    return watching.recorded(b.function.consulted, rule, b, call)


def check_output_size(excess: int) -> None:
    if excess > MAX_EXCESS_OUTPUT:
        raise PNaClError(
            f"the output would pass the limit, {USUAL_GROWTH} times the input plus "
            f"{MAX_EXCESS_OUTPUT >> 20} MB; use narrower values, or split the module"
        )


def merged_additions(results: Iterable[Lowered]) -> dict[str, Addition]:
    merged: dict[str, Addition] = {}
    for result in results:
        for ref, addition in result.additions.items():
            if merged.setdefault(ref, addition) != addition:
                raise PNaClError(f"passes asked for {ref} twice, and described it differently")
    return dict(sorted(merged.items()))
