"""What only attributes and conventions say is put into the calls themselves, or is refused.

    call swiftcc void %f(ptr swiftself %s, i32 1)   ->  call void %f(i32 1, ptr %s, ptr %error)

A direct call also gets the `byval` and `signext` that only its callee states, as it does in LLVM.
"""

import re
from functools import cache

from pnacl_build.abi import droppable
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Parameter, Signature, parameter
from pnacl_build.ir.symbols import FunctionSymbol, Symbol
from pnacl_build.ir.types import PTR
from pnacl_build.ir.values import Instruction, Value


def run(function: Function) -> None:
    groups = function.module.attribute_groups

    def is_unusual(call: Instruction) -> bool:
        callee, how = call.operands[0], call.call
        attributes = groups.get(how.attributes[1:], how.attributes)
        if how.forwards or _needs_care(how.convention, how.signature, attributes):
            return True
        stated = callee.signature if isinstance(callee, FunctionSymbol) else how.signature
        return stated.essential is not how.signature.essential

    _definition(function)
    rewrite(function, {"call": _call, "invoke": _call}, is_unusual)


def _definition(function: Function) -> None:
    module, symbol, signature = function.module, function.symbol, function.signature
    attributes = module.attributes(" ".join(re.findall(r"#\d+", symbol.after)))
    if objection := droppable.objection(symbol.before, signature, attributes):
        raise function.refuse(objection)
    if "msvc" in module.triple and '"thunk"' in attributes:
        raise function.refuse(
            "this thunk passes on arguments that its signature does not show; compile for a "
            "target other than MSVC's"
        )
    if signature.padded is not signature:
        given = function.parameters
        function.parameters = [Value(PTR) if n is None else given[n] for n in signature.places]
        function.signature = signature.padded
        function.types.add(PTR)


@cache
def _needs_care(convention: str, signature: Signature, attributes: str) -> bool:
    return bool(
        droppable.objection(convention, signature, attributes)
        or droppable.returns_twice(attributes)
        or signature.padded is not signature
        or _has_static_chain(signature)
    )


def _has_static_chain(signature: Signature) -> bool:
    return any("nest" in described.attributes.split() for described in signature.parameters)


def _call(b: Builder, call: Instruction) -> None:
    callee, how = call.operands[0], call.call
    attributes = b.function.module.attributes(how.attributes)
    objection = droppable.objection(how.convention, how.signature, attributes)
    if not objection and droppable.returns_twice(attributes):
        objection = droppable.second_return(callee if isinstance(callee, Symbol) else None)
    if objection:
        raise b.refuse(objection)
    signature = _padded(b, call)
    if isinstance(callee, FunctionSymbol) and callee.signature.shape is signature.shape:
        signature = _with_callees_attributes(signature, callee.signature.essential)
    elif _has_static_chain(signature):
        raise b.refuse(
            "this call has a static chain (`nest`), which its callee may not take; pass the "
            "chain as an ordinary argument"
        )
    elif how.forwards and isinstance(callee, Symbol) and not callee.is_imported:
        raise b.refuse("this thunk passes its variadic arguments to a function of another type")
    call.detail = how._replace(signature=signature)


def _padded(b: Builder, call: Instruction) -> Signature:
    """Gives a Swift call its context and its error slot, and returns its new signature."""
    signature = call.call.signature
    given, places = call.operands[1:], signature.places
    arguments = [constant(PTR, 0) if n is None else given[n] for n in places]
    if signature.padded is not signature:
        error = (signature.padded.fixed or len(places)) - 1
        if places[error] is None:  # the callee may still store one
            arguments[error] = b.scratch(4)
        b.function.types.add(PTR)
    call.operands[1 : 1 + len(signature.parameters)] = arguments
    return signature.padded


def _with_callees_attributes(signature: Signature, callee: Signature) -> Signature:
    parameters = list(signature.parameters)
    parameters[: len(callee.parameters)] = map(_merged, parameters, callee.parameters)
    return Signature.of(signature.result, parameters, signature.fixed)


def _merged(own: Parameter, stated: Parameter) -> Parameter:
    if own.byval and stated.byval:
        size, align = own.byval[0], max(own.byval[1], stated.byval[1])
        return parameter(own.type, "", (size, align)).essential
    return stated if stated.byval or (stated.signed and "zeroext" not in own.attributes) else own
