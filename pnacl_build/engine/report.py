"""What a run did, for `--stats`, `--time-passes` and `--print-after`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Report:
    functions: int = 0
    reused: int = 0  # from the cache
    read: int = 0  # instructions
    written: int = 0
    replaced: Counter[str] = field(default_factory=Counter)  # instructions, by pass
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    dumps: list[str] = field(default_factory=list)

    def absorb(self, other: "Report") -> None:
        """Add the passes' figures from a worker."""
        self.replaced.update(other.replaced)
        for name, seconds in other.seconds.items():
            self.seconds[name] += seconds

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


def count_instructions(text: str) -> int:
    """In text as LLVM prints it, where only they are indented by exactly two spaces."""
    return text.count("\n  ") - text.count("\n   ") - text.count("\n  ]") - text.count("\n  #")
