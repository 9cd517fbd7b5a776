"""Values that a new edge gets around are kept in the frame, where no phi has to know of them."""

from collections.abc import Collection

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.function import Function
from pnacl_build.ir.values import Block, Value


def far_uses(function: Function) -> dict[Value, tuple[Block, list[Block]]]:
    """Each value that leaves its block, with that block and those in which it is needed."""
    homes: dict[Value, Block] = {i: block for block in function.blocks for i in block.instructions}
    found: dict[Value, tuple[Block, list[Block]]] = {}
    for user in function.instructions():
        for index, value in enumerate(user.operands):
            place = user.blocks[index] if user.op == "phi" else homes[user]
            if homes.get(value, place) is not place:
                found.setdefault(value, (homes[value], []))[1].append(place)
    return found


def restore_dominance(function: Function) -> None:
    """Where a definition no longer dominates a use, that use gets its latest value."""
    dominates = function.dominators().dominates
    lost = [
        value
        for value, (home, places) in far_uses(function).items()
        if not all(dominates(home, place) for place in places)
    ]
    spill(function, lost)


def spill(function: Function, values: Collection[Value]) -> dict[Value, Value]:
    """Each is stored where it is defined, and loaded for every use. Gives their slots."""
    b = Builder(function)
    slots = {value: b.stack_slot(8, 8) for value in values}

    def reloaded(value: Value) -> Value:
        return b.load(value.type, slots[value], 8) if value in slots else value

    for block in function.blocks if slots else ():
        phis = block.phis()
        *body, last = block.instructions[len(phis) :]
        b.out = list(phis)
        for found in (*phis, *body):
            if found.op != "phi":
                found.operands = [*map(reloaded, found.operands)]
                b.out.append(found)
            if found in slots:
                b.store(found, slots[found], 8)
        last.operands = [*map(reloaded, last.operands)]
        for phi in (phi for target in dict.fromkeys(last.blocks) for phi in target.phis()):
            edges = [index for index, source in enumerate(phi.blocks) if source is block]
            value = reloaded(phi.operands[edges[0]])
            for index in edges:
                phi.operands[index] = value
        block.instructions = [*b.out, last]
    b.place_slots()
    return slots
