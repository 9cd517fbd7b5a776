"""`pnacl_build.testing`, as the author of a pass meets it."""

import math

import pytest

from pnacl_build import FunctionPass, PNaClError, hookimpl, rewrite
from pnacl_build.testing import Snippet, Trap

SOURCE = """
@total = global i32 0
define i64 @difference(i64 %x, i64 %y) {
  %r = sub i64 %x, %y
  ret i64 %r
}
define void @decrement(ptr %p) {
  %old = load i8, ptr %p
  %new = sub i8 %old, 1
  store i8 %new, ptr %p
  store i32 258, ptr @total
  ret void
}
define {float, [2 x i1], <2 x i8>} @same({float, [2 x i1], <2 x i8>} %x) {
  ret {float, [2 x i1], <2 x i8>} %x
}
define i32 @inverse(i32 %x) {
  %frame = alloca [1000000 x i8]
  store volatile i8 0, ptr %frame
  %less = sub i32 %x, 1
  %r = udiv i32 1, %less
  ret i32 %r
}
define void @forever() {
  br label %again
again:
  br label %again
}
"""


class AddsForSubtracting:
    @hookimpl
    def pnacl_passes(self):
        def run(function):
            rewrite(function, {"sub": lambda b, found: b.add(*found.operands)})

        yield FunctionPass(name="wrong", purpose="a faulty pass", run=run)


@pytest.fixture(scope="module")
def snippet():
    return Snippet(SOURCE)


def test_values_go_in_and_come_back(snippet):
    assert "i64 %" not in snippet.text
    assert snippet.compare("difference", 1 << 40, -1) == (1 << 40) + 1
    assert snippet.compare("same", (1.5, (1, 0), (-1, 2))) == (1.5, (1, 0), (255, 2))
    assert math.isnan(snippet.compare("same", (math.nan, (0, 0), (0, 0)))[0])
    memory = bytearray(b"\x05\x05")
    assert snippet.compare("decrement", memory) is None
    assert memory == b"\x04\x05"
    assert snippet.lowered.variable("total") == b"\x02\x01\0\0"


def test_a_trap_leaves_the_module_usable(snippet):
    for _ in range(20):  # more frames than the stack holds
        with pytest.raises(Trap):
            snippet.compare("inverse", 1)
    assert snippet.run("inverse", 2) == 1


def test_an_endless_loop_ends(snippet, monkeypatch):
    monkeypatch.setattr(snippet.lowered, "steps", 10_000)
    with pytest.raises(Trap, match="fuel"):
        snippet.run("forever")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("difference", [5, 3]), ("decrement", [bytearray(1)]), ("inverse", [1]), ("inverse", [-1])],
)
def test_a_faulty_pass_is_caught(function, arguments):
    with pytest.raises(AssertionError, match=rf"{function}\(.*lowered .* unlowered"):
        Snippet(SOURCE, plugins=[AddsForSubtracting()]).compare(function, *arguments)


def test_mistakes_are_named(snippet):
    with pytest.raises(PNaClError, match="did you mean 'difference'"):
        snippet.run("diference", 1, 2)
    with pytest.raises(TypeError, match="takes 2"):
        snippet.run("difference", 1)
    with pytest.raises(PNaClError, match="<snippet>:2: "):
        Snippet("define i32 @f() {\n  ret i8 0\n}")
    with pytest.raises(PNaClError, match="wasm32"):
        Snippet('target triple = "i686-linux"' + SOURCE).run("forever")
