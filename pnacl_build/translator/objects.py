"""Cuts a program into objects, so that code generation uses every core and little memory.

The cuts depend on the text alone, so the result is the same with any number of jobs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.writing.symbol_writer import SymbolWriter, function_header
from pnacl_build.engine.outline import partition
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import GLOBAL, renamed
from pnacl_build.support import workers
from pnacl_build.translator.codegen import WASM_HEADER, emit_object

OBJECT_TEXT_BYTES = 1_000_000


@dataclass
class Glue:
    """What native code needs beside the program's own symbols."""

    hidden: dict[str, str] = field(default_factory=dict)  # new names, which no library has
    attributes: dict[str, str] = field(default_factory=dict)
    # Ordinary IR, in which names are final.
    functions: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)


class _Writer(SymbolWriter):
    def address(self, symbol: Symbol, addend: int) -> str:
        """LLVM would take the addend of an `add` as unsigned, which no relocation can hold."""
        return f"ptrtoint (ptr getelementptr (i8, ptr {symbol.ref}, i32 {addend}) to i32)"


def emit_objects(
    program: StableModule, glue: Glue, features: Iterable[str], jobs: int
) -> list[bytes]:
    """LLVM reads a stable function's text as it is."""
    writer = _Writer(program)
    definitions = {GLOBAL.findall(text)[0]: text for text in glue.functions}
    declarations = {GLOBAL.findall(text)[0]: text for text in glue.declarations}
    for ref, symbol in program.symbols.items():
        name, attributes = glue.hidden.get(ref, ref), glue.attributes.get(ref, "")
        hidden = "hidden " * (ref in glue.hidden)
        declared = f"{writer.declaration(symbol).rstrip()}{attributes}\n"
        declarations[name] = renamed(declared, glue.hidden)
        if isinstance(symbol, FunctionSymbol) and symbol.defined:
            header = function_header(ref, symbol.signature, symbol.parameter_refs)
            text = f"define {hidden}{header}{attributes} {{{symbol.body}}}\n"
        elif isinstance(symbol, FlatVariable) and symbol.defined:
            text = writer.definition(symbol, hidden)
        else:
            continue
        definitions[name] = renamed(text, glue.hidden)
    sizes = {ref: len(text) for ref, text in definitions.items()}
    parts = []
    for refs in filter(None, partition(sizes, max(1, sum(sizes.values()) // OBJECT_TEXT_BYTES))):
        own = "".join(definitions[ref] for ref in refs)
        elsewhere = (declarations.keys() & GLOBAL.findall(own)).difference(refs)
        parts.append("".join([WASM_HEADER, own, *(declarations[ref] for ref in sorted(elsewhere))]))
    return workers.each(emit_object, [(part, features) for part in parts], jobs)
