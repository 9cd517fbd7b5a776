"""With no pass, reading and writing gives LLVM the same module back."""

import pytest
from places import DATA
from wasm_programs import cc

from pnacl_build import simplify
from pnacl_build.frontend.llvm import canonical

SOURCES = DATA / "languages"

# What compilers write rarely, or only for other targets.
RARE = r"""
target datalayout = "e-p:64:64-p3:32:32"
module asm "nop"
$group = comdat any
%opaque = type opaque
%"a b" = type <{ i8, { <2 x half>, [0 x i7] } }>
@0 = private addrspace(3) constant [3 x i8] c"\22;\00", section "a, b", align 2, !note !0
@"odd = name" = weak_odr hidden thread_local(initialexec) global %"a b" undef, comdat($group)
@outside = external dllimport global %opaque
@floats = global { half, bfloat, x86_fp80, fp128, ppc_fp128, double }
  { half 1.0, bfloat 2.0, x86_fp80 0xK3FFF8000000000000000,
    fp128 0xL00000000000000018000000000000000,
    ppc_fp128 0xM3FF00000000000000000000000000000, double 0x7FF0000000000001 }
@label = global ptr blockaddress(@jumps, %there)
@inner = alias i8, getelementptr inbounds nuw inrange(-1, 2) (i8, ptr @floats, i64 1)
@chosen = ifunc void (), ptr @resolver
declare !note !0 extern_weak range(i8 0, 2) i8 @flag(ptr byval(%"a b") align 4, ...) cold
declare i32 @personality(...)
define internal ptr @resolver() prefix i32 7 prologue i8 -112 { ret ptr dso_local_equivalent @pads }
define void @jumps(ptr %to, i32) gc "shadow-stack" {
  %2 = callbr i32 asm "", "=r,!i"() to label %3 [label %there]
3:
  indirectbr ptr %to, [label %there, label %3]
there:
  switch i32 %0, label %3 [], !note !0
}
define void @pads() personality ptr @personality {
  invoke void @pads() [ "deopt"(i32 1, ptr null) ] to label %done unwind label %choose
choose:
  %switch = catchswitch within none [label %catch] unwind label %clean
catch:
  %caught = catchpad within %switch [ptr null, i32 64]
  call void @pads() [ "funclet"(token %caught) ]
  catchret from %caught to label %done
clean:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
done:
  musttail call void @pads()
  ret void
}
define <vscale x 2 x i1> @memory(ptr %p, <vscale x 2 x i64> %v, <2 x ptr> %ps, double %d) {
  %slot = alloca inalloca { i8 }, i64 3, align 32, addrspace(3)
  %pair = cmpxchg weak volatile ptr %p, i64 1, i64 2 syncscope("singlethread") acq_rel monotonic
  %old = atomicrmw volatile fmax ptr %p, double %d seq_cst
  store atomic volatile i8 1, ptr %p syncscope("agent") release, align 1
  fence syncscope("singlethread") acquire
  %next = va_arg ptr %p, { i8, i8 }
  %each = getelementptr nusw i8, <2 x ptr> %ps, <2 x i64> splat (i64 4)
  %far = addrspacecast ptr %p to ptr addrspace(3)
  %sign = fneg nnan nsz double %d
  %fixed = freeze double %sign
  %answer = notail call i8 (ptr, ...) @flag(ptr byval(%"a b") align 4 %p, i1 true) nounwind
  %less = icmp samesign ult <vscale x 2 x i64> %v, zeroinitializer
  ret <vscale x 2 x i1> %less
}
!0 = !{!"{; text}"}
"""


def assert_unchanged(text):
    assert canonical(simplify(text, passes=[])) == canonical(text)


def test_rare_constructs():
    assert_unchanged(RARE)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("flags.c", "-O3 -g -msimd128 -ffast-math"),
        ("conventions.c", "-O1 --target=arm-linux-gnueabihf"),
        ("shapes.cpp", "-O2 -g -fno-exceptions"),
        ("native.cpp", "-O2 -g -DLIBRARY --target=x86_64-linux-gnu"),
        ("native.cpp", "-O0 -g --target=aarch64-linux-gnu"),
    ],
)
def test_compiler_output(tmp_path, name, flags):
    driver = "cc" if name.endswith(".c") else "c++"
    cc(tmp_path, *flags.split(), SOURCES / name, "-S", "-emit-llvm", "-o", "out.ll", driver=driver)
    assert_unchanged((tmp_path / "out.ll").read_text(encoding="utf-8"))
