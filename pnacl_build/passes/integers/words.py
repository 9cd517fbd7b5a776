"""Arithmetic on integers that are held as words, lowest first. Any number of words will do."""

from functools import reduce
from itertools import pairwise

from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.types import I1
from pnacl_build.ir.values import Value

Words = list[Value]


def add(b: Builder, x: Words, y: Words) -> Words:
    """Ripple-carry addition: a word carries when its sum is below an addend."""
    total = []
    carry: Value = constant(I1, 0)
    for left, right in zip(x, y, strict=True):
        partial = b.add(left, right)
        total.append(b.add(partial, b.resize(carry, left.type)))
        if len(total) < len(x):
            carry = b.or_(b.icmp("ult", partial, left), b.icmp("ult", total[-1], partial))
    return total


def subtract(b: Builder, x: Words, y: Words) -> Words:
    """A word borrows when more is taken from it than it has."""
    difference = []
    borrow: Value = constant(I1, 0)
    for left, right in zip(x, y, strict=True):
        partial, owed = b.sub(left, right), b.resize(borrow, left.type)
        difference.append(b.sub(partial, owed))
        if len(difference) < len(x):
            borrow = b.or_(b.icmp("ult", left, right), b.icmp("ult", partial, owed))
    return difference


def multiply(b: Builder, x: Words, y: Words) -> Words:
    """Long multiplication. Each word of `x` adds a row of low halves and a row of high halves."""
    zero = constant(x[0].type, 0)
    product: Words = [zero] * len(x)
    rows = {
        place: [b.mul(digit, word) for word in y[: len(x) - place]]
        for place, digit in enumerate(x)
        if digit.number != 0
    }
    for place, lows in rows.items():
        product[place:] = add(b, product[place:], lows)
    # The high halves take longest to compute, so they are added last.
    for place, lows in rows.items():
        highs = [
            _high_half(b, x[place], word, low) for word, low in zip(y, lows[:-1], strict=False)
        ]
        product[place + 1 :] = add(b, product[place + 1 :], highs)
    return product


def _high_half(b: Builder, x: Value, y: Value, low: Value) -> Value:
    """The upper word of x * y, whose lower word is `low`, from products of half words.

    With H = 2^half, x * y = x1 y1 H^2 + (x1 y0 + x0 y1) H + x0 y0, and x0 y0 adds less than
    H - 1 to the middle sum. That sum is known to end in the top half of `low`, so adding the
    complement of that half carries exactly as x0 y0 would, with room to spare. The room lets
    both terms be halved, so that their sum fits in a word.
    """
    if x.number == 1 or y.number in (0, 1):
        return constant(x.type, 0)
    half = x.type.bits // 2
    mask = (1 << half) - 1
    x0, x1, y0, y1 = b.and_(x, mask), b.lshr(x, half), b.and_(y, mask), b.lshr(y, half)
    first, second = b.add(b.mul(x1, y0), b.lshr(b.not_(low), half)), b.mul(x0, y1)
    if second.number == 0:
        return b.add(b.mul(x1, y1), b.lshr(first, half))
    return b.add(b.mul(x1, y1), b.lshr(b.add(b.lshr(first, 1), b.lshr(second, 1)), half - 1))


def shift(b: Builder, op: str, x: Words, amount: Value) -> Words:
    """Shift the bits within words, then move whole words. For `ashr`, `x` is sign-extended."""
    if len(x) == 1:
        return [b.binary(op, x[0], amount)]
    size = x[0].type.bits
    fill = b.sign_mask(x[-1]) if op == "ashr" else constant(x[0].type, 0)
    # In this order, bits always move towards the front of the list.
    words = x[::-1] if op == "shl" else x
    toward, away = ("shl", "lshr") if op == "shl" else ("lshr", "shl")
    within = b.and_(amount, size - 1)
    rest = b.xor(within, size - 1)

    def spilled(word: Value) -> Value:
        # `size - within` could be a whole word, which no single shift may be.
        if within.number is None:
            return b.binary(away, b.binary(away, word, 1), rest)
        return b.binary(away, word, size - within.number)

    moved = [
        b.or_(b.binary(toward, word, within), spilled(after)) for word, after in pairwise(words)
    ]
    moved.append(b.binary(op, words[-1], within))
    step = 1
    while step < len(x):
        wanted = b.icmp("ne", b.and_(amount, step * size), 0)
        further = moved[step:] + [fill] * step
        moved = [b.select(wanted, far, near) for far, near in zip(further, moved, strict=True)]
        step *= 2
    return moved[::-1] if op == "shl" else moved


def compare(b: Builder, predicate: str, x: Words, y: Words) -> Value:
    """The highest word that differs decides. For a signed order, both are sign-extended."""
    if len(x) == 1:
        return b.icmp(predicate, x[0], y[0])
    if predicate in ("eq", "ne"):
        return b.icmp(predicate, reduce(b.or_, map(b.xor, x, y)), 0)
    result = b.icmp("u" + predicate[1:], x[0], y[0])
    for index in range(1, len(x)):
        order = (predicate[0] if index == len(x) - 1 else "u") + predicate[1]
        left, right = x[index], y[index]
        if result.number is None:
            result = b.select(b.icmp("eq", left, right), result, b.icmp(order + "t", left, right))
        else:
            result = b.icmp(order + ("e" if result.number else "t"), left, right)
    return result
