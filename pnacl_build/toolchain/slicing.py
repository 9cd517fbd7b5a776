"""Cuts one symbol, with all that it needs, out of a large unlowered module.

Zig compiles compiler-rt, and its share of libc, as one module each. What a slice needs from the
module is `linkonce_odr` in it, so two slices that share a table or a variable link to one copy.
"""

import re

from pnacl_build.ir.reading.reader import top_level
from pnacl_build.ir.text import GLOBAL, renamed, suffixed

_PRIVATE = re.compile(r"(define |@\S+ = )(?:private|internal) ")
_IMPORT = re.compile(r"declare |(?:define|@\S+ =) (?:external|extern_weak|available_externally) ")


class Slicer:
    """`text` is plain, as LLVM prints it. `tag` sets its private names apart from all others."""

    def __init__(self, text: str, tag: str) -> None:
        self._entries: dict[str, str] = {}
        common = []  # types, attributes and metadata, which every slice gets
        for line, body in top_level(text):
            if line.startswith(("@", "define ", "declare ")):
                self._entries[GLOBAL.findall(line)[0]] = f"{line}{body}}}" if body else line
            elif not line.startswith("^"):
                common.append(line)
        self._common = "\n".join(filter(None, common))
        self._renamed = {
            ref: suffixed(ref.replace("@", "@anon", ref[1].isdigit()), f".{tag}")
            for ref, entry in self._entries.items()
            if _PRIVATE.match(entry)
        }

    def names(self) -> list[str]:
        """The symbols that the module offers."""
        return [
            ref
            for ref, entry in self._entries.items()
            if ref not in self._renamed and not _IMPORT.match(entry) and "@llvm." not in ref
        ]

    def slice(self, ref: str, name: str) -> str:
        """A module that defines `ref` under `name`."""
        needed = [ref]
        for each in needed:
            uses = dict.fromkeys(GLOBAL.findall(self._entries[each]))
            needed += [use for use in uses if use not in needed]
        entries = (
            _PRIVATE.sub(r"\1linkonce_odr ", entry, 1) if each in self._renamed else entry
            for each, entry in self._entries.items()
            if each in needed
        )
        names = self._renamed | {ref: name}
        text = renamed("\n".join(entries), names)
        return f"{self._common}\n{text}\n"
