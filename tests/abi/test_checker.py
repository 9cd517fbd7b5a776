"""The checker names each rule that is broken, with its line."""

import pytest

from pnacl_build import check

STABLE = """\
; pnacl version 2
; pnacl int-bits 32
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "le32-unknown-nacl"
@text = internal constant [4 x i8] c"a;!\\00", align 1
@table = global <{ i32, [1 x i8] }> <{ i32 ptrtoint (i32 (i32)* @f to i32), [1 x i8] c"\\01" }>
declare i32 @llvm.nacl.atomic.load.i32(i32*, i32)
declare void @g(double)
; TOP
define i32 @f(i32 %x) {
entry:
  %slot = alloca i8, i32 4, align 4
  %p = inttoptr i32 %x to i32*
  %flag = trunc i32 %x to i1
  ; BODY
  switch i32 %x, label %done [
    i32 1, label %done
  ]
done:
  ret i32 %x
}
"""
AT_TOP_LEVEL = [
    ("header", 'source_filename = "a.c"'),
    ("metadata", "!0 = !{}"),
    ("attributes", "declare void @h(i32 signext)"),
    ("varargs", "declare void @h(i32, ...)"),
    ("signatures", "declare i8 @h()"),
    ("linkage", "@v = private global [1 x i8] zeroinitializer"),
    ("globals", "@v = global i32 5"),
    ("globals", "%T = type { i32 }"),
    ("intrinsics", "declare i32 @llvm.umin.i32(i32, i32)"),
    ("pointer-types", "@v = global i32 ptrtoint ([5 x i8]* @text to i32)"),
]
IN_A_BODY = [
    ("integer-width", "%y = zext i32 %x to i64"),
    ("integer-width", "%y = trunc i32 %x to i24"),
    ("flags", "%y = add nsw i32 %x, 1"),
    ("flags", "tail call void @g(double 0.0)"),
    ("aggregates", "%y = insertvalue { i32 } undef, i32 %x, 0"),
    ("vectors", "%y = bitcast i32 %x to <4 x i8>"),
    ("float-types", "%y = sitofp i32 %x to half"),
    ("pointers", "%y = getelementptr i8, i8* %slot, i32 1"),
    ("pointers", "%y = bitcast i32* %p to i8*"),
    ("pointer-types", "%y = load i16, i16* %p, align 1"),
    ("pointer-types", "call void @g(i32 1)"),
    ("operands", "%y = add i32 %x, poison"),
    ("operands", "%y = add i32 %x, ptrtoint ([4 x i8]* @text to i32)"),
    ("memory", "%y = load i32, i32* %p, align 4"),
    ("memory", "store volatile i32 0, i32* %p, align 1"),
    ("memory", "%y = alloca i32"),
    ("booleans", "%y = add i1 %flag, true"),
    ("intrinsics", "%y = call i32 @llvm.nacl.atomic.load.i32(i32* %p, i32 4)"),
    ("instructions", "%y = freeze i32 %x"),
    ("validity", "%y = add i32 %missing, 1"),
]


def found(text, **options):
    return {(violation.line, violation.rule) for violation in check(text, **options)}


def test_a_stable_file_breaks_no_rule():
    assert check(STABLE) == check(STABLE, program=True) == check(STABLE.replace("\n", "\r\n")) == []


@pytest.mark.parametrize(
    ("mark", "rule", "line"),
    [("; TOP", *case) for case in AT_TOP_LEVEL] + [("; BODY", *case) for case in IN_A_BODY],
)
def test_a_broken_rule_is_named_with_its_line(mark, rule, line):
    number = STABLE[: STABLE.index(mark)].count("\n") + 1
    violations = found(STABLE.replace(mark, line))
    assert (number, rule) in violations
    assert {at for at, _ in violations} == {number}


def test_names_and_the_header():
    assert found(STABLE.replace("entry:", "0:")) == {(11, "names")}
    assert found(STABLE.replace("%x", "%0")) == {(10, "names")}
    assert (4, "header") in found(STABLE.replace("le32-unknown-nacl", "wasm32"))
    assert found(STABLE.replace("target datalayout", ";")) == {(1, "header")}
    assert found(STABLE.replace("; pnacl", ";")) == {(1, "link-comments")}


def test_all_broken_lines_are_listed():
    text = STABLE.replace("; TOP", "!0 = !{}").replace("; BODY", "%y = add nuw i32 %x, 1")
    assert found(text) == {(9, "metadata"), (15, "flags")}


def test_the_limit_and_the_rules_of_a_program_are_options():
    assert found(STABLE.replace("; BODY", "%y = zext i32 %x to i64"), int_bits=64) == set()
    weak = STABLE.replace("define", "define weak")
    assert (found(weak), found(weak, program=True)) == (set(), {(10, "linkage")})
