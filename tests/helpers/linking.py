"""Lowers, links and runs small programs, for the linker's tests."""

import tempfile
from functools import cache
from pathlib import Path

from wasm_programs import cc, execute, instantiate, translated

from pnacl_build import simplify
from pnacl_build.abi.files.reader import read_stable
from pnacl_build.link.linker import link

LAYOUT = "e-m:e-p:32:32-i64:64-i128:128-n32:64-S128"


def lower(name, source, int_bits):
    return simplify(source, name=name, int_bits=int_bits).encode()


@cache
def ir(source, name="a.ll", int_bits=32, triple="wasm32-unknown-wasi"):
    """A stable module, as `link` takes it, from LLVM IR."""
    header = f'target datalayout = "{LAYOUT}"\ntarget triple = "{triple}"\n'
    return name, lower(name, (header + source).encode(), int_bits)


def zig(name, source, *arguments):
    """What the C compiler makes of `source`."""
    with tempfile.TemporaryDirectory() as work:
        Path(work, name).write_text(source)
        driver = "c++" if name.endswith(".cpp") else "cc"
        cc(work, "-fno-exceptions", *arguments, name, "-o", "out", driver=driver)
        return Path(work, "out").read_bytes()


@cache
def c(source, name="a.c", int_bits=32, flags=("-O1",)):
    """A stable module from C, or from C++ if the name says so."""
    return name, lower(name, zig(name, source, *flags, "-S", "-emit-llvm"), int_bits)


def symbols(program):
    return read_stable("program", program.encode()).symbols


def exported(program):
    read = read_stable("program", program.encode())
    return {ref for ref, s in read.symbols.items() if s.defined and read.linkage(s) != "internal"}


def imported(program):
    return {ref for ref, s in symbols(program).items() if not s.defined and "@llvm." not in ref}


def run_wasm(wasm, *arguments):
    """The exit status, or TRAP, and the output."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        return execute(wasm, Path(work), *arguments)


def run(program, *arguments):
    return run_wasm(translated(program), *arguments)


def status(*modules, **options):
    """The exit status of the program that `modules` link to."""
    return run(link(modules, **options))[0]


def functions(program):
    """Calls the exports of a program that has no entry point: `call("name", 1, 2)`."""
    store, exports = instantiate(translated(program))
    return lambda name, *arguments: exports[name](store, *arguments)
