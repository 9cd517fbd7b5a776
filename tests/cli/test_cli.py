"""The `pnacl-build` command."""

import json
import os
import sys

import pytest
from projects import COMMAND, ENV, SCONS, WASM32, adder, marking, plugin
from projects import project as project

import pnacl_build
from pnacl_build.cli import main

MAIN = f"""{WASM32}declare i64 @add(i64)
define i32 @__main_argc_argv(i32 %count, ptr %words) {{
  %wide = zext i32 %count to i64
  %sum = call i64 @add(i64 %wide)
  %status = trunc i64 %sum to i32
  ret i32 %status
}}
"""


@pytest.fixture
def command(project, capfd, monkeypatch):
    """Runs the command in this process, which is quicker, and gives (output, messages)."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(line, status=0):
        try:
            found = main(line.split())
        except SystemExit as stop:
            found = stop.code
        streams = capfd.readouterr()
        assert found == status, streams
        return streams

    return run


def test_standard_streams_carry_the_module_and_nothing_else(project):
    project.write("loud.py", plugin("print('in a pass')", top="print('on import')"))
    done = project.command("simplify", "--plugin", "loud.py", stdin=adder())
    assert done.stdout == pnacl_build.simplify(adder(), plugins=project.folder / "loud.py")
    assert done.stderr.split("\n") == ["on import", "in a pass", ""]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--int-bits 64 --cache c -j 2", {"int_bits": 64}),
        ("--profile=scalar --verify-each", {"profile": "scalar"}),
        ("--passes=", {"passes": []}),
    ],
)
def test_the_command_writes_what_the_api_returns(project, command, flags, options):
    assert command(f"simplify a.ll {flags} -o out.ll") == ("", "")
    assert project.read("out.ll") == pnacl_build.simplify(adder(), **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simplify absent.ll", "absent.ll: cannot read"),
        ("simplify bad.ll", "bad.ll:2"),
        ("simplify a.ll --int-bits 48", "must be 32 or 64"),
        ("simplify a.ll --exceptions throw", "must be lower or abort or refuse"),
        ("simplify a.ll --profile fast", "unknown profile 'fast'"),
        ("simplify a.ll --passes zzz", "unknown pass 'zzz'"),
        ("simplify a.ll --print-after zzz", "unknown pass 'zzz'"),
        ("simplify a.ll --plugin absent.py --its-flag", "plugin 'absent'"),
        ("link a.ll", "a.ll"),
        ("link a.ll -l absent -L .", "cannot find libabsent.pnacl.a"),
        ("library a.ll", "a.ll"),
        ("translate a.ll", "a.ll"),
        ("dump a.ll", "a.ll"),
    ],
)
def test_a_refusal_is_a_message_and_leaves_the_output_alone(project, command, line, message):
    project.write("bad.ll", "define i32 @f() {\n  ret i64 0\n}\n")
    project.write("out", "stale")
    assert message in command(f"{line} -o out", status=1).err
    assert project.read("out") == "stale"


def test_an_output_that_is_the_input_is_refused(project, command):
    assert "overwrite" in command("simplify a.ll -o ./a.ll", status=1).err
    with (project.folder / "a.ll").open() as source:
        line = (*COMMAND, "simplify", "-o", "a.ll")
        with project.start(*line, stdin=source) as process:
            assert "overwrite" in process.communicate()[1]
    assert project.read("a.ll") == adder()


@pytest.mark.parametrize("line", ["", "lower a.ll", "simplify --fast", "link", "simplify -j 0"])
def test_wrong_usage(command, line):
    assert "usage:" in command(line, status=2).err


@pytest.mark.parametrize(
    "name",
    ["simplify", "check", "link", "library", "translate", "run", "passes", "inspect", "dump"],
)
def test_help_has_examples(command, name):
    assert name in command("--help").out
    assert f"examples:\n  pnacl-build {name}" in command(f"{name} --help").out


def test_check_names_the_line_and_the_rule(project, command):
    command("simplify a.ll -o s.ll --int-bits 64")
    assert command("check s.ll") == ("", "")
    line = project.read("s.ll").split("= add i64")[0].count("\n") + 1
    assert f"s.ll:{line}: " in command("check s.ll --int-bits 32", status=1).err


def test_a_plugin_adds_flags_and_shows_in_the_list(project, command):
    option = "@hookimpl\ndef pnacl_options(): return [Option(name='my_tag', default=1, help='5%')]"
    body = "tag = function.module.goal.settings['my_tag']\n" + marking("tag")
    project.write("tags.py", plugin(body, top=option))
    assert "@mark_7(" in command("simplify --my-tag 7 a.ll --plugin tags.py").out
    assert "--my-tag" in command("simplify --plugin tags.py --help").out
    rows = [row.split(maxsplit=2) for row in command("passes --plugin tags.py").out.splitlines()]
    assert rows[0] == ["mine", "tags", "a test"]
    assert {owner for _, owner, _ in rows[1:]} == {"pnacl-build"}
    assert "mine" not in command("passes --plugin tags.py --block-plugin tags").out
    seen = command("simplify a.ll --plugin tags.py --print-after mine --stats --time-passes").err
    assert all(part in seen for part in ("add i64 %x, 1", "statistics", "time in passes"))


def test_inspect_counts_what_is_used(project, command):
    project.write(
        "i.ll",
        """@outside = external global i8
        @table = global ptr @outside
        declare void @use(ptr)
        define i64 @f(i64 %x) {
          %n = call i64 @llvm.ctpop.i64(i64 %x)
          call void @use(ptr @outside)
          ret i64 %n
        }""",
    )
    assert json.loads(command("inspect --json i.ll").out) == {
        "instructions": {"call": 2, "ret": 1},
        "types": {"i64": 3, "ptr": 1},
        "intrinsics": {"llvm.ctpop.i64": 1},
        "imports": {"outside": 2, "use": 1},
    }
    assert "imports (2)\n        2  outside\n" in command("inspect i.ll").out


def test_from_modules_to_a_running_program(project, command):
    project.write("main.ll", MAIN)
    command("simplify a.ll -o a.pnacl.ll")
    command("simplify main.ll -o main.pnacl.ll")
    command("library a.pnacl.ll -o libsums.pnacl.a")
    command("link main.pnacl.ll -L . -lsums -lm --single-threaded --allow-import= -o app.ll")
    command("check --program app.ll")
    assert "add" in command("link main.pnacl.ll --allow-import puts", status=1).err
    assert json.loads(command("dump app.ll").out)["kind"] == "program"
    library = pnacl_build.make_library(pnacl_build.simplify(adder()))
    modules = [pnacl_build.simplify(MAIN)]
    linked = pnacl_build.link_modules(modules, libraries=[library], single_threaded=True)
    assert linked == project.read("app.ll")
    project.command("run", "app.ll", "--", "-x", "--", "y", status=5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("line", [(*COMMAND, "simplify", "a.ll", "--plugin", "slow.py"), SCONS])
def test_progress_shows_on_a_terminal_only(project, line):
    project.sconstruct(
        ENV, "AlwaysBuild(env.PNaClSimplify('a.ll', PNACL_PLUGINS='slow.py', PNACL_CACHE=None))"
    )
    project.write("a.ll", WASM32 + "".join(adder(f"f{n}").removeprefix(WASM32) for n in range(3)))
    project.write("slow.py", plugin("time.sleep(0.3)"))
    screen, terminal = os.openpty()
    try:
        with project.start(*line, stderr=terminal) as process:
            process.communicate(timeout=60)
        os.write(terminal, b"end")
        assert b"lowering a.ll: " in os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
    assert project.run(*line).stderr == ""


def test_a_rewritten_file_keeps_its_mode_and_a_link_its_target(project, command):
    project.write("private", "old")
    (project.folder / "private").chmod(0o640)
    (project.folder / "link").symlink_to("private")
    command("simplify absent.ll -o link", status=1)
    assert project.read("private") == "old"
    command("simplify a.ll -o link")
    assert "define" in project.read("private")
    assert (project.folder / "private").stat().st_mode & 0o777 == 0o640
    assert (project.folder / "link").is_symlink()
