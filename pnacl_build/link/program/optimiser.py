"""Takes a linked program through LLVM's optimiser, and lowers the result again.

LLVM may change or remove any symbol but those that are visible from outside. A function that is
pinned is neither optimised nor inlined. The link comments never leave the program, and a volatile
access is a call that LLVM knows nothing of, so both survive.
"""

import re
from collections.abc import Collection, Iterator
from copy import copy
from functools import partial

from pnacl_build.abi.checking.checker import broken_rules
from pnacl_build.abi.files.reader import read_into
from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.abi.notes import LAYOUT
from pnacl_build.abi.writing.symbol_writer import SymbolWriter
from pnacl_build.engine.driver import Run, lower
from pnacl_build.engine.edits import built_in_pipeline
from pnacl_build.engine.outline import Outline
from pnacl_build.frontend import llvm
from pnacl_build.ir.symbols import FunctionSymbol, Variable
from pnacl_build.ir.text import readable, tidy
from pnacl_build.ir.writer import write_function
from pnacl_build.passes.intrinsics import maths
from pnacl_build.passes.poison import freezes
from pnacl_build.passes.program import offsets
from pnacl_build.passes.program.control.tries import MARKERS
from pnacl_build.plugins.records import Pipeline
from pnacl_build.support.workers import isolated

# No call of a library may be made up or dropped, and an address may be an offset from zero.
_EVERY_FUNCTION = ' "no-builtins" null_pointer_is_valid'
_LEVELS = {"2": "", "s": " optsize minsize"}
_PINNED = " optnone noinline"
# Unwinding that is left to a later link finds these calls by their order and their branches.
_UNWINDING = (*MARKERS, "@llvm.nacl.setjmp")
# These serve volatile calls, or branch on an operand that may well be uninitialised.
_DELICATE_HELPER = re.compile(r"@pnacl\.(?:mem|serial\.|fdiv\.|sqrt\.)")
_FLOAT_ROUTINES = ".compiler_rt"  # which do too; it is how their names end
_MATHS = "|".join(name.removeprefix("llvm.") for name in (*maths.RULES, "fmod"))
_OPERATION = re.compile(rf"@pnacl\..*|.*\.compiler_rt|@(?:c\.math\.)?(?:{_MATHS})[fl]?(?:\.zigc)?")


def optimise(
    program: StableModule, level: str, wanted: Collection[str], plugins: Pipeline | None, jobs: int
) -> None:
    """`wanted` are names that passes have asked for. `plugins` are still to run."""
    notes = program.notes
    notes.spread_passes(symbol.ref for symbol in program.definitions())
    notes.lines.clear()  # LLVM is not told them, and moves every instruction
    pinned = _delicate(program)
    # Those that passes have added, for which the link will start again.
    structors = (ref for entries in program.structors.values() for _, ref in entries)
    visible = {*program.exports(), *notes.keep, *wanted, *structors}
    withheld = _withheld(program)
    visible.update(ref for symbol in withheld for ref in (symbol.ref, *program.named_by(symbol)))
    # Lowering reuses a helper by its name, so one that LLVM may specialise gets another.
    for ref in sorted(notes.shared - visible - pinned):
        if ref.startswith("@pnacl.") and isinstance(program.symbols[ref], FunctionSymbol):
            program.make_way(ref)
        elif plugins:
            visible.add(ref)
    while True:
        result = _lowered(program, _ordinary_ir(program, level, visible, pinned), level, jobs)
        offenders = set(_offenders(program, result, plugins) if plugins else ()) - pinned
        if not offenders:
            break
        pinned |= offenders
    _replace_definitions(program, result + program.part(withheld, draft=True), visible | pinned)


def _withheld(program: StableModule) -> list[FunctionSymbol]:
    """LLVM sees only their declarations.

    Even in a pinned function it cuts what follows a call that never returns, and that may be the
    way to a handler.
    """
    return program.users_of(_UNWINDING)


def _delicate(program: StableModule) -> set[str]:
    """The functions whose meaning LLVM could change, in themselves or once they are inlined."""
    refs = [symbol.ref for symbol in program.definitions()]
    found = {*filter(_DELICATE_HELPER.match, refs), *program.notes.without_handlers}
    if "float" in program.notes.without:
        found.update(ref for ref in refs if ref.endswith(_FLOAT_ROUTINES))
    return found


def _operations(program: StableModule) -> set[str]:
    """The functions that stand for an instruction, and so must take any operand.

    A compiler may compute a value that is never used from an uninitialised one. Where lowering has
    made that a call, LLVM would see a branch on `undef`, and cut the code that leads to it.
    """
    found = {each.ref for each in program.definitions() if _OPERATION.fullmatch(each.ref)}
    others = (symbol for ref, symbol in program.symbols.items() if ref not in found)
    return found.intersection(ref for symbol in others for ref in program.named_by(symbol))


def _ordinary_ir(program: StableModule, level: str, visible: set[str], pinned: set[str]) -> str:
    writer, apart = SymbolWriter(program), _kept_apart(program)
    withheld, operations = set(_withheld(program)), _operations(program) - pinned
    native_integers = ":64" * (program.notes.int_bits == 64)  # with which the layout ends
    parts = [f'target datalayout = "{LAYOUT}{native_integers}"\n']
    for ref, symbol in program.symbols.items():
        linkage = "" if ref in visible or ref in pinned else "internal "
        if ref.startswith("@llvm.nacl."):  # merged calls would have a variable order or operation
            parts.append(f"{writer.declaration(symbol).rstrip()} nomerge\n")
        elif not symbol.defined or symbol in withheld:
            own = _EVERY_FUNCTION * isinstance(symbol, FunctionSymbol)
            if not ref.startswith("@llvm."):
                parts.append(f"{writer.declaration(symbol).rstrip()}{own}\n")
        elif isinstance(symbol, Variable):
            parts.append(writer.definition(symbol, linkage))
        elif isinstance(symbol, FunctionSymbol):
            own = _PINNED if ref in pinned else _LEVELS[level] + " noinline" * (ref in apart)
            function = program.read(symbol)
            offsets.run(function)
            if ref in operations:
                freezes.freeze_parameters(function)
            function.symbol = copy(symbol)
            function.symbol.before, function.symbol.after = linkage, _EVERY_FUNCTION + own
            parts.append(write_function(function))
            function.discard_body()
    return "".join(parts)


def _kept_apart(program: StableModule) -> set[str]:
    """Inlining must not mix code that a plugin's pass has seen with code that it has not."""
    seen = {symbol.ref: program.notes.seen(symbol.ref) for symbol in program.definitions()}
    if len(set(map(frozenset, seen.values()))) <= 1:
        return set()
    return {
        use.removesuffix("(")
        for user in program.symbols.values()
        for use in program.uses(user)
        if not use.endswith("(") or seen.get(use[:-1]) != seen[user.ref]
    }


def _lowered(program: StableModule, text: str, level: str, jobs: int) -> str:
    optimised = isolated(llvm.optimised, text, level == "2")
    pipeline = partial(built_in_pipeline, program.notes.target)
    run = Run(name="the optimised program", jobs=jobs, resolve=pipeline)
    return tidy(lower(readable(optimised).encode(), pipeline(), run).text)


def _offenders(program: StableModule, result: str, plugins: Pipeline) -> Iterator[str]:
    """Functions that now break a rule, though its plugin has no pass left to run on them."""
    marks = plugins.marks(program=True)
    for ref, text in Outline(result).functions.items() if plugins.rules else ():
        to_come = {marks[name] for name in marks.keys() - program.notes.seen(ref)}
        rules = [rule for rule in plugins.rules if plugins.providers[rule.name] not in to_come]
        if broken_rules(text, rules):
            yield ref


def _replace_definitions(program: StableModule, result: str, visible: set[str]) -> None:
    notes = program.notes
    before = {ref: symbol.linkage for ref, symbol in program.symbols.items() if ref in visible}
    program.remove([ref for ref, symbol in program.symbols.items() if symbol.defined])
    notes.shared &= visible
    structors = {table: list(entries) for table, entries in program.structors.items()}
    read_into(program, result)
    program.structors = structors  # the withheld part lists them again
    for ref, symbol in program.symbols.items():
        if symbol.defined and ref in before:
            set_linkage(symbol, before[ref])
        elif symbol.defined and not symbol.is_local:  # a new helper
            set_linkage(symbol, "external")
            notes.shared.add(ref)
    notes.keep_only(program.symbols)
