"""Atomic and volatile accesses become `llvm.nacl.atomic` calls.

    %old = atomicrmw add ptr %p, i32 1 acquire
        ->  %old = call i32 @llvm.nacl.atomic.rmw.i32(i32 1, ptr %p, i32 1, i32 3)

An atomic that is wider than the limit, or under-aligned, calls libatomic; it is never split.
"""

from collections.abc import Callable

from pnacl_build.abi.form import ATOMIC_OPERATIONS
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import REMOVED, Rewriter, rewrite
from pnacl_build.ir.constants import constant, undefined
from pnacl_build.ir.function import ORDERED_ACCESS, Function
from pnacl_build.ir.parts import byte_runs
from pnacl_build.ir.signature import Signature, parameter
from pnacl_build.ir.types import I1, I32, VOID, Type, integer
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.intrinsics import integers as integer_intrinsics

SEQUENTIAL = 6
_ORDERS = {"acquire": 3, "release": 4, "acq_rel": 5}
_LIBRARY_SEQUENTIAL = 5  # C's memory_order_seq_cst
_FLOAT_EXTREMES = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}


def run(function: Function) -> None:
    if ORDERED_ACCESS in function.ops:
        rewrite(function, _ATOMIC_RULES, lambda found: found.access.ordering)


def run_on_volatiles(function: Function) -> None:
    if ORDERED_ACCESS in function.ops:
        rewrite(function, dict.fromkeys(("load", "store"), _volatile), lambda i: i.access.volatile)


def _order(found: Instruction) -> Value:
    return constant(I32, _ORDERS.get(found.access.ordering.split()[-1], SEQUENTIAL))


def _nacl(b: Builder, name: str, type: Type, *arguments: Value) -> Value:
    result = VOID if name == "store" else type
    return b.intrinsic(f"llvm.nacl.atomic.{name}", result, list(arguments), [type])


def _is_native(b: Builder, type: Type, align: int) -> bool:
    return b.layout.bits(type) <= min(b.goal.int_bits, 8 * align)


def _library(b: Builder, name: str, address: Value, *slots: Value, size: int) -> Value:
    """One of libatomic's generic functions, which take and give values through memory."""
    orders = [constant(I32, _LIBRARY_SEQUENTIAL)] * (1 + (name == "compare_exchange"))
    arguments = [constant(I32, size), address, *slots, *orders]
    result = parameter(I1, "zeroext") if name == "compare_exchange" else parameter(VOID)
    signature = Signature.of(result, [argument.type for argument in arguments])
    callee = b.declare(f"__atomic_{name}", result, signature.parameters)
    return b.call(callee, *arguments, signature=signature)


def _slot(b: Builder, type: Type, value: Value | None = None) -> Value:
    slot = b.stack_slot(b.layout.size(type), 16)
    if value:
        b.store(value, slot)
    return slot


def _loaded(b: Builder, type: Type, address: Value, align: int, order: Value) -> Value:
    if _is_native(b, type, align):
        return b.from_bits(_nacl(b, "load", integer(b.layout.bits(type)), address, order), type)
    slot = _slot(b, type)
    _library(b, "load", address, slot, size=b.layout.stored_size(type))
    return b.load(type, slot)


def _store(b: Builder, store: Instruction) -> Value:
    value, address = store.operands
    if _is_native(b, value.type, store.access.align):
        bits = b.bits_of(value)
        return _nacl(b, "store", bits.type, bits, address, _order(store))
    size = b.layout.stored_size(value.type)
    return _library(b, "store", address, _slot(b, value.type, value), size=size)


def _exchanged_if_equal(
    b: Builder, address: Value, expected: Value, new: Value, align: int
) -> Value:
    """The old value. All three are integers."""
    if _is_native(b, new.type, align):
        order = constant(I32, SEQUENTIAL)
        return _nacl(b, "cmpxchg", new.type, address, expected, new, order, order)
    seen = _slot(b, new.type, expected)
    _library(b, "compare_exchange", address, seen, _slot(b, new.type, new), size=new.type.bits // 8)
    return b.load(new.type, seen)


def _compare_exchange(b: Builder, found: Instruction) -> Value:
    address, expected, new = found.operands
    bits = b.bits_of(expected)
    old = _exchanged_if_equal(b, address, bits, b.bits_of(new), found.access.align)
    pair = b.insert(undefined(found.type), b.from_bits(old, new.type), 0)
    return b.insert(pair, b.icmp("eq", old, bits), 1)


def _modify(b: Builder, found: Instruction) -> Value:
    address, value = found.operands
    type, operation, align = found.type, found.access.operation, found.access.align
    native = _is_native(b, type, align)
    if native and operation in ATOMIC_OPERATIONS:
        bits, code = b.bits_of(value), constant(I32, ATOMIC_OPERATIONS[operation])
        return b.from_bits(_nacl(b, "rmw", bits.type, code, address, bits, _order(found)), type)
    if operation == "xchg":
        old = _slot(b, type)
        _library(
            b, "exchange", address, _slot(b, type, value), old, size=b.layout.stored_size(type)
        )
        return b.load(type, old)

    def build(b: Builder, address: Value, value: Value) -> Value:
        entry, retry, done = b.block, b.new_block("retry"), b.new_block("done")
        assert entry
        first = _loaded(b, integer(b.layout.bits(type)), address, align, constant(I32, SEQUENTIAL))
        b.jump(retry)
        b.enter(retry)
        expected = b.phi(first, entry)
        old = b.from_bits(expected, type)
        new = b.bits_of(_applied(b, operation, old, value))
        seen = _exchanged_if_equal(b, address, expected, new, align)
        b.add_edge(expected, seen, retry)
        b.branch(b.icmp("eq", seen, expected), done, retry)
        b.enter(done)
        return old

    name = (
        f"atomic.{operation}.{type.text.replace(' ', '').strip('<>')}{'' if native else '.library'}"
    )
    return b.call_helper(name, type, build, address, value)


def _applied(b: Builder, operation: str, x: Value, y: Value) -> Value:
    """What `atomicrmw` stores where it finds x."""
    if operation in _FLOAT_EXTREMES:
        return b.intrinsic(f"llvm.{_FLOAT_EXTREMES[operation]}", x.type, [x, y])
    if operation.endswith(("min", "max")):
        return integer_intrinsics.extreme(b, operation.rjust(4, "s"), x, y)
    others: dict[str, Callable[[], Value]] = {
        "nand": lambda: b.not_(b.and_(x, y)),
        "uinc_wrap": lambda: b.select(b.icmp("uge", x, y), 0, b.add(x, 1)),
        "udec_wrap": lambda: b.select(b.icmp("uge", b.sub(x, 1), y), y, b.sub(x, 1)),
        "usub_cond": lambda: b.select(b.icmp("uge", x, y), b.sub(x, y), x),
        "usub_sat": lambda: b.select(b.icmp("uge", x, y), b.sub(x, y), 0),
    }
    return others[operation]() if operation in others else b.binary(operation, x, y)


def _volatile(b: Builder, found: Instruction) -> Value:
    """In pieces that are no wider than the limit or the alignment."""
    value = found if found.op == "load" else found.operands[0]
    size, order = b.layout.stored_size(value.type), constant(I32, SEQUENTIAL)
    runs = byte_runs(0, size, min(b.goal.int_bits // 8, found.access.align))
    if found.op == "load":
        pieces = [
            _nacl(b, "load", type, b.offset(found.operands[0], at), order) for at, type in runs
        ]
        return b.from_bits(b.concatenate(pieces, integer(b.layout.bits(value.type))), value.type)
    bits = b.bits_of(value)
    for at, type in runs:
        _nacl(b, "store", type, b.piece(bits, 8 * at, type), b.offset(found.operands[1], at), order)
    return REMOVED


_ATOMIC_RULES: dict[str, Rewriter] = {
    "load": lambda b, load: _loaded(
        b, load.type, load.operands[0], load.access.align, _order(load)
    ),
    "store": _store,
    "atomicrmw": _modify,
    "cmpxchg": _compare_exchange,
    "fence": lambda b, fence: b.intrinsic("llvm.nacl.atomic.fence", VOID, [_order(fence)], ()),
}
