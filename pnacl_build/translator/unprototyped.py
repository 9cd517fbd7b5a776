"""Binds the `call` aliases: calls of an import that differ from its declaration.

WebAssembly gives an import one signature. That is its prototype, or, as in a native build, its
first call's if it has none. Every other call goes through a thunk.
"""

from dataclasses import replace

from pnacl_build.ir.text import GLOBAL, name_of
from pnacl_build.link.symbols import Function, StableFile
from pnacl_build.link.table import Binding, SymbolTable
from pnacl_build.link.thunks import Thunks
from pnacl_build.support.errors import PNaClError


def bind_calls(program: StableFile) -> None:
    notes, table = program.notes, SymbolTable()
    thunks = Thunks(table)
    bound: dict[str, str] = {}
    for ref, alias in notes.aliases.items():
        call, callee = program.symbols.get(ref), program.symbols.get(alias.target)
        if not (isinstance(call, Function) and isinstance(callee, Function)):
            raise PNaClError(f"the link comment on {name_of(ref)} is damaged")
        if _lacks_prototype(program, callee):
            callee.result, callee.parameters = call.result, call.parameters
            notes.native[callee.ref] = notes.native.get(ref, call.type)
        # Given a body, it counts as having a known signature.
        known = Binding(program, replace(callee, body=""), 0, notes.native.get(callee.ref))
        thunk = thunks.callee(program, ref, known)
        del program.symbols[ref]
        if thunk is known:
            bound[ref] = callee.ref
        else:
            for symbol in thunk.file.symbols.values():
                if symbol is thunk.symbol:
                    program.add(replace(symbol, ref=ref))
                elif symbol.ref in table.definitions:
                    bound[symbol.ref] = callee.ref
                else:
                    program.symbols.setdefault(symbol.ref, symbol)
    for symbol in program.symbols.values():
        if symbol.body:
            symbol.body = GLOBAL.sub(lambda found: bound.get(found[0], found[0]), symbol.body)


def _lacks_prototype(program: StableFile, callee: Function) -> bool:
    """C++ and C23 can declare a true `f(...)`, which is then called under its own name."""
    return program.notes.native.get(callee.ref, "").endswith(" (...)") and not any(
        f"{callee.ref}(" in (symbol.body or "") for symbol in program.symbols.values()
    )
