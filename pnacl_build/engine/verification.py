"""Nothing is written that the checker would reject, or LLVM where it has to be asked."""

import os
from collections.abc import Collection, Iterable

from pnacl_build.abi import form
from pnacl_build.abi.checking import checker
from pnacl_build.abi.notes import HEADER
from pnacl_build.engine.blame import culprit
from pnacl_build.engine.lowerer import Lowered, Lowerer, merged_additions
from pnacl_build.frontend import llvm
from pnacl_build.ir.text import GLOBAL
from pnacl_build.plugins.records import Pipeline
from pnacl_build.support import workers
from pnacl_build.support.errors import BadOutput, PNaClError

VERIFY_ALL = "PNACL_VERIFY_OUTPUT"  # in the environment; tests and conformance runs set it


def verify_output(text: str) -> None:
    try:
        workers.isolated(llvm.verify, text)
    except PNaClError as error:
        if not error.message.startswith("invalid IR"):
            raise
        raise BadOutput(error.message) from None


def check_functions(lowerer: Lowerer, results: Collection[Lowered]) -> None:
    """Ordinary IR is left until its module is whole."""
    if lowerer.pipeline.stable:
        added = [addition.text for addition in merged_additions(results).values()]
        check_stable(lowerer, "".join([*(result.text for result in results), *added]))


def check_stable(lowerer: Lowerer, text: str) -> None:
    """Check whole lines of a stable module, which may use the input's other symbols."""
    pipeline, symbols = lowerer.pipeline, lowerer.module.symbols
    if not text:
        return
    types = checker.symbol_types(text)
    # What built-in passes make of valid IR is valid. LLVM has not read a stable input's functions.
    if pipeline.providers or lowerer.context != "source" or os.environ.get(VERIFY_ALL):
        elsewhere = set(GLOBAL.findall(text)).difference(types, form.STRUCTORS) & symbols.keys()
        declarations = "".join(f"{ref} = external global i8\n" for ref in elsewhere)
        verify_output(("" if HEADER in text else HEADER) + text + declarations)

    def type_of(ref: str) -> str | None:
        return types.get(ref) or (lowerer.symbols.type(symbols[ref]) if ref in symbols else None)

    rules = pipeline.rules_for(lowerer.context == "program")
    require_rules(
        pipeline,
        checker.violations_in_part(text, pipeline.int_bits, False, rules, type_of)
        + checker.broken_lacks(text, lowerer.module.goal.target, False),
    )


def require_rules(pipeline: Pipeline, violations: Iterable[checker.Violation]) -> None:
    for found in violations:
        if found.rule in pipeline.providers:
            raise PNaClError(f"{culprit(pipeline, 'rule', found.rule)} is broken: {found.message}")
        raise BadOutput(f"IR that is not stable: {found}")
