"""`i1` keeps only logic, selects, phis, casts and branches. The rest is done on wider integers.

%flag = load i1, ptr %p   ->  %byte = load i8, ptr %p
                              %flag = trunc i8 %byte to i1
"""

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import Rewriter, rewrite
from pnacl_build.ir.function import Function
from pnacl_build.ir.types import I1, I8, I32, VOID
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.integers import division, switches


def run(function: Function) -> None:
    rewrite(
        function,
        _RULES,
        lambda found: (found if found.op == "load" else found.operands[0]).type is I1,
    )


def _load(b: Builder, load: Instruction) -> Value:
    return b.resize(b.emit("load", I8, load.operands, load.access), I1)


def _store(b: Builder, store: Instruction) -> Value:
    value, address = store.operands
    return b.emit("store", VOID, [b.resize(value, I8), address], store.access)


def _compare(b: Builder, found: Instruction) -> Value:
    signed = found.predicate[0] == "s"
    return b.icmp(found.predicate, *(b.resize(v, I32, signed) for v in found.operands))


_RULES: dict[str, Rewriter] = {
    **dict.fromkeys(("add", "sub"), lambda b, found: b.xor(*found.operands)),
    "mul": lambda b, found: b.and_(*found.operands),
    # Zero is the only amount that is in range.
    **dict.fromkeys(("shl", "lshr", "ashr"), lambda b, found: found.operands[0]),
    **division.RULES,
    "icmp": _compare,
    "switch": switches.by_words,
    "load": _load,
    "store": _store,
}
