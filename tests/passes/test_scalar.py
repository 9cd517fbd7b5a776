"""The scalar profile and single passes write ordinary IR, for any little-endian target."""

import platform
import re
import shutil
import subprocess
import sys
from functools import cache

import pytest
from places import DATA
from wasm_programs import zig

from pnacl_build import simplify
from pnacl_build.frontend.llvm import canonical

SOURCE = DATA / "languages" / "native.cpp"
HOST = platform.machine()
CHOICES = [
    {"profile": "scalar"},
    {"profile": "scalar", "int_bits": 64},
    *({"passes": [name]} for name in ("overflow", "structs", "integers", "addresses")),
]
WIDE_ARITHMETIC = r"\b(?:add|sub|mul|[su]div|[su]rem|icmp|phi) (?:[a-z]+ )*i(?:64|128)\b"

on_linux = pytest.mark.skipif(
    sys.platform != "linux" or HOST not in ("x86_64", "aarch64") or not shutil.which("c++"),
    reason="needs a C++ runtime for Linux on x86-64 or AArch64",
)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")

    @cache
    def compile(machine, flags):
        target = [f"--target={machine}-linux-gnu", "-fno-sanitize=all", "-g"]
        zig(folder, "c++", *target, *flags.split(), SOURCE, "-S", "-emit-llvm", "-o", "out.ll")
        return (folder / "out.ll").read_text(encoding="utf-8")

    return compile


def built(folder, library, main):
    for name, text in (("library", library), ("main", main)):
        (folder / f"{name}.ll").write_text(text, encoding="utf-8")
        # On AArch64, GlobalISel loses the arguments that a landing pad uses.
        flags = [f"--target={HOST}-linux-gnu", "-w", "-O0", "-g", "-fno-global-isel"]
        zig(folder, "cc", *flags, "-c", f"{name}.ll", "-o", f"{name}.o")
    subprocess.run(["c++", "library.o", "main.o", "-o", "program"], cwd=folder, check=True)
    return folder / "program"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_what_is_not_lowered_is_kept(compiled, machine):
    before = canonical(compiled(machine, "-O2 -DLIBRARY"))
    after = canonical(simplify(before, profile="scalar"))
    assert re.search(WIDE_ARITHMETIC, before) and "with.overflow" in before
    assert not re.search(WIDE_ARITHMETIC, after) and "with.overflow" not in after
    for kept in (r"define [^#]*", r"target .*", r' asm [^"]*"[^"]*"', r"landingpad|resume|invoke"):
        found = [re.sub(r" %\w+", "", item) for item in re.findall(kept, before)]
        assert found
        assert set(found) <= {re.sub(r" %\w+", "", item) for item in re.findall(kept, after)}
    located = r"DILocation\(line: (\d+)"
    assert len(set(re.findall(located, before)) - set(re.findall(located, after))) == 0


@pytest.mark.parametrize("options", [*CHOICES, {"passes": ["intrinsics"]}], ids=str)
def test_scalable_vectors_are_kept(options):
    text = """target triple = "aarch64-linux-gnu"
    %pair = type { <vscale x 2 x i64>, <vscale x 2 x i64> }
    define i64 @f(ptr %p, ptr %q) {
      %pair = load %pair, ptr %p
      store %pair %pair, ptr %q
      %v = extractvalue %pair %pair, 1
      %both = call { <vscale x 2 x i64>, <vscale x 2 x i1> } @llvm.umul.with.overflow(
          <vscale x 2 x i64> %v, <vscale x 2 x i64> %v)
      %square = extractvalue { <vscale x 2 x i64>, <vscale x 2 x i1> } %both, 0
      %sum = call i64 @llvm.vector.reduce.add(<vscale x 2 x i64> %square)
      ret i64 %sum
    }"""
    written = simplify(text, **options)
    for kept in ("store %pair %pair", "@llvm.umul.with.overflow", "@llvm.vector.reduce.add"):
        assert kept in written


def test_a_helper_is_compiled_for_the_processor_of_its_caller():
    function = """define double @{0}(i128 %x) "target-features"="+{0}" {{
      %y = sitofp i128 %x to double
      ret double %y
    }}"""
    text = 'target triple = "riscv64"' + function.format("m") + function.format("d")
    written = simplify(text, profile="scalar", int_bits=64)
    for features in "md":
        helper = re.search(rf"(?s)@{features}\(.*?call double (@[\w.]+)", written)[1]
        assert re.search(rf'define .*{helper}\(.*"target-features"="\+{features}"', written)


def test_a_stack_slot_is_in_the_targets_address_space():
    text = """target triple = "amdgcn-amd-amdhsa"
    target datalayout = "e-p:64:64-p5:32:32-i64:64-A5"
    define i64 @f(double %x) {
      %bits = bitcast double %x to i64
      ret i64 %bits
    }"""
    assert "align 8, addrspace(5)" in simplify(text, profile="scalar")


@on_linux
@pytest.mark.parametrize("options", CHOICES, ids=str)
def test_lowered_and_unlowered_objects_work_together(tmp_path, compiled, options):
    library, main = compiled(HOST, "-O2 -DLIBRARY"), compiled(HOST, "-O0")
    expected = subprocess.check_output(built(tmp_path, library, main))
    assert expected.count(b"left ") == 5
    for halves in ((simplify(library, **options), main), (library, simplify(main, **options))):
        assert subprocess.check_output(built(tmp_path, *halves)) == expected


@on_linux
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_debugger_stops_at_a_source_line(tmp_path, compiled):
    library = simplify(compiled(HOST, "-O0 -DLIBRARY"), profile="scalar")
    program = built(tmp_path, library, compiled(HOST, "-O0"))
    line = SOURCE.read_text(encoding="utf-8").partition("debugger stops")[0].count("\n") + 1
    steps = [f"break native.cpp:{line}", "run", "print product"]
    command = ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), program]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    assert "the debugger stops here" in shown
    assert f"$1 = {7 * 0x123456789AB}" in shown
