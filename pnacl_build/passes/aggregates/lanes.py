"""A vector as a list of scalars, and back."""

from collections.abc import Iterable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import undefined
from pnacl_build.ir.parts import leaves
from pnacl_build.ir.types import Type
from pnacl_build.ir.values import Value


def lanes_of(b: Builder, vector: Value) -> list[Value]:
    return [b.extract(vector, *leaf.path) for leaf in leaves(vector.type)]


def assembled(b: Builder, type: Type, members: Iterable[Value]) -> Value:
    whole: Value = undefined(type)
    for index, member in enumerate(members):
        whole = b.insert(whole, member, index)
    return whole
