"""What runs around the entry point, written as one more module of the link."""

import re
from collections.abc import Sequence
from operator import itemgetter

from pnacl_build.abi.notes import Notes
from pnacl_build.ir.text import readable
from pnacl_build.link import data
from pnacl_build.link.symbols import Function, StableFile, Variable
from pnacl_build.link.table import Binding, SymbolTable
from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import GET_ENVIRON

CALL_CTORS = "@__wasm_call_ctors"  # a start file that calls this chooses the moment itself
CALL_DTORS = "@__wasm_call_dtors"  # libc's: runs exit handlers and flushes streams

_MAIN = re.compile(
    r"(?:\w+ext )?(?:void|i8|i16|i32|ptr)\b[^(]*\((?:(?:i32|ptr)[\w ]*(?:, )?){0,3}\)"
)
_ONCE = """\
entry:
  %flag = ptrtoint [1 x i8]* {flag} to i32
  %flag.ptr = inttoptr i32 %flag to i8*
  %started = load i8, i8* %flag.ptr, align 1
  %first = icmp eq i8 %started, 0
  br i1 %first, label %run, label %done
run:
  store i8 1, i8* %flag.ptr, align 1
{steps}  br label %done
done:
  ret void
"""


class Startup:
    """Generates functions. They call others through names that are bound here, in the table."""

    def __init__(self, table: SymbolTable) -> None:
        first = next(iter(table.modules)).notes
        self.module = StableFile("the start-up code", Notes(first.triple, first.int_bits))
        self._table = table
        table.modules[self.module] = None

    def structors(self, kind: str) -> list[tuple[tuple[int, int], Binding]]:
        """Each function listed in "ctors" or "dtors", after its priority and module's number."""
        entries, owners = [], dict[tuple[int, object], int]()
        for number, module in enumerate(self._table.modules):
            for priority, ref in data.structors(module.symbols.get(f"@llvm.global_{kind}")):
                function = self._table.resolve(module, ref)
                # Every module that has a copy of an inline function lists it.
                inline = re.match("linkonce|weak_odr", module.symbols[ref].linkage)
                if not inline or owners.setdefault((priority, function.symbol), number) == number:
                    entries.append(((priority, number), function))
        return entries

    def construct(self, atexit: str | None) -> Binding | None:
        """A function that runs the constructors, the first time that it is called.

        Given `atexit`, it registers each destructor after the constructors of its priority and
        module, which is the order among exit handlers that native WebAssembly gives them.
        """
        steps = [(rank, self._call(function)) for rank, function in self.structors("ctors")]
        if atexit:
            steps += [(rank, self._register(f, atexit)) for rank, f in self.structors("dtors")]
        if not steps and not self._table.knows(CALL_CTORS):
            return None
        return self._once(
            "@pnacl.construct", [step for _, step in sorted(steps, key=itemgetter(0))]
        )

    def destruct(self) -> Binding | None:
        """A function that runs the destructors, once. `exit` calls it too."""
        entries = sorted(self.structors("dtors"), key=itemgetter(0))
        if not entries:
            return None
        destruct = self._once("@pnacl.destruct", [self._call(f) for _, f in reversed(entries)])
        self.before_exit(destruct)
        return destruct

    def before_exit(self, first: Binding) -> None:
        """From now on, what runs the exit handlers calls `first` before anything else."""
        for ref, types in (("@exit", ["i32"]), (CALL_DTORS, [])):
            if self._table.knows(ref):
                real = self._name(self._table.lookup(ref), "void", types)
                steps = f"{self._call(first)}  call void {real}({_names(types)})\n  ret void\n"
                self._table.bind(ref, self._define("@pnacl.exit", "void", types, steps))

    def around(self, inner: Binding, before: Binding | None, after: Binding | None) -> Binding:
        """A function with the signature of `inner` that calls `before`, `inner` and `after`."""
        function = as_function(inner)
        result, types = function.result, function.parameter_types
        call = f"call {result} {self._name(inner, result, types, inner.native)}({_names(types)})\n"
        steps = [
            self._call(before) if before else "",
            f"  {call}" if result == "void" else f"  %result = {call}",
            self._call(after) if after else "",
            "  ret void\n" if result == "void" else f"  ret {result} %result\n",
        ]
        wrapper = self._define("@pnacl.entry", result, types, "".join(steps))
        return wrapper._replace(native=inner.native)

    def standard_main(self, main: Binding, *, closed: bool) -> Binding:
        """`main` returning `i32`, with no parameters, two, or (given by the host) three."""
        function = as_function(main)
        if not _MAIN.fullmatch(main.native or function.type):
            raise PNaClError(
                f"{readable(function.ref)} has the signature `{main.native}`; "
                "write it as `int main(void)` or `int main(int argc, char **argv)`",
                main.file.name,
            )
        types = function.parameter_types
        count = 2 if len(types) == 1 or (len(types) == 3 and closed) else len(types)
        if function.result == "i32" and count == len(types):
            return main
        steps = ""
        if count < len(types):
            steps = f"  %a2 = call i32 {self._name(self._table.lookup(GET_ENVIRON), 'i32', [])}()\n"
        callee = self._name(main, function.result, types, main.native)
        call = f"call {function.result} {callee}({_names(types)})\n"
        if function.result == "void":
            steps += f"  {call}  ret i32 0\n"
        else:
            steps += f"  %status = {call}  ret i32 %status\n"
        return self._define("@pnacl.main", "i32", ["i32"] * count, steps)

    def byte(self, ref: str) -> Binding:
        variable = Variable(ref, "internal", "[1 x i8]", "zeroinitializer", 1)
        self.module.add(variable)
        return Binding(self.module, variable)

    def _register(self, destructor: Binding, atexit: str) -> str:
        """`__cxa_atexit` takes, besides the handler, its argument and a library's handle."""
        extra = 0 if atexit == "@atexit" else 2
        types = ["i32"] * bool(extra)
        handler = self._define(
            "@pnacl.handler", "void", types, f"{self._call(destructor)}  ret void\n"
        )
        function = as_function(handler)
        address = f"%{function.ref[1:]}"
        register = self._name(self._table.lookup(atexit), "i32", ["i32"] * (1 + extra))
        return (
            f"  {address} = ptrtoint {function.type}* {function.ref} to i32\n"
            f"  {address}.failed = call i32 {register}(i32 {address}{', i32 0' * extra})\n"
        )

    def _once(self, ref: str, steps: Sequence[str]) -> Binding:
        self.byte(f"{ref}.started")
        body = _ONCE.format(flag=f"{ref}.started", steps="".join(steps))
        function = Function(ref, "internal", "void", "", body)
        self.module.add(function)
        return Binding(self.module, function, 0, function.type)

    def _define(self, stem: str, result: str, types: Sequence[str], steps: str) -> Binding:
        ref = f"{stem}.{len(self.module.symbols)}"
        function = Function(ref, "internal", result, _names(types), f"entry:\n{steps}")
        self.module.add(function)
        return Binding(self.module, function, 0, function.type)

    def _call(self, function: Binding) -> str:
        return f"  call void {self._name(function, 'void', [])}()\n"

    def _name(
        self, target: Binding, result: str, types: Sequence[str], native: str | None = None
    ) -> str:
        """A name by which to call `target` with this signature, wherever it is defined."""
        declaration = Function(
            f"@pnacl.bound.{len(self.module.symbols)}", "external", result, ", ".join(types)
        )
        self.module.add(declaration)
        self.module.notes.native[declaration.ref] = native or declaration.type
        self._table.bind(declaration.ref, target)
        return declaration.ref


def as_function(binding: Binding) -> Function:
    if not isinstance(binding.symbol, Function) or binding.offset:
        name = readable(binding.symbol.ref) if binding.symbol else "a null symbol"
        raise PNaClError(f"{name} is used as a function, but is not one", binding.file.name)
    return binding.symbol


def _names(types: Sequence[str]) -> str:
    return ", ".join(f"{type_} %a{number}" for number, type_ in enumerate(types))
