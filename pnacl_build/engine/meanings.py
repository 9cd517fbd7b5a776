"""For each name in a function's text, all that lowering can learn from it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from pnacl_build.abi import lines
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.engine import watching
from pnacl_build.engine.lowerer import Lowerer
from pnacl_build.engine.outline import Outline
from pnacl_build.ir.positions import Position, read_positions
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Variable
from pnacl_build.ir.text import GLOBAL, NAME, global_ref, name_of
from pnacl_build.support.errors import PNaClError

_NAMED_LOCAL = re.compile(rf"%(?!\d){NAME}", re.ASCII)  # a value, a block or a type
_HELD_TYPE = re.compile(rf"%(?!\d)(?>{NAME})(?!\*)", re.ASCII)  # an old pointer's pointee is not
_NODE = re.compile(r"!\d+")
_DEBUG_NODE = re.compile(r"(?:distinct )?!DI\w+")
_GROUP = re.compile(r"#\d+")
_ATTACHMENT = re.compile(r"!\S+ ")
_DEEPEST = 100

Sources = list[tuple[str, int] | None]  # files and lines


def digest(*texts: str) -> bytes:
    return sha256("\0".join(texts).encode()).digest()[:20]


def spelling(ref: str) -> str:
    """LLVM's own spelling of a name, which other writers may quote differently."""
    return ref[0] + global_ref(name_of(ref))[1:] if ref[1:2] == '"' or "$" in ref else ref


class Meanings(dict[str, str]):
    """Metadata counts too: LLVM does not see a function that is reused, so cannot refuse it."""

    def __init__(self, lowerer: Lowerer, outline: Outline) -> None:
        self._lowerer, self._module, self._outline = lowerer, lowerer.module, outline
        definitions = (line.partition(" = ") for line in outline.lines("%", "!", "attributes "))
        self._bodies = {spelling(name.rpartition(" ")[2]): body for name, _, body in definitions}
        aliases = [s for s in self._module.symbols.values() if isinstance(s, Alias)]
        self._aliased = {ref for alias in aliases for ref in GLOBAL.findall(alias.target.ref)}
        self._open: list[str] = []

    def __missing__(self, ref: str) -> str:
        if ref in self._open or len(self._open) > _DEEPEST:
            return self._all_definitions  # which is true of any of them
        self._open.append(ref)
        meaning = self[ref] = self._meaning(ref if ref[0] in "={*" else spelling(ref))
        self._open.pop()
        return meaning

    def of_text(self, text: str) -> str:
        """`text`, and the meaning of the types in it."""
        types = self._bodies.keys() & map(spelling, set(_NAMED_LOCAL.findall(text)))
        return text + "".join(map(self.__getitem__, sorted(types)))

    def intrinsics(self, refs: Iterable[str]) -> str:
        """How those references that are intrinsics are declared. LLVM judges that at each call."""
        found = (self._module.symbols.get(ref) for ref in refs if ref.startswith("@llvm."))
        return str([each.signature.text for each in found if isinstance(each, FunctionSymbol)])

    def positions(self, refs: list[str]) -> str:
        """Of those references that are source locations."""
        located = (ref for ref in refs if self[ref].endswith("!DILocation"))
        return str([self._positions.get(ref) or self._all_definitions for ref in located])

    def sources(self, ref: str, refs: list[str]) -> Sources:
        """Where a function's code is from: for each of its references, or else its instructions."""
        if isinstance(self._module, StableModule):
            runs = lines.decoded(self._module.notes.lines.get(ref, ""))
            count = len(self._outline.bodies[ref])  # no fewer than its instructions
            found = [position for position, n in runs for _ in range(min(n, count))]
        else:
            found = [*map(self._positions.get, refs)] if self._positions else []
        return [(at.file, at.line) if at else None for at in found] if any(found) else []

    def _meaning(self, ref: str) -> str:
        body = self._bodies.get(ref)
        match ref[0]:
            case "@":
                return self._symbol(ref)
            case "%" | "!" | "#" if body is None:
                return ""
            case "%" if body:
                return digest(body, *map(self.__getitem__, _HELD_TYPE.findall(body))).hex()
            case "!" if body:
                if kind := _DEBUG_NODE.match(body):  # its lines and scopes change with each edit
                    return kind[0]
                return digest(_NODE.sub(lambda x: "" if x[0] == ref else self[x[0]], body)).hex()
            case "#" if body:
                return self.of_text(body)
            case watching.DESCRIPTION:
                return self._in_full(self._lines.get(ref[1:], ""))
            case watching.BODY:
                return self._in_full(self._outline.bodies.get(ref[1:], ""))
        return digest(self._outline.text(self._outline.bodies)).hex()

    def _symbol(self, ref: str) -> str:
        symbol, pipeline = self._module.symbols.get(ref), self._lowerer.pipeline
        # The stable form declares intrinsics afresh; ordinary IR adds those that it lacks.
        if symbol is None or (pipeline.stable and ref.startswith("@llvm.")):
            return ref
        linkage = _ATTACHMENT.sub("", symbol.before)
        facts = [linkage, str(symbol.defined), *self._module.address_taken.get(ref, ())]
        if not (isinstance(symbol, Variable) and symbol.is_local) or ref in self._aliased:
            facts.append(ref)
        if pipeline.stable:
            with suppress(PNaClError):  # a function that uses it will be refused
                facts.append(self._lowerer.symbols.type(symbol))
        if isinstance(symbol, FunctionSymbol):
            facts.append(symbol.signature.essential.text)
        elif isinstance(symbol, Alias):
            target = symbol.target.ref
            facts += [self.of_text(target), *map(self.__getitem__, GLOBAL.findall(target))]
        return " ".join(facts)

    def _in_full(self, text: str) -> str:
        unnumbered = _GROUP.sub(lambda group: self[group[0]], _NODE.sub("!", text))
        return digest(self.of_text(unnumbered)).hex()

    @cached_property
    def _lines(self) -> dict[str, str]:
        heads = [*self._outline.lines("@", "declare "), *self._outline.headers()]
        return {spelling(found[0]): line for line in heads if (found := GLOBAL.search(line))}

    @cached_property
    def _all_definitions(self) -> str:
        return digest(*self._bodies, *self._bodies.values()).hex()

    @cached_property
    def _positions(self) -> dict[str, Position]:
        return read_positions("\n".join(self._outline.lines("!")))
