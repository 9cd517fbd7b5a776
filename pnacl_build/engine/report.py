"""What a run did, for `--stats`, `--time-passes` and `--print-after`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain


@dataclass
class Report:
    functions: int = 0
    reused: int = 0  # from the cache
    read: int = 0  # instructions
    written: int = 0
    replaced: Counter[str] = field(default_factory=Counter)  # instructions, by pass
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    outputs: dict[str, str] = field(default_factory=dict)  # the side outputs, by suffix
    dumps: list[str] = field(default_factory=list)

    def absorb(self, other: "Report") -> None:
        """Add the passes' figures from a worker."""
        self.replaced.update(other.replaced)
        for name, seconds in other.seconds.items():
            self.seconds[name] += seconds

    def add(self, other: "Report") -> None:
        """Add all of a run on other functions."""
        self.absorb(other)
        self.functions += other.functions
        self.reused += other.reused
        self.read += other.read
        self.written += other.written
        self.dumps += other.dumps

    def stats_text(self) -> str:
        lines = [
            f"functions: {self.functions}, of which {self.reused} reused",
            f"instructions: {self.read} read, {self.written} written",
            *(f"lowered by {name}: {count}" for name, count in self.replaced.items() if count),
        ]
        return "\n".join(lines) + "\n"

    def times_text(self) -> str:
        slowest_first = sorted(self.seconds.items(), key=lambda item: -item[1])
        return "".join(f"{seconds * 1000:9.1f} ms  {name}\n" for name, seconds in slowest_first)


def side_outputs(
    suffixes: list[str], records: Iterable[Iterable[tuple[str, str]]]
) -> dict[str, str]:
    """The text of each, from the records of each function."""
    texts: dict[str, list[str]] = {suffix: [] for suffix in suffixes}
    for suffix, text in chain.from_iterable(records):
        texts[suffix].append(text)
    return {suffix: "".join(parts) for suffix, parts in texts.items()}


def count_instructions(text: str) -> int:
    """In text as LLVM prints it, where only they are indented by exactly two spaces."""
    return text.count("\n  ") - text.count("\n   ") - text.count("\n  ]") - text.count("\n  #")
