"""An access that is not known to be naturally aligned is made in pieces that are.

    %x = load i32, ptr %p, align 2   ->  %low = load i16, ptr %p, align 2
                                         %high = load i16, ptr (%p + 2), align 2
                                         %x = zext %low | zext %high << 16

An alignment is known if the access states it, or if it follows from how the address is computed.
"""

from pnacl_build.abi.form import access_size
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import Variable
from pnacl_build.ir.types import I32, Type, integer
from pnacl_build.ir.values import Instruction, Value

_WIDEST = 8
_DEPTH = 6  # of the search through an address's operands


def run(function: Function) -> None:
    rules = {"load": _load, "store": _store}
    if rewrite(function, rules, lambda found: found.access.align < access_size(found)):
        function.remove_dead_temporaries()


def _alignment(value: Value, depth: int = _DEPTH) -> int:
    """A power of two that divides `value`, up to the widest access."""
    if value.number is not None:
        return min(value.number & -value.number or _WIDEST, _WIDEST)
    if isinstance(value, Variable):
        return min(value.align or 1, _WIDEST)
    if not isinstance(value, Instruction) or not depth:
        return 1
    if value.op == "alloca":
        return min(value.allocation.align, _WIDEST)
    known = (_alignment(operand, depth - 1) for operand in value.operands)
    if value.op in ("add", "sub", "or", "getelementptr", "ptrtoint", "inttoptr", "bitcast"):
        return min(known)
    if value.op in ("and", "mul"):
        return max(known)
    if value.op == "shl":
        return min(next(known) << min(value.operands[1].number or 0, 3), _WIDEST)
    return 1


def _piece(found: Instruction) -> Type | None:
    """The type of the pieces; None if the access turns out to be aligned, which it then says."""
    align = max(found.access.align, _alignment(found.operands[-1]))
    if align < access_size(found):
        return integer(8 * min(align, 4))
    found.detail = found.access._replace(align=access_size(found))
    return None


def _load(b: Builder, load: Instruction) -> Value | None:
    piece, size = _piece(load), access_size(load)
    if piece is None:
        return None
    step = piece.bits // 8
    pieces = [b.load(piece, b.offset(load.operands[0], at), step) for at in range(0, size, step)]
    if 8 * size <= b.goal.int_bits:
        return b.from_bits(b.concatenate(pieces, integer(8 * size)), load.type)
    slot, half = b.scratch(size), len(pieces) // 2  # no integer holds this double
    b.store(b.concatenate(pieces[:half], I32), slot, 8)
    b.store(b.concatenate(pieces[half:], I32), b.offset(slot, 4), 4)
    return b.load(load.type, slot, 8)


def _store(b: Builder, store: Instruction) -> Value | None:
    piece, size = _piece(store), access_size(store)
    if piece is None:
        return None
    value, address = store.operands
    if 8 * size <= b.goal.int_bits:
        words = [b.bits_of(value)]
    else:
        slot = b.scratch(size)
        b.store(value, slot, 8)
        words = [b.load(I32, b.offset(slot, at), 4) for at in (0, 4)]
    step = piece.bits // 8
    pieces = [b.piece(w, bit, piece) for w in words for bit in range(0, w.type.bits, piece.bits)]
    for index, part in enumerate(pieces):
        b.store(part, b.offset(address, index * step), step)
    return REMOVED
