"""Refuses the types that no pass can bring into the stable form, before any pass meets them."""

from functools import cache

from pnacl_build.ir.function import Function
from pnacl_build.ir.types import PTR, Type


def run(function: Function) -> None:
    if not any(map(_objection, function.types)):
        return
    for found in function.instructions():
        for value in (found, *found.operands):
            if objection := _objection(value.type):
                raise function.refuse(objection, found)


@cache
def _objection(type: Type) -> str | None:
    if type.kind == "struct":
        return next(filter(None, map(_objection, type.fields)), None)
    if type.element is not type:
        return _objection(type.element)
    if type.text in ("x86_fp80", "ppc_fp128"):
        return f"{type} has no stable form; compile with -mlong-double-64 or -mlong-double-128"
    if type.kind == "ptr" and type is not PTR:
        return f"the stable form has one address space, so it cannot hold `{type}`"
    if type.kind == "other" and type.text not in ("label", "metadata"):
        return f"values of type {type} have no stable form"
    return None
