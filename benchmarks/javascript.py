"""The JavaScript example back end against Binaryen's wasm2js, in CPU time on Node.

    python benchmarks/javascript.py --binaryen DIR --zlib DIR [--kernels FILE.c]

Both start from the same IR. Binaryen's side has no later WebAssembly feature, since wasm2js cannot
translate those, and is optimised by `wasm2js -O3`. A time is that of the whole process.
"""

import argparse
import os
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

from timing import PNACL, medians, row, run

from pnacl_build.toolchain.installation import zig_command

HERE = Path(__file__).parent
TO_JS = HERE.parent / "examples" / "backend_js" / "to_js.js"
_ROUNDS_OF_A_KERNEL = 50_000_000
_KERNEL_MAIN = "unsigned {0}(unsigned);\nunsigned checksum(void) {{ return {0}({1}); }}\n"
MAIN = """#include <stdio.h>
unsigned checksum(void);
int main(void) { printf("%u\\n", checksum()); }
"""
_RUN_BINARYEN = 'import { checksum } from "./theirs.mjs";\nconsole.log(checksum() >>> 0);\n'


def _build(sources: list[Path], flags: list[str], binaryen: Path, work: Path) -> None:
    """Writes ours.js and run.mjs, each of which prints `checksum()`."""
    cc = (*zig_command(), "cc", "--target=wasm32-wasi", "-mcpu=mvp", "-O2", "-g0", "-w", *flags)
    (work / "main.c").write_text(MAIN)
    for source in (*sources, work / "main.c"):
        run(*cc, "-S", "-emit-llvm", source, "-o", work / f"{source.stem}.ll")
        run(*PNACL, "simplify", f"{source.stem}.ll", "-o", f"{source.stem}.pnacl", folder=work)
    modules = [f"{source.stem}.pnacl" for source in (*sources, work / "main.c")]
    run(*PNACL, "link", "--libc", "--single-threaded", *modules, "-o", "app.ll", folder=work)
    run(*PNACL, "dump", "--structure", "--image", 1024, "app.ll", "-o", "app.json", folder=work)
    run("sh", "-c", 'node "$0" <app.json >ours.js', TO_JS, folder=work)
    reactor = ("-mexec-model=reactor", "-Wl,--export=checksum", "-Xclang", "-disable-llvm-passes")
    run(*cc, *reactor, *(f"{source.stem}.ll" for source in sources), "-o", "app.wasm", folder=work)
    run(binaryen / "wasm2js", "-O3", "app.wasm", "-o", "theirs.mjs", folder=work)
    (work / "run.mjs").write_text(_RUN_BINARYEN)


def _cpu_seconds(script: Path, printed: set[str]) -> float:
    before = os.times()
    printed.add(run("node", script))
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def _compare(name: str, work: Path, rounds: int) -> float:
    printed: set[str] = set()
    timed = (partial(_cpu_seconds, work / script, printed) for script in ("ours.js", "run.mjs"))
    ours, theirs = medians(rounds, *timed)
    if len(printed) != 1 or "0\n" in printed:
        raise SystemExit(f"{name}: a result is wrong: {printed}")
    row(name, f"{ours / theirs:.2f} of wasm2js's time ({ours:.2f} s against {theirs:.2f} s)")
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--binaryen", type=Path, required=True, help="the folder of wasm2js")
    parser.add_argument("--zlib", type=Path, help="the folder of zlib's sources")
    parser.add_argument("--kernels", type=Path, help="C functions like `u32 f(u32 rounds)`")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        build = partial(_build, binaryen=options.binaryen.absolute(), work=work)
        if zlib := options.zlib and options.zlib.absolute():
            sources = [path for path in sorted(zlib.glob("*.c")) if not path.name.startswith("gz")]
            build([HERE.absolute() / "zlib_round_trip.c", *sources], [f"-I{zlib}"])
            _compare("zlib, deflate and inflate", work, options.rounds)
        if kernels := options.kernels and options.kernels.absolute():
            times = []
            for name in re.findall(r"(?m)^\w+ (\w+)\(\w+ \w+\) \{", kernels.read_text()):
                (work / "call.c").write_text(_KERNEL_MAIN.format(name, _ROUNDS_OF_A_KERNEL))
                build([work / "call.c", kernels], [])
                times.append(_compare(f"`{name}`", work, options.rounds))
            mean = statistics.geometric_mean(times)
            row(f"Geometric mean of {kernels.name}", f"{mean:.2f} of wasm2js's time")


if __name__ == "__main__":
    main()
