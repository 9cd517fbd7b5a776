"""The calling convention: a function of the original signature and the target alone.

A value travels as its *parts*: scalars of the stable form, lowest or first first. A result of
several parts is stored through a hidden first parameter, each part at its natural alignment.
The variadic arguments' buffer (see `varargs`) is a last parameter.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant, undefined
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.parts import leaves, word_types
from pnacl_build.ir.signature import Parameter, Signature
from pnacl_build.ir.target import Target
from pnacl_build.ir.types import DOUBLE, FLOAT, PTR, VOID, Type, integer
from pnacl_build.ir.values import Value
from pnacl_build.support.errors import PNaClError


@cache
def part_types(type: Type, target: Target) -> tuple[Type, ...]:
    if type is PTR or (type in (FLOAT, DOUBLE) and "float" not in target.without):
        return (type,)
    if type.kind in ("int", "float"):
        return word_types(type.bits, target.int_bits)
    if type.kind == "vector":
        return part_types(type.element, target) * len(leaves(type))
    if type.is_aggregate:
        return tuple(part for leaf in leaves(type) for part in part_types(leaf.type, target))
    if type is VOID:
        return ()
    raise PNaClError(f"values of type {type} have no stable form")


@cache
def lowered(signature: Signature, target: Target) -> Signature:
    """The signature in the stable form, in which `ptr` is spelled `i32`."""
    signature = signature.padded
    results = part_types(signature.result.type, target)
    parameters = [PTR] if len(results) > 1 else []
    for described in signature.parameters[: signature.fixed]:
        parameters += part_types(described.type, target)
    if signature.fixed is not None:
        parameters.append(PTR)
    return Signature.of(results[0] if len(results) == 1 else VOID, parameters)


@cache
def changes(signature: Signature, target: Target) -> bool:
    """Whether lowering does more to it than drop attributes."""
    copies = any(described.byval for described in signature.parameters)
    return copies or lowered(signature, target) is not signature.shape


def has_hidden_result(signature: Signature, target: Target) -> bool:
    return len(part_types(signature.result.type, target)) > 1


def split(b: Builder, value: Value, signed: bool = False) -> list[Value]:
    """The parts of `value`. A narrow integer is extended as `signed` says."""
    type = value.type
    parts = part_types(type, b.goal.target)
    if parts == (type,):
        return [value]
    if type.kind in ("int", "float"):
        word = parts[0]
        whole = b.resize(b.bits_of(value), integer(len(parts) * word.bits), signed)
        return [b.piece(whole, index * word.bits, word) for index in range(len(parts))]
    return [part for leaf in leaves(type) for part in split(b, b.extract(value, *leaf.path))]


def join(b: Builder, type: Type, parts: Iterator[Value]) -> Value:
    """A value of `type`, from as many of `parts` as it takes."""
    expected = part_types(type, b.goal.target)
    if expected == (type,):
        return next(parts)
    if type.kind in ("int", "float"):
        return b.from_bits(b.concatenate([next(parts) for _ in expected], integer(type.bits)), type)
    whole: Value = undefined(type)
    for leaf in leaves(type):
        whole = b.insert(whole, join(b, leaf.type, parts), *leaf.path)
    return whole


def _result_offsets(type: Type, target: Target) -> tuple[list[int], int]:
    """A double's words lie where it would, so a stable module can lose its floats later."""
    offsets: list[int] = []
    end = 0
    for part in part_types(type, Target(target.int_bits)):
        start = round_up(end, _size(part))
        end = start + _size(part)
        offsets += range(start, end, _size(part_types(part, target)[0]))
    return offsets, end


def call(
    b: Builder,
    callee: Value,
    signature: Signature,
    arguments: Sequence[Value],
    buffer: Value | None,
) -> Value:
    """Call a lowered function with unlowered named arguments, and give the unlowered result."""
    results = part_types(signature.result.type, b.goal.target)
    offsets, size = _result_offsets(signature.result.type, b.goal.target)
    operands = [b.scratch(size)] if len(results) > 1 else []
    for described, argument in zip(signature.parameters, arguments, strict=False):
        operands += split(b, argument, described.signed)
    if signature.fixed is not None:
        operands.append(buffer or constant(PTR, 0))
    returned = b.call(callee, *operands, signature=lowered(signature, b.goal.target))
    if signature.result.type is VOID:
        return returned
    parts = [returned]
    if len(results) > 1:
        places = zip(results, offsets, strict=True)
        parts = [b.load(part, b.offset(operands[0], at), _size(part)) for part, at in places]
    return join(b, signature.result.type, iter(parts))


def receive(b: Builder, signature: Signature, parameters: Sequence[Value]) -> list[Value]:
    """The unlowered named parameters, from a lowered function's own."""
    parts = iter(parameters[has_hidden_result(signature, b.goal.target) :])
    return [join(b, described.type, parts) for described in signature.parameters]


def give_back(
    b: Builder, result: Parameter, value: Value, parameters: Sequence[Value]
) -> Value | None:
    """What a lowered function returns for the unlowered `value`, after storing what it must."""
    parts = split(b, value, result.signed) if result.type is not VOID else []
    if len(parts) == 1:
        return parts[0]
    offsets, _ = _result_offsets(result.type, b.goal.target)
    for part, at in zip(parts, offsets, strict=True):
        b.store(part, b.offset(parameters[0], at), _size(part.type))
    return None


def _size(part: Type) -> int:
    return (part.bits or 32) // 8
