"""Plugins cover a whole program, each function once."""

import itertools
import re

import pytest
from linking import imported, run, zig
from projects import ENV, WASM32, project  # noqa: F401

from pnacl_build import (
    DOUBLE,
    I32,
    I64,
    PTR,
    FunctionPass,
    ModulePass,
    PNaClError,
    Rule,
    at_entry,
    check,
    constant,
    hookimpl,
    link_modules,
    load,
    rewrite,
    simplify,
)

MARK = 424242
PRINTS = """
    #include <stdio.h>
    volatile double half = 0.5; _Thread_local int n = 3; int f();
    __attribute__((constructor)) static void first(void) { n++; }
    int main(void) { printf("%d\\n", (int)(half + half) + n + f(1, 2)); }"""


class Passes:
    def __init__(self, *passes):
        self.passes = passes

    @hookimpl
    def pnacl_passes(self):
        return self.passes


def mark(function):
    with at_entry(function) as b:
        b.store(constant(I32, MARK), b.variable("marked", constant(I32, 0), linkage="weak"))


def marking(kind=FunctionPass, **where):
    run = mark if kind is FunctionPass else lambda module: [*map(mark, module.functions)]
    return [Passes(kind(name="mark", purpose="a test", run=run, **where))]


def compiled(source):
    return zig("a.c", source, "-O1", "-std=gnu11", "-S", "-emit-llvm")


def modules(first=(), second=()):
    other = "int f(int x) { return x; }"
    return [simplify(compiled(PRINTS), plugins=first), simplify(compiled(other), plugins=second)]


def marks(program):
    """How many times the functions are marked, as a set."""
    return {body.count(f"store i32 {MARK}") for body in program.split("\ndefine ")[1:]}


@pytest.mark.parametrize("kind", [FunctionPass, ModulePass])
@pytest.mark.parametrize("single_threaded", [False, True])
def test_each_function_is_covered_once_whichever_the_pass_has_seen(kind, single_threaded):
    plugins = marking(kind)
    program = link_modules(
        modules(first=plugins), libc=True, single_threaded=single_threaded, plugins=plugins
    )
    assert "@pnacl.construct" in program and ".thunk" in program and "@printf" in program
    assert (marks(program), run(program)) == ({1}, (0, "6\n"))
    assert simplify(program, plugins=plugins) == program


def test_lowering_a_program_again_covers_the_rest_and_shares_its_variable():
    partly = link_modules(modules(first=marking()), libc=True)
    whole = simplify(partly, plugins=marking())
    assert (marks(partly), marks(whole), run(whole)) == ({0, 1}, {1}, (0, "6\n"))
    assert re.findall(r"(?m)^@marked\S*", whole) == ["@marked"]


def test_a_program_of_version_1_does_not_say_what_a_pass_has_seen():
    program = link_modules(modules(marking(), marking()), plugins=marking())
    with pytest.raises(PNaClError, match="link its modules again"):
        simplify(program.replace("version 2", "version 1"), plugins=marking())


def test_a_pass_may_wait_for_the_program():
    plugins = marking(stage="program")
    lowered = modules(plugins, plugins)
    assert marks("".join(lowered)) == {0}
    assert marks(link_modules(lowered, plugins=plugins)) == {1}


def test_a_module_pass_sees_the_library_too():
    seen = []
    look = lambda module: seen.extend(each.symbol.name for each in module.functions)  # noqa: E731
    plugin = Passes(ModulePass(name="look", purpose="a test", stage="program", run=look))
    link_modules(modules(), libc=True, plugins=[plugin])
    assert {"_start", "printf", "f"} <= set(seen)


def test_accesses_that_the_link_makes_plain_are_seen_by_a_pass_that_ran_before():
    def guard(b, access):
        b.call_external("guard", I32)

    run = lambda function: rewrite(function, {"load": guard, "store": guard})  # noqa: E731
    plugins = [Passes(FunctionPass(name="guard", purpose="a test", stage="legal", run=run))]
    module = simplify(compiled("volatile int n; int main(void) { return n++; }"), plugins=plugins)
    program = link_modules([module], single_threaded=True, plugins=plugins)
    assert program.count("call i32 @guard()") == len(re.findall("= load|  store", program)) == 2


class NoAddition:
    """It calls one routine that has a static namesake, and one whose signature lowering changes."""

    @hookimpl
    def pnacl_passes(self):
        def add(b, found):
            if found.type is DOUBLE:
                b.call_external("__ashldi3", I64, constant(I64, 1), constant(I32, 1))
                return b.call_external("__adddf3", DOUBLE, *found.operands)

        run = lambda function: rewrite(function, {"fadd": add})  # noqa: E731
        yield FunctionPass(name="add", purpose="a test", stage="program", run=run)

    @hookimpl
    def pnacl_rules(self):
        yield Rule(name="no-addition", forbids="fadd double", message="there is none")


def test_routines_that_a_pass_calls_are_pulled_in():
    source = """
        volatile double half = 0.5;
        __attribute__((noinline)) static double __adddf3(void) { return 8 * half; }
        int main(void) { return __adddf3() + half + half; }"""
    program = link_modules([simplify(compiled(source))], libc=True, plugins=[NoAddition])
    assert [ref for ref in imported(program) if not re.search("wasi|wasm", ref)] == []
    assert "fadd double" not in program and run(program)[0] == 5


@pytest.mark.parametrize(
    ("declared", "expected"), [("extern int marked", 0), ("int marked = 5", 5)]
)
def test_a_variable_of_a_pass_is_linked_like_any_other(declared, expected):
    def define(function):
        with at_entry(function) as b:
            b.variable("marked", constant(I32, 0), linkage="weak")

    plugins = [Passes(FunctionPass(name="define", purpose="a test", stage="program", run=define))]
    module = simplify(
        compiled(f"{declared}; int main(void) {{ return *(volatile int *)&marked; }}")
    )
    program = link_modules([module], plugins=plugins, allow_imports=[])
    assert (check(program, program=True), run(program)[0]) == ([], expected)


def test_a_pass_that_breaks_the_program_is_named():
    def spoil(function):
        with at_entry(function) as b:
            b.store(constant(I64, 1), b.stack_slot(8, 8))

    plugin = Passes(FunctionPass(name="spoil", purpose="a test", stage="legal", run=spoil))
    with pytest.raises(PNaClError, match="the pass 'spoil' of the plugin 'Passes' left IR"):
        link_modules(modules(), plugins=[plugin])


MARKS = f"""
from pnacl_build import *
@hookimpl
def pnacl_options():
    yield Option(name="mark", default={MARK}, help="a number")
@hookimpl
def pnacl_passes(settings):
    def run(function):
        with at_entry(function) as b:
            b.store(constant(I32, settings["mark"]), b.variable("marked", constant(I32, 0)))
    yield FunctionPass(name="mark", purpose="a test", stage="program", run=run)
"""


def test_the_builder_and_the_command_agree_and_share_the_work(project):  # noqa: F811
    padding = "".join(f"  %x{n + 1} = add i32 %x{n}, %x0\n" for n in range(400))
    functions = [
        f'define i32 @f{n}(i32 %x0) "wasm-export-name"="f{n}" {{\n{padding}  ret i32 %x400\n}}\n'
        for n in range(70)
    ]
    project.write("a.ll", WASM32 + "".join(functions))
    project.write("marks.py", MARKS)
    build = (
        'env.PNaClLink("app", env.PNaClSimplify("a.ll"), PNACL_PLUGINS=["marks.py"], **ARGUMENTS)'
    )
    project.sconstruct(ENV, build)
    project.scons("-j2")
    by_command = project.command("link", "-j1", "a.pnacl.ll", "--plugin", "marks.py").stdout
    assert (project.read("app.pnacl.ll"), marks(by_command)) == (by_command, {1})
    assert project.built("PNACL_MARK=7") == {"app.pnacl.ll"}
    assert "marked" in load(project.folder / "app.pnacl.ll").variables
    assert marks(project.read("app.pnacl.ll")) == {0}


JUMPS = """
    #include <setjmp.h>
    static jmp_buf home; static volatile int result = 7;
    __attribute__((noinline)) static void leave(int n) { if (n) longjmp(home, result); }
    int main(int count, char **words) { int n = setjmp(home); if (!n) leave(count); return n; }"""
THROWS = """
    [[gnu::noinline]] static void leave(int n) { if (n) throw 6 + n; }
    int main(int count, char **) { try { leave(count); } catch (int n) { return n; } }"""


@pytest.mark.parametrize("stage", ["legal", "program"])
@pytest.mark.parametrize(
    ("name", "source", "flag"),
    [("a.c", JUMPS, "-mexception-handling"), ("a.cpp", THROWS, "-fexceptions")],
    ids=["longjmp", "throw"],
)
def test_a_sandbox_sees_the_accesses_that_unwinding_adds(name, source, flag, stage):
    def mask(b, access):
        masked = b.and_(b.cast("ptrtoint", access.operands[-1], I32), 2**30 - 1)
        access.operands[-1] = b.cast("inttoptr", masked, PTR)

    def sandbox(function):
        rewrite(function, {"load": mask, "store": mask})

    plugins = [Passes(FunctionPass(name="mask", purpose="a test", stage=stage, run=sandbox))]
    module = simplify(zig(name, source, flag, "-O1", "-S", "-emit-llvm"), plugins=plugins)
    program = link_modules([module], libc=True, plugins=plugins)
    for body in program.split("\ndefine ")[1:]:
        assert body.count(f", {2**30 - 1}\n") >= len(re.findall("= load|  store", body)), body
    assert run(program)[0] == 7


def test_the_program_stage_can_be_watched(project):  # noqa: F811
    project.write("marks.py", MARKS)
    project.write("a.ll", WASM32 + "define i32 @main() {\n  ret i32 0\n}\n")
    watch = "PNACL_STATS=1, PNACL_TIME_PASSES=1, PNACL_VERIFY_EACH=1, PNACL_PRINT_AFTER='mark'"
    build = f'env.PNaClLink("app", env.PNaClSimplify("a.ll"), PNACL_PLUGINS=["marks.py"], {watch})'
    project.sconstruct(ENV, build)
    by_builder = project.scons().stderr
    link = ["link", "a.pnacl.ll", "--plugin", "marks.py"]
    flags = ["--stats", "--time-passes", "--verify-each", "--print-after", "mark"]
    watched = project.command(*link, *flags)
    assert watched.stdout == project.read("app.pnacl.ll") == project.command(*link).stdout
    for said in (by_builder, watched.stderr):
        assert f"store i32 {MARK}" in said.partition("; after mark\n")[2]
        assert " ms  mark\n" in said and "functions: 1, of which 0 reused" in said
    for reused in (0, 1):
        assert f"{reused} reused" in project.command(*link, "--stats", "--cache", "kept").stderr
    wrong = project.command("link", "a.pnacl.ll", "--print-after", "mark", status=1)
    assert "unknown pass 'mark'" in wrong.stderr


BY_LIMIT = """
from pnacl_build import *
@hookimpl
def pnacl_passes(settings):
    suffix = f".{settings['int_bits']}"
    run = lambda function: function.record(suffix, function.symbol.name)
    yield FunctionPass(name="list", purpose="a test", stage="program", outputs=[suffix], run=run)
"""


def test_a_links_side_outputs_follow_its_modules_limit(project):  # noqa: F811
    project.write("limit.py", BY_LIMIT)
    project.write("a.ll", WASM32 + "define i32 @main() {\n  ret i32 0\n}\n")
    module = 'env.PNaClSimplify("a.ll", PNACL_INT_BITS=64)'
    project.sconstruct(ENV, f'env.PNaClLink("app", {module}, PNACL_PLUGINS=["limit.py"])')
    project.scons("app.pnacl.ll.64")
    assert (project.read("app.pnacl.ll.64"), project.built()) == ("main", set())


def test_a_plugins_rules_wait_for_the_link_with_its_pass():
    source = "volatile double half = 0.5; int main(void) { return half + half; }"
    module = simplify(compiled(source), plugins=[NoAddition])
    assert "fadd double" in module and simplify(module, plugins=[NoAddition]) == module
    assert "fadd double" not in link_modules([module], plugins=[NoAddition])
    with pytest.raises(PNaClError, match="there is none"):
        link_modules([module], plugins=[NoAddition], disable_passes=["add"])


def test_a_constructor_of_a_pass_survives_the_optimiser_in_a_program_that_unwinds():
    def greet(function):
        with at_entry(function) as b:
            b.constructor("greet", lambda b: b.call_external("putchar", I32, constant(I32, 10)))

    plugins = [Passes(FunctionPass(name="greet", purpose="a test", stage="program", run=greet))]
    module = simplify(zig("a.c", JUMPS, "-mexception-handling", "-O1", "-S", "-emit-llvm"))
    assert run(link_modules([module], libc=True, optimize="s", plugins=plugins)) == (7, "\n")


def test_the_cache_knows_whether_a_program_had_a_variable_of_a_pass(project):  # noqa: F811
    project.write("marks.py", MARKS)
    main = WASM32 + "define i32 @main() {\n  ret i32 0\n}\n"
    how = {"plugins": [project.folder / "marks.py"], "mark": 7}
    for code in (main, main + "@marked = global i32 5\n", main):
        module = simplify(code)
        program = link_modules([module], cache=project.folder, **how)
        assert program == link_modules([module], **how) == simplify(program, **how)


def test_code_that_the_link_adds_late_shares_an_internal_variable_of_a_pass():
    def count(function):
        with at_entry(function) as b:
            b.store(constant(I32, MARK), b.variable("marked", constant(I32, 0)))

    plugins = [Passes(FunctionPass(name="count", purpose="a test", stage="program", run=count))]
    module = simplify(zig("a.c", JUMPS, "-mexception-handling", "-O1", "-S", "-emit-llvm"))
    for optimize in (None, "2"):
        program = link_modules([module], libc=True, optimize=optimize, plugins=plugins)
        assert re.findall(r"(?m)^@marked\S* = \w+", program) == ["@marked = internal"]


def test_a_pass_that_never_asks_for_the_same_things_is_refused():
    def ask(function):
        if function.symbol.name == "main":
            with at_entry(function) as b:
                b.constructor(f"after.{next(rounds)}", lambda b: 0)

    rounds = itertools.count()
    plugin = Passes(
        ModulePass(name="ask", purpose="a test", run=lambda m: [*map(ask, m.functions)])
    )
    module = simplify(WASM32 + "define i32 @main() {\n  ret i32 0\n}\n")
    with pytest.raises(PNaClError, match="passes keep asking"):
        link_modules([module], plugins=[plugin])
