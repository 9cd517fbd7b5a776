"""Definitions and calls take the stable calling convention.

define i64 @f(i8 %c, ...)   ->  define void @f(ptr %result, i32 %c.0, ptr %varargs)
"""

from pnacl_build.abi import convention, varargs
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, replace, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import PTR
from pnacl_build.ir.values import Instruction, Value


def run(function: Function) -> None:
    lower_definition(function)  # first, since a thunk passes on the buffer that it gains
    lower_calls(function)
    rewrite(function, _VARIADIC_RULES)


def lower_calls(function: Function) -> None:
    """Calls that are lowered already stay as they are."""
    target = function.module.goal.target
    rewrite(function, {"call": _call}, lambda call: convention.changes(call.call.signature, target))


def _call(b: Builder, call: Instruction) -> Value:
    signature = call.call.signature
    callee, *arguments = call.operands
    named = arguments[: signature.fixed]
    for index, described in enumerate(signature.parameters[: signature.fixed]):
        if described.byval:
            named[index] = varargs.private_copy(b, named[index], *described.byval)
    extra = list(zip(signature.parameters, arguments, strict=False))[len(named) :]
    buffer = varargs.buffer(b, extra) if extra else None
    if call.call.forwards:
        buffer = b.function.parameters[-1]
    return convention.call(b, callee, signature, named, buffer)


def lower_definition(function: Function) -> None:
    signature, originals = function.signature, function.parameters
    target = function.module.goal.target
    if not convention.changes(signature, target):
        return
    function.signature = convention.lowered(signature, target)
    parameters = [Value(described.type) for described in function.signature.parameters]
    function.parameters = parameters
    function.types.update(value.type for value in parameters)
    b = Builder(function)
    position = int(convention.has_hidden_result(signature, target))
    if position:
        parameters[0].ref = function.derived_name("%result", "")
    if signature.fixed is not None:
        parameters[-1].ref = function.derived_name("%varargs", "")
    replacements: dict[Value, Value] = {}
    for original, value in zip(
        originals, convention.receive(b, signature, parameters), strict=True
    ):
        count = len(convention.part_types(original.type, target))
        for index, part in enumerate(parameters[position : position + count]):
            part.ref = (
                original.ref if part is value else function.derived_name(original.ref, f".{index}")
            )
        position += count
        replace(replacements, original, value)
    function.blocks[0].instructions[:0] = b.out
    function.replace_uses(replacements)

    def give_back(b: Builder, ret: Instruction) -> Value:
        return b.ret(convention.give_back(b, signature.result, ret.operands[0], parameters))

    if function.signature.result.type is not signature.result.type:
        rewrite(function, {"ret": give_back})


def _start(b: Builder, call: Instruction) -> Value:
    if b.function.symbol.signature.fixed is None:
        raise b.refuse("va_start is used in a function that is not variadic")
    varargs.require_known(b)
    return b.store(b.function.parameters[-1], call.operands[0])


def _copy(b: Builder, call: Instruction) -> Value:
    varargs.require_known(b)
    return b.store(b.load(PTR, call.operands[1]), call.operands[0])


_VARIADIC_RULES: dict[str, Rewriter] = {
    "llvm.va_start": _start,
    "llvm.va_copy": _copy,
    "va_arg": lambda b, found: varargs.next_argument(b, found.operands[0], found.type),
}
