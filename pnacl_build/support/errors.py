"""What every interface reports as a message rather than a traceback."""

import re
from typing import Self


class PNaClError(Exception):
    """Input, an option or a plugin was refused. `str()` gives `file:line: message`."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.landmarks: tuple[str, ...] = ()

    def near(self, text: str, after: str = "") -> Self:
        """Say how to find the line: it holds `text`, right after the pattern `after`.

        What is said later is looked for first, so a caller can narrow the search.
        """
        whole_word = r"(?![\w.])" * text[-1:].isalnum()
        self.landmarks = (after + re.escape(text) + whole_word, *self.landmarks)
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class BadOutput(PNaClError):
    """The input was valid, so a pass is at fault."""


class WorkerError(PNaClError):
    """A worker failed for a reason that is not in its input."""
