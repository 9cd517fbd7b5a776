"""What runs around the entry point."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.types import I32, VOID
from pnacl_build.ir.values import Value
from pnacl_build.link.glue.generated import Generated
from pnacl_build.link.resolution.table import Binding, SymbolTable
from pnacl_build.passes.program.placement import only_once
from pnacl_build.support.errors import PNaClError

CALL_CTORS = "@__wasm_call_ctors"  # a start file that calls this chooses the moment itself
CALL_DTORS = "@__wasm_call_dtors"  # libc's: runs exit handlers and flushes streams
GET_ENVIRON = "@__wasilibc_get_environ"
PROCEDURE = Signature.of(VOID, ())

_MAIN = re.compile(
    r"(?:\w+ext )?(?:void|i8|i16|i32|ptr)\b[^(]*\((?:(?:i32|ptr)[\w ]*(?:, )?){0,3}\)"
)
_Step = Callable[[Builder], object]


class Startup(Generated):
    def __init__(self, table: SymbolTable) -> None:
        super().__init__("the start-up code", table)

    def structors(self, kind: str) -> list[tuple[tuple[int, int], Binding]]:
        """Each function listed in "ctors" or "dtors", after its priority and module's number."""
        listed = f"@llvm.global_{kind}"
        entries, owners = [], dict[tuple[int, object], int]()
        for number, module in enumerate(self._table.modules):
            for index, (priority, ref) in enumerate(module.structors[listed]):
                key = module.notes.keys.get((listed, index))
                if self._table.is_discarded(module, ref) or (
                    key and not self._table.is_kept(module, key)
                ):
                    continue
                function = self._table.resolve(module, ref)
                # Every module that has a copy of an inline function lists it.
                inline = re.match("linkonce|weak_odr", module.symbols[ref].linkage)
                if (
                    key
                    or not inline
                    or owners.setdefault((priority, function.symbol), number) == number
                ):
                    entries.append(((priority, number), function))
        return entries

    def construct(self, atexit: str | None) -> Binding | None:
        """A function that runs the constructors, the first time that it is called.

        Given `atexit`, it registers each destructor after the constructors of its priority and
        module, which is the order among exit handlers that native WebAssembly gives them.
        """
        steps = [(rank, self._step(function)) for rank, function in self.structors("ctors")]
        if atexit:
            steps += [(rank, self._register(f, atexit)) for rank, f in self.structors("dtors")]
        if not steps and not self._table.knows(CALL_CTORS):
            return None
        return self._once("@pnacl.construct", [s for _, s in sorted(steps, key=itemgetter(0))])

    def destruct(self) -> Binding | None:
        """A function that runs the destructors, once. `exit` calls it too."""
        entries = sorted(self.structors("dtors"), key=itemgetter(0))
        if not entries:
            return None
        destruct = self._once("@pnacl.destruct", [self._step(f) for _, f in reversed(entries)])
        self.before_exit(destruct)
        return destruct

    def before_exit(self, first: Binding) -> None:
        """From now on, what runs the exit handlers calls `first` before anything else."""
        for ref, signature in (("@exit", Signature.of(VOID, [I32])), (CALL_DTORS, PROCEDURE)):
            if self._table.knows(ref):
                real = self.name(self._table.lookup(ref), signature)
                self._table.bind(ref, self._wrapper("@pnacl.exit", real, first, None))

    def around(self, inner: Binding, before: Binding | None, after: Binding | None) -> Binding:
        """A function with the signature of `inner` that calls `before`, `inner` and `after`."""
        callee = self.name(inner, as_function(inner).signature, inner.native)
        return self._wrapper("@pnacl.entry", callee, before, after)._replace(native=inner.native)

    def standard_main(self, main: Binding, *, closed: bool) -> Binding:
        """`main` returning `i32`, with no parameters, two, or (given by the host) three."""
        function = as_function(main)
        if not is_like_main(main.native or function.signature.text):
            raise PNaClError(
                f"{readable(function.ref)} has the signature `{main.native}`; "
                "write it as `int main(void)` or `int main(int argc, char **argv)`",
                main.file.name,
            )
        taken = len(function.signature.parameters)
        count = 2 if taken == 1 or (taken == 3 and closed) else taken
        if function.signature.result.type is I32 and count == taken:
            return main

        def build(b: Builder, *arguments: Value) -> Value:
            if count < taken:
                environment = self.name(self._table.lookup(GET_ENVIRON), Signature.of(I32, ()))
                arguments += (b.call(environment),)
            status = b.call(self.name(main, function.signature, main.native), *arguments[:taken])
            return constant(I32, 0) if status.type is VOID else status

        return self.define("@pnacl.main", Signature.of(I32, [I32] * count), build)

    def _wrapper(
        self, ref: str, callee: FunctionSymbol, before: Binding | None, after: Binding | None
    ) -> Binding:
        def build(b: Builder, *arguments: Value) -> Value:
            if before:
                self._step(before)(b)
            result = b.call(callee, *arguments)
            if after:
                self._step(after)(b)
            return result

        return self.define(ref, callee.signature, build)

    def _register(self, destructor: Binding, atexit: str) -> _Step:
        """`__cxa_atexit` takes, besides the handler, its argument and a library's handle."""
        extra = [] if atexit == "@atexit" else [constant(I32, 0)] * 2
        callee = self.name(destructor, PROCEDURE)
        taking = Signature.of(VOID, [I32] * bool(extra))
        handler = as_function(self.define("@pnacl.handler", taking, lambda b, *_: b.call(callee)))
        signature = Signature.of(I32, [I32] * (1 + len(extra)))
        register = self.name(self._table.lookup(atexit), signature)
        return lambda b: b.call(register, b.bits_of(handler), *extra)

    def _once(self, ref: str, steps: Sequence[_Step]) -> Binding:
        started = self.zeros(f"{ref}.started", 1)
        return self.define(ref, PROCEDURE, partial(only_once, started, steps))

    def _step(self, function: Binding) -> _Step:
        callee = self.name(function, PROCEDURE)
        return lambda b: b.call(callee)


def is_like_main(native: str) -> bool:
    return bool(_MAIN.fullmatch(native))


def as_function(binding: Binding) -> FunctionSymbol:
    if not isinstance(binding.symbol, FunctionSymbol) or binding.offset:
        name = readable(binding.symbol.ref) if binding.symbol else "a null symbol"
        raise PNaClError(f"{name} is used as a function, but is not one", binding.file.name)
    return binding.symbol
