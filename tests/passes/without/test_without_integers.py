"""Integer code for machines that lack things, against Python's own integers."""

import itertools
import re
from random import Random

import pytest
from integer_model import edges, operations, pick, signed

from pnacl_build import simplify
from pnacl_build.ir.target import LACKS
from pnacl_build.testing import Snippet, Trap


def definition(name, result, bits, code):
    return (
        f'define {result} @"{name}"(i{bits} %x, i{bits} %y, i{bits} %z) {{\n'
        f"  %r = {code}\n  ret {result} %r\n}}\n"
    )


def body(text, name):
    return (
        re.search(rf"@{name}\(.*\{{\n.*\n((?:.*\n)*?)\}}", text)[1].replace("  ", "").splitlines()
    )


@pytest.mark.parametrize(
    ("without", "bits", "limit"),
    [
        *((["narrow"], bits, 32) for bits in (8, 16)),
        (["multiply", "divide", "intrinsics"], 16, 32),
        *((LACKS, *widths) for widths in [(8, 64), (32, 32), (64, 32), (64, 64)]),
    ],
)
def test_every_operation(without, bits, limit):
    chosen, random = operations(bits), Random(bits)
    source = "".join(
        definition(each.name, each.result, bits, each.code.format("%x", "%y", "%z"))
        for each in chosen
    )
    snippet = Snippet(source, without=without, int_bits=limit)
    corners = [0, 1, (1 << bits) - 1, 1 << bits - 1]
    for operation in chosen:
        pairs = [*itertools.product(corners, repeat=2)]
        pairs += [(pick(random, bits), pick(random, bits)) for _ in range(20)]
        for operands in ((*pair, pick(random, bits)) for pair in pairs):
            expected = operation.meaning(*operands[: operation.arity])
            if expected is not None:
                assert snippet.run(operation.name, *operands) == expected, (operation, operands)


@pytest.mark.parametrize("bits", [8, 32])
def test_products_and_quotients_with_constants(bits):
    chosen = [each for each in operations(bits) if re.fullmatch("mul|.div|.rem", each.name)]
    numbers = [1, 2, 7, 10, 64, 85, -1, -3, -16, -(1 << bits - 1), 0x5B5B5B5B % (1 << bits - 1)]
    cases = list(itertools.product(chosen, numbers))
    source = "".join(
        definition(f"{each.name} {y}", each.result, bits, each.code.format("%x", y))
        for each, y in cases
    )
    snippet = Snippet(source, without="multiply,divide")
    for (each, y), x in itertools.product(cases, edges(bits)):
        if (expected := each.meaning(x, y % (1 << bits))) is not None:
            assert snippet.run(f"{each.name} {y}", x, 0, 0) == expected, (each.name, x, y)


def test_a_simple_constant_needs_no_helper():
    source = definition("f", "i32", 32, "mul i32 14, %x") + definition(
        "g", "i32", 32, "urem i32 %x, 8"
    )
    text = simplify(source, without="multiply,divide")
    assert body(text, "f")[:3] == [
        "%t0 = shl i32 %x, 4",
        "%t1 = shl i32 %x, 1",
        "%r = sub i32 %t0, %t1",
    ]
    assert body(text, "g")[0] == "%r = and i32 %x, 7"


@pytest.mark.parametrize("op", ["udiv", "srem"])
def test_division_by_zero_traps(op):
    with pytest.raises(Trap, match="unreachable"):
        Snippet(definition("f", "i32", 32, f"{op} i32 %x, %y"), without="divide").run("f", 1, 0, 0)


def test_narrow_values_need_no_mask_between_memory_and_memory():
    source = """define i32 @f(ptr %p) {
      %x = load i8, ptr %p
      %y = add i8 %x, 1
      store i8 %y, ptr %p
      store i16 7, ptr %p
      %wide = sext i8 %x to i32
      ret i32 %wide
    }"""
    text = simplify(source, without="narrow")
    opcodes = [re.sub(r"%\S+ = ", "", line).split()[0] for line in body(text, "f")[2:]]
    assert opcodes == ["load", "sext", "add", "trunc", "store", "trunc", "store", "ret"]


def switch(name, bits, cases):
    """Gives the case's arm, or 9. Arm 0 goes straight to the phi, as the default does not."""
    listed = " ".join(f"i{bits} {signed(n, bits)}, label %arm{arm}" for n, arm in cases.items())
    direct = "[ 0, %entry ], " * [*cases.values()].count(0)
    return f"""define i32 @{name}(i{bits} %x) {{
    entry: switch i{bits} %x, label %arm9 [ {listed} ]
    arm1: br label %arm0
    arm2: br label %arm0
    arm9: br label %arm0
    arm0: %r = phi i32 {direct} [ 1, %arm1 ], [ 2, %arm2 ], [ 9, %arm9 ]
      ret i32 %r
    }}"""


@pytest.mark.parametrize("without", ["switch", "narrow", "switch,narrow"])
def test_switches(without, int_bits):
    random, tables = Random(without), []
    for bits, count in itertools.product((8, 32, 64), (0, 1, 2, 5, 12)):
        starts = [pick(random, bits) for _ in range(count)]
        numbers = [(start + n) % (1 << bits) for start in starts for n in range(start % 4 + 1)]
        tables.append((bits, {number: random.choice([0, 1, 1, 1, 2, 9]) for number in numbers}))
    tables += [(8, {n: n // 100 for n in range(256)}), (8, dict.fromkeys(range(256), 1))]
    source = "".join(switch(f"f{index}", *table) for index, table in enumerate(tables))
    snippet = Snippet(source, without=without, int_bits=int_bits)
    for index, (bits, cases) in enumerate(tables):
        for x in {(n + step) % (1 << bits) for n in (0, *cases) for step in (-1, 0, 1)}:
            assert snippet.run(f"f{index}", x) == cases.get(x, 9), (cases, x)


def test_the_tree_of_a_switch_is_balanced():
    text = simplify(switch("f", 32, {3 * n: 1 for n in range(1024)}), without="switch")
    branches = dict(re.findall(r"(\S+):\n.*icmp.*\n +br i1 (.*)", text))

    def depth(label):
        following = re.findall(r"label %(\w+)", branches.get(label, ""))
        return 1 + max(map(depth, following)) if following else 0

    assert depth("entry") == 11
