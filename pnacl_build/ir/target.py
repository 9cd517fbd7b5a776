"""The machine that the output is for."""

from typing import NamedTuple

LACKS = ("float", "narrow", "multiply", "divide", "switch", "intrinsics", "alloca", "unaligned")
# These change what a stable file's text means: its convention, and what `align 1` promises. So a
# module has them before it joins a link. The others are seen to in the linked program.
OF_THE_ABI = frozenset(("float", "unaligned"))
DEFAULT_STACK_SIZE = 1 << 20


class Target(NamedTuple):
    """It decides which types and instructions are legal, and the calling convention."""

    int_bits: int = 32
    without: frozenset[str] = frozenset()
    ordinary: bool = False  # LLVM reads the output, which keeps intrinsics, metadata and poison

    @property
    def lacks(self) -> tuple[str, ...]:
        """`without`, in the order in which it is always written."""
        return tuple(lack for lack in LACKS if lack in self.without)

    @property
    def abi(self) -> "Target":
        """What all the modules of a program have in common."""
        return self._replace(without=self.without & OF_THE_ABI)
