"""The builders behave as SCons's own do."""

import shutil

from places import ROOT
from projects import ENV, WASM32, Project, adder, marking, plugin
from projects import project as project

import pnacl_build
from pnacl_build.scons.cores import share

MAIN = f"""{WASM32}declare i64 @add(i64)
define i32 @main() {{
  %sum = call i64 @add(i64 40)
  %status = trunc i64 %sum to i32
  ret i32 %status
}}
"""


def test_variants_dry_run_comstr_and_clean(project):
    project.write("src/c.c", "long long twice(long long x) { return x + x; }")
    project.write("src/SConscript", "Import('env')\nenv.PNaClSimplify('c.c')")
    project.sconstruct(
        ENV,
        "env.Replace(PNACL_SIMPLIFY_COMSTR='lower $TARGET', PNACL_LLVMIR_COMSTR='cc $TARGET')",
        "for bits in (32, 64):\n"
        "    SConscript('src/SConscript', {'env': env.Clone(PNACL_INT_BITS=bits)},"
        " variant_dir=f'out{bits}', duplicate=bits == 64)",
    )
    shown = project.scons("-n").stdout.replace("\\", "/")
    assert "cc out32/c.pnacl.ir\nlower out32/c.pnacl.ll\n" in shown
    assert not project.has("out32/c.pnacl.ll")
    project.scons("-j2")
    assert "i64 %" in project.read("out64/c.pnacl.ll")
    assert "i64 %" not in project.read("out32/c.pnacl.ll")
    assert sorted(path.name for path in (project.folder / "src").iterdir()) == ["SConscript", "c.c"]
    project.scons("-c")
    assert not any(map(project.has, ["out32/c.pnacl.ll", "out32/c.pnacl.ir", ".pnacl-cache"]))


def test_the_tool_by_name_added_late_and_glob(project):
    shutil.copytree(ROOT / "site_scons", project.folder / "site_scons")
    project.write("b.ll", adder("other"))
    project.write(
        "SConstruct",
        "env = Environment(tools=[], PNACL_INT_BITS=64)\nenv.Decider('MD5-timestamp')\n"
        "env.Tool('pnacl')\nenv.PNaClSimplify(Glob('*.ll'))",
    )
    assert project.built() == {"a.pnacl.ll", "b.pnacl.ll"}
    assert project.built() == set()
    assert project.read("a.pnacl.ll") == pnacl_build.simplify(adder(), int_bits=64)


def test_each_failure_is_one_line_and_leaves_no_target(project):
    project.write("bad.ll", "define i32 @f() {\n  ret i64 0\n}\n")
    project.write("c.c", "")
    project.write("broken.py", "1 / 0")
    failures = {
        "invalid": ("'bad.ll'", "bad.ll:2"),
        "value": ("'a.ll', PNACL_INT_BITS=48", "PNACL_INT_BITS (--int-bits) must be 32 or 64"),
        "profile": ("'a.ll', PNACL_PROFILE='stabel'", "did you mean 'stable'"),
        "plugin": ("'a.ll', PNACL_PLUGINS=['broken.py']", "plugin 'broken' failed to load"),
        "compiler": ("'c.c', PNACL_CC='no-such-clang'", "cannot find the compiler"),
    }
    calls = [f"env.PNaClSimplify({name!r}, {rest})" for name, (rest, _) in failures.items()]
    project.sconstruct(ENV, *calls, "env.PNaClSimplify('a.ll')")
    project.write("value.pnacl.ll", "stale")
    messages = project.scons("-k", "-j2", status=2).stderr
    for name, (_, message) in failures.items():
        (line,) = [line for line in messages.splitlines() if f"*** [{name}." in line]
        assert message in line
        assert not project.has(f"{name}.pnacl.ll")
    assert project.has("a.pnacl.ll")


def test_reports_and_the_function_cache(project):
    functions = [adder(f"f{n}", n).removeprefix(WASM32) for n in range(3)]
    project.write("a.ll", WASM32 + "".join(functions))
    project.sconstruct(ENV, "env.PNaClSimplify('a.ll', PNACL_STATS=True, PNACL_TIME_PASSES=True)")
    first = project.scons().stderr
    assert "a.ll: statistics" in first
    assert "a.ll: time in passes" in first
    edited = WASM32 + "".join(functions[:2]) + adder("f2", 7).removeprefix(WASM32)
    project.write("a.ll", edited)
    project.scons()
    assert project.has(".pnacl-cache")
    assert project.read("a.pnacl.ll") == pnacl_build.simplify(edited)


def test_libraries_link_and_translate(project):
    project.write("main.ll", MAIN)
    project.write("unused.ll", adder("unused"))
    project.sconstruct(
        ENV,
        "env.PNaClLibrary('lib/sums', env.PNaClSimplify(['a.ll', 'unused.ll']))",
        "env.Replace(**{'LIBS': ['sums', 'm'], 'LIBPATH': ['lib'], **ARGUMENTS})",
        "Default(env.PNaClTranslate(env.PNaClLink('app', env.PNaClSimplify('main.ll'))))",
    )
    project.scons()
    assert "@unused" not in project.read("app.pnacl.ll")
    project.command("run", "app.wasm", status=41)
    project.write("a.ll", adder(amount=2))
    assert project.built() == {"a.pnacl.ll", "lib/libsums.pnacl.a", "app.pnacl.ll", "app.wasm"}
    assert project.built("app.pnacl.ll", "PNACL_EXPORTS=unused") == {"app.pnacl.ll"}
    assert "@unused" in project.read("app.pnacl.ll")
    assert "cannot find libsum.pnacl.a in lib" in project.scons("LIBS=sum", status=2).stderr


def test_the_sample_project(tmp_path):
    outputs = shutil.ignore_patterns("build", ".*")
    sample = Project(shutil.copytree(ROOT / "sample_project", tmp_path / "s", ignore=outputs))
    lines = [line.split() for line in sample.scons("-j2", "run").stdout.splitlines()[-6:]]

    def mix(a, b):
        product = (a ^ b) * 0x9E3779B97F4A7C15
        return (product ^ product >> 64) % 2**64

    seal = total = 0
    ledger = [("bolts", 1200000, 35), ("girders", 48000, 1999999), ("bridges", 7, 125 * 10**9)]
    for line, (item, quantity, price) in zip(lines, ledger, strict=False):
        name_hash = 0xCBF29CE484222325
        for byte in item.encode():
            name_hash = (name_hash ^ byte) * 0x100000001B3 % 2**64
        seal = mix(mix(mix(seal, name_hash), quantity), price)
        total += quantity * price
        assert line == [item, f"{quantity * price / 100:.2f}", f"{seal:016x}"]
    assert lines[3] == ["total", f"{total / 100:.2f}", f"{total / 1e11:.3f}", "billion"]
    assert lines[4] == ["squared", "overflow"]
    # main, once; three entries of 2 money calls, 1 hash and 3 mixes that each multiply; 1 square.
    assert int(lines[5][0]) >= 1 + 3 * (2 + 1 + 3 * 2) + 1


def test_the_default_compiler_adds_nothing_unasked(project):
    project.write("c.c", "#include <assert.h>\nint f(int x) { assert(x); return x + 1; }")
    project.write("x.cpp", 'extern "C" int g(int x) { return [x] { return x * 3; }(); }')
    project.sconstruct(
        ENV,
        "env.LLVMIR(['c.c', 'x.cpp'])",
        "env.LLVMIR('debug.ll', 'c.c', PNACL_CCFLAGS='-O0 -g', CPPDEFINES=['NDEBUG'])",
    )
    assert project.scons().stderr == ""
    plain, debug = project.read("c.c.ll"), project.read("debug.ll")
    assert ["assert_fail" in plain, "!dbg" in plain] == [True, False]
    assert ["assert_fail" in debug, "!dbg" in debug, "ubsan" in debug] == [False, True, False]
    assert "@g(" in project.read("x.cpp.ll")


def test_plugins_in_each_form_from_a_subdirectory(project):
    names = ["top_file", "near_file", "near_name", "imported", "as_node", "added"]
    for name in names:
        folder = {"top_file": ".", "added": ".", "imported": "site_scons"}.get(name, "sub")
        project.write(f"{folder}/{name}.py", plugin(marking(f'"{name}"'), name))
    project.write(
        "sub/SConscript",
        "import imported\nImport('env')\nenv = env.Clone()\n"
        "env.Append(PNACL_PLUGINS=['top_file.py', 'near_file.py', 'near_name', imported])\n"
        "env.Append(PNACL_PLUGINS=[File('as_node.py')])\n"
        "env.PNaClSimplify('out', '#a.ll')",
    )
    project.sconstruct(
        ENV,
        "env.PNaClPlugin('added.py')",
        "SConscript('sub/SConscript', 'env', variant_dir='build', duplicate=False)",
    )
    project.scons("-C", "sub", "-D")
    assert [
        name for name in names if f"@mark_{name}(" in project.read("build/out.pnacl.ll")
    ] == names


def test_one_large_module_is_shared_among_the_jobs(project):
    long_name = "x" * 190  # size is what counts, and long lines are the quickest to lower
    functions = (adder(f"f{n}").removeprefix(WASM32) for n in range(900))
    source = WASM32 + "".join(functions).replace("%x", f"%{long_name}").replace(
        "%y", f"%y{long_name}"
    )
    project.write("a.ll", source)
    project.write("who.py", plugin("open(f'{os.getpid()}.pid', 'w').close()"))
    project.sconstruct(ENV, "env.PNaClSimplify('a.ll', PNACL_PLUGINS=['who.py'])")
    project.scons("-j2")
    assert len([*project.folder.glob("*.pid")]) == 2
    project.command("simplify", "a.ll", "-j1", "--plugin", "who.py", "-o", "alone.ll")
    assert project.read("alone.ll") == project.read("a.pnacl.ll")


def test_a_program_named_after_its_source(project):
    project.write("app.c", "int main(void) { return 41; }")
    project.sconstruct(ENV, "env.PNaClLink('app', 'app.c')")
    assert project.built() == {"app.c.pnacl.ir", "app.c.pnacl.ll", "app.pnacl.ll"}
    project.command("check", "--program", "app.pnacl.ll")


def test_empty_settings_mean_the_defaults(project):
    project.write("c.c", "int f(void) { return sizeof(void *); }")
    project.sconstruct(
        ENV,
        "env.Replace(PNACL_CC='$UNSET', PNACL_TARGET='', PNACL_SUFFIX=None, PNACL_CACHE=True)",
        "env.PNaClSimplify('c.c')",
    )
    project.scons()
    assert "ret i32 4" in project.read("c.pnacl.ll")
    assert project.has(".pnacl-cache")


def test_a_source_that_is_not_a_file_is_refused(project):
    project.sconstruct(ENV, "env.PNaClSimplify('v', Value('text'))")
    assert "simplify reads files, not a Value" in project.scons(status=2).stderr


def test_cores_are_shared_by_the_size_of_the_input():
    with (
        share(4, 1000),
        share(4, 1_000_000) as beside_a_small_job,
        share(4, 1_000_000) as beside_a_large_job,
        share(4, 0) as small,
    ):
        assert (beside_a_small_job, beside_a_large_job, small) == (4, 2, 1)
