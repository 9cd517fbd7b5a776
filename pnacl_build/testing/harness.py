"""Builds a module as WebAssembly, together with the functions through which Python calls it.

Those pass values in memory. They are a module of their own, which no plugin sees.
"""

import sys
from collections.abc import Iterable, Sequence

from pnacl_build.abi.notes import read_notes
from pnacl_build.frontend import llvm
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.types import VOID, Type, struct
from pnacl_build.link.linker import link
from pnacl_build.link.lowering import lower
from pnacl_build.link.symbols import read_stable
from pnacl_build.translator.boundary import Boundary
from pnacl_build.translator.codegen import emit_object
from pnacl_build.translator.wasi import link_objects

ADDRESS = "test.address"  # of the symbol with this number
STACK_POINTER = "__stack_pointer"

_ADDRESSES = """
@test.symbols = internal constant [{count} x ptr] [{symbols}]
define ptr @{name}(i32 %number) {{
  %place = getelementptr ptr, ptr @test.symbols, i32 %number
  %address = load ptr, ptr %place
  ret ptr %address
}}
"""
_INITIALIZE = """
declare void @__wasm_call_ctors()
define void @_initialize() {
  call void @__wasm_call_ctors()
  ret void
}
"""


def caller_name(number: int) -> str:
    """Takes a function of the signature with this number, and the address of its arguments."""
    return f"test.call.{number}"


def arguments_type(signature: Signature) -> Type:
    return struct(tuple(described.type for described in signature.parameters))


def build(
    text: str, source: Module, symbols: Sequence[Symbol], signatures: Sequence[Signature]
) -> bytes:
    """`text` is `source`, lowered or not."""
    harness = "\n".join([
        f'target datalayout = "{source.layout.text}"\ntarget triple = "{source.triple}"',
        *map(_declaration, symbols),
        _ADDRESSES.format(
            name=ADDRESS, count=len(symbols), symbols=", ".join(f"ptr {s.ref}" for s in symbols)
        ),
        *(_caller(number, signature) for number, signature in enumerate(signatures)),
    ])  # fmt: skip
    exports = [ADDRESS, *map(caller_name, range(len(signatures)))]
    features: Iterable[str] = ()
    if notes := read_notes(text):
        modules = [text.encode(), lower("<harness>", harness.encode(), notes.int_bits)]
        program = link([("<snippet>", data) for data in modules], exports=exports, entry=ADDRESS)
        boundary = Boundary(read_stable("<snippet>", program.encode()))
        native, features = boundary.native_module(), boundary.features
    else:
        binding = llvm.binding()
        context = binding.create_context()
        with binding.parse_assembly(text, context) as module:
            module.link_in(binding.parse_assembly(harness + _INITIALIZE, context))
            native = str(module)
    return link_objects(
        [emit_object(native, features)],
        entry="_initialize",
        start_file=False,
        cxx=False,
        exported_data=[*exports, STACK_POINTER],
        notify=lambda message: print(message, file=sys.stderr),
    )


def _declaration(symbol: Symbol) -> str:
    if not isinstance(symbol, FunctionSymbol):
        return f"{symbol.ref} = external global [0 x i8]"
    signature = symbol.signature.essential
    parameters = signature.listed([described.text for described in signature.parameters])
    return f"declare {signature.result_text} {symbol.ref}({parameters})"


def _caller(number: int, signature: Signature) -> str:
    """The result takes the place of the arguments."""
    lines = [f"define void @{caller_name(number)}(ptr %function, ptr %values) {{"]
    passed, arguments = arguments_type(signature), []
    for index, described in enumerate(signature.parameters):
        lines += [
            f"%at{index} = getelementptr {passed}, ptr %values, i32 0, i32 {index}",
            f"%a{index} = load {described.type}, ptr %at{index}",
        ]
        arguments.append(f"{described.text} %a{index}")
    call = f"call {signature.result.attributes} {signature.function_type} %function"
    call += f"({', '.join(arguments)})"
    if signature.result.type is not VOID:
        call = f"%result = {call}\nstore {signature.result.type} %result, ptr %values"
    return "\n".join([*lines, call, "ret void", "}"])
