"""Values, instructions and blocks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, TypeVar

from pnacl_build.ir.signature import Signature
from pnacl_build.ir.types import LABEL, Type

INTEGER_OPS = frozenset(
    ("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor")
)
FLOAT_OPS = frozenset(("fadd", "fsub", "fmul", "fdiv", "frem"))
CASTS = frozenset((
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast",
))  # fmt: skip
# Each lane of the result depends on the same lane of the operands alone (bitcast aside).
LANEWISE = INTEGER_OPS | FLOAT_OPS | CASTS | {"fneg", "icmp", "fcmp", "select", "freeze"}
TERMINATORS = frozenset((
    "br", "switch", "ret", "unreachable", "indirectbr", "invoke", "callbr", "resume",
    "catchswitch", "catchret", "cleanupret",
))  # fmt: skip
LEADING = frozenset(("phi", "landingpad", "catchpad", "cleanuppad"))  # nothing else precedes them
OPCODES = LANEWISE | TERMINATORS | LEADING | {
    "load", "store", "atomicrmw", "cmpxchg", "fence", "alloca", "getelementptr", "call", "va_arg",
    "extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector", "debug",
}  # fmt: skip
_TYPE_SUFFIXES = re.compile(r"(?:\.(?:(?:nx)?v\d+|a\d+|sl?_\w*?)*(?:(?:[ipf]|bf|ppcf)\d+s?)+)+$")


@lru_cache(maxsize=1 << 12)
def intrinsic_op(ref: str) -> str:
    """`llvm.memcpy` for `@llvm.memcpy.p0.p0.i32`."""
    return _TYPE_SUFFIXES.sub("", ref[1:])


class Value:
    """Anything that can be an operand. `ref` is its spelling: `%sum`, `@main`, `-1`."""

    __slots__ = ("ref", "type")
    op = ""  # an instruction's opcode
    number: int | None = None  # an integer constant's value, unsigned
    computed = False  # whether it is, or holds, a constant expression or an alias

    def __init__(self, type: Type, ref: str = "") -> None:
        self.type = type
        self.ref = ref

    def __repr__(self) -> str:
        return f"{self.type.text} {self.ref}"


class Access(NamedTuple):
    align: int
    volatile: bool = False
    ordering: str = ""  # as written, with any scope; empty unless atomic
    operation: str = ""  # of atomicrmw; "weak" for a weak cmpxchg


class Allocation(NamedTuple):
    type: Type
    align: int


class Call(NamedTuple):
    signature: Signature
    tail: str = ""  # "tail ", "musttail " or "notail "
    convention: str = ""  # with its trailing space
    attributes: str = ""  # with its leading space
    intrinsic: str = ""  # the full reference, such as "@llvm.ctpop.i32"
    # Operand bundles, as a format string whose operands follow the arguments.
    bundles: str = ""


class Clause(NamedTuple):
    """`catch` has a type's descriptor, or null for any. `filter` has an array of those allowed."""

    kind: str
    value: Value


class LandingPad(NamedTuple):
    cleanup: bool
    clauses: tuple[Clause, ...]


class Template(str):
    """A funclet's instruction or a debug record: a format string over operands and blocks."""

    __slots__ = ()


Detail = Access | Allocation | Call | LandingPad | Template | Type | str | tuple[int, ...] | None
Payload = TypeVar("Payload")


class Instruction(Value):
    """One instruction. An unnamed one has an empty `ref` until it is written.

    | op                        | operands            | payload       | blocks           |
    | ------------------------- | ------------------- | ------------- | ---------------- |
    | icmp, fcmp                | left, right         | `predicate`   |                  |
    | load                      | address             | `access`      |                  |
    | store                     | value, address      | `access`      |                  |
    | atomicrmw, cmpxchg, fence | address, values     | `access`      |                  |
    | alloca                    | count               | `allocation`  |                  |
    | getelementptr             | base, indices       | `indexed`     |                  |
    | extractvalue, insertvalue | aggregate, (member) | `indices`     |                  |
    | call, invoke, callbr      | callee, arguments   | `call`        | successors       |
    | llvm.ctpop, ...           | arguments           | `call`        |                  |
    | landingpad                |                     | `landing_pad` |                  |
    | phi                       | incoming values     |               | incoming blocks  |
    | br                        | (condition)         |               | successors       |
    | switch                    | value, cases        |               | default, targets |

    `detail` holds the payload, whichever it is. Asking for the wrong one by name is an error.
    A call of an intrinsic has the intrinsic's name, without type suffixes, as its `op`.
    """

    __slots__ = ("blocks", "detail", "flags", "metadata", "op", "operands")

    def __init__(
        self,
        op: str,
        type: Type,
        operands: list[Value],
        detail: Detail = None,
        blocks: Sequence[Block] = (),
    ) -> None:
        self.op = op
        self.type = type
        self.operands = operands
        self.detail = detail
        self.blocks = blocks
        self.ref = ""
        self.flags = ""  # such as "nuw nsw "
        self.metadata = ""  # such as ", !dbg !7"

    def copy(self) -> Instruction:
        """The same, without a name."""
        twin = Instruction(self.op, self.type, [*self.operands], self.detail, [*self.blocks])
        twin.flags, twin.metadata = self.flags, self.metadata
        return twin

    @property
    def predicate(self) -> str:
        return self._payload(str, "predicate")

    @property
    def access(self) -> Access:
        return self._payload(Access, "access")

    @property
    def allocation(self) -> Allocation:
        return self._payload(Allocation, "allocation")

    @property
    def indexed(self) -> Type:
        return self._payload(Type, "indexed")

    @property
    def indices(self) -> tuple[int, ...]:
        return self._payload(tuple, "indices")

    @property
    def call(self) -> Call:
        return self._payload(Call, "call")

    @property
    def landing_pad(self) -> LandingPad:
        return self._payload(LandingPad, "landing_pad")

    def _payload(self, kind: type[Payload], name: str) -> Payload:
        detail = self.detail
        if detail.__class__ is not kind:
            raise TypeError(f"`{self.op}` has no `{name}`")
        return detail


class Temporary(Instruction):
    """An instruction that a pass built. It is dropped if it has no effect and no use."""

    __slots__ = ()


class Block(Value):
    __slots__ = ("instructions",)

    def __init__(self, ref: str = "") -> None:
        self.type = LABEL
        self.ref = ref
        self.instructions: list[Instruction] = []

    @property
    def successors(self) -> Sequence[Block]:
        """One for each edge, so a block can appear twice."""
        return self.instructions[-1].blocks

    def phis(self) -> list[Instruction]:
        return list(takewhile(lambda found: found.op == "phi", self.instructions))
