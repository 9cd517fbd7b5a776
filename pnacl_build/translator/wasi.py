"""Links wasm32 objects with the toolchain's C library into a valid WASI module.

`zig cc` would hide the linker's warnings, and one of them, a signature mismatch, means a module
that traps. So it is only asked to build the libraries, and the linker is called directly.
"""

import os
import re
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import write_atomically
from pnacl_build.toolchain.installation import first_build_notice, require, user_cache
from pnacl_build.toolchain.runner import one_line
from pnacl_build.toolchain.zig import library_files, run_zig

STACK_BYTES = 16 << 20  # as under `zig cc`

_LINK = (
    "wasm-ld",
    "--fatal-warnings",
    "--export-memory",
    "--strip-debug",
    "--stack-first",  # an overflow then traps, and overwrites no data
    f"-zstack-size={STACK_BYTES}",
)
_OWN = "program-"
_MISMATCH = re.compile(
    r"signature mismatch: (.*)\n>>> defined as (.*?) in (.*)\n>>> defined as (.*?) in "
)


def link_objects(
    objects: Sequence[bytes],
    *,
    entry: str,
    start_file: bool,
    cxx: bool,
    exported_data: Sequence[str],
    notify: Callable[[str], None],
) -> bytes:
    """`start_file` supplies `_start`, which calls `main`. `cxx` adds libc++."""
    require("wasmtime")
    start, *archives = _libraries(cxx, notify)
    with tempfile.TemporaryDirectory(prefix="pnacl-") as work:
        own = [f"{_OWN}{index}.o" for index in range(len(objects))]
        for name, code in zip(own, objects, strict=True):
            Path(work, name).write_bytes(code)
        options = [f"--entry={entry}", *(f"--export={name}" for name in exported_data)]
        # The program comes first, so that its definitions win over the libraries'.
        inputs = [*own, *([start] if start_file else []), *archives]
        done = run_zig([*_LINK, *options, "-o", "program.wasm", *inputs], work)
        if done.returncode:
            raise PNaClError(_explain(done.stderr.decode(errors="replace")))
        wasm = Path(work, "program.wasm").read_bytes()
    _validate(wasm)
    return wasm


def _libraries(cxx: bool, notify: Callable[[str], None]) -> list[str]:
    """The start file, then the archives, in Zig's own cache. Their places are remembered."""
    driver = "c++" if cxx else "cc"
    package = str(require("ziglang").origin)
    installation = zlib.crc32(os.fsencode(f"{package} {os.stat(package).st_mtime_ns}"))
    record = Path(user_cache(), f"native-{driver}-{installation:08x}")
    with suppress(OSError):
        files = os.fsdecode(record.read_bytes()).split("\0")
        if len(files) > 1 and all(map(os.path.isfile, files)):
            return files
    notify(first_build_notice("c++" if cxx else "c"))
    files = library_files(driver)
    with suppress(OSError, PNaClError):  # without the record, the next link asks again
        record.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record, os.fsencode("\0".join(files)))
    return files


def _explain(log: str) -> str:
    problems = []
    if missing := dict.fromkeys(re.findall(r"undefined symbol: (.*)", log)):
        problems.append(
            f"neither the program nor the WASI libraries define {', '.join(missing)}; "
            "link the module that does"
        )
    for name, first, place, second in _MISMATCH.findall(log):
        ours, theirs = (first, second) if place.startswith(_OWN) else (second, first)
        problems.append(
            f"signature mismatch: the program has {name} as {ours}, and the WASI libraries as "
            f"{theirs}; declare it by including its header"
        )
    return "\n".join(problems) or f"the WebAssembly linker failed: {log.strip()}"


def _validate(wasm: bytes) -> None:
    import wasmtime

    try:
        wasmtime.Module.validate(wasmtime.Engine(), wasm)
    except wasmtime.WasmtimeError as error:
        raise PNaClError(f"the translation is not valid WebAssembly: {one_line(error)}") from None
