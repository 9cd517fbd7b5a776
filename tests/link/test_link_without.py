"""Whole programs for machines that lack things."""

import re

import pytest
from linking import c, functions, imported, ir, run, status, zig
from places import DATA
from projects import plugin
from wasm_programs import TRAP

from pnacl_build import PNaClError, check, inspect, link_modules, simplify
from pnacl_build.backend.load import read
from pnacl_build.ir.target import LACKS
from pnacl_build.link.linker import link
from pnacl_build.link.resolution.archive import make_archive

EVERYTHING = r"""
    #include <stdio.h>
    #include <string.h>
    struct __attribute__((packed)) record { char tag; double value; short count; };
    _Thread_local struct record records[2];
    volatile unsigned char port;
    static int name(int n) {
        switch (n) { case 1: return 7; case 2: return port; case 9: return 4; default: return 0; }
    }
    int main(int argc, char **argv) {
        char line[argc * 9];
        memset(line, '-', sizeof line);
        port = 3;
        records[argc] = (struct record){'x', __builtin_sqrt(argc + 1.0) / 3, -argc};
        float rest = __builtin_fmodf(argc * 7.5f, 2);
        printf("%.3s %.17g %g %d %d\n", line, records[argc].value, rest, records[1].count,
               name(argc + 1) * __builtin_popcount(argc * 77) % (argc + 4));
    }
"""
PRINTED = (0, f"--- {2**0.5 / 3:.17g} 1.5 -1 2\n")


def text(module):
    return module[1].decode()


def test_a_closed_program_with_everything_lacking():
    program = link([c(EVERYTHING)], libc=True, without=LACKS, single_threaded=True)
    used = inspect(program)
    assert set(used["instructions"]).isdisjoint({"mul", "udiv", "srem", "switch", "alloca"})
    assert (list(used["intrinsics"]), list(used["without"])) == (["llvm.trap"], list(LACKS))
    assert read("a", program.encode()).without == LACKS
    assert run(program) == PRINTED


def test_an_open_program_gets_its_float_routines_and_runs():
    module = simplify(zig("a.c", EVERYTHING, "-O0", "-S", "-emit-llvm"), without=LACKS)
    program = link([("a.ll", module.encode())])  # which has the lacks of its module
    assert imported(program) == {"@printf"}
    assert "read.tp" not in program and read("a", program.encode()).without == LACKS
    assert run(program) == PRINTED


@pytest.mark.parametrize("lack", LACKS)
def test_each_lack_is_checked_under_its_name(lack):
    source = (
        EVERYTHING.replace("main(", "main2(") + "void put(struct record *r) { r->value = 1.5; }"
    )
    module, exports = c(source, flags=("-O0",)), ["main2", "put"]
    claim = f"; pnacl without {lack}\n; pnacl int-bits"
    plain = link([module], exports=exports)
    assert {each.rule for each in check(plain.replace("; pnacl int-bits", claim))} == {lack}
    assert {each.rule for each in check(plain, without=lack)} == {lack}
    assert check(link([module], exports=exports, without=[lack]), without=lack) == []


@pytest.mark.parametrize(
    "lines",
    [
        "%x = load i8, i8* %p, align 1\n%y = add i32 1, 1\n%z = zext i8 %x to i32",
        "%x = load i8, i8* %p, align 1\n%y = zext i8 %x to i32\n%z = sext i8 %x to i32",
        "store i8 1, i8* %p, align 1",
        "%x = trunc i32 %a to i8\n%y = add i32 1, 1\nstore i8 %x, i8* %p, align 1",
    ],
)
def test_a_narrow_value_that_lives_on_is_found(lines):
    module = simplify(text(ir("define void @f(i32 %a) {\nret void\n}")), without="narrow")
    edited = module.replace("ret void", f"%p = inttoptr i32 %a to i8*\n{lines}\nret void")
    assert {each.rule for each in check(edited)} == {"narrow"}


CALLEE = """
define {float, double} @pair(double %x) {
  %pair = insertvalue {float, double} {float 2.0, double 0.0}, double %x, 1
  ret {float, double} %pair
}"""
CALLER = """
declare {float, double} @pair(double)
define i32 @main() {
  %pair = call {float, double} @pair(double 40.5)
  %d = extractvalue {float, double} %pair, 1
  %r = fptosi double %d to i32
  ret i32 %r
}"""


def without(lacks, source, name="a.ll"):
    return name, simplify(
        f'target triple = "wasm32-unknown-wasi"\n{source}', without=lacks
    ).encode()


def test_modules_with_and_without_floats_agree():
    assert status(without("float", CALLER), ir(CALLEE, "b.ll")) == 40
    assert status(ir(CALLER), without("float", CALLEE, "b.ll")) == 40
    again = simplify(text(ir(CALLEE)), without="float")
    assert status(without("float", CALLER), ("b.ll", again.encode())) == 40


def test_a_library_without_floats_is_refused_by_a_program_with_them():
    library = ("libb.a", make_archive([without("float", CALLEE, "b.ll")]))
    with pytest.raises(PNaClError, match=r"libb.a\(b.ll\).*--without float"):
        link([ir(CALLER)], libraries=[library])


def test_exports_keep_their_native_floats():
    source = "double half(double x, float y) { return x / y; }"
    assert (
        functions(link([c(source)], exports=["half"], without=["float"]))("half", 1.0, 4.0) == 0.25
    )


def test_a_tail_call_that_gives_a_double_survives_the_loss_of_floats():
    source = """
    define double @count(i32 %n, double %sum) {
      %done = icmp eq i32 %n, 0
      br i1 %done, label %end, label %more
    end: ret double %sum
    more:
      %less = sub i32 %n, 1
      %new = fadd double %sum, 0.5
      %r = musttail call double @count(i32 %less, double %new)
      ret double %r
    }"""
    program = link([ir(source)], exports=["count"], without=["float", "alloca"], stack_size=512)
    assert functions(program)("count", 10_001, 0.0) == 5000.5


def test_the_link_splits_only_modules_that_were_not_lowered_for_it():
    source = """define i32 @f(ptr %p) {
      %x = load volatile i32, ptr %p
      %y = load i32, ptr %p
      ret i32 %y
    }"""
    for module, loads in [(without("unaligned", source), 2), (ir(source), 5)]:
        options = {"without": ["unaligned", "narrow"], "single_threaded": True}
        assert link([module], exports=["f"], **options).count(" = load ") == loads


STACK = """
    __attribute__((noinline)) static int fill(volatile char *p, int n, int align) {
        for (int i = 0; i < n; i++) p[i] = 1;
        return (long)p % align ? -1000000 : n;
    }
    int deep(int n) {
        char bytes[1000];
        return fill(bytes, 1000, 1) + (n ? deep(n - 1) : 0) + bytes[9];
    }
    int grown(unsigned n) { _Alignas(64) char bytes[n]; return fill(bytes, n > 99 ? 0 : n, 64); }
    int looped(int n) {
        int sum = 0;
        while (n--) {
            char bytes[n % 2 + 500];
            _Alignas(256) char own[3];
            sum += fill(bytes, 1, 1) + fill(own, 1, 256);
        }
        return sum;
    }
"""


@pytest.mark.parametrize("lack", ["alloca", "intrinsics"])
def test_the_stack_is_given_back_and_its_overflow_traps(lack):
    exports = ["deep", "grown", "looped"]
    program = link([c(STACK)], exports=exports, without=[lack], stack_size=4096)
    call = functions(program)
    assert [call("deep", 3), call("grown", 70), call("looped", 99)] * 2 == [4004, 70, 198] * 2
    for overflow in [("grown", 4097), ("grown", -1), ("deep", 4)] * (lack == "alloca"):
        with pytest.raises(Exception, match="unreachable"):
            functions(program)(*overflow)


def test_each_thread_has_its_own_stack():
    source = STACK + "int pthread_create(); int main() { return pthread_create(deep); }"
    program = link([c(source)], without=["alloca", "intrinsics"], stack_size=4096)
    assert "@llvm.nacl.read.tp()" in program and "@pnacl.stack =" not in program
    assert re.search(r"@pnacl.tls = .*\[41\d\d x i8\]|@pnacl.tls = .*\[4096 x i8\]", program)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("name", ["setjmp-loop-keeps-stack.c", "repeated-throw-keeps-stack.cpp"])
def test_unwinding_gives_the_stack_back(name, closed):
    path = DATA / "unwinding" / name
    module = c(
        path.read_text(), name, flags=("-O1", "-fexceptions", "-D__wasm_exception_handling__")
    )
    program = link([module], libc=closed, without=["alloca"], stack_size=1 << 17)
    assert run(program) == (0, path.with_suffix(".expected").read_text())


def test_what_a_late_plugin_adds_obeys_the_lacks(tmp_path):
    body = """
        if function.symbol.name == "main":
            with at_entry(function) as b:
                slot = b.stack_slot(4, 4)
                b.store(constant(I32, 5), slot)
                with b.if_(b.icmp("eq", b.mul(b.load(I8, slot), b.load(I8, slot)), 25)):
                    b.trap()
    """
    (tmp_path / "late.py").write_text(plugin(body, arguments="stage='legal'"))
    module = text(ir("define i32 @main() {\nret i32 0\n}"))
    program = link_modules([module], without=LACKS, plugins=[tmp_path / "late.py"])
    assert check(program) == [] and run(program)[0] == TRAP


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m: simplify(m, without="floats"), "unknown name 'floats'; did you mean 'float'"),
        (lambda m: simplify(m, without="float", profile="scalar"), "for the stable form alone"),
        (lambda m: simplify(link_modules([m]), without="switch"), "link its modules again"),
        (lambda m: link_modules([m], without="alloca", stack_size=0), "must be from 1 to"),
        (lambda m: link_modules([m], without="intrinsics"), "main uses setjmp.*--libc"),
    ],
)
def test_refusals(attempt, message):
    source = "int setjmp(void *); void *buffer[40]; int main() { return setjmp(buffer); }"
    with pytest.raises(PNaClError, match=message):
        attempt(text(c(source)))


def test_a_plugins_rule_holds_for_what_the_lacks_add(tmp_path):
    body = """
        rule = lambda b, i: b.sub(b.or_(*i.operands), b.and_(*i.operands))
        rewrite(function, {"xor": rule}, lambda found: found.type is I32)
    """
    rule = "@hookimpl\ndef pnacl_rules(): yield Rule(name='x', forbids='xor i32', message='')"
    plugins = [tmp_path / "no_xor.py"]
    plugins[0].write_text(plugin(body, arguments="stage='legal'", top=rule))
    module = simplify(
        text(c("double f(double x, int n) { return 0 - x * (9 / n); }")), plugins=plugins
    )
    program = link_modules([module], exports=["f"], without=LACKS, plugins=plugins)
    assert "xor i32" not in program and functions(program)("f", 1.5, -2) == 6


def test_a_plugin_can_replace_the_pass_of_a_lack(tmp_path):
    body = """rewrite(function, {"mul": lambda b, i: b.call_external("rom", I32, *i.operands)})"""
    source = plugin(body, name="without-multiply").replace("pnacl_passes", "pnacl_replace_passes")
    plugins = [tmp_path / "rom.py"]
    plugins[0].write_text(source)
    module = simplify(text(c("int f(int x) { return x * x; }")), plugins=plugins)
    assert " mul " in module
    assert imported(link_modules([module], exports=["f"], without="multiply", plugins=plugins)) == {
        "@rom"
    }


def test_the_library_that_closes_a_program_can_call_its_float_functions():
    source = """
        double atof(const char *), fma(double, double, double);
        double strtod(const char *text, char **end) { return 12; }
        int main(int n, char **v) { return atof("3") + fma(n + 0.5, 4, n); }"""
    assert status(c(source, flags=("-O1", "-fno-builtin")), without=["float"]) == 19


@pytest.mark.parametrize("type", ["char", "short"])
def test_an_unused_volatile_load_stays(type):
    module = c(f"void f(volatile {type} *port) {{ *port; }}")
    program = link([module], exports=["f"], without=["narrow"], single_threaded=True)
    assert inspect(program)["instructions"]["load"] == 1
