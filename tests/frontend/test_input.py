"""Files as people really save them, files that are wrong, and files that are too much."""

import codecs
import os
import re
import subprocess
from pathlib import Path

import pytest
from places import DATA
from projects import COMMAND, WASM32

from pnacl_build import PNaClError, check, inspect, link_modules, simplify
from pnacl_build.cli import main
from pnacl_build.frontend import llvm
from pnacl_build.support import limits
from pnacl_build.testing import Snippet

CASES = sorted((DATA / "cases").glob("*.ll"))
SOURCE = (
    WASM32
    + r"""source_filename = "first.c"
%"a pair" = type { i64, ptr }
@"caf\C3\A9; \22x\22" = global [28 x i8] c"; \22\5C\0Adefine void @f() {\0A}\0A/*"
@"*/ @ptr" = global %"a pair" { i64 1, ptr @"caf\C3\A9; \22x\22" }

define i64 @"two\0A; pnacl keep @words"(i64 %"x y", i32 %0) {
"the start":
  %wide = zext i32 %0 to i64
  %first = load i64, ptr @"*/ @ptr"
  %sum = add i64 %"x y", %first
  %r = udiv i64 %sum, %wide
  ret i64 %r
}
"""
).encode()
# Enough text to be lowered in parts, which is another way through the reader.
LARGE = SOURCE + b"".join(
    b"\ndefine i32 @f%d(i32 %%x) {\n  %%%s = add i32 %%x, 1\n  ret i32 0\n}\n" % (n, b"y" * 900)
    for n in range(400)
)
SAVED = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "no last newline": bytes.rstrip,
    "tabs": lambda data: data.replace(b"\n  ", b"\n\t").replace(b" = ", b"\t=\t"),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "indented": lambda data: data.replace(b"\n", b"\n "),
    "instructions on one line": lambda data: data.replace(b"\n  ", b" "),
    "one line": lambda data: data.replace(b"\n", b" "),
    "brace on its own line": lambda data: data.replace(b") {\n", b")\n{\n"),
    "Latin-1 comments": lambda data: data.replace(b"\n", b' ; \xe9\x85 " }\n'),
    "Shift JIS comments": lambda data: data.replace(b"\n", " ; 表\n".encode("shift_jis")),
    "block comments": lambda data: data.replace(b"\ndefine", b'\n/* ; "\n}*/ define'),
    "raw UTF-8": lambda data: data.replace(rb"\C3\A9", "é".encode()),
    "another source": lambda data: data.replace(b"first.c", b"/elsewhere/second.c"),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("source", [SOURCE, LARGE], ids=["small", "large"])
def test_the_way_a_file_is_saved_changes_no_byte(source, how):
    assert simplify(SAVED[how](source), name="b/c.ll") == simplify(source, name="a.ll")


def test_the_scalar_profile_is_as_indifferent():
    outputs = {simplify(save(SOURCE), profile="scalar") for save in [*SAVED.values()][:-1]}
    assert outputs == {simplify(SOURCE, profile="scalar")}


def test_bitcode_gives_the_same_bytes():
    with llvm.parse(SOURCE.decode()) as module:
        assert simplify(module.as_bitcode()) == simplify(SOURCE)


def test_odd_names_and_strings_survive(goal):
    snippet = Snippet(SOURCE.decode(), **goal)
    assert snippet.run("two\n; pnacl keep @words", 41, 6) == 7
    assert snippet.lowered.variable('café; "x"') == b'; "\\\ndefine void @f() {\n}\n/*'
    assert not re.search(r"(?m)^; pnacl keep", snippet.text)


def test_paths_with_spaces_dollars_and_accents(tmp_path):
    folder = tmp_path / "my $HOME é"
    folder.mkdir()
    (folder / "ü $1.ll").write_bytes(SOURCE)
    assert main(["simplify", str(folder / "ü $1.ll"), "-o", str(folder / "out ß.ll")]) == 0
    assert (folder / "out ß.ll").read_bytes() == simplify(SOURCE).encode()


DEBUG_INFO = """
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
"""
USE_BEFORE_DEFINITION = "define i32 @f() {\n  %y = add i32 %x, 1 %x = mul i32 1, 1\n  ret i32 %y\n}"
BAD = {
    "cut in a line": ("define i32 @f() {\n  %x = add i32 1,", 2, "invalid IR"),
    "cut in a function": ("define i32 @f() {\n  ret i32 1", 2, "end of file"),
    "cut in a string": ('\n@s = global [3 x i8] c"ab', 2, "end of file"),
    "cut in a comment": ("\n/* define", 2, "comment"),
    "invalid": (USE_BEFORE_DEFINITION, 2, "does not dominate"),
    "invalid with debug info": (USE_BEFORE_DEFINITION + DEBUG_INFO, 2, "does not dominate"),
    "invalid in a later function": (
        "define i32 @g() {\n  %x = mul i32 1, 1\n  ret i32 %x\n}\n" + USE_BEFORE_DEFINITION,
        6, "does not dominate",
    ),
    "NUL": ("@a = global i8 0\n\n\0@b = global i8 0", 3, "NUL byte"),
    "C": ("#include <stdio.h>\nint main(void) { return 0; }", 1, "C or C\\+\\+ source"),
    "C after a comment": ("/* Hello. */\nint main(void) { return 0; }", 2, "C or C\\+\\+ source"),
    "ELF": ("\x7fELF\1\1\1\0\0", 1, "object file"),
    "WebAssembly": ("\0asm\1\0\0\0", 1, "WebAssembly object"),
    "archive": ("!<arch>\n", 1, "archive"),
    "UTF-16": ("\xff\xfe;\0", 1, "UTF-16"),
    "old load": ("define void @f(i32* %p) {\n  load i32* %p\n  ret void\n}", 2, "before 3.7"),
    "big-endian": ('\ntarget datalayout = "E-p:32:32"', 2, "big-endian"),
    "big-endian triple": ('\ntarget triple = "powerpc-linux"', 2, "big-endian"),
    "64-bit": ('\ntarget triple = "x86_64-linux"', 2, "64-bit pointers"),
    "long double": (
        "define void @f(ptr %p) {\n  %x = load x86_fp80, ptr %p\n  ret void\n}", 2, "-mlong-double"
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", BAD)
def test_bad_input_gives_one_message_with_its_line_and_no_target(kind, tmp_path, capfd):
    text, line, cause = BAD[kind]
    source, target = tmp_path / "bad.ll", tmp_path / "out.ll"
    source.write_bytes(text.encode("latin-1"))
    assert main(["simplify", str(source), "-o", str(target)]) == 1
    output, message = capfd.readouterr()
    assert re.search(rf"bad\.ll:{line}: (?s:.*){cause}", message)
    assert (output, message.count("bad.ll"), os.listdir(tmp_path)) == ("", 1, ["bad.ll"])


def test_truncated_bitcode_is_refused():
    with llvm.parse(SOURCE.decode()) as module:
        bitcode = module.as_bitcode()
    for size in range(4, len(bitcode) // 2, 52):
        with pytest.raises(PNaClError, match=r"^cut\.bc: .*bitcode"):
            simplify(bitcode[:size], name="cut.bc")


def test_lowering_again_changes_nothing(int_bits):
    for source in [SOURCE, *map(Path.read_bytes, CASES)]:
        once = simplify(source, int_bits=int_bits)
        assert simplify(once, int_bits=int_bits) == once
        assert simplify(SAVED["CRLF"](once.encode()), int_bits=int_bits) == once


def test_a_stable_module_keeps_its_limit_and_only_such_a_module_links():
    with pytest.raises(PNaClError, match="limit of 64"):
        simplify(simplify(SOURCE, int_bits=64))
    with pytest.raises(PNaClError, match=r"a\.ll.*stable"):
        link_modules({"a.ll": SOURCE})


def copying(type, between="%y = freeze T %x"):
    body = f"%x = load T, ptr %p\n{between}\nstore T %y, ptr %p\nret void".replace("T", type)
    return f"define void @f(ptr %p) {{\n{body}\n}}\n"


def types_that_hold(pattern, count):
    chain = "".join(
        f"%t{n + 1} = type {{{pattern}}}\n".replace("T", f"%t{n}") for n in range(count)
    )
    return "%t0 = type {i8}\n" + chain


TOO_MUCH = {
    "integer": (copying("i8388608"), limits.MAX_INTEGER_BITS),
    "lanes": (copying("<1000000 x i8>"), limits.MAX_PARTS),
    "elements": (copying("[1000000000 x i8]"), limits.MAX_PARTS),
    "doubling types": (types_that_hold("T, T", 30) + copying("%t30"), limits.MAX_PARTS),
    "brackets": ("@g = external global " + "{" * 10**6 + "}" * 10**6, limits.MAX_NESTING),
    "named types": (types_that_hold("T", 200) + copying("%t200"), limits.MAX_NESTING),
    "many named types": (types_that_hold("T", 20000) + copying("%t20000"), limits.MAX_NESTING),
    "instructions": (
        copying("<99 x i4096>", "%y = mul T %x, %x"), limits.MAX_BUILT_INSTRUCTIONS
    ),
}  # fmt: skip


def run_under_a_cap(source):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [*COMMAND, "simplify"]
    return subprocess.run(command, input=source, capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_past_a_limit_input_is_refused_in_bounded_time_and_memory(kind):
    source, limit = TOO_MUCH[kind]
    done = run_under_a_cap(source)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(rf":\d+: .*{limit}\b", done.stderr)


@pytest.mark.parametrize("type", ["[16000 x i32]", "<16000 x i32>"])
def test_a_value_just_within_the_limit_is_lowered_in_bounded_time_and_memory(type):
    done = run_under_a_cap(f"define {type} @same({type} %x) {{\n  ret {type} %x\n}}")
    assert done.stdout.count("store i32") == 16000, done.stderr


def test_the_limit_on_output_counts_all_functions_together(monkeypatch):
    monkeypatch.setattr("pnacl_build.engine.lowerer.MAX_EXCESS_OUTPUT", 1 << 20)
    function = copying("i512", "%y = mul T %x, %x")
    assert 1 << 16 < len(simplify(function)) < 1 << 20
    with pytest.raises(PNaClError, match="output would pass the limit"):
        simplify("".join(function.replace("@f", f"@f{n}") for n in range(1000)))


def test_a_gigabyte_of_zeros_costs_nothing():
    done = run_under_a_cap(
        types_that_hold("T, T", 30)
        + """
        @doubled = global %t30 zeroinitializer
        @plain = global [1073741824 x i8] zeroinitializer
        @inside = global {ptr, [268435456 x i32], i8} {ptr @plain, [268435456 x i32] undef, i8 1}
        define void @clear() {
          store [1073741824 x i8] zeroinitializer, ptr @plain
          ret void
        }"""
    )
    assert done.returncode == 0, done.stderr
    assert len(done.stdout) < 2000
    assert "[1073741824 x i8] zeroinitializer" in done.stdout
    assert check(done.stdout) == []


@pytest.mark.parametrize("profile", ["stable", "scalar"])
def test_output_depends_on_neither_hashing_nor_the_locale(profile):
    source = SAVED["raw UTF-8"](SOURCE) + b"".join(
        path.read_bytes().replace(b"@main", b"@main%d" % number)
        for number, path in enumerate(CASES)
        if path.stem in ("i128-float-conversions", "switch-i64-duplicate-edges")
    )
    for seed, locale in (("1", "C"), ("2", "tr_TR.ISO-8859-9")):
        settings = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0"}
        done = subprocess.run(
            [*COMMAND, "simplify", "--profile", profile],
            input=source,
            capture_output=True,
            env=os.environ | settings,
        )
        assert done.stdout == simplify(source, profile=profile).encode(), done.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("; pnacl wasm-export", "; a remark\n; pnacl wasm-export"),
        ("ret i32 7\n}\n", "ret i32 7\n}\n; pnacl wrote this\n"),
        ("define i32", "define\ti32"),
        ("\n  ", "\n\t"),
        ("ret i32 7", "ret i32 7  ; caf\xe9"),
    ],
)
def test_comments_and_tabs_in_a_stable_module_change_nothing(old, new):
    clean = simplify(WASM32 + 'define i32 @f() "wasm-export-name"="answer" { ret i32 7 }')
    edited = clean.replace(old, new)
    assert edited != clean
    assert simplify(edited) == clean
    assert link_modules([edited]) == link_modules([clean])


def test_inspect_reads_what_simplify_reads():
    old = """@g = global i8 0
    define i64 @f() {
      ret i64 zext (i32 ptrtoint (ptr @g to i32) to i64)
    }"""
    assert "zext" in inspect(old)["instructions"]
    with pytest.raises(PNaClError, match=r"^2: i5000 is wider"):
        inspect("\n@g = global i5000 0")
