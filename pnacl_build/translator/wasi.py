"""Links wasm32 objects into a valid WASI module."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.runner import one_line
from pnacl_build.toolchain.zig import run_zig

STACK_BYTES = 16 << 20  # as under `zig cc`

_LINK = (
    "wasm-ld",
    "--fatal-warnings",
    "--export-memory",
    "--strip-debug",
    "--stack-first",  # an overflow then traps, and overwrites no data
    f"-zstack-size={STACK_BYTES}",
)


def link_objects(
    objects: Sequence[bytes], entry: str, exported: Sequence[str], archives: Sequence[str] = ()
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="pnacl-") as work:
        own = [f"program-{index}.o" for index in range(len(objects))]
        for name, code in zip(own, objects, strict=True):
            Path(work, name).write_bytes(code)
        options = [f"--entry={entry}", *(f"--export={name}" for name in exported)]
        done = run_zig([*_LINK, *options, "-o", "program.wasm", *own, *archives], work)
        if done.returncode:
            raise PNaClError(_explain(done.stderr.decode(errors="replace")))
        wasm = Path(work, "program.wasm").read_bytes()
    _validate(wasm)
    return wasm


def _explain(log: str) -> str:
    if missing := dict.fromkeys(re.findall(r"undefined symbol: (.*)", log)):
        return (
            f"neither the program nor the WASI libraries define {', '.join(missing)}; "
            "link the module that does"
        )
    return f"the WebAssembly linker failed: {log.strip()}"


def _validate(wasm: bytes) -> None:
    import wasmtime

    try:
        wasmtime.Module.validate(wasmtime.Engine(), wasm)
    except wasmtime.WasmtimeError as error:
        raise PNaClError(f"the translation is not valid WebAssembly: {one_line(error)}") from None
