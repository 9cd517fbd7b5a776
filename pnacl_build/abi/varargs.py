"""The buffer of variadic arguments, laid out as the source target's `va_arg` reads it.

Compilers expand `va_arg` before they write IR, so the layout is theirs to choose. On each of
these targets a `va_list` is one pointer, and arguments take whole 4-byte slots.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.layout import round_up
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Parameter
from pnacl_build.ir.types import DOUBLE, I32, PTR, Type
from pnacl_build.ir.values import Value

BUFFER_ALIGNMENT = 16


class _Slot(NamedTuple):
    size: int
    align: int
    indirect: bool  # it holds the address of a copy


# Each rule gives an argument's alignment in the buffer, or None if only its address goes there.
# `type` is None for a `byval` copy.


def _wasm32(module: Module, type: Type | None, size: int, align: int) -> int | None:
    if type is None:
        return None
    # Whatever an old data layout says of i128. Emscripten's does say what it means of fp128.
    return 16 if type.kind == "int" and size >= 16 else align


def _pnacl(module: Module, type: Type | None, size: int, align: int) -> int | None:
    """Here `va_arg` is left as an instruction, which knows no more of a struct than its size."""
    return 4 if type is None or type.is_aggregate else align


def _x86(module: Module, type: Type | None, size: int, align: int) -> int | None:
    if type is None:
        return align
    if type.kind == "vector" and re.search("linux|windows-(?:gnu|cygnus)", module.triple):
        return align if size in (16, 32, 64) else 4
    return 16 if type.kind == "vector" and size == 16 and "apple" in module.triple else 4


def _arm(module: Module, type: Type | None, size: int, align: int) -> int | None:
    return min(align, module.layout.alignment(DOUBLE))  # 4 in the older procedure call standard


def _riscv32(module: Module, type: Type | None, size: int, align: int) -> int | None:
    if type is None or size > 8:
        return None
    return 4 if "S32" in module.layout.text.split("-") else align  # ilp32e aligns nothing more


_RULES = {
    r"wasm32|$": _wasm32,
    r"le32": _pnacl,
    r"i[3-6]86": _x86,
    r"(?:arm|thumb)(?!64|.*watchos)": _arm,
    r"riscv32": _riscv32,
}


def require_known(b: Builder) -> Callable[[Module, Type | None, int, int], int | None]:
    """The target's rule. Other targets have other slots, or a `va_list` that is a struct."""
    module = b.function.module
    rule = next((rule for start, rule in _RULES.items() if re.match(start, module.triple)), None)
    if rule is None:
        raise b.refuse(
            f"the variadic convention of {module.triple} is not known; compile for wasm32, i686, "
            "ARM or RISC-V"
        )
    return rule


def _slot(b: Builder, type: Type, byval: tuple[int, int] | None) -> _Slot:
    size, natural = byval or (b.layout.size(type), b.layout.alignment(type))
    align = require_known(b)(b.function.module, None if byval else type, size, natural)
    return _Slot(4, 4, True) if align is None else _Slot(round_up(size, 4), max(align, 4), False)


def _is_in_doubt(b: Builder, type: Type) -> bool:
    is_wasm = b.function.module.triple.startswith("wasm32")
    return is_wasm and type.kind == "int" and b.layout.alignment(type) < 16


def private_copy(b: Builder, source: Value, size: int, align: int) -> Value:
    copy = b.stack_slot(size, align)
    b.fill("llvm.memcpy", copy, source, size)
    return copy


def buffer(b: Builder, arguments: Sequence[tuple[Parameter, Value]]) -> Value:
    placed, end = [], 0
    for described, value in arguments:
        slot = _slot(b, value.type, described.byval)
        offset = round_up(end, slot.align)
        if offset - end >= 8 and _is_in_doubt(b, value.type):
            raise b.refuse(
                f"this compiler's va_arg looks for an {value.type} in one place if it is an "
                "__int128 and in another if it is a _BitInt; use clang 22, or pass its address"
            )
        placed.append((described, value, slot, offset))
        end = offset + slot.size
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
