"""The machine that the output is for."""

from typing import NamedTuple

LACKS = ("float", "narrow", "multiply", "divide", "switch", "intrinsics", "alloca", "unaligned")


class Target(NamedTuple):
    """It decides which types and instructions are legal, and the calling convention."""

    int_bits: int = 32
    without: frozenset[str] = frozenset()

    @property
    def lacks(self) -> tuple[str, ...]:
        """`without`, in the order in which it is always written."""
        return tuple(lack for lack in LACKS if lack in self.without)
