"""Runs a WASI command on wasmtime."""

import sys
from collections.abc import Iterable

from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import require

TRAPPED = 134  # what a shell reports for a native program that aborts


class _ExitError(Exception):
    """Unwinds the program when it exits. Its argument is the status."""


def run(wasm: bytes, args: Iterable[str], directories: Iterable[str] = ()) -> int:
    """The exit status of `wasm`, run on this process's standard streams.

    `args` starts with the program's own name. The program sees no environment variable,
    and no file but those under `directories`, each by the name given here.
    """
    require("wasmtime")
    import wasmtime

    system = wasmtime.WasiConfig()
    try:
        system.argv = list(args)
    except UnicodeEncodeError as error:
        raise PNaClError(f"WASI takes only UTF-8 arguments, not {error.object!r}") from None
    system.inherit_stdin()
    system.inherit_stdout()
    system.inherit_stderr()
    for directory in directories:
        try:
            system.preopen_dir(directory, directory)
        except (wasmtime.WasmtimeError, UnicodeEncodeError):
            raise PNaClError("cannot open this directory for the program", directory) from None

    engine = wasmtime.Engine()
    store = wasmtime.Store(engine)
    store.set_wasi(system)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    linker.allow_shadowing = True  # wasmtime's own exit refuses a status above 125
    takes_status = wasmtime.FuncType([wasmtime.ValType.i32()], [])
    linker.define_func("wasi_snapshot_preview1", "proc_exit", takes_status, _exit)
    try:
        exports = linker.instantiate(store, wasmtime.Module(engine, wasm)).exports(store)
    except (wasmtime.WasmtimeError, wasmtime.Trap) as error:
        raise PNaClError(f"not a WASI module that can run: {one_line(error)}") from None
    start = exports.get("_start")
    if not isinstance(start, wasmtime.Func):
        raise PNaClError("this module has no entry point: it only exports functions to a host")
    try:
        start(store)
    except _ExitError as done:
        return int(done.args[0])
    except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
        print(trap, file=sys.stderr)
        return TRAPPED
    return 0


def _exit(status: int) -> None:
    raise _ExitError(status)


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())
