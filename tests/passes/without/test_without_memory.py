"""Accesses, atomics and the memory intrinsics, for machines that lack things."""

import itertools
import re
from random import Random

import pytest

from pnacl_build import simplify
from pnacl_build.ir.target import LACKS
from pnacl_build.testing import Snippet

SIZES = {"i16": 2, "i24": 3, "i32": 4, "ptr": 4, "float": 4, "i48": 6, "i64": 8, "double": 8}
# Every access of a buffer first checks its own address, as a strict machine would.
STRICT = """
from pnacl_build import I32, FunctionPass, hookimpl, rewrite

def check(b, access):
    value = access if access.op == "load" else access.operands[0]
    low_bits = b.and_(b.bits_of(access.operands[-1]), b.layout.size(value.type) - 1)
    with b.if_(b.icmp("ne", low_bits, 0)):
        b.trap()

@hookimpl
def pnacl_passes():
    run = lambda function: rewrite(function, {"load": check, "store": check})
    return [FunctionPass(name="strict", purpose="", stage="legal", run=run)]
"""


@pytest.fixture
def strict(tmp_path):
    (tmp_path / "strict.py").write_text(STRICT)
    return [tmp_path / "strict.py"]


@pytest.mark.parametrize("without", [["unaligned"], LACKS], ids=["alone", "with all"])
def test_accesses_at_every_alignment(without, int_bits, strict):
    cases = list(itertools.product(SIZES, (1, 2, 4, 8)))
    source = "".join(
        f"""define void @{type}.{align}(ptr %p) {{
          %source = getelementptr i8, ptr %p, i32 {align}
          %target = getelementptr i8, ptr %source, i32 16
          %x = load {type}, ptr %source, align {align}
          store {type} %x, ptr %target, align {align}
          ret void
        }}"""
        for type, align in cases
    )
    snippet = Snippet(source, without=without, int_bits=int_bits, plugins=strict)
    for type, align in cases:
        memory, expected = bytearray(range(1, 41)), bytearray(range(1, 41))
        expected[align + 16 : align + 16 + SIZES[type]] = memory[align : align + SIZES[type]]
        snippet.run(f"{type}.{align}", memory)
        assert memory == expected, (type, align)


@pytest.mark.parametrize(
    ("address", "align", "loaded"),
    [
        ("getelementptr i8, ptr %p, i32 0", 4, ["i32"]),
        ("getelementptr i8, ptr %p, i32 0", 2, ["i16"] * 2),
        ("getelementptr i8, ptr %p, i32 4", 1, ["i8"] * 4),
        ("getelementptr i32, ptr @words, i32 %n", 1, ["i32"]),
        ("getelementptr i16, ptr @words, i32 %n", 1, ["i16"] * 2),
        ("getelementptr i8, ptr @words, i32 5", 1, ["i8"] * 4),
        ("alloca i32, align 4", 1, ["i32"]),
    ],
)
def test_only_what_may_be_misaligned_is_split(address, align, loaded):
    source = f"""@words = global [8 x i32] zeroinitializer, align 4
    define i32 @f(ptr %p, i32 %n) {{
      %at = {address}
      %x = load i32, ptr %at, align {align}
      ret i32 %x
    }}"""
    assert re.findall(r"load (\w+)", simplify(source, without="unaligned")) == loaded


@pytest.mark.parametrize("without", ["intrinsics,unaligned", "narrow,intrinsics,unaligned"])
def test_memory_intrinsics_at_every_offset(without, strict):
    source = "".join(
        f"""define void @{name}.at(ptr %p, i32 %to, i32 %from, i32 %n) {{
          %target = getelementptr i8, ptr %p, i32 %to
          %source = getelementptr i8, ptr %p, i32 %from
          %byte = trunc i32 %from to i8
          call void @llvm.mem{name}(ptr %target, {second}, i32 %n, i1 false)
          ret void
        }}"""
        for name, second in [("cpy", "ptr %source"), ("move", "ptr %source"), ("set", "i8 %byte")]
    )
    snippet, start = Snippet(source, without=without, plugins=strict), Random(0).randbytes(48)
    for to, at, n in itertools.product((0, 1, 4, 8, 22), (0, 2, 4, 24), (0, 1, 4, 7, 18)):
        for name in ("move", "set", *["cpy"] * (abs(to - at) >= n)):
            memory, expected = bytearray(start), bytearray(start)
            expected[to : to + n] = [0xE0 | at] * n if name == "set" else start[at : at + n]
            snippet.run(f"{name}.at", memory, to, at | 0x1E0 * (name == "set"), n)
            assert memory == expected, (name, to, at, n)


@pytest.mark.parametrize("bits", [8, 16])
def test_narrow_atomics_leave_their_neighbours_alone(bits):
    codes = {
        op: f"%r = atomicrmw {op} ptr %at, T %x seq_cst"
        for op in ("add", "sub", "and", "or", "xor", "xchg", "min")
    }
    codes["cmpxchg"] = "%pair = cmpxchg ptr %at, T -1, T %x seq_cst seq_cst\n"
    codes["cmpxchg"] += "%r = extractvalue {T, i1} %pair, 0"
    codes["volatile"] = "%r = load volatile T, ptr %at\nstore volatile T %x, ptr %at\n"
    codes["volatile"] += "%unused = load volatile T, ptr %at"
    source = "".join(
        f"define T @{name}(ptr %p, i32 %n, T %x) {{\n%at = getelementptr T, ptr %p, i32 %n\n"
        f"{code}\nret T %r\n}}\n"
        for name, code in codes.items()
    )
    snippet = Snippet(source.replace("T", f"i{bits}"), without="narrow")
    for name, index, x in itertools.product(codes, range(4), (1, 0x85)):
        snippet.compare(name, bytearray(b"\xff\xff\x80\x7f\x00\x01\xff\xff"), index, x)
