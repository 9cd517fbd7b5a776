"""In assembly that does nothing, an output has the value of the input that shares its place."""

import re

from pnacl_build.abi.assembly import first_effect
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.text import unquote
from pnacl_build.ir.types import VOID, Type, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.calls.mismatches import coerced

_TIE = re.compile(r"(?:^%?|\|)(\d+)")
_REGISTER = re.compile(r"\{.*?\}|^[=&%]*A$")  # `A` is x86's edx:eax


def lower(b: Builder, call: Instruction) -> Value:
    template, listed = map(unquote, re.findall(r'"[^"]*"', call.operands[0].ref))
    if statement := first_effect(b.function.module, template):
        raise b.refuse(
            f"inline assembly has no stable form, unless it emits nothing: `{statement}`; build "
            "the source's portable variant"
        )
    constraints = listed.decode("latin-1").split(",")
    outputs = [text for text in constraints if text.startswith("=")]
    # Outputs in memory come first among the arguments, as their addresses.
    addresses = zip(call.operands[1:], call.call.signature.parameters, strict=True)
    in_memory = sum("*" in text for text in outputs)
    codes = (text for text in constraints if text[:1] not in "=~!")
    inputs = list(zip(codes, call.operands[1 + in_memory :], strict=False))
    members: list[Value] = []
    for number, output in enumerate(outputs):
        value = _source(b, number, output, inputs)
        if "*" not in output:
            type = call.type.member(len(members)) if len(outputs) - in_memory > 1 else call.type
            members.append(_fitted(b, value, type) if value else constant(type, 0))
            continue
        address, described = next(addresses)
        if value:
            element = b.function.module.syntax.type_in(described.attributes, "elementtype")
            size = b.layout.stored_size(element)
            fits = b.layout.stored_size(value.type) == size
            b.store(value if fits else _fitted(b, value, integer(8 * size)), address)
    if "~{memory}" in constraints:
        b.intrinsic("llvm.nacl.atomic.fence.all", VOID, [], ())
    if len(members) == 1:
        return members[0]
    result: Value = constant(call.type, 0)
    for place, member in enumerate(members):
        result = b.insert(result, member, place)
    return result


def _source(b: Builder, number: int, output: str, inputs: list[tuple[str, Value]]) -> Value | None:
    """The input that is tied to an output, or is in the register that the output names."""
    register = _register(output)
    for code, value in inputs:
        tie = _TIE.search(code)
        if int(tie[1]) == number if tie else register and register == _register(code):
            return value
    if register:
        raise b.refuse(
            f"this assembly reads the register {register}, and the stable form has none; build "
            "the source's portable variant"
        )
    return None


def _register(code: str) -> str:
    found = _REGISTER.search(code)
    return found[0].lstrip("=&%") if found else ""


def _fitted(b: Builder, value: Value, type: Type) -> Value:
    fitted = coerced(b, value, type)
    if fitted is None:
        raise b.refuse("the tied operands of this assembly have different sizes")
    return fitted
