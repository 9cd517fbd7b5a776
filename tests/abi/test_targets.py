"""Sources for other 32-bit targets keep their layouts and their variadic conventions."""

import re

import pytest
from places import DATA
from wasm_programs import Source, execute, translated

from pnacl_build import PNaClError, simplify

CONVENTIONS = (DATA / "languages" / "conventions.c").read_text(encoding="utf-8")


def as_webassembly(program):
    """Stable code has no target. One that imports nothing can run anywhere."""
    note = '; pnacl source-triple "wasm32-unknown-wasi"'
    return translated(re.sub(r"; pnacl source-triple .*", note, program))


@pytest.mark.parametrize(
    ("flags", "int_bits"),
    [
        ("--target=wasm32-wasi -O0", 32),
        ("--target=wasm32-wasi -O2 -msimd128", 64),
        ("--target=x86-linux-gnu -O1 -mlong-double-64", 32),
        ("--target=x86-linux-gnu -O0 -mlong-double-128", 64),
        ("--target=x86-freestanding -O1 -mlong-double-64", 32),
        ("--target=wasm32-emscripten -O1", 32),
        ("--target=arm-freestanding -mabi=apcs-gnu -O1", 32),
        ("--target=arm-linux-gnueabihf -O1", 32),
        ("--target=thumb-freestanding-eabi -O0", 64),
        ("--target=riscv32-linux-gnu -O1", 32),
        ("--target=riscv32-freestanding -mcpu=generic_rv32-i+e -O0", 64),
    ],
)
def test_every_type_is_passed_as_the_compiler_reads_it(tmp_path, flags, int_bits):
    flags = [*flags.split(), "-fno-stack-protector"]
    lines = re.findall(r"@line_(\d+)\(", Source(tmp_path, CONVENTIONS, *flags).ir())
    assert len(lines) >= 39
    checks = "".join(f"if (!line_{line}()) return {line} - 50;" for line in lines)
    source = Source(tmp_path, f"{CONVENTIONS} int main(void) {{ {checks} return 0; }}", *flags)
    status = execute(as_webassembly(source.program(int_bits, entry="main")), tmp_path).status
    assert status == 0, CONVENTIONS.splitlines()[status + 49]


def test_the_va_arg_instruction_reads_a_struct_from_pnacl_sources(tmp_path):
    text = """target triple = "le32-unknown-nacl"
    @pair = global { i32, i32 } { i32 3, i32 4 }, align 16
    define i32 @second(...) {
      %list = alloca [4 x i32]
      call void @llvm.va_start(ptr %list)
      %skipped = va_arg ptr %list, i32
      %pair = va_arg ptr %list, { i32, i32 }
      %member = extractvalue { i32, i32 } %pair, 1
      ret i32 %member
    }
    define i32 @main() {
      %r = call i32 (...) @second(i32 1, ptr byval({ i32, i32 }) align 16 @pair)
      ret i32 %r
    }"""
    program = Source(tmp_path, text, name="source.ll").program()
    assert execute(as_webassembly(program), tmp_path).status == 4


def test_an_unknown_variadic_convention_is_refused(tmp_path):
    text = "int g(int, ...); int f(void) { return g(1, 2.0); }"
    with pytest.raises(PNaClError, match="variadic convention of mipsel"):
        Source(tmp_path, text, "--target=mipsel-linux-gnueabi").module()


@pytest.mark.parametrize(
    ("target", "statements", "expected"),
    [
        ("x86", 'register int x asm("esi") = 42; asm("" : "+r"(x)); return x;', 42),
        ("arm", 'register int x asm("r4") = 42; asm("" : "+r"(x)); return x;', 42),
        ("x86", 'int x, y; asm("" : "=a"(x), "=c"(y) : "c"(5), "a"(40)); return x - y;', 35),
        ("x86", 'long long x; asm("" : "=A"(x) : "A"(7LL << 32)); return x >> 32;', 7),
        ("x86", 'static char s[] = {1, 2}; asm("" : "=rm"(*s) : "0"(9)); return *s * s[1];', 18),
    ],
)
def test_empty_assembly_passes_values_on(tmp_path, target, statements, expected):
    text = f"int main(void) {{ {statements} }}"
    program = Source(tmp_path, text, f"--target={target}-freestanding", "-O1").program()
    assert execute(as_webassembly(program), tmp_path).status == expected


def test_assembly_that_reads_a_register_is_refused(tmp_path):
    text = 'int f(void) { register int top asm("esp"); asm("" : "=r"(top)); return top; }'
    with pytest.raises(PNaClError, match=r"reads the register \{esp\}"):
        Source(tmp_path, text, "--target=x86-freestanding", "-O1").module()


def test_64_bit_pointers_get_both_ways_out():
    text = 'target triple = "x86_64-linux-gnu"\n@p = global ptr null'
    with pytest.raises(
        PNaClError, match=r"64-bit pointers.*--target=wasm32-wasi.*--profile scalar"
    ):
        simplify(text)
    assert "@p = global ptr null" in simplify(text, profile="scalar")


def test_big_endian_is_refused(goal):
    with pytest.raises(PNaClError, match="big-endian"):
        simplify('target datalayout = "E-p:32:32"\n@x = global i32 1', **goal)
