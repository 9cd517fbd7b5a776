"""No cache and no decider keeps a target whose inputs have become other files."""

import os
import re

import pytest
from projects import ENV, WASM32
from projects import project as project

from pnacl_build.toolchain.installation import zig_command

SOURCE = """#include "cfg.h"
#if __has_include(<extra.h>)
#define MORE 10
#else
#define MORE 0
#endif
int f(void) { return N + MORE; }
"""


def write_old(project, name, text):
    project.write(name, text)
    os.utime(project.folder / name, (1e9, 1e9))


@pytest.mark.parametrize("compiler", [None, [*zig_command(), "cc"]], ids=["default", "named"])
def test_a_new_header_is_seen(project, compiler):
    project.write("c.c", SOURCE)
    write_old(project, "default/cfg.h", "#define N 1")
    project.sconstruct(
        ENV,
        "CacheDir('shared')\nenv['ENV'] = __import__('os').environ",
        f"env.LLVMIR('c.c', CPPPATH=['override', 'default'], PNACL_CC={compiler})",
    )

    def returns(value):
        project.scons()
        assert re.search(rf"ret i32 {value}\b", project.read("c.c.ll"))

    returns(1)
    project.write("override/cfg.h", "#define N 2")
    returns(2)
    project.write("default/extra.h", "")
    returns(12)
    project.scons("-c")
    returns(12)
    project.write("override/cfg.h", "#include_next <cfg.h>")
    returns(11)
    project.write("default/cfg.h", "#define N 3")
    returns(13)


def test_headers_that_macros_name(project):
    project.write("c.c", "#define OWN <own.h>\n#include OWN\n#include GIVEN\nint f = A + B;")
    project.write("inc/own.h", "#define A 1")
    project.write("given.h", "#define B 1")
    project.sconstruct(
        ENV, r"""env.LLVMIR('c.c', CPPPATH='inc', CPPFLAGS='-DGIVEN=\\"given.h\\"')"""
    )
    project.scons()
    for header, total in (("inc/own.h", 11), ("given.h", 20)):
        project.write(header, project.read(header) + "0")
        project.scons()
        assert f"global i32 {total}," in project.read("c.c.ll")


@pytest.mark.parametrize("decider", ["content-timestamp", "timestamp-match", "timestamp-newer"])
def test_other_inputs_of_the_same_age(project, decider):
    for n in "12":
        write_old(project, f"{n}.ll", f"{WASM32}define weak i32 @main() {{ ret i32 {n} }}\n")
        write_old(project, f"{n}/n.h", f"#define N {n}")
    project.write("c.c", "#include <n.h>\nint main(void) { return N; }")
    project.sconstruct(
        ENV,
        f"env.Decider({decider!r})",
        """
        order = ARGUMENTS["order"]
        modules = {n: env.PNaClSimplify(f"{n}.ll") for n in "12"}
        for n in "12":
            env.PNaClLibrary(f"{n}/found", modules[n])
        env.LLVMIR("compiled.ll", "c.c", CPPPATH=[*order])
        env.PNaClSimplify("lowered", f"{order[0]}.ll")
        env.PNaClLink("linked", [modules[n] for n in order])
        env.PNaClLink("searched", env.PNaClSimplify("a.ll"), LIBS="found", LIBPATH=[*order])
        env.PNaClLibrary("both", [modules[n] for n in order])
        """,
    )
    calling = "define i32 @_start() {\n  %r = call i32 @main()\n  ret i32 %r\n}"
    project.write("a.ll", f"{WASM32}declare i32 @main()\n{calling}")
    project.scons("order=12")
    made = {"compiled.ll", "lowered.pnacl.ll", "linked.pnacl.ll", "searched.pnacl.ll"}
    assert project.built("order=21") == {*made, "libboth.pnacl.a"}
    assert [name for name in made if "ret i32 2" not in project.read(name)] == []
    assert project.built("order=21") == set()


@pytest.mark.parametrize("decider", ["content-timestamp", "timestamp-match", "timestamp-newer"])
def test_a_change_reaches_the_last_target_within_one_second(project, decider):
    for n in "12":
        write_old(project, f"{n}.ll", f"{WASM32}define i32 @main() {{ ret i32 {n} }}\n")
    project.sconstruct(
        ENV,
        f"env.Decider({decider!r})\nCacheDir('shared')",
        """
        import os
        module = env.PNaClSimplify("module", ARGUMENTS["source"])
        stop_the_clock = Action(lambda target, source, env: os.utime(target[0].path, (2e9, 2e9)))
        AddPostAction([module, env.PNaClLink("app", module)], stop_the_clock)
        """,
    )
    for n in "121":
        project.scons(f"source={n}.ll")
        assert f"ret i32 {n}" in project.read("app.pnacl.ll")
    assert project.scons("source=1.ll").stdout == "scons: `.' is up to date.\n"


@pytest.mark.parametrize("decider", ["content", "timestamp-newer"])
def test_a_removed_header_leaves_no_copy_that_shadows(project, decider):
    project.write("src/c.c", '#include "n.h"\nint main(void) { return N; }')
    project.write("src/n.h", "#define N 1")
    project.write("inc/n.h", "#define N 2")
    project.sconstruct(
        ENV,
        f"env.Decider({decider!r})\nVariantDir('build', 'src')",
        "env.LLVMIR('build/c.c', CPPPATH='inc')",
    )
    project.scons()
    (project.folder / "src/n.h").unlink()
    project.scons()
    assert "ret i32 2" in project.read("build/c.c.ll")
