"""A `getelementptr` with several indices becomes steps that have one each.

%p = getelementptr {i32, [8 x i16]}, ptr %s, i32 0, i32 1, i32 %i
    ->  %step = getelementptr i16, ptr %s, i32 %i
        %p = getelementptr i8, ptr %step, i32 4
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.offsets import decompose
from pnacl_build.ir.values import Instruction, Value


def run(function: Function) -> None:
    rewrite(function, {"getelementptr": _in_steps}, lambda found: len(found.operands) != 2)


def _in_steps(b: Builder, found: Instruction) -> Value | None:
    if "other" in (found.type.kind, found.indexed.kind):
        return None  # scalable vectors
    address, *indices = found.operands
    distance, steps = decompose(b.layout, found.indexed, indices)
    for element, index in steps:
        type = found.type if index.type.count else address.type
        address = b.emit("getelementptr", type, [address, index], element)
    # The constant comes last, where a back end can fold it into the access.
    if address.type is found.type:
        return b.offset(address, distance)
    return b.offset(
        address, constant(found.type.with_lane(b.layout.index_type(found.type)), distance)
    )
