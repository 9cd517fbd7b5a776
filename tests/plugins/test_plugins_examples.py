"""The installable example: built as a wheel, found by its entry point, and run."""

import operator
import random
import re
import shutil
import sys
import zipfile

import pytest
import wasmtime
from places import ROOT
from projects import WASM32, Project

import pnacl_build
from pnacl_build.testing import Snippet

WIDTHS = (8, 16, 32, 64)


def signed(number, bits):
    return number - (number >> (bits - 1) << bits)


def towards_zero(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


ORACLES = {
    "mul": operator.mul,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "sdiv": towards_zero,
    "srem": lambda x, y: x - y * towards_zero(x, y),
}


def function(op, bits):
    narrow, widen = ("trunc", "zext") if bits < 64 else ("bitcast", "bitcast")
    return f"""define i64 @{op}{bits}(i64 %a, i64 %b) {{
      %x = {narrow} i64 %a to i{bits}
      %y = {narrow} i64 %b to i{bits}
      %z = {op} i{bits} %x, %y
      %result = {widen} i{bits} %z to i64
      ret i64 %result
    }}
    """


# Lowering makes multiplications of its own, for addresses and for the sizes of stack objects.
ADDRESSES = """define void @addresses(ptr %p, i32 %n) {
  %slots = alloca [3 x i32], i32 %n
  %at = getelementptr [7 x i8], ptr %p, i32 %n
  store ptr %slots, ptr %at
  ret void
}
"""
SOURCE = WASM32 + ADDRESSES + "".join(function(op, bits) for op in ORACLES for bits in WIDTHS)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft_muldiv")
    package = Project(shutil.copytree(ROOT / "examples" / "soft_muldiv", folder / "source"))
    package.run(sys.executable, "-c", "from setuptools import build_meta as b; b.build_wheel('.')")
    with zipfile.ZipFile(next(package.folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture(autouse=True)
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)


def operations(text):
    return set(re.findall(r"= (mul|[su]div|[su]rem) ", text))


@pytest.mark.parametrize("int_bits", [32, 64])
def test_results_are_those_of_pythons_integers(int_bits):
    module = pnacl_build.simplify(SOURCE, int_bits=int_bits)
    names = [f"{op}{bits}" for op in ORACLES for bits in WIDTHS]
    program = pnacl_build.link_modules([module], exports=names)
    assert operations(program) == set()
    store = wasmtime.Store()
    store.set_wasi(wasmtime.WasiConfig())
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    wasm = wasmtime.Module(store.engine, pnacl_build.translate(program))
    exports = linker.instantiate(store, wasm).exports(store)
    chance = random.Random(int_bits)
    for bits in WIDTHS:
        top = 1 << bits
        values = [0, 1, 3, top // 2 - 1, top // 2, top // 2 + 1, top - 1]
        values += [chance.getrandbits(chance.randint(1, bits)) for _ in range(6)]
        for op, oracle in ORACLES.items():
            run = exports[f"{op}{bits}"]
            for x, y in ((x, y) for x in values for y in values if y or op == "mul"):
                a, b = (signed(x, bits), signed(y, bits)) if op[0] == "s" else (x, y)
                if (a, b) != (-top // 2, -1):
                    found = run(store, signed(x, 64), signed(y, 64))
                    assert found % top == oracle(a, b) % top, (op, bits, x, y)
        with pytest.raises(wasmtime.Trap):
            exports[f"udiv{bits}"](store, 1, 0)


def test_the_option_keeps_multiplication():
    assert operations(pnacl_build.simplify(SOURCE, hardware_multiply=True)) == {"mul"}


def test_the_rule_finds_what_was_lowered_without_the_plugin():
    plain = pnacl_build.simplify(SOURCE, block_plugins="soft-muldiv")
    assert {found.rule for found in pnacl_build.check(plain)} == {"no-muldiv"}


def test_the_work_is_the_same_for_all_operands():
    snippet = Snippet(SOURCE)
    store = snippet.lowered._store  # whose fuel counts instructions
    for name in ("mul32", "mul64", "udiv32", "srem64"):
        left = set()
        for operands in [(0, 1), (7, 3), (2**64 - 1, 5), (2**63 - 9, 2**64 - 77)]:
            snippet.run(name, *operands)
            left.add(store.get_fuel())
        assert len(left) == 1, name
