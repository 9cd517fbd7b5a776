"""A line that shows how far a long run has come, on a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_line(name: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a callback for (done, total), or None if standard error is not a terminal."""
    due = time.monotonic() + _QUIET_SECONDS
    shown = ""

    def show(done: int, total: int) -> None:
        nonlocal due, shown
        if done >= total:
            erase()
        elif time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            shown = f"lowering {name[-50:]}: {100 * done // total}%"
            # The cursor goes back, so a line from another job overwrites this one.
            print(f"{shown}\r", end="", file=sys.stderr, flush=True)

    def erase() -> None:
        nonlocal shown
        if shown:
            print(f"{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
        shown = ""

    try:
        yield show if sys.stderr and sys.stderr.isatty() else None
    finally:
        erase()
