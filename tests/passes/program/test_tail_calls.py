"""Guaranteed tail calls: chains far longer than any stack."""

import pytest
from linking import functions, ir, symbols

from pnacl_build import PNaClError
from pnacl_build.link.linker import link

STEPS = 1_000_000
# Their signatures differ, one call is through a pointer, and one returns from a shared block.
MUTUAL = """
    @next = global ptr @odd
    define tailcc i64 @even(i32 %n, i64 %sum) noinline {
    entry:
      %end = icmp eq i32 %n, 0
      br i1 %end, label %out, label %more
    more:
      %m = sub i32 %n, 1
      %f = load volatile ptr, ptr @next
      %r = tail call tailcc i64 %f(double 3.0, i8 -1, i64 %sum, i32 %m)
      br label %out
    out:
      %result = phi i64 [ %sum, %entry ], [ %r, %more ]
      ret i64 %result
    }
    define tailcc i64 @odd(double %x, i8 %byte, i64 %sum, i32 %n) noinline {
      %factor = fptoui double %x to i64
      %low = zext i8 %byte to i64
      %scaled = mul i64 %sum, %factor
      %new = add i64 %scaled, %low
      %r = musttail call tailcc i64 @even(i32 %n, i64 %new)
      ret i64 %r
    }
    define i32 @run(i32 %n) {
      %wide = call tailcc i64 @even(i32 %n, i64 1)
      %high = lshr i64 %wide, 33
      %r = trunc i64 %high to i32
      ret i32 %r
    }
"""
SWAPPING = """
    define i32 @swap(ptr byval(i32) %a, ptr byval(i32) %b, i32 %n, ...) noinline {
      %list = alloca ptr
      %end = icmp eq i32 %n, 0
      br i1 %end, label %out, label %more
    more:
      %m = sub i32 %n, 1
      %r = musttail call i32 (ptr, ptr, i32, ...) @swap(ptr byval(i32) %b, ptr byval(i32) %a, i32 %m, ...)
      ret i32 %r
    out:
      call void @llvm.va_start.p0(ptr %list)
      %extra = va_arg ptr %list, i32
      %x = load i32, ptr %a
      %y = load i32, ptr %b
      %difference = sub i32 %x, %y
      %sum = add i32 %difference, %extra
      ret i32 %sum
    }
    @one = constant i32 1
    @five = constant i32 5
    define i32 @run(i32 %n) {
      %r = call i32 (ptr, ptr, i32, ...) @swap(ptr byval(i32) @one, ptr byval(i32) @five, i32 %n, i32 100)
      ret i32 %r
    }
"""  # noqa: E501
# Each step of one chain runs another, by an ordinary call of the same function.
NESTED = """
    define i32 @count(i32 %n, i32 %inner, i32 %total) noinline {
      %end = icmp eq i32 %n, 0
      br i1 %end, label %out, label %more
    more:
      %m = sub i32 %n, 1
      %own = call i32 @count(i32 %inner, i32 0, i32 1)
      %new = add i32 %total, %own
      %r = musttail call i32 @count(i32 %m, i32 %inner, i32 %new)
      ret i32 %r
    out:
      ret i32 %total
    }
    define i32 @run(i32 %n) {
      %r = call i32 @count(i32 %n, i32 3, i32 0)
      ret i32 %r
    }
"""


def test_chains_run_in_constant_stack(int_bits):
    total = 1
    for _ in range(STEPS):
        total = (3 * total + 255) % 2**64
    for source, steps, expected in [
        (MUTUAL, STEPS, total >> 33),
        (SWAPPING, STEPS, 96),
        (SWAPPING, STEPS + 1, 104),
        (NESTED, STEPS, 4 * STEPS),
    ]:
        program = link([ir(source, int_bits=int_bits)], exports=["run"])
        assert functions(program)("run", steps) == expected


def test_a_call_that_cannot_come_back_needs_no_loop():
    source = """
        define i32 @last(i32 %x) { ret i32 %x }
        define i32 @run(i32 %x) {
          %r = musttail call i32 @last(i32 %x)
          ret i32 %r
        }"""
    program = link([ir(source)], exports=["run"])
    assert set(symbols(program)) == {"@last", "@run"}
    assert "call i32 @last(" in program


@pytest.mark.parametrize(("type", "without"), [("i64", ()), ("double", ("float",))])
def test_a_dropped_result_is_written_nowhere(type, without):
    source = f"""
        @next = global ptr @wide
        @cell = global [2 x i32] [i32 5, i32 6], align 8
        define tailcc {type} @wide(i32 %n) noinline {{
          %end = icmp eq i32 %n, 0
          br i1 %end, label %out, label %more
        more:
          %m = sub i32 %n, 1
          %f = load volatile ptr, ptr @next
          %r = tail call tailcc {type} %f(i32 %m)
          ret {type} %r
        out:
          ret {type} zeroinitializer
        }}
        define tailcc void @drop(ptr %unused, i32 %n) noinline {{
          tail call tailcc {type} @wide(i32 %n)
          ret void
        }}
        define i32 @run(i32 %n) {{
          call tailcc void @drop(ptr @cell, i32 %n)
          %r = load volatile i32, ptr @cell
          ret i32 %r
        }}"""
    program = link([ir(source)], exports=["run"], without=without)
    assert functions(program)("run", STEPS) == 5


def test_a_copy_with_no_place_to_go_is_refused():
    source = """
        define tailcc void @f(ptr %p) {
          tail call tailcc void @g(ptr byval(i32) %p)
          ret void
        }
        declare tailcc void @g(ptr byval(i32))"""
    with pytest.raises(PNaClError, match=r"byval.*pass a pointer"):
        ir(source)
