"""Floats and their intrinsics, lowered and run, against exact arithmetic."""

import itertools
import math
import operator
from fractions import Fraction
from random import Random

import pytest
from float_model import BFLOAT, DOUBLE, FLOAT, FORMATS, HALF, Format
from integer_model import edges, pick, signed

from pnacl_build.testing import Snippet

each_format = pytest.mark.parametrize("form", FORMATS, ids=lambda form: form.name)
WIDTHS = [1, 7, 24, 32, 33, 64, 65, 128, 256]
NAN = "any NaN"


def function(name, result, operands, code):
    """Floats are passed as their bits, so that no NaN changes on the way. Operands are x, y, z."""

    def carrier(type):
        return f"i{type.bits}" if isinstance(type, Format) else type

    def spelled(type):
        return type.name if isinstance(type, Format) else type

    named = list(zip("xyz", operands, strict=False))
    return "\n".join([
        f'define {carrier(result)} @"{name}"(',
        ", ".join(f"{carrier(type)} %{n}.bits" for n, type in named) + ") {",
        *(f"%{n} = bitcast {carrier(t)} %{n}.bits to {spelled(t)}" for n, t in named),
        f"%r = {code}",
        f"%r.bits = bitcast {spelled(result)} %r to {carrier(result)}",
        f"ret {carrier(result)} %r.bits\n}}\n",
    ])  # fmt: skip


def intrinsic(name, form, arity=1, result=None, extra=""):
    arguments = ", ".join(f"{form.name} %{n}" for n in "xyz"[:arity])
    code = f"call {result or form.name} @llvm.{name}({arguments}{extra})"
    return function(name + extra, result or form, [form] * arity, code)


def run(snippet, form, name, *operands):
    bits = snippet.run(name, *operands)
    return NAN if form.is_nan(bits) else bits


def runnable(form, goal):
    if form is BFLOAT and goal["profile"] == "scalar":
        pytest.skip("the profile keeps bfloat, which WebAssembly cannot compute with")


def ties(random, bits, form):
    """Integers that are halfway between two floats, or off by as little as can be."""
    for dropped in range(1, bits - form.fraction_bits, 1 + bits // 24):
        for kept in (0, 1, (1 << form.fraction_bits) - 1, random.getrandbits(form.fraction_bits)):
            middle = (2 * (kept | 1 << form.fraction_bits) + 1) << dropped - 1
            yield from (sign * (middle + step) for step in (-1, 0, 1) for sign in (1, -1))


@each_format
def test_integers_convert_with_one_rounding(form, goal):
    runnable(form, goal)
    cases = list(itertools.product(WIDTHS, "su"))
    source = "".join(
        function(f"{s}{bits}", form, [f"i{bits}"], f"{s}itofp i{bits} %x to {form.name}")
        for bits, s in cases
    )
    snippet, random = Snippet(source, **goal), Random(form.name)
    for bits, s in cases:
        close = list(ties(random, bits, form))
        close = random.sample(close, min(len(close), 80))
        for x in [*edges(bits), *close, *(pick(random, bits) for _ in range(20))]:
            x %= 1 << bits
            expected = form.nearest(signed(x, bits) if s == "s" else x)
            assert snippet.run(f"{s}{bits}", x) == expected, (s, bits, x)


@each_format
def test_conversions_to_integers_truncate_or_saturate(form, goal):
    runnable(form, goal)
    cases, source = list(itertools.product(WIDTHS, "su")), ""
    for bits, s in cases:
        plain = f"fpto{s}i {form.name} %x to i{bits}"
        saturating = f"call i{bits} @llvm.fpto{s}i.sat({form.name} %x)"
        source += function(f"{s}{bits}", f"i{bits}", [form], plain)
        source += function(f"{s}{bits}.sat", f"i{bits}", [form], saturating)
    snippet, random = Snippet(source, **goal), Random(form.name)
    for bits, s in cases:
        lowest = -(1 << bits - 1) if s == "s" else 0
        highest = lowest + (1 << bits) - 1
        borders = [x for n in (0, 31, 32, bits - 1, bits) for x in form.around(1 << n)]
        for x in [*form.specials(), *borders, *(form.moderate(random, bits) for _ in range(25))]:
            whole = math.trunc(form.value(x)) if form.is_finite(x) else form.value(x)
            clamped = 0 if form.is_nan(x) else max(lowest, min(highest, whole))
            assert snippet.run(f"{s}{bits}.sat", x) == clamped % (1 << bits), (s, bits, hex(x))
            if clamped == whole:
                assert snippet.run(f"{s}{bits}", x) == whole % (1 << bits), (s, bits, hex(x))


@each_format
def test_conversions_between_floats_round_once(form, int_bits):
    others = [other for other in FORMATS if other.bits != form.bits]
    source = "".join(
        function(
            other.name,
            other,
            [form],
            f"fp{'ext' if other.bits > form.bits else 'trunc'} {form.name} %x to {other.name}",
        )
        for other in others
    )
    snippet, random = Snippet(source, int_bits=int_bits), Random(form.name)
    for other in others:
        below = [0, 1, other.infinity - 2, *(other.moderate(random) & ~other.sign for _ in "12345")]
        middles = [(other.value(bits) + other.value(bits + 1)) / 2 for bits in below]
        for x in [*form.specials(), *(x for middle in middles for x in form.around(middle))]:
            if form.is_finite(x):
                expected = other.nearest(form.value(x), x & form.sign > 0)
            else:
                expected = NAN if form.is_nan(x) else other.infinity | other.sign * (x >= form.sign)
            assert run(snippet, other, other.name, x) == expected, (other.name, hex(x))


@each_format
def test_signs_are_exact_even_for_nan(form, int_bits):
    source = function("fneg", form, [form], f"fneg {form.name} %x")
    source += intrinsic("fabs", form) + intrinsic("copysign", form, 2)
    snippet = Snippet(source, int_bits=int_bits)
    for x, y in itertools.product(form.specials(), repeat=2):
        assert snippet.run("fneg", x) == x ^ form.sign
        assert snippet.run("fabs", x) == x & ~form.sign
        assert snippet.run("copysign", x, y) == x & ~form.sign | y & form.sign


def test_a_negation_that_only_feeds_arithmetic_keeps_the_sign_of_zero():
    snippet = Snippet("""define double @f(double %x) {
      %minus = fneg double %x
      %r = fdiv double 1.0, %minus
      ret double %r
    }""")
    assert [snippet.run("f", x) for x in (0.0, -0.0, 4.0)] == [-math.inf, math.inf, -0.25]


@each_format
def test_classes(form, int_bits):
    masks = [0, 1023, 3, 516, 504, 0x2A5, *(1 << bit for bit in range(10))]
    source = "".join(intrinsic("is.fpclass", form, 1, "i1", f", i32 {mask}") for mask in masks)
    snippet = Snippet(source, int_bits=int_bits)
    for x, mask in itertools.product(form.specials(), masks):
        size = x & ~form.sign
        rank = (size > 0) + (size >= 1 << form.fraction_bits) + (size == form.infinity)
        bit = 5 - rank if x & form.sign else 6 + rank
        if form.is_nan(x):
            bit = x >> form.fraction_bits - 1 & 1
        assert snippet.run(f"is.fpclass, i32 {mask}", x) == mask >> bit & 1, (hex(x), mask)


@each_format
def test_minimum_and_maximum(form, int_bits):
    names = [side + end for side in ("min", "max") for end in ("num", "imum", "imumnum")]
    snippet = Snippet("".join(intrinsic(name, form, 2) for name in names), int_bits=int_bits)
    for name, x, y in itertools.product(names, form.specials(), form.specials()):
        numbers = [bits for bits in (x, y) if not form.is_nan(bits)]
        expected = NAN
        if len(numbers) >= (1 if name.endswith("num") else 2):
            choose = min if name.startswith("min") else max
            expected = choose(numbers, key=lambda n: form.sign - 1 - n if n & form.sign else n)
        assert run(snippet, form, name, x, y) == expected, (name, hex(x), hex(y))


@each_format
def test_comparisons(form, int_bits):
    holds = {"eq": "=", "gt": ">", "ge": ">=", "lt": "<", "le": "<=", "ne": "<>"}
    outcomes = {"false": "", "true": "<=>?", "ord": "<=>", "uno": "?"}
    outcomes |= {"o" + name: signs for name, signs in holds.items()}
    outcomes |= {"u" + name: signs + "?" for name, signs in holds.items()}
    source = "".join(
        function(name, "i1", [form, form], f"fcmp {name} {form.name} %x, %y") for name in outcomes
    )
    snippet = Snippet(source, int_bits=int_bits)
    for x, y in itertools.product(form.specials()[::3], form.specials()[:2] + form.specials()[::3]):
        left, right = form.value(x), form.value(y)
        outcome = "<" if left < right else ">" if left > right else "=" if left == right else "?"
        for name, signs in outcomes.items():
            assert snippet.run(name, x, y) == (outcome in signs), (name, hex(x), hex(y))


@each_format
def test_arithmetic(form, int_bits):
    meanings = {
        "fadd": operator.add,
        "fsub": operator.sub,
        "fmul": operator.mul,
        "fdiv": operator.truediv,
        "frem": lambda x, y: x - math.trunc(x / y) * y,
    }
    source = "".join(function(op, form, [form] * 2, f"{op} {form.name} %x, %y") for op in meanings)
    source += intrinsic("fma", form, 3).replace('"fma"', "fused")  # lowering calls @fma
    source += intrinsic("fmuladd", form, 3) + intrinsic("sqrt", form)
    source += intrinsic("canonicalize", form)
    snippet, random = Snippet(source, int_bits=int_bits), Random(form.name)
    for _ in range(60):
        bits = [form.moderate(random, 5) for _ in range(3)]
        x, y, z = map(form.value, bits)
        for op, meaning in meanings.items():
            expected = form.nearest(meaning(x, y), op == "frem" and x < 0)
            assert snippet.run(op, *bits[:2]) == expected, (op, bits)
        assert snippet.run("fused", *bits) == form.nearest(x * y + z)
        assert snippet.run("fmuladd", *bits) == form.nearest(form.value(form.nearest(x * y)) + z)
        assert snippet.run("canonicalize", bits[0]) == bits[0]
    assert snippet.run("sqrt", form.nearest(Fraction(25, 4))) == form.nearest(Fraction(5, 2))


def test_a_fused_bfloat_product_is_rounded_once():
    """The product is a tie, which an addend far below it breaks."""
    snippet = Snippet(intrinsic("fma", BFLOAT, 3))
    x, y = Fraction(3, 2), Fraction(129, 128)
    for z in (Fraction(1, 2**100), Fraction(-1, 2**100), 0):
        assert snippet.run("fma", *map(BFLOAT.nearest, (x, y, z))) == BFLOAT.nearest(x * y + z)


@pytest.mark.parametrize("form", [FLOAT, DOUBLE], ids=lambda form: form.name)
def test_fma_is_no_call_where_the_machine_has_it(form, int_bits):
    t = form.name
    source = intrinsic("fma", form, 3).replace(") {", ') "target-features"="+fma,+sse2" {', 1)
    snippet, random = Snippet(source, int_bits=int_bits), Random(t)
    assert "declare " + t + " @fma" not in snippet.text
    oracle = Snippet(intrinsic("fma", form, 3).replace('@"fma"', '@"my.fma"'))
    specials = list(form.specials())
    cases = [random.choices(specials, k=3) for _ in range(300)]
    for _ in range(300):
        x, y = (random.getrandbits(form.bits) for _ in "xy")
        if form.is_finite(x) and form.is_finite(y):
            near = form.nearest(-form.value(x) * form.value(y)) ^ random.getrandbits(2)
            shifted = near ^ random.getrandbits(form.fraction_bits + 7) ^ form.sign
            cases += [[x, y, near], [x, y, shifted], [x, y, random.getrandbits(form.bits)]]
    for case in cases:
        exact = all(map(form.is_finite, case)) and (
            form.value(case[0]) * form.value(case[1]) + form.value(case[2])
        )
        expected = form.nearest(exact) if exact else run(oracle, form, "my.fma", *case)
        assert run(snippet, form, "fma", *case) == expected, list(map(hex, case))


ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), round),
}


@each_format
@pytest.mark.parametrize("inside_libc", [False, True])
def test_rounding(form, inside_libc):
    source = "".join(intrinsic(name, form) for name in ROUNDINGS).replace('@"', '@"my.')
    source += intrinsic("llround", form, 1, "i64") + intrinsic("lrint", form, 1, "i32")
    if inside_libc:  # which must not call itself
        type, suffix = {64: ("double", ""), 128: ("fp128", "l")}.get(form.bits, ("float", "f"))
        for name in ROUNDINGS:
            source += f"""define {type} @{name}{suffix}({type} %x) {{
              %r = call {type} @llvm.{name}({type} %x)
              ret {type} %r
            }}\n"""
    snippet, random = Snippet(source), Random(form.name)
    borders = [Fraction(n, 2) for n in (1, 2, 3, 5)]
    borders += [1 << form.fraction_bits + step for step in (-1, 0, 1)]
    values = [x for border in borders for x in form.around(border)]
    for x in [*form.specials(), *values, *(form.moderate(random) for _ in range(20))]:
        value = form.value(x)
        for name, meaning in ROUNDINGS.items():
            expected = NAN if form.is_nan(x) else x
            if form.is_finite(x):
                expected = form.nearest(meaning(value), x >= form.sign)
            assert run(snippet, form, f"my.{name}", x) == expected, (name, hex(x))
        if abs(value) < 1 << 30:
            assert signed(snippet.run("llround", x), 64) == ROUNDINGS["round"](value)
            assert signed(snippet.run("lrint", x), 32) == round(value)


@each_format
def test_ldexp_takes_an_exponent_of_any_width(form):
    source = "".join(
        function(t, form, [form, t], f"call {form.name} @llvm.ldexp({form.name} %x, {t} %y)")
        for t in ("i8", "i32", "i64")
    )
    snippet, three = Snippet(source), form.nearest(3)
    for type in ("i8", "i32", "i64"):
        assert snippet.run(type, three, -2) == form.nearest(Fraction(3, 4))
    assert snippet.run("i64", three, 1 << 32) == form.infinity
    assert snippet.run("i64", three, 1 - (1 << 32)) == 0


@pytest.mark.parametrize("form", [HALF, FLOAT, DOUBLE], ids=lambda form: form.name)
def test_library_functions_give_what_they_gave_unlowered(form):
    unary = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10"
    calls = dict.fromkeys(unary.split(), ("T", "T %x"))
    calls |= dict.fromkeys(("pow", "atan2"), ("T", "T %x, T %y"))
    calls |= {"powi": ("T", "T %x, i32 -3"), "frexp": ("{T, i32}", "T %y")}
    calls |= {"modf": ("{T, T}", "T %y"), "sincos": ("{T, T}", "T %x")}
    source = "".join(
        f"define {result} @my.{name}(T %x, T %y) {{\n"
        f"  %r = call {result} @llvm.{name}({arguments})\n  ret {result} %r\n}}\n"
        for name, (result, arguments) in calls.items()
    )
    snippet = Snippet(source.replace("T", form.name))
    for name, operands in itertools.product(calls, [(0.75, 5.25), (0.125, -2.5)]):
        snippet.compare(f"my.{name}", *operands)


@pytest.mark.parametrize("form", [FLOAT, DOUBLE], ids=lambda form: form.name)
def test_halves_that_are_stored_as_integers(form):
    snippet = Snippet(
        function("to", "i16", [form], f"call i16 @llvm.convert.to.fp16({form.name} %x)")
        + function("from", form, ["i16"], f"call {form.name} @llvm.convert.from.fp16(i16 %x)")
    )
    for value in (Fraction(1, 3), -1000, Fraction(3, 1 << 24)):
        half = HALF.nearest(value)
        assert snippet.run("to", form.nearest(value)) == half
        assert snippet.run("from", half) == form.nearest(HALF.value(half))
