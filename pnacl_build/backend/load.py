"""Gives a stable file to a back end as read-only objects."""

import os
from collections.abc import Collection
from types import MappingProxyType
from typing import Unpack

from pnacl_build.abi import form
from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.reader import read_checked
from pnacl_build.abi.files.stable_bodies import read_body
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.backend.kit import Forms, equip
from pnacl_build.engine.batches import undisturbed
from pnacl_build.ir.constants import Float
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import name_of
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import Access, Allocation, Instruction, Value
from pnacl_build.link import model
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import read_input


def load(
    path: str | os.PathLike[str], *, positions: bool = False, **forms: Unpack[Forms]
) -> model.Module:
    """The stable module or program in the file at `path`, with the optional forms asked for."""
    return equip(read(os.fspath(path), read_input(path), positions), **forms)


def read(name: str, contents: bytes, positions: bool = False) -> model.Module:
    file = read_checked(name, contents)
    notes = file.notes
    if not positions:
        notes.lines.clear()
    for ref in _mistakable(file.symbols):
        file.make_way(ref)
    variables, functions = {}, {}
    with undisturbed():
        for ref, symbol in file.symbols.items():
            try:
                if isinstance(symbol, FlatVariable):
                    variables[symbol.name] = _variable(file, symbol)
                elif isinstance(symbol, FunctionSymbol):
                    functions[symbol.name] = _function(file, symbol)
            except PNaClError as error:
                raise PNaClError(f"in {ref}: {error.message}", name) from None
    aliases = {
        name_of(ref): model.Alias(alias.linkage, name_of(alias.target), alias.offset)
        for ref, alias in notes.aliases.items()
    }
    keys = {entry: name_of(ref) for entry, ref in notes.keys.items()}
    comdats = {name: model.Comdat(c.kind, _names(c.members)) for name, c in notes.comdats.items()}
    constructors, destructors = (
        tuple(
            model.Structor(priority, name_of(ref), keys.get((table, index)))
            for index, (priority, ref) in enumerate(file.structors[table])
        )
        for table in form.STRUCTORS
    )
    return model.Module(
        kind=notes.kind,
        source_triple=notes.triple,
        int_bits=notes.int_bits,
        entry=notes.entry and name_of(notes.entry),
        variables=MappingProxyType(variables),
        functions=MappingProxyType(functions),
        aliases=MappingProxyType(aliases),
        keep=_names(notes.keep),
        constructors=constructors,
        destructors=destructors,
        without=notes.target.lacks,
        comdats=MappingProxyType(comdats),
        sections=MappingProxyType({name: _names(refs) for name, refs in notes.sections.items()}),
    )


def _names(refs: list[str]) -> tuple[str, ...]:
    return tuple(map(name_of, refs))


def _mistakable(refs: Collection[str]) -> list[str]:
    """LLVM tells `%0` from `%"0"`, which differ only in their quotes."""
    return [ref for ref in refs if ref[1:].isdigit() and f'{ref[0]}"{ref[1:]}"' in refs]


def _told_apart(body: Function) -> Function:
    values = {each.ref: each for each in (*body.parameters, *body.blocks, *body.instructions())}
    for ref in _mistakable(values):
        names, value = set(map(name_of, values)), values[ref]
        while name_of(value.ref) in names:
            value.ref += ".local"
    return body


def _variable(file: StableModule, variable: FlatVariable) -> model.Variable:
    pieces, relocations, offset = [], [], 0
    bases = {at: name_of(ref) for at, ref in file.notes.distances.get(variable.ref, ())}
    for piece in variable.pieces:
        if isinstance(piece, Address):
            assert piece.symbol
            base = bases.get(offset)
            relocations.append(model.Relocation(offset, piece.symbol.name, piece.addend, base))
            piece = 4
        pieces.append(bytes(piece) if isinstance(piece, int) else piece.data)
        offset += len(pieces[-1])
    return model.Variable(
        name=variable.name,
        linkage=file.linkage(variable),
        size=variable.size,
        align=variable.align or 1,
        constant=variable.constant,
        thread_local=variable.thread_local,
        data=b"".join(pieces) if variable.defined else None,
        relocations=tuple(relocations),
    )


def _function(file: StableModule, symbol: FunctionSymbol) -> model.Function:
    values, notes = _Values(), file.notes
    blocks = []
    if symbol.defined:
        body = _told_apart(file.located(read_body(file, symbol)))
        for block in body.blocks:
            instructions = [_instruction(body, found, values) for found in block.instructions]
            blocks.append(model.Block(name_of(block.ref), tuple(instructions)))
    parameters = zip(symbol.signature.parameters, symbol.parameter_refs, strict=True)
    return model.Function(
        name=symbol.name,
        linkage=file.linkage(symbol),
        result=symbol.signature.result.type.text,
        parameters=tuple(model.Local(each.type.text, name_of(ref)) for each, ref in parameters),
        blocks=tuple(blocks),
        native=notes.native.get(symbol.ref),
        wasm_import=notes.wasm_imports.get(symbol.ref),
        wasm_export=notes.wasm_exports.get(symbol.ref),
    )


class _Values(dict[Value, model.Value]):
    def __missing__(self, value: Value) -> model.Value:
        if isinstance(value, Symbol):
            self[value] = model.Global("ptr", value.name)
        elif value.ref[0] == "%":
            self[value] = model.Local(value.type.text, name_of(value.ref))
        else:
            bits = value.bits if isinstance(value, Float) else value.number or 0
            if bits >> value.type.bits:
                raise PNaClError(f"{value.type} cannot hold {value.ref}")
            self[value] = model.Constant(value.type.text, bits)
        return self[value]


def _instruction(function: Function, found: Instruction, values: _Values) -> model.Instruction:
    op, detail = found.op, found.detail
    position = function.position(found) if found.metadata else None
    if op.startswith("llvm."):
        ref, arguments = form.intrinsic_call(found)
        op, operands = "call", (model.Global("ptr", ref[1:]), *map(values.__getitem__, arguments))
    else:
        operands = tuple(map(values.__getitem__, found.operands))
    return model.Instruction(
        op,
        found.type.text,
        name_of(found.ref) if found.ref and found.type is not VOID else None,
        operands,
        tuple([name_of(block.ref) for block in found.blocks]),
        found.predicate if op in ("icmp", "fcmp") else None,
        detail.align if isinstance(detail, Access | Allocation) else None,
        model.Position(position.file, position.line) if position else None,
    )
