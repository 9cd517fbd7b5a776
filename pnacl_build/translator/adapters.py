"""Native functions that convert between a native signature and its lowered form.

    i64 @labs(i64)   is reached through   void @adapter(ptr %result, i32 %low, i32 %high)

Each is returned as ordinary IR.
"""

from collections.abc import Callable, Sequence

from pnacl_build.abi import convention
from pnacl_build.ir.building.builder import Builder, build_function
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.types import PTR
from pnacl_build.ir.values import Value
from pnacl_build.ir.writer import write_function, write_symbol


def declaration(ref: str, native: Signature, attributes: str) -> str:
    return write_symbol(FunctionSymbol(ref, _as_passed(native), "", attributes))


def for_import(
    program: Module,
    ref: str,
    callee: str,
    signature: Signature,
    literals: Sequence[int | None] = (),
) -> str:
    """Lowered code calls `ref` to reach `callee`. `literals` stand in for some of its parts."""

    def build(b: Builder, *parameters: Value) -> Value | None:
        parts = list(parameters)
        for index, literal in enumerate(literals):
            if literal is not None and parts[index].type.kind == "int":
                parts[index] = constant(parts[index].type, literal)
        arguments = convention.receive(b, signature, parts)
        if signature.fixed is not None:
            arguments.append(parts[-1])
        result = b.call(Value(PTR, callee), *arguments, signature=_as_passed(signature))
        return convention.give_back(b, signature.result, result, parts)

    lowered = convention.lowered(signature, program.goal.target)
    return _define(program, FunctionSymbol(ref, lowered, "hidden "), build)


def for_export(
    program: Module, ref: str, callee: str, signature: Signature, attributes: str
) -> str:
    """Native code calls `ref` to reach the lowered `callee`."""

    def build(b: Builder, *parameters: Value) -> Value:
        buffer = None if signature.fixed is None else parameters[-1]
        return convention.call(b, Value(PTR, callee), signature, parameters, buffer)

    return _define(program, FunctionSymbol(ref, _as_passed(signature), "", attributes), build)


def _as_passed(signature: Signature) -> Signature:
    """Both sides pass `byval` copies and variadic buffers by address, so none is made again."""
    named = [PTR if described.byval else described for described in signature.parameters]
    return Signature.of(signature.result, named if signature.fixed is None else [*named, PTR])


def _define(program: Module, symbol: FunctionSymbol, build: Callable[..., Value | None]) -> str:
    return write_function(build_function(Function(program, symbol), build))
