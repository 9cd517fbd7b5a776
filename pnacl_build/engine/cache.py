"""Lowered functions, kept from one build to the next. A key holds all that a result depends on."""

import marshal
import re
from collections.abc import Mapping

from pnacl_build.abi import lines
from pnacl_build.abi.writing.module_writer import Addition
from pnacl_build.engine.lowerer import Lowered, Lowerer
from pnacl_build.engine.meanings import Meanings, Sources, digest, spelling
from pnacl_build.engine.outline import Outline
from pnacl_build.ir.function import POSITIONS
from pnacl_build.ir.positions import Position
from pnacl_build.ir.text import GLOBAL, NAME
from pnacl_build.support.store import Store

# What a recompile may renumber: symbols (`@.str.7`), metadata and attribute groups.
_KINDS = (f"@{NAME}", r"!\d+", r"#\d+")
_REFERENCE = re.compile("|".join(_KINDS), re.ASCII)
# One search for each is quicker than one for all.
_AROUND_EACH_KIND = [re.compile(f"({kind})", re.ASCII) for kind in _KINDS]


class FunctionCache:
    def __init__(self, store: Store, lowerer: Lowerer, outline: Outline) -> None:
        self._store = store
        self._meanings = meanings = Meanings(lowerer, outline)
        module, pipeline = lowerer.module, lowerer.pipeline
        shared = [pipeline.fingerprint, module.layout.text, module.triple, lowerer.context]
        shared += lowerer.had.lacks
        if any(name[1].isdigit() for name in module.syntax.type_bodies):
            shared += outline.lines("%")  # a numbered type looks like a numbered value
        scope = digest(*shared).hex()
        self._written = GLOBAL if pipeline.stable else _REFERENCE  # those that output can hold
        self._keys: dict[str, bytes] = {}
        self._references: dict[str, list[str]] = {}
        for ref, text in outline.functions.items():
            used: list[str] = []
            for mark, around in zip("\1\2\3", _AROUND_EACH_KIND, strict=True):
                pieces = around.split(text)
                used += pieces[1::2]
                text = mark.join(pieces[::2])
            numbers = {name: number for number, name in enumerate(dict.fromkeys(used))}
            pattern = str([*map(numbers.__getitem__, used), *sorted(lowerer.seen(ref))])
            shape = meanings.of_text(text) + meanings.intrinsics(numbers)
            self._keys[ref] = digest(scope, shape, pattern, *map(meanings.__getitem__, numbers))
            self._references[ref] = list(map(spelling, numbers))
        self._sources = {ref: meanings.sources(ref, refs) for ref, refs in self._references.items()}

    def load(self) -> dict[str, Lowered]:
        rows = self._store.get(list(self._keys.values()))
        found = {
            ref: self._decoded(ref, rows[key]) for ref, key in self._keys.items() if key in rows
        }
        return {ref: lowered for ref, lowered in found.items() if lowered}

    def entries(self, results: Mapping[str, Lowered]) -> dict[bytes, bytes]:
        """For the store. They describe the module as the passes saw it, so ask before editing."""
        return {self._keys[ref]: self._encoded(ref, item) for ref, item in results.items()}

    def _consulted(self, ref: str, name: str) -> str:
        if name != POSITIONS:
            return self._meanings[name]
        return self._meanings.positions(self._references[ref]) + str(self._sources[ref])

    def _encoded(self, ref: str, lowered: Lowered) -> bytes:
        additions = {name: tuple(addition) for name, addition in lowered.additions.items()}
        consulted = {name: self._consulted(ref, name) for name in lowered.consulted}
        origin = self._references[ref], lowered.lines, self._sources[ref]
        return marshal.dumps(
            (lowered.text, additions, consulted, lowered.excess, lowered.records, *origin)
        )

    def _decoded(self, ref: str, row: bytes) -> Lowered | None:
        text, additions, consulted, excess, records, references, words, sources = marshal.loads(row)
        if (words := _moved(words, sources, self._sources[ref])) is None:
            return None
        if any(self._consulted(ref, name) != meaning for name, meaning in consulted.items()):
            return None
        pairs = zip(references, self._references[ref], strict=True)
        renamed = {old: new for old, new in pairs if old != new and self._written.match(old)}
        if any(name.lstrip("={") in renamed for name in consulted):
            return None  # it was another symbol that was looked at
        if renamed:
            text = self._written.sub(lambda found: renamed.get(found[0], found[0]), text)
        restored = {name: Addition(*fields) for name, fields in additions.items()}
        return Lowered(text, restored, frozenset(consulted), excess, words, records)


def _moved(words: str, before: Sources, after: Sources) -> str | None:
    """A function's `lines` once an edit has moved them. None if it has split one."""
    if before == after and (before or not words):
        return words
    moves = dict(zip(before, after, strict=False))
    if [*map(moves.get, before)] != after or moves.get(None):
        return None
    runs = []
    for old, count in lines.decoded(words):
        if old and (old.file, old.line) not in moves:
            return None
        new = moves[old.file, old.line] if old else None
        runs.append((Position(*new) if new else None, count))
    return lines.encoded(runs)
