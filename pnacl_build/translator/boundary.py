"""Where a stable program meets native code: its imports, its exports and its entry point.

What the program keeps to itself is renamed, so that no call that the code generator makes
(`fmod`, `memcpy`) binds to it. An import or export that lowering changed gets an adapter, which
takes over the lowered name; so an import has one address, its own or its adapter's.
"""

import re
from dataclasses import replace

from pnacl_build.ir.text import GLOBAL, global_ref, name_of, quote
from pnacl_build.link.symbols import Function, StableFile, Variable
from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import GET_ENVIRON
from pnacl_build.translator import target
from pnacl_build.translator.codegen import HEADER, native_body

# WebAssembly passes these as the stable form does; `...` is a pointer to a buffer in both.
_ATTRIBUTE = re.compile(r" (?:signext|zeroext|inreg|align \d+|(?:byval|sret)\([^()]*\))")
_UNCHANGED = {"void", "ptr", "float", "double", "...", *(f"i{bits}" for bits in range(1, 33))}

_MAIN = """
define i32 {symbol}({parameters}) {{
{prologue}  {assign}call {result} {entry}({arguments})
  ret i32 {status}
}}
"""
_INITIALIZE = """
declare void @__wasm_call_ctors()
define void @_initialize() {
  call void @__wasm_call_ctors()
  ret void
}
"""


class Boundary:
    """`native_module()` also fills in the attributes, which say how to compile and link it."""

    def __init__(self, program: StableFile) -> None:
        self.features: set[str] = set()
        self.entry = "_start"
        self.needs_start_file = False
        self.exported_data: list[str] = []
        self._program = program
        self._notes = program.notes
        self._symbols = program.symbols
        self._renamed: dict[str, str] = {}
        self._attributes: dict[str, str] = {}
        self._glue: list[str] = []  # native IR, whose names are final

    def native_module(self) -> str:
        if self._notes.aliases:
            from pnacl_build.translator.unprototyped import bind_calls

            bind_calls(self._program)
        self._start()
        for symbol in list(self._symbols.values()):
            if isinstance(symbol, Variable):
                self._variable(symbol)
            elif symbol.defined:
                self._definition(symbol)
            elif symbol.ref.startswith("@llvm.nacl."):
                del self._symbols[symbol.ref]
            elif symbol.ref.startswith(target.PREFIX):
                self._intrinsic(symbol)
            elif not symbol.ref.startswith("@llvm."):
                self._import(symbol)
        own = "".join(map(self._text, self._symbols.values()))
        own = GLOBAL.sub(lambda found: self._renamed.get(found[0], found[0]), own)
        return "".join([HEADER, own, *self._glue])

    def _text(self, symbol: Function | Variable) -> str:
        if isinstance(symbol, Variable):
            return symbol.text()
        header = replace(symbol, body=None).text().rstrip() + self._attributes.get(symbol.ref, "")
        if symbol.body is None:
            return f"{header}\n"
        try:
            return f"define{header.removeprefix('declare')} {{\n{native_body(symbol.body)}}}\n"
        except PNaClError as error:
            raise PNaClError(f"in {name_of(symbol.ref)}: {error.message}") from None

    def _hide(self, symbol: Function | Variable) -> str:
        symbol.linkage = "internal"
        return self._renamed.setdefault(symbol.ref, _derived(symbol.ref, "pnacl"))

    def _start(self) -> None:
        """An entry point that looks like `main` is called by libc's start file."""
        entry = self._symbols.get(self._notes.entry or "")
        if self._notes.entry and not (isinstance(entry, Function) and entry.defined):
            raise PNaClError(f"the entry point {name_of(self._notes.entry)} is not defined")
        if isinstance(entry, Function) and entry.ref == "@_start":
            if entry.type != "void ()":
                raise PNaClError(f"WASI calls _start as `void ()`, and here it is `{entry.type}`")
        elif isinstance(entry, Function) and self._is_like_main(entry):
            self.needs_start_file = True
            self._call_as_main(entry)
        else:
            self.entry = "_initialize"
            own = self._symbols.get("@_initialize")
            if own is None or own.linkage == "internal":
                self._glue.append(_INITIALIZE)

    def _is_like_main(self, entry: Function) -> bool:
        shapes = r"(?:void|i32) \((?:i32, i32(?:, i32)?)?\)"
        return bool(re.fullmatch(shapes, entry.type)) and not self._needs_adapter(entry)

    def _call_as_main(self, entry: Function) -> None:
        arguments = ["i32 %argc", "i32 %argv", "i32 %envp"][: len(entry.parameter_types)]
        if len(arguments) == 3 and GET_ENVIRON not in self._symbols:
            self._glue.append(f"declare i32 {GET_ENVIRON}()\n")
        self._glue.append(
            _MAIN.format(
                symbol="@__main_argc_argv" if arguments else "@__main_void",
                parameters=", ".join(arguments[:2]),
                prologue=f"  %envp = call i32 {GET_ENVIRON}()\n" if len(arguments) == 3 else "",
                assign="" if entry.result == "void" else "%status = ",
                result=entry.result,
                entry=self._hide(entry) if entry.ref == "@main" else entry.ref,
                arguments=", ".join(arguments),
                status="0" if entry.result == "void" else "%status",
            )
        )

    def _variable(self, variable: Variable) -> None:
        if variable.linkage == "internal":
            self._hide(variable)
        elif variable.defined:
            self.exported_data.append(name_of(variable.ref))

    def _definition(self, function: Function) -> None:
        ref = function.ref
        if function.linkage == "internal" and ref not in self._notes.wasm_exports:
            self._hide(function)
            return
        name = self._notes.wasm_exports.get(ref, name_of(ref))
        attributes = f' nobuiltin "wasm-export-name"={_string(name)}'
        if function.linkage == "internal" or self._needs_adapter(function):
            from pnacl_build.translator.adapters import export_adapter

            native = _derived(ref, "export") if function.linkage == "internal" else ref
            signature = self._boundary_signature(function)
            lowered = self._hide(function)
            self._glue.append(export_adapter(native, lowered, signature, self._notes, attributes))
        else:
            self._attributes[ref] = attributes

    def _import(self, function: Function) -> None:
        ref = function.ref
        attributes = " nobuiltin"
        if ref in self._notes.wasm_imports:
            module, field = map(_string, self._notes.wasm_imports[ref])
            attributes += f' "wasm-import-module"={module} "wasm-import-name"={field}'
        if not self._needs_adapter(function):
            self._attributes[ref] = attributes
            return
        from pnacl_build.translator.adapters import declaration, import_adapter

        weak = function.linkage == "extern_weak"
        signature = self._boundary_signature(function)
        adapter = self._hide(function)
        del self._symbols[ref]
        self._glue.append(declaration(ref, signature, weak, attributes))
        self._glue.append(import_adapter(adapter, ref, signature, self._notes))
        if weak:
            self._null_when_absent(ref, adapter)

    def _null_when_absent(self, ref: str, adapter: str) -> None:
        """The address of a weak import is its adapter's only if the import turns out to exist."""
        address = _derived(ref, "address")
        self._glue.append(
            f"define internal i32 {address}() {{\n"
            f"  %present = icmp ne ptr {ref}, null\n"
            f"  %address = select i1 %present, i32 ptrtoint (ptr {adapter} to i32), i32 0\n"
            "  ret i32 %address\n}\n"
        )
        taken = re.compile(rf"ptrtoint [^@\n]*{re.escape(ref)} to i32")
        for symbol in self._symbols.values():
            if isinstance(symbol, Function) and symbol.body:
                symbol.body = taken.sub(lambda _: f"call i32 {address}()", symbol.body)
            elif symbol.body and taken.search(symbol.body):
                raise PNaClError(
                    f"{name_of(symbol.ref)} is initialised with the address of {name_of(ref)}, a "
                    "weak import that needs an adapter; take the address in code instead"
                )

    def _intrinsic(self, function: Function) -> None:
        intrinsic = target.intrinsic(function.ref)
        self.features.update(target.features(intrinsic))
        signature = self._native(function)
        if signature == function.type:
            self._renamed[function.ref] = intrinsic
        else:
            del self._symbols[function.ref]
            self._glue += target.adapt_calls(self._program, function.ref, signature)

    def _native(self, function: Function) -> str:
        if function.ref not in self._notes.native:
            raise PNaClError(
                f"the link comments give no native signature for {name_of(function.ref)}"
            )
        return self._notes.native[function.ref]

    def _needs_adapter(self, function: Function) -> bool:
        types = set(re.findall(r"[^\s,()]+", _ATTRIBUTE.sub("", f" {self._native(function)}")))
        return not types <= _UNCHANGED | {f"i{self._notes.int_bits}"}

    def _boundary_signature(self, function: Function) -> str:
        signature = self._native(function)
        if re.search(r"<\d", _ATTRIBUTE.sub("", signature)):
            raise PNaClError(
                f"{name_of(function.ref)} passes a vector to or from native code, and how that is "
                "done depends on the flags that each side was compiled with; pass a pointer"
            )
        if "bfloat" in signature:
            raise PNaClError(
                f"{name_of(function.ref)} passes a bfloat to or from native code, which "
                "WebAssembly cannot do; pass its bits as an integer"
            )
        return signature


def _derived(ref: str, suffix: str) -> str:
    name = name_of(ref)
    prefix = suffix if name.startswith(".L") else ""  # or it could not leave its object
    return global_ref(f"{prefix}{name}.{suffix}")


def _string(text: str) -> str:
    return quote(text.encode(errors="surrogateescape"))
