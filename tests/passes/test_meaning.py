"""What attributes, conventions and layouts say is kept, or the input is refused."""

import re

import pytest
from linking import c, ir, run, status
from optimised import optimised
from wasm_programs import Source

from pnacl_build import PNaClError, simplify
from pnacl_build.testing import Snippet

ARM = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"


@pytest.mark.parametrize("layout", ["e-p:32:32-i64:64", ARM, "e-p:32:32:64-i16:16:32-a:0:128"])
def test_an_unstated_alignment_is_the_one_that_llvm_assumes(layout):
    types = ["i8", "i16", "i64", "ptr", "[16 x i8]", "[17 x i8]", "{i8}", "<{i8, i32}>"]
    types += ["[2 x {i8}]", "<4 x i32>", "<3 x i8>", "{i8, [4 x i64]}", "<16 x i32>"]
    for type in types:
        variable = f'target datalayout = "{layout}"\n@g = global {type} zeroinitializer\n'
        align = int(re.search(r"align (\d+)", simplify(variable))[1])
        for mask, is_known in ((align - 1, True), (2 * align - 1, False)):
            probe = f"""{variable}define i32 @f() {{
              %low = and i32 ptrtoint (ptr @g to i32), {mask}
              ret i32 %low
            }}"""
            assert ("ret i32 0" in optimised(probe)) == is_known, type


@pytest.mark.parametrize("lane", ["i24", "i40", "i8", "i56"])
def test_the_address_of_a_lane(lane, goal):
    vector = f"<4 x {lane}>"
    snippet = Snippet(
        f"""@v = global [2 x {vector}] [{vector} zeroinitializer,
                                       {vector} <{lane} 1, {lane} 2, {lane} 3, {lane} 4>]
        @last = global ptr getelementptr ([2 x {vector}], ptr @v, i32 0, i32 1, i32 3)
        define {lane} @f(i32 %i) {{
          %p = getelementptr {vector}, ptr @v, i32 1, i32 %i
          %q = load ptr, ptr @last
          %x = load {lane}, ptr %p, align 1
          %y = load {lane}, ptr %q, align 1
          %r = mul {lane} %x, %y
          ret {lane} %r
        }}""",
        **goal,
    )
    assert [snippet.run("f", i) for i in range(4)] == [4, 8, 12, 16]


@pytest.mark.parametrize(
    ("type", "bits", "signalling", "quiet"),
    [("half", 16, 0x7C01, 9), ("float", 32, 0xFF800001, 22), ("double", 64, 0x7FF << 52 | 1, 51)],
)
def test_canonicalize_quietens_a_signalling_nan(type, bits, signalling, quiet):
    snippet = Snippet(f"""define i{bits} @f(i{bits} %b) {{
      %x = bitcast i{bits} %b to {type}
      %y = call {type} @llvm.canonicalize({type} %x)
      %r = bitcast {type} %y to i{bits}
      ret i{bits} %r
    }}""")
    assert snippet.run("f", signalling) == signalling | 1 << quiet
    assert snippet.run("f", 1) == 1


SWIFT_CALLEES = """
define swiftcc i32 @plain(i32 %x) { ret i32 %x }
define swiftcc i32 @method(ptr swiftself %self, i32 %x) {
  %own = load i32, ptr %self
  %r = add i32 %x, %own
  ret i32 %r
}
define swiftcc i32 @throwing(i32 %x, ptr swifterror %error) {
  store ptr inttoptr (i32 20 to ptr), ptr %error
  ret i32 %x
}
"""


@pytest.mark.parametrize("how", ["directly", "through a pointer", "from another module"])
@pytest.mark.parametrize(("callee", "expected"), [("plain", 3), ("method", 12), ("throwing", 23)])
def test_either_side_of_a_swift_call_may_leave_out_the_context_or_the_error(how, callee, expected):
    target = "%f" if how == "through a pointer" else f"@{callee}"
    main = f"""@nine = global i32 9
    @closure = global ptr @{callee}
    define i32 @main() {{
      %f = load volatile ptr, ptr @closure
      %error = alloca swifterror ptr
      store ptr null, ptr %error
      %a = call swiftcc i32 {target}(i32 3, ptr swiftself @nine, ptr swifterror %error)
      %b = call swiftcc i32 %f(i32 %a, ptr swiftself @zero)
      %thrown = load ptr, ptr %error
      %code = ptrtoint ptr %thrown to i32
      %r = add i32 %b, %code
      ret i32 %r
    }}
    @zero = global i32 0
    """
    if how == "from another module":
        modules = [ir(f"{main}declare swiftcc i32 @{callee}(i32)"), ir(SWIFT_CALLEES, "b.ll")]
    else:
        modules = [ir(main + SWIFT_CALLEES)]
    assert status(*modules) == expected


def test_a_direct_call_has_the_attributes_of_its_callee():
    snippet = Snippet("""
    define void @clear(ptr byval([4 x i32]) %copy) noinline {
      store volatile i32 0, ptr %copy
      ret void
    }
    define i32 @f(ptr %p) {
      call void @clear(ptr %p)
      %x = load i32, ptr %p
      ret i32 %x
    }""")
    assert snippet.compare("f", bytearray(b"\7" + bytes(15))) == 7
    text = simplify(
        "declare void @g(i8 signext)\ndefine void @f() { call void @g(i8 -1) ret void }"
    )
    assert "call void @g(i32 -1)" in text


@pytest.mark.parametrize(
    ("handler", "trap", "expected"),
    [
        ("define void @handler() {", "llvm.trap()", 7),
        ("define internal void @handler() {", "llvm.debugtrap()", 7),
        ("define void @handler(i8 %kind) {", "llvm.ubsantrap(i8 5)", 5),
    ],
)
def test_a_trap_function_is_called(handler, trap, expected):
    code = "%code = zext i8 %kind to i32" if "%kind" in handler else "%code = add i32 7, 0"
    source = f"""declare void @_Exit(i32)
    {handler}
      {code}
      call void @_Exit(i32 %code)
      unreachable
    }}
    define i32 @main() {{
      call void @{trap} "trap-func-name"="handler"
      unreachable
    }}"""
    assert status(ir(source)) == expected


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("floor", "__builtin_floor(x)", 2),
        ("ceil", "__builtin_ceil(x)", 3),
        ("rint", "__builtin_roundeven(x)", 3),
        ("round", "__builtin_lround(x)", 3),
    ],
)
def test_a_programs_own_rounding_may_end_in_the_builtin(name, body, expected):
    own = f"""double inner(double);
    __attribute__((noinline)) double {name}(double x) {{ return inner(x); }}
    int main(int count, char **words) {{ return {name}(count * 2.7); }}"""
    inner = f"double inner(double x) {{ return {body}; }}"
    assert status(c(own, flags=("-O1", "-fno-builtin")), c(inner, "b.c")) == expected


THUNK = """struct A { int a = 1; virtual int first() { return a; } };
struct B { int b = 2; virtual long long sum(int count, ...) = 0; };
struct C : A, B { long long sum(int count, ...) override; };
long long C::sum(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    long long total = a + b + __builtin_va_arg(list, double);
    while (count--) total += __builtin_va_arg(list, long long);
    return total;
}
extern "C" void __cxa_pure_virtual() {}
extern "C" int main() { C c; B *volatile b = &c; return b->sum(2, 4.5, 15LL, 20LL); }
"""


def thunk_source(folder, target, level):
    flags = [f"--target={target}", level, "-fno-rtti", "-fno-exceptions", "-fno-stack-protector"]
    source = Source(folder, THUNK, *flags, name="source.cpp")
    assert re.search(r"musttail call .*, \.\.\.\)", source.ir())
    return source


@pytest.mark.parametrize(("level", "int_bits"), [("-O0", 32), ("-O2", 64)])
def test_a_thunk_passes_variadic_arguments_on(tmp_path, level, int_bits):
    program = thunk_source(tmp_path, "x86-freestanding", level).program(int_bits, entry="main")
    anywhere = re.sub(r"(; pnacl source-triple ).*", r'\1"wasm32-unknown-wasi"', program)
    assert run(anywhere).status == 42


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_scalar_profile_keeps_a_variadic_thunk(tmp_path, machine):
    text = simplify(thunk_source(tmp_path, f"{machine}-freestanding", "-O1").ir(), profile="scalar")
    assert re.search(r"musttail call .*, \.\.\.\).*\n  ret i64", text)


def test_type_tests_that_are_hints_go():
    snippet = Snippet("""
    @table = constant [2 x ptr] [ptr null, ptr @answer]
    define i32 @answer() { ret i32 42 }
    define i32 @f() {
      %fits = call i1 @llvm.public.type.test(ptr @table, metadata !"T")
      call void @llvm.assume(i1 %fits)
      %pair = call { ptr, i1 } @llvm.type.checked.load(ptr @table, i32 4, metadata !"T")
      %method = extractvalue { ptr, i1 } %pair, 0
      %unused = extractvalue { ptr, i1 } %pair, 1
      %r = call i32 %method()
      ret i32 %r
    }""")
    assert snippet.run("f") == 42


def test_the_return_address_is_unknown():
    snippet = Snippet("""define { ptr, ptr } @f() {
      %own = call ptr @llvm.returnaddress(i32 0)
      %place = call ptr @llvm.addressofreturnaddress()
      %stored = load ptr, ptr %place
      %first = insertvalue { ptr, ptr } poison, ptr %own, 0
      %both = insertvalue { ptr, ptr } %first, ptr %stored, 1
      ret { ptr, ptr } %both
    }""")
    assert snippet.run("f") == (0, 0)


def with_assembly(triple, text):
    text = text.replace('"', r"\22").replace("\n", r"\0A")
    return f"""target triple = "{triple}"
    @own = internal global i32 0
    define i32 @f(i32 %x) {{
      %y = call i32 asm sideeffect "{text}", "=r,0"(i32 %x)
      ret i32 %y
    }}"""


@pytest.mark.parametrize(
    ("triple", "text"),
    [
        ("wasm32", "nop"),
        ("i686", "nop; NOP\n\trep; nop"),
        ("i686", "# barrier; $0\n/* a\nb */ pause // wait"),
        ("i686", '1: .p2align 4,,10\n.pushsection .note.x,"",@progbits; .popsection'),
        ("i686", '.ident "a;b # c"\n.globl elsewhere'),
        ("armv7", "yield @ wait; here"),
    ],
)
def test_assembly_that_emits_nothing_is_a_copy(triple, text):
    assert "ret i32 %x" in simplify(with_assembly(triple, text))


@pytest.mark.parametrize(
    ("triple", "text", "shown"),
    [
        ("i686", "nop; incl $0", "incl"),
        ("i686", "# comment\nincl $0", "incl"),
        ("i686", '.section a,"#",@progbits; .long 1', ".long 1"),
        ("i686", "entry: nop", "entry"),
        ("i686", ".p2align 4, 0xcc", "0xcc"),
        ("i686", ".globl own", "own"),
        ("i686", ".weak elsewhere", "weak"),
        ("armv7", ".p2align #2; add r0, #1", "p2align"),
    ],
)
def test_other_assembly_is_refused(triple, text, shown):
    with pytest.raises(PNaClError, match=f"inline assembly.*`.*{shown}"):
        simplify(with_assembly(triple, text))


def calling(call, more=""):
    return f"define void @f(ptr %p) {{\n  {call}\n  ret void\n}}\n{more}"


REFUSED = {
    "naked": "define void @f() naked { unreachable }",
    '"interrupt"': 'define void @f() "interrupt"="machine" { ret void }',
    "x86_intrcc": "define x86_intrcc void @f(ptr byval(i32) %p) { ret void }",
    "ghccc": calling("call ghccc void %p()"),
    "cc99": calling("call cc99 void %p()"),
    "entry-inlined": 'define void @f() "instrument-function-entry-inlined"="mcount" { ret void }',
    "inalloca": "define void @f(ptr inalloca(i32) %p) { ret void }",
    "static chain": calling("call void %p(ptr nest %p)"),
    "this callee returns twice": calling("call void %p() returns_twice"),
    "mark returns twice": calling("call void @mark() returns_twice", "declare void @mark()"),
    "other returns twice": calling("call void @other()", "declare void @other() returns_twice"),
    "offsets in i16": 'target datalayout = "e-p:32:32:32:16"',
    "externally_initialized": "@g = externally_initialized global i32 0",
    "section .CRT.XCU": '@g = constant ptr null, section ".CRT$XCU"',
    "__DATA,__mod_init_func": '@g = constant ptr null, section "__DATA,__mod_init_func"',
    "section .init;": 'define void @f() section ".init" { ret void }',
    "align it to 16 bytes": """target triple = "i686-linux-gnu"
    @tagged = global ptr getelementptr (i8, ptr @f, i32 3)
    declare void @f() align 16""",
    "appending": "@g = appending global [1 x i8] zeroinitializer",
    "-fno-sanitize=function": "define void @f() !func_sanitize !{i32 1, i32 2} { ret void }",
    "file-level assembly.*long 1": 'module asm ".data"\nmodule asm ".long 1"',
    "control-flow integrity": """define i1 @f(ptr %p) {
      %fits = call i1 @llvm.type.test(ptr %p, metadata !"T")
      ret i1 %fits
    }""",
    "variadic convention of x86_64": 'target triple = "x86_64-linux-gnux32"\n'
    + 'target datalayout = "e-p:32:32"\n'
    + calling("call void @llvm.va_copy(ptr %p, ptr %p)"),
    "variadic convention of hexagon": """target datalayout = "e-p:32:32"
    target triple = "hexagon"
    define void @f(ptr %p, ...) {
      call void @llvm.va_start(ptr %p)
      ret void
    }""",
}


@pytest.mark.parametrize("named", REFUSED)
def test_what_cannot_be_dropped_is_refused(named):
    with pytest.raises(PNaClError, match=named) as raised:
        simplify(REFUSED[named])
    assert raised.value.line


def test_what_is_safe_is_dropped():
    snippet = Snippet("""
    module asm "# as in libstdc++'s <iostream>"
    module asm ".globl _ZSt21ios_base_library_initv"
    define internal fastcc noundef range(i32 0, 9) i32 @g(ptr nest %p, i32 inreg returned %x)
        returns_twice alignstack(16) memory(argmem: read) uwtable(sync) sspstrong "naked" "a"="b c"
        section "hot" { ret i32 %x }
    define i32 @f() {
      %r = call fastcc i32 @g(ptr nest null, i32 inreg 5) returns_twice cold
      ret i32 %r
    }""")
    assert snippet.run("f") == 5


@pytest.mark.parametrize(
    ("triple", "align", "use"),
    [
        ("i686-linux-gnu", 64, "call void @g()"),
        ("i686-linux-gnu", 2, "store ptr @g, ptr %p"),
        ("wasm32", 64, "store ptr @g, ptr %p"),
        ("thumbv7m-none-eabi", 64, "store ptr @g, ptr %p"),
    ],
)
def test_a_functions_alignment_is_dropped_where_no_address_shows_it(triple, align, use):
    source = f'target triple = "{triple}"\n' + calling(use, f"declare void @g() align {align}")
    assert simplify(source) == simplify(source.replace(f"align {align}", ""))
