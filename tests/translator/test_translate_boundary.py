"""What the translator gives a host, what it refuses, and what it keeps from LLVM."""

import pytest
import wasmtime
from wasm_programs import TRAP, WASM32, Source, execute, instantiate, translated

import pnacl_build
from pnacl_build.abi.notes import HEADER, Notes
from pnacl_build.support.errors import PNaClError
from pnacl_build.translator.translate import translate

pytestmark = pytest.mark.usefixtures("object_size")
I64 = wasmtime.ValType.i64()


def handwritten(body, *, triple="wasm32-unknown-wasip1", kind="program", **native):
    """A stable program that no lowering has tidied."""
    notes = Notes(triple, 32, kind, native={f"@{name}": text for name, text in native.items()})
    return notes.text() + HEADER + body


def exported(wasm, name, host=()):
    store, exports = instantiate(wasm, host=host)
    exports["_initialize"](store)
    return lambda *arguments: exports[name](store, *arguments)


@pytest.mark.parametrize("int_bits", [32, 64])
def test_a_host_sees_native_signatures_and_names(tmp_path, int_bits):
    text = """
    __attribute__((import_module("host"), import_name("scale it"))) long long scale(long long);
    __attribute__((export_name("mix/up"))) long long mix(long long a, signed char b, double c) {
        return scale(a) + b + (long long)c;
    }
    """
    host = [("host", "scale it", wasmtime.FuncType([I64], [I64]), lambda x: x * 3)]
    mix = exported(Source(tmp_path, text).lowered(int_bits, exports=["mix"]), "mix/up", host)
    assert mix(-(2**40), -5, 1e10) == -3 * 2**40 - 5 + 10**10


def test_exported_data_wide_results_and_variadic_functions(tmp_path):
    text = """
    #include <stdarg.h>
    long long cells[4] __attribute__((aligned(16))) = {0, 0, 1LL << 35, 7};
    __int128 square(long long x) { return (__int128)x * x; }
    long long add(long long base, ...) {
        va_list rest;
        va_start(rest, base);
        base += va_arg(rest, long long);
        return base - va_arg(rest, int);
    }
    """
    wasm = Source(tmp_path, text).lowered(exports=["cells", "square", "add"])
    store, exports = instantiate(wasm)
    cells = exports["cells"].value(store)
    exports["square"](store, cells, 3**39)
    assert int.from_bytes(exports["memory"].read(store, cells, cells + 16), "little") == 3**78
    assert exports["add"](store, 2**50, cells + 16) == 2**50 + 2**35 - 7


def test_a_returned_aggregate_has_its_native_layout(tmp_path):
    text = WASM32 + """
    @out = global [16 x i8] zeroinitializer, align 8
    define { i8, i16, i64 } @parts(i64 %x) {
      %whole = insertvalue { i8, i16, i64 } { i8 1, i16 -2, i64 0 }, i64 %x, 2
      ret { i8, i16, i64 } %whole
    }
    """  # fmt: skip
    store, exports = instantiate(
        Source(tmp_path, text, name="a.ll").lowered(exports=["parts", "out"])
    )
    out = exports["out"].value(store)
    exports["parts"](store, out, 2**40)
    expected = b"\1\0\xfe\xff\0\0\0\0" + (2**40).to_bytes(8, "little")
    assert exports["memory"].read(store, out, out + 16) == expected


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("shl i32 %n, 40", 5 << 8),
        ("lshr i32 -1, %big", 2**27 - 1),
        ("ashr i32 %n, -31", 2),
        ("fptosi double 1.0e+30 to i32", 2**31 - 1),
        ("fptoui float -4.0 to i32", 0),
        ("or i32 undef, %n", 5),
        ("call i32 @llvm.cttz.i32(i32 0, i1 true)", 32),
    ],
)
def test_what_llvm_leaves_undefined_has_one_fixed_value(instruction, expected):
    program = handwritten(
        "declare i32 @llvm.cttz.i32(i32, i1)\n"
        "define i32 @f(i32 %n) {\nentry:\n  %big = or i32 %n, 64\n"
        f"  %x = {instruction}\n  %result = sub i32 %x, %n\n  ret i32 %result\n}}\n",
        f="i32 (i32)",
    )
    assert exported(translated(program), "f")(5) == expected - 5


def test_division_by_a_literal_zero_traps():
    body = "define i32 @f(i32 %n) {\nentry:\n  %x = udiv i32 %n, 0\n  ret i32 %x\n}\n"
    with pytest.raises(wasmtime.Trap):
        exported(translated(handwritten(body, f="i32 (i32)")), "f")(5)


def test_the_code_generators_calls_do_not_bind_to_internal_functions():
    program = handwritten(
        "define internal double @fmod(double %x, double %y) {\nentry:\n  ret double 100.0\n}\n"
        "define double @f(double %x) {\nentry:\n"
        "  %real = frem double %x, 5.0\n  %own = call double @fmod(double %x, double 4.0)\n"
        "  %sum = fadd double %real, %own\n  ret double %sum\n}\n",
        f="double (double)",
    )
    assert exported(translated(program), "f")(7.0) == 102.0


def test_a_function_named_like_libcs_is_called_and_not_replaced(tmp_path):
    text = """
    double copysign(double x, double y) { return 100; }
    double f(double x) { return copysign(x, -1); }
    """
    wasm = Source(tmp_path, text, "-O0", "-fno-builtin").lowered(exports=["f", "copysign"])
    assert exported(wasm, "f")(7.0) == 100


def test_a_callback_whose_signature_changed_traps(tmp_path):
    """Only a run can tell that native code will call this pointer."""
    text = """
    #include <stdlib.h>
    static long long compare(const void *a, const void *b) { return 1LL << 32; }
    int main(void) { int pair[] = {2, 1}; qsort(pair, 2, 4, (void *)compare); return pair[0]; }
    """
    assert execute(Source(tmp_path, text).lowered(), tmp_path).status == TRAP


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("int nowhere(void); int main(void) { return nowhere(); }", "libraries define nowhere"),
        (
            "typedef int v __attribute__((vector_size(16)));"
            '__attribute__((import_name("take"))) int take(v);'
            "int main(void) { return take((v){1}); }",
            "take passes a vector",
        ),
    ],
)
def test_what_cannot_be_adapted_is_a_build_error(tmp_path, text, message):
    program = Source(tmp_path, text, "-O1", "-fno-builtin").program()
    with pytest.raises(PNaClError, match=f"^program.ll: .*{message}"):
        translated(program)


EMPTY = "define void @f() {\nentry:\n  ret void\n}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WASM32 + EMPTY, "not a stable module"),
        (handwritten(EMPTY, kind="module", f="void ()"), "link it first"),
        (handwritten(EMPTY, triple="i686-linux-gnu", f="void ()"), "--target=wasm32-wasi"),
        (handwritten(EMPTY), "no native signature for f"),
        (handwritten(EMPTY.replace("ret void", "ret i32 %x"), f="void ()"), "program.ll:10: "),
        (
            handwritten(EMPTY.replace("ret", "fence acquire ret"), f="void ()"),
            "not in the stable form",
        ),
        (
            handwritten("declare void @pnacl.target.wasm.rethrow()\n"),
            r"no translation of the intrinsic llvm\.wasm\.rethrow",
        ),
    ],
)
def test_other_input_is_refused(text, message):
    with pytest.raises(PNaClError, match=message):
        translated(text)


def test_an_invalid_result_is_not_returned():
    program = handwritten(EMPTY.replace("@f", "@memory"), memory="void ()")
    with pytest.raises(PNaClError, match="duplicate export"):
        translated(program)


def test_the_result_does_not_depend_on_the_name_or_the_folder():
    program = handwritten(EMPTY, f="void ()").encode()
    assert translate(program, "a.ll", notify=print) == translate(program, "b.ll", notify=print)


def test_the_result_does_not_depend_on_the_jobs():
    chain = "".join(
        f"define internal i32 @f{n}() {{\n  %r = call i32 @f{n + 1}()\n  ret i32 %r\n}}\n"
        for n in range(9)
    )
    ends = "define i32 @f() {\n  %r = call i32 @f0()\n  ret i32 %r\n}\n"
    ends += "define internal i32 @f9() {\n  ret i32 7\n}\n"
    program = handwritten(chain + ends, f="i32 ()")
    one, three = (pnacl_build.translate(program, jobs=jobs) for jobs in (1, 3))
    assert one == three
    assert exported(one, "f")() == 7


def test_a_bfloat_at_the_boundary_is_refused():
    body = "define i32 @f() {\nentry:\n  ret i32 0\n}\n"
    with pytest.raises(PNaClError, match="f passes a bfloat"):
        translated(handwritten(body, f="bfloat ()"))
