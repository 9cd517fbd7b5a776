"""Entry points, constructors, destructors, thread-locals and atomics in linked programs."""

import re
from itertools import permutations

import pytest
from linking import c, exported, functions, imported, ir, run, run_wasm, status, symbols, zig

from pnacl_build.link.linker import link
from pnacl_build.support.errors import PNaClError

ORDERED = """
    #include <stdio.h>
    #include <stdlib.h>
    #define AT(kind, priority) \\
        __attribute__((kind(priority))) static void kind##priority(void) { puts(#kind #priority); }
    AT(constructor, 300) AT(constructor, 101) AT(destructor, 101) AT(destructor, 300)
    static void handler(void) { puts("handler"); }
    int main(int count, char **words) {
        puts("main");
        REGISTER;
        if (count > 1) exit(3);
        return 4;
    }
"""


@pytest.mark.parametrize("libc", [False, True])
@pytest.mark.parametrize("register", ["", "atexit(handler)"])
def test_constructors_and_destructors_run_in_the_native_order(register, libc):
    source = ORDERED.replace("REGISTER", register)
    program, native = link([c(source)], libc=libc), zig("a.c", source, "-O1")
    assert run(program) == run_wasm(native)
    assert run(program, "exit") == run_wasm(native, "exit")
    assert libc or ("@atexit" in imported(program)) == bool(register)


def test_priorities_order_constructors_across_modules():
    step = (
        "extern int n; __attribute__((constructor({}))) static void f(void) {{ n = n * 4 + {}; }}"
    )
    steps = [c(step.format(*each)) for each in ((500, 2), (200, 1), (500, 3))]
    assert status(*steps, c("int n; int main(void) { return n; }")) == (1 * 4 + 2) * 4 + 3


def test_a_constructor_that_several_modules_share_runs_once():
    shared = ir("""
        @n = linkonce_odr global i32 0
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
            [{ i32, ptr, ptr } { i32 65535, ptr @count, ptr null }]
        define linkonce_odr void @count() {
          %old = load i32, ptr @n
          %new = add i32 %old, 1
          store i32 %new, ptr @n
          ret void
        }""")
    assert status(shared, shared, c("extern int n; int main(void) { return n; }")) == 1


def test_a_recursive_main_does_not_run_constructors_or_destructors_again():
    source = """
        void _Exit(int); volatile int n, depth;
        __attribute__((constructor)) static void first(void) { n += 1; }
        __attribute__((destructor)) static void last(void) { _Exit(n); }
        int main(void) { if (depth++ < 3) main(); n += 10; return 0; }"""
    assert status(c(source, flags=("-O0",))) == 41


def test_exports_run_the_constructors_once_without_an_entry_point():
    module = c("""
        volatile int n; __attribute__((constructor)) static void first(void) { n += 10; }
        int next(void) { return ++n; }
        int other(void) __attribute__((alias("next")));
        __attribute__((export_name("named"))) static int own(void) { return n; }""")
    program = link([module], exports=["next", "other"])
    assert exported(program) == {"@next", "@other", "@own"}
    call = functions(program)
    assert [call("named"), call("next"), call("other")] == [10, 11, 12]


@pytest.mark.parametrize("libc", [False, True])
@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("i32 @main() {\nret i32 7\n}", 7),
        ("i32 @__main_void() {\nret i32 7\n}", 7),
        ("i32 @__original_main() {\nret i32 7\n}", 7),
        ("void @main() {\nret void\n}", 0),
        ("i32 @main(i32 %n) {\nret i32 %n\n}", 3),
        ("i32 @main(i32 %n, ptr %v) {\nret i32 %n\n}", 3),
        ("i32 @__main_argc_argv(i32 %n, ptr %v) {\nret i32 %n\n}", 3),
        (
            "i32 @main(i32 %n, ptr %v, ptr %e) {\n%p = load ptr, ptr %e\n%c = load i8, ptr %p\n"
            "%r = zext i8 %c to i32\nret i32 %r\n}",
            ord("C"),
        ),
    ],
)
def test_each_spelling_of_main(definition, expected, libc):
    program = link([ir(f"define {definition}")], libc=libc)
    assert exported(program) == {"@_start" if libc else "@main"}
    assert run(program, "one", "two")[0] == expected


@pytest.mark.parametrize("libc", [False, True])
@pytest.mark.parametrize(("defined", "called"), [*permutations(["main", "__main_argc_argv"])])
def test_main_may_be_called_under_its_other_spelling(defined, called, libc):
    main = ir(f"""
        declare i32 @again()
        define i32 @{defined}(i32 %n, ptr %v) {{
          switch i32 %n, label %done [i32 1, label %first]
        first:
          %r = call i32 @again()
          ret i32 %r
        done:
          ret i32 %n
        }}""")
    again = ir(f"""
        declare i32 @{called}(i32, ptr)
        define i32 @again() {{
          %r = call i32 @{called}(i32 7, ptr null)
          ret i32 %r
        }}""")
    assert status(main, again, libc=libc) == 7


def test_a_static_function_may_have_the_name_of_a_reactors_entry_point():
    module = c(
        "static int _initialize(void) { return 4; } int f(void) { return _initialize(); }",
        flags=("-O0",),
    )
    assert functions(link([module], exports=["f"]))("f") == 4


def test_start_and_a_named_entry_point():
    module = c("""
        void _Exit(int); volatile int n;
        __attribute__((constructor)) static void first(void) { n = 5; }
        void _start(void) { _Exit(n); }
        int begin(int x) { return x * n; }""")
    assert status(module) == 5
    program = link([module], entry="begin")
    assert exported(program) == {"@begin"}
    assert functions(program)("begin", 3) == 15


@pytest.mark.parametrize("single_threaded", [False, True])
def test_thread_locals_keep_their_values_and_alignments(single_threaded):
    provider = c("""
        int shared = 7; _Thread_local char tag = 1; _Thread_local int *pointer = &shared;
        _Thread_local _Alignas(64) long long zeros[3];""")
    user = c("""
        #include <errno.h>
        #include <stdlib.h>
        extern _Thread_local char tag; extern _Thread_local int *pointer;
        extern _Thread_local long long zeros[]; static _Thread_local volatile short own = 20;
        int main(void) {
            volatile unsigned long address = (unsigned long)zeros;
            strtol("99999999999999999999", 0, 10);
            return tag + *pointer + zeros[2] + own + address % 64 + 50 * (errno == ERANGE);
        }""")
    program = link([user, provider], single_threaded=single_threaded)
    assert re.findall(r"(@\S+) = .*thread_local", program) == ["@errno"]
    assert ("@llvm.nacl.read.tp" in program) != single_threaded
    assert run(program)[0] == 78


def test_a_thread_local_cannot_be_exported():
    with pytest.raises(PNaClError, match="thread-local @n"):
        link([ir("@n = thread_local global i32 1")], exports=["n"])


@pytest.mark.parametrize("int_bits", [32, 64])
def test_single_threaded_atomics_give_the_same_values(int_bits):
    source = """
        #include <stdio.h>
        #define S __ATOMIC_SEQ_CST
        #define SHOW(value) printf("%lld ", (long long)(value))
        #define TRY(T) { static T v = 100; T seen = 1; \\
            SHOW(__atomic_fetch_add(&v, 200, S)); SHOW(__atomic_fetch_sub(&v, 7, S)); \\
            SHOW(__atomic_fetch_or(&v, 66, S)); SHOW(__atomic_fetch_and(&v, 126, S)); \\
            SHOW(__atomic_fetch_xor(&v, 5, S)); SHOW(__atomic_fetch_nand(&v, 9, S)); \\
            SHOW(__atomic_exchange_n(&v, 42, S)); __atomic_thread_fence(S); \\
            SHOW(__atomic_compare_exchange_n(&v, &seen, 8, 0, S, S)); SHOW(seen); SHOW(v); \\
            SHOW(__atomic_compare_exchange_n(&v, &seen, 9, 0, S, S)); SHOW(v); \\
            __atomic_store_n(&v, -3, S); SHOW(__atomic_load_n(&v, S)); }
        int main(void) { TRY(signed char) TRY(short) TRY(int) TRY(long long) }"""
    module = c(source, "a.c", int_bits, ("-O0",))
    program = link([module], single_threaded=True, libc=True)
    assert b"@llvm.nacl.atomic.rmw" in module[1]
    assert "llvm.nacl" not in program
    assert run(program) == run_wasm(zig("a.c", source, "-O1"))


def test_single_threaded_volatile_accesses_happen_once_each_and_in_order():
    module = c("void f(volatile int *p) { *p = 1; *p = 2; (void)*p; (void)*p; *p = 3; }")
    body = symbols(link([module], exports=["f"], single_threaded=True))["@f"].body
    assert re.findall(r"store i32 \d|load", body) == [
        *("store i32 1", "store i32 2", "load", "load", "store i32 3")
    ]


@pytest.mark.parametrize(
    "rest",
    [
        "int atexit(void (*)(void)); void _start(void) { atexit(nothing); }",
        "int atexit(void (*handler)(void)) { return 0; } int main(void) { return 0; }",
    ],
)
def test_destructors_do_not_rely_on_exit_handlers_that_would_never_run(rest):
    destructor = """
        void _Exit(int); void nothing(void) {}
        __attribute__((destructor)) static void last(void) { _Exit(9); }"""
    assert status(c(destructor + rest)) == 9


@pytest.mark.parametrize("libc", [False, True])
def test_thread_local_objects_are_destroyed_first_and_newest_first(libc):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        struct Named { const char *name; ~Named() { printf("%s ", name); } };
        Named global{"global"}; thread_local Named older{"older"};
        int main(int count, char **words) {
            printf("%c ", *older.name);
            static Named local{"static"}; thread_local Named newer{"newer"};
            if (count > 1) exit(3);
        }"""
    program, order = link([c(source, "a.cpp")], libc=libc), "o newer older static global "
    assert (run(program), run(program, "exit")) == ((0, order), (3, order))
