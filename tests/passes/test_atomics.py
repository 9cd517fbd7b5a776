"""Atomic and volatile accesses, lowered and run on one thread."""

import itertools
import operator
import struct
from random import Random

import pytest
from integer_model import pick, signed

from pnacl_build.testing import Snippet

# Width and alignment. The under-aligned and the wide go through libatomic.
SHAPES = [(8, 1), (16, 2), (32, 4), (32, 1), (64, 8), (128, 16)]


def modifications(bits):
    return {
        **{name: getattr(operator, f"__{name}__") for name in ("add", "sub", "and", "or", "xor")},
        "xchg": lambda x, y: y,
        "nand": lambda x, y: ~(x & y),
        "umin": min,
        "umax": max,
        "min": lambda *both: min(both, key=lambda n: signed(n, bits)),
        "max": lambda *both: max(both, key=lambda n: signed(n, bits)),
        "uinc_wrap": lambda x, y: 0 if x >= y else x + 1,
        "udec_wrap": lambda x, y: y if x == 0 or x > y else x - 1,
        "usub_cond": lambda x, y: x - y if x >= y else x,
        "usub_sat": lambda x, y: max(x - y, 0),
    }


def holding(number, bits):
    return bytearray((number % (1 << bits)).to_bytes((bits + 7) // 8, "little") + b"\xee" * 8)


@pytest.mark.parametrize(("bits", "align"), SHAPES)
def test_every_integer_operation(bits, align, int_bits):
    source = """
    define {T, i1} @cmpxchg(ptr %p, T %old, T %new) {
      %r = cmpxchg weak ptr %p, T %old, T %new acq_rel monotonic, align A
      ret {T, i1} %r
    }
    define T @replace(ptr %p, T %new) {
      %old = load atomic T, ptr %p unordered, align A
      fence syncscope("singlethread") acq_rel
      store atomic T %new, ptr %p release, align A
      ret T %old
    }"""
    for name in modifications(bits):
        source += f"""define T @{name}(ptr %p, T %y) {{
          %old = atomicrmw {name} ptr %p, T %y monotonic, align A
          ret T %old
        }}"""
    source = source.replace("T", f"i{bits}").replace("A", str(align))
    snippet, random = Snippet(source, int_bits=int_bits), Random(bits)
    meanings = modifications(bits) | {"replace": lambda x, y: y}
    for x, y in itertools.product([0, *(pick(random, bits) for _ in range(6))], repeat=2):
        for name, meaning in meanings.items():
            memory = holding(x, bits)
            assert snippet.run(name, memory, y) == x
            assert memory == holding(meaning(x, y), bits), (name, x, y)
        memory = holding(x, bits)
        assert snippet.run("cmpxchg", memory, y, 77) == (x, x == y)
        assert memory == holding(77 if x == y else x, bits)


@pytest.mark.parametrize(("type", "code"), [("half", "e"), ("float", "f"), ("double", "d")])
def test_floats(type, code, int_bits):
    results = {"xchg": -4.0, "fadd": -2.5, "fsub": 5.5}
    results |= {"fmin": -4.0, "fmax": 1.5, "fminimum": -4.0, "fmaximum": 1.5}
    source = "".join(
        f"""define {type} @my.{name}(ptr %p) {{
          %old = atomicrmw {name} ptr %p, {type} -4.0 seq_cst
          ret {type} %old
        }}"""
        for name in results
    )
    snippet = Snippet(source, int_bits=int_bits)
    for name, result in results.items():
        memory = bytearray(struct.pack(f"<{code}", 1.5))
        assert snippet.run(f"my.{name}", memory) == 1.5
        assert struct.unpack(f"<{code}", memory) == (result,)


def test_pointers():
    snippet = Snippet("""define ptr @f(ptr %p, ptr %old, ptr %new) {
      %pair = cmpxchg ptr %p, ptr %old, ptr %new seq_cst seq_cst
      %seen = extractvalue {ptr, i1} %pair, 0
      %next = atomicrmw xchg ptr %p, ptr %seen acquire
      ret ptr %next
    }""")
    assert [snippet.compare("f", holding(5, 32), old, 9) for old in (5, 6)] == [9, 5]


def test_volatile_accesses_of_any_size_and_alignment(goal):
    widths = {f"i{bits}": bits for bits in (1, 7, 9, 16, 24, 33, 56, 64, 128)}
    widths |= {"half": 16, "float": 32, "double": 64, "fp128": 128, "<3 x i8>": 24, "<5 x i1>": 5}
    cases = list(itertools.product(widths.items(), [1, 2, 8]))
    source = "".join(
        f"""define i{bits} @"{type} {align}"(ptr %p, i{bits} %bits) {{
          %old = load volatile {type}, ptr %p, align {align}
          %new = bitcast i{bits} %bits to {type}
          store volatile {type} %new, ptr %p, align {align}
          %r = bitcast {type} %old to i{bits}
          ret i{bits} %r
        }}"""
        for (type, bits), align in cases
    )
    snippet, random = Snippet(source, **goal), Random(0)
    for (type, bits), align in cases:
        old, new = random.getrandbits(bits), random.getrandbits(bits)
        memory = holding(old, bits)
        assert snippet.run(f"{type} {align}", memory, new) == old
        assert memory == holding(new, bits), (type, align)
