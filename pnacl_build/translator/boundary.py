"""Where a closed program meets its host: its imports, its exports and its entry point.

What the program keeps to itself is renamed, so that the code generator and the linker take none of
it for their own. An import or export that lowering changed gets an adapter.
"""

import re

from pnacl_build.abi import convention, form
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import global_ref, name_of, quote
from pnacl_build.support.errors import PNaClError
from pnacl_build.translator import adapters, intrinsics
from pnacl_build.translator.objects import Glue


class Boundary:
    def __init__(self, program: StableModule) -> None:
        self.program = program
        self.glue = Glue()
        self.features: set[str] = set()
        self.exported_data: list[str] = []
        self.entry = self._entry()
        for symbol in list(program.symbols.values()):
            is_internal = program.linkage(symbol) == "internal"
            if is_internal:
                self._hide(symbol)
            if not isinstance(symbol, FunctionSymbol):
                self.exported_data += [symbol.name] * (symbol.defined and not is_internal)
            elif not symbol.defined:
                self._import(symbol)
            elif not is_internal or symbol.ref in program.notes.wasm_exports:
                self._export(symbol)

    def _entry(self) -> str:
        if self.program.notes.entry:
            start = self.program.symbols["@_start"]
            assert isinstance(start, FunctionSymbol)
            if (type := start.signature.text) != "void ()":
                raise PNaClError(f"WASI calls _start as `void ()`, and here it is `{type}`")
            return "_start"
        own = self.program.symbols.get("@_initialize")
        if own is None or self.program.linkage(own) == "internal":
            # The exports run the constructors themselves.
            self.glue.functions.append("define void @_initialize() {\n  ret void\n}\n")
        return "_initialize"

    def _hide(self, symbol: Symbol) -> str:
        return self.glue.hidden.setdefault(symbol.ref, _derived(symbol.ref, "pnacl"))

    def _export(self, function: FunctionSymbol) -> None:
        ref, notes = function.ref, self.program.notes
        name = notes.wasm_exports.get(ref, function.name)
        attributes = f' nobuiltin "wasm-export-name"={_string(name)}'
        signature = self._native(function)
        if ref in self.glue.hidden or self._needs_adapter(function, signature):
            native = _derived(ref, "export") if ref in self.glue.hidden else ref
            adapter = adapters.for_export(
                self.program, native, self._hide(function), signature, attributes
            )
            self.glue.functions.append(adapter)
        else:
            self.glue.attributes[ref] = attributes

    def _import(self, function: FunctionSymbol) -> None:
        ref, notes = function.ref, self.program.notes
        if intrinsic := form.target_intrinsic(ref):
            self.features.update(intrinsics.features(intrinsic))
            intrinsics.bind(self.program, function, self._native(function), self.glue)
        meant = notes.aliases[ref].target if ref in notes.aliases else ref
        if meant not in notes.wasm_imports:
            return
        module, field = map(_string, notes.wasm_imports[meant])
        attributes = f' nobuiltin "wasm-import-module"={module} "wasm-import-name"={field}'
        signature = self._native(function)
        if not self._needs_adapter(function, signature):
            self.glue.attributes[ref] = attributes
            return
        self.glue.declarations.append(adapters.declaration(ref, signature, attributes))
        self.glue.functions.append(
            adapters.for_import(self.program, self._hide(function), ref, signature)
        )

    def _native(self, function: FunctionSymbol) -> Signature:
        native = self.program.notes.native.get(function.ref)
        if native is None:
            raise PNaClError(f"the link comments give no native signature for {function.name}")
        return self.program.syntax.signature(native)

    def _needs_adapter(self, function: FunctionSymbol, native: Signature) -> bool:
        """WebAssembly passes narrow integers, copies and `...` as the stable form does."""
        types = [described.type for described in (native.result, *native.parameters)]
        if any(re.search(r"<\d", type.text) for type in types):
            raise PNaClError(
                f"{function.name} passes a vector to or from native code, and how that is "
                "done depends on the flags that each side was compiled with; pass a pointer"
            )
        if any("bfloat" in type.text for type in types):
            raise PNaClError(
                f"{function.name} passes a bfloat to or from native code, which "
                "WebAssembly cannot do; pass its bits as an integer"
            )
        target = self.program.notes.target
        return not all(
            type.kind == "void"
            or (type.kind == "int" and type.bits <= 32)
            or convention.part_types(type, target) == (type,)
            for type in types
        )


def _derived(ref: str, suffix: str) -> str:
    name = name_of(ref)
    prefix = suffix if name.startswith(".L") else ""  # or it could not leave its object
    return global_ref(f"{prefix}{name}.{suffix}")


def _string(text: str) -> str:
    return quote(text.encode(errors="surrogateescape"))
