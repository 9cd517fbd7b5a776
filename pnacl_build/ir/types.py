"""Types. They are interned, so `is` compares them."""

from __future__ import annotations

from functools import cache

from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_TYPE_TEXT

FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}


class Type:
    """`kind` is void, int, float, ptr, array, vector, struct, or other (never looked into)."""

    __slots__ = ("bits", "count", "element", "fields", "kind", "packed", "text")

    def __init__(self, kind: str, text: str, bits: int = 0) -> None:
        self.kind = kind
        self.text = text
        self.bits = bits  # of an integer or a float; of one lane for a vector
        self.element = self  # of an array or a vector
        self.count = 0  # of elements or fields
        self.fields: tuple[Type, ...] = ()
        self.packed = False

    def __repr__(self) -> str:
        return self.text

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("struct", "array")

    def member(self, index: int) -> Type:
        """The type of one field, element or lane."""
        return self.fields[index] if self.kind == "struct" else self.element

    def with_lane(self, lane: Type) -> Type:
        """`lane`, or a vector of as many of them as this vector has."""
        return vector(self.count, lane) if self.kind == "vector" else lane

    def spelled_out(self) -> Type:
        """The same type without named structs."""
        return _spelled_out(self) if self.is_aggregate else self


@cache
def integer(bits: int) -> Type:
    return Type("int", f"i{bits}", bits)


@cache
def primitive(text: str) -> Type:
    """A type that has no parts and is not an integer."""
    if text in FLOAT_BITS:
        return Type("float", text, FLOAT_BITS[text])
    if text == "ptr" or text.startswith("ptr "):
        return Type("ptr", text)
    return Type("void" if text == "void" else "other", text)


def _sequence(kind: str, text: str, count: int, element: Type) -> Type:
    made = Type(kind, text, element.bits if kind == "vector" else 0)
    made.count, made.element = count, element
    return made


@cache
def array(count: int, element: Type) -> Type:
    return _sequence("array", f"[{count} x {element.text}]", count, element)


@cache
def vector(count: int, lane: Type) -> Type:
    return _sequence("vector", f"<{count} x {lane.text}>", count, lane)


def struct(fields: tuple[Type, ...], packed: bool = False, name: str = "") -> Type:
    return _struct(fields, packed, name)


@cache
def _struct(fields: tuple[Type, ...], packed: bool, name: str) -> Type:
    made = Type("struct", name or braces([field.text for field in fields], packed))
    made.count, made.fields, made.packed = len(fields), fields, packed
    return made


@cache
def _spelled_out(type: Type) -> Type:
    if type.kind == "array":
        return array(type.count, type.element.spelled_out())
    fields = tuple(field.spelled_out() for field in type.fields)
    if sum(len(field.text) for field in fields) > MAX_TYPE_TEXT:
        raise PNaClError(f"the type {type.text[:60]} is too large to pass by value")
    return struct(fields, type.packed)


def braces(items: list[str], packed: bool) -> str:
    """The spelling that struct types and struct constants share."""
    body = f"{{ {', '.join(items)} }}" if items else "{}"
    return f"<{body}>" if packed else body


VOID, PTR, LABEL = primitive("void"), primitive("ptr"), primitive("label")
HALF, BFLOAT, FP128 = primitive("half"), primitive("bfloat"), primitive("fp128")
FLOAT, DOUBLE = primitive("float"), primitive("double")
I1, I8, I16, I32, I64 = integer(1), integer(8), integer(16), integer(32), integer(64)
