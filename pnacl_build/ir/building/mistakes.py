"""Catches a pass's mistakes where it makes them, so that the message can name its line."""

from collections.abc import Collection, Sequence
from functools import cache

from pnacl_build.ir.constants import Constant
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import I1, I32, PTR, Type
from pnacl_build.ir.values import CASTS, OPCODES, Value, intrinsic_op

_NOUNS = {"int": "an integer", "float": "a float", "ptr": "a pointer"}
PREDICATES = {
    "icmp": frozenset(("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")),
    "fcmp": frozenset((
        "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "false",
        "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
    )),
}  # fmt: skip
# The kinds of a cast's operand and result, and the sign of the change in width if it has one.
_CONVERSIONS = {
    "trunc": ("int", "int", -1),
    "zext": ("int", "int", 1),
    "sext": ("int", "int", 1),
    "fptrunc": ("float", "float", -1),
    "fpext": ("float", "float", 1),
    "fptoui": ("float", "int", 0),
    "fptosi": ("float", "int", 0),
    "uitofp": ("int", "float", 0),
    "sitofp": ("int", "float", 0),
    "ptrtoint": ("ptr", "int", 0),
    "ptrtoaddr": ("ptr", "int", 0),
    "inttoptr": ("int", "ptr", 0),
    "addrspacecast": ("ptr", "ptr", 0),
}
_known_ops = set(OPCODES)


class OperandError(TypeError):
    """Built-in passes meet it too, on intrinsics whose types LLVM does not check."""


def expect_name(name: str, names: Collection[str], what: str) -> None:
    if name not in names:
        from difflib import get_close_matches

        close = get_close_matches(str(name), names, 1)
        raise ValueError(f"{name!r} is not {what}" + "".join(f"; try {c!r}" for c in close))


def expect_opcodes(ops: Collection[str]) -> None:
    if _known_ops.issuperset(ops):
        return
    for op in ops:
        if not str(op).startswith("llvm."):
            expect_name(op, OPCODES, "an opcode")
        elif op != (bare := intrinsic_op("@" + op)):
            raise ValueError(f"{op!r} is not an opcode, since it has type suffixes; try {bare!r}")
    _known_ops.update(ops)


def expect(value: object, what: str, *kinds: str) -> None:
    """`value` must be a result, and if `kinds` are given, of one of them or a vector of one."""
    if not isinstance(value, Value):
        raise OperandError(f"{what} must be a Value, not {value!r}")
    if value.type.kind in kinds:
        return
    kind = _lane(value.type).kind
    if kind == "void" or (kinds and kind not in kinds and kind != "other"):
        wanted = " or ".join(_NOUNS[each] for each in kinds) or "a value"
        raise OperandError(f"{what} must be {wanted}, not {value.type}")


def expect_constant(value: Value, what: str) -> None:
    expect(value, what)
    if not isinstance(value, Constant | Symbol):
        raise OperandError(f"{what} must be a constant or a symbol, not `{value!r}`")


def expect_type(type: object, what: str) -> None:
    if not isinstance(type, Type):
        raise OperandError(f"{what} must be a Type, not {type!r}")


def expect_exactly(value: Value, what: str, type: Type) -> None:
    expect(value, what)
    if value.type is not type and value.type.spelled_out() is not type.spelled_out():
        raise OperandError(f"{what} must be of type {type}, not {value.type}")


def expect_condition(value: Value, what: str) -> None:
    expect(value, what, "int")
    if _lane(value.type) is not I1 and value.type.kind != "other":
        raise OperandError(f"{what} must be of type i1, not {value.type}")


def expect_alignment(align: int) -> None:
    if not isinstance(align, int) or align < 1 or align & (align - 1):
        raise ValueError(f"an alignment must be a power of two, not {align!r}")


def expect_cast(op: str, value: Value, type: Type) -> None:
    if not (op in CASTS and isinstance(value, Value) and isinstance(type, Type)):
        expect_name(op, CASTS, "a cast")
        expect(value, f"the operand of `{op}`")
        expect_type(type, f"the result of `{op}`")
    if not _can_cast(op, value.type, type):
        raise OperandError(f"`{op}` cannot make {type} from {value.type}")


@cache
def _can_cast(op: str, before: Type, after: Type) -> bool:
    source, target = _lane(before), _lane(after)
    if before is after or "other" in (source.kind, target.kind):
        return True
    if op == "bitcast":
        sizes = [each.bits * max(each.count, 1) for each in (before, after)]
        return sizes[0] == sizes[1] and (sizes[0] > 0 or source is target)
    *kinds, growth = _CONVERSIONS[op]
    fits = [source.kind, target.kind] == kinds and before.count == after.count
    return fits and (not growth or (target.bits - source.bits) * growth > 0)


def expect_arguments(arguments: Sequence[Value], types: Sequence[Type], stable: bool) -> None:
    """In the stable form, an address is an `i32`."""
    if len(arguments) != len(types):
        raise OperandError(f"the call needs {len(types)} arguments, not {len(arguments)}")
    for number, (argument, type) in enumerate(zip(arguments, types, strict=True), 1):
        if getattr(argument, "type", None) is type:
            continue
        expect(argument, f"argument {number}")
        if not (stable and {argument.type, type} == {PTR, I32}):
            expect_exactly(argument, f"argument {number}", type)


def _lane(type: Type) -> Type:
    return type.element if type.kind == "vector" else type
