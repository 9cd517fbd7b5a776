"""Floats in integers give, bit for bit, what a machine with floats gives."""

import itertools
import operator
from fractions import Fraction
from random import Random

import pytest
from float_model import DOUBLE, FLOAT, FP128
from integer_model import edges, pick

from pnacl_build import simplify
from pnacl_build.testing import Snippet

PREDICATES = [a + b for a in "ou" for b in ("eq", "ne", "lt", "le", "gt", "ge")] + ["ord", "uno"]
each_format = pytest.mark.parametrize("form", [FLOAT, DOUBLE], ids=lambda form: form.name)


def definitions(form, codes):
    """Each takes %x and %y as bits, and %n, and gives bits."""
    text = ""
    for name, (result, code) in codes.items():
        bits = {"float": "i32", "double": "i64", "fp128": "i128"}.get(result, result)
        text += f"""define {bits} @"{name}"(i{form.bits} %a, i{form.bits} %b, i64 %n) {{
          %x = bitcast i{form.bits} %a to {form.name}
          %y = bitcast i{form.bits} %b to {form.name}
          %short = trunc i64 %n to i16
          %r = {code}
          %bits = bitcast {result} %r to {bits}
          ret {bits} %bits
        }}"""
    return text


def samples(form, count):
    random = Random(form.name)
    noise = [random.getrandbits(form.bits) for _ in range(count)]
    return noise + [form.moderate(random) for _ in range(count)]


def assert_same(soft, hard, result, name, *operands):
    form = {"float": FLOAT, "double": DOUBLE}.get(result)
    actual, expected = soft.run(name, *operands), hard.run(name, *operands)
    both_nan = form and form.is_nan(actual) and form.is_nan(expected)
    assert both_nan or actual == expected, (name, *map(hex, operands))


@each_format
def test_arithmetic_and_comparisons(form, int_bits):
    t = form.name
    codes = {op: (t, f"{op} {t} %x, %y") for op in ("fadd", "fsub", "fmul", "fdiv", "frem")}
    codes |= {name: ("i1", f"fcmp {name} {t} %x, %y") for name in PREDICATES}
    codes["minimum"] = (t, f"call {t} @llvm.minimum({t} %x, {t} %y)")
    source = definitions(form, codes)
    soft, hard = (Snippet(source, without=lack, int_bits=int_bits) for lack in ("float", ""))
    pairs = [*itertools.product(form.specials()[::3], repeat=2)]
    pairs += itertools.pairwise(samples(form, 15))
    for (name, (result, _)), pair in itertools.product(codes.items(), pairs):
        assert_same(soft, hard, result, name, *pair, 0)


@each_format
def test_conversions_and_signs(form, int_bits):
    t, other = form.name, "double" if form is FLOAT else "float"
    codes = {
        "resized": (other, f"{'fpext' if form is FLOAT else 'fptrunc'} {t} %x to {other}"),
        "negated": (t, f"fneg {t} %x"),
        "magnitude": (t, f"call {t} @llvm.fabs({t} %x)"),
    }
    for sign, (type, n) in itertools.product("su", [("i16", "%short"), ("i64", "%n")]):
        codes[f"from {sign}{type}"] = (t, f"{sign}itofp {type} {n} to {t}")
    for sign, type in itertools.product("su", ["i8", "i32", f"i{int_bits}"]):
        codes[f"to {sign}{type}"] = (type, f"fpto{sign}i {t} %x to {type}")
    source = definitions(form, codes)
    soft, hard = (Snippet(source, without=lack, int_bits=int_bits) for lack in ("float", ""))
    reals = [*form.specials(), *form.around(2**31), *form.around(2**63), *samples(form, 8)]
    for name, (result, _) in codes.items():
        for x, n in zip(reals, itertools.cycle(edges(64))):
            assert_same(soft, hard, result, name, x, 0, n)


@each_format
@pytest.mark.parametrize("without", ["float", "intrinsics"])
def test_square_roots_are_rounded_correctly(form, without):
    source = definitions(
        form, {"root": (form.name, f"call {form.name} @llvm.sqrt({form.name} %x)")}
    )
    soft, hard = Snippet(source, without=without), Snippet(source)
    squares = [x for n in range(1, 20) for x in form.around(Fraction(n * n, 16))]
    for x in (*form.specials(), *squares, *samples(form, 150), *range(40)):
        assert_same(soft, hard, form.name, "root", x, 0, 0)


MIXED = """define {float, double, i8} @f(double %x, float %y) {
  %first = insertvalue {float, double, i8} {float 0.0, double 0.0, i8 3}, float %y, 0
  %both = insertvalue {float, double, i8} %first, double %x, 1
  ret {float, double, i8} %both
}"""


def test_signatures_have_words():
    assert "define void @f(i32 %result, i32 %x.0, i32 %x.1, i32 %y.0)" in simplify(
        MIXED, without="float"
    )
    assert Snippet(MIXED, without="float").run("f", 0.1, 2.5) == (2.5, 0.1, 3)


@pytest.mark.parametrize("form", [FLOAT, DOUBLE, FP128], ids=lambda form: form.name)
def test_results_at_the_ends_of_the_range_are_rounded_once(form):
    meanings = {"fadd": operator.add, "fmul": operator.mul, "fdiv": operator.truediv}
    codes = {op: (form.name, f"{op} {form.name} %x, %y") for op in meanings}
    snippet, random = Snippet(definitions(form, codes), without="float"), Random(form.name)
    for _ in range(150):
        field = random.choice([0, 0, 1, 2, random.randrange(form.fraction_bits), 2 * form.bias])
        fraction = pick(random, random.choice([3, form.fraction_bits]))
        x = (random.choice([0, form.sign]) | field << form.fraction_bits | fraction) or 1
        scale = Fraction(2) ** random.randint(-form.fraction_bits, form.fraction_bits)
        y = random.choice([form.moderate(random, 3), form.nearest(scale * random.choice([1, 3]))])
        for op, other in (("fadd", x ^ form.sign ^ pick(random, 9)), ("fmul", y), ("fdiv", y)):
            exact = meanings[op](form.value(x), form.value(other))
            if exact:
                assert snippet.run(op, x, other, 0) == form.nearest(exact), (op, hex(x), hex(other))
