"""Sizes, alignments and offsets, from a module's data layout string."""

import re
from collections.abc import Iterable

from pnacl_build.ir.types import Type, integer
from pnacl_build.support.errors import PNaClError

# What LLVM assumes where a layout is silent.
_DEFAULTS = "p:64:64-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128"

_NOW_ALIGN_I128 = re.compile(
    r"x86|amd64|i\d86(?!.*elfiamcu)|wasm|p(?:ower)?pc64|mips(?:64|n32|isa64)|sparc"
)


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def alignment_at(alignment: int, offset: int) -> int:
    """The largest alignment that divides both."""
    return min(alignment, offset & -offset) if offset else alignment


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.big_endian = False
        # Bits, alignment, index bits and preferred alignment, for each address space.
        self._pointers: dict[int, tuple[int, int, int, int]] = {}
        self._scalars: dict[str, dict[int, tuple[int, int]]] = {"i": {}, "f": {}, "v": {}}
        self._aggregate_alignment, self._preferred_for_structs = 1, 8
        self.stack_space = 0  # the address space of allocas
        self._measured: dict[Type, tuple[int, int, tuple[int, ...]]] = {}
        for item in f"{_DEFAULTS}-{text}".split("-"):
            self._read(*item.split(":"))
        self.pointer_bits = self._pointers[0][0]

    def _read(self, key: str, *words: str) -> None:
        letter, number = key[:1], key[1:]
        if key in ("e", "E"):
            self.big_endian = key == "E"
        elif letter == "p":
            bits, alignment, *rest = map(int, words)
            index_bits = rest[1] if len(rest) > 1 else bits
            preferred = rest[0] if rest else alignment
            space = int(number.lstrip("eu") or 0)
            self._pointers[space] = (bits, alignment // 8, index_bits, preferred // 8)
        elif letter in self._scalars:
            self._scalars[letter][int(number)] = (int(words[0]) // 8, int(words[-1]) // 8)
        elif letter == "A":
            self.stack_space = int(number)
        elif letter == "a":
            self._aggregate_alignment = int(words[0]) // 8 or 1
            self._preferred_for_structs = int(words[-1]) // 8

    def _pointer(self, type: Type) -> tuple[int, int, int, int]:
        space = int(type.text.removeprefix("ptr").strip(" adrspce()") or 0)
        return self._pointers.get(space, self._pointers[0])

    def index_type(self, pointer: Type) -> Type:
        """The integer type in which offsets from such a pointer are computed."""
        return integer(self._pointer(pointer.element)[2])

    def bits(self, type: Type) -> int:
        """The width of a scalar or a vector."""
        if type.kind == "vector":
            return type.count * self.bits(type.element)
        return self._pointer(type)[0] if type.kind == "ptr" else type.bits

    def stored_size(self, type: Type) -> int:
        """The bytes that a load or a store touches."""
        return self.size(type) if type.is_aggregate else (self.bits(type) + 7) // 8

    def size(self, type: Type) -> int:
        """The distance between two elements of an array."""
        return (self._measured.get(type) or self._measure(type))[0]

    def alignment(self, type: Type) -> int:
        return (self._measured.get(type) or self._measure(type))[1]

    def preferred_alignment(self, type: Type) -> int:
        """What LLVM gives a variable that states no alignment, and its optimiser relies on."""
        least = 16 if self.size(type) > 16 else 1
        while type.kind == "array":
            type = type.element
        if type.kind == "struct":
            return max(least, self.alignment(type), self._preferred_for_structs)
        return max(least, self._pointer(type)[3] if type.kind == "ptr" else self._scalar(type)[1])

    def offset(self, type: Type, index: int) -> int:
        """Where a field or an element starts."""
        if type.kind == "struct":
            return (self._measured.get(type) or self._measure(type))[2][index]
        # Lanes have no padding between them.
        return index * (self.stored_size if type.kind == "vector" else self.size)(type.element)

    def offset_of(self, type: Type, path: Iterable[int]) -> int:
        """Where a nested member starts."""
        total = 0
        for index in path:
            total, type = total + self.offset(type, index), type.member(index)
        return total

    def _scalar(self, type: Type) -> tuple[int, int]:
        bits = self.bits(type)
        stated = self._scalars[type.kind[0]]
        if type.kind == "int":
            return stated[min((width for width in stated if width >= bits), default=max(stated))]
        natural = power_of_two((bits + 7) // 8)
        return stated.get(bits, (natural, natural))

    def _measure(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        offsets = []
        if type.kind == "struct":
            size, alignment = 0, 1
            for field in type.fields:
                needed = 1 if type.packed else self.alignment(field)
                offsets.append(round_up(size, needed))
                size, alignment = offsets[-1] + self.size(field), max(alignment, needed)
            if not type.packed:
                alignment = max(alignment, self._aggregate_alignment)
        elif type.kind == "array":
            size, alignment = type.count * self.size(type.element), self.alignment(type.element)
        elif type.kind == "ptr":
            size, alignment = self.stored_size(type), self._pointer(type)[1]
        elif type.kind in ("int", "float", "vector"):
            size, alignment = self.stored_size(type), self._scalar(type)[0]
        else:
            raise PNaClError(f"the type {type} has no fixed size, so it cannot be lowered")
        measured = self._measured[type] = (round_up(size, alignment), alignment, tuple(offsets))
        return measured


class _Superseded(Layout):
    """Refuses to answer where the layout that LLVM now gives the target answers otherwise."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._then, self._now = Layout(text), Layout(f"{text}-i128:128")

    def size(self, type: Type) -> int:
        return _agreed(self._then.size(type), self._now.size(type), type)

    def offset(self, type: Type, index: int) -> int:
        return _agreed(self._then.offset(type, index), self._now.offset(type, index), type)

    def alignment(self, type: Type) -> int:
        return self._then.alignment(type)


def _agreed(then: int, now: int, type: Type) -> int:
    if then != now:
        raise PNaClError(
            f"this IR is from before LLVM aligned i128 to 16 bytes, and the output is for an LLVM "
            f"that lays out {type.text[:60]} differently; use a newer compiler"
        )
    return then


def for_ordinary_ir(layout: Layout, triple: str) -> Layout:
    """Ordinary IR keeps its types, so offsets that become numbers must be those that LLVM uses."""
    is_old = "i128:" not in layout.text and _NOW_ALIGN_I128.match(triple)
    return _Superseded(layout.text) if is_old else layout
