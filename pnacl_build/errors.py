"""The one exception that every interface reports as a message rather than a traceback."""


class PNaClError(Exception):
    """Input, an option or a plugin was refused. `str()` gives `file:line: message`."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message
