"""Stable modules to one stable program."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence

from pnacl_build.abi.notes import Notes
from pnacl_build.ir.text import NAME, global_ref
from pnacl_build.link import threads
from pnacl_build.link.archive import MAGIC, Archive
from pnacl_build.link.imports import require_allowed
from pnacl_build.link.merge import Merger
from pnacl_build.link.reach import Reach
from pnacl_build.link.roots import RootFinder, Roots
from pnacl_build.link.symbols import StableFile, Symbol, read_module
from pnacl_build.link.table import Library, SymbolTable, is_wasm32
from pnacl_build.link.thunks import Thunks
from pnacl_build.link.validation import require_stable
from pnacl_build.support.errors import PNaClError

_LABEL = re.compile(rf"\s*{NAME}: *\n", re.ASCII)


def link(
    modules: Sequence[tuple[str, bytes]],
    *,
    exports: Iterable[str] = (),
    entry: str | None = None,
    libraries: Sequence[tuple[str, bytes]] = (),
    libc: bool = False,
    allow_imports: Iterable[str] | None = None,
    single_threaded: bool = False,
    jobs: int = 1,
    notify: Callable[[str], None] = lambda message: print(message, file=sys.stderr),
) -> str:
    """Each module or library is a file's name and contents. `notify` hears of a long wait."""
    inputs = [file for file in modules if not file[1].startswith(MAGIC)]
    if not inputs:
        raise PNaClError("there is nothing to link; give at least one module beside the libraries")
    parsed = [read_module(*file) for file in inputs]
    packed = [*(file for file in modules if file[1].startswith(MAGIC)), *libraries]
    archives = [Archive(*file) for file in packed]
    table, runtime = _closed(parsed[0], notify) if libc else (SymbolTable(), ())
    for module in parsed:
        table.add(module)
    finder = RootFinder(table, archives, runtime)
    roots = finder.find(global_ref(entry) if entry else None, [*map(global_ref, exports)])
    thunks = Thunks(table)
    reach = Reach(table, thunks, roots.bindings)
    merger = Merger(table, reach, roots.exports)
    program = merger.program(_notes(parsed, roots, merger.names), thunks.imported_callees)
    _construct_first(program, roots, merger.names)
    if allow_imports is not None:
        require_allowed(program, reach, list(allow_imports))
    if single_threaded:
        threads.make_single_threaded(program)
    else:
        threads.lay_out_thread_locals(program)
    text = program.text()
    pulled = [member for each in archives for member in each.modules if member in table.modules]
    require_stable(text, [*parsed, *pulled], reach.live, jobs)
    return text


def _closed(
    first: StableFile, notify: Callable[[str], None]
) -> tuple[SymbolTable, Sequence[Library]]:
    """A table for a closed program, and the libraries that close it."""
    from pnacl_build.link.libc import Runtime, call_for_remainders

    if not is_wasm32(first.notes.triple):
        raise PNaClError(
            f"the C library is for wasm32, and this module was compiled for "
            f"{first.notes.triple or 'no target'}; compile it with --target=wasm32-wasi, or link "
            "without --libc (PNACL_LIBC)",
            first.name,
        )
    runtime = [Runtime(language, first.notes.int_bits, notify) for language in ("c", "c++")]
    return SymbolTable(call_for_remainders), runtime


def _notes(modules: Sequence[StableFile], roots: Roots, names: Mapping[Symbol, str]) -> Notes:
    first = modules[0].notes
    return Notes(
        first.triple,
        first.int_bits,
        "program",
        plugin_passes=[*dict.fromkeys(name for m in modules for name in m.notes.plugin_passes)],
        keep=[*dict.fromkeys(names[kept.symbol] for kept in roots.kept if kept.symbol)],
        wasm_exports=roots.wasm_exports,
        entry=roots.entry,
    )


def _construct_first(program: StableFile, roots: Roots, names: Mapping[Symbol, str]) -> None:
    """A host may call an export without the entry point, so each one sees to the constructors."""
    if roots.construct and roots.construct.symbol:
        call = f"  call void {names[roots.construct.symbol]}()\n"
        for ref in roots.constructing:
            function = program.symbols[ref]
            body = function.body or ""
            start = label.end() if (label := _LABEL.match(body)) else 0
            function.body = body[:start] + call + body[start:]
