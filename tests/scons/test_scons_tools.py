"""SCons's own tools work with these builders."""

import json
import os

import pytest
from projects import ENV, SCONS, marking, plugin
from projects import project as project


def test_try_build_with_each_builder(project):
    project.sconstruct(
        ENV,
        """
        conf = Configure(env)
        for name in ("LLVMIR", "PNaClSimplify", "PNaClLibrary", "PNaClLink", "PNaClTranslate"):
            texts = ("int main(void) { return 0; }", "#include <absent.h>")
            print(*(conf.TryBuild(getattr(env, name), text, ".c") for text in texts))
        conf.Finish()
        """,
    )
    for mode in ("auto", "cache"):
        assert project.scons(f"--config={mode}").stdout.startswith("1 0\n" * 5)


def test_checks_for_the_target(project):
    project.sconstruct(
        ENV,
        """
        env.Append(LIBS=["for_the_host"])
        conf = env.PNaClConfigure(config_h="wasm/config.h")
        print("found:", *map(int, [
            conf.CheckTypeSize("long"),
            conf.CheckHeader("stdint.h"), conf.CheckHeader("windows.h"),
            conf.CheckFunc("strlen"), conf.CheckFunc("fork"),
            conf.CheckLib("m", "cos"), conf.CheckLib("z"),
        ]))
        assert conf.Finish() is env
        """,
    )
    for _ in range(2):
        done = project.run(*SCONS[:-1])
        said = done.stdout
        assert "warning" not in done.stderr
        assert "found: 4 1 0 1 0 1 0\n" in said
    assert said.count("(cached)") == 7
    defined = [line for line in project.read("wasm/config.h").splitlines() if "#define" in line]
    assert {"#define SIZEOF_LONG 4", "#define HAVE_STRLEN 1"} < {*defined}


PROGRAM = """
    env.Append(CPPDEFINES={"TEXT": r'\\"a\\"'}, LIBPATH=["."])
    host = env.Program("main.c", LIBS=["n"])
    env.PNaClTranslate(env.PNaClLink("app", host, PNACL_INT_BITS=64, PNACL_EXPORTS=["kept"]))
    env.Library("n", "my n.c")
"""
HOST = "import os\nenv = Environment(tools=['cc', 'link', 'ar', pnacl_build], ENV=os.environ)"


def write_program(project):
    project.write("main.c", "int n(void); int main(void) { return n() + sizeof TEXT; }")
    project.write("my n.c", '#include "n.h"\nint n(void) { return N; } void kept(void) {}')
    project.write("n.h", "#define N 40")


def test_the_compilation_database(project):
    write_program(project)
    project.sconstruct(HOST, "env.Tool('compilation_db')\nenv.CompilationDatabase()", PROGRAM)
    for _ in range(2):
        project.scons("compile_commands.json")
    entries = {each["output"]: each for each in json.loads(project.read("compile_commands.json"))}
    assert sorted(entries) == ["main.o", "main.o.pnacl.ir", "my n.o", "my n.o.pnacl.ir"]
    assert entries["my n.o.pnacl.ir"]["file"] == "my n.c"
    project.run("sh", "-c", entries["my n.o.pnacl.ir"]["command"])
    assert "ret i32 40" in project.read("my n.o.pnacl.ir")


TABLE = 'open("table.txt").read()'
DECLARING = "@hookimpl\ndef pnacl_files(): yield 'table.txt'"


def test_ninja_makes_what_scons_makes(project):
    ninja = os.path.join(pytest.importorskip("ninja").BIN_DIR, "ninja")
    write_program(project)
    project.write("mine.py", plugin(marking(TABLE), top=DECLARING))
    project.write("table.txt", "p")
    project.sconstruct(
        "SetOption('experimental', 'ninja')",
        HOST,
        "if not ARGUMENTS: env.Tool('ninja')",
        PROGRAM,
        "modules = env.PNaClSimplify('a.ll')",
        "machine = {'PNACL_WITHOUT': 'switch,alloca', 'PNACL_STACK_SIZE': 4096}",
        "env.PNaClLink('marked', modules, PNACL_PLUGINS='mine.py', PNACL_EXPORTS='add', **machine)",
    )
    targets = ("app.wasm", "marked.pnacl.ll")
    project.scons("--disable-execute-ninja")
    assert "daemon" not in project.run(ninja, "-t", "commands", *targets).stdout
    project.run(ninja, *targets)
    project.command("run", "app.wasm", status=42)
    assert "no work to do" in project.run(ninja, *targets).stdout
    project.write("n.h", "#define N 30")
    project.write("table.txt", "q")
    project.run(ninja, *targets)
    assert "mark_q" in project.read("marked.pnacl.ll")
    project.write("mine.py", plugin(marking(2), top=DECLARING))
    project.run(ninja, *targets)
    made = [project.read("app.pnacl.ll"), project.read("marked.pnacl.ll")]
    assert ["ret i32 30" in made[0], "mark_2" in made[1]] == [True, True]
    assert "app.pnacl.ll" in project.built("plain=1", "app.pnacl.ll", "marked.pnacl.ll")
    assert [project.read("app.pnacl.ll"), project.read("marked.pnacl.ll")] == made
