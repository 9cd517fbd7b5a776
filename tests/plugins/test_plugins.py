"""Loading plugins, choosing and ordering their passes, and their failures."""

import itertools
import sys
from types import SimpleNamespace

import pytest
from projects import WASM32, adder, marking, plugin

import pnacl_build
from pnacl_build import (
    FunctionPass,
    Intrinsic,
    ModulePass,
    Option,
    PNaClError,
    Profile,
    Rule,
    hookimpl,
    simplify,
)
from pnacl_build.plugins.builtin import PROFILES
from pnacl_build.plugins.options import Options
from pnacl_build.plugins.resolve import resolve

FIRST_BUILT_IN = resolve(Options(autoload=False)).passes[0].name


def giving(**results):
    """A plugin object: `giving(passes=[...])` implements pnacl_passes."""

    def returning(result):
        return hookimpl(lambda: result)

    hooks = {f"pnacl_{hook}": returning(result) for hook, result in results.items()}
    return SimpleNamespace(__name__="given", **hooks)


def idle(name, run=lambda function: None, **placement):
    return FunctionPass(name=name, purpose="nothing", run=run, **placement)


def order(*plugins, **options):
    return [each.name for each in resolve(Options.of(plugins, **options)).passes]


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


def test_every_public_name_exists():
    assert all(getattr(pnacl_build, name) is not None for name in pnacl_build.__all__)


def test_built_in_profiles_hold_their_passes():
    for profile, passes in PROFILES.items():
        assert sorted(order(profile=profile)) == sorted(passes)


def test_stages_surround_the_built_in_passes():
    found = order(giving(passes=[idle("a", stage="legal"), idle("z"), idle("m", stage="scalar")]))
    assert found[0] == "z"
    assert 1 < found.index("m") < found.index("a") - 1


def test_order_ignores_registration():
    passes = [idle("a", after=["c"]), idle("b"), idle("c"), idle("d", before={"b": "a reason"})]
    for shuffled in itertools.permutations(passes):
        assert order(giving(passes=shuffled), passes="b,a,d,c") == ["c", "a", "d", "b"]


def test_constraints_hold_through_a_pass_that_does_not_run():
    passes = [idle("a", after=["b"]), idle("b", after=["c"]), idle("c")]
    assert order(giving(passes=passes), passes="a,c") == ["c", "a"]


def test_chosen_passes_write_ordinary_ir():
    assert "add i64 %x, 1" in simplify(adder(), passes=[])


def test_a_pass_is_replaced_in_place_or_disabled():
    replacer = giving(replace_passes=[idle(FIRST_BUILT_IN)])
    assert order(replacer) == order()
    assert resolve(Options.of(replacer)).providers == {FIRST_BUILT_IN: "given"}
    assert order(giving(disable_passes=[FIRST_BUILT_IN])) == order()[1:]
    assert order(disable_passes=FIRST_BUILT_IN) == order()[1:]


def test_profiles_build_on_others():
    profiles = [Profile(name="tiny", remove=(FIRST_BUILT_IN,)), Profile(name="soft", base="scalar")]
    given = giving(profiles=profiles, passes=[idle("x", profiles=("tiny",))])
    assert order(given, profile="tiny") == ["x", *order()[1:]]
    assert order(given, profile="soft") == order(profile="scalar")
    assert order(given) == order()
    assert "add i64" not in simplify(adder(), plugins=giving(profiles=profiles[1:]), profile="soft")


def test_a_module_pass_sees_every_function():
    seen = []
    survey = ModulePass(
        name="survey", purpose="", run=lambda m: seen.extend(f.symbol.name for f in m.functions)
    )
    simplify(adder("f") + adder("g").removeprefix(WASM32), plugins=giving(passes=[survey]))
    assert seen == ["f", "g"]


def test_an_intrinsic_is_lowered_by_the_plugin():
    source = "define i32 @f(i32 %x) {\n %n = call i32 @llvm.ctpop.i32(i32 %x)\n ret i32 %n\n}"
    popcount = Intrinsic(
        name="llvm.ctpop", lower=lambda b, call: b.call_external("bits", call.type, *call.operands)
    )
    lowered = simplify(source, plugins=giving(intrinsics=[popcount]))
    assert "call i32 @bits(i32 %x)" in lowered
    assert "@llvm.ctpop" not in lowered


def test_a_rule_binds_the_lowering_and_the_checker():
    strict = giving(rules=[Rule(name="no-add", forbids="= add ", message="no adder")])
    assert {found.rule for found in pnacl_build.check(simplify(adder()), plugins=strict)} == {
        "no-add"
    }
    with pytest.raises(PNaClError, match="no adder"):
        simplify(adder(), plugins=strict)


def test_options_take_the_type_of_their_default():
    seen = {}

    class Configured:
        @hookimpl
        def pnacl_options(self):
            for name, default in {"depth": 1, "loud": False, "skip": (), "tag": None}.items():
                yield Option(name=name, default=default, help="")

        @hookimpl
        def pnacl_passes(self, settings):
            seen.update(settings)

    resolve(Options.of(Configured, depth="0x10", loud="yes", skip="a,b", int_bits="64"))
    own = {"depth": 16, "loud": True, "skip": ("a", "b"), "tag": None}
    assert seen == own | {"profile": "stable", "int_bits": 64}
    with pytest.raises(PNaClError, match=r"PNACL_DEPTH \(--depth\) must be an integer"):
        resolve(Options.of(Configured, depth="deep"))
    with pytest.raises(PNaClError, match="did you mean 'depth'"):
        resolve(Options.of(Configured, dept=1))


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"passes": [idle("p", after=["nowhere"])]}, "'p' of plugin 'given'.*'nowhere'"),
        ({"passes": [idle("p", stage="late")]}, "'p' of plugin 'given': unknown stage"),
        ({"passes": [idle("p", profiles=("big",))]}, "'p' of plugin 'given': unknown profile"),
        ({"passes": [idle("p", after="q"), idle("q", after="p")]}, "cycle.*'p' of plugin 'given'"),
        ({"passes": [idle("p", stage="legal", before="input")]}, "cycle.*'p' of plugin 'given'"),
        ({"passes": [idle(FIRST_BUILT_IN)]}, "'given' and 'pnacl-build' both give the pass"),
        ({"passes": [print]}, "'given' failed in pnacl_passes.*FunctionPass or ModulePass"),
        ({"pases": []}, "'given'.*unknown hook 'pnacl_pases'; did you mean 'pnacl_passes'"),
        ({"replace_passes": [idle("absent")]}, "'given': unknown pass 'absent'"),
        ({"disable_passes": ["absent"]}, "'given': unknown pass 'absent'"),
        ({"options": [Option(name="libc", default=1, help="")]}, "'given' cannot name an option"),
        ({"options": [Option(name="target", default="", help="")]}, "cannot name an option"),
        ({"options": [Option(name="no_stats", default=1, help="")]}, "opposite of 'stats'"),
        ({"passes": [idle("p")], "files": ["."]}, "'given' declares the folder"),
        ({"rules": [Rule(name="r", forbids="(", message="")]}, "'given' failed in rule 'r'"),
        ({"passes": [idle("p")], "files": ["absent.txt"]}, r"'given'.*absent\.txt: cannot read"),
        ({}, "'given'.*implements no hook"),
    ],
)
def test_a_mistake_in_a_hook_names_the_plugin(hooks, message):
    with pytest.raises(PNaClError, match=message):
        resolve(Options.of(giving(**hooks)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module", "failed to load: ModuleNotFoundError.*line 1"),
        ("def broken(:", "failed to load: SyntaxError"),
        ("raise SystemExit(0)", "failed to load: SystemExit"),
        ("def pnacl_passes(): return []", "pnacl_passes lacks the decorator"),
        (plugin().replace("pnacl_passes()", "pnacl_passes(env)"), "env"),
        (plugin(arguments="stage=1 / 0"), "failed in pnacl_passes: ZeroDivisionError"),
    ],
)
def test_a_broken_file_names_the_plugin(tmp_path, source, message):
    (tmp_path / "faulty.py").write_text(source)
    with pytest.raises(PNaClError, match=f"plugin 'faulty'.*{message}"):
        simplify(adder(), plugins=tmp_path / "faulty.py")


@pytest.mark.parametrize(
    ("body", "stage"),
    [
        ("raise KeyError('oops')", "input"),
        ("raise SystemExit(0)", "input"),
        ("function.blocks[0].instructions.reverse()", "input"),
        ("function.blocks[0].instructions.pop(0)", "legal"),
        ("with at_entry(function) as b: b.call_external('f', I64)", "legal"),
    ],
)
def test_a_pass_that_goes_wrong_is_named(tmp_path, body, stage):
    (tmp_path / "faulty.py").write_text(plugin(body, "culprit", f"stage={stage!r}"))
    with pytest.raises(PNaClError) as refusal:
        simplify(adder(), plugins=tmp_path / "faulty.py")
    assert "culprit" in str(refusal.value)
    assert "faulty" in str(refusal.value)


def test_installed_plugins_load_unless_blocked(tmp_path, monkeypatch):
    (tmp_path / "shipped_pass.py").write_text(plugin(marking(1)))
    metadata = tmp_path / "shipped-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: shipped\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pnacl_build]\nshipped = shipped_pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "@mark_1" in simplify(adder())
    assert order("shipped_pass") == order("shipped", autoload=False) == order()
    assert "mine" not in order(block_plugins="shipped") + order(autoload=False)
