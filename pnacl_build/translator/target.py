"""WebAssembly's own intrinsics, which a stable program has as `@pnacl.target.*` imports."""

import re

from pnacl_build.ir.text import suffixed
from pnacl_build.link.symbols import StableFile
from pnacl_build.support.errors import PNaClError

PREFIX = "@pnacl.target."
# Those that work without threads or exceptions, by the feature that they need.
_INTRINSICS = {
    "": re.compile(r"wasm\.(?:memory\.(?:size|grow)|trunc)\."),
    "simd128": re.compile(
        r"wasm\.(?:alltrue|anytrue|avgr|bitmask|bitselect|dot|extadd|narrow|pmax|pmin|q15mulr"
        r"|shuffle|swizzle)\b"
    ),
    "relaxed-simd": re.compile(r"wasm\.relaxed\."),
}


def intrinsic(ref: str) -> str:
    """What LLVM calls the import `ref`."""
    return f"@llvm.{ref.removeprefix(PREFIX)}"


def features(intrinsic: str) -> list[str]:
    name = intrinsic.removeprefix("@llvm.")
    needed = [feature for feature, names in _INTRINSICS.items() if names.match(name)]
    if not needed:
        raise PNaClError(f"WASI has no translation of the intrinsic llvm.{name}")
    return list(filter(None, needed))


def adapt_calls(program: StableFile, ref: str, signature: str) -> list[str]:
    """Sends each call of `ref` through an adapter, and returns the adapters.

    Some arguments must stay immediates, so each pattern of literals has its own.
    """
    from pnacl_build.translator.adapters import import_adapter

    adapters: dict[tuple[str | None, ...], str] = {}

    def specialise(call: re.Match[str]) -> str:
        values = (argument.partition(" ")[2] for argument in call[1].split(", "))
        literals = tuple(value if value.lstrip("-").isdigit() else None for value in values)
        return f"{adapters.setdefault(literals, suffixed(ref, f'.{len(adapters)}'))}({call[1]})"

    calls = re.compile(rf"{re.escape(ref)}\((.*)\)")
    for symbol in program.symbols.values():
        if symbol.body:
            symbol.body = calls.sub(specialise, symbol.body)
    return [
        import_adapter(adapter, intrinsic(ref), signature, program.notes, literals)
        for literals, adapter in adapters.items()
    ]
