"""LLVM's WebAssembly code generator."""

from collections.abc import Iterable

from pnacl_build.frontend.llvm import binding, parse

TRIPLE = "wasm32-unknown-wasip1"
WASM_HEADER = (
    'target datalayout = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"\n'
    f'target triple = "{TRIPLE}"\n'
)
_CPU = "lime1"  # what Zig builds its libraries for; it has no threads


def emit_object(text: str, features: Iterable[str]) -> bytes:
    llvm = binding()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
        cpu=_CPU,
        features=",".join(f"+{feature}" for feature in sorted(features)),
        opt=2,
        reloc="static",
        codemodel="default",
    )
    with parse(text) as module:
        code: bytes = machine.emit_object(module)
    return code
