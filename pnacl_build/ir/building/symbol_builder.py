"""The part of the builder that makes calls, and asks for the symbols that they need."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pnacl_build.ir.building.emitter import Emitter
from pnacl_build.ir.building.mistakes import (
    expect,
    expect_arguments,
    expect_constant,
    expect_name,
    expect_type,
)
from pnacl_build.ir.building.requests import request
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Parameter, Signature
from pnacl_build.ir.symbols import (
    LAST_PRIORITY,
    LINKAGES,
    FunctionSymbol,
    Helper,
    Structor,
    Symbol,
    Variable,
)
from pnacl_build.ir.text import global_ref
from pnacl_build.ir.types import VOID, Type
from pnacl_build.ir.values import (
    Call,
    Value,
)

if TYPE_CHECKING:
    from pnacl_build.ir.building.builder import Builder

_OF_A_DEFINITION = LINKAGES - {"available_externally", "appending", "extern_weak"} | {"external"}
_TARGET = re.compile(r' (?:"(?:target-cpu|target-features|use-soft-float)"="[^"]*"|noredzone\b)')


class SymbolBuilder(Emitter):
    def call(self, callee: Value, *arguments: Value, signature: Signature | None = None) -> Value:
        """`signature` is needed unless the callee is a function symbol that is not variadic."""
        if signature is None:
            if not isinstance(callee, FunctionSymbol):
                raise TypeError(f"a call of `{callee!r}` needs a `signature`")
            signature = callee.signature
        expect(callee, "a callee", "ptr")
        expect_arguments(
            arguments, [p.type for p in signature.parameters], not self.goal.target.ordinary
        )
        return self.emit("call", signature.result.type, [callee, *arguments], Call(signature))

    def intrinsic(
        self, op: str, type: Type, arguments: list[Value], overloads: Sequence[Type] | None = None
    ) -> Value:
        """`overloads` are the types in its full name; by default, the result's."""
        named = [type] if overloads is None else overloads
        ref = "@" + ".".join([op, *map(_mangled, named)])
        signature = _signature(type, arguments)
        if self.goal.target.ordinary:
            request(self.function, FunctionSymbol(ref, signature))
        return self.emit(op, type, arguments, Call(signature, intrinsic=ref))

    def declare(
        self, name: str, result: Type | Parameter, parameters: Sequence[Type | Parameter]
    ) -> Symbol:
        """An external function. A local symbol of that name is renamed to make way."""
        symbol = FunctionSymbol(global_ref(name), Signature.of(result, parameters))
        return request(self.function, symbol)

    def call_external(
        self, name: str, result: Type, *arguments: Value, fixed: int | None = None
    ) -> Value:
        """For a variadic function such as `printf`, `fixed` is the number of named parameters."""
        parameters = _signature(result, arguments).parameters
        declared = FunctionSymbol(global_ref(name), Signature.of(result, parameters[:fixed], fixed))
        callee = request(self.function, declared)
        return self.call(callee, *arguments, signature=Signature.of(result, parameters, fixed))

    def call_helper(
        self, name: str, result: Type, build: Callable[..., Value | None], *arguments: Value
    ) -> Value:
        """Call `@pnacl.<name>`, which is defined once in the module and lowered like the rest.

        `build(builder, *parameters)` makes its body and returns its result. It may depend on
        nothing but `name`, because one body serves every caller.
        """
        signature = _signature(result, arguments)
        target = _target_attributes(self.function) if self.goal.target.ordinary else ""
        if target:
            name += f".{zlib.crc32(target.encode()):08x}"
        symbol = Helper(global_ref(f"pnacl.{name}"), signature, build, target)
        helper = request(self.function, symbol)
        return self.call(helper, *arguments, signature=signature)

    def variable(
        self, name: str, initializer: Value, linkage: str = "internal", *, keep: bool = False
    ) -> Symbol:
        """A global variable, defined once in the module however many functions ask for it.

        With `keep`, the linker leaves it in the program even if nothing uses it.
        """
        expect_constant(initializer, "an initialiser")
        expect_name(linkage, _OF_A_DEFINITION, "a linkage for a new variable")
        before = "global " if linkage == "external" else f"{linkage} global "
        symbol = Variable(global_ref(name), initializer.type, before, lambda: initializer)
        symbol.kept = keep
        found = request(self.function, symbol)
        if isinstance(found, FunctionSymbol):
            raise TypeError(f"{found.ref} is a function, and so cannot be a new variable")
        if isinstance(found, Variable) and found is not symbol:
            size, wanted = map(self.layout.size, (found.value_type, initializer.type))
            if size < wanted:
                raise TypeError(f"{found.ref} is there already, with {size} of {wanted} bytes")
        return found

    def constructor(
        self, name: str, build: Callable[[Builder], object], priority: int = LAST_PRIORITY
    ) -> None:
        """Have what `build(builder)` makes run before `main`, lowest priority first.

        It runs once for the module however many functions ask, so it too depends on `name` alone.
        """
        self._structor("@llvm.global_ctors", name, build, priority)

    def destructor(
        self, name: str, build: Callable[[Builder], object], priority: int = LAST_PRIORITY
    ) -> None:
        """As `constructor`, but at `exit`, and lowest priority last."""
        self._structor("@llvm.global_dtors", name, build, priority)

    def _structor(
        self, table: str, name: str, build: Callable[[Builder], object], priority: int
    ) -> None:
        if priority not in range(LAST_PRIORITY + 1):
            raise ValueError(f"a priority is from 0 to {LAST_PRIORITY}, not {priority!r}")

        def body(builder: Builder) -> None:
            build(builder)

        symbol = Structor(global_ref(f"pnacl.{name}"), Signature.of(VOID, ()), body, "")
        symbol.table, symbol.priority = table, priority
        request(self.function, symbol)

    def trap(self) -> Value:
        return self.intrinsic("llvm.trap", VOID, [], ())


def _target_attributes(function: Function) -> str:
    """A helper shares these with its caller, or the two may pass floats in other registers."""
    return "".join(_TARGET.findall(function.module.attributes(function.symbol.after)))


def _signature(result: Type, arguments: Sequence[Value]) -> Signature:
    expect_type(result, "the result of a call")
    for number, argument in enumerate(arguments, 1):
        expect(argument, f"argument {number}")
    return Signature.of(result, [argument.type for argument in arguments])


def _mangled(type: Type) -> str:
    if type.kind == "vector":
        return f"v{type.count}{_mangled(type.element)}"
    if type.kind == "ptr":
        return "p" + (re.sub(r"\D", "", type.text) or "0")
    if type.kind == "float":
        return {"bfloat": "bf16", "ppc_fp128": "ppcf128"}.get(type.text, f"f{type.bits}")
    return type.text
