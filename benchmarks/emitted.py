"""The speed of lowered code, against native i64 and against Binaryen's i64 lowering."""

import re
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import wasmtime
from timing import PNACL, medians, row, run, seconds

from pnacl_build.toolchain.installation import zig_command

_COUNT = 3_000_000
_BINARYEN = ("--flatten", "--remove-non-js-ops", "--flatten", "--i64-to-i32-lowering", "-O3")


def _exports(path: Path) -> Callable[[str], int]:
    store = wasmtime.Store()
    linker, module = wasmtime.Linker(store.engine), wasmtime.Module.from_file(store.engine, path)
    linker.define_unknown_imports_as_traps(module)
    exports = linker.instantiate(store, module).exports(store)

    def call(name: str) -> int:
        function = exports[name]
        assert isinstance(function, wasmtime.Func)
        return int(function(store, _COUNT))

    return call


def report(source: Path, clang: str, wasm_opt: str, work: Path, rounds: int) -> None:
    # Binaryen's lowering needs code without the later WebAssembly features.
    compile = (clang, "--target=wasm32", "-mcpu=mvp", "-O2", "-w", "-ffreestanding")
    plain, lowered = work / "native.ll", work / "lowered.ll"
    run(*compile, "-S", "-emit-llvm", source, "-o", plain)
    run(*PNACL, "simplify", plain, "-o", lowered)
    names = re.findall(r"(?m)^define (?!internal)[^@]*@(\w+)", plain.read_text())
    for path in (plain, lowered):
        built = path.with_suffix(".o")
        run(*compile, "-Xclang", "-disable-llvm-passes", "-c", path, "-o", built)
        exports = (f"--export={name}" for name in names)
        run(
            *zig_command(),
            "wasm-ld",
            "--no-entry",
            *exports,
            built,
            "-o",
            path.with_suffix(".wasm"),
        )
    run(wasm_opt, *_BINARYEN, work / "native.wasm", "-o", work / "binaryen.wasm")
    calls = [_exports(work / f"{kind}.wasm") for kind in ("native", "lowered", "binaryen")]
    shares = []
    for name in names:
        expected = calls[0](name)
        if calls[1](name) != expected:
            raise SystemExit(f"the lowered {name} gives a wrong result")
        try:
            comparable = calls[2](name) == expected
        except (wasmtime.Trap, wasmtime.WasmtimeError):
            comparable = False
        timed = [seconds(partial(call, name)) for call in calls[: 2 + comparable]]
        native, ours, *theirs = medians(rounds, *timed)
        shares += [ours / time for time in theirs]
        other = f"{shares[-1]:.2f} of Binaryen's time" if theirs else "Binaryen's fails"
        row(f"Emitted code, `{name}`", f"{ours / native:.1f} times native i64; {other}")
    mean = statistics.geometric_mean(shares)
    row(f"Emitted code, geometric mean of {source.name}", f"{mean:.2f} of Binaryen's time")
