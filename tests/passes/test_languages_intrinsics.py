"""Intrinsics of one target or of the vectoriser, and constructs that have no stable form."""

import random
import re
import struct

import pytest
from wasm_programs import Source

from pnacl_build import PNaClError, simplify
from pnacl_build.testing import Snippet

BYTES, SHORTS, INTS, LONGS = "<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>"
FLOATS, DOUBLES = "<4 x float>", "<2 x double>"
SIMD = [
    *(("avgr.unsigned", type, type, type) for type in (BYTES, SHORTS)),
    ("q15mulr.sat.signed", SHORTS, SHORTS, SHORTS),
    *(("bitselect", type, type, type, type) for type in (BYTES, LONGS)),
    *((name, type, type, type) for name in ("pmin", "pmax") for type in (FLOATS, DOUBLES)),
    *(
        (name, "i32", type)
        for name in ("anytrue", "alltrue", "bitmask")
        for type in (BYTES, INTS, LONGS)
    ),
    *(
        each
        for sign in ("signed", "unsigned")
        for narrow, wide in ((BYTES, SHORTS), (SHORTS, INTS))
        for each in (
            (f"narrow.{sign}", narrow, wide, wide),
            (f"extadd.pairwise.{sign}", wide, narrow),
        )
    ),
    ("dot", INTS, SHORTS, SHORTS),
    ("swizzle", BYTES, BYTES, BYTES),
    ("shuffle", BYTES, BYTES, BYTES),
]
EDGES = [
    *(struct.pack("<I", word) for word in (0, 0, 0x80008000, 0x7FFF7FFF, 0xFFFFFFFF, 0x100F0300)),
    *(struct.pack("<f", real) for real in (-0.0, 1e30, -2.5, float("nan"))),
]


def through_memory(name, intrinsic, result, *types, immediates=()):
    """A function that loads the operands from its buffer and stores the result there."""
    lines = [f'define void @{name}(ptr %p) "target-features"="+simd128" {{']
    for index, type in enumerate(types):
        lines.append(f"%p{index} = getelementptr i8, ptr %p, i32 {16 * index}")
        lines.append(f"%x{index} = load {type}, ptr %p{index}")
    arguments = ", ".join([*(f"{type} %x{n}" for n, type in enumerate(types)), *immediates])
    lines += [f"%r = call {result} @llvm.{intrinsic}({arguments})", f"store {result} %r, ptr %p"]
    return "\n".join([*lines, "ret void", "}\n"])


def test_simd_intrinsics_do_what_the_instructions_do(int_bits):
    indices = [f"i32 {n * 7 % 32}" for n in range(16)]
    functions = [
        through_memory(f"f{n}", f"wasm.{name}", *types, immediates=indices * (name == "shuffle"))
        for n, (name, *types) in enumerate(SIMD)
    ]
    snippet = Snippet("".join(functions), int_bits=int_bits)
    assert "pnacl.target" not in snippet.text
    chance = random.Random(1)
    for _ in range(60):
        words = [chance.choice([*EDGES, chance.randbytes(4)]) for _ in range(12)]
        for data in (b"".join(words), words[0] * 12, chance.randbytes(48)):
            for number in range(len(SIMD)):
                snippet.compare(f"f{number}", bytearray(data))


@pytest.mark.parametrize(
    ("sign", "expected"), [("signed", b"\x80\x7f\xff"), ("unsigned", b"\x7f\0\0")]
)
def test_saturating_subtraction_of_older_compilers(sign, expected):
    declaration = f"declare {BYTES} @llvm.wasm.sub.sat.{sign}.v16i8({BYTES}, {BYTES})\n"
    text = through_memory("f", f"wasm.sub.sat.{sign}.v16i8", BYTES, BYTES, BYTES)
    data = bytearray(b"\x80\x7f\x01".ljust(16) + b"\x01\xff\x02".ljust(16))
    Snippet(declaration + text).run("f", data)
    assert data[:3] == expected


@pytest.mark.parametrize(("sign", "expected"), [("signed", 2**31), ("unsigned", 0)])
def test_saturating_conversion_of_older_compilers(sign, expected):
    data = bytearray(struct.pack("<d", -1e20))
    Snippet(through_memory("f", f"wasm.trunc.saturate.{sign}", "i32", "double")).run("f", data)
    assert int.from_bytes(data[:4], "little") == expected


VECTORISED = """
define <2 x i32> @sums(<2 x i32> %sums, <4 x i32> %terms) {
  %r = call <2 x i32> @llvm.vector.partial.reduce.add(<2 x i32> %sums, <4 x i32> %terms)
  ret <2 x i32> %r
}
define i64 @first(<4 x i32> %x) {
  %mask = icmp ne <4 x i32> %x, zeroinitializer
  %r = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %mask, i1 false)
  ret i64 %r
}
define i32 @last(<4 x i32> %x) {
  %mask = icmp ne <4 x i32> %x, zeroinitializer
  %r = call i32 @llvm.experimental.vector.extract.last.active(<4 x i32> %x, <4 x i1> %mask, i32 9)
  ret i32 %r
}
define <4 x i32> @zip(<2 x i32> %x, <2 x i32> %y) {
  %r = call <4 x i32> @llvm.vector.interleave2(<2 x i32> %x, <2 x i32> %y)
  ret <4 x i32> %r
}
define { <2 x i32>, <2 x i32> } @unzip(<4 x i32> %x) {
  %r = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2(<4 x i32> %x)
  ret { <2 x i32>, <2 x i32> } %r
}
"""


def test_intrinsics_of_the_vectoriser():
    snippet = Snippet(VECTORISED)
    assert sum(snippet.run("sums", (1, 2), (4, 8, 16, 32))) == 63
    for lanes, first, last in [((0, 5, 6, 0), 1, 6), ((0, 0, 0, 0), 4, 9), ((3, 0, 0, 4), 0, 4)]:
        assert (snippet.run("first", lanes), snippet.run("last", lanes)) == (first, last)
    assert snippet.run("zip", (1, 2), (3, 4)) == (1, 3, 2, 4)
    assert snippet.run("unzip", (1, 3, 2, 4)) == ((1, 2), (3, 4))


def test_an_intrinsic_with_no_portable_meaning_is_an_import(tmp_path):
    text = """int main(void) {
        int before = __builtin_wasm_memory_grow(0, 3);
        return __builtin_wasm_memory_size(0) - before;
    }"""
    source = Source(tmp_path, text)
    assert "declare i32 @pnacl.target.wasm.memory.grow.i32(i32, i32)" in source.module()
    assert source.agreed().status == 3


def test_setjmp_and_longjmp_become_intrinsics(tmp_path):
    text = """int setjmp(void *); void longjmp(void *, int);
        int f(void *state) { if (!setjmp(state)) longjmp(state, 1); return 2; }"""
    called = re.findall(r"call \w+ @([\w.]+)", Source(tmp_path, text, "-O0").module())
    assert called == ["llvm.nacl.setjmp", "llvm.nacl.longjmp"]


CATCHES = """
declare i32 @personality(...)
define i32 @next(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
define i32 @f(i32 %x) personality ptr @personality {
  %y = invoke i32 @next(i32 %x) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  %r = phi i32 [ %y, %0 ], [ 0, %pad ]
  ret i32 %r
}
"""


@pytest.mark.parametrize(
    "text", ['target triple = "i686-linux-gnu"' + CATCHES, CATCHES], ids=["i686", "no target"]
)
def test_other_targets_landing_pads_go_only_on_request(text):
    with pytest.raises(PNaClError, match=r"(?s)@f.*-fno-exceptions.*panic=abort.*PNACL_EXCEPTIONS"):
        simplify(text)
    assert "call i32 @next" in simplify(text, exceptions="abort")


@pytest.mark.parametrize(
    ("code", "flags", "advice"),
    [
        ("double f(double x) { return x * x; }", "-frounding-math", "add -fno-rounding-math"),
        ("void *f(void) { return __builtin_thread_pointer(); }", "", "a plugin can lower it"),
        ("long double f(long double x) { return x * x; }", "", "-mlong-double-64"),
        ('void f(void) { __asm__("int3"); }', "", "inline assembly"),
        ('__asm__(".byte 1");', "", "file-level assembly"),
        (
            "int sigsetjmp(void *, int); int f(void *p) { return sigsetjmp(p, 1); }",
            "",
            "signal mask",
        ),
        ("int f(int __seg_gs *p) { return *p; }", "", "one address space"),
        (
            'int g(void); void *r(void) { return g; } int f(void) __attribute__((ifunc("r")));',
            "",
            "ifunc",
        ),
    ],
)
def test_refusals_name_the_way_out(tmp_path, code, flags, advice):
    source = Source(tmp_path, code, "--target=x86-linux-gnu", "-O1", *flags.split())
    with pytest.raises(PNaClError, match=advice):
        source.module()


@pytest.mark.parametrize(
    "cause", ["-frounding-math", "-ftrapping-math", "-ffp-model=strict", "-DREAL=long double"]
)
def test_the_flags_that_a_refusal_names_are_enough(tmp_path, cause):
    code = "#ifndef REAL\n#define REAL double\n#endif\nREAL f(REAL x) { return x * x; }"
    flags = ["--target=x86-linux-gnu", "-O1", cause]
    with pytest.raises(PNaClError) as raised:
        Source(tmp_path, code, *flags).module()
    advised = re.findall(r" (-[fm][\w=-]+)", raised.value.message.partition(" or ")[0])
    assert "fmul double" in Source(tmp_path, code, *flags, *advised).module()


@pytest.mark.parametrize(
    ("type", "value"), [("i32", "305419896"), ("i128", "-5"), ("i24", "66051")]
)
@pytest.mark.parametrize("count", [0, 1, 3])
def test_memory_is_filled_with_a_pattern(type, value, count, int_bits):
    text = f"""define void @f(ptr %p, i64 %n) {{
      call void @llvm.experimental.memset.pattern(ptr %p, {type} {value}, i64 %n, i1 false)
      ret void
    }}"""
    memory, size = bytearray(b"." * 50), int(type[1:]) // 8
    Snippet(text, int_bits=int_bits).run("f", memory, count)
    element = int(value).to_bytes(size, "little", signed=True).ljust(4, b".")
    assert memory == (element * count).ljust(50, b".")
