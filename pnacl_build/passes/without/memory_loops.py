"""`memcpy`, `memmove` and `memset` as loops: by words if the addresses allow, and then by bytes."""

from collections.abc import Callable

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I8, I32, VOID, Type
from pnacl_build.ir.values import Instruction, Value

_Reader = Callable[[Type, Value], Value]  # what belongs at an offset


def call_helper(b: Builder, call: Instruction) -> Value:
    """The helper makes each access once, so it serves a volatile call too."""
    target, source, length = call.operands[:3]
    source = b.resize(source, I32) if call.op == "llvm.memset" else source
    return b.call_helper(call.op[5:], VOID, HELPERS[call.op], target, source, length)


def _by_words(b: Builder, length: Value, *addresses: Value) -> Value:
    """How many of the first bytes can go by words."""
    misaligned = b.and_(b.or_(b.bits_of(addresses[0]), b.bits_of(addresses[-1])), 3)
    return b.select(b.icmp("eq", misaligned, 0), b.and_(length, -4), 0)


def _walk(b: Builder, target: Value, read: _Reader, start: Value, end: Value, step: int) -> None:
    """Fill the offsets between `start` and `end`, downward if `step` is negative."""
    type = I8 if abs(step) == 1 else I32

    def fill(position: Value) -> Value:
        following = b.add(position, step)
        offset = position if step > 0 else following
        b.store(read(type, offset), b.offset(target, offset), abs(step))
        return following

    b.while_(lambda position: b.icmp("ne", position, end), fill, start)


def _upward(b: Builder, target: Value, read: _Reader, whole: Value, length: Value) -> None:
    _walk(b, target, read, constant(I32, 0), whole, 4)
    _walk(b, target, read, whole, length, 1)


def _reader(b: Builder, source: Value) -> _Reader:
    return lambda type, offset: b.load(type, b.offset(source, offset), type.bits // 8)


def _copy(b: Builder, target: Value, source: Value, length: Value) -> None:
    _upward(b, target, _reader(b, source), _by_words(b, length, target, source), length)


def _move(b: Builder, target: Value, source: Value, length: Value) -> None:
    with b.if_(b.icmp("uge", b.sub(b.bits_of(target), b.bits_of(source)), length)):
        b.call_helper("memcpy", VOID, _copy, target, source, length)  # which copies upward
        b.ret()
    whole = _by_words(b, length, target, source)
    _walk(b, target, _reader(b, source), length, whole, -1)
    _walk(b, target, _reader(b, source), whole, constant(I32, 0), -4)


def _set(b: Builder, target: Value, byte: Value, length: Value) -> None:
    half = b.or_(byte, b.shl(byte, 8))
    word = b.or_(half, b.shl(half, 16))
    _upward(b, target, lambda type, _: b.resize(word, type), _by_words(b, length, target), length)


HELPERS: dict[str, Callable[..., None]] = {
    "llvm.memcpy": _copy,
    "llvm.memmove": _move,
    "llvm.memset": _set,
}
