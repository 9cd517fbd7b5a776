"""Lowers, links, translates and runs each C program of a folder, beside its unlowered build.

  pass      the module and the program are stable, and it prints the same and exits with status 0
  skip      the unlowered program does not build, fails or runs too long; it is not counted
  refused   a step ended with a message
  unstable  the module or the program breaks the stable form
  wrong     it fails, prints something else, or does not end
  crash     a step raised something other than a PNaClError

The status is 0 only if every program that counts passes.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import wasmtime

import pnacl_build
from pnacl_build.engine.verification import VERIFY_ALL
from pnacl_build.toolchain.installation import zig_command

ZIG_CC = [*zig_command(), "cc", "--target=wasm32-wasi"]
# The suites are written in old C, which today's clang refuses unless it is told otherwise.
OLD_C = shlex.split(
    "-w -std=gnu89 -g0 -fno-sanitize=all -Wno-int-conversion -Wno-incompatible-pointer-types "
    "-Wno-incompatible-function-pointer-types -Wno-return-mismatch -Wno-date-time"
)
# Time is counted in wasmtime's fuel, about one unit to an instruction, so that a busy machine
# changes no verdict. Arithmetic in software can make a lowered program far slower than its twin.
UNLOWERED_FUEL = 2 * 10**10
LOWERED_FUEL, LOWERED_SLOWDOWN = 10**10, 300


class Verdict(Exception):
    """Ends one program's trial. The arguments are the verdict and its reason."""


class Outcome(NamedTuple):
    failure: str  # empty after an exit with status 0
    output: str
    fuel: int


@cache
def wasi() -> tuple[wasmtime.Engine, wasmtime.Linker]:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.cranelift_opt_level = "none"  # most programs take longer to compile than to run
    config.parallel_compilation = False
    engine = wasmtime.Engine(config)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    return engine, linker


def execute(wasm: bytes, fuel: int, scratch: Path) -> Outcome:
    engine, linker = wasi()
    system, printed = wasmtime.WasiConfig(), scratch / "printed"
    system.argv = ["program"]
    system.stdout_file = str(printed)
    with wasmtime.Store(engine) as store:
        store.set_wasi(system)
        store.set_fuel(fuel)
        failure = ""
        try:
            with wasmtime.Module(engine, wasm) as module:
                linker.instantiate(store, module).exports(store)["_start"](store)
        except wasmtime.ExitTrap as ended:
            failure = f"exit status {ended.code}" if ended.code else ""
        except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
            failure = str(trap).strip().splitlines()[-1]
        used = fuel - store.get_fuel()
    return Outcome(failure, printed.read_bytes().decode("latin-1"), used)


def failure_of(*command: object, folder: Path | None = None) -> str:
    done = subprocess.run([*map(str, command)], cwd=folder, capture_output=True)
    said = (done.stderr or done.stdout).decode(errors="replace")
    return f"exit status {done.returncode}: {said[:300]}" if done.returncode else ""


def build_unlowered(source: Path, compiler: list[str], scratch: Path) -> tuple[str, Outcome]:
    """The program's IR, and what it does when the compiler's own back end builds it."""
    ir, plain, wasm = (scratch / f"program.{suffix}" for suffix in ("ll", "o", "wasm"))
    # A dependency file keeps Zig from using, and from filling, its cache.
    uncached = [*compiler, "-MD", "-MF", scratch / "program.d", "-c", source.name]
    if failure := (
        failure_of(*uncached, "-Xclang", "-emit-llvm", "-o", ir, folder=source.parent)
        or failure_of(*uncached, "-o", plain, folder=source.parent)
        or failure_of(*ZIG_CC, "-O2", "-s", plain, "-o", wasm)
    ):
        return "", Outcome(failure, "", 0)
    return ir.read_text("latin-1"), execute(wasm.read_bytes(), UNLOWERED_FUEL, scratch)


def unlowered(source: Path, options: argparse.Namespace, scratch: Path) -> tuple[bytes, Outcome]:
    key = repr((options.identity, source.name, source.read_bytes()))
    kept = options.work / f"{source.stem}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    if not kept.exists():
        made = scratch / kept.name
        made.write_text(json.dumps(build_unlowered(source, options.compiler, scratch)))
        made.replace(kept)  # whole or absent, so that runs can share the folder
    ir, outcome = json.loads(kept.read_text())
    return ir.encode("latin-1"), Outcome(*outcome)


def require_stable(text: str, program: bool, checkers: list[list[str]], scratch: Path) -> None:
    if violations := pnacl_build.check(text, program=program):
        raise Verdict("unstable", str(violations[0]))
    for checker in checkers:
        (scratch / "stable.ll").write_text(text, "utf-8")
        if failure := failure_of(*checker, scratch / "stable.ll"):
            raise Verdict("unstable", failure)


def try_program(source: Path, options: argparse.Namespace, scratch: Path) -> None:
    ir, expected = unlowered(source, options, scratch)
    if expected.failure:
        raise Verdict("skip", expected.failure)
    module = pnacl_build.simplify(ir, name=source.name, **dict(options.simplify))
    require_stable(module, False, options.checker, scratch)
    program = pnacl_build.link_modules({source.name: module}, **dict(options.link))
    require_stable(program, True, options.checker, scratch)
    fuel = LOWERED_FUEL + LOWERED_SLOWDOWN * expected.fuel
    found = execute(pnacl_build.translate(program, name=source.name), fuel, scratch)
    if found.failure or found.output != expected.output:
        raise Verdict("wrong", found.failure or "it prints something else")


def trial(options: argparse.Namespace, source: Path) -> tuple[str, str]:
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        try:
            try_program(source, options, Path(scratch))
        except Verdict as verdict:
            return verdict.args
        except pnacl_build.PNaClError as error:
            return "refused", str(error)
        except Exception:
            return "crash", traceback.format_exc(limit=-2)
    return "pass", ""


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    return name.replace("-", "_"), value if equals else True


def share(text: str) -> slice:
    first, step = map(int, text.split("/"))
    if not 0 <= first < step:
        raise ValueError(text)
    return slice(first, None, step)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("programs", type=Path, nargs="+", help="C files, or folders of them")
    add("--work", type=Path, help="keep each program's IR and unlowered outcome here")
    add("-j", "--jobs", type=int, help="default: all cores")
    add("--slice", type=share, default="0/1", metavar="K/N", help="every Nth, from the Kth")
    add("--omit", nargs="+", action="extend", default=[], metavar="NAME.c")
    add("--cc", type=shlex.split, default=ZIG_CC, help="a clang for wasm32 (default: zig cc)")
    add("--cflags", type=shlex.split, default="-O2", help="write --cflags=-O0 (default: -O2)")
    passed_on = {"type": setting, "action": "append", "default": [], "metavar": "NAME[=VALUE]"}
    add("--simplify", help="an option of pnacl_build.simplify, such as int_bits=64", **passed_on)
    add("--link", help="an option of pnacl_build.link_modules, such as libc", **passed_on)
    another = "another command that must accept each stable file"
    add("--checker", type=shlex.split, action="append", default=[], help=another)
    add("-v", "--verbose", action="store_true", help="list the programs that pass or are skipped")
    options = parser.parse_args()
    if missing := [str(path) for path in options.programs if not path.exists()]:
        parser.error(f"cannot find {', '.join(missing)}")
    options.compiler = [*options.cc, *OLD_C, *options.cflags]
    try:
        version = subprocess.check_output([*options.cc, "--version"]).splitlines()[0]
    except (OSError, subprocess.CalledProcessError) as error:
        parser.error(f"cannot run the compiler: {error}")
    options.identity = (version, os.path.basename(options.cc[0]), options.compiler[1:])
    return options


def main() -> int:
    os.environ[VERIFY_ALL] = "1"
    options = arguments()
    listed = [sorted(path.glob("*.c")) if path.is_dir() else [path] for path in options.programs]
    sources = [file for files in listed for file in files][options.slice]
    sources = [source for source in sources if source.name not in options.omit]
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary, ProcessPoolExecutor(options.jobs) as pool:
        options.work = Path(options.work or temporary).resolve()
        options.work.mkdir(parents=True, exist_ok=True)
        verdicts = pool.map(partial(trial, options), sources)
        for source, (verdict, reason) in zip(sources, verdicts, strict=True):
            tally[verdict] += 1
            if options.verbose or verdict not in ("pass", "skip"):
                print(f"{verdict:8} {source.name} {' '.join(reason.split())}", flush=True)
    counted = len(sources) - tally["skip"]
    others = "".join(f"; {verdict}: {n}" for verdict, n in tally.items() if verdict != "pass")
    print(f"{tally['pass']:,} of {counted:,} pass{others}")
    return 0 if tally["pass"] == counted > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
