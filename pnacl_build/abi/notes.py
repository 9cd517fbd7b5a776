"""What a linker needs and the stable form cannot say, kept in `; pnacl` comments."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

from pnacl_build.abi.lines import WORDS
from pnacl_build.ir.target import LACKS, Target
from pnacl_build.ir.text import plain, quote, unquote
from pnacl_build.support.errors import PNaClError

VERSION = 2  # the one that is written; all before it are read
TRIPLE = "le32-unknown-nacl"
LAYOUT = "e-p:32:32-i64:64-n32"
HEADER = f'target datalayout = "{LAYOUT}"\ntarget triple = "{TRIPLE}"\n'

NOTE = "; pnacl "
_NOTE = re.compile(r"^[ \t]*; pnacl ([^\n]*)\n", re.MULTILINE)
_TARGET = re.compile(r"\n[ \t]*target ")


class Alias(NamedTuple):
    linkage: str
    target: str
    offset: int


class Comdat(NamedTuple):
    kind: str
    members: list[str]


@dataclass
class Notes:
    """The comments that open a stable file. Symbols are keyed by plain reference (`@main`)."""

    triple: str
    int_bits: int
    kind: str = "module"  # or "program"
    plugin_passes: list[str] = field(default_factory=list)  # that every function has been through
    partly: dict[str, set[str]] = field(
        default_factory=dict
    )  # others, with the functions that have
    keep: list[str] = field(default_factory=list)
    aliases: dict[str, Alias] = field(default_factory=dict)
    # Signatures before lowering, as `ir.signature.Signature` spells them.
    native: dict[str, str] = field(default_factory=dict)
    wasm_imports: dict[str, tuple[str, str]] = field(default_factory=dict)  # module, field
    wasm_exports: dict[str, str] = field(default_factory=dict)
    entry: str | None = None
    comdats: dict[str, Comdat] = field(default_factory=dict)
    keys: dict[tuple[str, int], str] = field(default_factory=dict)  # by structor table and index
    sections: dict[str, list[str]] = field(default_factory=dict)
    # By variable: the offset of a word, and the symbol whose address is to be taken from it.
    distances: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    version: int = VERSION  # of the file that these were read from
    without: frozenset[str] = frozenset()  # what the machine lacks, and the file does not use
    # A program's internal symbols that were external in their modules.
    shared: set[str] = field(default_factory=set)
    # No exception may pass a function whose handlers were dropped: all of them, or these.
    drops_handlers: bool = False
    without_handlers: set[str] = field(default_factory=set)
    lines: dict[str, str] = field(default_factory=dict)  # by function, as `abi.lines` spells them

    @property
    def target(self) -> Target:
        return Target(self.int_bits, self.without)

    def seen(self, ref: str) -> set[str]:
        """The plugins' passes that a function has been through."""
        return {*self.plugin_passes, *(name for name, refs in self.partly.items() if ref in refs)}

    def spread_passes(self, functions: Iterable[str]) -> None:
        """Name the functions that each pass has seen, because others may join them."""
        everything = set(functions)
        self.partly = {name: set(everything) for name in self.plugin_passes} | self.partly
        self.plugin_passes = []

    def gather_passes(self, functions: Iterable[str]) -> None:
        """The inverse of `spread_passes`."""
        everything = set(functions)
        self.plugin_passes += [name for name, refs in self.partly.items() if everything <= refs]
        seen = {name: refs & everything for name, refs in self.partly.items()}
        self.partly = {name: refs for name, refs in seen.items() if refs and refs != everything}

    def keep_only(self, refs: Container[str]) -> None:
        """Forget what is said of all other symbols."""
        self.keep = [ref for ref in self.keep if ref in refs]
        self.shared = {ref for ref in self.shared if ref in refs}
        self.without_handlers = {ref for ref in self.without_handlers if ref in refs}
        for table in (self.aliases, self.native, self.wasm_imports, self.lines):
            for ref in [ref for ref in table if ref not in refs]:
                del table[ref]

    def text(self) -> str:
        aborting = self.without_handlers
        rows = [
            f"version {VERSION}",
            f"kind {self.kind}",
            f"source-triple {_literal(self.triple)}",
            f"int-bits {self.int_bits}",
            *([f"without {' '.join(self.target.lacks)}"] if self.without else []),
            *([f"entry {self.entry}"] if self.entry else []),
            *(f"pass {_literal(name)}" for name in self.plugin_passes),
            *(
                f"pass {_literal(name)} {_listed(refs)}"
                for name, refs in self.partly.items()
                if refs
            ),
            *([f"shared {_listed(self.shared)}"] if self.shared else []),
            *(["exceptions abort"] if self.drops_handlers else []),
            *([f"exceptions abort {_listed(aborting)}"] if aborting else []),
            *(f"keep {ref}" for ref in self.keep),
            *(f"alias {ref} {a.linkage} {a.target} {a.offset}" for ref, a in self.aliases.items()),
            *(
                f"comdat {_literal(n)} {c.kind} {' '.join(c.members)}"
                for n, c in self.comdats.items()
            ),
            *(f"key {table} {index} {ref}" for (table, index), ref in self.keys.items()),
            *(f"section {_literal(name)} {' '.join(refs)}" for name, refs in self.sections.items()),
            *(
                f"distance {ref} {offset} {base}"
                for ref, words in self.distances.items()
                for offset, base in words
            ),
            *(f"native {ref} {signature}" for ref, signature in self.native.items()),
            *(
                f"wasm-import {ref} {_literal(module)} {_literal(name)}"
                for ref, (module, name) in self.wasm_imports.items()
            ),
            *(f"wasm-export {ref} {_literal(name)}" for ref, name in self.wasm_exports.items()),
            *(f"lines {ref} {words}" for ref, words in sorted(self.lines.items())),
        ]
        return "".join(f"; pnacl {row}\n" for row in rows)


def note_lines(text: str) -> list[re.Match[str]]:
    """From the version to the target. Other comments may stand among them."""
    target = _TARGET.search(text)
    lines = list(_NOTE.finditer(text, 0, target.start() + 1 if target else len(text)))
    return list(dropwhile(lambda line: not line[1].startswith("version "), lines))


def read_notes(text: str) -> Notes | None:
    """The notes of a stable file, or None if it has none."""
    lines = note_lines(text)
    if not lines:
        return None
    notes = Notes("", 0)
    for found in lines:
        try:
            _read_note(notes, plain(found[1]).split())
        except ValueError:
            line = text.count("\n", 0, found.start()) + 1
            raise PNaClError(
                f"damaged link comment: {found[0].strip()[:80]!r}", line=line
            ) from None
    if notes.int_bits not in (32, 64):
        raise PNaClError("the link comments give no integer limit of 32 or 64", line=1)
    return notes


def _read_note(notes: Notes, words: list[str]) -> None:
    match words:
        case ["version", version]:
            notes.version = int(version)
            notes.drops_handlers = notes.version == 1  # which did so on wasm32 without a word
            if notes.version < 1:
                raise ValueError(words)
            if notes.version > VERSION:
                raise PNaClError(
                    f"this is version {version} of the stable form, and this release reads "
                    f"versions 1 to {VERSION}; upgrade pnacl-build"
                )
        case ["kind", "module" | "program" as kind]:
            notes.kind = kind
        case ["source-triple", triple]:
            notes.triple = _string(triple)
        case ["int-bits", bits]:
            notes.int_bits = int(bits)
        case ["without", *lacks] if set(lacks) <= set(LACKS):
            notes.without = frozenset(lacks)
        case ["entry", ref]:
            notes.entry = ref
        case ["pass", name]:
            notes.plugin_passes.append(_string(name))
        case ["pass", name, *refs]:
            notes.partly[_string(name)] = set(refs)
        case ["shared", *refs]:
            notes.shared.update(refs)
        case ["exceptions", "abort"]:
            notes.drops_handlers = True
        case ["exceptions", "abort", *refs]:
            notes.without_handlers.update(refs)
        case ["keep", ref]:
            notes.keep.append(ref)
        case ["alias", ref, linkage, target, offset]:
            notes.aliases[ref] = Alias(linkage, target, int(offset))
        case ["comdat", name, kind, *members]:
            notes.comdats[_string(name)] = Comdat(kind, members)
        case ["key", table, index, ref]:
            notes.keys[table, int(index)] = ref
        case ["section", name, *refs]:
            notes.sections[_string(name)] = refs
        case ["distance", ref, offset, base]:
            notes.distances.setdefault(ref, []).append((int(offset), base))
        case ["native", ref, *signature]:
            notes.native[ref] = " ".join(signature)
        case ["wasm-import", ref, module, name]:
            notes.wasm_imports[ref] = (_string(module), _string(name))
        case ["wasm-export", ref, name]:
            notes.wasm_exports[ref] = _string(name)
        case ["lines", ref, *rest] if WORDS.fullmatch(text := " ".join(rest)):
            notes.lines[ref] = text
        case _:
            raise ValueError(words)


def _listed(refs: Iterable[str]) -> str:
    return " ".join(sorted(refs))


def _literal(text: str) -> str:
    return quote(text.encode(errors="surrogateescape"))


def _string(literal: str) -> str:
    return unquote(literal).decode(errors="surrogateescape")


def is_wasm32(triple: str) -> bool:
    """Each compiler spells this target in its own way, and all follow one convention."""
    return triple.startswith("wasm32")
