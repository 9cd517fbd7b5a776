"""A module's text cut into its functions and the rest, so that they can be handled apart."""

import re
from collections.abc import Container, Mapping

from pnacl_build.ir.reading.reader import top_level
from pnacl_build.ir.text import GLOBAL

_PADDED_GROUP = re.compile(r"#0\d")  # to LLVM, `#00` is `#0`
_STUB = "\n  unreachable\n"
# The top-level lines of a file that a compiler wrote.
_REGULAR = re.compile(
    r"[@!]|declare |attributes #\d+ = \{[^{}]*\}$|target "
    r'|\$[^\s=]+ = comdat [a-z]+$|source_filename = "[^"]*"$'
    r"|%[^\d\s]\S* = type [^=*]*[}>e]$| *$"
)


class Outline:
    def __init__(self, text: str, wanted: Container[str] | None = None) -> None:
        self._entries = [
            (line, found[0] if body and (found := GLOBAL.search(line)) else "", body)
            for line, body in top_level(text)
        ]
        self.bodies = {ref: body for _, ref, body in self._entries if ref}
        # Those that are to be lowered.
        self.functions = {
            ref: line + body
            for line, ref, body in self._entries
            if ref and (wanted is None or ref in wanted)
        }

    def text(self, kept: Container[str] = ()) -> str:
        """The module, with an empty body for each function that is not `kept`."""
        return "\n".join(
            [
                f"{line}{body if ref in kept else _STUB}}}" if body else line
                for line, ref, body in self._entries
            ]
        )

    def lines(self, *starts: str) -> list[str]:
        return [line for line, _, body in self._entries if line.startswith(starts) and not body]

    def headers(self) -> list[str]:
        return [line for line, _, body in self._entries if body]

    def is_regular(self) -> bool:
        """Whether text that LLVM has not printed is nonetheless laid out as if it had.

        Numbered and `\\01` symbols are renamed, and block addresses need the bodies that they name.
        """
        for line, ref, body in self._entries:
            if _PADDED_GROUP.search(line) or _PADDED_GROUP.search(body):
                return False
            if body:
                if not (ref and line.endswith("{")) or "define " in body or "blockaddress" in body:
                    return False
            elif not _REGULAR.match(line) or (
                line[:1] == "%" and line.count("{") != line.count("}")
            ):
                return False
        lines = "\n".join([line for line, _, _ in self._entries])
        return "blockaddress" not in lines and not re.search(r'@(?:\d|"\\01)', lines)


def partition(sizes: Mapping[str, int], count: int) -> list[list[str]]:
    """`count` runs of about the same size, in order."""
    total, before = sum(sizes.values()), 0
    runs: list[list[str]] = [[] for _ in range(count)]
    for ref, size in sizes.items():
        runs[(before + size // 2) * count // (total + 1)].append(ref)
        before += size
    return runs
