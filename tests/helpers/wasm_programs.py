"""Builds one source twice, lowered and not, and runs both as WebAssembly."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import wasmtime

import pnacl_build
from pnacl_build.link.linker import link
from pnacl_build.toolchain.installation import zig_command
from pnacl_build.translator.translate import translate

WASM32 = """\
target datalayout = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"
target triple = "wasm32-unknown-wasip1"
"""
TRAP = "trap"


class Outcome(NamedTuple):
    status: int | str
    output: str


def zig(folder, *arguments):
    done = subprocess.run(
        [*zig_command(), *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def cc(folder, *arguments, driver="cc"):
    zig(folder, driver, "--target=wasm32-wasi", "-w", "-g0", "-fno-sanitize=all", *arguments)


class Source:
    """One file of C, C++ or IR in a test's folder."""

    def __init__(self, folder: Path, text: str, *flags: str, name="source.c"):
        self.folder, self.path, self.flags = folder, folder / name, flags or ("-O2",)
        self.driver = "c++" if name.endswith(".cpp") else "cc"
        self.path.write_text(text, encoding="utf-8")

    def ir(self):
        if self.path.suffix != ".ll":
            arguments = [*self.flags, "-S", "-emit-llvm", self.path, "-o"]
            cc(self.folder, *arguments, self.path.with_suffix(".ll"), driver=self.driver)
        return self.path.with_suffix(".ll").read_text(encoding="utf-8")

    def module(self, int_bits=32):
        return pnacl_build.simplify(self.ir(), int_bits=int_bits)

    def program(self, int_bits=32, **options):
        return link([(self.path.name, self.module(int_bits).encode())], **options)

    def lowered(self, int_bits=32, **options):
        return translated(self.program(int_bits, **options))

    def unlowered(self):
        cc(self.folder, *self.flags, "-c", self.path, "-o", "plain.o", driver=self.driver)
        # With other flags than the translator's, Zig would build its libraries a second time.
        zig(self.folder, self.driver, "--target=wasm32-wasi", "-O2", "plain.o", "-o", "plain.wasm")
        return (self.folder / "plain.wasm").read_bytes()

    def agreed(self, *arguments, int_bits=32, **options):
        """What both builds do, which must be the same."""
        expected = execute(self.unlowered(), self.folder, *arguments)
        actual = execute(self.lowered(int_bits, **options), self.folder, *arguments)
        assert actual == expected, f"lowered: {actual}, unlowered: {expected}"
        return expected


def translated(program):
    return translate(program.encode(), "program.ll", notify=print)


def instantiate(wasm, system=None, host=()):
    """The store and the exports. `host` has (module, name, type, callable) for other imports."""
    engine = wasmtime.Engine()
    store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
    store.set_wasi(system or wasmtime.WasiConfig())
    linker.define_wasi()
    for definition in host:
        linker.define_func(*definition)
    return store, linker.instantiate(store, wasmtime.Module(engine, wasm)).exports(store)


def execute(wasm, folder, *arguments):
    system = wasmtime.WasiConfig()
    system.argv = ["program", *arguments]
    system.env = [("COLOUR", "teal")]
    system.stdout_file = str(folder / "stdout")
    system.preopen_dir(str(folder), ".")
    store, exports = instantiate(wasm, system)
    status = 0
    try:
        exports["_start"](store)
    except wasmtime.ExitTrap as done:
        status = done.code
    except wasmtime.Trap:
        status = TRAP
    return Outcome(status, (folder / "stdout").read_text(encoding="utf-8"))
