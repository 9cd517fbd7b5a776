"""Programs go from source through the stable form, and behave as they do without it."""

import pytest
from wasm_programs import WASM32, Source, execute, translated, zig

import pnacl_build
from pnacl_build.link.linker import link

pytestmark = pytest.mark.usefixtures("object_size")
both_limits = pytest.mark.parametrize("int_bits", [32, 64])
both_levels = pytest.mark.parametrize("level", ["-O0", "-O2"])

LIBC_CALLS = r"""
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int descending(const void *a, const void *b) {
    long long x = *(const long long *)a, y = *(const long long *)b;
    return (x < y) - (x > y);
}
int main(int argc, char **argv) {
    long long n = strtoll(argv[1], 0, 0), values[] = {n, -n, 3, n * 2};
    printf("%lld %f %d %llx\n", n, n / 8.0, argc, llabs(-n));
    errno = 0;
    strtoll(argv[2], 0, 10);
    printf("range %d\n", errno == ERANGE);
    ldiv_t small = ldiv(argc + 44, 7);
    lldiv_t large = lldiv(n, 1000);
    printf("%ld %ld %lld %lld %lld\n", small.quot, small.rem, large.quot, large.rem,
           llround(n / 3.));
    qsort(values, 4, sizeof *values, descending);
    printf("%lld %lld\n", values[0], values[3]);
    printf("at %lld\n", (long long)lseek(open("data", O_CREAT | O_RDWR), n, SEEK_SET));
    return 7;
}
"""


@both_limits
def test_calls_of_libc_are_adapted(tmp_path, int_bits):
    outcome = Source(tmp_path, LIBC_CALLS).agreed("0x123456789", "9" * 30, int_bits=int_bits)
    assert outcome.status == 7
    assert outcome.output.startswith("4886718345 610839793.125000 3 123456789\nrange 1\n")
    assert outcome.output.endswith("at 4886718345\n")


def test_a_closed_program_needs_only_the_system(tmp_path):
    source = Source(tmp_path, LIBC_CALLS)
    assert source.agreed("0x123456789", "9" * 30, libc=True).status == 7


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        ("int main(void)", 'puts("none"); return 3;', (3, "none\n")),
        ("int main()", 'puts("empty");', (0, "empty\n")),
        ("int main(int c, char **v)", "puts(v[1]); return c;", (2, "first\n")),
        ("int main(int c, char **v, char **e)", "puts(e[0]); return c;", (2, "COLOUR=teal\n")),
        ("void main(void)", 'puts("void");', (0, "void\n")),
    ],
)
def test_every_spelling_of_main(tmp_path, head, body, expected):
    source = Source(tmp_path, f"#include <stdio.h>\n{head} {{ {body} }}")
    assert execute(source.lowered(), tmp_path, "first") == expected


def test_another_entry_point_runs_like_main(tmp_path):
    source = Source(tmp_path, '#include <stdio.h>\nint begin(void) { puts("begun"); return 4; }')
    assert execute(source.lowered(entry="begin"), tmp_path) == (4, "begun\n")


@both_limits
def test_long_double(tmp_path, int_bits):
    text = r"""
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
        long double x = strtold(argv[1], 0), y = x * x / 3 - argc;
        printf("%a %lld %d %a\n", (double)y, (long long)(y * 1e9L), x < y, (double)fmodl(y, x));
        printf("%a\n", (double)(x - (double)x));
    }
    """
    assert " 4879967" in Source(tmp_path, text).agreed("12.345", int_bits=int_bits).output


def test_half_arithmetic(tmp_path):
    text = """
    define i32 @__main_argc_argv(i32 %argc, ptr %argv) {
      %n = sitofp i32 %argc to half
      %third = fdiv half %n, 3.0
      %scaled = fmul half %third, 200.0
      %wide = fpext half %scaled to double
      %status = fptosi double %wide to i32
      ret i32 %status
    }
    """
    assert Source(tmp_path, WASM32 + text, name="half.ll").agreed().status == 66


def test_half_as_storage(tmp_path):
    text = "int main(int c, char **v) { volatile __fp16 h = 2050.f + c; return (int)h - 2000; }"
    assert Source(tmp_path, text).agreed().status == 52


@both_levels
def test_variable_length_arrays_and_over_aligned_data(tmp_path, level):
    text = r"""
    #include <stdint.h>
    #include <stdio.h>
    char before = 1;
    _Alignas(4096) char page[3] = {1};
    _Alignas(256) _Thread_local int mine = 5;
    __attribute__((noinline)) int past(void *volatile p, int n) { return (uintptr_t)p % n; }
    int main(int argc, char **argv) {
        _Alignas(512) char local[5];
        long total = 0;
        for (int round = 0; round < 20000; round++) {  /* 80 MB unless each array is released */
            volatile int row[1000 + argc];
            row[round % 1000] = round;
            total += row[round % 1000] + past((void *)row, 4);
        }
        printf("%ld %u %u %u %d\n", total, past(page, 4096), past(local, 512), past(&mine, 256),
               mine + before);
    }
    """
    assert Source(tmp_path, text, level).agreed().output == "199990000 0 0 0 6\n"


def test_a_name_like_an_assemblers_label(tmp_path):
    text = """static volatile int n __asm__(".Lcount") = 4;
    __attribute__((noinline)) int next(void) { return ++n; }
    int main(void) { int first = next(); return first + n; }"""
    assert Source(tmp_path, text).agreed().status == 10


def test_the_stack_holds_megabytes(tmp_path):
    text = "int main(int c, char **v) { volatile char a[12 << 20]; a[c] = 9; return a[1]; }"
    assert Source(tmp_path, text).agreed().status == 9


@both_levels
def test_empty_assembly_is_a_barrier(tmp_path, level):
    text = r"""
    #include <stdio.h>
    int main(void) {
        long long wide = 1LL << 40;
        int tied, narrow = 6;
        __asm__ volatile("" ::: "memory");
        __asm__("" : "+r"(wide));
        __asm__("" : "=r"(tied) : "0"(narrow));
        printf("%lld\n", wide + tied);
    }
    """
    assert Source(tmp_path, text, level).agreed().output == f"{2**40 + 6}\n"


@both_levels
def test_unprototyped_calls_of_libc(tmp_path, level):
    text = r"""
    int puts(), printf(const char *, ...), atoi();
    long long atoll(), llabs();
    int (*const later)() = puts;
    int main() {
        puts("one");
        printf("%lld %d\n", llabs(atoll("-5000000000")), atoi("12"));
        return later("two") < 0;
    }
    """
    source = Source(tmp_path, text, level, "-std=gnu89", "-fno-builtin")
    assert source.agreed() == (0, "one\n5000000000 12\ntwo\n")


def test_calls_that_disagree_about_an_import_are_adapted(tmp_path):
    text = r"""
    #include <stdlib.h>
    int toupper();
    int main() {
        int first = toupper('a');
        return toupper('c', 2.5) - first + ((int (*)(const char *, int))atoi)("40", 1);
    }
    """
    source = Source(tmp_path, text, "-O0", "-std=gnu89", "-fno-builtin")
    assert execute(source.lowered(), tmp_path).status == 42  # unlowered, such a call traps


@both_limits
def test_weak_imports_are_null_when_absent(tmp_path, int_bits):
    text = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #define WEAK __attribute__((weak))
    WEAK extern int no_variable;
    WEAK int no_function(void);
    WEAK long long no_wide_function(long long);
    int main(int argc, char **argv) {
        printf("%d %d %d ", !&no_variable, !no_function, !no_wide_function);
        if (no_wide_function) return no_wide_function(1);
        printf("%lld\n", strtoll(argv[1], 0, 0));
    }
    """
    outcome = Source(tmp_path, text).agreed("8000000000", int_bits=int_bits)
    assert outcome.output == "1 1 1 8000000000\n"


def test_an_import_has_one_address(tmp_path):
    text = r"""
    #include <stdio.h>
    #include <stdlib.h>
    long long (*volatile in_data)(const char *) = atoll;
    long long (*elsewhere(void))(const char *);
    int main(void) {
        printf("%d %d %lld\n", in_data == atoll, in_data == elsewhere(), in_data("-7000000000"));
    }
    """
    other = "#include <stdlib.h>\nlong long (*elsewhere(void))(const char *) { return atoll; }"
    sources = [Source(tmp_path, text), Source(tmp_path, other, name="other.c")]
    program = link([(source.path.name, source.module().encode()) for source in sources])
    assert execute(translated(program), tmp_path) == (0, "1 1 -7000000000\n")


def test_the_programs_malloc_replaces_libcs(tmp_path):
    text = r"""
    #include <stdio.h>
    #include <string.h>
    static _Alignas(16) char arena[1 << 16];
    static size_t used;
    void *malloc(size_t n) { used += (n + 15) & ~15; return arena + used - ((n + 15) & ~15); }
    void *calloc(size_t n, size_t each) { return malloc(n * each); }
    void free(void *p) {}
    int main(void) {
        char *copy = strdup("text");
        printf("%s %d\n", copy, copy >= arena && copy < arena + sizeof arena);
    }
    """
    assert Source(tmp_path, text, "-O1", "-fno-builtin").agreed().output == "text 1\n"


def test_atomics_and_thread_locals(tmp_path):
    text = r"""
    #include <stdatomic.h>
    #include <stdio.h>
    _Thread_local long long counter = 1LL << 33;
    #define TRY(T) { \
        static _Atomic T a = 100; T seen = 1; \
        printf("%lld ", (long long)atomic_fetch_add(&a, 20)); atomic_fetch_sub(&a, 3); \
        atomic_fetch_or(&a, 8); atomic_fetch_and(&a, 0x7e); atomic_fetch_xor(&a, 5); \
        printf("%d ", atomic_compare_exchange_strong(&a, &seen, 9)); \
        printf("%d ", atomic_compare_exchange_strong(&a, &seen, seen - 1)); \
        atomic_thread_fence(memory_order_seq_cst); \
        printf("%lld ", (long long)atomic_exchange(&a, 4)); a = a + 1; counter += a; }
    int main(void) { TRY(char) TRY(short) TRY(int) TRY(long long) printf("%lld\n", counter); }
    """
    for int_bits in (32, 64):
        assert (
            Source(tmp_path, text, "-O0").agreed(int_bits=int_bits).output.endswith(" 8589934612\n")
        )


def test_target_intrinsics_keep_their_immediates(tmp_path):
    text = r"""
    #include <stdio.h>
    #include <wasm_simd128.h>
    int main(int argc, char **argv) {
        unsigned before = __builtin_wasm_memory_grow(0, 3);
        v128_t v = wasm_i32x4_make(argc, -2, 70000, -4);
        v128_t mixed = wasm_i32x4_shuffle(v, wasm_i16x8_narrow_i32x4(v, v), 5, 2, 0, 7);
        v128_t back = wasm_i32x4_shuffle(mixed, v, 3, 0, 5, 1);
        printf("%u %x %x %x\n", (unsigned)__builtin_wasm_memory_size(0) - before,
               wasm_i32x4_bitmask(v), wasm_i32x4_extract_lane(mixed, 0), wasm_i8x16_bitmask(back));
    }
    """
    assert Source(tmp_path, text, "-O1", "-msimd128").agreed().output.startswith("3 a fffc7fff ")


def test_libcxx_is_linked_when_needed(tmp_path):
    text = r"""
    #include <cstdio>
    #include <string>
    struct Shape { virtual long long area() = 0; virtual ~Shape() {} };
    struct Square : Shape { long long area() override { return std::stoll("3000000000") * 2; } };
    static std::string greeting = "a string that is too long to be stored inline: ";
    int main() {
        Shape *volatile shape = new Square;
        std::puts((greeting + std::to_string(dynamic_cast<Square *>(shape)->area())).c_str());
        delete shape;
    }
    """
    source = Source(tmp_path, text, "-O2", "-fno-exceptions", name="source.cpp")
    assert source.agreed().output.endswith("inline: 6000000000\n")


def test_zig_brings_its_own_start(tmp_path):
    (tmp_path / "app.zig").write_text(
        r"""
        const wasi = @import("std").os.wasi;
        pub fn main() u8 {
            var now: u64 = 0;
            if (wasi.clock_time_get(.REALTIME, 1 << 33, &now) != .SUCCESS) return 1;
            return if (now > 1 << 60) 42 else 2;
        }
        """
    )
    zig(
        tmp_path,
        "build-exe",
        "app.zig",
        "-target",
        "wasm32-wasi",
        "-OReleaseSmall",
        "-femit-llvm-ir",
    )
    module = pnacl_build.simplify((tmp_path / "app.ll").read_text(encoding="utf-8"))
    lowered = translated(link([("app.ll", module.encode())]))
    unlowered = (tmp_path / "app.wasm").read_bytes()
    assert execute(lowered, tmp_path) == execute(unlowered, tmp_path) == (42, "")


def test_data_may_point_before_a_variable(tmp_path):
    text = "char v[2] = {4, 5}; char *volatile p = v - 1; int main(void) { return p[2]; }"
    assert Source(tmp_path, text).agreed().status == 5
