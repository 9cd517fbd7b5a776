"""Plain text, a word or a bracket at a time."""

import re

from pnacl_build.support.errors import PNaClError

_TOKEN = re.compile(r"[^\s,()\[\]{}<>]+|\S")
_SQUARE_OR_ADDRESS = re.compile(r"[][@(]")
CLOSERS = {"[": "]", "{": "}", "<": ">", "(": ")"}


class Tokens:
    __slots__ = ("_matches", "_text", "next", "start")

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self.next = ""
        self.start = 0  # of `next`
        self.take()

    def take(self) -> str:
        taken = self.next
        found = next(self._matches, None)
        self.next, self.start = (found[0], found.start()) if found else ("", len(self._text))
        return taken

    def seek(self, position: int) -> None:
        self._matches = _TOKEN.finditer(self._text, position)
        self.take()

    def accept_text(self, text: str) -> bool:
        found = self._text.startswith(text, self.start)
        if found:
            self.seek(self.start + len(text))
        return found

    def accept_pattern(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self.start)
        if found:
            self.seek(found.end())
        return found[0] if found else ""

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def skip_group(self) -> None:
        """Pass over the brackets that open here, and what they hold."""
        closer = CLOSERS[self.take()]
        while not self.accept(closer):
            if self.next in CLOSERS:
                self.skip_group()
            elif not self.take():
                raise PNaClError(f"unbalanced brackets in {self._text[:80]!r}")

    def skip_numbers(self) -> bool:
        """Pass over the rest of the array that has just opened, if it holds no address."""
        depth = 1
        for found in _SQUARE_OR_ADDRESS.finditer(self._text, self.start):
            if found[0] in "@(":
                break
            depth += 1 if found[0] == "[" else -1
            if not depth:
                self.seek(found.end())
                return True
        return False

    def since(self, start: int) -> str:
        return self._text[start : self.start].rstrip()

    def rest(self) -> str:
        return self._text[self.start :]
