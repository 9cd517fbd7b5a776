"""Where a function's instructions came from, as the words of its `lines` comment.

"a.c" "a.h" 0:7*3 1:20 -*2      three from a.c:7, one from a.h:20, and two from nowhere
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby

from pnacl_build.ir.positions import Position
from pnacl_build.ir.text import name_of, quote

WORDS = re.compile(r'(?:"[^"]*" )++(?:(?:\d{1,9}:\d{1,10}|-)(?:\*\d{1,9})?(?: |$))++', re.ASCII)

Run = tuple[Position | None, int]


def encoded(runs: Iterable[Run]) -> str:
    """Empty if no position is known. Directories are left out: they differ between machines."""
    files: dict[str, int] = {}
    places = (
        (f"{files.setdefault(at.file, len(files))}:{at.line}" if at else "-", count)
        for at, count in runs
    )
    words = []
    for place, group in groupby(places, key=lambda run: run[0]):
        total = sum(count for _, count in group)
        words.append(place if total == 1 else f"{place}*{total}")
    names = [quote(name.encode(errors="surrogateescape")) for name in files]
    return " ".join(names + words) if files else ""


def decoded(text: str) -> list[Run]:
    words = text.split()
    files = [_name(word) for word in words if word[0] == '"']
    runs = []
    for word in words[len(files) :]:
        place, _, count = word.partition("*")
        file, _, line = place.partition(":")
        is_known = line and int(file) < len(files)
        runs.append((Position(files[int(file)], int(line)) if is_known else None, int(count or 1)))
    return runs


def one_by_one(text: str, instructions: int) -> Sequence[Position | None]:
    """A position for each instruction. There are none if an edit has changed their number."""
    runs = decoded(text)
    if sum(count for _, count in runs) != instructions:
        return ()
    return [position for position, count in runs for _ in range(count)]


@cache
def _name(literal: str) -> str:
    return name_of(f"@{literal}")
