"""Puts lowered functions together with everything else that a stable module holds."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pnacl_build.abi import droppable, form, notes
from pnacl_build.abi.addresses import evaluate, function_behind, needs_linker
from pnacl_build.abi.convention import has_hidden_result
from pnacl_build.abi.writing import tables
from pnacl_build.abi.writing.function_writer import FunctionWriter
from pnacl_build.abi.writing.groups import note_groups, section_of
from pnacl_build.abi.writing.symbol_writer import SymbolWriter, linkage
from pnacl_build.ir.building.builder import Builder, build_function
from pnacl_build.ir.constants import constant, member
from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import LAST_PRIORITY, Alias, FunctionSymbol, Symbol, Variable
from pnacl_build.ir.text import GLOBAL, NAME, name_of, readable, suffixed
from pnacl_build.ir.types import PTR, VOID
from pnacl_build.ir.values import Value
from pnacl_build.support.errors import PNaClError

_STRUCTOR_SECTION = re.compile(r"\.(init|fini)_array(?:\.(\d+))?$")
# What a native program's start-up code would run, in an order or with arguments of its own.
_RUN_BY_THE_SYSTEM = re.compile(
    r"\.(?:ctors|dtors|preinit|CRT\$X|(?:init|fini)$)|__DATA.*__mod_(?:init|term)_func"
)
_ADDRESS_TAKEN = re.compile(rf"\* (@{NAME}) to i32", re.ASCII)


class Addition(NamedTuple):
    """A symbol that the input did not have."""

    kind: str  # "variable", "declaration" or "function"
    text: str
    native: str = ""  # the signature of an import, before lowering
    meant: str = ""  # the function that it stands for, if it is another signature of one
    kept: bool = False  # even if nothing uses it
    table: str = ""  # of constructors or of destructors, if it is one
    priority: int = 0
    records: tuple[tuple[str, str], ...] = ()  # a helper's, for side outputs


def check_supported(module: Module) -> None:
    if module.layout.pointer_bits != 32:
        raise PNaClError(
            f"this IR has {module.layout.pointer_bits}-bit pointers, and the stable form needs "
            "32-bit ones; compile with --target=wasm32-wasi, or keep the target and use the "
            'scalar profile (--profile scalar, PNACL_PROFILE="scalar")'
        ).near("target ")
    droppable.check_module(module)
    for symbol in module.symbols.values():
        if isinstance(symbol, Alias) and symbol.before.endswith("ifunc "):
            objection = "is an ifunc; use no multiversioning, and choose through a pointer"
        elif symbol.type is not PTR:
            objection = "is in an address space of its own"
        elif re.search(r" (?:prefix|prologue) ", symbol.after):
            objection = "has prefix or prologue data; compile with -fno-sanitize=function"
        elif _RUN_BY_THE_SYSTEM.match(section := section_of(module, symbol)):
            objection = f"is in the section {readable(section)}; use __attribute__((constructor))"
        else:
            continue
        raise PNaClError(f"{symbol.ref} has no stable form: it {objection}").near(
            symbol.ref, after="(?m)^(?:de.*)?"
        )


class ModuleWriter:
    """`bodies` holds the text of the module's own functions. `notes` is filled in."""

    def __init__(
        self,
        symbols: SymbolWriter,
        bodies: Mapping[str, str],
        additions: Mapping[str, Addition],
        comments: notes.Notes,
    ) -> None:
        self.symbols = symbols
        self.module = symbols.module
        self.bodies = bodies
        self.additions = dict(sorted(additions.items()))
        self.notes = comments
        self._structors: dict[str, list[tuple[int, str]]] = {ref: [] for ref in form.STRUCTORS}

    def sections(self) -> tuple[str, list[str]]:
        """All before the first function, and the functions."""
        variables, functions, imports = [], [], []
        for symbol in self.module.symbols.values():
            try:
                if symbol.ref.startswith("@llvm."):
                    self._special(symbol)
                elif symbol.is_imported:
                    imports.append(symbol)
                elif isinstance(symbol, Variable):
                    variables.append(self._variable(symbol))
                elif isinstance(symbol, FunctionSymbol):
                    functions.append(self.bodies[symbol.ref])
                    self._describe(symbol)
                elif isinstance(symbol, Alias) and self._outlives_lowering(symbol):
                    if forwarder := self._alias(symbol):
                        functions.append(forwarder)
                    else:
                        imports.append(symbol)
            except PNaClError as error:
                error.message = f"in {symbol.ref}: {error.message}"
                raise error.near(symbol.ref, after="(?m)^(?:de.*)?") from None
        for ref, addition in self.additions.items():
            self.notes.keep += [ref] * addition.kept
            if addition.table:
                self._structors[addition.table].append((addition.priority, ref))
        variables += self.symbols.structor_tables(self._structors)
        declarations: list[str] = []
        for ref, addition in self.additions.items():
            section = {"variable": variables, "function": functions}.get(
                addition.kind, declarations
            )
            text = addition.text
            if self.notes.kind == "program":  # which no link will merge helpers into
                text = text.replace("\ndefine linkonce_odr ", "\ndefine internal ", 1)
            section.append(text)
            if addition.native:
                self.notes.native.setdefault(ref, addition.native)
            if addition.meant:
                self.notes.aliases[ref] = notes.Alias("call", addition.meant, 0)
        note_groups(self.module, self.notes)
        _check_function_alignments(self.module, variables + functions)
        texts, added = tables.spelled(
            self.symbols, self.module.symbols.values(), variables + functions, self.notes.aliases
        )
        variables, functions = texts[: len(variables)] + added, texts[len(variables) :]
        used = {*GLOBAL.findall("".join(variables + functions)), *self.notes.keep}
        used.update(self.additions)
        used.update(base for words in self.notes.distances.values() for _, base in words)
        used.update(alias.target for alias in self.notes.aliases.values())
        for symbol in imports:
            if symbol.ref in used:
                text = self.symbols.declaration(symbol)
                (variables if text[0] == "@" else declarations).append(text)
                self._describe(symbol)
        # The comments that came with an edited file may speak of what is no longer in it.
        self.notes.native = {ref: text for ref, text in self.notes.native.items() if ref in used}
        groups = ["".join(group) for group in (variables, declarations) if group]
        return "\n".join([self.notes.text() + notes.HEADER, *groups]), functions

    def _describe(self, symbol: Symbol) -> None:
        function = function_behind(self.module, symbol)
        if function is None:
            return
        ref, found = symbol.ref, self.notes
        stated = re.findall(r'"wasm-(\w+-\w+)"=("[^"]*")', self.module.attributes(symbol.after))
        names = {key: name_of("@" + literal) for key, literal in stated}
        if "export-name" in names and not symbol.is_imported:
            found.wasm_exports[ref] = names["export-name"]
        if symbol.is_imported and ("import-module" in names or "import-name" in names):
            field = names.get("import-name", symbol.name)
            found.wasm_imports[ref] = (names.get("import-module", "env"), field)
        if not symbol.is_local or isinstance(symbol, Alias) or ref in found.wasm_exports:
            found.native.setdefault(ref, function.signature.essential.text)

    def _outlives_lowering(self, alias: Alias) -> bool:
        return not alias.is_local or needs_linker(self.module, alias)

    def _alias(self, alias: Alias) -> str | None:
        """Note it. If it names a function, give one that forwards to that."""
        target, offset = evaluate(self.module, alias, through_aliases=True)
        if target is None:
            raise PNaClError("an alias of a fixed address has no stable form")
        linked = "internal" if alias.is_local else alias.linkage
        self.notes.aliases[alias.ref] = notes.Alias(linked, target.ref, offset)
        signature = self.symbols.signature(alias)
        if signature is None:
            return None
        self._describe(alias)
        if isinstance(target, FunctionSymbol) and target.is_local:
            # A replaced alias must not take its target's signature with it.
            self.notes.native.setdefault(target.ref, target.signature.essential.text)
        function = Function(self.module, FunctionSymbol(alias.ref, signature, linkage(alias)))
        build_function(function, lambda b, *given: b.call(target, *given, signature=signature))
        return FunctionWriter(function, self.symbols).text()

    def _variable(self, variable: Variable) -> str:
        if found := _STRUCTOR_SECTION.match(section_of(self.module, variable)):
            # A native linker would run these; the stable form has only the two tables.
            table = form.STRUCTORS[found[1] == "fini"]
            for function in _scalars(variable.initializer):
                self._add_structor(table, int(found[2] or LAST_PRIORITY), function)
        text = self.symbols.definition(variable)
        if bases := self.symbols.bases.get(variable):
            if variable.thread_local:
                raise PNaClError("a thread-local cannot start as the distance between two symbols")
            self.notes.distances[variable.ref] = [(offset, base.ref) for offset, base in bases]
        return text

    def _special(self, symbol: Symbol) -> None:
        items = list(_scalars(symbol.initializer)) if isinstance(symbol, Variable) else []
        if symbol.ref in form.STRUCTORS:
            for priority, function, keyed in zip(items[::3], items[1::3], items[2::3], strict=True):
                key, index = evaluate(self.module, keyed).symbol, len(self._structors[symbol.ref])
                if not (key and key.is_imported):  # or it is for the module that defines the key
                    self._add_structor(symbol.ref, priority.number or 0, function)
                if key and len(self._structors[symbol.ref]) > index:
                    self.notes.keys[symbol.ref, index] = key.ref
        elif symbol.ref in ("@llvm.used", "@llvm.compiler.used"):
            kept = (evaluate(self.module, item).symbol for item in items)
            self.notes.keep += [item.ref for item in kept if item and item.ref[:6] != "@llvm."]

    def _add_structor(self, table: str, priority: int, value: Value) -> None:
        function = evaluate(self.module, value).symbol
        if function is None:
            return
        ref = function.ref
        if self.symbols.type(function) != "void ()":
            ref = self._without_arguments(function)
        self._structors[table].append((priority, ref))

    def _without_arguments(self, target: Symbol) -> str:
        """A constructor may return something, or take arguments; here they are zero."""
        signature, ref = self.symbols.signature(target), suffixed(target.ref, ".structor")
        if signature is None or ref in self.module.symbols:
            raise PNaClError(f"{target.ref} cannot be called as a constructor or a destructor")
        original = function_behind(self.module, target)
        assert original

        def build(b: Builder) -> None:
            arguments = [constant(described.type, 0) for described in signature.parameters]
            if has_hidden_result(original.signature, b.goal.target):
                raise PNaClError(f"the constructor {target.ref} must not return a wide value")
            b.call(target, *arguments, signature=signature)

        symbol = FunctionSymbol(ref, Signature.of(VOID, ()), "internal ")
        function = build_function(Function(self.module, symbol), build)
        self.additions[ref] = Addition("function", FunctionWriter(function, self.symbols).text())
        return ref


def _check_function_alignments(module: Module, texts: list[str]) -> None:
    """A function's address is even and no more, and a program could keep a tag in its low bits."""
    if notes.is_wasm32(module.triple) or "-Fi" in module.layout.text:
        return  # its address says nothing of where its code lies
    aligned = {
        ref: found[1]
        for ref, symbol in module.symbols.items()
        if isinstance(symbol, FunctionSymbol)
        and (found := re.search(r" align (\d+)", symbol.after))
        and int(found[1]) > 2
    }
    for ref in _ADDRESS_TAKEN.findall("".join(texts)) if aligned else ():
        if ref in aligned:
            raise PNaClError(
                f"the address of {ref} is taken, and the stable form cannot align it to "
                f"{aligned[ref]} bytes; remove its `aligned` attribute, or -falign-functions"
            ).near(ref, after=r"(?m)^\s*de.*")


def _scalars(value: Value | None) -> Iterator[Value]:
    if value and value.type.is_aggregate:
        for index in range(value.type.count):
            yield from _scalars(member(value, index))
    elif value:
        yield value
