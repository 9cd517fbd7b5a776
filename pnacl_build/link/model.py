"""A stable module as read-only objects: what `pnacl_build.load` returns.

Names have no sigil and no quotes. A type is one of "void", "i1", "i8", "i16", "i32", "i64",
"float", "double" and "ptr". The fields `flat`, `structured` and `image` are filled in only when
`load` is asked for them.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Local:
    """A parameter, or the result of an instruction. In `Flat` and `Structured`, a variable."""

    type: str
    name: str


@dataclass(frozen=True, slots=True)
class Global:
    """The address of a function or a variable."""

    type: str
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    """A literal, as its unsigned bit pattern. `undef` is read as 0."""

    type: str
    bits: int

    @property
    def value(self) -> int | float:
        """The number: a float, a signed integer, or 0 or 1 for `i1`."""
        if self.type in ("float", "double"):
            code = "<f" if self.type == "float" else "<d"
            real: float = struct.unpack_from(code, self.bits.to_bytes(8, "little"))[0]
            return real
        width = int(self.type[1:])
        return self.bits - (self.bits >> (width - 1) << width) if width > 1 else self.bits


Value = Local | Global | Constant


@dataclass(frozen=True, slots=True)
class Position:
    """A line of a source file, which is named as the compiler recorded it."""

    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Instruction:
    """Operands and labels come in the order of the text. A call's first operand is its callee."""

    opcode: str
    type: str  # of the result
    result: str | None
    operands: tuple[Value, ...]
    labels: tuple[str, ...] = ()  # of br and switch: the targets; of phi: the predecessors
    predicate: str | None = None  # of icmp and fcmp
    align: int | None = None  # of alloca, load and store
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Block:
    name: str
    instructions: tuple[Instruction, ...]


@dataclass(frozen=True, slots=True)
class Flat:
    """A function with variables. It has `copy`, and no phi, pointer cast or "ptr"."""

    parameters: tuple[Local, ...]
    variables: tuple[Local, ...]  # beside the parameters
    blocks: tuple[Block, ...]


@dataclass(frozen=True, slots=True)
class Scope:
    """A labelled block, which `Break` leaves."""

    label: str
    body: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Loop:
    """Repeats its body until a `Break` or a `ret`."""

    label: str
    body: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class If:
    condition: Value
    then: tuple[Statement, ...]
    otherwise: tuple[Statement, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Case:
    values: tuple[Constant, ...]
    body: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Switch:
    """Runs one body, and then the statement after it. No case falls into the next."""

    value: Value
    cases: tuple[Case, ...]
    default: tuple[Statement, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Break:
    """Goes to the end of the enclosing `Scope` or `Loop` with this label."""

    label: str


@dataclass(frozen=True, slots=True)
class Continue:
    """Goes to the start of the enclosing `Loop` with this label."""

    label: str


Statement = Instruction | Scope | Loop | If | Switch | Break | Continue


@dataclass(frozen=True, slots=True)
class Structured:
    """As `Flat`, with a tree in place of blocks, `br` and `switch`."""

    parameters: tuple[Local, ...]
    variables: tuple[Local, ...]
    body: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Function:
    """An import or an intrinsic has no blocks, and its parameters have empty names."""

    name: str
    linkage: str
    result: str
    parameters: tuple[Local, ...]
    blocks: tuple[Block, ...]
    native: str | None  # the signature before lowering
    wasm_import: tuple[str, str] | None  # module and field
    wasm_export: str | None
    flat: Flat | None = None
    structured: Structured | None = None


@dataclass(frozen=True, slots=True)
class Relocation:
    """The four bytes at `offset` hold the address of `symbol` plus `addend`, little-endian."""

    offset: int
    symbol: str
    addend: int
    minus: str | None = None  # in a module: a symbol whose address is taken from that


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    linkage: str
    size: int
    align: int
    constant: bool
    thread_local: bool
    data: bytes | None  # `size` bytes, zero under each relocation; None for an import
    relocations: tuple[Relocation, ...]


@dataclass(frozen=True, slots=True)
class Alias:
    """A second name, for `offset` bytes into `target`."""

    linkage: str
    target: str
    offset: int


@dataclass(frozen=True, slots=True)
class Structor:
    """A constructor or a destructor. A program has none left: its entry point calls them."""

    priority: int
    function: str
    key: str | None = None  # it runs only if the linker keeps this module's definition of that


@dataclass(frozen=True, slots=True)
class Comdat:
    """Symbols that a linker keeps from one module, all or none."""

    kind: str
    members: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Image:
    """All of a program's variables in one piece of memory, from `base` up to `end`."""

    base: int
    end: int
    data: bytes  # at `base`; the rest is zero
    addresses: Mapping[str, int]  # of variables, and of functions whose address is taken
    table: tuple[str | None, ...]  # the function at each address
    # Where the back end adds an import's address to the addend that is there. From `base`.
    relocations: tuple[Relocation, ...]


@dataclass(frozen=True, slots=True)
class Module:
    kind: str  # "module" or "program"
    source_triple: str
    int_bits: int
    entry: str | None
    variables: Mapping[str, Variable]
    functions: Mapping[str, Function]
    aliases: Mapping[str, Alias]
    keep: tuple[str, ...]
    constructors: tuple[Structor, ...]
    destructors: tuple[Structor, ...]
    without: tuple[str, ...] = ()  # what the machine lacks, and the code does not use
    image: Image | None = None
    # A program has none of these left.
    comdats: Mapping[str, Comdat] = field(default_factory=dict)
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # their members
