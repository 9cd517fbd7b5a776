"""Reads a stable file. Only its outline is checked here, not its instructions."""

import re
from functools import cache

from pnacl_build.abi import form
from pnacl_build.abi.addresses import Address
from pnacl_build.abi.checking import checker
from pnacl_build.abi.data import FlatVariable, Piece
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.files.stored import missing_symbol, stored_notes, stored_text
from pnacl_build.abi.notes import HEADER, NOTE
from pnacl_build.ir.constants import Bytes
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import NAME, readable
from pnacl_build.ir.types import I8, PTR, Type, array, integer, primitive
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.magic import MACHINE_CODE

_LINKAGE = f"(?:(?:{'|'.join(('internal', 'external', 'appending', *form.LINKAGES))}) )?"
_VARIABLE = re.compile(
    rf"(@{NAME}) = ({_LINKAGE}(?:thread_local )?(?:global|constant) )"
    r"(i32|\[[^\]]*\]|<\{[^>]*>)(?: (.*))?",
    re.ASCII,
)
_BLANK_LINES = re.compile(r"\n\n+")
_ALIGNMENT = re.compile(r", align \d+$")
_PIECE = re.compile(
    r'\[(\d+) x i8\] (c"[^"]*"|zeroinitializer)'
    rf"|i32 (?:add \(i32 )?ptrtoint \([^@]*(@{NAME}) to i32\)(?:, i32 (-?\d+)\))?",
    re.ASCII,
)
_STRUCTOR = re.compile(rf"\{{ i32 (-?\d+), [^@]*(@{NAME}), i8\* null \}}", re.ASCII)
_FUNCTION = re.compile(
    rf"de(clare|fine) ({_LINKAGE})([\w*]+) (@{NAME})\(([^()]*)\)( \{{)?", re.ASCII
)


def read_stable(name: str, data: bytes) -> StableModule:
    try:
        if data.startswith(tuple(MACHINE_CODE)):
            raise PNaClError(
                "this is not a stable module but prebuilt machine code, which cannot be lowered; "
                "build it from its sources"
            )
        text = stored_text(data)
        notes = stored_notes(data, text)
        if notes is None or not all(line in text for line in HEADER.splitlines()):
            raise PNaClError(
                "this is not a stable module; lower it first with `pnacl-build simplify` or "
                "PNaClSimplify, under the `stable` profile"
            )
        module = StableModule(name, notes, data)
        read_into(module, text, replacing=False)
    except PNaClError as error:
        raise PNaClError(error.message, name, error.line) from None
    return module


def read_checked(name: str, data: bytes) -> StableModule:
    """The same, once the checker has accepted every line. It does not load LLVM."""
    module = read_stable(name, data)
    for found in checker.violations(stored_text(data), program=module.notes.kind == "program"):
        raise PNaClError(f"not in the stable form: {found.message}", name, found.line)
    require_whole(module)
    return module


def require_whole(module: StableModule) -> None:
    if fault := missing_symbol(module.notes, module.symbols):
        raise PNaClError(fault, module.name)
    for entries in module.structors.values():
        for _, ref in entries:
            declared(module, ref)


def read_into(module: StableModule, text: str, replacing: bool = True) -> None:
    """Adds the symbols of plain, whole lines. A function that is there gets the new body."""
    initialisers: list[tuple[FlatVariable, str]] = []
    start = 0
    while start < len(text):
        end = text.index("\n", start)
        line = text[start:end].strip()
        symbol: Symbol | None = None
        aligned = _ALIGNMENT.search(line, max(len(line) - 30, 0))
        if found := _VARIABLE.fullmatch(line, 0, aligned.start() if aligned else len(line)):
            ref, before, type, value = found.groups()
            if ref in form.STRUCTORS:
                entries = _STRUCTOR.findall(value or "")
                module.structors[ref] += [(int(rank) % 2**32, name) for rank, name in entries]
            else:
                size = 4 * type.count("i32") + sum(map(int, re.findall(r"\[(\d+)", type)))
                before = _as_linked(module, ref, before)
                symbol = FlatVariable(ref, before, size, aligned[0] if aligned else "", bool(value))
                initialisers.append((symbol, f"{type} {value}"))
        elif (found := _FUNCTION.fullmatch(line)) and bool(found[6]) == (found[1] == "fine"):
            body = ""
            if found[6]:
                if (close := text.find("\n}", end)) < 0:
                    raise _refusal("the file ends inside this function", text, start)
                body, end = _BLANK_LINES.sub("\n", text[end : close + 1]), close + 1
            symbol = _function(module, found, body)
        elif line and not line.startswith(NOTE) and f"{line}\n" not in HEADER:
            raise _refusal(f"not in the stable form: {readable(line)[:80]}", text, start)
        if symbol and (held := module.symbols.setdefault(symbol.ref, symbol)) is not symbol:
            if not replacing:
                raise _refusal(f"{readable(symbol.ref)} appears twice", text, start)
            if isinstance(held, FunctionSymbol) and isinstance(symbol, FunctionSymbol):
                held.signature, held.parameter_refs = symbol.signature, symbol.parameter_refs
                held.body, held.defined = symbol.body, symbol.defined
        start = end + 1
    for variable, value in initialisers:
        variable.pieces = [_piece(module, *parts) for parts in _PIECE.findall(value)]


def _as_linked(module: StableModule, ref: str, before: str) -> str:
    return before.removeprefix("internal ") if ref in module.notes.shared else before


def _function(module: StableModule, header: re.Match[str], body: str) -> FunctionSymbol:
    _, before, result, ref, listed, _ = header.groups()
    parameters = [item.partition(" ") for item in listed.split(", ") if item]
    signature = _signature(result, *(type for type, _, _ in parameters))
    symbol = FunctionSymbol(ref, signature, _as_linked(module, ref, before), body=body)
    symbol.parameter_refs = [name for _, _, name in parameters]
    return symbol


@cache
def _signature(*spelled: str) -> Signature:
    def type(text: str) -> Type:
        if text.endswith("*"):
            return PTR
        return integer(int(text[1:])) if re.fullmatch(r"i[1-9]\d?", text) else primitive(text)

    result, *parameters = map(type, spelled)
    return Signature.of(result, parameters)


def _piece(module: StableModule, size: str, literal: str, ref: str, addend: str) -> Piece:
    if ref:
        return Address(declared(module, ref), int(addend or 0))
    return Bytes(array(int(size), I8), literal) if literal[0] == "c" else int(size)


def declared(module: StableModule, ref: str) -> Symbol:
    if ref not in module.symbols:
        raise PNaClError(
            f"{readable(ref)} is used but neither defined nor declared; the file is damaged",
            module.name,
        )
    return module.symbols[ref]


def _refusal(message: str, text: str, position: int) -> PNaClError:
    return PNaClError(message, line=text.count("\n", 0, position) + 1)
