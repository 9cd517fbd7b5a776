"""Symbol resolution, signatures, and what the linker refuses."""

import itertools
import random
import re
import shutil
import subprocess
import sys

import pytest
from linking import c, exported, functions, imported, ir, run, status, symbols
from places import ROOT
from wasm_programs import TRAP

from pnacl_build.abi.checking.checker import violations
from pnacl_build.link import validation
from pnacl_build.link.linker import link
from pnacl_build.link.resolution.archive import make_archive
from pnacl_build.support.errors import PNaClError

ROUNDS = 400
CALLS_F = "declare i32 @f()\ndefine i32 @main() {\n  %r = call i32 @f()\n  ret i32 %r\n}\n"


def returning(value, linkage="", name="f"):
    return f"define {linkage} i32 @{name}() {{\n  ret i32 {value}\n}}\n"


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ("weak", "", 2),
        ("", "weak", 1),
        ("weak", "weak", 1),
        ("linkonce_odr", "linkonce_odr", 1),
        ("linkonce", "", 2),
        ("internal", "weak", 2),
    ],
)
def test_the_strongest_definition_wins_and_then_the_first(first, second, winner):
    assert status(ir(CALLS_F), ir(returning(1, first)), ir(returning(2, second))) == winner


def test_a_weak_definition_is_replaced_in_its_own_module_too():
    user = c("__attribute__((weak)) int n = 1; int *p = &n; int main(void) { return *p + n; }")
    assert status(user, c("int n[3] = {20, 5, 5};")) == 40


def test_common_variables_merge_into_the_largest_and_give_way_to_a_definition():
    small = ir(
        "@n = common global i32 0, align 64\n"
        "define i32 @main() {\n  %r = load i32, ptr @n\n  ret i32 %r\n}"
    )
    large = ir("@n = common global [9 x i32] zeroinitializer, align 4")
    for modules in itertools.permutations([small, large]):
        merged = symbols(link(modules))["@n"]
        assert (merged.size, merged.align) == (36, 64)
    assert status(small, large, ir("@n = global i32 7")) == 7
    assert status(ir("@n = weak global i32 7"), small) == 0


def test_internal_names_are_kept_apart_from_each_other_and_from_imports():
    own = """
        static int n = {0}; static int abs(int x) {{ return n; }}
        int f{0}(void) {{ const char *text = "{0}"; return abs(0) + *text - '0'; }}"""
    flags = ("-O0", "-fno-builtin")
    main = (
        "int f1(void), f2(void), abs(int); int main(void) { return f1() * 10 + f2() + abs(-50); }"
    )
    assert status(*(c(text, flags=flags) for text in (own.format(1), own.format(2), main))) == 74


def test_unnamed_and_quoted_symbols():
    def module(name, value):
        return ir(
            f"@0 = private global i32 {value}\n"
            '@"a b;\\22\\C3\\A9" = internal global ptr @0\n'
            f'define i32 @"{name}"() {{\n  %p = load ptr, ptr @"a b;\\22\\C3\\A9"\n'
            "  %r = load i32, ptr %p\n  ret i32 %r\n}"
        )

    call = functions(link([module("x, @y", 3), module("z", 4)], exports=["x, @y", "z"]))
    assert (call("x, @y"), call("z")) == (3, 4)


def test_an_alias_has_the_address_of_what_it_names():
    provider = ir(
        "@cells = internal global [3 x i32] [i32 1, i32 20, i32 3]\n"
        "@middle = alias i32, getelementptr (i8, ptr @cells, i32 4)\n"
        "@g = alias i32 (), ptr @f\n" + returning(5)
    )
    user = c("""
        extern int middle[]; int f(void), g(void);
        int *volatile last = middle + 1; int (*volatile one)(void) = f, (*volatile two)(void) = g;
        int main(void) { return middle[0] + *last + g() + 50 * (one == two); }""")
    assert status(user, provider) == 78


def test_an_alias_keeps_its_own_definition_when_the_target_is_replaced():
    provider = ir("@f = alias i32 (), ptr @g\n" + returning(1, "weak", "g"))
    assert status(ir(CALLS_F), provider, ir(returning(2, name="g"))) == 1


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("linkage", ["extern", "static"])
def test_an_alias_reaches_a_replaced_default_from_its_own_module(level, linkage):
    user = f"""
        __attribute__((weak)) long long hook(long long n) {{ return n + 1; }}
        __attribute__((weak)) int level = 10;
        {linkage} long long own_hook(long long) __attribute__((alias("hook")));
        {linkage} int own_level __attribute__((alias("level")));
        int *volatile in_data = &own_level;
        long long (*volatile in_table)(long long) = own_hook;
        int main(void) {{
            return hook(0) + own_hook(0) + in_table(2) + level + own_level + *in_data;
        }}"""
    modules = [c(user, flags=(level,)), c("long long hook(long long n) { return 50; } int level;")]
    if linkage == "static":
        modules.append(c("int own_level = 99, own_hook = 99;"))
    assert (status(modules[0]), status(*modules)) == (35, 74)


@pytest.mark.parametrize(
    "default",
    [
        "__attribute__((weak)) int hook() { return 3; }",
        'static int own() { return 3; } int hook(int, int) __attribute__((weak, alias("own")));',
    ],
)
def test_a_call_is_adapted_to_the_definition_that_wins(default):
    user = c(f"{default} int main(void) {{ return hook(40, 2); }}", flags=("-O0", "-std=gnu11"))
    assert (status(user), status(user, c("int hook(int a, int b) { return a + b; }"))) == (3, 42)


def test_a_replaced_constructor_runs_for_each_module_that_lists_it():
    weak = "int n; __attribute__((weak, constructor)) void init(void) { n++; }"
    strong = "extern int n; __attribute__((constructor)) void init(void) { n += 10; }"
    sources = (weak + "int main(void) { return n; }", strong)
    assert status(*(c(text, flags=("-O0",)) for text in sources)) == 20


def test_a_name_marked_as_literal_is_the_same_symbol():
    user = ir(r"""
        declare i32 @"\01rand"()
        declare i32 @"\01own"()
        define i32 @own() { ret i32 30 }
        define i32 @main() {
          %theirs = call i32 @"\01rand"()
          %ours = call i32 @"\01own"()
          %r = add i32 %theirs, %ours
          ret i32 %r
        }""")
    assert status(user, ir(returning(4, name="rand"))) == 34
    with pytest.raises(PNaClError, match="@f is defined twice"):
        ir(returning(1) + returning(2, name=r'"\01f"'))


def test_an_alias_of_an_inline_function_does_not_follow_a_replacement_that_is_no_copy():
    aliased = returning(1, "weak_odr", "g") + "@f = alias i32 (), ptr @g"
    assert status(ir(CALLS_F), ir(aliased), ir(returning(2, name="g"))) == 1


def test_a_weak_alias_is_replaced():
    weak = ir(
        "@f = weak alias i32 (), ptr @own\n"
        + returning(1, "internal", "own")
        + CALLS_F.partition("\n")[2]
    )
    assert (status(weak), status(weak, ir(returning(2)))) == (1, 2)


def test_only_what_is_reachable_or_marked_used_remains():
    divide = "long long {}(long long a, long long b) {{ return a / b; }}"
    main = c("""
        long long one(long long, long long), two(long long, long long); void absent(void);
        int dead_data = 1; void dead(void) { absent(); }
        __attribute__((used)) static int marked = 1;
        int main(void) { return one(40, 4) + two(9, 3); }""")
    parts = [c(divide.format(name)) for name in ("one", "two")]
    program = link([main, *parts])
    helpers = {ref for ref in symbols(parts[0][1].decode()) if ref.startswith("@pnacl.")}
    remaining = {ref for ref in symbols(program) if not ref.startswith("@llvm.")}
    assert remaining == {"@main", "@one", "@two", "@marked", *helpers}
    assert exported(program) == {"@main"}
    assert run(program)[0] == 13


def test_replacements_of_the_native_runtime_stay_exported():
    program = link([c("""
        #include <string.h>
        static char pool[4096]; static unsigned long used;
        void *malloc(unsigned long n) { used += n; return pool + used - n; }
        void free(void *p) {}
        char *(*volatile copy)(const char *) = strdup;
        int main(void) { return copy("four") == pool ? used : 0; }""")])  # fmt: skip
    assert exported(program) == {"@main", "@malloc", "@free"}
    assert run(program)[0] == 5


@pytest.mark.parametrize("int_bits", [32, 64])
@pytest.mark.parametrize(
    ("declaration", "call", "definition", "expected"),
    [
        ("int f();", "f(4, 5)", "int f(int a, int b) { return a * b; }", 20),
        ("int f();", "f()", "int f(void) { return 3; }", 3),
        ("int f();", "f(4LL, 2.0)", "int f(long long a, double b) { return a * b; }", 8),
        ("int f(int, int);", "f(4, 5)", "int f(int a) { return a; }", 4),
        ("int f(int);", "f(4)", "int f(int a, int b) { return a + b; }", 4),
        ("int f(long long, int);", "f(7, 2)", "int f(int a, long long b) { return a * b; }", 14),
        ("int f(void);", "f()", "long long f(void) { return 9; }", 9),
        ("int f(int, ...);", "f(6, 1)", "int f(int a) { return a; }", 6),
        ("int f(int, ...);", "f(6, 1)", "int f(int a, int b) { return b; }", TRAP),
        ("int f(double);", "f(1.0)", "int f(int a) { return a; }", TRAP),
        (
            "int f(int, int);",
            "f(1, 11)",
            "int f(int n, ...) { __builtin_va_list v; __builtin_va_start(v, n);"
            " return __builtin_va_arg(v, int); }",
            11,
        ),
    ],
)  # fmt: skip
def test_a_mismatched_call_is_adapted_or_traps(declaration, call, definition, expected, int_bits):
    sources = (f"{declaration} int main(void) {{ return {call}; }}", definition)
    flags = ("-O1", "-std=gnu11")
    assert status(*(c(text, "a.c", int_bits, flags) for text in sources)) == expected


def test_a_result_pointer_that_the_compiler_wrote_meets_a_lowered_one():
    caller = ir(
        "declare void @f(ptr sret(i128), i32)\ndefine i32 @main() {\n  %p = alloca i128\n"
        "  call void @f(ptr sret(i128) %p, i32 6)\n  %r = load i32, ptr %p\n  ret i32 %r\n}"
    )
    callee = ir("define i128 @f(i32 %n) {\n  %r = zext i32 %n to i128\n  ret i128 %r\n}")
    assert status(caller, callee) == 6


@pytest.mark.parametrize("int_bits", [32, 64])
def test_an_aggregate_result_meets_a_result_pointer(int_bits):
    written_in_c = """
        struct small { short a, b; } small(int);
        struct mixed { int a; long long b; } mixed(int n) { return (struct mixed){n, 40}; }
        int second_of_mixed(void);
        int main(void) { struct small s = small(1); return s.a + 10 * s.b + second_of_mixed(); }"""
    written_in_ir = """
        declare { i32, i64 } @mixed(i32)
        define { i16, i16 } @small(i32 %n) {
          %a = trunc i32 %n to i16
          %r = insertvalue { i16, i16 } { i16 0, i16 2 }, i16 %a, 0
          ret { i16, i16 } %r
        }
        define i32 @second_of_mixed() {
          %m = call { i32, i64 } @mixed(i32 3)
          %b = extractvalue { i32, i64 } %m, 1
          %r = trunc i64 %b to i32
          ret i32 %r
        }"""
    assert status(c(written_in_c, "a.c", int_bits), ir(written_in_ir, "b.ll", int_bits)) == 61


def test_an_import_declared_in_two_ways_is_called_in_each():
    flags = ("-O0", "-std=gnu11", "-fno-builtin")
    old = c("long long llabs(); int f(void) { return llabs(-3LL); }", flags=flags)
    new = "long long llabs(long long); int f(void); int main(void) { return f() * llabs(-5); }"
    assert status(old, c(new, flags=flags)) == 15


def test_a_weak_import_is_null_unless_a_module_defines_it():
    user = c("""
        __attribute__((weak)) int f(void); __attribute__((weak)) extern int n;
        int *volatile p = &n;
        int main(void) { return (f ? f() : 1) + (p ? *p : 2); }""")
    assert status(user) == 3
    assert status(user, c("int n = 20; int f(void) { return 10; }")) == 30


def test_library_members_are_pulled_on_demand():
    library = make_archive([
        ir("declare i32 @g()\ndefine i32 @f() {\n  %r = call i32 @g()\n  ret i32 %r\n}", "f.ll"),
        ir(returning(1, name="g"), "g.ll"),
        ir(returning(9, name="main"), "clashes.ll"),
    ])  # fmt: skip
    libraries = [("libx.a", library)]
    assert status(ir(CALLS_F), libraries=libraries) == 1
    assert status(ir(CALLS_F), ir(returning(2, name="g")), libraries=libraries) == 2
    assert status(ir(""), *libraries) == 9


def test_libraries_may_need_each_other_in_any_order():
    first = make_archive([ir(returning(4, name="g"))])
    second = make_archive([c("int g(void); int f(void) { return g() + 1; }")])
    assert status(ir(CALLS_F), libraries=[("liba.a", first), ("libb.a", second)]) == 5


def test_a_weak_reference_pulls_no_member():
    user = c("__attribute__((weak)) int f(void); int main(void) { return f != 0; }")
    assert status(user, libraries=[("libx.a", make_archive([ir(returning(1))]))]) == 0


@pytest.mark.skipif(not shutil.which("ar"), reason="needs ar")
def test_libraries_are_ar_archives(tmp_path):
    module = ir(returning(3))[1]
    (tmp_path / "ours.a").write_bytes(make_archive([("some/folder/a long name.pnacl.ll", module)]))
    subprocess.run(["ar", "x", "ours.a"], cwd=tmp_path, check=True)
    subprocess.run(["ar", "rc", "theirs.a", "a long name.pnacl.ll"], cwd=tmp_path, check=True)
    assert status(ir(CALLS_F), libraries=[("theirs.a", (tmp_path / "theirs.a").read_bytes())]) == 3


def test_a_refused_import_shows_who_needs_it():
    modules = [ir(CALLS_F, "main.ll"), c("int g(void), h(void); int f(void) { return g() + h(); }")]
    assert imported(link(modules, allow_imports=["g", "h"])) == {"@g", "@h"}
    with pytest.raises(PNaClError) as refusal:
        link(modules, allow_imports=["g"])
    assert str(refusal.value).splitlines()[1:] == ["  h, needed by f in a.c <- main in main.ll"]


def test_the_program_does_not_depend_on_file_names_or_line_ends():
    modules = [ir(CALLS_F), ir(returning(1))]
    others = [
        ("dir/other.ll", b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) for _, data in modules
    ]
    assert link(others) == link(modules)


def damaged(old, new):
    data = ir(CALLS_F)[1]
    assert old in data
    return "b.ll", data.replace(old, new)


@pytest.mark.parametrize(
    ("modules", "options", "message"),
    [
        (lambda: [ir(CALLS_F), ir(CALLS_F, "b.ll")], {}, "@main is defined in both a.ll and b.ll"),
        (lambda: [ir(CALLS_F), ir("", "b.ll", 64)], {}, "a.ll has the integer limit 32 and b.ll"),
        (lambda: [ir(CALLS_F), ir("", "b.ll", 32, "i686-linux")], {}, "a.ll has the source.*b.ll"),
        (lambda: [ir(CALLS_F), ir("@f = global i32 0", "b.ll")], {}, "a.ll.*variable in b.ll"),
        (lambda: [("b.ll", CALLS_F.encode())], {}, "b.ll: this is not a stable module"),
        (lambda: [("b.o", b"\0asm\xff")], {}, "b.o: this is not a stable module"),
        (lambda: [("b.ll", link([ir(CALLS_F)]).encode())], {}, "b.ll: this is a linked program"),
        (lambda: [damaged(b"\n}", b"")], {}, r"b.ll:\d+: the file ends"),
        (lambda: [damaged(b"ret i32", b"ret i33")], {}, r"b.ll:\d+: not a stable module"),
        (
            lambda: [damaged(b"call i32 @f", b"call i32 @g")],
            {},
            r"b.ll:\d+: .*undefined value '@g'",
        ),
        (lambda: [], {}, "nothing to link"),
        (lambda: [ir(returning(1))], {}, "no module defines `main`"),
        (lambda: [ir(CALLS_F)], {"entry": "f"}, "no module defines the entry point @f"),
        (lambda: [ir(CALLS_F)], {"exports": ["g"]}, "no module defines the export @g"),
        (lambda: [ir("@main = global i32 0")], {}, "@main is used as a function"),
        (lambda: [ir("define double @main() {\n  ret double 0.0\n}")], {}, "int main"),
        (lambda: [ir(CALLS_F)], {"libraries": [("x.a", b"text")]}, "x.a: this is not a library"),
        (lambda: [ir(CALLS_F)], {"libraries": [("x.a", b"!<arch>\n/0")]}, "x.a: .*truncated"),
        (lambda: [ir(CALLS_F, "a.ll", 32, "i686-linux")], {"libc": True}, "a.ll: .*for wasm32"),
    ],
)
def test_refusals(modules, options, message):
    with pytest.raises(PNaClError, match=message):
        link(modules(), **options)


@pytest.mark.parametrize("in_library", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"ret i32 77", b"%x = add nsw i32 1, 2\n  ret i32 %x"),
        (b"ret i32 77", b"ret i32 %undefined"),
        (b"ret i32 77", b"%x = call i32 @nowhere()\n  ret i32 %x"),
        (b"\ndefine i32 @dead", b"\ndeclare i128 @wide()\ndefine i32 @dead"),
        (b"\ndefine i32 @dead", b"\n@unused = global i32 5\ndefine i32 @dead"),
    ],
)
def test_a_bad_line_is_refused_even_in_dead_code(old, new, in_library):
    data = ir(returning(1) + returning(77, name="dead"))[1].replace(old, new)
    file = ("x.a", make_archive([("b.ll", data)])) if in_library else ("b.ll", data)
    with pytest.raises(PNaClError, match=r"b\.ll\)?:\d+: not a stable module"):
        link([ir(CALLS_F), file])


@pytest.mark.parametrize("libc", [False, True])
def test_a_programs_definition_replaces_the_librarys_though_it_never_calls_it(libc):
    module = c("""
        #include <assert.h>
        #include <stdlib.h>
        void abort(void) { _Exit(9); }
        int main(int count, char **words) { __assert_fail("", "", 1, ""); }""")
    assert status(module, libc=libc) == 9


def test_a_mismatched_call_gets_a_warning_that_names_both_files():
    def warnings(declaration):
        said, flags = [], ("-O1", "-std=gnu11")
        caller = c(f"{declaration} int main(void) {{ return f(1); }}", "caller.c", 32, flags)
        link([caller, c("int f(int a) { return a; }", "callee.c")], notify=said.append)
        return said

    assert warnings("int f();") == warnings("int f(unsigned);") == []
    (warning,) = warnings("double f(double);")
    assert (
        "caller.c calls @f as `double (double)`, and callee.c defines it as `i32 (i32)`" in warning
    )


@pytest.mark.skipif(not shutil.which("llvm-ar-22"), reason="needs llvm-ar-22")
@pytest.mark.parametrize("dialect", ["bsd", "darwin", "coff", "thin"])
def test_archives_of_other_systems(tmp_path, dialect):
    (tmp_path / "a rather long name.pnacl.ll").write_bytes(ir(returning(3))[1])
    flag = "--thin" if dialect == "thin" else f"--format={dialect}"
    command = ["llvm-ar-22", flag, "rcs", "x.a", "a rather long name.pnacl.ll"]
    subprocess.run(command, cwd=tmp_path, check=True)
    files = [ir(CALLS_F), ("x.a", (tmp_path / "x.a").read_bytes())]
    if dialect == "thin":
        with pytest.raises(PNaClError, match="thin archive"):
            link(files)
    else:
        assert status(*files) == 3


def test_a_large_program_is_verified_in_a_worker(monkeypatch):
    monkeypatch.setattr(validation, "_WORTH_A_WORKER", 0)
    assert link([ir(CALLS_F)], jobs=2) == link([ir(CALLS_F)])
    with pytest.raises(PNaClError, match=r"b.ll:\d+: not a stable module"):
        link([damaged(b"ret i32 %r", b"ret i32 %undefined")], jobs=2)


def test_a_damaged_module_is_refused_or_links_to_a_stable_program():
    modules = [
        c(
            """
            int f(); extern int cells[]; _Thread_local int *own = cells + 1; volatile int n;
            __attribute__((weak)) int g(void) { return 1; } int h(void) __attribute__((alias("g")));
            __attribute__((constructor, used)) static void first(void) { n = *own; }
            __attribute__((destructor, export_name("last"))) void last(void) { n = h(); }
            int main(void) { return f(1, 2LL); }""",
            flags=("-O1", "-std=gnu11"),
        ),
        c("int cells[2] = {1, 2}; int f(long long a) { return a; }"),
    ]
    generator, refused = random.Random(1), 0
    for _ in range(ROUNDS):
        words = [re.findall(rb"[^\s(),]+|[\s\S]", data) for _, data in modules]
        victim = generator.choice(words)
        places = [index for index, word in enumerate(victim) if word != b" "]
        victim[generator.choice(places)] = generator.choice([b"", b"\xff", *victim])
        try:
            program = link(
                [("a.ll", b"".join(each)) for each in words],
                single_threaded=generator.random() < 0.5,
            )
        except PNaClError:
            refused += 1
        else:
            assert not violations(program, program=True)
    assert refused > ROUNDS // 2


def test_the_manuals_examples(tmp_path):
    manual = (ROOT / "docs" / "linking.md").read_text(encoding="utf-8")
    command, refusal = re.findall(r"```\w+\n(.*?)\n```", manual, re.DOTALL)
    main = c("void report(void); int main(void) { report(); }")[1]
    log = c('int puts(const char *); void report(void) { puts("done"); }')[1]
    with pytest.raises(PNaClError) as error:
        link([("main.pnacl.ll", main), ("log.pnacl.ll", log)], allow_imports=["exit"])
    assert str(error.value) == refusal
    (tmp_path / "a.pnacl.ll").write_bytes(main)
    (tmp_path / "b.pnacl.ll").write_bytes(ir("")[1])
    (tmp_path / "libutil.a").write_bytes(make_archive([("log.pnacl.ll", log)]))
    arguments = [sys.executable, "-m", "pnacl_build", *command.split()[1:]]
    subprocess.run(arguments, cwd=tmp_path, check=True)
    assert run((tmp_path / "app.pnacl.ll").read_text()) == (0, "done\n")
