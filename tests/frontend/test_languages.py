"""C++, Zig, Rust and each installed clang: a lowered program does what it does unlowered."""

import shutil
import subprocess
from pathlib import Path

import pytest
from places import DATA
from wasm_programs import Source, cc, execute, translated, zig

import pnacl_build

SOURCES = DATA / "languages"


def lowered(modules, int_bits=32):
    stable = [pnacl_build.simplify(module.read_bytes(), int_bits=int_bits) for module in modules]
    return translated(pnacl_build.link_modules(stable))


def agreed(folder, *modules, int_bits=32):
    """What `plain.wasm` does, which the lowered modules must do too."""
    expected = execute((folder / "plain.wasm").read_bytes(), folder)
    assert execute(lowered([folder / name for name in modules], int_bits), folder) == expected
    return expected


@pytest.mark.parametrize(("flags", "int_bits"), [("-O0", 32), ("-O2 -g", 32), ("-O3", 64)])
def test_cxx(tmp_path, flags, int_bits):
    for name in ("main", "shapes"):
        arguments = [*flags.split(), "-fno-exceptions", SOURCES / f"{name}.cpp"]
        cc(tmp_path, *arguments, "-S", "-emit-llvm", "-o", f"{name}.ll", driver="c++")
        cc(tmp_path, *arguments, "-c", "-o", f"{name}.o", driver="c++")
    zig(tmp_path, "c++", "--target=wasm32-wasi", "-O2", "main.o", "shapes.o", "-o", "plain.wasm")
    status, output = agreed(tmp_path, "main.ll", "shapes.ll", int_bits=int_bits)
    assert status == 5
    assert output.count("guarded once") == 1
    assert "square 27000000000000 -6 square of 3000000\n" in output
    assert "one template: 1 " in output
    assert output.endswith("~global\n~initialised early, destroyed late\n")


@pytest.mark.parametrize(
    ("mode", "form", "int_bits"),
    [("Debug", "ir", 64), ("ReleaseSafe", "bc", 32), ("ReleaseFast", "ir", 32)],
)
def test_zig(tmp_path, mode, form, int_bits):
    outputs = [f"-femit-llvm-{form}=tour", "-femit-bin=plain.wasm", "-fstrip"]
    zig(tmp_path, "build-exe", SOURCES / "tour.zig", "-target", "wasm32-wasi", "-O", mode, *outputs)
    status, output = agreed(tmp_path, "tour", int_bits=int_bits)
    assert status == 0
    assert f"\n{0xFEDCBA9876543211**7}\n{299**2 << 70} null\nSUCCESS true\n" in output


def has_wasm_rust():
    if not shutil.which("rustc"):
        return False
    query = ["rustc", "--target=wasm32-unknown-unknown", "--print=target-libdir"]
    folder = subprocess.run(query, capture_output=True, text=True).stdout.strip()
    return bool(folder) and Path(folder).is_dir()


@pytest.mark.parametrize(
    ("level", "status", "last"), [(0, 101, "panic: attempt to add with overflow"), (3, 0, "0")]
)
def test_rust(tmp_path, level, status, last):
    if not has_wasm_rust():
        pytest.skip("needs rustc with the target wasm32-unknown-unknown")
    flags = (
        f"--edition=2021 --target=wasm32-unknown-unknown -Copt-level={level} -Clto -Cpanic=abort"
    )
    outputs = "--emit=llvm-ir=tour.ll,link=plain.wasm"
    subprocess.run(
        ["rustc", *flags.split(), outputs, SOURCES / "tour.rs"], cwd=tmp_path, check=True
    )
    outcome = agreed(tmp_path, "tour.ll")
    assert f"Some({12345 << 100})" in outcome.output
    assert (outcome.status, outcome.output.splitlines()[-1]) == (status, last)


FLAGS = ["-O0 -g -ftrapv -fstack-protector-all", "-O1", "-O3 -msimd128 -ffast-math"]


@pytest.mark.parametrize("flags", FLAGS)
def test_compiler_flags(tmp_path, flags):
    source = Source(tmp_path, (SOURCES / "flags.c").read_text(encoding="utf-8"), *flags.split())
    assert source.agreed().output.endswith(
        f" abcdefgh 8.75\n2 {5 * 64 * 67 // 3:x} {2**65 // 3:x}\n"
    )


@pytest.mark.parametrize("flags", FLAGS[::2])
@pytest.mark.parametrize("clang", ["clang-14", "clang-16", "clang-19"])
def test_older_clang(tmp_path, clang, flags):
    if not shutil.which(clang):
        pytest.skip(f"needs {clang}")
    command = [clang, "--target=wasm32-wasi", "-w", *flags.split(), SOURCES / "flags.c"]
    for output in ("-S -emit-llvm -o flags.ll", "-c -emit-llvm -o flags.bc", "-c -o flags.o"):
        subprocess.run([*command, *output.split()], cwd=tmp_path, check=True)
    zig(tmp_path, "cc", "--target=wasm32-wasi", "-O2", "flags.o", "-o", "plain.wasm")
    assert "abcdefgh" in agreed(tmp_path, "flags.ll").output
    assert "abcdefgh" in agreed(tmp_path, "flags.bc").output
