"""The `conformance` subcommand."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from pnacl_build.backend.conformance.report import Result, as_json, summary
from pnacl_build.backend.conformance.runner import find_failure, shell_back_end
from pnacl_build.backend.conformance.suite import PROGRAM_NAMES, WASM32, Machine, programs
from pnacl_build.ir.target import LACKS
from pnacl_build.plugins.options import unknown
from pnacl_build.support.errors import PNaClError


def conformance(arguments: Namespace, write: Callable[[str], object]) -> int:
    """`write` goes to standard output."""
    if "{}" not in arguments.run:
        raise PNaClError("the command needs {}, which stands for each program's path")
    _require_known("lack", arguments.without, LACKS)
    _require_known("program", arguments.only + arguments.skip, PROGRAM_NAMES)
    machine = Machine(
        arguments.int_bits,
        frozenset(arguments.without),
        arguments.single_threaded,
        arguments.source_triple or WASM32,
        arguments.setjmp,
    )
    results = [Result(program) for program in programs(machine, arguments.only)]
    if all(result.program.name in arguments.skip for result in results):
        raise PNaClError("these options leave no program to run")
    show = sys.stderr.write if arguments.json else write
    run, failed = shell_back_end(arguments.run, arguments.timeout), False
    folder = Path(arguments.dir or tempfile.mkdtemp(prefix="pnacl-conformance-")).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for result in results:
            name = result.program.name
            if name in arguments.skip:
                result.verdict = "skipped"
            elif arguments.keep_going or not failed:
                path = folder / f"{PROGRAM_NAMES.index(name):02}-{name}.pnacl.ll"
                result.failure = find_failure(result.program, machine, run, path)
                result.verdict = "failed" if result.failure else "passed"
                failed |= bool(result.failure)
                show(result.text())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PNaClError(f"cannot write: {error.strerror}", str(folder)) from None
    finally:
        if not (arguments.dir or failed):
            shutil.rmtree(folder, ignore_errors=True)
    show(summary(results))
    if arguments.json:
        write(as_json(results, machine))
    return int(failed)


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise PNaClError(unknown(kind, name, known))
