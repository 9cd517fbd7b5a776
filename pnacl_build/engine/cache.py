"""Lowered functions, kept from one build to the next. A key holds all that a result depends on."""

import marshal
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256

from pnacl_build.abi.module_writer import Addition
from pnacl_build.engine.lowerer import Lowered, Lowerer
from pnacl_build.engine.outline import Outline
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Variable
from pnacl_build.ir.text import GLOBAL, NAME, global_ref, name_of
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.store import Store

# What a recompile may renumber: symbols (`@.str.7`), metadata and attribute groups.
_KINDS = (f"@{NAME}", r"!\d+", r"#\d+")
_REFERENCE = re.compile("|".join(_KINDS), re.ASCII)
# One search for each is quicker than one for all.
_AROUND_EACH_KIND = [re.compile(f"({kind})", re.ASCII) for kind in _KINDS]
_NAMED_LOCAL = re.compile(rf"%(?!\d){NAME}", re.ASCII)  # a value, a block or a type
_ATTACHMENT = re.compile(r"!\S+ ")


def _digest(*texts: str) -> bytes:
    return sha256("\0".join(texts).encode()).digest()[:20]


class _Meanings(dict[str, str]):
    """For each reference or type name, all that lowering can learn from it."""

    def __init__(self, lowerer: Lowerer, outline: Outline) -> None:
        self.lowerer = lowerer
        self.module = lowerer.module
        definitions = (line.partition(" = ") for line in outline.lines("%", "attributes "))
        self.bodies = {_spelling(name.split()[-1]): body for name, _, body in definitions}
        aliases = [s for s in self.module.symbols.values() if isinstance(s, Alias)]
        self.aliased = {ref for alias in aliases for ref in GLOBAL.findall(alias.target.ref)}

    def __missing__(self, ref: str) -> str:
        self[ref] = self._meaning(_spelling(ref))
        return self[ref]

    def _meaning(self, ref: str) -> str:
        if ref[0] == "%":
            return self._type(ref)
        if ref[0] != "@":
            return self.of_text(self.bodies.get(ref, ""))
        symbol, pipeline = self.module.symbols.get(ref), self.lowerer.pipeline
        # The stable form declares intrinsics afresh; ordinary IR adds those that it lacks.
        if symbol is None or (pipeline.stable and ref.startswith("@llvm.")):
            return ref
        linkage = _ATTACHMENT.sub("", symbol.before)
        facts = [linkage, str(symbol.defined), *self.module.address_taken.get(ref, ())]
        if not (isinstance(symbol, Variable) and symbol.is_local) or ref in self.aliased:
            facts.append(ref)
        if pipeline.stable:
            with suppress(PNaClError):  # a function that uses it will be refused
                facts.append(self.lowerer.symbols.type(symbol))
        if isinstance(symbol, FunctionSymbol):
            facts.append(symbol.signature.essential.text)
        elif isinstance(symbol, Alias):
            facts += [
                self.of_text(symbol.target.ref),
                *map(self.__getitem__, GLOBAL.findall(symbol.target.ref)),
            ]
        return " ".join(facts)

    def _type(self, ref: str) -> str:
        """A digest of the type's definition and of those of all the types that it names."""
        if ref not in self.bodies:
            return ""
        reached = {ref: self.bodies[ref]}
        for name in (pending := [ref]):
            for inner in map(_spelling, _NAMED_LOCAL.findall(reached[name])):
                if inner not in reached:
                    reached[inner] = self.bodies.get(inner, "")
                    pending.append(inner)
        return _digest(*reached.values()).hex()

    def of_text(self, text: str) -> str:
        """`text`, and the meaning of the types in it."""
        return text + "".join(map(self.__getitem__, dict.fromkeys(_NAMED_LOCAL.findall(text))))


def _spelling(ref: str) -> str:
    """LLVM's own spelling of a name, which other writers may quote differently."""
    return ref[0] + global_ref(name_of(ref))[1:] if ref[1] == '"' or "$" in ref else ref


class FunctionCache:
    def __init__(self, store: Store, lowerer: Lowerer, outline: Outline) -> None:
        self._store = store
        self._meanings = meanings = _Meanings(lowerer, outline)
        module, pipeline = lowerer.module, lowerer.pipeline
        shared = [pipeline.fingerprint, module.layout.text, module.triple]
        if any(name[1].isdigit() for name in module.syntax.type_bodies):
            shared += outline.lines("%")  # a numbered type looks like a numbered value
        if pipeline.providers:  # a plugin's pass may look at any symbol or metadata
            shared.append(outline.text())
        scope = _digest(*shared).hex()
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
            pattern = str(used if pipeline.providers else list(map(numbers.__getitem__, used)))
            shape = meanings.of_text(text)
            self._keys[ref] = _digest(scope, shape, pattern, *map(meanings.__getitem__, numbers))
            self._references[ref] = list(map(_spelling, numbers))

    def load(self) -> dict[str, Lowered]:
        rows = self._store.get(list(self._keys.values()))
        found = {
            ref: self._decoded(ref, rows[key]) for ref, key in self._keys.items() if key in rows
        }
        return {ref: lowered for ref, lowered in found.items() if lowered}

    def save(self, results: Mapping[str, Lowered]) -> None:
        self._store.put(
            {self._keys[ref]: self._encoded(ref, item) for ref, item in results.items()}
        )

    def _encoded(self, ref: str, lowered: Lowered) -> bytes:
        additions = {name: tuple(addition) for name, addition in lowered.additions.items()}
        consulted = {name: self._meanings[name] for name in lowered.consulted}
        return marshal.dumps(
            (lowered.text, additions, consulted, lowered.excess, self._references[ref])
        )

    def _decoded(self, ref: str, row: bytes) -> Lowered | None:
        text, additions, consulted, excess, references = marshal.loads(row)
        if any(self._meanings[name] != meaning for name, meaning in consulted.items()):
            return None
        pairs = zip(references, self._references[ref], strict=True)
        renamed = {old: new for old, new in pairs if old != new and self._written.match(old)}
        if renamed:
            text = self._written.sub(lambda found: renamed.get(found[0], found[0]), text)
        restored = {name: Addition(*fields) for name, fields in additions.items()}
        return Lowered(text, restored, frozenset(consulted), excess)
