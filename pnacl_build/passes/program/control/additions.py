"""The variables and functions that these steps add to a program."""

from collections.abc import Callable

from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import build_function
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import suffixed
from pnacl_build.ir.values import Value


def unused_name(program: StableModule, ref: str) -> str:
    while ref in program.symbols:
        ref = suffixed(ref, ".1")
    return ref


def add_thread_local(program: StableModule, ref: str, size: int) -> FlatVariable:
    before = "internal thread_local global "
    variable = FlatVariable(unused_name(program, ref), before, size, ", align 8")
    variable.pieces = [size]
    program.add(variable)
    return variable


def add_function(
    program: StableModule,
    ref: str,
    signature: Signature,
    build: Callable[..., Value | None],
    before: str = "internal ",
) -> Function:
    symbol = FunctionSymbol(unused_name(program, ref), signature, before)
    symbol.defined = True
    program.add(symbol)
    function = program.opened[symbol.ref] = build_function(Function(program, symbol), build)
    return function
