"""Native functions that convert between a native signature and its lowered form.

    i64 @labs(i64)   is reached through   void @adapter(ptr %result, i32 %low, i32 %high)

Signatures are given as the link comments spell them, and each function is returned as plain IR.
"""

from collections.abc import Callable, Sequence

from pnacl_build.abi import convention
from pnacl_build.abi.notes import Notes
from pnacl_build.ir.builder import Builder, build_function
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Goal
from pnacl_build.ir.reader import read_module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.types import PTR
from pnacl_build.ir.values import Value
from pnacl_build.ir.writer import write_function, write_symbol
from pnacl_build.translator.codegen import HEADER


def declaration(ref: str, native: str, weak: bool, attributes: str) -> str:
    linkage = "extern_weak " if weak else ""
    return write_symbol(FunctionSymbol(ref, _as_passed(_parse(native)), linkage, attributes))


def import_adapter(
    ref: str, callee: str, native: str, notes: Notes, literals: Sequence[str | None] = ()
) -> str:
    """Lowered code calls `ref` to reach `callee`. `literals` stand in for some of its parts."""
    signature = _parse(native)

    def build(b: Builder, *parameters: Value) -> Value | None:
        parts = list(parameters)
        for index, literal in enumerate(literals):
            if literal and parts[index].type.kind == "int":
                parts[index] = constant(parts[index].type, int(literal))
        arguments = convention.receive(b, signature, parts)
        if signature.fixed is not None:
            arguments.append(parts[-1])
        result = b.call(Value(PTR, callee), *arguments, signature=_as_passed(signature))
        return convention.give_back(b, signature.result, result, parts)

    lowered = convention.lowered(signature, notes.int_bits)
    return _define(FunctionSymbol(ref, lowered, "internal "), notes, build)


def export_adapter(ref: str, callee: str, native: str, notes: Notes, attributes: str) -> str:
    """Native code calls `ref` to reach the lowered `callee`."""
    signature = _parse(native)

    def build(b: Builder, *parameters: Value) -> Value:
        buffer = None if signature.fixed is None else parameters[-1]
        return convention.call(b, Value(PTR, callee), signature, parameters, buffer)

    return _define(FunctionSymbol(ref, _as_passed(signature), "", attributes), notes, build)


def _parse(native: str) -> Signature:
    return read_module(HEADER).syntax.signature(native)


def _as_passed(signature: Signature) -> Signature:
    """Both sides pass `byval` copies and variadic buffers by address, so none is made again."""
    named = [PTR if described.byval else described for described in signature.parameters]
    return Signature.of(signature.result, named if signature.fixed is None else [*named, PTR])


def _define(symbol: FunctionSymbol, notes: Notes, build: Callable[..., Value | None]) -> str:
    module = read_module(HEADER)
    module.goal = Goal(int_bits=notes.int_bits)
    return write_function(build_function(Function(module, symbol), build))
