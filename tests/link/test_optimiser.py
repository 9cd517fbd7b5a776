"""`link --optimize`."""

import re

import pytest
import wasm_programs
from linking import c, functions, imported, ir, run, zig
from places import DATA, ROOT
from projects import plugin

from pnacl_build import check, inspect, link_modules, simplify
from pnacl_build.ir.target import LACKS
from pnacl_build.link.linker import link

COUNT_CALLS = ROOT / "sample_project" / "site_scons" / "count_calls.py"
SOFT_MULDIV = ROOT / "examples" / "soft_muldiv" / "pnacl_soft_muldiv.py"


def size(program):
    return sum(inspect(program)["instructions"].values())


def module(source, **options):
    return simplify(zig("a.c", source, "-O0", "-S", "-emit-llvm"), **options)


def test_small_code_prints_the_same():
    hello = c('int printf(const char *, ...); int main(int n, char **v) { printf("hello %d", n); }')
    plain, small = (link([hello], libc=True, optimize=level) for level in (None, "s"))
    assert size(small) < 0.85 * size(plain)
    assert run(small) == run(plain) == (0, "hello 1")


def test_calls_are_inlined_across_modules_and_the_boundary_stays(int_bits):
    first = """
        long long twice(long long); __attribute__((import_module("m"))) void unused(long long);
        __attribute__((used)) static int kept = 7;
        __attribute__((export_name("f!"))) long long f(long long x) { return twice(x) + twice(4); }
    """
    second = "long long twice(long long x) { return 2 * x; }"
    modules = [c(first, int_bits=int_bits), c(second, "b.c", int_bits)]
    plain, fast = (link(modules, optimize=level) for level in (None, "2"))
    assert " call " not in fast and "alloca" not in fast and "@kept = internal" in fast
    comments = [re.findall("; pnacl (?!shared).*", text) for text in (plain, fast)]
    assert comments[0] == comments[1]
    assert functions(fast)("f!", 1 << 40) == (1 << 41) + 8


@pytest.mark.parametrize("without", [(), LACKS])
def test_volatile_accesses_stay_even_with_one_thread(without):
    source = "static volatile int port; int f(void) { port = 1; port = 2; return port + port; }"
    program = link([c(source)], exports=["f"], optimize="2", single_threaded=True, without=without)
    used = inspect(program)["instructions"]
    assert (used["store"], used["load"]) == (2, 2)


def test_no_library_call_is_made_up():
    source = """
        int printf(const char *, ...); void *malloc(unsigned);
        int main(int n, char **v) {
            char *p = malloc(n);
            for (int i = 0; i < n; i++) p[i] = 0;
            printf("x\\n");
            while (v[0][n]) n++;
            return p[0] + n;
        }"""
    assert imported(link_modules([module(source)], optimize="2")) == {"@printf", "@malloc"}


def test_helpers_are_neither_specialised_nor_recognised():
    source = """
        static int times(int x, int y) { return x * y; }
        int f(int x, int y) {
            int sum = 0;
            for (int i = 0; i < y; i++) sum += x;  /* which LLVM makes a multiplication */
            return sum + times(x, 0x5555) + __builtin_popcount(x);
        }"""
    program = link_modules([module(source, without=LACKS)], exports=["f"], optimize="s")
    assert check(program) == [] and tuple(inspect(program)["without"]) == LACKS
    assert functions(program)("f", 7, 1000) == 7000 + 7 * 0x5555 + 3


def test_an_offset_from_one_object_may_reach_another():
    source = """
        static int a, b;
        static int *reach(unsigned distance) { return (int *)((unsigned)&a + distance); }
        int f(void) { b = 1; *reach((unsigned)&b - (unsigned)&a) = 2; return b; }"""
    assert functions(link_modules([module(source)], exports=["f"], optimize="2"))("f") == 2


@pytest.mark.parametrize("closed", [False, True])
def test_unwinding_survives(closed):
    path = DATA / "unwinding" / "longjmp-mixed-with-exceptions.cpp"
    flags = ("-O1", "-fexceptions", "-D__wasm_exception_handling__")
    program = link([c(path.read_text(), path.name, flags=flags)], libc=closed, optimize="2")
    assert run(program) == (0, path.with_suffix(".expected").read_text())


@pytest.mark.parametrize("seen", [(True, True), (True, False), (False, True)])
def test_instrumentation_is_applied_once(seen):
    sources = [
        "__attribute__((weak)) int call_count; int g(); int f() { g(); g(); return call_count; }",
        "int call_count; volatile int sink; int g() { return sink = 1; }",
    ]
    modules = [
        module(source, plugins=[COUNT_CALLS] * has)
        for source, has in zip(sources, seen, strict=True)
    ]
    program = link_modules(modules, exports=["f"], optimize="2", plugins=[COUNT_CALLS])
    assert functions(program)("f") == 3


PRODUCT = """
    static int times(int x, int y) { int sum = 0; while (y--) sum += x; return sum; }
    static int next(int x) { return x + 1; }
    int f(int x, int y) { return times(x, y); }
    int g(int x) { return next(next(x)); }
"""


def test_a_pass_that_upholds_a_rule_runs_again():
    plugins = [SOFT_MULDIV, COUNT_CALLS]
    options = {"exports": ["f", "call_count"], "optimize": "2", "plugins": plugins}
    program = link_modules([module(PRODUCT, plugins=plugins)], **options)
    assert check(program, plugins=plugins) == []
    assert "@pnacl.soft.mul.i32(" in program and functions(program)("f", 6, 7) == 42


def test_a_rule_without_a_pass_holds_and_the_rest_is_optimised(tmp_path):
    rule = (
        "@hookimpl\ndef pnacl_rules():\n    return [Rule(name='r', forbids='= mul ', message='')]"
    )
    options = {"exports": ["f", "g"], "optimize": "2", "plugins": [tmp_path / "rule.py"]}
    (tmp_path / "rule.py").write_text(f"from pnacl_build import *\n{rule}")
    program = link_modules([module(PRODUCT)], **options)
    assert " mul " not in program and "@next" not in program
    assert functions(program)("f", 6, 7) == 42


def test_a_pass_can_call_a_function_that_was_inlined_everywhere(tmp_path):
    body = """
        if function.symbol.name == "f":
            with at_entry(function) as b:
                b.call_external("bump", VOID)
    """
    (tmp_path / "bump.py").write_text(plugin(body))
    source = "_Thread_local int n; void bump(void) { n++; } int f(void) { bump(); return n; }"
    options = {"exports": ["f"], "optimize": "2", "plugins": [tmp_path / "bump.py"]}
    assert functions(link_modules([module(source)], **options))("f") == 2


def test_source_positions_are_dropped_rather_than_left_wrong(tmp_path):
    (tmp_path / "a.c").write_text(PRODUCT)
    wasm_programs.zig(
        tmp_path, "cc", "--target=wasm32-wasi", "-O1", "-g", "-S", "-emit-llvm", "a.c", "-oa.ll"
    )
    located = simplify((tmp_path / "a.ll").read_text())
    plain, fast = (link_modules([located], exports=["f"], optimize=level) for level in (None, "2"))
    assert "; pnacl lines @f " in plain and "; pnacl lines" not in fast


def test_no_call_of_an_import_is_dropped():
    source = "int abs(int); double sin(double); void f(void) { abs(1); sin(2); }"
    program = link([c(source, flags=("-O1", "-fno-builtin"))], exports=["f"], optimize="2")
    assert imported(program) == {"@abs", "@sin"}


@pytest.mark.parametrize(
    ("type", "operation"),
    [
        ("fp128", "fadd fp128 %u, %u"),
        ("fp128", "fmul fp128 %u, %u"),
        ("i128", "urem i128 %u, 10"),
        ("double", "call double @llvm.sin.f64(double %u)"),
        ("double", "call double @llvm.fma.f64(double %u, double %u, double %u)"),
    ],
)
def test_an_unused_result_may_come_from_an_uninitialised_operand(type, operation):
    source = f"""
    @out = global i128 5
    define internal void @put(ptr %p, i32 %is_set) {{
      %u = load {type}, ptr %p
      %r = {operation}
      %set = icmp ne i32 %is_set, 0
      %s = select i1 %set, {type} %r, {type} zeroinitializer
      store {type} %s, ptr @out
      ret void
    }}
    define i32 @f(i32 %is_set) {{
      %p = alloca {type}
      call void @put(ptr %p, i32 %is_set)
      %r = load i32, ptr @out
      ret i32 %r
    }}"""
    program = link([ir(source)], exports=["f", "out"], libc=True, optimize="2")
    assert functions(program)("f", 0) == 0
