"""The buffer of variadic arguments, laid out as the source target's `va_arg` reads it.

Compilers expand `va_arg` before they write IR, so the layout is theirs to choose. On each of
these targets a `va_list` is one pointer, and arguments take whole 4-byte slots.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pnacl_build.ir.builder import Builder
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.signature import Parameter
from pnacl_build.ir.types import I32, PTR, Type
from pnacl_build.ir.values import Value

BUFFER_ALIGNMENT = 16


class _Slot(NamedTuple):
    size: int
    align: int
    indirect: bool  # it holds the address of a copy


def _slot(b: Builder, type: Type, byval: tuple[int, int] | None) -> _Slot:
    size, align = byval or (b.layout.size(type), b.layout.alignment(type))
    triple = b.function.module.triple
    if triple.startswith(("i386", "i486", "i586", "i686")):
        align = align if byval or (type.kind == "vector" and size >= 16) else 4
    elif triple.startswith(("arm", "thumb")) and "watchos" not in triple:
        align = min(align, 8)  # the older procedure call standard has 4 in its data layout
    elif triple.startswith("riscv32"):
        if byval or size > 8:
            return _Slot(4, 4, True)
    elif not triple.startswith(("wasm32", "le32")) and triple:
        raise b.refuse(
            f"the variadic convention of {triple} is not known; compile for wasm32, i686, ARM "
            "or RISC-V"
        )
    elif byval:
        return _Slot(4, 4, True)
    elif type.kind in ("int", "float") and size >= 16:
        align = 16  # whatever an old data layout says
    return _Slot(round_up(size, 4), max(align, 4), False)


def private_copy(b: Builder, source: Value, size: int, align: int) -> Value:
    copy = b.stack_slot(size, align)
    b.fill("llvm.memcpy", copy, source, size)
    return copy


def buffer(b: Builder, arguments: Sequence[tuple[Parameter, Value]]) -> Value:
    placed, end = [], 0
    for described, value in arguments:
        slot = _slot(b, value.type, described.byval)
        placed.append((described, value, slot, round_up(end, slot.align)))
        end = placed[-1][-1] + slot.size
    start = b.stack_slot(end, max(BUFFER_ALIGNMENT, *(slot.align for _, _, slot, _ in placed)))
    for described, value, slot, offset in placed:
        address = b.offset(start, offset)
        if described.byval and not slot.indirect:
            b.fill("llvm.memcpy", address, value, described.byval[0])
            continue
        if described.byval:
            value = private_copy(b, value, *described.byval)
        elif slot.indirect:
            copy = b.stack_slot(b.layout.size(value.type), b.layout.alignment(value.type))
            b.store(value, copy)
            value = copy
        elif value.type.kind == "int" and value.type.bits < 32:
            value = b.resize(value, I32, described.signed)
        b.store(value, address, slot.align)
    return start


def next_argument(b: Builder, arguments: Value, type: Type) -> Value:
    """The `va_arg` instruction."""
    slot = _slot(b, type, None)
    address = b.load(PTR, arguments)
    if slot.align > 4:
        address = b.from_bits(b.and_(b.add(b.bits_of(address), slot.align - 1), -slot.align), PTR)
    b.store(b.offset(address, slot.size), arguments)
    return b.load(type, b.load(PTR, address) if slot.indirect else address)
