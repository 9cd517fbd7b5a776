"""What each subcommand does. Each imports only the part of the package that it needs."""

from __future__ import annotations

import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pnacl_build import api
from pnacl_build.link.resolution import library_names
from pnacl_build.plugins.options import Options
from pnacl_build.support import workers
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import read_input, write_atomically, write_beside
from pnacl_build.support.worker_loop import tune_collector

_WASM_MAGIC = b"\0asm"
_STANDARD_INPUT, _STANDARD_OUTPUT, _STANDARD_ERROR = 0, 1, 2


def execute(arguments: Namespace) -> int:
    tune_collector()
    gc.enable()
    # As an exception, it ends the programs that were started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _refuse_to_overwrite_an_input(arguments)
    arguments.side_outputs = {}
    outcome = _COMMANDS[arguments.command](arguments)
    if isinstance(outcome, int):
        return outcome
    _write_side_outputs(arguments)
    _write(arguments.output, outcome)
    return 0


def _simplify(arguments: Namespace) -> str:
    name, data = _read(arguments.input)
    workers.start_for(len(data), arguments.jobs, forking=True)
    gc.disable()  # the process ends with this job

    from pathlib import Path

    from pnacl_build.engine.fronts import lower_with_options
    from pnacl_build.support.progress import progress_line

    options = {"plugins": arguments.plugin, **arguments.options}
    cache = Path(arguments.cache) if arguments.cache else None
    with progress_line(name) as progress:
        return lower_with_options(
            data,
            options,
            name=name,
            jobs=arguments.jobs,
            cache=cache,
            progress=progress,
            outputs=arguments.side_outputs,
        )


def _check(arguments: Namespace) -> int:
    status = 0
    for name, data in map(_read, arguments.inputs):
        with _about(name):
            found = api.check(
                data, program=arguments.program, plugins=arguments.plugin, **arguments.options
            )
        for each in found:
            print(f"{name}:{each.line}: {each.rule}: {each.message}", file=sys.stderr)
            status = 1
    return status


def _link(arguments: Namespace) -> str:
    from pathlib import Path

    from pnacl_build.link.fronts import link_with_options

    options = {"plugins": arguments.plugin, **arguments.options}
    modules, libraries = [*map(_read, arguments.inputs)], [*map(_read, _libraries(arguments))]
    cache = Path(arguments.cache) if arguments.cache else None
    return link_with_options(
        modules, libraries, options, arguments.jobs, cache, arguments.side_outputs
    )


def _libraries(arguments: Namespace) -> list[str]:
    found = []
    for library in arguments.libraries:
        paths = (os.path.join(d, library_names.file_name(library)) for d in arguments.library_path)
        if path := next(filter(os.path.isfile, paths), None):
            found.append(path)
        elif library not in library_names.PART_OF_THE_RUNTIME:
            raise library_names.not_found(library, arguments.library_path)
    return found


def _library(arguments: Namespace) -> bytes:
    from pnacl_build.link.resolution.archive import make_archive

    return make_archive([*map(_read, arguments.inputs)])


def _translate(arguments: Namespace) -> bytes:
    return _translated(*_read(arguments.input), arguments.jobs)


def _translated(name: str, data: bytes, jobs: int) -> bytes:
    workers.start_for(len(data), jobs)
    return api.translate(data, name=name, jobs=jobs)


def _run(arguments: Namespace) -> int:
    from pnacl_build.toolchain.runner import run

    name, data = _read(arguments.input)
    wasm = data if data.startswith(_WASM_MAGIC) else _translated(name, data, arguments.jobs)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # a handler in Python would wait for the program
    with _about(name):
        return run(wasm, [name, *arguments.arguments], arguments.dir)


def _passes(arguments: Namespace) -> str:
    from pnacl_build.plugins.registry import BUILT_IN
    from pnacl_build.plugins.resolve import resolve

    pipeline = resolve(Options.of(arguments.plugin, **arguments.options))
    passes = [each for each in pipeline.passes if each.lack in (None, *pipeline.without)]
    rows = [(p.name, pipeline.providers.get(p.name, BUILT_IN), p.purpose) for p in passes]
    first, second = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    return "".join(f"{name:{first}}  {owner:{second}}  {why}\n" for name, owner, why in rows)


def _inspect(arguments: Namespace) -> str:
    import json

    name, data = _read(arguments.input)
    with _about(name):
        sections = api.inspect(data)
    if arguments.json:
        return json.dumps(sections, indent=2) + "\n"
    return "".join(
        f"{title} ({len(uses)})\n" + "".join(f"{n:9}  {item}\n" for item, n in uses.items())
        for title, uses in sections.items()
    )


def _dump(arguments: Namespace) -> str:
    from pnacl_build.backend.dump import to_json
    from pnacl_build.backend.kit import Forms, equip
    from pnacl_build.backend.load import read

    name, data = _read(arguments.input)
    forms = {key: value for key, value in vars(arguments).items() if key in Forms.__annotations__}
    with _about(name):
        return to_json(equip(read(name, data, "positions" in arguments), **forms))


def _conformance(arguments: Namespace) -> int:
    from pnacl_build.cli.conformance import conformance

    return conformance(arguments, lambda text: _write("-", text))


_COMMANDS: dict[str, Callable[[Namespace], str | bytes | int]] = {
    "simplify": _simplify,
    "check": _check,
    "link": _link,
    "library": _library,
    "translate": _translate,
    "run": _run,
    "passes": _passes,
    "inspect": _inspect,
    "dump": _dump,
    "conformance": _conformance,
}


def _read(path: str) -> tuple[str, bytes]:
    if path != "-":
        return path, read_input(path)
    if not sys.stdin:
        raise PNaClError("cannot read: it is closed", "<stdin>")
    return "<stdin>", sys.stdin.buffer.read()


def _write_side_outputs(arguments: Namespace) -> None:
    for suffix in arguments.side_outputs:
        if not arguments.output or arguments.output == "-":
            raise PNaClError(
                f"a plugin writes a {suffix} file beside the output; name that with -o"
            )
        _refuse_to_overwrite_an_input(
            Namespace(**vars(arguments) | {"output": arguments.output + suffix})
        )
    write_beside(arguments.output, arguments.side_outputs)


def _write(path: str | None, content: str | bytes) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    descriptor = _STANDARD_OUTPUT
    if path and path != "-":
        # A file that the shell has opened, as for /dev/stderr, is written to and never replaced.
        streams = [n for n in (_STANDARD_OUTPUT, _STANDARD_ERROR) if _same_file(path, n)]
        if not streams:
            write_atomically(path, data)
            return
        descriptor = streams[0]
    try:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PNaClError(f"cannot write: {error.strerror}", "<stdout>") from None


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except PNaClError as error:
        error.file = error.file or name
        raise


def _refuse_to_overwrite_an_input(arguments: Namespace) -> None:
    output = arguments.output
    if output in (None, "-") or not os.path.isfile(output):
        return
    given = vars(arguments)
    inputs = [*given.get("inputs", ()), *given.get("plugin", ()), given.get("input", "")]
    with suppress(PNaClError):
        inputs += _libraries(arguments) if arguments.command == "link" else ()
    if any(_same_file(output, _STANDARD_INPUT if path == "-" else path) for path in inputs):
        raise PNaClError("the output would overwrite this input; choose another name", output)


def _same_file(path: str, other: str | int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.stat(other))
    except OSError:
        return False
