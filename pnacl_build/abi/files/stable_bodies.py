"""Reads the bodies of stable functions: whole, or only for what they name.

Addresses stay `i32`, so a function that is read has every `inttoptr` and `ptrtoint` of its text.
"""

import re
from collections.abc import Mapping
from copy import copy

from pnacl_build.abi import form
from pnacl_build.abi.checking import checker
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.body_reader import read_function
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import NAME
from pnacl_build.support.errors import PNaClError

_POINTER = re.compile(r"(?<=[ (])(?:\w++(?: \([^()]*\))?|\[[^\]]*\]|<\{[^>]*>)\*")
_MEMORY_INTRINSIC = re.compile(r"(@llvm\.mem\w+)((?:\.p0i8)+)(.*), i32 1(, i1 )")
_UNALIGNED_ALLOCA = re.compile(r"(= alloca i8(?:, i32 [^\s,]+)?)\n")
_USE = re.compile(rf"@{NAME}\(?", re.ASCII)
# One search for each is quicker than one for both.
_CASTS_OF_SYMBOLS = [
    re.compile(rf"({cast} )[^@%\n]*(@{NAME}) to", re.ASCII) for cast in ("ptrtoint", "bitcast")
]
_CALL_OF_LOCAL = re.compile(r"call \w+ %")
_MAY_BE_UNDEFINED = re.compile(
    r" (?:undef\b|fpto[su]i |i1 true\)|[su](?:div|rem) .*, 0\n"
    r"|(?:shl|[la]shr) (?!i32 \S+ (?:[12]?\d|3[01])\n))"
)


def read_body(module: Module, symbol: FunctionSymbol, aligned: bool = False) -> Function:
    """In a file for a machine without `unaligned`, every access is `aligned`, whatever it says."""
    for broken in checker.line_faults(symbol.body, module.goal.int_bits):
        raise PNaClError(f"not in the stable form: {broken}")
    ordinary = copy(symbol)
    text = _UNALIGNED_ALLOCA.sub(r"\1, align 1\n", _POINTER.sub("ptr", symbol.body))
    ordinary.body = _MEMORY_INTRINSIC.sub(
        lambda call: call[1] + call[2].replace("i8", "") + call[3] + call[4], text
    )
    try:
        function = read_function(module, ordinary)
    except (LookupError, ValueError, OverflowError):  # the checker leaves these to LLVM
        raise PNaClError("invalid IR; `pnacl-build check` gives the line") from None
    function.symbol = symbol
    if aligned:
        for found in function.instructions():
            if found.op in ("load", "store"):
                found.detail = found.access._replace(align=form.access_size(found))
    return function


def uses(symbol: FunctionSymbol) -> list[str]:
    """Once each: `@f` if its address is taken, and `@f(` if it is called."""
    return list(dict.fromkeys(_USE.findall(symbol.body)))


def relinked(body: str, names: Mapping[str, str]) -> str:
    """`names` has the new spelling of some `uses`."""
    return _USE.sub(lambda use: names.get(use[0], use[0]), body) if names else body


def with_types(text: str, types: Mapping[str, str]) -> str:
    """`text`, in which each of these symbols' addresses is taken at the type that it has now."""
    for cast in _CASTS_OF_SYMBOLS:
        text = cast.sub(
            lambda x: f"{x[1]}{types[x[2]]}* {x[2]} to" if x[2] in types else x[0], text
        )
    return text


def has_opcode(symbol: FunctionSymbol, op: str) -> bool:
    return f" {op} " in symbol.body


def calls_through_pointer(symbol: FunctionSymbol) -> bool:
    return bool(_CALL_OF_LOCAL.search(symbol.body))


def may_be_undefined(symbol: FunctionSymbol) -> bool:
    """False if no instruction can give LLVM's `undef` or poison."""
    return bool(_MAY_BE_UNDEFINED.search(symbol.body))
