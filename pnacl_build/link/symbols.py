"""A stable file as its notes and its top-level symbols, each kept as plain text.

The stable form is regular enough that nothing inside a function has to be parsed.
"""

import re
from dataclasses import dataclass, field

from pnacl_build.abi.notes import HEADER, Notes, read_notes
from pnacl_build.frontend.source import decoded
from pnacl_build.ir.text import GLOBAL, NAME, readable, tidy
from pnacl_build.support.errors import PNaClError

REF = f"@{NAME}"
# The instruction that takes a symbol's address: its result, and the symbol.
ADDRESS = re.compile(rf"(%{NAME}) = ptrtoint [^@\n]*({REF}) to i32", re.ASCII)
_LINKAGE = "internal|external|weak_odr|weak|linkonce_odr|linkonce|common|extern_weak|appending"
_VARIABLE = re.compile(
    rf"({REF}) = (?:({_LINKAGE}) )?(thread_local )?(global|constant) "
    r"(i32|\[[^\]]*\]|<\{[^>]*>)(?: (.*?))?(?:, align (\d+))?",
    re.ASCII,
)
_FUNCTION = re.compile(
    rf"(declare|define) (?:({_LINKAGE}) )?([\w*]+) ({REF})\(([^()]*)\)( \{{)?", re.ASCII
)


@dataclass(slots=True, eq=False)
class Function:
    """A definition, or a declaration if it has no body."""

    ref: str
    linkage: str
    result: str
    parameters: str  # as in the header: `i32 %n, double %x`, or only types in a declaration
    body: str | None = None  # the lines between the braces, each with its newline

    @property
    def defined(self) -> bool:
        return self.body is not None

    @property
    def parameter_types(self) -> list[str]:
        return [word.partition(" ")[0] for word in self.parameters.split(", ") if word]

    @property
    def type(self) -> str:
        return f"{self.result} ({', '.join(self.parameter_types)})"

    def text(self) -> str:
        linkage = "" if self.linkage == "external" else f"{self.linkage} "
        header = f"{linkage}{self.result} {self.ref}({self.parameters})"
        return (
            f"declare {header}\n" if self.body is None else f"define {header} {{\n{self.body}}}\n"
        )


@dataclass(slots=True, eq=False)
class Variable:
    """A definition, or an import if it has no body."""

    ref: str
    linkage: str
    type: str
    body: str | None = None  # the initialiser, without its type
    align: int | None = None
    constant: bool = False
    thread_local: bool = False

    @property
    def defined(self) -> bool:
        return self.body is not None

    @property
    def size(self) -> int:
        return 4 * self.type.count("i32") + sum(map(int, re.findall(r"\[(\d+)", self.type)))

    def text(self) -> str:
        words = (
            "" if self.linkage == "external" and self.defined else self.linkage,
            "thread_local" if self.thread_local else "",
            "constant" if self.constant else "global",
            self.type,
            self.body,
        )
        align = f", align {self.align}" if self.align else ""
        return f"{self.ref} = {' '.join(filter(None, words))}{align}\n"


Symbol = Function | Variable


@dataclass(eq=False)
class StableFile:
    name: str
    notes: Notes
    symbols: dict[str, Symbol] = field(default_factory=dict)  # by plain reference, in file order
    source: bytes = b""  # the file as it was read

    def add(self, *symbols: Symbol) -> None:
        self.symbols.update((symbol.ref, symbol) for symbol in symbols)

    def used(self) -> set[str]:
        """Every symbol that code or data refers to."""
        return {ref for s in self.symbols.values() for ref in GLOBAL.findall(s.body or "")}

    def text(self) -> str:
        """The file as it is written out: variables, declarations, then definitions."""
        variables, declarations, definitions = [], [], []
        for symbol in self.symbols.values():
            if isinstance(symbol, Variable):
                variables.append(symbol.text())
            elif symbol.defined:
                definitions.append(symbol.text())
            else:
                declarations.append(symbol.text())
        sections = (HEADER, "".join(variables), "".join(declarations), *definitions)
        return self.notes.text() + readable("\n".join(filter(None, sections)))


def read_stable(name: str, data: bytes) -> StableFile:
    """Splits a stable module or program. Only its outline is checked, not its instructions."""
    text = decoded(data)
    try:
        notes = read_notes(text)
        if notes is None or HEADER not in text:
            raise PNaClError(
                "this is not a stable module; lower it first with `pnacl-build simplify` or "
                "PNaClSimplify, under the `stable` profile"
            )
        return StableFile(name, notes, _split(tidy(text)), data)
    except PNaClError as error:
        raise PNaClError(error.message, name, error.line) from None


def read_module(name: str, data: bytes) -> StableFile:
    module = read_stable(name, data)
    if module.notes.kind != "module":
        raise PNaClError("this is a linked program, not a module; link its modules instead", name)
    return module


def _split(text: str) -> dict[str, Symbol]:
    symbols: dict[str, Symbol] = {}
    start = 0
    while start < len(text):
        end = text.index("\n", start)
        line = text[start:end].strip()
        symbol: Symbol | None = None
        if found := _VARIABLE.fullmatch(line):
            ref, linkage, thread_local, kind, type_, body, align = found.groups()
            symbol = Variable(ref, linkage or "external", type_, body, int(align or 0) or None)
            symbol.constant, symbol.thread_local = kind == "constant", bool(thread_local)
        elif (found := _FUNCTION.fullmatch(line)) and bool(found[6]) == (found[1] == "define"):
            symbol = Function(found[4], found[2] or "external", found[3], found[5])
            if found[6]:
                close = text.find("\n}", end)
                if close < 0:
                    raise _refusal("the file ends inside this function", text, start)
                symbol.body, end = text[end + 1 : close + 1], close + 1
        elif line and f"{line}\n" not in HEADER:
            raise _refusal(f"not in the stable form: {readable(line)[:80]}", text, start)
        if symbol and symbols.setdefault(symbol.ref, symbol) is not symbol:
            raise _refusal(f"{readable(symbol.ref)} appears twice", text, start)
        start = end + 1
    return symbols


def _refusal(message: str, text: str, position: int) -> PNaClError:
    return PNaClError(message, line=text.count("\n", 0, position) + 1)
