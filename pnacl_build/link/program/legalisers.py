"""Finds the plugins' passes that may safely run on a function a second time.

A pass that upholds a checker rule has to run again after the optimiser, or after lowering for a
machine that lacks things. One that instruments must not. The first kind has nothing left to do in
a function that it has seen.
"""

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.engine.lowerer import Lowerer
from pnacl_build.engine.report import Report
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.writer import write_function
from pnacl_build.plugins.records import FunctionPass, Pipeline


def run_again(program: StableModule, pipeline: Pipeline) -> None:
    """Forgets that those passes have run."""
    notes, providers = program.notes, pipeline.providers
    notes.spread_passes(symbol.ref for symbol in program.definitions())
    lowerer = Lowerer(program, pipeline, Report())
    with_rules = {providers[rule.name] for rule in pipeline.rules}

    def changes(each: FunctionPass, symbol: FunctionSymbol) -> bool:
        function = lowerer.read(symbol)
        before = write_function(function)
        lowerer.run(function, [each])
        return write_function(function) != before

    for each in pipeline.passes:
        if isinstance(each, FunctionPass) and providers.get(each.name) in with_rules:
            seen = notes.partly.pop(each.name, set())
            if any(changes(each, symbol) for symbol in program.definitions() if symbol.ref in seen):
                notes.partly[each.name] = seen
