"""An array that stays text gives what it gives when each element is read."""

from random import Random

import pytest

from pnacl_build import simplify
from pnacl_build.backend.load import read
from pnacl_build.ir.reading import number_tables, syntax
from pnacl_build.testing import Snippet

ELEMENTS = {
    "i16": ["0", "-32768", "7", "undef"],
    "i64": ["-1", "9223372036854775807"],
    "i24": ["-1", "5"],
    "float": ["1.5", "-0.0", "0x7FF0000020000000", "0x36A0000000000000"],
    "double": ["1.0e+100", "0x7FF0000000000001", "0.0"],
    "ptr": ["null", "undef", "inttoptr (i32 5 to ptr)"],
    "[2 x [2 x i32]]": ["[[2 x i32] [i32 1, i32 2], [2 x i32] [i32 3, i32 4]]", "zeroinitializer"],
    "[3 x i8]": ['c"t 1"', 'c"], "'],
    "%t1": ["{ i8 -1, double 2.0, i16 3 }", "{ i8 1, double undef, i16 0 }"],
    "<{ i8, i32 }>": ["<{ i8 1, i32 -2 }>", "<{ i8 0, i32 9 }>"],
    "{ i32, {}, [2 x i8] }": ['{ i32 1, {} zeroinitializer, [2 x i8] c"12" }', "poison"],
    "<2 x i16>": ["<i16 1, i16 2>", "splat (i16 3)"],
    "<2 x i1>": ["<i1 true, i1 false>", "zeroinitializer"],
}


def table(type, values):
    return f"[{len(values)} x {type}] [{', '.join(f'{type} {value}' for value in values)}]"


@pytest.mark.parametrize("type", ELEMENTS)
def test_the_bytes_are_the_same(type, monkeypatch):
    array = table(type, Random(1).choices(ELEMENTS[type], k=60))
    member = f"[60 x {type}]"
    source = f"""%t1 = type {{ i8, double, i16 }}
        @v = global {{ i8, {member}, ptr, {member} }} {{ i8 1, {array}, ptr @v, {array} }}"""
    monkeypatch.setattr(number_tables, "_BATCH", 50)
    quick = simplify(source)
    monkeypatch.setattr(syntax, "_LONG_ARRAY", 100)
    assert quick == simplify(source)


def test_long_runs_of_zeros_still_cost_nothing():
    values = [0] * 3000 + [258] + [0] * 40_000 + [-1] + [0] * 3000
    module = simplify(f"@v = global {table('i16', values)}")
    expected = b"".join(value.to_bytes(2, "little", signed=True) for value in values)
    assert read("a.ll", module.encode()).variables["v"].data == expected
    assert len(module) < 1000


def test_it_has_members_as_an_operand(goal):
    source = f"""define i32 @f() {{
      %x = extractvalue {table("[1 x i32]", [f"[i32 {n}]" for n in range(40)])}, 37, 0
      ret i32 %x
    }}"""
    assert Snippet(source, **goal).run("f") == 37
