"""The example back ends, as a second oracle: they share nothing with LLVM's code generator."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from places import ROOT
from wasm_programs import Source, execute, translated

import pnacl_build
from pnacl_build.backend.dump import to_json

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

BACK_END = ROOT / "examples" / "backend" / "to_python.py"

GREETING = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
    long long *big = malloc(1 << 20);
    big[99999] = strtoll(argv[1], 0, 10) * 1000003;
    printf("%lld %f %s\n", big[99999], sin(argc), strdup(argv[2]));
    return 5;
}
"""

SEEK = r"""
#include <stdio.h>
int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "r");
    fseeko(file, -3, SEEK_END);
    int digit = getc(file);
    fseeko(file, 5000000000, SEEK_SET);
    printf("%c %lld\n", digit, ftello(file));
    return 3;
}
"""

# Each instruction at its edges. Nothing here is undefined, so every back end must agree.
OPERATIONS = r"""
#include <stdatomic.h>
#include <stdio.h>
typedef unsigned long long u64;
static u64 hash;
static void mix(u64 x) { hash = (hash ^ x) * 0x9e3779b97f4a7c15 + (hash >> 29); }
static void real(double x) { union { double d; u64 u; } v = {x}; mix(x != x ? 1 : v.u); }
static void show(const char *name) { printf("%s %llx\n", name, hash); }
static volatile long long integers[] = {
    0, 1, -1, -7, 128, 0x7fff, 1LL << 31, -(1LL << 40), 0x4000004000000001, -0x4000004000000001};
static volatile double reals[] = {0., -0., 1.5, -2.75, 3e38, 1e-44, 1e300, 1. / 0, 0. / 0};
#define PAIRS(T, list) \
    for (int i = 0; i < sizeof list / 8; i++) for (int j = 0; j < sizeof list / 8; j++) \
        for (T a = list[i], b = list[j], once = 1; once; once = 0)
#define COMPARE(a, b) mix((a < b) | (a <= b) << 1 | (a > b) << 2 | (a >= b) << 3 | (a == b) << 4)
#define INTEGER(T) PAIRS(T, integers) { \
    unsigned T x = a, y = b; int n = y % (8 * sizeof a); \
    mix(x + 0u + y); mix(x + 0u - y); mix(x * 1u * y); mix(x & y); mix(x | y); mix(x ^ y); \
    mix((x + 0u) << n); mix(x >> n); mix(a >> n); COMPARE(a, b); COMPARE(x, y); \
    if (b && b != -1) { mix(a / b); mix(a % b); mix(x / y); mix(x % y); } \
    real((float)a); real((float)x); real(a); real(x); \
    if (x) mix(__builtin_clzll(x) + 64 * __builtin_ctzll(x) + __builtin_popcountll(x)); \
    mix(__builtin_bswap64(x) + __builtin_bswap16(x)); } show(#T);
#define REAL(T) PAIRS(T, reals) { \
    real(a + b); real(a - b); real(a * b); real(a / b); real(-a); real(__builtin_fabs(a)); \
    real(__builtin_sqrt(a)); real(__builtin_fmod(a, 1e30)); COMPARE(a, b); \
    mix(__builtin_isunordered(a, b) + 2 * __builtin_islessgreater(a, b) + 4 * !(a < b)); \
    if (a > -9 && a < 9) mix((int)a + (long long)a + (unsigned)(a * a)); } show(#T);
static _Thread_local int mine = 3;
int main(void) {
    INTEGER(short) INTEGER(int) INTEGER(long long) REAL(float) REAL(double)
    static _Atomic unsigned char shared = 250;
    unsigned char seen = shared += 9;
    mix(atomic_compare_exchange_strong(&shared, &seen, 40)); shared -= 41; shared ^= ++mine;
    mix(shared); show("atomic");
}
"""


def compile_to_python(folder, program):
    (folder / "app.pnacl.ll").write_text(program, encoding="utf-8")
    command = [sys.executable, BACK_END, "app.pnacl.ll", "app.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def run_in_python(folder, program, *arguments):
    compiled = compile_to_python(folder, program)
    assert compiled.returncode == 0, compiled.stderr
    # -S and -I: the script needs nothing but Python.
    command = [sys.executable, "-S", "-I", "app.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout


def test_printf_malloc_and_sin_print_the_same_everywhere(tmp_path):
    source, arguments = Source(tmp_path, GREETING), ("-123456789012", "word")
    program = source.program(libc=True, single_threaded=True)
    expected = (5, "-123457159382367036 0.141120 word\n")
    assert execute(source.unlowered(), tmp_path, *arguments) == expected
    assert execute(translated(program), tmp_path, *arguments) == expected
    assert run_in_python(tmp_path, program, *arguments) == expected


@pytest.mark.parametrize("int_bits", [32, 64])
def test_every_instruction_agrees_with_the_unlowered_build(tmp_path, int_bits):
    source = Source(tmp_path, OPERATIONS)
    expected = execute(source.unlowered(), tmp_path)
    assert expected.output.count("\n") == 6
    assert run_in_python(tmp_path, source.program(int_bits, libc=True)) == expected


def test_a_trap_stops_the_script(tmp_path):
    program = Source(tmp_path, "int main(void) { __builtin_trap(); }").program(libc=True)
    assert run_in_python(tmp_path, program) == (134, "")


def test_an_open_program_is_refused(tmp_path):
    source = Source(tmp_path, '#include <stdio.h>\nint main(void) { puts("open"); }')
    compiled = compile_to_python(tmp_path, source.program())
    assert compiled.returncode == 1
    assert "imports puts" in compiled.stderr


def test_the_sample_program_prints_the_same(tmp_path):
    project = tmp_path / "sample"
    shutil.copytree(ROOT / "sample_project", project, ignore=shutil.ignore_patterns("build", ".*"))
    subprocess.run([sys.executable, "-m", "SCons", "-s", "libc=1"], cwd=project, check=True)
    expected = execute((project / "build" / "ledger.wasm").read_bytes(), tmp_path)
    assert expected.status == 0
    assert expected.output
    program = (project / "build" / "ledger.pnacl.ll").read_text(encoding="utf-8")
    # The last line counts libc's calls too. Both systems write one buffer at a time.
    assert run_in_python(tmp_path, program) == (0, expected.output)


@needs_node
def test_the_examples_in_the_docs(tmp_path):
    (tmp_path / "hello.c").write_text('#include <stdio.h>\nint main() { printf("hi %.1f", 2.); }')
    (tmp_path / "data").mkdir()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    python = shlex.quote(sys.executable)
    programs = {"pnacl-build": f"{python} -m pnacl_build", "python": python, "node": "node"}
    printed = []
    for page in ("backends.md", "translate.md"):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            for line in (
                code.splitlines() if language == "sh" else [f"python -c {shlex.quote(code)}"]
            ):
                name, _, rest = line.partition(" ")
                command = f"{programs[name]} {rest}"
                printed.append(
                    subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
                )
    in_python, in_javascript, calls, wasm = filter(None, printed)
    assert in_python == in_javascript == wasm == "hi 2.0"
    assert calls.startswith("_start calls ")
    hello = pnacl_build.load(tmp_path / "app.pnacl.ll", structure=True).functions.values()
    assert max(len(f.parameters + f.structured.variables) for f in hello if f.blocks) <= 100


@needs_node
def test_javascript_reads_a_file_and_passes_wide_arguments(tmp_path):
    (tmp_path / "input").write_text("0123456789")
    (tmp_path / "app.ll").write_text(Source(tmp_path, SEEK).program(libc=True))
    module = pnacl_build.load(tmp_path / "app.ll", structure=True, image=4096)
    compiler = ["node", ROOT / "examples" / "backend_js" / "to_js.js"]
    (tmp_path / "app.js").write_text(
        subprocess.check_output(compiler, input=to_json(module), text=True)
    )
    done = subprocess.run(["node", "app.js", "input"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, "7 5000000000\n", "")
