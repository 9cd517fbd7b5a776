"""What a pass adds beside instructions: constructors, kept variables and side outputs."""

import re

import pytest
from places import ROOT
from projects import ENV, WASM32, adder, plugin
from projects import project as project

import pnacl_build
from pnacl_build import PNaClError
from pnacl_build.engine import batches

MAIN = f"""{WASM32}@text = constant [5 x i8] c"main\\00"
@llvm.global_dtors = appending global [1 x {{ i32, ptr, ptr }}]
  [{{ i32, ptr, ptr }} {{ i32 500, ptr @nothing, ptr null }}]
declare i32 @puts(ptr)
define internal void @nothing() {{
  ret void
}}
define i32 @main() {{
  call i32 @puts(ptr @text)
  ret i32 0
}}
"""
STRUCTORS = """
def say(word):
    text = byte_array(word.encode() + b"\\0")
    return lambda b: b.call_external("puts", I32, b.variable(word, text))
with at_entry(function) as b:
    if function.symbol.name in ("main", "nothing"):
        b.constructor("second", say("second"))
        b.constructor("first", say("first"), priority=200)
        b.destructor("last", say("last"))
        pair = constant_struct([constant(I8, 1), b.declare("puts", I32, [PTR])])
        b.variable("unused", pair, keep=True)
"""
NAMES = 'function.record(".names", function.symbol.name + "\\n")'


@pytest.mark.parametrize("stage", [None, "program"])
def test_constructors_run_once_and_in_order(project, stage):
    project.write("mine.py", plugin(STRUCTORS, arguments=f"stage={stage!r}"))
    project.write("main.ll", MAIN)
    project.command("simplify", "main.ll", "--plugin", "mine.py", "-o", "m.ll")
    project.command("link", "m.ll", "--plugin", "mine.py", "--libc", "-o", "p.ll")
    assert project.command("run", "p.ll").stdout.split() == ["first", "second", "main", "last"]
    assert "@unused = internal global" in project.read("p.ll")


def test_a_linked_program_cannot_be_given_a_constructor_without_the_linker(project):
    project.write("mine.py", plugin(STRUCTORS))
    program = pnacl_build.link_modules([pnacl_build.simplify(MAIN)])
    with pytest.raises(PNaClError, match="link its modules again"):
        pnacl_build.simplify(program, plugins=[project.folder / "mine.py"])


def test_ordinary_ir_lists_them_in_llvms_tables(project):
    project.write("mine.py", plugin(STRUCTORS))
    text = pnacl_build.simplify(MAIN, profile="scalar", plugins=[project.folder / "mine.py"])
    tables = {
        name: re.findall(r"@[\w.]+", rest) for name, rest in re.findall(r"@llvm\.(\w+) =(.*)", text)
    }
    assert tables == {
        "global_ctors": ["@pnacl.first", "@pnacl.second"],
        "global_dtors": ["@nothing", "@pnacl.last"],
        "used": ["@unused"],
    }


def test_what_a_pass_may_have_made_false_is_dropped(project):
    code = f"""{WASM32}declare nonnull ptr @far(ptr readnone captures(address, provenance)) #0
    define signext range(i8 0, 2) i8 @f(ptr byval(i32) readonly align 4 %p) #1 {{
      %q = call nonnull ptr @far(ptr readnone %p) #0
      ret i8 1
    }}
    attributes #0 = {{ nounwind willreturn memory(argmem: read, inaccessiblemem: write) }}
    attributes #1 = {{ nofree noinline nosync speculatable memory(none) "key"="nofree" }}"""
    project.write("mine.py", plugin())
    promise = r" (nonnull|read|captures|range|nounwind|willreturn|memory|nofree|nosync|specul)"
    assert re.search(promise, pnacl_build.simplify(code, profile="scalar"))
    text = pnacl_build.simplify(code, profile="scalar", plugins=[project.folder / "mine.py"])
    assert not re.search(promise, text)
    assert "signext i8 @f(ptr byval(i32) align 4 %p)" in text and 'noinline "key"="nofree"' in text


def test_a_side_output_is_the_same_from_workers_and_from_the_cache(project, monkeypatch):
    project.write("mine.py", plugin(NAMES, arguments='outputs=[".names", ".empty"]'))
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 50)
    how = {"plugins": [project.folder / "mine.py"], "jobs": 2, "cache": project.folder}
    for names in ("abcd", "abcd", "dxba"):
        code, outputs = WASM32 + "".join(adder(n).removeprefix(WASM32) for n in names), {}
        pnacl_build.simplify(code, outputs=outputs, **how)
        assert outputs == {".empty": "", ".names": "\n".join(names) + "\n"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [("", "not in its `outputs`"), ('outputs=".names"', "list of suffixes"),
     ('outputs=["/x"]', "list of suffixes"), ('outputs=[".names"]', "name that with -o")],
)  # fmt: skip
def test_a_side_output_needs_a_name(project, arguments, said):
    project.write("mine.py", plugin(NAMES, arguments=arguments))
    assert said in project.command("simplify", "a.ll", "--plugin", "mine.py", status=1).stderr


def test_scons_tracks_side_outputs(project):
    project.write("mine.py", plugin(NAMES, arguments='outputs=[".names"]'))
    project.write(
        "whole.py",
        plugin(NAMES.replace("names", "all"), "whole", 'outputs=[".all"], stage="program"'),
    )
    project.write("main.ll", MAIN)
    project.sconstruct(
        ENV,
        """
        CacheDir("shared")
        env["PNACL_PLUGINS"] = ["mine.py", "whole.py"]
        env.Command("copy", "app.pnacl.ll.all", Copy("$TARGET", "$SOURCE"))
        env.PNaClLink("app", env.PNaClSimplify(["main.ll", "a.ll"]))
        """,
    )
    project.scons("copy")
    assert project.read("a.pnacl.ll.names") == "add\n"
    assert {"main", "nothing"} <= set(project.read("copy").split())
    assert project.built() == set()
    (project.folder / "a.pnacl.ll.names").unlink()
    assert project.built("--cache-disable") == {"a.pnacl.ll"}
    project.scons("-c")
    assert not project.has("a.pnacl.ll.names") and not project.has("app.pnacl.ll.all")
    assert project.built() == set() and project.read("a.pnacl.ll.names") == "add\n"


def test_the_coverage_example_counts_a_program_and_its_libc(project):
    project.write("count.c", """#include <stdio.h>
        int main(void) {
          for (int i = 0; i < 7; i++)
            if (i & 1)
              puts("odd");
        }""")  # fmt: skip
    example = str(ROOT / "examples/coverage/block_coverage.py")
    how = f'PNACL_PLUGINS=[{example!r}], PNACL_LIBC=True, PNACL_CCFLAGS="-g -O0"'
    project.sconstruct(ENV, f'env.PNaClLink("app", "count.c", {how})')
    project.scons()
    done = project.command("run", "app.pnacl.ll")
    rows = [row.split(": ") for row in done.stderr.splitlines()]
    counts = {(place, name): int(count) for place, name, count in (r for r in rows if len(r) == 3)}
    assert done.stdout == "odd\n" * 3
    assert counts["libc/musl/src/stdio/puts.c:9", "puts"] == 3  # its `return`
    by_line = {place: count for (place, _), count in counts.items()}
    assert (by_line["count.c:4"], by_line["count.c:5"]) == (7, 3)
    assert "count.c:5: " in project.read("app.pnacl.ll.blocks")
