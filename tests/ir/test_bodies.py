"""Valid functions of unusual shape: early uses, types among operands, funclets, many edges."""

import re

import pytest

from pnacl_build import FunctionPass, Intrinsic, PNaClError, check, hookimpl, simplify
from pnacl_build.link.linker import link
from pnacl_build.testing import Snippet

FUNCLETS = """
target triple = "x86_64-pc-windows-msvc"
declare i32 @__CxxFrameHandler3(...)
declare void @g(i64)

define i64 @f(i64 %x, i64 %y) personality ptr @__CxxFrameHandler3 {
  invoke void @g(i64 0) to label %done unwind label %choose
choose:
  %handlers = catchswitch within none [label %catch] unwind to caller
catch:
  %outer = catchpad within %handlers [ptr null, i32 64, ptr null]
  %a = udiv i64 %x, %y
  invoke void @g(i64 %a) [ "funclet"(token %outer) ] to label %caught unwind label %again
again:
  %more = catchswitch within %outer [label %nested] unwind to caller
nested:
  %inner = catchpad within %more [ptr null, i32 64, ptr null]
  %b = udiv i64 %x, %a
  call void @g(i64 %b) [ "funclet"(token %inner) ]
  catchret from %inner to label %caught
caught:
  %c = udiv i64 %y, %a
  call void @g(i64 %c) [ "funclet"(token %outer) ]
  catchret from %outer to label %done
done:
  %d = udiv i64 %y, %x
  ret i64 %d
}
"""


def test_a_call_that_is_added_to_a_funclet_names_it():
    body = simplify(FUNCLETS, profile="scalar").partition("\n}")[0]
    pads = re.findall(r'@pnacl\.\S+\(.*?\)(?: \[ "funclet"\(token (%\w+)\) \])?\n', body)
    assert pads == ["%outer", "%inner", "%outer", ""]


def test_a_bundle_may_use_a_value_that_is_defined_further_down():
    snippet = Snippet(
        """define i32 @f(i32 %n) {
          br label %first
        second:
          call void @llvm.assume(i1 true) [ "align"(ptr null, i32 %x) ]
          %y = add i32 %x, 1
          ret i32 %y
        first:
          %x = shl i32 1, %n
          br label %second
        }"""
    )
    assert snippet.run("f", 3) == 9


@pytest.mark.parametrize(
    "operand",
    [
        "ptr getelementptr ([2 x %T], ptr @g, i32 0, i32 1)",
        "{ %T, i8 } zeroinitializer",
        "%struct.label %s",
    ],
)
def test_a_type_in_a_bundle_is_not_an_operand(operand):
    call = f'call void @h() [ "deopt"({operand}) ]'
    text = f"""%T = type {{ i32 }}
        %struct.label = type {{ i8 }}
        @g = global [2 x %T] zeroinitializer
        declare void @h()
        define void @f(%struct.label %s) {{
          {call}
          ret void
        }}"""
    lowered = simplify(text, profile="scalar")
    assert re.sub(r"%t\d+", "%s", lowered).count(call) == 1


def test_repeated_and_unreachable_edges_keep_their_values():
    snippet = Snippet(
        """define i32 @f(i64 %x) {
        entry:
          switch i64 %x, label %other [i64 1, label %end
                                       i64 4294967296, label %end
                                       i64 3, label %end]
        dead:
          br i1 true, label %end, label %end
        other:
          br label %end
        end:
          %r = phi i32 [5, %entry], [6, %dead], [5, %entry], [7, %other], [6, %dead], [5, %entry]
          ret i32 %r
        }"""
    )
    assert [snippet.run("f", x) for x in (1, 1 << 32, 3, 2)] == [5, 5, 5, 7]


def test_a_mismatched_call_stays_bound_when_it_is_lowered_again():
    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="idle", purpose="", run=lambda function: None)]

    caller = simplify(
        "declare i32 @g(...)\n"
        "define i32 @f() {\n  %r = call i32 (i32, ...) @g(i32 1)\n  ret i32 %r\n}\n"
    )
    callee = simplify("define i32 @g(i32 %x) {\n  ret i32 %x\n}\n")
    modules = [("a", simplify(caller, plugins=[Plugin()]).encode()), ("b", callee.encode())]
    program = link(modules, exports=["f"])
    assert "define internal i32 @g(" in program and "declare" not in program


def test_an_array_constant_after_an_attribute():
    text = simplify("""
        declare void @g([2 x i32])
        define void @f() {
          call void @g([2 x i32] noundef [i32 1, i32 2])
          ret void
        }""")
    assert "call void @g(i32 1, i32 2)" in text


def test_a_plugins_intrinsic_is_not_skipped_in_a_stable_module():
    class Plugin:
        @hookimpl
        def pnacl_intrinsics(self):
            return [Intrinsic(name="llvm.ctpop", lower=lambda b, call: b.and_(*call.operands, 1))]

    stable = simplify("define i32 @f(i32 %x) {\n%n = call i32 @llvm.ctpop(i32 %x)\nret i32 %n\n}")
    again = simplify(stable, plugins=[Plugin()])
    assert "%n = and i32 %x, 1" in again
    assert simplify(again, plugins=[Plugin()]) == again


def test_casts_are_not_folded_through_a_value_that_was_split():
    snippet = Snippet("""
        define i32 @f(i32 %x) {
          %vector = bitcast i32 %x to <1 x i32>
          %real = bitcast <1 x i32> %vector to float
          %bits = bitcast float %real to i32
          %again = bitcast i32 %bits to <1 x float>
          %halves = bitcast <1 x float> %again to <2 x i16>
          %result = bitcast <2 x i16> %halves to i32
          ret i32 %result
        }""")
    assert snippet.run("f", 0x12345678) == 0x12345678


def test_ir_that_crashes_llvm_is_refused():
    text = """
        define void @f(ptr %p) {
          %x = load atomic <vscale x 2 x i64>, ptr %p acquire, align 8
          ret void
        }"""
    with pytest.raises(PNaClError, match="invalid IR"):
        simplify(text)
    assert "validity" in [found.rule for found in check(text)]
    assert "@g" in simplify("@g = global i8 0")
