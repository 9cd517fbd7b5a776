"""Exceptions and `longjmp`, run as WebAssembly."""

import re

import pytest
import wasmtime
from linking import c, functions, imported, ir, run, run_wasm, zig
from places import DATA
from projects import project as project
from wasm_programs import TRAP, instantiate, translated

from pnacl_build import VOID, FunctionPass, PNaClError, hookimpl, link_modules, rewrite, simplify
from pnacl_build.link.linker import link

PROGRAMS = sorted(path for path in (DATA / "unwinding").iterdir() if path.suffix != ".expected")
FLAGS = ("-O1", "-fexceptions", "-D__wasm_exception_handling__")
THROWER = """
    #include <stdio.h>
    struct Scope { ~Scope() { puts("cleanup"); fflush(stdout); } };
    void pass(void (*action)()) { Scope scope; try { action(); } catch (long) { puts("long"); } }
"""
CATCHER = """
    #include <exception>
    #include <stdio.h>
    #include <stdlib.h>
    void pass(void (*action)());
    int main() {
        std::set_terminate([] { exit(9); });
        try { pass([] { throw 1; }); } catch (int) { return 1; }
    }
"""


def cxx(source, name="a.cpp", **options):
    return name, simplify(zig(name, source, *FLAGS, "-S", "-emit-llvm"), **options).encode()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_programs_print_what_they_do_natively(path):
    source, number = path.read_text(), PROGRAMS.index(path)
    stated = re.match("// flags: (.*)", source)
    flags = (*FLAGS, ("-O0", "-O2")[number % 2], *(stated[1].split() if stated else ()))
    module = c(source, path.name, 64 if number % 3 == 1 and path.suffix == ".c" else 32, flags)
    program = link([module], libc=number % 4 < 2)
    assert run(program) == (0, path.with_suffix(".expected").read_text())


def test_a_closed_program_leaves_a_back_end_nothing_to_do():
    path = DATA / "unwinding" / "longjmp-mixed-with-exceptions.cpp"
    program = link([c(path.read_text(), path.name, flags=FLAGS)], libc=True, single_threaded=True)
    assert not [ref for ref in imported(program) if "wasi" not in ref and "memory" not in ref]
    assert "@llvm.nacl." not in program


@pytest.mark.parametrize("libc", [False, True])
def test_abort_ends_the_program_where_a_handler_was_dropped(libc):
    main = cxx(CATCHER, "main.cpp")
    assert run(link([main, cxx(THROWER)], libc=libc)) == (1, "cleanup\n")
    assert run(link([main, cxx(THROWER, exceptions="abort")], libc=libc)) == (9, "")


def test_a_version_1_module_may_have_lost_its_handlers():
    name, text = cxx(THROWER, exceptions="abort")
    old = text.replace(b"version 2", b"version 1").replace(b"; pnacl exceptions abort\n", b"")
    assert run(link([cxx(CATCHER, "main.cpp"), (name, old)], libc=True)) == (9, "")


def test_an_uncaught_exception_is_named_and_none_leaves_an_export(tmp_path):
    source = """
        #include <stdexcept>
        namespace game { struct Over {}; }
        extern "C" int host(int (*)(int));
        extern "C" [[gnu::noinline]] int raise(int n) {
            if (n == 1) throw std::out_of_range("too far");
            if (n == 2) throw game::Over();
            if (n == 3) throw "text";
            return n;
        }
        extern "C" int guarded(int n) { try { return raise(n); } catch (...) { return -1; } }
    """
    wasm = translated(link([cxx(source)], exports=["raise", "guarded"]))
    for n, name in enumerate(["std::out_of_range: too far", "game::Over", "char const*"], 1):
        system = wasmtime.WasiConfig()
        system.stderr_file = str(tmp_path / "errors")
        store, exports = instantiate(wasm, system)
        assert (exports["guarded"](store, n), exports["raise"](store, 7)) == (-1, 7)
        with pytest.raises(wasmtime.Trap):
            exports["raise"](store, n)
        assert f"uncaught exception of type {name}\n" in (tmp_path / "errors").read_text()


@pytest.mark.parametrize(
    "statement",
    [
        "static int early = fail();",
        "struct Late { Late() { atexit([] { fail(); }); } } late;",
        "thread_local struct Own { ~Own() noexcept(false) { fail(); } } own; auto used = &own;",
    ],
)
def test_constructors_and_exit_handlers_terminate(statement):
    source = f"""
        #include <exception>
        #include <stdlib.h>
        static auto before = std::set_terminate([] {{ _Exit(9); }});
        [[gnu::noinline]] static int fail() {{ throw 1; }}
        {statement}
        void (*volatile leave)(int) = exit;
        int main() {{ try {{ leave(0); }} catch (int) {{ return 1; }} }}
    """
    assert run(link([cxx(source)], libc=True)).status == 9


def test_a_handler_survives_the_optimiser_though_its_callee_never_returns():
    source = """
        static int caught;
        [[gnu::noinline]] static void fail(int n) { throw n; }
        [[gnu::noinline]] static int tried(int n) {
            try { fail(n); } catch (int n) { return caught = n; }
            return 1;
        }
        int main(int count, char **) { return tried(count + 2) + caught; }
    """
    module = c(source, "a.cpp", flags=(*FLAGS, "-O0"))
    assert run(link([module], optimize="2")).status == 6


def test_a_jump_does_not_pass_the_host():
    source = """
        #include <setjmp.h>
        static jmp_buf home;
        __attribute__((import_module("env"))) void host(void (*)(void));
        static void jump(void) { longjmp(home, 1); }
        int through(void) { if (setjmp(home)) return 1; host(jump); return 0; }
    """
    program = link([c(source, flags=FLAGS)], exports=["through"], libc=True, single_threaded=True)
    # The host is played by a function that is put in once the program has been closed.
    played = re.sub(r"; pnacl [\w-]+ @host .*\n", "", program).replace(
        "declare void @host(i32)",
        "define internal void @host(i32 %f) {\nentry:\n  %p = inttoptr i32 %f to void ()*\n"
        "  call void %p()\n  ret void\n}",
    )
    with pytest.raises(wasmtime.Trap, match="unreachable"):
        functions(played)("through")


def test_a_jump_without_its_setjmp_traps():
    source = "#include <setjmp.h>\njmp_buf never; int main(void) { longjmp(never, 1); }"
    assert run(link([c(source, flags=FLAGS)])).status == TRAP


def test_a_program_that_cannot_unwind_gains_no_instruction():
    template = """
        declare i32 @puts(ptr)
        declare i32 @setjmp(ptr)
        declare i32 @__gxx_personality_v0(...)
        @_ZTIi = external constant ptr
        @text = constant [40 x i8] zeroinitializer
        define i32 @main() personality ptr @__gxx_personality_v0 {{
          %first = {}
          %r = {} i32 @puts(ptr @text) {}
        done:
          %sum = add i32 %r, %first
          ret i32 %sum
        pad:
          %caught = landingpad {{ ptr, i32 }} cleanup catch ptr @_ZTIi
          resume {{ ptr, i32 }} %caught
        }}"""
    guarded = template.format(
        "call i32 @setjmp(ptr @text)", "invoke", "to label %done unwind label %pad"
    )
    plain = template.format("add i32 0, 0", "call", "\nbr label %done")
    guarded, plain = (link([ir(source)], libc=True) for source in (guarded, plain))
    assert "@pnacl.eh" not in guarded
    assert guarded.count("\n  ") == plain.count("\n  ") - 1  # the `add` that stands for setjmp


@pytest.mark.parametrize(
    ("flags", "options", "way_out"),
    [
        ((), {"exceptions": "refuse"}, "-fno-exceptions.*PNACL_EXCEPTIONS"),
        (("-fwasm-exceptions",), {}, "without -fwasm-exceptions"),
        (("--target=x86-linux-musl",), {}, "--target=wasm32-wasi"),
    ],
)
def test_a_handler_is_never_dropped_unasked(flags, options, way_out):
    source = "void g(); int f() { try { g(); } catch (...) { return 1; } return 0; }"
    text = zig("a.cpp", source, *FLAGS[:2], *flags, "-S", "-emit-llvm")
    with pytest.raises(PNaClError, match=way_out):
        simplify(text, **options)


def meddling(rewrites_comparisons):
    """A plugin that calls `hook` wherever it can, and may hide what a branch depends on."""

    def hook(b):
        b.call_external("hook", VOID)

    def around(b, found):
        hook(b)
        if found.op == "call":
            b.keep()
            hook(b)

    def inverted(b, test):
        return b.not_(b.icmp("eq", *test.operands)) if test.predicate == "ne" else None

    def meddle(function):
        if function.symbol.name in ("main", "middle"):
            rewrite(function, dict.fromkeys(("call", "br"), around))
            rewrite(function, {"icmp": inverted} if rewrites_comparisons else {})

    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="meddle", purpose="a test", run=meddle, stage="words")]

    return Plugin()


@pytest.mark.parametrize("rewrites_comparisons", [False, True])
def test_a_plugins_calls_may_unwind_and_do_not_disturb_unwinding(rewrites_comparisons):
    source = """
        #include <stdio.h>
        static volatile int fuel = -1, idle;
        [[gnu::noinline]] static void burn() { if (fuel-- == 0) throw 'f'; }
        extern "C" void hook() { burn(); idle = 0; }
        struct Scope { ~Scope() { puts("cleanup"); } };
        [[gnu::noinline]] long long wide(int n) { if (n) throw n; return 1LL << 40; }
        long long (*volatile inner)(int) = wide;
        extern "C" [[gnu::noinline]] long long middle(int n) { Scope s; return inner(n) + 1; }
        [[gnu::noinline]] void starve() { fuel = 0; }
        int main() {
            for (volatile int n = 0; n < 2; n++)
                try { printf("%lld\\n", middle(n)); } catch (int n) { printf("caught %d\\n", n); }
            try { inner = [](int) { starve(); return 0LL; }; inner(0); } catch (char) { return 3; }
        }
    """
    name, text = cxx(source)
    program = link_modules({name: text}, libc=True, plugins=[meddling(rewrites_comparisons)])
    assert run(program) == (3, f"cleanup\n{2**40 + 1}\ncleanup\ncaught 1\n")


def test_the_builders_need_no_flags(project):
    source = """
        #include <csetjmp>
        static std::jmp_buf home;
        int down(int n);
        int (*volatile next)(int) = down;
        int down(int n) { if (!n) throw 7; [[clang::musttail]] return next(n - 1); }
        int main() {
            if (setjmp(home)) return 0;
            try { down(10000000); } catch (int) {}
            std::longjmp(home, 1);
        }
    """
    project.write("a.cpp", source)
    project.sconstruct(
        "env = Environment(tools=[pnacl_build.generate], PNACL_CCFLAGS='-O0')",
        "env.PNaClTranslate('a.wasm', env.PNaClLink('app.pnacl.ll', 'a.cpp'))",
    )
    project.scons()
    assert run_wasm((project.folder / "a.wasm").read_bytes()).status == 0
