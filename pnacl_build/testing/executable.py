"""A module on wasmtime, whose functions Python can call."""

from typing import Any

from pnacl_build.abi.notes import is_wasm32
from pnacl_build.frontend import llvm
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.reader import read_module
from pnacl_build.ir.symbols import FunctionSymbol, Variable
from pnacl_build.ir.types import VOID
from pnacl_build.plugins.options import unknown
from pnacl_build.support.errors import PNaClError
from pnacl_build.testing import harness
from pnacl_build.testing.values import decode, encode
from pnacl_build.toolchain.installation import require

_PAGE = 1 << 16
_ALIGNMENT = 256  # of each buffer


class Trap(Exception):
    """The code trapped, or ran for more than `Executable.steps`."""


class Executable:
    """IR for wasm32. If it was lowered, `source` is what from, which gives the functions' types."""

    steps = 10**9  # WebAssembly instructions in one call, so that a wrong loop ends

    def __init__(self, text: str, source: str | None = None) -> None:
        require("ziglang")
        require("wasmtime")
        built = read_module(llvm.canonical(text))
        module = built if source is None else read_module(llvm.canonical(source))
        if not is_wasm32(module.triple):
            raise PNaClError("only IR for wasm32 can be run; compile with --target=wasm32-wasi")
        self._layout = module.layout
        self._functions = _visible(module, FunctionSymbol)
        self._variables = _visible(built, Variable)
        symbols = [*self._functions.values(), *self._variables.values()]
        signatures = [*dict.fromkeys(f.signature.essential for f in self._functions.values())]
        exports = self._instantiate(harness.build(text, module, symbols, signatures))
        self._callers = {s: exports[harness.caller_name(n)] for n, s in enumerate(signatures)}
        address = exports[harness.ADDRESS]
        self._addresses = {s.name: self._run(address, n) for n, s in enumerate(symbols)}
        self._arena = self._room = 0

    def call(self, function: str, *arguments: Any) -> Any:
        """Call a function that is not internal.

        An integer is an `int`, and unsigned in a result. `half`, `float` and `double` are a
        `float`; other float types are their bits. Structs, arrays and vectors are tuples.
        For a pointer, pass `bytes`, or a `bytearray` to see what the function writes.
        """
        if function not in self._functions:
            raise PNaClError(unknown("function", function, self._functions))
        signature = self._functions[function].signature.essential
        layout, store, memory = self._layout, self._store, self._memory
        passed, result = harness.arguments_type(signature), signature.result.type
        size = max(layout.size(passed), 1 if result is VOID else layout.size(result), 1)
        buffers = {n: a for n, a in enumerate(arguments) if isinstance(a, bytes | bytearray)}
        start, *starts = self._allocate([size, *map(len, buffers.values())])
        places = dict(zip(buffers, starts, strict=True))
        values = encode(layout, passed, [places.get(*pair) for pair in enumerate(arguments)])
        memory.write(store, values.to_bytes(size, "little"), start)
        for number, data in buffers.items():
            memory.write(store, data, places[number])
        self._run(self._callers[signature], self._addresses[function], start)
        for number, data in buffers.items():
            if isinstance(data, bytearray):
                data[:] = self._read(places[number], len(data))
        bits = int.from_bytes(self._read(start, size), "little")
        return None if result is VOID else decode(layout, result, bits)

    def variable(self, name: str) -> bytes:
        """What a variable that is neither internal nor thread-local now holds."""
        if name not in self._variables:
            raise PNaClError(unknown("variable", name, self._variables))
        size = self._layout.size(self._variables[name].value_type)
        return self._read(self._addresses[name], size)

    def _instantiate(self, wasm: bytes) -> Any:
        import wasmtime

        config = wasmtime.Config()
        config.consume_fuel = True
        config.cranelift_opt_level = "none"
        engine = wasmtime.Engine(config)
        self._store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
        system = wasmtime.WasiConfig()
        system.inherit_stdout()
        system.inherit_stderr()
        self._store.set_wasi(system)
        linker.define_wasi()
        instance = linker.instantiate(self._store, wasmtime.Module(engine, wasm))
        exports: Any = instance.exports(self._store)
        self._faults = (wasmtime.Trap, wasmtime.WasmtimeError)
        self._memory, self._stack = exports["memory"], exports[harness.STACK_POINTER]
        self._empty_stack = self._stack.value(self._store)
        self._run(exports["_initialize"])
        return exports

    def _run(self, function: Any, *arguments: int) -> Any:
        self._store.set_fuel(self.steps)
        try:
            return function(self._store, *arguments)
        except self._faults as fault:
            self._stack.set_value(self._store, self._empty_stack)
            raise Trap(str(fault)) from None

    def _allocate(self, sizes: list[int]) -> list[int]:
        """Addresses that last until the next call."""
        rounded = [round_up(size + 1, _ALIGNMENT) for size in sizes]
        if sum(rounded) > self._room:
            self._room = round_up(sum(rounded), _PAGE)
            self._arena = self._memory.grow(self._store, self._room // _PAGE) * _PAGE
        return [self._arena + sum(rounded[:index]) for index in range(len(sizes))]

    def _read(self, start: int, size: int) -> bytes:
        return bytes(self._memory.read(self._store, start, start + size))


def _visible(module: Module, kind: type) -> dict[str, Any]:
    return {
        symbol.name: symbol
        for symbol in module.symbols.values()
        if isinstance(symbol, kind)
        and not (symbol.is_local or symbol.is_imported or symbol.name.startswith("llvm."))
        and "thread_local" not in symbol.before
    }
