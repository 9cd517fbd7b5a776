"""What each lack and each level of `link --optimize` costs, in size and in time.

    python benchmarks/machines.py ZLIB_SOURCES LUA_SOURCES

Programs are closed and single-threaded. Size is in instructions. Running time is the CPU time of
the program on wasmtime.
With Node, zlib also runs on the JavaScript example, made to trap on a misaligned access.
"""

import sys
import tempfile
from pathlib import Path
from shutil import which
from typing import Any

from javascript import MAIN as ZLIB_MAIN
from javascript import TO_JS
from timing import PNACL, row, run
from unwinding import CC, FLAGS, MAIN, instructions, running

import pnacl_build
from pnacl_build.ir.target import LACKS

HERE = Path(__file__).parent
CHOICES: dict[str, dict[str, Any]] = {
    "None": {},
    **{f"`--without {lack}`": {"without": lack} for lack in LACKS},
    "`--without unaligned`, given only to `link`": {"without": "unaligned", "late": True},
    "All eight": {"without": LACKS},
    "`--optimize 2`": {"optimize": "2"},
    "`--optimize s`": {"optimize": "s"},
}
_HELLO = '#include <stdio.h>\nint main(int n, char **v) { printf("hello %d", n); }'
_PACKED = """#include <stdio.h>
struct __attribute__((packed, aligned(4))) { char tag; int value; } record = {0, 77};
int main(void) { printf("%d\\n", record.value); }
"""
_STRICT = """
for (const [kind, size] of [["Uint16", 2], ["Int32", 4], ["Float64", 8]])
  for (const name of ["get" + kind, "set" + kind]) {
    const plain = DataView.prototype[name];
    DataView.prototype[name] = function (at, ...rest) {
      if (at % size) throw new Error(`misaligned ${name} at ${at}`);
      return plain.call(this, at, ...rest);
    };
  }
"""


def compiled(main: str, sources: list[Path], folder: Path, work: Path) -> list[bytes]:
    (work / "main.c").write_text(main)
    texts = []
    for source in (work / "main.c", *sources):
        run(*CC, *FLAGS, f"-I{folder}", "-S", "-emit-llvm", source, "-o", work / "out.ll")
        texts.append((work / "out.ll").read_bytes())
    return texts


def linked(texts: list[bytes], without: Any = (), late: bool = False, **options: Any) -> str:
    modules = [pnacl_build.simplify(text, without=() if late else without) for text in texts]
    options |= {"libc": True, "single_threaded": True, "without": without}
    return pnacl_build.link_modules(modules, **options)


def on_a_strict_machine(program: str, work: Path) -> str:
    (work / "app.ll").write_text(program)
    (work / "strict.js").write_text(_STRICT)
    run(*PNACL, "dump", "--structure", "--image", 1024, "app.ll", "-o", "app.json", folder=work)
    run("sh", "-c", 'node "$0" <app.json >app.js', TO_JS, folder=work)
    report = 'node -r ./strict.js app.js 2>&1 | grep -o -m1 -E "^[0-9]+$|misaligned.*"'
    return run("sh", "-c", report, folder=work).strip()


def measure(zlib: Path, lua: Path, work: Path) -> None:
    library = [path for path in sorted(zlib.glob("*.c")) if not path.name.startswith("gz")]
    interpreter = [p for p in sorted(lua.glob("l*.c")) if p.stem not in ("lua", "luac", "ltests")]
    programs = [
        compiled(_HELLO, [], work, work),
        compiled(ZLIB_MAIN, [HERE / "zlib_round_trip.c", *library], zlib, work),
        compiled(MAIN, interpreter, lua, work),
    ]
    row("Options", "hello, size | zlib, size | Lua, size | zlib, time | Lua, time")
    first: list[float] = []
    for name, options in CHOICES.items():
        results = [linked(texts, **options) for texts in programs]
        figures: list[float] = [instructions(program, work) for program in results]
        timers = [running(pnacl_build.translate(program)) for program in results[1:]]
        figures += [min(timer(), timer()) for timer in timers]
        shown = [f"{n:,}" if isinstance(n, int) else f"{n:.2f} s" for n in figures]
        if first:
            shown = [f"{figure / base:.2f}" for figure, base in zip(figures, first, strict=True)]
        first = first or figures
        row(name, " | ".join(shown))
    strict = {"zlib": programs[1], "A packed struct": compiled(_PACKED, [], work, work)}
    for name, texts in strict.items() if which("node") else ():
        outcomes = [on_a_strict_machine(linked(texts, lack), work) for lack in ("", "unaligned")]
        row(f"{name} on a strict machine: as it is, and without unaligned", " | ".join(outcomes))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure(*(Path(word).resolve() for word in sys.argv[1:]), Path(folder))
