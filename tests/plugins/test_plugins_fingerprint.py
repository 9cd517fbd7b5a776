"""What a pipeline's fingerprint depends on, and what it does not."""

import importlib
import sys
import textwrap

import pytest
from projects import plugin

from pnacl_build import PNaClError
from pnacl_build.plugins import module_digest
from pnacl_build.plugins.options import Options
from pnacl_build.plugins.resolve import Resolution, resolve
from pnacl_build.support import workers


def fingerprint(*plugins, **options):
    return resolve(Options.of(plugins, **options)).fingerprint


def pass_names(resolver):
    return [each.name for each in resolver().passes]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Writes files to a new folder, and resolves its plugin as a new process would."""
    original = [*sys.path]
    monkeypatch.setattr(sys, "path", [*original])

    def forget():
        sys.path[:] = original
        for name, module in [*sys.modules.items()]:
            if str(tmp_path) in str(getattr(module, "__file__", "")):
                del sys.modules[name]

    def make(files, entry="p.py", fresh=True):
        if fresh:
            forget()
        folder = tmp_path / str(len([*tmp_path.iterdir()]))
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return Resolution(Options.of(folder / entry))

    yield make
    forget()


def test_each_option_counts():
    choices = [{}, {"int_bits": 64}, {"profile": "scalar"}, {"passes": []}, {"exceptions": "abort"}]
    assert len({fingerprint(**options) for options in choices}) == len(choices)
    assert fingerprint(int_bits="32") == fingerprint()


@pytest.mark.parametrize(
    ("entry", "main", "helper", "statement"),
    [
        ("p.py", "p.py", "h.py", "import h"),
        ("p.py", "p.py", "h.py", "def later():\n    from h import N"),
        ("p.py", "p.py", "h.py", "import importlib\nh = importlib.import_module('h')"),
        ("p.py", "p.py", "h.py", "h = __import__('h')"),
        ("kit", "kit/__init__.py", "kit/rules/h.py", "def load(n): return __import__(f'kit.{n}')"),
        ("p.py", "p.py", "deep/h.py", "import relay"),
        ("kit", "kit/__init__.py", "kit/h.py", "from . import h"),
    ],
)
def test_imported_modules_count_and_the_folder_does_not(checkout, entry, main, helper, statement):
    files = {main: plugin(top=statement), helper: "N = 1", "relay.py": "from deep import h"}
    first = checkout(files, entry).pipeline.fingerprint
    assert checkout(files | {"unrelated.py": "N = 2"}, entry).pipeline.fingerprint == first
    assert checkout(files | {helper: "N = 2"}, entry).pipeline.fingerprint != first


def test_declared_files_count(checkout):
    hook = "@hookimpl\ndef pnacl_files(): return [os.path.dirname(__file__) + '/table']"
    found = [checkout({"p.py": plugin(top=hook), "table": t}).pipeline.fingerprint for t in "aab"]
    assert found[0] == found[1] != found[2]


def test_swapping_or_renaming_declared_files_counts(checkout):
    hook = """
        from pathlib import Path
        @hookimpl
        def pnacl_files(): return Path(__file__).parent.glob("*.txt")
    """
    tables = [
        {"a.txt": "1", "b.txt": "2"},
        {"a.txt": "2", "b.txt": "1"},
        {"a.txt": "1", "c.txt": "2"},
    ]
    found = [checkout({"p.py": plugin(top=hook)} | files) for files in tables]
    assert len({each.pipeline.fingerprint for each in found}) == 3
    assert found[0].signature != found[2].signature  # a CacheDir key holds no names of its own


def test_a_computed_import_makes_the_modules_beside_it_count(checkout):
    source = plugin(top="from importlib import import_module\nh = import_module('h'.lower())")
    found = [checkout({"p.py": source, "h.py": f"N = {n}"}).pipeline.fingerprint for n in (1, 1, 2)]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize("edited", ["library/inner.py", "second.py"])
def test_what_an_installed_module_imports_counts(checkout, tmp_path, monkeypatch, edited):
    monkeypatch.setattr(module_digest, "_INSTALLED", (str(tmp_path),))
    files = {
        "p.py": plugin(top="import first, library"),
        "first.py": "import second",
        "second.py": "",
        "library/__init__.py": "from . import inner",
        "library/inner.py": "",
    }
    found = [checkout(files | {edited: f"N = {n}"}).pipeline.fingerprint for n in (1, 1, 2)]
    assert found[0] == found[1] != found[2]


def test_the_form_that_a_profile_writes_counts(checkout):
    def signature(base):
        source = f"""from pnacl_build import *
from pnacl_build.plugins.builtin import PROFILES
@hookimpl
def pnacl_profiles(): yield Profile(name="own", base={base!r}, add=PROFILES["stable"])"""
        plugins = checkout({"p.py": source}).options.plugins
        return Resolution(Options.of(plugins, profile="own")).signature

    assert signature("stable") != signature("scalar")


def test_a_plugin_with_no_part_in_the_pipeline_does_not_count(checkout):
    unused = checkout({"p.py": plugin(arguments="profiles=('scalar',)")})
    assert unused.pipeline.fingerprint == fingerprint()


def test_two_helpers_of_one_name_are_refused(checkout):
    files = {"p.py": plugin(top="import h"), "h.py": ""}
    assert checkout(files).pipeline.portable
    with pytest.raises(PNaClError, match="rename one"):
        _ = checkout(files, fresh=False).pipeline


def test_a_worker_gets_the_same_pipeline_or_refuses(checkout, tmp_path):
    resolver = checkout({"p.py": plugin()}).in_worker
    assert workers.call(pass_names, resolver)[0] == "mine"
    resolver = checkout({"p.py": plugin(name="second")}).in_worker
    (tmp_path / "1" / "p.py").write_text(plugin(name="third"))
    with pytest.raises(PNaClError, match="changed while in use"):
        workers.call(pass_names, resolver)


@pytest.mark.parametrize("used_before", [False, True])
def test_a_module_that_was_edited_counts_only_once_it_is_reloaded(checkout, tmp_path, used_before):
    checkout({"p.py": plugin(), "edited.py": plugin(name="old")})
    module = importlib.import_module("edited")
    before = used_before and fingerprint(module)
    (tmp_path / "0" / "edited.py").write_text(plugin(name="newer"))
    with pytest.raises(PNaClError, match=r"edited\.py changed after it was imported"):
        fingerprint(module)
    reloaded = fingerprint(importlib.reload(module))
    assert (
        before
        != reloaded
        == checkout({"edited.py": plugin(name="newer")}, "edited.py").pipeline.fingerprint
    )


def test_an_edit_to_an_imported_helper_is_not_ignored(checkout, tmp_path):
    assert checkout({"p.py": plugin(top="import helper"), "helper.py": "K = 1"}).pipeline.passes
    (tmp_path / "0" / "helper.py").write_text("K = 22")
    with pytest.raises(PNaClError, match=r"helper\.py changed after it was imported"):
        fingerprint(tmp_path / "0" / "p.py")


def test_a_module_whose_constant_was_changed_stays_in_this_process(checkout, tmp_path):
    checkout({"tuned.py": plugin(top="LIMIT = 1")}, "tuned.py")
    module = __import__("tuned")
    before = resolve(Options.of(module))
    module.LIMIT = 2
    after = resolve(Options.of(module))
    assert (before.portable, after.portable) == (True, False)
    assert before.fingerprint != after.fingerprint


SCRIPT = """
    from pnacl_build import *
    LIMIT, UNUSED, env = 10, 20, Variables(USED=30, OTHER=40)
    def helper(scale=50):
        return LIMIT * scale in {"a", "b", 60} or env["USED"]
    def closed(value):
        return lambda: value
    class Plugin:
        depth = 70
        def __init__(self, width):
            self.width, self.extra = width, closed(80)
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="p", purpose="", run=lambda function: helper())]
    plugin = Plugin(90)
"""


class Variables:
    def __init__(self, **table):
        self.Dictionary = table

    def __contains__(self, key):
        return key in self.Dictionary

    def __getitem__(self, key):
        return self.Dictionary[key]


def script_fingerprint(script):
    names = {"__name__": "SCons.Script", "Variables": Variables}
    exec(textwrap.dedent(script), names)
    return fingerprint(names["plugin"])


@pytest.mark.parametrize("number", range(10, 100, 10))
def test_an_object_counts_by_what_its_code_can_reach(number):
    edited = script_fingerprint("\n\n" + SCRIPT.replace(str(number), str(number + 1)))
    assert (edited == script_fingerprint(SCRIPT)) == (number in (20, 40))
