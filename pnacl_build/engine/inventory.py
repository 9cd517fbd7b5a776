"""What a module uses, which is what a back end must implement to take it."""

from collections import Counter
from collections.abc import Iterator

from pnacl_build.abi.files.stored import stored_notes
from pnacl_build.frontend.source import locate, read_source
from pnacl_build.frontend.upgrade import printed
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.body_reader import read_function
from pnacl_build.ir.reading.reader import read_module
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Symbol, Variable
from pnacl_build.ir.text import GLOBAL, name_of
from pnacl_build.ir.values import Instruction
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.workers import isolated


def inventory(data: bytes) -> dict[str, dict[str, int]]:
    """Four tables of names, each sorted and with the number of uses; a fifth of any lacks."""
    source = read_source(data)
    try:
        tables = _tables(read_module(isolated(printed, source)))
        notes = stored_notes(data, source) if isinstance(source, str) else None
        lacks = notes.target.lacks if notes else ()
        return tables | ({"without": dict.fromkeys(lacks, 0)} if lacks else {})
    except PNaClError as error:
        locate(error, source)
        raise


def _tables(module: Module) -> dict[str, dict[str, int]]:
    instructions: Counter[str] = Counter()
    types: Counter[str] = Counter()
    intrinsics: Counter[str] = Counter()
    mentions: Counter[str] = Counter()
    for symbol in module.symbols.values():
        mentions.update(GLOBAL.findall(_contents(symbol)))
        if isinstance(symbol, FunctionSymbol) and symbol.defined:
            function = read_function(module, symbol, debug_records=False)
            types.update(value.type.text for value in function.parameters)
            for instruction in function.instructions():
                types.update(set(_types(instruction)))
                if instruction.op.startswith("llvm."):
                    intrinsics[_intrinsic(instruction)] += 1
                instructions["call" if instruction.op.startswith("llvm.") else instruction.op] += 1
    imports = {
        name_of(ref): mentions[ref]
        for ref, symbol in module.symbols.items()
        if not symbol.defined and not ref.startswith("@llvm.")
    }
    tables = {"instructions": instructions, "types": types, "intrinsics": intrinsics}
    return {
        name: dict(sorted(uses.items())) for name, uses in (tables | {"imports": imports}).items()
    }


def _contents(symbol: Symbol) -> str:
    match symbol:
        case FunctionSymbol():
            return symbol.body + symbol.after
        case Variable() if symbol.initializer:
            return symbol.initializer.ref
        case Alias():
            return symbol.target.ref
    return ""


def _types(instruction: Instruction) -> Iterator[str]:
    for value in (instruction, *instruction.operands):
        if value.type.text not in ("void", "label", "metadata"):
            yield value.type.spelled_out().text


def _intrinsic(call: Instruction) -> str:
    """The full name, except where LLVM has respelt it for its opaque pointers."""
    return call.op if ".p0" in call.call.intrinsic else name_of(call.call.intrinsic)
