"""Checks of one instruction at a time, at its edge values."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

from pnacl_build.backend.conformance import meaning
from pnacl_build.backend.conformance.checks import (
    Check,
    argument,
    features,
    function,
    gives,
    passed_as,
    received,
    returned,
)
from pnacl_build.backend.conformance.meaning import BITS, REALS, Number, integer, real

INTEGERS = ("i32", "i8", "i16", "i64")
INTEGER_PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FLOAT_PREDICATES = (
    *(f"{kind}{relation}" for kind in "ou" for relation in ("eq", "ne", "lt", "le", "gt", "ge")),
    *("ord", "uno", "false", "true"),
)
_PATTERN = 0x9E3779B97F4A7C15


def edges(type: str) -> list[Number]:
    if type == "i1":
        return [Number(type, 0), Number(type, 1)]
    if type in REALS:
        infinity = real(type, math.inf)
        tiny, largest, above_one = 1, infinity.bits - 1, real(type, 1).bits + 1
        values = (0.0, -0.0, 1.0, -2.5, 0.1, math.inf, -math.inf, math.nan)
        return [real(type, x) for x in values] + [
            Number(type, bits) for bits in (tiny, largest, above_one)
        ]
    top, half = 2 ** (BITS[type] - 1), 2 ** (BITS[type] // 2)
    return [integer(type, x) for x in (0, 1, 7, half, top - 1, top, -7, -1, _PATTERN)]


def _ordered(type: str) -> list[Number]:
    """Enough values to tell every comparison from every other."""
    kept = (0, 1, 2, 3, 5, 7, 10) if type in REALS else (0, 1, 3, 4, 5, 7)
    return [edges(type)[index] for index in kept]


def nans(type: str) -> list[Number]:
    """A quiet and a signalling one. Whatever only moves a value must keep every bit."""
    return [Number(type, real(type, x).bits | 0x2345) for x in (math.nan, -math.inf)]


def operation(
    instruction: str,
    template: str,
    operands: Sequence[Number],
    expected: Number,
    literal: Sequence[int] = (),
    definitions: Sequence[str] = (),
) -> Check:
    """Operands arrive as parameters, so that they are not folded, but for those at `literal`."""
    spelled, parameters, arguments, body = [], [], [], ""
    for index, x in enumerate(operands):
        spelled.append(x.literal if index in literal else f"%{'abc'[index]}")
        if index not in literal:
            parameter, line = received(spelled[-1], x.type)
            parameters.append(parameter)
            arguments.append(argument(x))
            body += line
    body += f"%r = {template.format(*spelled)}\n{returned('%r', expected.type)}"
    name = re.sub(r"\W+", ".", f"test {instruction}") + "$" * bool(literal)
    result = passed_as(expected.type)
    shown = (f"{'the literal ' * (index in literal)}{x}" for index, x in enumerate(operands))
    return gives(
        instruction,
        ", ".join(shown),
        f"%r$ = call {result} @{name}({', '.join(arguments)})",
        expected,
        function(name, result, ", ".join(parameters), body),
        *definitions,
    ).needing(*features(expected.type, *(x.type for x in operands)))


def _binary(
    name: str,
    lefts: Sequence[Number],
    rights: Sequence[Number],
    model: Callable[[Number, Number], Number | None],
) -> Iterator[Check]:
    """Each pair; then each value as a literal, for which back ends have code of their own."""
    instruction = f"{name} {lefts[0].type}"
    cases: list[tuple[Number, Number, tuple[int, ...]]] = [
        *((x, y, ()) for x, y in product(lefts, rights)),
        *((lefts[-1], y, (1,)) for y in rights),
        *((x, rights[len(rights) // 4], (0,)) for x in lefts),
    ]
    for x, y, literal in cases:
        if (expected := model(x, y)) is not None:
            yield operation(instruction, instruction + " {}, {}", (x, y), expected, literal)


def integer_arithmetic(opcode: str) -> Iterator[Check]:
    for type in INTEGERS + ("i1",) * (opcode in ("and", "or", "xor")):
        rights, n = edges(type), BITS[type]
        if "sh" in opcode:
            rights = [Number(type, amount) for amount in (0, 1, n // 2 - 1, n // 2, n - 2, n - 1)]
        yield from _binary(opcode, edges(type), rights, partial(meaning.integer_operation, opcode))


def float_arithmetic(opcode: str) -> Iterator[Check]:
    for type in REALS:
        values = edges(type)
        yield from _binary(opcode, values, values, partial(meaning.float_operation, opcode))


def unfused() -> Iterator[Check]:
    """Each result is rounded before its next use: no wider registers, no fused multiply-add."""
    for type in REALS:
        x = Number(type, real(type, 1).bits + 1)
        square = meaning.float_operation("fmul", x, x)
        body = f"%square = fmul {type} %a, %a\n%r = fsub {type} %square, %b\nret {type} %r"
        yield gives(
            f"fmul {type}",
            f"{x}, {x}, less its own rounded result",
            f"%r$ = call {type} @unfused.{type}({argument(x)}, {argument(square)})",
            real(type, 0),
            function(f"unfused.{type}", type, f"{type} %a, {type} %b", body),
        )


def integer_comparisons() -> Iterator[Check]:
    for type, predicate in product(INTEGERS, INTEGER_PREDICATES):
        model = partial(meaning.integer_comparison, predicate)
        yield from _binary(f"icmp {predicate}", _ordered(type), _ordered(type), model)


def float_comparisons() -> Iterator[Check]:
    for type, predicate in product(REALS, FLOAT_PREDICATES):
        model = partial(meaning.float_comparison, predicate)
        yield from _binary(f"fcmp {predicate}", _ordered(type), _ordered(type), model)


def _cast_types(opcode: str) -> list[tuple[str, str]]:
    integers = (*INTEGERS, "i1")
    widening = [(a, b) for b, a in product(integers, integers) if BITS[a] < BITS[b]]
    to_real = list(product(integers, REALS))
    return {
        "zext": widening,
        "sext": widening,
        "trunc": [(b, a) for a, b in widening],
        "fpext": [("float", "double")],
        "fptrunc": [("double", "float")],
        "sitofp": to_real,
        "uitofp": to_real,
        "fptosi": [(b, a) for a, b in to_real],
        "fptoui": [(b, a) for a, b in to_real],
        "bitcast": [("i32", "float"), ("float", "i32"), ("i64", "double"), ("double", "i64")],
    }[opcode]


def _cast_operands(opcode: str, source: str, target: str) -> list[Number]:
    values = edges(source)
    if opcode in ("sitofp", "uitofp"):
        # Ties in each direction, and values just off a tie, which rounding twice gets wrong.
        near = [2**24 + 1, 2**24 + 3, 2**31 + 129, 2**53 + 1, 2**53 + 3, 2**62 + 2**38 + 1]
        near += [2**63 + 2**39 + 1, 2**63 + 2**10 + 1]
        values += [integer(source, s * x) for x in near if x < 2 ** BITS[source] for s in (1, -1)]
    elif opcode in ("fptosi", "fptoui"):
        limits = [real(source, 2.0 ** (BITS[target] - less)) for less in (0, 1)]
        values += [real(source, x) for x in (-0.75, 1.5, 2.5, 100.99, -limits[1].real)]
        values += [limits[1], *(Number(source, limit.bits - 1) for limit in limits)]
    elif opcode == "fptrunc":
        near_ties = (1 + 2**-24, 1 + 3 * 2**-24, 1 + 2**-24 + 2**-52, 2**-150, 1.5 * 2**-150)
        values += [real(source, x) for x in (*near_ties, 2.0**128 - 2.0**103, -1e-300)]
    elif opcode == "bitcast":
        values += [Number(source, x.bits) for x in nans(source if source in REALS else target)]
    return values


def casts(opcode: str, only_literals: bool = False) -> Iterator[Check]:
    for source, target in _cast_types(opcode):
        instruction = f"{opcode} {source} to {target}"
        template = f"{opcode} {source} {{}} to {target}"
        values = _cast_operands(opcode, source, target)
        for literal in [(0,)] if only_literals else [(), (0,)]:
            for x in values:
                if (expected := meaning.cast(opcode, x, target)) is not None:
                    yield operation(instruction, template, (x,), expected, literal)


def selects(types: Sequence[str]) -> Iterator[Check]:
    for type in types:
        template = f"select i1 {{}}, {type} {{}}, {type} {{}}"
        zero, other = edges(type)[0], nans(type)[1] if type in REALS else edges(type)[-1]
        for condition, (x, y) in product(edges("i1"), ((zero, other), (other, zero))):
            expected = x if condition.bits else y
            for literal in ((), (0,), (1, 2)):
                yield operation(f"select {type}", template, (condition, x, y), expected, literal)


def unary_intrinsic(name: str) -> Iterator[Check]:
    types = {"bswap": ("i32", "i16", "i64"), "fabs": REALS, "sqrt": REALS}.get(name, ("i32", "i64"))
    for type in types:
        full = f"llvm.{name}.{'f' if type in REALS else 'i'}{BITS[type]}"
        flag = name in ("ctlz", "cttz")
        declaration = f"declare {type} @{full}({type}{', i1' * flag})"
        template = f"call {type} @{full}({type} {{}}{', i1 false' * flag})"
        extra = [real(type, 2), real(type, -math.nan)] if type in REALS else []
        for x in edges(type) + extra:
            expected = meaning.intrinsic(name, x)
            yield operation(full, template, (x,), expected, (), [declaration]).needing("intrinsics")
