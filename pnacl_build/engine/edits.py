"""Puts edited and new functions into a stable module."""

from collections.abc import Mapping

from pnacl_build.abi.files.reader import read_into
from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.abi.notes import Alias
from pnacl_build.abi.writing.symbol_writer import SymbolWriter
from pnacl_build.engine.lowerer import Lowered, Lowerer, merged_additions
from pnacl_build.engine.report import Report
from pnacl_build.ir.module import Goal
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.target import Target
from pnacl_build.plugins.builtin import PASSES
from pnacl_build.plugins.records import Pipeline


def built_in_pipeline(target: Target) -> Pipeline:
    return Pipeline(
        passes=PASSES,
        stable=True,
        int_bits=target.int_bits,
        without=target.without,
        exceptions="lower",
    )


def write_back(module: StableModule) -> None:
    """The functions that were opened become text again, once what was added to them is lowered."""
    lowerer = Lowerer(module, built_in_pipeline(module.notes.target), Report())
    opened, module.opened = module.opened, {}
    absorb(module, {ref: lowerer.lower(function) for ref, function in opened.items()})


def retarget(module: StableModule, without: frozenset[str]) -> None:
    """Once every function suits a machine that lacks more, the comments and the imports follow."""
    module.notes.without = without
    module.goal = Goal(module.notes.target)
    used = {ref for symbol in module.definitions() for ref in module.named_by(symbol)}
    module.remove([ref for ref in module.symbols if ref.startswith("@llvm.") and ref not in used])
    imports = [s for s in module.symbols.values() if isinstance(s, FunctionSymbol) and not s.body]
    read_into(module, "".join(map(SymbolWriter(module).declaration, imports)))


def absorb(module: StableModule, results: Mapping[str, Lowered]) -> None:
    notes, additions = module.notes, merged_additions(results.values())
    texts = [each.text for each in results.values()] + [each.text for each in additions.values()]
    new = [ref for ref in additions if ref not in module.symbols or additions[ref].table]
    read_into(module, "".join(texts))
    for ref, result in results.items():
        notes.lines.pop(ref, None)
        if result.lines:
            notes.lines[ref] = result.lines
        module.records[ref] = module.records.get(ref, ()) + result.records
    for ref in new:
        module.records[ref] = additions[ref].records
        notes.keep += [ref] * additions[ref].kept
        if table := additions[ref].table:
            module.structors[table].append((additions[ref].priority, ref))
            if notes.kind == "program":  # so that a later step which asks for it finds it
                set_linkage(module.symbols[ref], "external")
        if additions[ref].native:
            notes.native[ref] = additions[ref].native
        if additions[ref].meant:
            notes.aliases[ref] = Alias("call", additions[ref].meant, 0)
        symbol = module.symbols[ref]
        if notes.kind == "program" and symbol.defined and not symbol.is_local:
            notes.shared.add(ref)
