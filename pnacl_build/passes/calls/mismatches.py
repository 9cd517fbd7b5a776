"""Calls whose signature is not their callee's, which get what a native call would give."""

from pnacl_build.abi.convention import has_hidden_result
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.types import PTR, VOID, Type, integer
from pnacl_build.ir.values import Value


def adapted(
    b: Builder, callee: Value, given: list[Value], assumed: Signature, actual: Signature
) -> Value:
    """Missing arguments are zero and extra ones are dropped. What cannot be converted traps."""
    if _spells_out_result(b, assumed, actual):
        fixed = assumed.fixed and assumed.fixed - 1
        rest = Signature.of(actual.result, assumed.parameters[1:], fixed)
        return b.store(adapted(b, callee, given[1:], rest, actual), given[0])
    type = assumed.result.type
    if _spells_out_result(b, actual, assumed):
        slot = b.stack_slot(b.layout.size(type), b.layout.alignment(type))
        fixed = None if assumed.fixed is None else assumed.fixed + 1
        with_slot = Signature.of(VOID, [PTR, *assumed.parameters], fixed)
        adapted(b, callee, [slot, *given], with_slot, actual)
        return b.load(type, slot)
    described = assumed.parameters
    arguments = [
        coerced(b, given[index], wanted.type, described[index].signed)
        if index < len(given)
        else constant(wanted.type, 0)
        for index, wanted in enumerate(actual.parameters)
    ]
    passed = [argument for argument in arguments if argument]
    result = None
    if len(passed) == len(arguments):
        # Whether an argument is copied or sign-extended is the caller's to say.
        parameters = [
            described[index] if value in given[index : index + 1] else value.type
            for index, value in enumerate(passed)
        ]
        if actual.fixed is not None:
            parameters += described[actual.fixed :]
            passed += given[actual.fixed :]
        signature = Signature.of(actual.result, parameters, actual.fixed)
        result = coerced(
            b, b.call(callee, *passed, signature=signature), type, actual.result.signed
        )
    if result is None:
        b.trap()
    return result or constant(type, 0)


def _spells_out_result(b: Builder, one: Signature, other: Signature) -> bool:
    """Whether `one` takes the pointer through which a code generator returns `other`'s result."""
    result = other.result.type
    named, others = one.parameters[: one.fixed], other.parameters[: other.fixed]
    return (
        one.result.type is VOID
        and (result.is_aggregate or b.layout.bits(result) > 64)
        and has_hidden_result(other, b.goal.target)
        and len(named) == len(others) + 1
        and named[0].type is PTR
    )


def coerced(b: Builder, value: Value, type: Type, signed: bool = False) -> Value | None:
    """`value` as another type, if a register could carry it over."""
    if type is value.type or type is VOID:
        return value
    if value.type is VOID:
        return constant(type, 0)
    if value.type.is_aggregate or type.is_aggregate:
        return None
    integral = {value.type.kind, type.kind} <= {"int", "ptr"}
    if not integral and b.layout.bits(type) != b.layout.bits(value.type):
        return None
    return b.from_bits(b.resize(b.bits_of(value), integer(b.layout.bits(type)), signed), type)
