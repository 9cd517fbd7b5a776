"""A target rebuilds when, and only when, something that decides its bytes has changed."""

import shutil
import sys
import textwrap

import pytest
from places import ROOT
from projects import ENV, Project, adder, marking, plugin
from projects import project as project

import pnacl_build


def test_source_and_options(project):
    project.write("b.ll", adder("other"))
    project.sconstruct(
        ENV,
        "env.PNaClSimplify('a.ll', **ARGUMENTS)",
        "env.PNaClSimplify('b.ll')",
        "import atexit, sys",
        "heavy = {'llvmlite.binding', 'pnacl_build.support.workers'}",
        "atexit.register(lambda: print('loaded:', *sorted(heavy & {*sys.modules})))",
    )
    assert project.scons().stdout.endswith("loaded: pnacl_build.support.workers\n")
    assert project.read("a.pnacl.ll") == pnacl_build.simplify(adder())
    unrelated = project.scons("PNACL_STATS=1", "PNACL_INT_BITS=32", "CCFLAGS=-O3")
    assert unrelated.stdout == "scons: `.' is up to date.\nloaded:\n"
    project.write("a.ll", adder(amount=2))
    assert project.built() == {"a.pnacl.ll"}
    explanation = project.scons("PNACL_INT_BITS=64", "--debug=explain").stdout
    assert explanation.index("int-bits=32") < explanation.index("int-bits=64")
    assert "b.pnacl.ll" not in explanation
    assert "add i64" in project.read("a.pnacl.ll")
    assert project.built("PNACL_INT_BITS=64", "PNACL_PROFILE=scalar") == {"a.pnacl.ll"}


def test_pass_list(project):
    project.write("two.py", plugin(marking(1)))
    project.sconstruct(
        ENV, "env.PNaClSimplify('a.ll', PNACL_PLUGINS='two.py', PNACL_PASSES=[*ARGUMENTS])"
    )
    project.scons()
    assert "mark_1" not in project.read("a.pnacl.ll")
    project.scons("mine=1")
    assert "mark_1" in project.read("a.pnacl.ll")


def test_this_package_and_llvm(project, tmp_path):
    copy = tmp_path / "site" / "pnacl_build"
    shutil.copytree(ROOT / "pnacl_build", copy)
    project.sconstruct(
        ENV.replace(
            "env =", "import llvmlite\nllvmlite.__version__ += ARGUMENTS.get('v', '')\nenv ="
        ),
        "env.PNaClSimplify('a.ll')",
    )
    project.scons()
    project.environment["PYTHONPATH"] = str(copy.parent)
    assert project.built("-n") == set()
    assert project.built("-n", "v=.1") == {"a.pnacl.ll"}
    with (copy / "ir" / "folding.py").open("a") as file:
        file.write("# an edit\n")
    assert project.built("-n") == {"a.pnacl.ll"}


CONFIGURED = """
    from helper import OFFSET
    @hookimpl
    def pnacl_options():
        return [Option(name="tag", default="x", help="")]
    @hookimpl
    def pnacl_files():
        return ["table.txt"]
"""


def test_a_plugins_code_modules_options_and_files(project):
    mark = "'1' + str(OFFSET) + function.module.goal.settings['tag'] + open('table.txt').read()"
    source = plugin(f"tag = {mark}\n{marking('tag')}", top=CONFIGURED)
    project.write("tools/mine.py", source)
    project.write("tools/helper.py", "OFFSET = 1")
    project.write("table.in", "p")
    project.sconstruct(
        ENV,
        "env.Clone(PNACL_PLUGINS=['tools/mine.py'], **ARGUMENTS).PNaClSimplify('with', 'a.ll')",
        "env.PNaClSimplify('without', 'a.ll')",
        "env.Command('table.txt', 'table.in', Copy('$TARGET', '$SOURCE'))",
    )
    project.scons("with.pnacl.ll", "without.pnacl.ll")
    assert "mark_" not in project.read("without.pnacl.ll")

    def rebuilds_as(mark, *arguments):
        assert project.built(*arguments) == {"with.pnacl.ll"}
        assert f"@mark_{mark}(" in project.read("with.pnacl.ll")

    project.write("tools/mine.py", source.replace("'1'", "'2'"))
    rebuilds_as("21xp")
    project.write("tools/helper.py", "OFFSET = 2")
    rebuilds_as("22xp")
    project.write("table.in", "q")
    rebuilds_as("22xq")
    rebuilds_as("22yq", "PNACL_TAG=y")


READING = marking('open("table.txt").read()')
DECLARING = "@hookimpl\ndef pnacl_files(): yield 'table.txt'"


def test_a_declared_file_rebuilds_only_where_its_plugin_takes_part(project):
    project.write("mine.py", plugin(READING, arguments="profiles=('stable',)", top=DECLARING))
    project.write("table.txt", "p")
    project.sconstruct(
        ENV,
        "env['PNACL_PLUGINS'] = ['mine.py']",
        "for name in ('stable', 'scalar'): env.PNaClSimplify(name, 'a.ll', PNACL_PROFILE=name)",
    )
    project.scons()
    project.write("table.txt", "q")
    assert project.built() == {"stable.pnacl.ll"}
    assert "@mark_q(" in project.read("stable.pnacl.ll")


def test_a_declared_file_edited_between_interactive_builds(project):
    project.write("mine.py", plugin(READING, top=DECLARING))
    project.write("table.txt", "p")
    project.write("edit.py", "open('table.txt', 'w').write('qq')")
    project.sconstruct(ENV, "env.PNaClSimplify('a.ll', PNACL_PLUGINS='mine.py')")
    edit = f'shell "{sys.executable}" edit.py'
    project.scons("--interactive", stdin=f"build\n{edit}\nbuild\nexit\n")
    assert "@mark_qq(" in project.read("a.pnacl.ll")


def test_a_worker_starts_early_only_for_a_target_that_must_be_built(project):
    project.sconstruct(
        ENV,
        """
        import atexit, sys
        started = lambda *_, **__: print("worker:", "pnacl_build.support.workers" in sys.modules)
        env.AddPreAction(env.PNaClSimplify("a.ll"), Action(started, None))
        env.PNaClSimplify("unasked", "a.ll")
        atexit.register(started)
        """,
    )

    def starts_first(*flags):
        return project.scons("a.pnacl.ll", *flags).stdout.partition("worker: ")[2][:4] == "True"

    assert not starts_first("-n")
    assert starts_first()
    project.write("a.ll", adder())
    assert not starts_first()
    project.write("a.ll", adder(amount=1000))
    assert starts_first()


def test_a_plugin_defined_in_the_sconstruct(project):
    def sconstruct(limit, extra=""):
        project.sconstruct(
            extra,
            f"""
            import atexit, sys
            from pnacl_build import VOID, FunctionPass, at_entry, hookimpl
            class Mine:
                @hookimpl
                def pnacl_passes(self):
                    return [FunctionPass(name="mine", purpose="", run=self.run)]
                @hookimpl
                def pnacl_builders(self):
                    return {{"Duplicate": Builder(action=Copy("$TARGET", "$SOURCE"))}}
                def run(self, function):
                    with at_entry(function) as b:
                        b.call_external(f"mark_{{LIMIT}}", VOID)
            env = Environment(tools=[pnacl_build.generate])
            env.PNaClPlugin(Mine())
            env.Duplicate("copy.ll", env.PNaClSimplify("a.ll"))
            LIMIT = {limit}
            atexit.register(lambda: print("LLVM:", "llvmlite.binding" in sys.modules))
            """,
        )

    sconstruct(1)
    assert "LLVM: False" in project.scons("-j2").stdout
    assert "@mark_1(" in project.read("copy.ll")
    sconstruct(1, "unrelated = 'line'")
    assert project.built() == set()
    sconstruct(2)
    project.scons()
    assert "@mark_2(" in project.read("copy.ll")


def test_cache_dir_hits_from_another_checkout(project, tmp_path):
    project.write("site_scons/mine.py", plugin(marking(1)))
    project.write("c.c", "int f(void) { return 1; }")
    project.sconstruct(
        ENV,
        f"CacheDir({str(tmp_path / 'cache')!r})",
        "env.PNaClSimplify(['a.ll', 'c.c'], PNACL_PLUGINS=['mine'], CPPPATH=[Dir('.').abspath])",
    )
    other = Project(shutil.copytree(project.folder, tmp_path / "elsewhere"))
    project.scons()
    assert other.scons().stdout.count("Retrieved") == 3
    assert other.read("a.pnacl.ll") == project.read("a.pnacl.ll")
    other.write("site_scons/mine.py", plugin(marking(2)))
    assert other.built() == {"a.pnacl.ll", "c.pnacl.ll"}


def test_headers_defines_and_flags(project):
    project.write("c.c", '#include <near.h>\n#include "made.h"\nint f(void) { return A + B + C; }')
    project.write("include/near.h", "#define A 100")
    project.write("made.in", "#define B 20")
    project.write("c.ll", "written by hand")
    project.sconstruct(
        ENV,
        "env.Replace(CPPPATH=['include'], CPPDEFINES={'C': ARGUMENTS.pop('c', 3)}, **ARGUMENTS)",
        "env.Append(CCFLAGS='-march=native')",
        "env.Command('made.h', 'made.in', Copy('$TARGET', '$SOURCE'))",
        "env.PNaClSimplify('c.c')",
    )
    project.scons("c.pnacl.ll")
    assert "ret i32 123" in project.read("c.pnacl.ll")
    assert project.read("c.ll") == "written by hand"
    assert project.built("-n", "CCFLAGS=-O0") == set()
    assert "c.pnacl.ir" in project.built("-n", "c=4")
    assert "c.pnacl.ir" in project.built("-n", "PNACL_CCFLAGS=-O1")
    project.write("include/near.h", "#define A 200")
    project.scons()
    assert "ret i32 223" in project.read("c.pnacl.ll")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in compiler is a shell script")
def test_the_compilers_version(project):
    wrapper = '#!/bin/sh\n[ "$1" = --version ] && exec cat version\nfor last; do :; done\n'
    project.write("cc", wrapper + 'cp a.ll "$last"\n')
    (project.folder / "cc").chmod(0o755)
    project.write("version", "clang version 1")
    project.write("c.c", "")
    project.sconstruct(ENV, "env.LLVMIR('c.c', PNACL_CC='./cc')")
    assert project.built() == {"c.c.ll"}
    assert project.built() == set()
    project.write("version", "clang version 2")
    assert project.built() == {"c.c.ll"}


ONLY_WHEN = """
    from pnacl_build import *
    def run(function):
        with at_entry(function) as b:
            b.call_external("mark_1" + open("table.txt").read(), VOID)
    @hookimpl
    def pnacl_files():
        return ["table.txt"]
    @hookimpl
    def pnacl_passes(settings):
        if (settings["int_bits"], settings["profile"]) == (64, "stable"):
            yield FunctionPass(name="mine", purpose="a test", run=run, stage="program")
"""


def test_a_links_plugin_is_judged_by_the_program_and_not_by_the_environment(project):
    project.write("mine.py", textwrap.dedent(ONLY_WHEN))
    project.write("table.txt", "p")
    project.sconstruct(
        ENV,
        "module = env.PNaClSimplify('a.ll', PNACL_INT_BITS=64)",
        "env.Replace(PNACL_EXPORTS='add', PNACL_PLUGINS='mine.py')",
        "for name in ('stable', 'scalar'): env.PNaClLink(name, module, PNACL_PROFILE=name)",
    )
    programs = {"stable.pnacl.ll", "scalar.pnacl.ll"}

    def rebuilds_as(mark):
        assert project.built() - {"a.pnacl.ll"} == programs
        assert all(f"@mark_{mark}(" in project.read(name) for name in programs)

    rebuilds_as("1p")
    project.write("table.txt", "q")
    rebuilds_as("1q")
    project.write("mine.py", project.read("mine.py").replace("mark_1", "mark_22"))
    rebuilds_as("22q")
    assert project.built() == set()
