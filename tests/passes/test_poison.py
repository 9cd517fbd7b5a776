"""LLVM must find no poison in the stable form, and nothing undefined behind a freeze."""

import re
from math import inf, isnan, nan
from random import Random

import pytest
from optimised import optimised

import pnacl_build
from pnacl_build.ir.reading.body_reader import read_function
from pnacl_build.ir.reading.reader import read_module
from pnacl_build.passes.poison.ranges import Spans
from pnacl_build.testing import Snippet


def caller(body, type="i32"):
    """`@f` is 1 if a frozen `%x` is zero and 2 if it is not. Poison lets LLVM make it 0."""
    return f"""define i32 @f() {{
      %slot = alloca [4 x i64]
      {body}
      %frozen = freeze {type} %x
      %zero = icmp eq {type} %frozen, zeroinitializer
      br i1 %zero, label %yes, label %no
    yes:
      call void @mark(i32 1)
      ret i32 1
    no:
      call void @mark(i32 2)
      ret i32 2
    }}
    declare void @mark(i32)
    define internal i32 @same(i32 %n) {{ ret i32 %n }}
    define internal double @real(double %n) {{ ret double %n }}
    define internal i32 @read(ptr %p) {{
      %n = load i32, ptr %p
      ret i32 %n
    }}"""


FORTY = "%n = call noundef i32 @same(i32 40)\n"
HUGE = "%r = call noundef double @real(double 1.0e30)\n"
OPEN_VALUES = [
    *((f"{FORTY}%x = {op} i32 5, %n", "i32") for op in ("shl", "lshr", "ashr")),
    (f"{FORTY}%x = shl i32 %n, 32", "i32"),
    (f"{FORTY}%m = trunc i32 %n to i8\n%x = lshr i8 77, %m", "i8"),
    (f"{FORTY}%m = trunc i32 %n to i24\n%x = shl i24 77, %m", "i24"),
    (f"{FORTY}%m = zext i32 %n to i64\n%k = add i64 %m, 60\n%x = shl i64 77, %k", "i64"),
    (f"{FORTY}%x = call i32 @llvm.ushl.sat.i32(i32 1, i32 %n)", "i32"),
    *((f"{HUGE}%x = {op} double %r to {t}", t) for op in ("fptosi", "fptoui")
      for t in ("i8", "i24", "i32", "i64", "i128")),
    ("%x = fptoui float -3.0 to i32", "i32"),
    ("%n = call noundef i32 @same(i32 0)\n%x = call i32 @llvm.cttz.i32(i32 %n, i1 true)", "i32"),
    *((f"%x = load {t}, ptr %slot", t) for t in ("i1", "i32", "i64", "ptr")),
    ("%n = load i32, ptr %slot\n%x = add i32 %n, 1", "i32"),
    ("%x = call i32 @read(ptr %slot)", "i32"),
]  # fmt: skip


@pytest.mark.parametrize(("body", "type"), OPEN_VALUES)
def test_a_frozen_value_can_be_branched_on_after_the_optimiser(body, type, int_bits):
    text = optimised(pnacl_build.simplify(caller(body, type), int_bits=int_bits))
    assert "call void @mark(" in text
    assert not re.search(r"\b(poison|undef)\b", text)


@pytest.mark.parametrize(
    "division", ["udiv i64 %x, 1000000007", "udiv i64 %x, %y", "srem i64 %x, %y"]
)
def test_a_division_of_uninitialised_memory_does_no_harm(division):
    source = f"""declare void @mark(i64)
    define void @f(i1 %initialised, i32 %divisor) {{
      %slot = alloca i32
      %word = load i32, ptr %slot
      %words = insertelement <2 x i32> <i32 5, i32 0>, i32 %word, i32 1
      %x = bitcast <2 x i32> %words to i64
      %y = zext i32 %divisor to i64
      %quotient = {division}
      %chosen = select i1 %initialised, i64 %quotient, i64 0
      call void @mark(i64 %chosen)
      ret void
    }}"""
    text = optimised(pnacl_build.simplify(source).replace("linkonce_odr", "internal"))
    assert re.search(r"@llvm\.memmove.*i1 true", text)  # which settles it before any branch
    assert "call void @mark(" in text
    assert not re.search(r"\b(poison|undef)\b", text)


def test_a_freeze_keeps_an_initialised_value(int_bits):
    type = "{ i1, i64, <3 x i5>, double, {} }"
    snippet = Snippet(
        f"define {type} @f({type} %x) {{\n %y = freeze {type} %x\n ret {type} %y\n}}",
        int_bits=int_bits,
    )
    value = (1, 1 << 40 | 3, (1, 30, 7), 2.5, ())
    assert snippet.run("f", value) == value


def test_a_freeze_of_settled_values_is_a_copy():
    text = pnacl_build.simplify("""define i32 @f(i32 noundef %x, ptr %p) {
      %y = load i32, ptr %p, !noundef !{}
      %sum = add nsw i32 %x, %y
      %z = freeze i32 %sum
      ret i32 %z
    }""")
    assert "ret i32 %sum" in text


@pytest.mark.parametrize(
    "amount",
    [
        "and i32 %n, 31",
        "urem i32 %n, 32",
        "lshr i32 %n, 27",
        "select i1 %small, i32 3, i32 31",
        "select i1 %small, i32 %n, i32 0",
        "call i32 @llvm.umin.i32(i32 %n, i32 31)",
        "zext i1 %small to i32",
        "shl i32 %low, 3",
        "sub i32 31, %low",
        "xor i32 %low, 24",
    ],
)
def test_an_amount_that_is_in_range_gets_no_guard(amount):
    text = pnacl_build.simplify(f"""define i32 @f(i32 %x, i32 %n) {{
      %small = icmp ult i32 %n, 32
      %low = and i32 %n, 3
      %amount = {amount}
      %y = lshr i32 %x, %amount
      ret i32 %y
    }}""")
    assert "%y = lshr i32 %x, %amount" in text


def test_a_float_that_is_in_range_gets_no_guard():
    text = pnacl_build.simplify("""define i32 @f(i32 %n) {
      %x = sitofp i32 %n to double
      %y = fptosi double %x to i32
      ret i32 %y
    }""")
    assert "select" not in text


def test_spans_hold_every_value_of_random_arithmetic():
    random, source, count = Random(0), "", 150
    operations = ["add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "udiv", "urem"]
    for number in range(count):
        lines, names = [f"%a = and i8 %x, {random.choice([3, 15, 127, 255])}"], ["%a"]
        for step in range(3):
            op, left = random.choice([*operations, "select"]), random.choice(names)
            right = random.randrange(1, 12)
            if op == "select":
                order = random.choice(["ult", "ule", "ugt", "uge", "slt"])
                lines.append(f"%c{step} = icmp {order} i8 {left}, {right}")
                op = f"select i1 %c{step},"
                right = f"i8 {random.choice(names)}"
            elif op not in ("udiv", "urem"):
                left, right = random.sample([left, random.choice([right, *names])], 2)
            names.append(f"%v{step}")
            lines.append(f"{names[-1]} = {op} i8 {left}, {right}")
        body = "".join(f"  {line}\n" for line in lines)
        source += f"\ndefine i8 @f{number}(i8 %x) {{\n{body}  ret i8 %v2\n}}\n"
    snippet, module = Snippet(source), read_module(source)
    bounded = 0
    for symbol in module.symbols.values():
        span = Spans().of(read_function(module, symbol).blocks[0].instructions[-2])
        bounded += span.high < 255
        for x in (*range(16), 127, 128, 255):
            assert span.low <= snippet.run(symbol.name, x) <= span.high, symbol.body
    assert bounded > count // 2


CONVERSIONS = [
    (op, real, bits)
    for op in ("fptosi", "fptoui")
    for real in ("float", "double")
    for bits in (8, 16, 32, 64)
]
GUARDED = "".join(
    f"define i{bits} @{op}.{real}.{bits}({real} %x) {{\n"
    f"  %y = {op} {real} %x to i{bits}\n  ret i{bits} %y\n}}\n"
    for op, real, bits in CONVERSIONS
) + "".join(
    f"define i{bits} @shl{bits}(i{bits} %x, i{bits} %n) {{\n"
    f"  %y = shl i{bits} %x, %n\n  ret i{bits} %y\n}}\n"
    for bits in (8, 16, 32, 64)
)


def test_conversions_saturate_and_amounts_wrap():
    snippet = Snippet(GUARDED, int_bits=64)
    for op, real, bits in CONVERSIONS:
        lowest = -(1 << bits - 1) if op == "fptosi" else 0
        highest = lowest + (1 << bits) - 1
        edge, below = float(highest + 1), 1 - 2.0 ** (-24 if real == "float" else -53)
        for x in (nan, inf, 0.0, 0.75, 100.5, edge, edge * below, edge * 2):
            for signed in (x, -x):
                nearest = 0 if isnan(x) else int(max(lowest, min(highest, signed)))
                assert snippet.run(f"{op}.{real}.{bits}", signed) == nearest % (1 << bits)
    for bits in (8, 16, 32, 64):
        assert snippet.run(f"shl{bits}", 3, bits + 2) == 12


def test_guards_are_not_guarded_again(int_bits):
    once = pnacl_build.simplify(GUARDED, int_bits=int_bits)
    twice = pnacl_build.simplify(once, passes=["guards"], int_bits=int_bits)
    for op in ("fcmp", "select", "and"):
        assert twice.count(f"= {op} ") == once.count(f"= {op} ") > 0
