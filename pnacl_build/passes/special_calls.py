"""Calls that are not what they seem: empty assembly, `setjmp`, and mismatched signatures."""

import re
from hashlib import blake2b

from pnacl_build.abi.addresses import function_behind
from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.requests import request
from pnacl_build.ir.rewrite import REMOVED, rewrite
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import Alias, FunctionSymbol, OtherSignature, Symbol
from pnacl_build.ir.text import global_ref, unquote
from pnacl_build.ir.types import I32, VOID, Type, integer
from pnacl_build.ir.values import Instruction, Value

_SETJMP = ("@setjmp", "@_setjmp")
_LONGJMP = ("@longjmp", "@_longjmp", "@__longjmp_chk")
_RETURNS_TWICE = ("@sigsetjmp", "@__sigsetjmp", "@vfork", "@getcontext", "@savectx")
_SPECIAL = frozenset((*_SETJMP, *_LONGJMP, *_RETURNS_TWICE))


def run(function: Function) -> None:
    rewrite(function, {"call": _lower}, _is_special)


def _is_special(call: Instruction) -> bool:
    callee, how = call.operands[0], call.detail
    if how.bundles or how.tail == "musttail ":
        return True
    if isinstance(callee, FunctionSymbol):
        return callee.ref in _SPECIAL or callee.signature.shape is not how.signature.shape
    return callee.ref.startswith("asm ") or isinstance(callee, Alias)


def _lower(b: Builder, call: Instruction) -> Value | None:
    callee, signature = call.operands[0], call.detail.signature
    if call.detail.tail == "musttail ":
        raise b.refuse("the stable form cannot promise a tail call; remove the musttail attribute")
    if set(re.findall(r'"(.*?)"\(', call.detail.bundles)) - {"kcfi"}:
        raise b.refuse("operand bundles have no stable form")
    del call.operands[1 + len(signature.parameters) :]
    if callee.ref.startswith("asm "):
        return _assembly(b, call)
    if not isinstance(callee, Symbol):
        return None
    if callee.ref in _SPECIAL and callee.is_imported:
        return _jump(b, call)
    actual = function_behind(b.function.module, callee)
    if actual is None or actual.signature.shape is signature.shape:
        return None
    if callee.is_imported:  # only the linker will know the real signature
        digest = blake2b(signature.essential.text.encode(), digest_size=4).hexdigest()
        ref = global_ref(f"{callee.name}$as${digest}")
        call.operands[0] = request(b.function, OtherSignature(ref, signature.essential, callee))
        return None
    return _adapted(b, call, actual.signature)


def _jump(b: Builder, call: Instruction) -> Value:
    callee, *arguments = call.operands
    if callee.ref in _SETJMP and len(arguments) == 1:
        return (
            _coerced(b, b.intrinsic("llvm.nacl.setjmp", I32, arguments, ()), call.type) or REMOVED
        )
    if callee.ref in _LONGJMP and len(arguments) == 2:
        b.intrinsic("llvm.nacl.longjmp", VOID, arguments, ())
        return constant(call.type, 0)
    raise b.refuse(f"{callee.ref[1:]} returns twice, which only setjmp may do in the stable form")


def _adapted(b: Builder, call: Instruction, actual: Signature) -> Value:
    """Missing arguments are zero and extra ones are dropped. What cannot be converted traps."""
    callee, *given = call.operands
    described = call.detail.signature.parameters
    arguments = [
        _coerced(b, given[index], wanted.type, described[index].signed)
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
        result = _coerced(
            b, b.call(callee, *passed, signature=signature), call.type, actual.result.signed
        )
    if result is None:
        b.trap()
    return result or constant(call.type, 0)


def _coerced(b: Builder, value: Value, type: Type, signed: bool = False) -> Value | None:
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


def _assembly(b: Builder, call: Instruction) -> Value:
    """Empty assembly changes nothing, so an output has the value of the input tied to it."""
    template, listed = map(unquote, re.findall(r'"[^"]*"', call.operands[0].ref))
    if template.strip():
        raise b.refuse("inline assembly has no stable form; build the source's portable variant")
    constraints = listed.decode("latin-1").split(",")
    outputs = [text for text in constraints if text.startswith("=")]
    arguments = iter(call.operands[1:])
    addresses = {index: next(arguments) for index, text in enumerate(outputs) if "*" in text}
    direct = [index for index in range(len(outputs)) if index not in addresses]
    result: Value = constant(call.type, 0)
    inputs = (text for text in constraints if text[:1] not in "=~!")
    for text, value in zip(inputs, arguments, strict=False):
        if not (tie := re.search(r"^%?(\d+)|\|(\d+)", text)):
            continue
        output = int(tie[1] or tie[2])
        if output in addresses:
            b.store(value, addresses[output])
            continue
        place = direct.index(output)
        tied = _coerced(b, value, call.type.member(place) if len(direct) > 1 else call.type)
        if tied is None:
            raise b.refuse("the tied operands of this assembly have different sizes")
        result = b.insert(result, tied, place) if len(direct) > 1 else tied
    if "~{memory}" in constraints:
        b.intrinsic("llvm.nacl.atomic.fence.all", VOID, [], ())
    return result
