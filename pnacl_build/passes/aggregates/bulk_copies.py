"""A large aggregate that is only copied moves as memory, not as thousands of scalars.

%all = load [4096 x i32], ptr %from
store [4096 x i32] %all, ptr %to      ->  call @llvm.memmove(%to, %from, 16384)
"""

from collections import defaultdict

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.constants import Undefined, Zero, constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.parts import leaf_count
from pnacl_build.ir.types import I8
from pnacl_build.ir.values import LANEWISE, Instruction, Value

_MOST_SCALARS = 64
_CANNOT_WRITE = LANEWISE | {"getelementptr", "extractvalue", "insertvalue", "debug"}


def move_as_memory(function: Function) -> None:
    large = {type for type in function.types if leaf_count(type) > _MOST_SCALARS}
    if not large:
        return
    function.remove_unreachable_blocks()
    users: dict[Value, list[Instruction]] = defaultdict(list)
    for found in function.instructions():
        for operand in found.operands:
            if operand.type in large and found.op != "debug":
                users[operand].append(found)

    def only_copied(value: Value) -> bool:
        return all(
            user.op == "store" or (user.op == "extractvalue" and only_copied(user))
            for user in users.get(value, ())
        )

    loads = [i for i in function.instructions() if i.op == "load" and i.type in large]
    # Where each value's bytes can be read for as long as it is used: an address and an offset.
    homes: dict[Value, tuple[Value, int]] = {}
    direct = _stored_at_once(function, users)

    def load(b: Builder, found: Instruction) -> Value:
        home = found.operands[0]
        if found not in direct:
            size = b.layout.size(found.type)
            home = b.stack_slot(size, b.layout.alignment(found.type))
            b.fill("llvm.memcpy", home, found.operands[0], size, found.access.volatile)
        placeholder = Undefined(found.type, "poison")
        homes[placeholder] = (home, 0)
        return placeholder

    def extract(b: Builder, found: Instruction) -> Value:
        whole = found.operands[0]
        home, offset = homes[whole]
        offset += b.layout.offset_of(whole.type, found.indices)
        if found.type not in large:
            return b.load(found.type, b.offset(home, offset))
        placeholder = Undefined(found.type, "poison")
        homes[placeholder] = (home, offset)
        return placeholder

    def store(b: Builder, found: Instruction) -> Value | None:
        value, address = found.operands
        size, volatile = b.layout.size(value.type), found.access.volatile
        if value in homes:
            return b.fill("llvm.memmove", address, b.offset(*homes[value]), size, volatile)
        if isinstance(value, Undefined) and not volatile:
            return REMOVED
        if isinstance(value, Zero | Undefined):
            return b.fill("llvm.memset", address, constant(I8, 0), size, volatile)
        return None

    copied = set(filter(only_copied, loads))
    rewrite(function, {"load": load}, copied.__contains__)
    while rewrite(function, {"extractvalue": extract}, lambda found: found.operands[0] in homes):
        pass
    rewrite(function, {"store": store}, lambda found: found.operands[0].type in large)


def _stored_at_once(function: Function, users: dict[Value, list[Instruction]]) -> set[Value]:
    """Loads whose one use is a store, with nothing between that can write."""
    direct: set[Value] = set()
    for block in function.blocks:
        fresh: set[Value] = set()
        for found in block.instructions:
            if found.op == "load" and not found.access.volatile and not found.access.ordering:
                if found.operands[0].op != "extractvalue":  # which may be about to be replaced
                    fresh.add(found)
            elif found.op not in _CANNOT_WRITE:
                value = found.operands[0] if found.op == "store" else REMOVED
                if value in fresh and users.get(value) == [found]:
                    direct.add(value)
                fresh = set()
    return direct
