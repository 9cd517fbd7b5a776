"""IR from older compilers is read as they meant it, and other input is told apart."""

import random
import re

import pytest
from wasm_programs import WASM32

from pnacl_build import PNaClError, simplify
from pnacl_build.frontend import bitcode, llvm, upgrade
from pnacl_build.testing import Snippet

# The address of @absent is 0 when the program runs, and LLVM cannot know that.
GLOBALS = """%pair = type { i32, i8* }
@absent = extern_weak global i8
@table = global [4 x i32] [i32 10, i32 11, i32 12, i32 13]
"""
ZERO = "i32 ptrtoint (i8* @absent to i32)"
SEVEN = f"i32 add ({ZERO}, i32 7)"
MINUS_NINE = f"i32 sub ({ZERO}, i32 9)"
TRUE = "i1 icmp eq (i8* @absent, i8* null)"
REAL = f"double sitofp ({MINUS_NINE} to double)"
CHOSEN = f"select ({TRUE}, {{ i32, i32 }} {{ i32 1, i32 2 }}, {{ i32, i32 }} zeroinitializer)"
EXPRESSIONS = {
    f"mul nsw ({SEVEN}, i32 -3)": -21,
    f"sdiv ({MINUS_NINE}, i32 2)": -4,
    f"srem ({MINUS_NINE}, {SEVEN})": -2,
    f"udiv exact (i32 21, {SEVEN})": 3,
    f"urem (i32 23, {SEVEN})": 2,
    f"shl nuw (i32 1, {SEVEN})": 128,
    f"lshr ({MINUS_NINE}, i32 28)": 15,
    f"ashr ({MINUS_NINE}, i32 1)": -5,
    f"xor (i32 or (i32 and ({SEVEN}, i32 5), i32 8), i32 1)": 12,
    f"zext ({TRUE} to i32)": 1,
    f"trunc (i64 sext ({TRUE} to i64) to i32)": -1,
    f"select (i1 fcmp olt ({REAL}, double 0.0), i32 4, i32 5)": 4,
    f"fptosi (double fmul (double fadd ({REAL}, double 0.5), double 2.0) to i32)": -17,
    f"fptoui (float fptrunc (double fneg ({REAL}) to float) to i32)": 9,
    f"extractvalue ({{ i32, i32 }} {CHOSEN}, 1)": 2,
    f"extractelement (<2 x i32> <i32 3, i32 zext ({TRUE} to i32)>, i32 1)": 1,
    f"and (\n{SEVEN},\ni32 3\n)": 3,
}
PLACES = f"""
define i32 @in_phi(i1 %c) {{
  br i1 %c, label %1, label %2
1:
  br label %2
2:
  %3 = phi i32 [ and ({SEVEN}, i32 6), %0 ], [ sdiv (i32 1, {ZERO}), %1 ]
  ret i32 %3
}}
define i32 @in_aggregates() {{
start:
  %const.0 = extractvalue %pair {{ i32 zext ({TRUE} to i32), i8* null }}, 0
  %b = extractvalue [1 x <{{ i32 }}>] [<{{ i32 }}> <{{ i32 shl ({SEVEN}, i32 1) }}>], 0, 0
  %sum = add i32 %const.0, %b
  ret i32 %sum
}}
define i32 @in_address() {{
  %x = load i32, i32* getelementptr ([4 x i32], [4 x i32]* @table, i32 0,
    inrange i32 and ({SEVEN}, i32 2))
  ret i32 %x
}}
define i32 @in_callee() {{
  %x = call i32 select ({TRUE}, i32 ()* @in_address, i32 ()* @in_aggregates)()
  switch i32 or ({SEVEN}, i32 8), label %other [
    i32 15, label %done
  ]
other:
  ret i32 0
done:
  ret i32 %x
}}
"""


def old_snippet(text, **options):
    """The harness takes only today's syntax, which is what lowering with no pass writes."""
    return Snippet(simplify(WASM32 + GLOBALS + text, passes=[]), **options)


def test_removed_expressions_keep_their_values():
    functions = [
        f"define i32 @f{number}() {{\n  ret i32 {text}\n}}\n"
        for number, text in enumerate(EXPRESSIONS)
    ]
    snippet = old_snippet("".join(functions))
    for number, (text, value) in enumerate(EXPRESSIONS.items()):
        assert snippet.compare(f"f{number}") == value % 2**32, text


def test_removed_expressions_can_be_anywhere():
    snippet = old_snippet(PLACES)
    assert snippet.compare("in_phi", 0) == 6  # and the division on the other edge does not trap
    assert snippet.compare("in_aggregates") == 15
    assert snippet.compare("in_address") == snippet.compare("in_callee") == 12


def test_initialisers_are_folded():
    size = "i32 ptrtoint (i64* getelementptr (i64, i64* null, i32 1) to i32)"
    present = "i1 icmp ne ([4 x i32]* @table, [4 x i32]* null)"
    text = f"""@x = global %pair {{ i32 mul ({size}, i32 3),
        i8* select ({present}, i8* @absent, i8* null) }}
!notes = !{{!0}}
!0 = !{{i32 and ({SEVEN}, i32 3)}}"""
    written = simplify(WASM32 + GLOBALS + text, passes=[])
    assert "@x = global %pair { i32 24, ptr @absent }" in written


def test_an_initialiser_that_cannot_be_folded_is_refused():
    with pytest.raises(PNaClError, match=r"a.ll:4: the initialiser `lshr .* when the program runs"):
        simplify(f"{GLOBALS}@x = global i32 lshr ({ZERO}, i32 4)", name="a.ll")


def test_later_errors_keep_their_lines():
    text = f"{GLOBALS}define i32 @f() {{\n  ret i32 and (\n{SEVEN}, i32 3)\n}}\nwrong\n"
    with pytest.raises(PNaClError, match=r"a.ll:8: .*`wrong`"):
        simplify(text, name="a.ll")


def test_damaged_old_text_is_refused_with_a_message():
    chance, refused = random.Random(2), 0
    words = re.findall(r"\w+|\W", f"{GLOBALS}@x = global i32 mul (i32 2, i32 3)\n{PLACES}")
    for _ in range(300):
        damaged = words.copy()
        start = chance.randrange(len(words))
        damaged[start : start + chance.randrange(5)] = chance.choices(words, k=chance.randrange(2))
        try:
            upgrade.printed("".join(damaged))
        except PNaClError:
            refused += 1
    assert 150 < refused < 300


def test_the_summary_of_thin_lto_is_passed_over():
    module = "@table = global i32 1\n"
    summary = '^0 = typeidCompatibleVTable: (name: "_ZTS1A", summary: ((offset: 8, ^1)))\n'
    assert simplify(module + summary) == simplify(module)


def test_old_spellings_of_x86_code():
    text = """target triple = "x86_64-linux-gnu"
define x86_mmx @x86_mmx(x86_mmx %x, i32 %n) {
  callbr void asm "jz ${1:l}", "r,X,~{cc}"(i32 %n, i8* blockaddress(@x86_mmx, %out))
          to label %on [label %out]
on:
  br label %out
out:
  ret x86_mmx %x
}"""
    written = simplify(text, profile="scalar")
    assert "define <1 x i64> @x86_mmx(<1 x i64> %x" in written
    assert '"r,!i,~{cc}"(i32 %n)' in written


OLD_LAYOUT = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-n32:64-S128-ni:1:10:20"
OLD_MODULE = f"""target datalayout = "{OLD_LAYOUT}"
target triple = "wasm32-unknown-wasi"
@s = global {{ i8, i128 }} {{ i8 1, i128 2 }}
"""


def as_bitcode(text):
    with llvm.parse(text) as module:
        return module.as_bitcode()


def test_bitcode_keeps_its_own_layout():
    assert "i128:128" in llvm.canonical(as_bitcode(OLD_MODULE))
    assert simplify(as_bitcode(OLD_MODULE)) == simplify(OLD_MODULE)
    assert "@s = global [24 x i8]" in simplify(OLD_MODULE)


def test_ordinary_ir_gets_no_offset_that_llvm_would_now_dispute():
    field = """define ptr @f(ptr %p) {{
      %at = getelementptr {}, ptr %p, i32 0, i32 1
      ret ptr %at
    }}"""
    padded = simplify(OLD_MODULE + field.format("{ [16 x i8], i128 }"), profile="scalar")
    assert "ptr %p, i32 16" in padded
    assert "add i32 %p, 8" in simplify(OLD_MODULE + field.format("{ i8, i128 }"))
    for machine in ("wasm32", "x86_64", "amd64", "i686", "ppc64le", "powerpc64le", "mips64el"):
        text = OLD_MODULE.replace("wasm32", machine) + field.format("{ i8, i128 }")
        with pytest.raises(PNaClError, match="before LLVM aligned i128"):
            simplify(text, profile="scalar")


def test_a_variadic_i128_whose_place_is_in_doubt_is_refused():
    call = """declare void @g(...)
    define void @f() {{
      call void (...) @g({}i128 1)
      ret void
    }}"""
    assert "alloca i8, i32 16" in simplify(OLD_MODULE + call.format(""))
    with pytest.raises(PNaClError, match=r"__int128.*_BitInt"):
        simplify(OLD_MODULE + call.format("i32 0, "))


def test_wrapped_bitcode_keeps_its_own_layout():
    data = as_bitcode(
        'target datalayout = "e-m:o-i64:64-n8:16:32:64"\ntarget triple = "x86_64-apple-macosx"'
    )
    assert not data.startswith(b"BC")
    assert '"e-m:o-i64:64-n8:16:32:64"' in simplify(data, profile="scalar")


def test_the_header_of_damaged_bitcode_can_be_looked_at():
    data, chance = as_bitcode(OLD_MODULE), random.Random(1)
    layouts = set()
    for _ in range(300):
        damaged = bytearray(data[: chance.choice([len(data), chance.randrange(8, 400)])])
        damaged[chance.randrange(4, min(len(damaged), 400))] ^= 1 << chance.randrange(8)
        layouts.add(bitcode.data_layout(bytes(damaged)))
    assert {"", OLD_LAYOUT} <= layouts


def test_newer_bitcode_is_refused():
    data = as_bitcode(OLD_MODULE)
    size, whole = len(data), int.from_bytes(data, "little")
    # One of the first bits is the lowest of the first digit of the version.
    flipped = ((whole ^ 1 << bit).to_bytes(size, "little") for bit in range(96, 256))
    newer = next(each for each in flipped if bitcode.producer(each).startswith("LLVM32."))
    with pytest.raises(PNaClError, match=r"written by LLVM 32\..*newer than llvmlite's LLVM 22"):
        simplify(newer)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'future\n!0 = !{!"Debian clang version 99.0.1 (1)"}',
            "clang version 99.0.1, which is newer",
        ),
        (
            'future\n!0 = !{!"rustc version 1.200.0 (x)"}',
            "rustc version 1.200.0. If its LLVM is newer",
        ),
        ('future\n!0 = !{!"clang version 14.0.6"}', "^<input>:1: invalid IR: [^\n]*`future`$"),
        ("define i8 @f(i8* %p) {\n %x = load i8* %p\n ret i8 %x\n}", "before 3.7.*bitcode"),
        ("!0 = metadata !{i32 1}", "before 3.7"),
        ("declare void @f(i8* byval)", "before 12.*bitcode"),
        ("#include <stdio.h>\nint main(void) {}", "C or C.. source.*-emit-llvm"),
        ("\n// it's C\nint main(void) { return 0; }", "C or C.. source"),
        ("/* a comment */\nint main(void) { return 0; }", "C or C.. source"),
        ("uint64_t f(void) { return 0; }", "C or C.. source"),
        ("@x = global i8 0\nint", "expected top-level entity"),
    ],
)
def test_text_that_llvm_refuses_is_explained(text, message):
    with pytest.raises(PNaClError, match=message):
        simplify(text)
