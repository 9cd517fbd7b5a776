"""What unwinding by returning costs Lua, against WebAssembly's own exceptions.

usage: unwinding.py LUA_SOURCES
"""

import sys
import tempfile
from pathlib import Path
from time import thread_time

import wasmtime
from timing import Timed, ratio, row, run

import pnacl_build

HERE = Path(__file__).parent
CC = (sys.executable, "-m", "ziglang", "cc", "--target=wasm32-wasi", "-O2", "-w", "-g0")
FLAGS = (
    "-fno-sanitize=all", "-D__wasm_exception_handling__", "-Dl_signalT=int",
    "-DLUA_TMPNAMBUFSIZE=32", "-Dlua_tmpnam(buffer,error)=(error=1)",
    "-D_WASI_EMULATED_PROCESS_CLOCKS", "-D_WASI_EMULATED_SIGNAL",
)  # fmt: skip
NATIVE = (
    "-mexception-handling", "-mllvm", "-wasm-enable-sjlj", "-mllvm", "-wasm-use-legacy-eh=false",
)  # fmt: skip
NO_JUMPS = ("-DLUAI_THROW(L,c)=abort()", "-DLUAI_TRY(L,c,a)={a}", "-Dluai_jmpbuf=int")
TAG = ".tagtype __c_longjmp i32\n.globl __c_longjmp\n__c_longjmp:\n"
MAIN = """
#include <stdio.h>
#include <time.h>
#include "lauxlib.h"
#include "lualib.h"
FILE *tmpfile(void) { return NULL; }
int system(const char *command) { return -1; }
clock_t clock(void) { return 0; }
int main(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  return luaL_dofile(state, "mixed.lua");
}
"""


def lowered(sources: list[Path], work: Path, *flags: str) -> str:
    modules = {}
    for source in sources:
        run(*CC, *FLAGS, *flags, "-S", "-emit-llvm", source, "-o", work / "out.ll")
        modules[source.name] = pnacl_build.simplify((work / "out.ll").read_bytes(), int_bits=64)
    return pnacl_build.link_modules(modules, libc=True, single_threaded=True)


def instructions(program: str, work: Path) -> int:
    (work / "program.ll").write_text(program)
    functions = pnacl_build.load(work / "program.ll").functions.values()
    return sum(len(block.instructions) for function in functions for block in function.blocks)


def running(wasm: bytes) -> Timed:
    """The CPU time of the script alone."""
    config = wasmtime.Config()
    config.wasm_exceptions = True
    engine = wasmtime.Engine(config)
    module, linker = wasmtime.Module(engine, wasm), wasmtime.Linker(engine)
    linker.define_wasi()

    def once() -> float:
        store, system = wasmtime.Store(engine), wasmtime.WasiConfig()
        system.preopen_dir(str(HERE), ".")
        store.set_wasi(system)
        main = linker.instantiate(store, module).exports(store)["_start"]
        start = thread_time()
        main(store)  # raises if the script fails
        return thread_time() - start

    return once


def measure(lua: Path, work: Path) -> None:
    (work / "main.c").write_text(MAIN)
    (work / "tag.s").write_text(TAG)
    sources = [p for p in sorted(lua.glob("l*.c")) if p.stem not in ("lua", "luac", "ltests")]
    sources.append(work / "main.c")
    run(*CC, *FLAGS, *NATIVE, f"-I{lua}", *sources, work / "tag.s", "-o", work / "native.wasm")
    ours, without = (lowered(sources, work, f"-I{lua}", *flags) for flags in ((), NO_JUMPS))
    script = running(pnacl_build.translate(ours))
    ratio("Time, against unlowered", 7, script, running((work / "native.wasm").read_bytes()), "x")
    ratio("Time, against no longjmp", 7, script, running(pnacl_build.translate(without)), "x")
    row("Instructions", f"{instructions(ours, work)} against {instructions(without, work)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(sys.argv[1]).resolve(), Path(folder))
