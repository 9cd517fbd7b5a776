"""Reads a stable file for a back end. The checker accepts it first, so its lines are regular."""

import os
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from types import MappingProxyType

from pnacl_build.abi.notes import Notes
from pnacl_build.engine.batches import undisturbed
from pnacl_build.ir.text import name_of, unquote
from pnacl_build.link import data, model, symbols
from pnacl_build.link.validation import require_form
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import read_input

_POINTER = re.compile(r"(?:\b\w++(?: \([^()]*\))?|\[[^\]]*\]|<\{[^>]*>)\*")
_WORD = re.compile(r"[^\s,()\[\]]+")
_STATEMENT = re.compile(r"switch [^\]]*\]|\S(?:.*\S)?")
_REMEMBERED = 1 << 14  # lines and operands repeat, and what they are read as is read-only
_WORDS = {"true": 1, "false": 0, "undef": 0}
_name = lru_cache(_REMEMBERED)(name_of)


def load(path: str | os.PathLike[str]) -> model.Module:
    """The stable module or program in the file at `path`."""
    return read(os.fspath(path), read_input(path))


def read(name: str, contents: bytes) -> model.Module:
    file = symbols.read_stable(name, contents)
    require_form(file)
    notes = file.notes
    constructors = _structors(file.symbols.pop("@llvm.global_ctors", None))
    destructors = _structors(file.symbols.pop("@llvm.global_dtors", None))
    variables, functions = {}, {}
    with undisturbed():
        for ref, symbol in file.symbols.items():
            try:
                if isinstance(symbol, symbols.Variable):
                    variables[name_of(ref)] = _variable(symbol)
                else:
                    functions[name_of(ref)] = _function(symbol, notes)
            except (ValueError, OverflowError):
                raise PNaClError(f"{ref} holds a number that its type cannot have", name) from None
    aliases = {
        name_of(ref): model.Alias(alias.linkage, name_of(alias.target), alias.offset)
        for ref, alias in notes.aliases.items()
    }
    return model.Module(
        kind=notes.kind,
        source_triple=notes.triple,
        int_bits=notes.int_bits,
        entry=notes.entry and name_of(notes.entry),
        variables=MappingProxyType(variables),
        functions=MappingProxyType(functions),
        aliases=MappingProxyType(aliases),
        keep=tuple(map(name_of, notes.keep)),
        constructors=constructors,
        destructors=destructors,
    )


def _structors(table: symbols.Symbol | None) -> tuple[model.Structor, ...]:
    return tuple(model.Structor(priority, name_of(ref)) for priority, ref in data.structors(table))


def _variable(variable: symbols.Variable) -> model.Variable:
    pieces, relocations, offset = [], [], 0
    for piece in data.pieces(variable):
        if isinstance(piece, data.Address):
            relocations.append(model.Relocation(offset, name_of(piece.ref), piece.addend))
            pieces.append(bytes(4))
        else:
            pieces.append(unquote(piece.literal[1:]) if '"' in piece.literal else bytes(piece.size))
        offset += len(pieces[-1])
    return model.Variable(
        name=name_of(variable.ref),
        linkage=variable.linkage,
        size=variable.size,
        align=variable.align or 1,
        constant=variable.constant,
        thread_local=variable.thread_local,
        data=b"".join(pieces) if variable.defined else None,
        relocations=tuple(relocations),
    )


def _function(function: symbols.Function, notes: Notes) -> model.Function:
    parameters = (word.partition(" ") for word in function.parameters.split(", ") if word)
    return model.Function(
        name=name_of(function.ref),
        linkage=function.linkage,
        result=_POINTER.sub("ptr", function.result),
        parameters=tuple(
            model.Local(_POINTER.sub("ptr", type_), name_of(name)) for type_, _, name in parameters
        ),
        blocks=tuple(_blocks(function.body or "")),
        native=notes.native.get(function.ref),
        wasm_import=notes.wasm_imports.get(function.ref),
        wasm_export=notes.wasm_exports.get(function.ref),
    )


def _blocks(body: str) -> Iterator[model.Block]:
    name = ""
    instructions: list[model.Instruction] = []
    for line in _STATEMENT.findall(body):
        if line.endswith(":"):
            name = _name(f"%{line[:-1]}")
        else:
            instructions.append(instruction := _instruction(line))
            if instruction.opcode in ("ret", "br", "switch", "unreachable"):
                yield model.Block(name, tuple(instructions))
                instructions = []


@lru_cache(_REMEMBERED)
def _instruction(line: str) -> model.Instruction:
    words = _WORD.findall(_POINTER.sub("ptr", line) if "*" in line else line)
    result = _name(words[0]) if words[1:2] == ["="] else None
    opcode, *rest = words if result is None else words[2:]
    predicate = rest.pop(0) if opcode in ("icmp", "fcmp") else None
    align = None
    if rest[-2:-1] == ["align"]:
        align, rest = int(rest[-1]), rest[:-2]
    # Bring every form to a result type and a list of `TYPE VALUE` pairs.
    match opcode, rest:
        case "ret" | "br" | "switch" | "store" | "unreachable", _:
            type_, pairs = "void", [] if rest == ["void"] else rest
        case "alloca", [_, *count]:
            type_, pairs, align = "ptr", count or ["i32", "1"], align or 1
        case "load", [type_, *pairs]:
            pass
        case "call", [type_, *pairs]:
            pairs = ["ptr", *pairs]
        case "select", pairs:
            type_ = pairs[2]
        case "phi", [type_, *edges]:
            pairs = []
            for value, label in zip(edges[::2], edges[1::2], strict=True):
                pairs += [type_, value, "label", label]
        case _, [source, value, "to", type_]:
            pairs = [source, value]
        case _:
            source, left, right = rest
            type_, pairs = "i1" if predicate else source, [source, left, source, right]
    labels: tuple[str, ...] = ()
    if "label" in pairs:
        typed = list(zip(pairs[::2], pairs[1::2], strict=True))
        labels = tuple([_name(word) for kind, word in typed if kind == "label"])
        pairs = [word for pair in typed if pair[0] != "label" for word in pair]
    operands = tuple(map(_value, pairs[::2], pairs[1::2]))
    return model.Instruction(opcode, type_, result, operands, labels, predicate, align)


@lru_cache(_REMEMBERED)
def _value(type_: str, word: str) -> model.Value:
    if word[0] == "%":
        return model.Local(type_, _name(word))
    if word[0] == "@":
        return model.Global(type_, name_of(word))
    if word in _WORDS:
        return model.Constant(type_, _WORDS[word])
    if type_ in ("float", "double"):
        return model.Constant(type_, _real_bits(type_, word))
    return model.Constant(type_, int(word) % (1 << int(type_[1:])))


def _real_bits(type_: str, word: str) -> int:
    """LLVM spells a float as the double of the same value."""
    double = int(word, 16).to_bytes(8) if word[:2] == "0x" else struct.pack(">d", float(word))
    bits = int.from_bytes(double)
    if type_ == "double":
        return bits
    if bits >> 52 & 0x7FF == 0x7FF:  # by hand, since converting would quiet a signalling NaN
        return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF
    return int.from_bytes(struct.pack(">f", *struct.unpack(">d", double)))
