"""Vectors, lowered and run, against the unlowered module and against their lanes."""

import itertools
import re
from random import Random

import pytest
from composite_model import literal, random_value, vector, width
from integer_model import operations, pick

from pnacl_build.testing import Snippet

LANES = ["i1", "i3", "i8", "i16", "i24", "i32", "i64", "float", "double", "ptr"]


def function(name, result, parameters, *lines):
    """The last line computes the result."""
    listed = ", ".join(f"{type} %{n}" for type, n in zip(parameters, "xyz", strict=False))
    *first, last = lines
    end = [last, "ret void"] if result == "void" else [f"%r = {last}", f"ret {result} %r"]
    return "\n".join([f'define {result} @"{name}"({listed}) {{', *first, *end, "}\n"])


@pytest.mark.parametrize("bits", [1, 7, 64])
def test_each_integer_operation_works_lane_by_lane(bits, goal):
    if goal["profile"] == "scalar" and bits in (1, goal["int_bits"]):
        pytest.skip("the profile keeps these vectors")

    def widened(text):  # an immediate stays a scalar
        return re.sub(r"(?<!, )\bi\d+\b|\bi\d+\b(?! \d| false)", r"<3 x \g<0>>", text)

    chosen = operations(bits)
    source = "".join(
        function(
            each.name,
            widened(each.result),
            [vector(3, f"i{bits}")] * 3,
            widened(each.code.format("%x", "%y", "%z")),
        )
        for each in chosen
    )
    snippet, random = Snippet(source, **goal), Random(bits)
    for each in chosen:
        rows = [[pick(random, bits) for _ in range(3)] for _ in range(24)]
        rows = [row for row in rows if each.meaning(*row[: each.arity]) is not None]
        for lanes in zip(rows, rows[1:], rows[2:], strict=False):
            expected = tuple(each.meaning(*row[: each.arity]) for row in lanes)
            if "overflow" in each.name:
                expected = tuple(zip(*expected, strict=True))
            assert snippet.run(each.name, *zip(*lanes, strict=True)) == expected, (each, lanes)


def test_bitcasts_keep_every_bit_in_place(goal):
    shapes = {24: ["i1", "i3", "i8", "i12", "i24"], 64: ["i4", "i16", "float", "i64", "double"]}
    shapes[96] = ["i24", "i32", "i48", "float", "i96"]
    cases = [
        (total, vector(total // width(first), first), vector(total // width(second), second))
        for total, lanes in shapes.items()
        for first, second in itertools.permutations(lanes, 2)
        if second not in ("float", "double")
    ]
    source = "".join(
        function(
            f"{first} {second}",
            second,
            [f"i{total}"],
            f"%v = bitcast i{total} %x to {first}",
            f"bitcast {first} %v to {second}",
        )
        for total, first, second in cases
    )
    snippet, random = Snippet(source, **goal), Random(0)
    for total, first, second in cases:
        x, size = random.getrandbits(total), width(second.element)
        expected = tuple(x >> start & (1 << size) - 1 for start in range(0, total, size))
        assert snippet.run(f"{first} {second}", x) == expected, (first, second)


@pytest.mark.parametrize("lane", LANES)
def test_lanes_are_moved_loaded_and_stored(lane, goal):
    random, type = Random(lane), vector(5, lane)
    fixed, mask = random_value(random, type), [random.randrange(10) for _ in range(7)]
    shuffle = f"shufflevector {type} %x, {type} {literal(type, fixed)}, <7 x i32> "
    functions = [
        ("get", lane, [type, "i64"], f"extractelement {type} %x, i64 %y"),
        ("put", type, [type, lane, "i8"], f"insertelement {type} %x, {lane} %y, i8 %z"),
        ("mix", vector(7, lane), [type], shuffle + literal(vector(7, "i32"), mask)),
        ("pick", type, ["<5 x i1>", type, type], f"select <5 x i1> %x, {type} %y, {type} %z"),
        ("again", type, ["ptr", type], f"store {type} %y, ptr %x", f"load {type}, ptr %x"),
    ]
    snippet = Snippet("".join(itertools.starmap(function, functions)), **goal)
    x, y = random_value(random, type), random_value(random, type)
    for index in range(5):
        assert snippet.run("get", x, index) == x[index]
        assert snippet.run("put", x, y[0], index) == (*x[:index], y[0], *x[index + 1 :])
    assert snippet.run("mix", x) == tuple((x + fixed)[index] for index in mask)
    assert snippet.run("pick", (1, 0, 0, 1, 0), x, y) == (x[0], y[1], y[2], x[3], y[4])
    memory = bytearray(b"\xee" * 64)
    assert snippet.run("again", memory, x) == x
    assert set(memory[(5 * width(lane) + 7) // 8 :]) == {0xEE}


def test_casts_reductions_and_rearrangements(int_bits):
    longs, reals, flags = vector(4, "i64"), vector(4, "double"), vector(4, "i1")
    calls = {
        f"call {type.element} @llvm.vector.reduce.{name}({type} %x)": (type.element, type)
        for type in (longs, flags, vector(3, "i8"))
        for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
    }
    for name in ("fmin", "fmax", "fminimum", "fmaximum"):
        calls[f"call double @llvm.vector.reduce.{name}({reals} %x)"] = ("double", reals)
    for name in ("fadd", "fmul"):
        calls[f"call double @llvm.vector.reduce.{name}(double 0.1, {reals} %x)"] = ("double", reals)
    for name in ("fabs", "floor", "sqrt", "vector.reverse"):
        calls[f"call {reals} @llvm.{name}({reals} %x)"] = (reals, reals)
    calls |= {
        f"fneg {reals} %x": (reals, reals),
        f"fcmp ult {reals} %x, splat (double 1.0)": (flags, reals),
        f"fptosi {reals} %x to {longs}": (longs, reals),
        f"uitofp {longs} %x to {reals}": (reals, longs),
        f"fptrunc {reals} %x to <4 x float>": ("<4 x float>", reals),
        f"sext {flags} %x to {longs}": (longs, flags),
        f"inttoptr {longs} %x to <4 x ptr>": ("<4 x ptr>", longs),
        f"getelementptr {{i8, [3 x i16]}}, ptr null, {longs} %x, i32 1, i32 2": (
            "<4 x ptr>",
            longs,
        ),
        f"call <4 x i8> @llvm.fptosi.sat({reals} %x)": ("<4 x i8>", reals),
        f"call {flags} @llvm.is.fpclass({reals} %x, i32 8)": (flags, reals),
        f"call <2 x i64> @llvm.vector.extract({longs} %x, i64 2)": ("<2 x i64>", longs),
        f"call {longs} @llvm.vector.insert({longs} %x, <2 x i64> splat (i64 7), i64 2)": (
            longs,
            longs,
        ),
        f"call {longs} @llvm.stepvector()": (longs, longs),
        f"call {flags} @llvm.get.active.lane.mask(i8 -3, i8 -1)": (flags, flags),
    }
    source = "".join(function(code, result, [type], code) for code, (result, type) in calls.items())
    snippet, random = Snippet(source, int_bits=int_bits), Random(1)
    for (code, (_, type)), _ in itertools.product(calls.items(), range(8)):
        snippet.compare(code, random_value(random, type))


def test_masked_accesses_touch_only_their_lanes(int_bits):
    type, mask = vector(4, "i64"), vector(4, "i1")
    places = "%places = getelementptr i64, ptr %x, <4 x i32> <i32 3, i32 0, i32 3, i32 1>"
    calls = {
        "load": f"(ptr align 8 %x, {mask} %y, {type} %z)",
        "expandload": f"(ptr %x, {mask} %y, {type} %z)",
        "gather": f"(<4 x ptr> align 8 %places, {mask} %y, {type} %z)",
        "store": f"({type} %z, ptr align 8 %x, {mask} %y)",
        "compressstore": f"({type} %z, ptr %x, {mask} %y)",
        "scatter": f"({type} %z, <4 x ptr> align 8 %places, {mask} %y)",
    }
    source = ""
    for name, arguments in calls.items():
        result = "void" if arguments.startswith(f"({type}") else type
        code = f"call {result} @llvm.masked.{name}{arguments}"
        source += function(name, result, ["ptr", mask, type], places, code)
    snippet, random = Snippet(source, int_bits=int_bits), Random(2)
    for name in calls:
        for wanted in itertools.product((0, 1), repeat=4):
            memory = bytearray(random.randbytes(40))
            snippet.compare(name, memory, wanted, random_value(random, type))
        snippet.run(name, 0xFFFF0000, (0, 0, 0, 0), (1, 2, 3, 4))  # would trap if it were touched
