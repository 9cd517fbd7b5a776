"""Calls whose signature differs from that of the function they resolve to.

A thunk adapts such a call as lowering does within a module. A call that cannot be adapted, or whose
callee is absent, traps. An import's true signature is not known here, so a differing call of one
stays a `call` alias until the program is closed.
"""

import zlib
from functools import cached_property, partial
from typing import NamedTuple

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.text import readable, suffixed
from pnacl_build.ir.types import FP128, HALF, I16, I32, PTR, VOID, Type, integer
from pnacl_build.ir.values import Value
from pnacl_build.link.glue.generated import Generated
from pnacl_build.link.resolution.table import Binding, SymbolTable, own_binding
from pnacl_build.support.errors import PNaClError

_SAME_BITS = {PTR: I32, FP128: integer(128), HALF: I16}


class Mismatch(NamedTuple):
    caller: StableModule
    ref: str
    assumed: str
    definition: Binding

    def __str__(self) -> str:
        return (
            f"{self.caller.name} calls {readable(self.ref)} as `{self.assumed}`, and "
            f"{self.definition.file.name} defines it as `{self.definition.native}`; the call is "
            "adapted, or traps if it cannot be"
        )


class Thunks:
    def __init__(self, table: SymbolTable, closed: bool) -> None:
        self.imported_callees: dict[Symbol, Binding] = {}  # by `call` alias
        self.mismatches: list[Mismatch] = []
        self._table, self._closed = table, closed
        self._made: dict[tuple[Symbol | None, str], Binding] = {}

    def callee(self, module: StableModule, ref: str, target: Binding) -> Binding:
        """What to call where `module` calls `ref`, which resolves to `target`."""
        expected, actual = own_binding(module, ref).symbol, target.symbol
        if actual is expected or ref.startswith("@llvm."):
            return target
        if not (isinstance(expected, FunctionSymbol) and isinstance(actual, FunctionSymbol | None)):
            raise PNaClError(
                f"{readable(ref)} is called in {module.name}, but is a variable in "
                f"{target.file.name}; rename one of them"
            )
        native = module.notes.native.get(ref, expected.signature.text)
        its_own = target.native or (actual or expected).signature.text
        same_type = actual and actual.signature is expected.signature
        # A program has no record of the native signatures of what it only shares.
        is_unrecorded = actual and actual.ref in target.file.notes.shared and not target.native
        if same_type and (native == its_own or is_unrecorded):
            return target
        try:
            caller, callee = map(module.syntax.signature, (native, its_own))
        except (LookupError, ValueError, PNaClError):  # the checker does not read comments
            raise PNaClError(
                f"the link comment that gives the signature of {readable(ref)} is damaged in "
                f"{module.name} or {target.file.name}; lower their sources again"
            ) from None
        if same_type and _agree(caller, callee):
            return target
        if actual and actual.defined:
            self.mismatches.append(
                Mismatch(module, actual.ref, native, target._replace(native=its_own))
            )
        if (actual, native) not in self._made:
            thunk = self._make(expected, caller, callee, target)
            self._made[actual, native] = thunk._replace(native=native)
        return self._made[actual, native]

    @cached_property
    def _code(self) -> Generated:
        return Generated("a thunk", self._table)

    def _make(
        self, expected: FunctionSymbol, caller: Signature, callee: Signature, target: Binding
    ) -> Binding:
        actual = target.symbol
        if actual and not (actual.defined or (self._closed and callee.fixed != 0)):
            digest = zlib.crc32(caller.text.encode())
            alias = FunctionSymbol(suffixed(actual.ref, f"$as${digest:08x}"), expected.signature)
            self._code.module.add(alias)
            self.imported_callees[alias] = target
            return Binding(self._code.module, alias)
        if not actual or not (signatures := _with_buffers(caller, callee)):
            return self._code.define(suffixed(expected.ref, ".trap"), expected.signature, _trap)
        name = self._code.name(target, signatures[1], callee.text)
        build = partial(_forward, name, signatures[0])
        thunk = self._code.define(suffixed(actual.ref, ".thunk"), signatures[0], build)
        assert isinstance(actual, FunctionSymbol)
        name.signature = actual.signature  # as the thunk now calls it
        return thunk


def _trap(b: Builder, *_: Value) -> Value:
    b.trap()
    return constant(b.function.signature.result.type, 0)


def _forward(callee: FunctionSymbol, caller: Signature, b: Builder, *arguments: Value) -> Value:
    """The passes adapt a call that does not fit its callee, if they can see its definition."""
    from pnacl_build.passes.calls.mismatches import adapted

    result = adapted(b, callee, [*arguments], caller, callee.signature)
    return constant(VOID, 0) if caller.result.type is VOID else result


def _agree(one: Signature, other: Signature) -> bool:
    """Whether two native signatures that lower to one type also mean the same by it."""
    if one.result.type is VOID:
        one, other = other, one
    first, second = _bits(one), _bits(other)
    # A compiler may itself pass the hidden pointer. An aggregate's parts would be misplaced.
    spelled_out = first[0] is integer(128) and second == [VOID, I32, *first[1:]]
    return (one.fixed is None) == (other.fixed is None) and (first == second or spelled_out)


def _bits(signature: Signature) -> list[Type]:
    return [
        _SAME_BITS.get(each.type, each.type) for each in (signature.result, *signature.parameters)
    ]


def _with_buffers(caller: Signature, callee: Signature) -> tuple[Signature, Signature] | None:
    """A variadic caller's buffer is handed on, or dropped, as one more argument."""
    if caller.fixed is None:
        return caller, callee
    given, taken = caller.parameters, callee.parameters
    if len(taken) > len(given) or (callee.fixed is not None and len(taken) < len(given)):
        return None  # the callee wants an argument on the other side of the `...`
    buffer = [PTR] * (callee.fixed is not None)
    return Signature.of(caller.result, [*given, PTR]), Signature.of(
        callee.result, [*taken, *buffer]
    )
