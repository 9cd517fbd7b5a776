"""Calls whose signature differs from that of the function they resolve to.

Lowering already adapts such a call within a module, so a thunk is a small module, lowered. A call
that cannot be adapted, or whose callee is absent, traps. An import's true signature is not known
here, so a differing call of one stays a `call` alias for the translator.
"""

import re
import zlib
from typing import TYPE_CHECKING

from pnacl_build.abi.notes import Notes
from pnacl_build.ir.text import readable, suffixed
from pnacl_build.link.lowering import lower_generated
from pnacl_build.link.symbols import Function, StableFile, Symbol
from pnacl_build.link.table import Binding, SymbolTable, own_binding
from pnacl_build.support.errors import PNaClError

if TYPE_CHECKING:
    from pnacl_build.ir.signature import Signature

_THUNK, _CALLEE = "@pnacl.thunk", "@pnacl.callee"
_ATTRIBUTE = re.compile(r"\b(?:signext|zeroext|inreg|byval\([^()]*\)|align \d+)")
_SAME_BITS = {"ptr": "i32", "fp128": "i128", "half": "i16"}
_TRAP = "entry:\n  call void @llvm.trap()\n  unreachable\n"


class Thunks:
    def __init__(self, table: SymbolTable) -> None:
        self.imported_callees: dict[Symbol, Binding] = {}  # by `call` alias
        self._table = table
        self._made: dict[tuple[Symbol | None, str], Binding] = {}

    def callee(self, module: StableFile, ref: str, target: Binding) -> Binding:
        """What to call where `module` calls `ref`, which resolves to `target`."""
        expected, actual = own_binding(module, ref).symbol, target.symbol
        if actual is expected:
            return target
        if not isinstance(expected, Function) or not isinstance(actual, Function | None):
            raise PNaClError(
                f"{readable(ref)} is called in {module.name}, but is a variable in "
                f"{target.file.name}; rename one of them"
            )
        native = module.notes.native.get(ref, expected.type)
        try:
            if (
                actual
                and expected.type == actual.type
                and _agree(native, target.native or actual.type)
            ):
                return target
            if (actual, native) not in self._made:
                self._made[actual, native] = self._make(module, expected, native, target)
        except (LookupError, ValueError):  # signatures are read as LLVM prints them, unchecked
            raise PNaClError(
                f"the link comment that gives the signature of {readable(ref)} is damaged in "
                f"{module.name} or {target.file.name}; lower their sources again"
            ) from None
        return self._made[actual, native]

    def _make(
        self, caller: StableFile, expected: Function, native: str, target: Binding
    ) -> Binding:
        actual = target.symbol
        notes = Notes(caller.notes.triple, caller.notes.int_bits)
        module = StableFile(caller.name, notes)
        types = expected.parameter_types
        if actual and not actual.defined:
            ref = suffixed(actual.ref, f"$as${zlib.crc32(native.encode()):08x}")
            thunk = Function(ref, "external", expected.result, ", ".join(types))
            self.imported_callees[thunk] = target
        elif actual and (source := _source(native, target.native or actual.type)):
            module = lower_generated(caller.name, source, notes)
            thunk = self._bind(module, target, suffixed(actual.ref, ".thunk"))
        else:
            parameters = ", ".join(f"{type_} %a{number}" for number, type_ in enumerate(types))
            ref = suffixed(expected.ref, ".trap")
            thunk = Function(ref, "internal", expected.result, parameters, _TRAP)
            module.add(Function("@llvm.trap", "external", "void", ""))
        module.add(thunk)
        self._table.add(module)
        return Binding(module, thunk, 0, native)

    def _bind(self, module: StableFile, target: Binding, name: str) -> Function:
        """Takes the thunk out of its lowered module, and has it call `target`."""
        thunk, stand_in = module.symbols.pop(_THUNK), module.symbols.pop(_CALLEE)
        assert isinstance(thunk, Function) and isinstance(stand_in, Function) and thunk.body
        callee = f"{_CALLEE}.{len(self._made)}"
        module.add(
            Function(callee, "external", stand_in.result, ", ".join(stand_in.parameter_types))
        )
        module.notes.native[callee] = target.native or stand_in.type
        self._table.bind(callee, target)
        body = thunk.body.replace(f"{_CALLEE}(", f"{callee}(")
        return Function(name, "internal", thunk.result, thunk.parameters, body)


def _agree(expected: str, actual: str) -> bool:
    """Whether two native signatures that lower to one type also mean the same by it."""
    if expected == actual:
        return True
    one, other = _shape(expected), _shape(actual)
    if one[0] == "void" != other[0]:
        one, other = other, one
    # A compiler may itself pass the hidden pointer. An aggregate's parts would be misplaced.
    spelled_out = ["void", "(", "i32", *one[one.index("(") + 1 :]]
    return other == one or (one[0] == "i128" and other == spelled_out)


def _shape(native: str) -> list[str]:
    words = re.findall(r"[^\s(),]+|\(", _ATTRIBUTE.sub("", native))
    return [_SAME_BITS.get(word, word) for word in words]


def _source(expected: str, actual: str) -> str | None:
    """IR that calls a function of signature `actual` as `expected`; None if it could not work."""
    caller, callee = _signature(expected), _signature(actual)
    given, taken = ([item.text for item in each.parameters] for each in (caller, callee))
    if caller.fixed is None:
        taken += ["..."] * (callee.fixed is not None)
    elif len(taken) > len(given) or (callee.fixed is not None and len(taken) < len(given)):
        return None  # the callee wants an argument on the other side of the `...`
    else:  # the buffer is handed on, or dropped, as one more argument
        given.append("ptr")
        taken += ["ptr"] * (callee.fixed is not None)
    arguments = ", ".join(f"{text} %a{number}" for number, text in enumerate(given))
    call, result = f"call {caller.result_text} {_CALLEE}({arguments})", caller.result.type.text
    body = f"{call}\n  ret void" if result == "void" else f"%r = {call}\n  ret {result} %r"
    return (
        f"define {callee.result_text} {_CALLEE}({', '.join(taken)}) {{\n  unreachable\n}}\n"
        f"define {caller.result_text} {_THUNK}({arguments}) {{\nentry:\n  {body}\n}}\n"
    )


def _signature(native: str) -> "Signature":
    from pnacl_build.ir.layout import Layout
    from pnacl_build.ir.syntax import Syntax

    return Syntax(Layout("p:32:32"), {}).signature(native)
