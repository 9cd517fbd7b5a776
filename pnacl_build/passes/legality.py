"""Which types the output may hold, and which cannot be taken apart."""

from functools import cache

from pnacl_build.ir.target import Target
from pnacl_build.ir.types import BFLOAT, FP128, HALF, Type
from pnacl_build.ir.values import Instruction


def is_illegal_integer(type: Type, target: Target) -> bool:
    return type.kind == "int" and type.bits not in (1, 8, 16, 32, target.int_bits)


def is_soft_float(type: Type, target: Target) -> bool:
    """Whether its values are held as integers and its arithmetic is done by routines."""
    if "float" in target.without:
        return type.kind == "float"
    return not target.ordinary and type in (HALF, BFLOAT, FP128)


@cache
def is_opaque(type: Type) -> bool:
    """Whether it is, or holds, a scalable vector or a target's own type. Ordinary IR keeps them."""
    if type.is_aggregate:
        return any(map(is_opaque, type.fields if type.kind == "struct" else [type.element]))
    return type.text.startswith(("<vscale ", "target("))


def is_transparent(found: Instruction) -> bool:
    return not any(is_opaque(value.type) for value in (found, *found.operands))
