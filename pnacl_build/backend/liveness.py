"""Which values are still needed at each block's start and end."""

from collections.abc import Iterator, Sequence

from pnacl_build.backend.graph import Successors
from pnacl_build.link.model import Block, Local


class Liveness:
    """Sets are integers, with a bit for each value that some other block uses.

    The blocks are in flow order. A phi reads its operand at the end of the edge's source, and
    its result is not live at the start of its own block.
    """

    def __init__(self, blocks: Sequence[Block], sources: Successors) -> None:
        self._numbers: dict[str, int] = {}
        self.at_start, self.at_end = [0] * len(blocks), [0] * len(blocks)
        places = {block.name: index for index, block in enumerate(blocks)}
        defined: list[set[str | None]] = [set() for _ in blocks]
        for index, block in enumerate(blocks):
            for found in block.instructions:
                for position, operand in enumerate(found.operands):
                    if not isinstance(operand, Local):
                        continue
                    if found.opcode == "phi":
                        self.at_end[places[found.labels[position]]] |= self._bit(operand.name)
                    elif operand.name not in defined[index]:
                        self.at_start[index] |= self._bit(operand.name)
                defined[index].add(found.result)
        self._names = list(self._numbers)
        numbered = [[self._numbers[n] for n in names if n in self._numbers] for names in defined]
        self._propagate(numbered, sources)

    def _bit(self, name: str) -> int:
        return 1 << self._numbers.setdefault(name, len(self._numbers))

    def _propagate(self, defined: list[list[int]], sources: Successors) -> None:
        """Sweeps go backwards and forwards in turn; the second kind follows loops' edges."""
        order, pending = range(len(defined)), set(range(len(defined)))
        while pending:
            order = order[::-1]
            for index in filter(pending.__contains__, order):
                pending.remove(index)
                live = self.at_end[index] & ~sum(1 << number for number in defined[index])
                self.at_start[index] = live = live | self.at_start[index]
                for source in sources[index]:
                    if (grown := self.at_end[source] | live) != self.at_end[source]:
                        self.at_end[source] = grown
                        pending.add(source)

    def outlives(self, name: str, index: int) -> bool:
        return name in self._numbers and bool(self.at_end[index] >> self._numbers[name] & 1)

    def names(self, values: int) -> Iterator[str]:
        while values:
            number = values.bit_length() - 1
            values ^= 1 << number
            yield self._names[number]
