"""Puts edited and new functions into a stable module."""

from collections.abc import Mapping

from pnacl_build.abi.notes import Alias
from pnacl_build.abi.reader import read_into
from pnacl_build.abi.stable_module import StableModule
from pnacl_build.engine.lowerer import Lowered, Lowerer, merged_additions
from pnacl_build.engine.report import Report
from pnacl_build.plugins.builtin import PASSES
from pnacl_build.plugins.records import Pipeline


def built_in_pipeline(int_bits: int) -> Pipeline:
    return Pipeline(passes=PASSES, stable=True, int_bits=int_bits, exceptions="lower")


def write_back(module: StableModule) -> None:
    """The functions that were opened become text again, once what was added to them is lowered."""
    lowerer = Lowerer(module, built_in_pipeline(module.notes.int_bits), Report())
    opened, module.opened = module.opened, {}
    absorb(module, {ref: lowerer.lower(function) for ref, function in opened.items()})


def absorb(module: StableModule, results: Mapping[str, Lowered]) -> None:
    notes, additions = module.notes, merged_additions(results.values())
    texts = [each.text for each in results.values()] + [each.text for each in additions.values()]
    new = [ref for ref in additions if ref not in module.symbols]
    read_into(module, "".join(texts))
    for ref in new:
        if additions[ref].native:
            notes.native[ref] = additions[ref].native
        if additions[ref].meant:
            notes.aliases[ref] = Alias("call", additions[ref].meant, 0)
        symbol = module.symbols[ref]
        if notes.kind == "program" and symbol.defined and not symbol.is_local:
            notes.shared.add(ref)
