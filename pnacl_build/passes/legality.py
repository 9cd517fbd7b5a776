"""Which types the output may hold."""

from pnacl_build.ir.module import Goal
from pnacl_build.ir.types import BFLOAT, FP128, HALF, Type


def is_illegal_integer(type: Type, goal: Goal) -> bool:
    return type.kind == "int" and type.bits not in (1, 8, 16, 32, goal.int_bits)


def is_soft_float(type: Type, goal: Goal) -> bool:
    """Whether its values are held as integers and its arithmetic is done by routines."""
    return goal.stable and type in (HALF, BFLOAT, FP128)
