"""What each integer operation means, in Python's integers."""

import operator
from collections.abc import Callable
from typing import NamedTuple


class Operation(NamedTuple):
    """`meaning` gives None where LLVM defines no result. Its operands are unsigned."""

    name: str
    result: str  # its type
    code: str  # of the operands {0}, {1} and {2}
    meaning: Callable
    arity: int = 2


def signed(number, bits):
    return number - (1 << bits) if number >> bits - 1 else number


def edges(bits):
    """Values at which words, signs and carries change."""
    places = {0, 1, bits // 2, bits - 1, *(n for n in (16, 31, 32, 63, 64, 128) if n < bits)}
    near = {(1 << place) + step for place in places for step in (-1, 0, 1)}
    return sorted({sign * number % (1 << bits) for number in near for sign in (1, -1)})


def pick(random, bits):
    """An edge, a small amount, or runs of zeros, ones and noise."""
    kind = random.randrange(4)
    if kind == 0:
        return random.choice(edges(bits))
    if kind == 1:
        return random.randrange(bits + 1) % (1 << bits)
    number = 0
    for _ in range(0, bits, 16):
        number = number << 16 | random.choice([0, 0xFFFF, 0x8000, random.getrandbits(16)])
    return (number if kind == 2 else random.getrandbits(random.randint(1, bits))) % (1 << bits)


def operations(bits):
    """Every operation whose operands have this width."""
    return [*_instructions(bits), *_arithmetic_intrinsics(bits), *_bit_intrinsics(bits)]


def _views(bits):
    """For each signedness: its letter, how it reads an operand, and its range."""
    half = 1 << bits - 1
    return [("u", int, 0, 2 * half - 1), ("s", lambda x: signed(x, bits), -half, half - 1)]


def _operation(bits, name, code, meaning, *, read=int, width=None, arity=2):
    width = width or bits

    def wrapped(*operands):
        result = meaning(*map(read, operands))
        return None if result is None else int(result) % (1 << width)

    return Operation(name, f"i{width}", code, wrapped, arity)


def _call(bits, name, meaning, *, arity=2, extra="", width=None, read=int):
    arguments = ", ".join(f"i{bits} {{{index}}}" for index in range(arity))
    code = f"call i{width or bits} @llvm.{name}({arguments}{extra})"
    name += extra.rpartition(" ")[2]
    return _operation(bits, name, code, meaning, read=read, width=width, arity=arity)


def _instructions(bits):
    def binary(name, meaning, **details):
        return _operation(bits, name, f"{name} i{bits} {{0}}, {{1}}", meaning, **details)

    def shift(apply):
        return lambda x, y: apply(x, y) if y < bits else None

    def division(remainder):
        def meaning(x, y):
            if y == 0 or (x, y) == (-(1 << bits - 1), -1):
                return None
            quotient = abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)
            return x - quotient * y if remainder else quotient

        return meaning

    for name in ("add", "sub", "mul", "and", "or", "xor"):
        yield binary(name, getattr(operator, f"__{name}__"))
    yield binary("shl", shift(operator.lshift))
    yield binary("lshr", shift(operator.rshift))
    yield binary("ashr", shift(lambda x, y: signed(x, bits) >> y))
    for order in ("eq", "ne"):
        yield binary(f"icmp {order}", getattr(operator, order), width=1)
    for sign, read, _, _ in _views(bits):
        yield binary(f"{sign}div", division(False), read=read)
        yield binary(f"{sign}rem", division(True), read=read)
        for order in ("lt", "le", "gt", "ge"):
            yield binary(f"icmp {sign}{order}", getattr(operator, order), read=read, width=1)
    yield _operation(bits, "freeze", f"freeze i{bits} {{0}}", int, arity=1)


def _arithmetic_intrinsics(bits):
    yield _call(bits, "abs", lambda x: abs(signed(x, bits)), arity=1, extra=", i1 false")
    for view in _views(bits):
        yield from _intrinsics_of_view(bits, *view)


def _intrinsics_of_view(bits, sign, read, lowest, highest):
    def clamp(number):
        return None if number is None else max(lowest, min(highest, number))

    def in_range(number):
        return number if clamp(number) == number else None

    def overflowing(name):
        def meaning(x, y):
            exact = getattr(operator, name)(read(x), read(y))
            return exact % (1 << bits), int(clamp(exact) != exact)

        pair = f"{{{{i{bits}, i1}}}}"
        code = f"call {pair} @llvm.{sign}{name}.with.overflow(i{bits} {{0}}, i{bits} {{1}})"
        return Operation(f"{sign}{name}.with.overflow", pair.format(), code, meaning)

    def call(name, meaning, **details):
        return _call(bits, sign + name, meaning, **{"read": read} | details)

    def fixed_point(scale):
        def product(x, y):
            return x * y >> scale

        def quotient(x, y):
            return (x << scale) // y if y else None

        for name, exact in (("mul.fix", product), ("div.fix", quotient)):
            yield call(name, lambda x, y, f=exact: in_range(f(x, y)), extra=f", i32 {scale}")
            yield call(f"{name}.sat", lambda x, y, f=exact: clamp(f(x, y)), extra=f", i32 {scale}")

    yield from map(overflowing, ("add", "sub", "mul"))
    yield call("min", min)
    yield call("max", max)
    yield call("cmp", lambda x, y: (x > y) - (x < y), width=2 if bits % 2 else 64)
    yield call("add.sat", lambda x, y: clamp(x + y))
    yield call("sub.sat", lambda x, y: clamp(x - y))
    yield call("shl.sat", lambda x, y: clamp(read(x) << y) if y < bits else None, read=int)
    if bits <= 65:  # these work at twice the width
        yield from fixed_point(bits // 2)


def _bit_intrinsics(bits):
    def unary(name, meaning, extra=""):
        return _call(bits, name, meaning, arity=1, extra=extra)

    yield unary("ctpop", int.bit_count)
    yield unary("ctlz", lambda x: bits - x.bit_length(), ", i1 false")
    yield unary("cttz", lambda x: (x & -x).bit_length() - 1 if x else bits, ", i1 false")
    yield unary("bitreverse", lambda x: int(f"{x:0{bits}b}"[::-1], 2))
    if bits % 16 == 0:
        yield unary("bswap", lambda x: int.from_bytes(x.to_bytes(bits // 8, "big"), "little"))
    yield _call(bits, "fshl", lambda x, y, n: (x << bits | y) << n % bits >> bits, arity=3)
    yield _call(bits, "fshr", lambda x, y, n: (x << bits | y) >> n % bits, arity=3)
