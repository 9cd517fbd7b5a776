"""Test a pass: lower a snippet, run a function in it, and compare with the unlowered one.

    snippet = Snippet(text, plugins=["no_xor.py"])
    assert "xor" not in snippet.text
    assert snippet.compare("flip", 5) == 0x1_0000_0006

Code runs as WebAssembly, which needs the `toolchain` extra.
"""

from functools import cached_property
from typing import Any

from pnacl_build.api import simplify
from pnacl_build.ir.reading.reader import target_string
from pnacl_build.testing.executable import Executable, Trap
from pnacl_build.translator.codegen import WASM_HEADER

__all__ = ["Executable", "Snippet", "Trap"]


class Snippet:
    """IR, lowered with the options of `simplify`. If it names no target, it is for wasm32.

    Each side is compiled on first use, and keeps its variables from call to call.
    """

    def __init__(self, source: str, **options: Any) -> None:
        if not target_string(source, "triple") and not target_string(source, "datalayout"):
            source = WASM_HEADER.replace("\n", " ") + source  # so that no line's number changes
        self.source = source
        self.text = simplify(source, **{"name": "<snippet>", **options})

    @cached_property
    def lowered(self) -> Executable:
        return Executable(self.text, self.source)

    @cached_property
    def unlowered(self) -> Executable:
        return Executable(self.source)

    def run(self, function: str, *arguments: Any) -> Any:
        """What the lowered function returns. `Executable.call` says how values are written."""
        return self.lowered.call(function, *arguments)

    def compare(self, function: str, *arguments: Any) -> Any:
        """As `run`, but AssertionError unless the unlowered function does the same.

        Results, traps and the contents of `bytearray` arguments count. All NaNs are alike.
        """
        copies = [bytearray(item) if isinstance(item, bytearray) else item for item in arguments]
        call = f"{function}({', '.join(map(repr, arguments))})"
        expected = _outcome(self.unlowered, function, copies)
        actual = _outcome(self.lowered, function, list(arguments))
        if repr(actual) != repr(expected):
            raise AssertionError(f"{call}: lowered {actual}, unlowered {expected}")
        if "trap" in actual:
            raise Trap(f"{call} traps, lowered or not")
        return actual["result"]


def _outcome(executable: Executable, function: str, arguments: list[Any]) -> dict[str, Any]:
    try:
        result = executable.call(function, *arguments)
    except Trap:
        return {"trap": True}
    buffers = [item.hex() for item in arguments if isinstance(item, bytearray)]
    return {"result": result} | ({"memory": buffers} if buffers else {})
