"""`invoke`, `landingpad` and `resume` become calls of markers, which the linker replaces.

invoke void @f() to label %next unwind label %pad   ->  call void @pnacl.eh.try()
                                                        call void @f()
                                                        %threw = call i32 @pnacl.eh.threw()
                                                        br (%threw != 0), label %pad, label %next
"""

import re

from pnacl_build.abi import markers
from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.constants import Zero, constant, member, undefined
from pnacl_build.ir.function import COMPUTED_CONSTANT, Function
from pnacl_build.ir.types import I32, PTR, VOID
from pnacl_build.ir.values import Clause, Instruction, Value
from pnacl_build.passes.control.flow import FUNCLETS, plain_call

_CXX_PERSONALITY = re.compile(r"\bpersonality ptr @__gxx_personality_v0\b")
_TERMINATE = "@__clang_call_terminate"


def run(function: Function) -> None:
    """What this leaves, `control-flow` drops or refuses."""
    module = function.module
    if (
        module.goal.exceptions == "lower"
        and is_wasm32(module.triple)
        and not function.ops.isdisjoint(("invoke", "resume", "llvm.eh.typeid.for"))
        and function.ops.isdisjoint(FUNCLETS)
    ):
        function.remove_unreachable_blocks()
        rewrite(function, _Pads(function).rules)


def _invoke(b: Builder, invoke: Instruction) -> Value:
    normal, pad = invoke.blocks
    b.call_external(markers.TRY, VOID)
    call = plain_call(b, invoke)
    b.branch(b.icmp("ne", b.call_external(markers.THREW, I32), 0), pad, normal)
    return call


def _throw(b: Builder, exception: Value) -> Value:
    b.call_external(markers.THROW, VOID, exception)
    return b.unreachable()


class _Pads:
    """A selector is 0 for a cleanup, -1 for a filter, and else a type's number in this function."""

    def __init__(self, function: Function) -> None:
        self._numbers: dict[str, int] = {}
        self._is_cxx = bool(_CXX_PERSONALITY.search(function.symbol.after))
        self._terminating = {
            block.instructions[len(block.phis())]
            for block in function.blocks
            if [i.operands[0].ref for i in block.instructions if i.op == "call"] == [_TERMINATE]
        }
        self.rules: dict[str, Rewriter] = {
            "invoke": _invoke,
            "landingpad": self._land,
            "resume": lambda b, found: _throw(b, b.extract(_pair(b, found.operands[0]), 0)),
            "llvm.eh.typeid.for": lambda b, call: self._selector(call.operands[0]),
        }

    def _selector(self, type: Value) -> Value:
        return constant(I32, self._numbers.setdefault(type.ref, len(self._numbers) + 1))

    def _land(self, b: Builder, found: Instruction) -> Value:
        type, pad = _pair(b, found).type, found.landing_pad
        handles = bool(pad.clauses) and found not in self._terminating
        exception = b.call_external(markers.LAND, PTR, constant(I32, handles))
        selector: Value = constant(I32, 0)
        for clause in pad.clauses:
            selector = self._choose(b, clause, exception, selector)
            if clause.kind == "catch" and isinstance(clause.value, Zero):
                break
        else:
            if not pad.cleanup:
                with b.if_(b.icmp("eq", selector, 0)):
                    _throw(b, exception)
        return b.insert(b.insert(undefined(type), exception, 0), selector, 1)

    def _choose(self, b: Builder, clause: Clause, exception: Value, chosen: Value) -> Value:
        """The selector so far: the first clause that applies decides it."""
        value, is_catch = clause.value, clause.kind == "catch"
        selector = self._selector(value) if is_catch else constant(I32, -1)
        types = [value] if is_catch else [member(value, n) for n in range(value.type.count)]
        names_any = any(isinstance(type, Zero) for type in types)
        if names_any and not is_catch:
            return chosen
        if names_any or not (types or self._is_cxx):
            return b.select(b.icmp("eq", chosen, 0), selector, chosen)
        if not self._is_cxx:
            raise b.refuse("only C++'s personality routine can catch by type in the stable form")
        if value.computed:
            b.function.ops.add(COMPUTED_CONSTANT)
        if is_catch:
            return b.call_external(markers.CATCH, I32, chosen, exception, value, selector)
        return b.call_external(markers.FILTER, I32, chosen, exception, _list(b, value), selector)


def _list(b: Builder, types: Value) -> Value:
    """A filter's types and then null. `__cxa_call_unexpected` reads them from this frame."""
    if not types.type.count:
        return constant(PTR, 0)
    slot = b.stack_slot(4 * types.type.count + 4, 4)
    b.store(types, slot, 4)
    b.store(constant(PTR, 0), b.offset(slot, 4 * types.type.count), 4)
    return slot


def _pair(b: Builder, value: Value) -> Value:
    if value.type.kind != "struct" or value.type.fields != (PTR, I32):
        raise b.refuse(f"an exception must have the type {{ ptr, i32 }}, not {value.type}")
    return value
