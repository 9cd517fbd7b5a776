"""Builds a module as WebAssembly, together with the functions through which Python calls it.

Those pass values in memory. They are a module of their own, which no plugin sees.
"""

import sys
from collections.abc import Sequence
from functools import cache, partial

from pnacl_build.abi.notes import read_notes
from pnacl_build.engine.driver import lower
from pnacl_build.engine.edits import built_in_pipeline
from pnacl_build.frontend import llvm
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.types import VOID, Type, struct
from pnacl_build.link.linker import link
from pnacl_build.toolchain.zig import library_files
from pnacl_build.translator.codegen import emit_object
from pnacl_build.translator.translate import translate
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
    if notes := read_notes(text):
        lowered = lower(harness.encode(), built_in_pipeline(notes.target)).text
        modules = [("<snippet>", each.encode()) for each in (text, lowered)]
        program = link(modules, exports=exports, entry=ADDRESS).encode()
        notify = partial(print, file=sys.stderr)
        return translate(program, "<snippet>", notify=notify, also_exported=[STACK_POINTER])
    binding = llvm.binding()
    context = binding.create_context()
    with binding.parse_assembly(text, context) as module:
        module.link_in(binding.parse_assembly(harness + _INITIALIZE, context))
        code = emit_object(str(module), ())
    return link_objects([code], "_initialize", [*exports, STACK_POINTER], _native_libraries())


@cache
def _native_libraries() -> list[str]:
    """Unlowered code is the oracle, so nothing that it calls is lowered either."""
    return library_files("cc")[1:]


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
