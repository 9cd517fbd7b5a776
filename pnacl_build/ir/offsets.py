"""What a `getelementptr` adds to its base."""

from pnacl_build.ir.constants import member, to_signed
from pnacl_build.ir.layout import Layout
from pnacl_build.ir.types import I8, Type, array
from pnacl_build.ir.values import Value


def decompose(
    layout: Layout, indexed: Type, indices: list[Value]
) -> tuple[int, list[tuple[Type, Value]]]:
    """The constant part of an offset in bytes, and each variable index with its element type."""
    distance, steps = 0, []
    type = array(0, indexed)
    for index in indices:
        known = member(index, 0) if type.kind == "struct" and index.type.count else index
        if known and known.number is not None:
            position = to_signed(known.number, known.type.bits)
            distance += layout.offset(type, position)
            type = type.member(position)
        else:
            stride, type = layout.offset(type, 1), type.element
            steps.append((type if stride == layout.size(type) else array(stride, I8), index))
    return distance, steps
