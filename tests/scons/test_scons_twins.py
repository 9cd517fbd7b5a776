"""The host's programs, libraries and objects get stable twins that mean the same."""

import shutil
import sys

import pytest
from projects import project as project

HOST = "env = Environment(tools=['cc', 'c++', 'gnulink', 'ar', 'as', 'install', pnacl_build])\n"
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")


def host_files(project):
    made = (path for path in project.folder.rglob("*") if path.is_file())
    return [
        path.name for path in made if path.suffix in (".o", ".os", ".so") or path.name == "libn.a"
    ]


@needs_cc
@pytest.mark.parametrize("duplicate", [False, True])
def test_a_program_of_several_folders(project, duplicate):
    project.write("lib/inc/n.h", "#define BASE 30")
    project.write("lib/n.c", "#include <n.h>\nint n(void) { return BASE + N + ((char)200 > 0); }")
    project.write("lib/more/n.c", "int unused(void) { return 0; }")
    project.write(
        "lib/SConscript",
        "Import('env')\nown = env.Clone(CPPPATH=['inc'], CPPDEFINES={'N': 10})\n"
        "env.Install('#stage', own.Library('n', ['n.c', 'more/n.c'], CFLAGS='-funsigned-char'))",
    )
    project.write("main.c", "int n(void);\nint main(void) { return n() + N; }")
    project.write("other.c", "int n(void);\nint main(void) { return n(); }")
    project.sconstruct(
        HOST,
        f"""
        env.Append(LIBS=["for_another_program"])
        for name in ("main", "other"):
            host = env.Program(f"{{name}}.c", LIBS=["n", "m"], LIBPATH=["stage"])
            Default(env.PNaClLink(name, host))
        env.Append(CCFLAGS=["-DN=1", "-O0", "-Wall"])
        SConscript("lib/SConscript", "env", variant_dir="build", duplicate={duplicate})
        """,
    )
    library = {"build/n.o.pnacl.ir", "build/n.o.pnacl.ll", "build/libn.a.pnacl.a"}
    programs = {"main.pnacl.ll", "other.pnacl.ll"}
    assert library | programs < project.built("-j2")
    assert host_files(project) == []
    project.command("run", "main.pnacl.ll", status=42)
    assert project.built("--implicit-cache") == set()
    project.write("lib/inc/n.h", "#define BASE 20")
    assert project.built("--implicit-cache") == library | programs
    project.command("run", "main.pnacl.ll", status=32)
    project.scons("main")
    project.run("./main", status=32)
    project.scons("-c")
    assert [*project.folder.rglob("*.pnacl.*")] == []


def test_shared_libraries_are_linked_whole_with_their_own_libraries(project):
    project.write("state.c", "int state;")
    constructor = "__attribute__((constructor)) static void start(void) {{ state = {}; }}"
    project.write("unnamed.c", "extern int state;" + constructor.format("FIRST"))
    project.write("plugged.c", "extern int state;" + constructor.format("state + 100"))
    project.write("get.c", "extern int state; int get(void) { return state; }")
    project.write(
        "main.c",
        "extern int state; int get(void); int main(void) { return get(); }"
        + constructor.format("state * 2"),
    )
    project.sconstruct(
        HOST,
        """
        env.Replace(LIBPATH=["."], RPATH=[Dir(".").abspath])
        whole = "-Wl,--whole-archive libplugged.a -Wl,--no-whole-archive"
        host = env.Program("main.c", LIBS=["get"], LINKFLAGS=whole)
        Depends(host, env.Library("plugged.c"))
        env.PNaClTranslate("app", host)
        env.SharedLibrary("get", ["get.c", "unnamed.c"], LIBS="state", SHCFLAGS="-DFIRST=7 -fPIC",
                          SHLIBVERSION="1.2")
        env.Library("state.c", CCFLAGS="-fPIC")
        """,
    )
    project.scons("app.wasm")
    assert host_files(project) == []
    project.command("run", "app.wasm", status=(7 + 100) * 2)
    if sys.platform == "linux" and shutil.which("cc"):
        project.scons("main")
        project.run("./main", status=(7 + 100) * 2)


def test_variants_and_the_other_builders(project):
    project.write("n.c", "#include <config.h>\nlong long n(long long x) { return x + N + OWN; }")
    project.write("host/config.h", "#define N 100")
    project.write("wasm/config.h", "#define N 200")
    project.write("main.c", "long long n(long long); int main(int c, char **v) { return n(c); }")
    project.sconstruct(
        """
        plain = Environment(tools=["cc", "link", "ar"], CPPPATH=["host"], PNACL_CFLAGS="-DOWN=1")
        library = plain.Library("n.c")
        program = plain.Program("main.c", LIBS=[library])
        env = Environment(tools=[pnacl_build])
        Default(
            env.PNaClLink("narrow", program),
            env.PNaClLink("again", program, PNACL_EXPORTS="n"),
            env.PNaClLink("wide", program, PNACL_INT_BITS=64, CPPPATH=["wasm"]),
            env.PNaClLibrary(library),
            env.PNaClSimplify([library, program]),
        )
        env.Append(PNACL_CCFLAGS="-UOWN -DOWN=5")
        """
    )
    compiled = {name for name in project.built() if name.endswith(".ir")}
    assert compiled == {f"{n}{v}.pnacl.ir" for n in ("n", "main") for v in ("", ".o", ".o.2")}
    assert ", 105\n" in project.read("narrow.pnacl.ll")
    assert ", 105\n" in project.read("n.pnacl.ll")
    assert ", 205\n" in project.read("wide.pnacl.ll").partition("add i64")[2]
    assert project.read("n.o.pnacl.ll").encode() in (project.folder / "libn.pnacl.a").read_bytes()


def test_what_has_no_twin_is_named(project):
    for name in ("main.c", "fast.s", "given.o", "libgiven.a"):
        project.write(name, "int main(void) { return 0; }")
    cases = {
        "system": ("LIBS=['z']", "system library z"),
        "flag": ("LINKFLAGS='-lz'", "system library z"),
        "archive": ("LIBS=['given'], LIBPATH='.'", "libgiven.a, which has no stable twin"),
        "node": ("LIBS=[File('libgiven.a')]", "libgiven.a, which has no stable twin"),
        "wrapped": ("LINKFLAGS='-Wl,--wrap=malloc'", "--wrap=malloc"),
        "assembly": ("LIBS=env.Library('fast.s')", "fast.s is not C or C++"),
    }
    project.sconstruct(
        HOST,
        "main = env.Object('main.c')",
        *(f"env.PNaClLink(env.Program({n!r}, main, {given}))" for n, (given, _) in cases.items()),
        "env.PNaClLink(env.Program('object', [main, 'given.o']))",
        "env.PNaClLink('direct', [main, 'native.o'])",
        "env.PNaClLink('without', File('system'), LIBS=[None])",
    )
    project.write("native.o", b"\x7fELF")
    cases["direct"] = ("", "native.o: this is not a stable module but prebuilt")
    cases["object"] = ("", "object needs given.o")
    messages = project.scons("-k", *(f"{name}.pnacl.ll" for name in cases), status=2).stderr
    for name, (_, message) in cases.items():
        (line,) = [line for line in messages.splitlines() if f"*** [{name}." in line]
        assert message in line
    project.scons("without.pnacl.ll")
    assert not project.has("main.o")


def test_a_stable_library_stands_in_and_a_leftover_does_not(project):
    project.write("main.c", "int n(void), z(void); int main(void) { return n() + z(); }")
    project.write("n.c", "int n(void) { return 40; }")
    project.write("z.c", "int z(void) { return 2; }")
    project.write("libn.pnacl.a", "left from an earlier build")
    project.sconstruct(
        HOST,
        "env.Replace(LIBS=['n', 'z'], LIBPATH='.')",
        "Default(env.PNaClLink('app', env.Program('main.c')))",
        "env.Library('n.c')\nenv.PNaClLibrary('z', 'z.c')",
    )
    project.scons()
    project.command("run", "app.pnacl.ll", status=42)


def test_programs_share_a_source(project):
    project.write("main.c", "int main(void) { return N; }")
    project.sconstruct(
        HOST,
        """
        env["CPPDEFINES"] = {"N": 1}
        env.PNaClLink("first", "main.c", PNACL_EXPORTS="main")
        env.PNaClLink("main", "main.c")
        env.PNaClLink("other", "main.c", CPPDEFINES={"N": 2})
        env.PNaClSimplify("main.c.pnacl.ll", "main.c")
        """,
    )
    done = project.scons()
    assert (done.stdout.count("simplify"), done.stderr) == (2, "")
    for name, value in {"first": 1, "main": 1, "other": 2}.items():
        assert f"ret i32 {value}\n" in project.read(f"{name}.pnacl.ll")


WHOLE, NOT_WHOLE = "-Wl,--whole-archive", "-Wl,--no-whole-archive"
LINK_LINES = {
    "plain": "LIBS=['', static]",
    "libflags": f"LIBS=[static], _LIBFLAGS=f'{WHOLE} {{env[\"_LIBFLAGS\"]}} {NOT_WHOLE}'",
    "linkcom": "LIBS=[static], LINKCOM='$LINK -o $TARGET ${SOURCES.abspath} '"
    f"'{WHOLE} $_LIBFLAGS {NOT_WHOLE}'",
    "source": f"source=[main, static], LINKFLAGS='{WHOLE}', _LIBFLAGS='{NOT_WHOLE}'",
    "shared": "LIBS='both', LINKFLAGS='-Wl,--no-as-needed'",
    "static": "LIBS='both', LINKFLAGS='-Wl,--no-as-needed,-Bstatic,--exclude-libs,libx.a',"
    "LINKCOM=env['LINKCOM'] + ' -Wl,-Bdynamic'",
    "apart": f"LINKFLAGS='-L . {WHOLE} -Xlinker -l -Xlinker :libboth.a {NOT_WHOLE}'",
    "pulled": "LIBS=[static], LINKFLAGS='-u hook'",
}


@needs_cc
@pytest.mark.skipif(sys.platform != "linux", reason="the host's linker must be GNU's")
def test_the_twin_has_the_members_that_the_hosts_linker_takes(project):
    project.write("main.c", "int state; int main(void) { return state; }")
    project.write(
        "both.c", "extern int state; __attribute__((constructor)) void hook(void) { state = 7; }"
    )
    project.sconstruct(
        HOST,
        "env.Replace(LIBPATH='.', RPATH=[Dir('.').abspath])\nmain = env.Object('main.c')",
        "static, shared = env.Library('both.c'), env.SharedLibrary('both.c', CFLAGS='-fPIC')",
        "def program(name, source=main, **given):\n    return env.Program(name, source, **given)",
        *(f"Depends(program({n!r}, {given}), [static, shared])" for n, given in LINK_LINES.items()),
        *(f"env.PNaClLink(File({n!r}))" for n in LINK_LINES if n != "pulled"),
        "env.PNaClLink(File('pulled'), **ARGUMENTS)",
    )
    assert "put 'hook' in PNACL_EXPORTS" in project.scons("pulled.pnacl.ll", status=2).stderr
    project.scons("PNACL_EXPORTS=hook")
    for name in LINK_LINES:
        has_hook = name not in ("plain", "static")
        project.run(f"./{name}", status=7 * has_hook)
        assert ("@hook(" in project.read(f"{name}.pnacl.ll")) == has_hook, name
    project.scons("pulled.pnacl.ll", "PNACL_IGNORE_FLAGS=-u*")
    assert "@hook(" not in project.read("pulled.pnacl.ll")


def test_the_tool_is_first_loaded_during_the_build(project):
    project.write("main.c", "int n(void); int main(void) { return n(); }")
    project.write("n.c", "int n(void) { return 42; }")
    project.write(
        "SConscript",
        f"import pnacl_build\n{HOST}"
        "app = env.PNaClLink('app', env.Program('main.c', LIBS=env.Library('n.c')))\nReturn('app')",
    )
    project.sconstruct(
        """
        read = __import__("functools").cache(lambda: SConscript("SConscript"))
        late = Scanner(lambda node, env, path: read())
        Default(Command("copy", "n.c", Copy("$TARGET", "$SOURCE"), source_scanner=late))
        """
    )
    project.scons()
    assert "ret i32 42" in project.read("app.pnacl.ll")


def test_a_librarys_twin_keeps_the_dots_in_its_name(project):
    project.write("n.c", "")
    project.sconstruct(
        HOST,
        "print(*env.PNaClLibrary(env.Library('lua5.4', 'n.c')))",
        "print(*env.PNaClLibrary(env.SharedLibrary('n-2.0', 'n.c', SHLIBVERSION='1.2.3')))",
    )
    assert project.scons("-n").stdout.split()[:2] == ["liblua5.4.pnacl.a", "libn-2.0.pnacl.a"]
