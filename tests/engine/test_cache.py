"""The function cache and the workers never change a byte, and reuse all that they can."""

import re
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import pnacl_build
from pnacl_build import FunctionPass, PNaClError, hookimpl
from pnacl_build.engine import batches
from pnacl_build.support import store

MODULE = """\
target datalayout = "e-m:e-p:32:32-i64:64-n32:64-S128"
target triple = "wasm32-unknown-wasi"

%Inner = type { i8, i32 }
%Outer = type { %Inner, i64 }

@.str = private constant [3 x i8] c"ab\\00"
@.str.1 = private constant [3 x i8] c"cd\\00"
@table = global [2 x i32] [i32 1, i32 2]
@other = global [2 x i32] [i32 3, i32 4]
@nickname = alias [2 x i32], ptr @table

define i64 @field(ptr %p) #0 {
  %at = getelementptr %Outer, ptr %p, i32 0, i32 1
  %v = load i64, ptr %at, align 8, !noundef !0
  %q = udiv i64 %v, 10
  ret i64 %q
}

define ptr @text(i1 %c) #1 {
  %s = select i1 %c, ptr @.str, ptr @.str.1
  ret ptr %s
}

define i32 @first() {
  %v = load i32, ptr @nickname, align 4
  %w = call i32 @outside(i32 %v)
  ret i32 %w
}

define double @down(double %x) {
  %r = call double @llvm.sin.f64(double %x)
  ret double %r
}

declare i32 @outside(i32)
declare double @llvm.sin.f64(double)

attributes #0 = { nounwind }
attributes #1 = { noinline }

!0 = !{}
"""


@pytest.fixture(params=["read whole", "read in parts"])
def lower(request, tmp_path, capsys, monkeypatch):
    """Lowers with the cache, compares with lowering without, and gives the functions redone."""

    def lower(text, **options):
        expected = pnacl_build.simplify(text, **options)
        with monkeypatch.context() as patch:
            if request.param == "read in parts":
                patch.setattr(batches, "SMALLEST_BATCH", 100)
            assert pnacl_build.simplify(text, cache=tmp_path, stats=True, **options) == expected
        counts = re.search(r"functions: (\d+), of which (\d+)", capsys.readouterr().err)
        return int(counts[1]) - int(counts[2])

    return lower


def swapped(text, one, other):
    both = f"(?:{re.escape(one)}|{re.escape(other)})(?![.\\d])"
    return re.sub(both, lambda found: other if found[0] == one else one, text)


@pytest.mark.parametrize("profile", ["stable", "scalar"])
def test_what_a_recompile_shifts_is_reused(lower, profile):
    assert lower(MODULE, profile=profile) == 4
    shifted = swapped(swapped(MODULE, "@.str", "@.str.1"), "#0", "#1").replace("!0", "!7")
    head, first, second, *rest = shifted.split("\ndefine ")
    assert lower("\ndefine ".join([head, second, first, *rest]), profile=profile) == 0


@pytest.mark.parametrize(
    ("old", "new", "redone"),
    [
        ("udiv i64 %v, 10", "udiv i64 %v, 11", 1),
        ("{ i8, i32 }", "{ i8, [3 x i32] }", 1),
        ('[3 x i8] c"cd\\00"', '[4 x i8] c"cde\\00"', 1),
        ('c"cd\\00"', 'c"xy\\00"', 0),
        ("ptr @.str, ptr @.str.1", "ptr @.str, ptr @.str", 1),
        ("[2 x i32], ptr @table", "[2 x i32], ptr @other", 1),
        ("@nickname = alias", "@nickname = weak alias", 1),
        ("declare i32 @outside(i32)", "declare i32 @outside(...)", 1),
        ("declare i32 @outside(i32)", "define i32 @outside(i64 %x) {\n  ret i32 0\n}", 2),
        (
            "\ndeclare i32",
            "\ndefine double @sin(double %x) {\n  ret double %x\n}\ndeclare i32",
            2,
        ),
        ("\n@table", "\n@sin = internal global i32 0\n@table", 0),
        ("i64:64", "i64:32", 4),
    ],
)
def test_a_change_redoes_the_functions_that_depend_on_it(lower, old, new, redone):
    lower(MODULE)
    assert old in MODULE
    assert lower(MODULE.replace(old, new)) == redone


def test_options_are_part_of_the_key(lower):
    lower(MODULE)
    assert lower(MODULE, int_bits=64) == 4
    assert lower(MODULE, profile="scalar") == 4
    assert lower(MODULE) == 0


def test_a_plugin_may_depend_on_any_initialiser(lower):
    def name_entry(function):
        size = function.module.symbols["@other"].initializer.members[0].number
        function.blocks[0].ref = f"%entry{size}"

    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="name-entry", purpose="", run=name_entry)]

    plugins = [Plugin()]
    lower(MODULE, plugins=plugins)
    assert lower(MODULE, plugins=plugins) == 0
    assert lower(MODULE.replace("i32 3, i32 4", "i32 5, i32 4"), plugins=plugins) == 4


@pytest.mark.parametrize(
    ("look", "old", "new", "redone"),
    [
        (
            lambda f: f.symbol.name,
            "\ndeclare i32",
            "\ndefine void @new() {\n  ret void\n}\ndeclare i32",
            1,
        ),
        (lambda f: f.symbol.name, 'c"cd', 'c"xy', 0),
        (lambda f: len(f.module.symbols), "\n@table", "\n@new = global i8 0\n@table", 4),
        (lambda f: "@new" in f.module.symbols, "\n@table", "\n@new = global i8 0\n@table", 4),
        (lambda f: f.look_up("@field").body.count("11"), "%v, 10", "%v, 11", 4),
        (lambda f: bool(f.module.attribute_groups), "\n@table", "\n@new = global i8 0\n@table", 4),
        (lambda f: f.module.attributes(f.symbol.after), 'c"cd', 'c"xy', 0),
        (lambda f: f.look_up("@field").linkage, "%v, 10", "%v, 11", 1),
        (lambda f: f.look_up("@outside").after, "@outside(i32)", '@outside(i32) section "x"', 4),
        (lambda f: [x.initializer for x in strings(f)], 'c"cd', 'c"xy', 1),
        (lambda f: [x.name for x in strings(f)], "@.str.1", "@.str.2", 1),
    ],
)
def test_a_plugins_key_holds_what_it_looked_at(lower, look, old, new, redone):
    def name_entry(function):
        function.blocks[0].ref = f"%entry{zlib.crc32(repr(look(function)).encode())}"

    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="name-entry", purpose="", run=name_entry)]

    lower(MODULE, plugins=[Plugin()])
    assert lower(MODULE.replace(old, new), plugins=[Plugin()]) == redone


def strings(function):
    return [
        x for found in function.instructions() if found.op == "select" for x in found.operands[1:]
    ]


@pytest.mark.parametrize("lower", ["read in parts"], indirect=True)
@pytest.mark.parametrize("node", ["", "!1 = !{i32 5}\n", "!1 = !{i32 5, i32 5, i32 5}\n"])
def test_a_warm_cache_refuses_what_a_cold_run_does(lower, tmp_path, monkeypatch, node):
    ranged = MODULE.replace("@nickname, align 4", "@nickname, align 4, !range !1")
    lower(ranged + "!1 = !{i32 0, i32 5}\n")
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 100)
    refusals = set()
    for cache in (None, tmp_path):
        with pytest.raises(PNaClError) as refusal:
            pnacl_build.simplify(ranged + node, cache=cache)
        refusals.add(str(refusal.value))
    assert len(refusals) == 1


def test_structs_that_point_at_each_other_are_keyed_on_what_they_hold(lower):
    types = "%A = type { i8, %B, [1 x %A]* }\n%B = type { i32, %C* }\n%C = type { i8, %A* }\n"
    module = MODULE.replace("%Outer, ptr", "%A, ptr").replace("%Inner = ", types + "%Inner = ")
    lower(module)
    assert lower(module.replace("%B = type { i32", "%B = type { i64")) == 1


def test_a_plugin_may_depend_on_metadata(lower):
    def name_entry(function):
        for found in function.instructions():
            for node in re.findall(r"!note (!\d+)", found.metadata):
                note = re.search(rf'(?m)^{node} = !{{!"(\w+)"', function.module.tail)[1]
                function.blocks[0].ref = f"%{note}"

    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            return [FunctionPass(name="name-entry", purpose="", run=name_entry)]

    noted = MODULE.replace("%v, 10", "%v, 10, !note !1") + '!1 = !{!"one"}\n!2 = !{!"two"}\n'
    noted += "!both = !{!1, !2}\n"
    plugins = [Plugin()]
    lower(noted, plugins=plugins)
    assert lower(noted.replace("!note !1", "!note !2"), plugins=plugins) == 1
    assert lower(noted.replace('"one"', '"three"'), plugins=plugins) > 0


@pytest.mark.parametrize("name", ['@"a$b"', "@a$b", '@"ab"', r'@"a\\b"', r'@"a\5Cb"', '@"a b"'])
def test_a_symbol_is_followed_however_it_is_spelled(lower, name):
    text = MODULE.replace("@.str.1", name)
    lower(text)
    assert lower(text.replace('[3 x i8] c"cd', '[4 x i8] c"cde')) == 1


def test_a_declaration_may_be_renumbered(lower):
    text = MODULE.replace("declare i32", "declare !note !0 i32")
    lower(text)
    shifted = text.replace("@table = ", "@new = global i8 0, !note !1\n@table = ")
    assert lower(shifted + "!1 = !{i8 1}\n") == 0


@pytest.mark.parametrize("step", [1, -1])
def test_ordinary_ir_declares_an_added_intrinsic_once(lower, step):
    text = MODULE + (
        "define void @copy(ptr %p, ptr %q) {\n  %v = load [99 x i32], ptr %p\n"
        "  store [99 x i32] %v, ptr %q\n  ret void\n}\n"
    )
    declared = text + "declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)\n"
    first, second = [text, declared][::step]
    lower(first, profile="scalar")
    assert lower(second, profile="scalar") == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" * 100,
        lambda data: data.replace(b"select i1", b"select i8"),
    ],
)
def test_damage_is_a_miss_and_is_repaired(lower, tmp_path, damage):
    lower(MODULE)
    for path in tmp_path.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert lower(MODULE) > 0
    assert lower(MODULE) == 0


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    cached = pnacl_build.simplify(MODULE, cache=tmp_path / "file" / "cache")
    assert cached == pnacl_build.simplify(MODULE)


def test_the_store_keeps_to_its_bound_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 200_000)
    entries = store.Store(tmp_path / "entries")
    for number in range(100):
        entries.put({bytes([number]): bytes(20_000)})
    assert (tmp_path / "entries").stat().st_size < 300_000
    assert list(entries.get([bytes([0]), bytes([99])])) == [bytes([99])]
    entries.close()


def lower_variant(cache, number):
    text = MODULE.replace("%v, 10", f"%v, {11 + number % 5}")
    return pnacl_build.simplify(text, cache=cache) == pnacl_build.simplify(text)


def test_builds_can_share_a_cache(tmp_path):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        assert all(pool.map(lower_variant, [tmp_path] * 30, range(30)))


@pytest.mark.parametrize("profile", ["stable", "scalar"])
@pytest.mark.parametrize(
    "extra",
    [
        "",
        "@0 = private constant i8 1\n@1 = private constant i8 2\n"
        "define ptr @numbered(i1 %c) {\n  %p = select i1 %c, ptr @1, ptr @0\n  ret ptr %p\n}\n",
        "@label = constant ptr blockaddress(@jump, %there)\n"
        "define void @jump(ptr %p) {\n  indirectbr ptr %p, [label %there]\nthere:\n  ret void\n}\n",
        "define i32 @one() {\n  ret i32 1 } @hidden = global {\n  i8 } { i8 1\n}\n",
        "@sin = internal global i32 0\n",
    ],
)
def test_workers_give_the_same_bytes(monkeypatch, profile, extra):
    expected = pnacl_build.simplify(MODULE + extra, profile=profile)
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 100)
    assert pnacl_build.simplify(MODULE + extra, profile=profile, jobs=3) == expected


@pytest.mark.parametrize("line", ["%r = frob", '%r = call double asm "int3", "=r"()'])
def test_an_error_in_a_worker_has_its_line(monkeypatch, line):
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 100)
    text = MODULE.replace("%r = call double @llvm.sin.f64(double %x)", line)
    with pytest.raises(PNaClError) as raised:
        pnacl_build.simplify(text, jobs=3)
    assert text.splitlines()[raised.value.line - 1].strip() == line


def test_a_worker_can_find_that_a_name_is_taken(monkeypatch):
    text = MODULE + "@sin = internal global i32 0\n"
    expected = pnacl_build.simplify(text)
    assert "@sin.local = internal global" in expected
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 100)
    assert pnacl_build.simplify(text, jobs=3) == expected
