"""Decides what a program shows to the outside: its entry point and its exports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable, suffixed
from pnacl_build.link.glue.startup import CALL_CTORS, CALL_DTORS, GET_ENVIRON, Startup, as_function
from pnacl_build.link.glue.thread_exit import thread_exit
from pnacl_build.link.resolution.replaceable import ALLOCATORS, is_used_by_libraries
from pnacl_build.link.resolution.table import Binding, Library, SymbolTable
from pnacl_build.support.errors import PNaClError

MAINS = ("@__main_argc_argv", "@main", "@__main_void", "@__original_main")
_START = "@_start"
_EXIT_HANDLERS = ("@atexit", "@__cxa_atexit")
_PAGE_BYTES = 65536
_SECTION_BOUND = re.compile(r"@__(?:start|stop)_(\w+)")


@dataclass
class Roots:
    entry: str | None = None
    names: dict[Symbol, str] = field(default_factory=dict)  # of all that must have a certain one
    exports: set[str] = field(default_factory=set)  # with the entry point
    wasm_exports: dict[str, str] = field(default_factory=dict)
    construct: Binding | None = None  # runs the constructors, if exports have to
    constructing: list[str] = field(default_factory=list)  # those exports
    kept: list[Binding] = field(default_factory=list)
    sections: dict[str, list[Binding]] = field(default_factory=dict)  # whose bounds are used
    bindings: list[Binding] = field(default_factory=list)  # of all the above


class RootFinder:
    """Completes the table on the way, because each root may pull members from the libraries."""

    def __init__(
        self, table: SymbolTable, own: Sequence[Library], runtime: Sequence[Library]
    ) -> None:
        self._table, self._own, self._closed = table, own, bool(runtime)
        self._libraries = [*own, *runtime]
        self._startup = Startup(table)
        self._roots = Roots()

    def find(self, entry: str | None, exports: Sequence[str], wanted: Sequence[str]) -> Roots:
        """`wanted` are names by which passes will refer to definitions."""
        table, roots = self._table, self._roots
        roots.entry = entry
        self._pull(*exports, *wanted)
        at_thread_exit = thread_exit(table, self._startup, self._pull)
        atexit = self._exit_handler()
        after = self._finish(atexit)
        if at_thread_exit:
            self._startup.before_exit(at_thread_exit)
        construct = self._startup.construct(atexit)
        self._supply(construct)
        if roots.entry:
            binding = self._defined(roots.entry, "the entry point")
            as_function(binding)
            if at_thread_exit:
                binding = self._startup.around(binding, None, at_thread_exit)
            before = None if roots.entry == _START and table.knows(CALL_CTORS) else construct
            wrapped = self._startup.around(binding, before, after) if before or after else binding
            self._export(roots.entry, wrapped)
        self._export_rest(exports, construct)
        for ref in wanted:
            if ref not in roots.exports:
                self._name(ref, table.lookup(ref))
        roots.kept = [
            table.resolve(module, ref)
            for module in table.modules
            for ref in module.notes.keep
            if not table.is_discarded(module, ref)
        ]
        if not self._closed and is_wasm32(self._startup.module.triple):
            self._keep_replacements()
        roots.construct = construct if roots.constructing else None
        roots.bindings += filter(None, [*roots.kept, roots.construct])
        return roots

    def _keep_replacements(self) -> None:
        for ref, binding in list(self._table.definitions.items()):
            symbol = binding.symbol
            if not (symbol and symbol.defined and is_used_by_libraries(ref)) or ref in MAINS:
                continue
            is_plain = not (
                binding.offset or symbol in self._roots.names or "_odr" in symbol.linkage
            )
            if is_plain and binding.file is not self._startup.module:
                self._name(ref, binding)
                self._roots.kept.append(binding)

    def _export_rest(self, exports: Sequence[str], construct: Binding | None) -> None:
        """What the user asks for, what the source marks, and what native libraries will call."""
        table, roots = self._table, self._roots
        self._name_wasm_exports()
        for ref in dict.fromkeys([*exports, *roots.wasm_exports]):
            if ref != roots.entry:
                function = self._export(ref, self._defined(ref, "the export"))
                if (
                    construct
                    and isinstance(function, FunctionSymbol)
                    and not ALLOCATORS.fullmatch(ref)
                ):
                    roots.constructing.append(ref)
        if not roots.exports:
            raise PNaClError(
                "no module defines `main` or `_start`; name the entry point with --entry "
                "(PNACL_ENTRY), or the symbols to keep with --export (PNACL_EXPORTS)"
            )
        for ref in [] if self._closed else list(filter(ALLOCATORS.fullmatch, table.definitions)):
            if ref not in roots.exports:
                self._export(ref, table.lookup(ref))

    def entry(self, asked: str | None) -> str | None:
        table = self._table
        for ref in [asked] if asked and asked not in MAINS else (_START, *MAINS):
            if not any(name in table.definitions for name in MAINS):
                table.pull(self._own, [ref])
        main = next((ref for ref in MAINS if ref in table.definitions), None)
        if asked is None:
            asked = _START if _START in table.definitions else main
        if asked in MAINS and main is None:
            self._defined(asked, "the entry point")
        if main and (asked in MAINS or self._closed):
            spelled = self._spell_main(main)
            asked = spelled if asked in MAINS else asked
        self._pull(*filter(None, [asked]))
        return asked

    def entry_again(self, ref: str | None) -> str | None:
        """That of a program which is being closed. Any but `_start` is started as `main`."""
        if ref and ref != _START:
            self._spell_main(ref)
            self._pull(_START)
        return ref and _START

    def _spell_main(self, ref: str) -> str:
        """Defines `main` under the name that starts it, and returns the entry point."""
        table = self._table
        main = table.lookup(ref)
        if self._closed and len(as_function(main).signature.parameters) == 3:
            self._pull(GET_ENVIRON)
        for spelling in ("@main", "@__main_argc_argv"):  # a caller's prototype decides which
            if spelling not in table.definitions:
                table.bind(spelling, main)
        standard = self._startup.standard_main(main, closed=self._closed)
        if not self._closed:
            table.bind("@main", standard)
            return "@main"
        takes_arguments = as_function(standard).signature.parameters
        table.bind("@__main_argc_argv" if takes_arguments else "@__main_void", standard)
        return _START

    def _exit_handler(self) -> str | None:
        """What registers destructors, if the program has exit handlers to order them among."""
        if not self._startup.structors("dtors"):
            return None
        if self._closed:
            self._pull("@__cxa_atexit")
            return "@__cxa_atexit"
        if self._roots.entry not in ("@main", None):
            return None  # only after `main` does the host run its exit handlers
        return next((ref for ref in _EXIT_HANDLERS if ref in self._table.undefined()), None)

    def _finish(self, atexit: str | None) -> Binding | None:
        """What must be called after the entry point."""
        if not self._closed:
            return None if atexit else self._startup.destruct()
        if self._roots.entry is None or CALL_DTORS in self._table.declarations:
            return None
        self._pull(CALL_DTORS)
        return self._table.lookup(CALL_DTORS)

    def _supply(self, construct: Binding | None) -> None:
        """Defines the symbols that compilers expect from a linker."""
        table, nowhere = self._table, Binding(self._startup.module, None)
        for ref in table.undefined():
            if (bound := _SECTION_BOUND.fullmatch(ref)) and self._collect(bound[1], ref):
                continue
            if ref == CALL_CTORS and construct:
                table.bind(ref, construct)
            elif ref == "@__dso_handle":
                table.bind(ref, nowhere._replace(symbol=self._startup.zeros(ref, 1)))
            elif self._closed and ref == "@__wasm_first_page_end":
                table.bind(ref, nowhere._replace(offset=_PAGE_BYTES))
            elif self._closed and table.only_weakly_needed(ref):
                table.bind(ref, nowhere)

    def _collect(self, section: str, bound: str) -> bool:
        """Keeps the members of a section, and says whether it has any."""
        table = self._table
        members = [
            table.resolve(module, ref)
            for module in table.modules
            for ref in module.notes.sections.get(section, ())
            if table.is_kept(module, ref)
        ]
        for module in table.modules if members or table.only_weakly_needed(bound) else ():
            if module.notes.version == 1:
                raise PNaClError(
                    f"{readable(bound)} is used, and this module, of version 1, does not say what "
                    "it has in that section; lower its source again",
                    module.name,
                )
        if members:
            self._roots.sections[section] = members
            self._roots.bindings += members
        return bool(members)

    def _name_wasm_exports(self) -> None:
        for module in self._table.modules:
            for ref, name in module.notes.wasm_exports.items():
                binding = self._table.resolve(module, ref)
                if module.symbols[ref].linkage == "internal":
                    while self._table.knows(ref):
                        ref = suffixed(ref, ".export")
                    self._table.bind(ref, binding)
                self._roots.wasm_exports.setdefault(ref, name)

    def _export(self, ref: str, binding: Binding) -> Symbol:
        self._roots.exports.add(ref)
        return self._name(ref, binding)

    def _name(self, ref: str, binding: Binding) -> Symbol:
        names = self._roots.names
        if isinstance(binding.symbol, FunctionSymbol) and binding.symbol in names:
            binding = self._startup.around(binding, None, None)
        if binding.symbol is None or binding.symbol in names or binding.offset:
            raise PNaClError(
                f"cannot export {readable(ref)}, an alias of part of a variable or of another "
                "export; export the variable that it names instead",
                binding.file.name,
            )
        names[binding.symbol] = ref
        self._roots.bindings.append(binding)
        return binding.symbol

    def _defined(self, ref: str, role: str) -> Binding:
        if ref not in self._table.definitions:
            raise PNaClError(
                f"no module defines {role} {readable(ref)}; is it static, or misspelt?"
            )
        return self._table.lookup(ref)

    def _pull(self, *refs: str) -> None:
        self._table.pull(self._libraries, refs)
