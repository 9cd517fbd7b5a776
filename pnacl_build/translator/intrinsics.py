"""WebAssembly's own intrinsics, which a stable program has as `@pnacl.target.*` imports."""

import re

from pnacl_build.abi import form
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.engine.edits import write_back
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import suffixed
from pnacl_build.ir.values import Instruction
from pnacl_build.support.errors import PNaClError
from pnacl_build.translator import adapters
from pnacl_build.translator.objects import Glue

# Those that work without threads or exceptions, by the feature that they need.
_INTRINSICS = {
    "": re.compile(r"wasm\.(?:memory\.(?:size|grow)|trunc)\."),
    "simd128": re.compile(
        r"wasm\.(?:alltrue|anytrue|avgr|bitmask|bitselect|dot|extadd|narrow|pmax|pmin|q15mulr"
        r"|shuffle|swizzle)\b"
    ),
    "relaxed-simd": re.compile(r"wasm\.relaxed\."),
}


def features(intrinsic: str) -> list[str]:
    name = intrinsic.removeprefix("@llvm.")
    needed = [feature for feature, names in _INTRINSICS.items() if names.match(name)]
    if not needed:
        raise PNaClError(f"WASI has no translation of the intrinsic llvm.{name}")
    return list(filter(None, needed))


def bind(program: StableModule, imported: FunctionSymbol, native: Signature, glue: Glue) -> None:
    """Sends each call to the intrinsic, through an adapter if lowering changed its signature.

    Some arguments must stay immediates, so each pattern of literals has its own adapter.
    """
    intrinsic = form.target_intrinsic(imported.ref)
    assert intrinsic
    if native is imported.signature:
        glue.hidden[imported.ref] = intrinsic
        return
    made: dict[tuple[int | None, ...], FunctionSymbol] = {}

    def specialise(b: Builder, call: Instruction) -> None:
        literals = tuple(argument.number for argument in call.operands[1:])
        if literals not in made:
            adapter = FunctionSymbol(suffixed(imported.ref, f".{len(made)}"), imported.signature)
            made[literals] = program.symbols[adapter.ref] = adapter
            glue.functions.append(
                adapters.for_import(program, adapter.ref, intrinsic, native, literals)
            )
        call.operands[0] = made[literals]

    for user in program.users_of([imported.ref]):
        rewrite(program.open(user), {"call": specialise}, lambda i: i.operands[0] is imported)
    write_back(program)
