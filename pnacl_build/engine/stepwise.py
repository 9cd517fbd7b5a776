"""Lowers a module one pass at a time: for passes that see all of it, and for watching passes."""

from collections.abc import Container
from time import perf_counter

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.engine.blame import culprit, in_plugin
from pnacl_build.engine.lowerer import Lowered, Lowerer
from pnacl_build.engine.verification import verify_output
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.positions import ATTACHMENT
from pnacl_build.ir.symbols import FunctionSymbol, Helper
from pnacl_build.ir.text import readable
from pnacl_build.ir.writer import write_module, write_symbol
from pnacl_build.plugins.records import ModulePass
from pnacl_build.support.errors import BadOutput, PNaClError


def lower_stepwise(
    lowerer: Lowerer, print_after: Container[str], verify: bool
) -> dict[str, Lowered]:
    module, pipeline = lowerer.module, lowerer.pipeline
    module.functions = [lowerer.read(symbol) for symbol in lowerer.definitions()]
    for each in lowerer.passes:
        if isinstance(each, ModulePass):
            start = perf_counter()
            seen = [f for f in module.functions if each.name in lowerer.seen(f.symbol.ref)]
            offered = [f for f in module.functions if each.name not in lowerer.seen(f.symbol.ref)]
            module.functions = list(offered)
            if offered or lowerer.context == "source":
                in_plugin(each.run, pipeline, "pass", each.name)(module)
            lowerer.report.seconds[each.name] += perf_counter() - start
            _reconcile(module, offered)
            module.functions += seen
        else:
            for function in module.functions:
                lowerer.run(function, [each])
        if each.name in print_after:
            lowerer.report.dumps.append(f"; after {each.name}\n{readable(_snapshot(module))}")
        if verify:
            try:
                verify_output(_snapshot(module))
            except BadOutput as error:
                raise PNaClError(f"{culprit(pipeline, 'pass', each.name)} left {error}") from None
    return {function.symbol.ref: lowerer.write(function) for function in module.functions}


def _reconcile(module: Module, offered: list[Function]) -> None:
    """A pass may have added or removed functions, through either of the module's tables."""
    for function in module.functions:
        function.take_stock()
        function.symbol.defined = True
    listed = {function.symbol.ref: function.symbol for function in module.functions}
    for ref in {function.symbol.ref for function in offered} - listed.keys():
        if ref in module.symbols and not module.symbols[ref].is_imported:
            del module.symbols[ref]
    module.symbols.update(listed)


def _snapshot(module: Module) -> str:
    """The module as ordinary IR. Helpers are built last, so here they are only declared."""
    requested = {ref: s for function in module.functions for ref, s in function.requests.items()}
    added = [
        write_symbol(
            FunctionSymbol(ref, symbol.signature) if isinstance(symbol, Helper) else symbol
        )
        for ref, symbol in requested.items()
        if ref not in module.symbols
    ]
    text = write_module(module, added=added)
    return ATTACHMENT.sub("", text) if isinstance(module, StableModule) else text  # it has no nodes
