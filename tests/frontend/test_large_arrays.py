"""An array that goes round the lowering gives what it gives when LLVM reads it."""

import pytest

import pnacl_build
from pnacl_build import PNaClError, simplify
from pnacl_build.frontend import large_arrays
from pnacl_build.frontend.llvm import canonical

USER = "define ptr @f() {\n  ret ptr @blob\n}\n"
TEXT = r"a; \\41\00\FF\2c=\z{}@blob é"


def listed(type, *values):
    return f"[{len(values) * 8} x {type}] [{', '.join(f'{type} {v}' for v in values * 8)}]"


TAKEN = [
    f'[{22 * 4} x i8] c"{TEXT * 4}"',
    listed("i8", 1, -128, 127),
    listed("i16", 65535, 1),
    listed("i32", -(2**31), 7),
    listed("i64", 2**63 - 1, -1),
    listed("float", "1.500000e+00", "0x36A0000000000000", "-0.000000e+00"),
    listed("double", "1.000000e-01", "0x1", "0x7FF0000000000001"),
]
LEFT = [
    listed("i32", 1, "undef"),
    listed("i32", 1, "ptrtoint (ptr @f to i32)"),
    listed("i8", 0, 0),
    listed("i24", 1, 2),
    listed("float", "0x7FF0000020000000"),
]


@pytest.fixture
def small(monkeypatch):
    def shrink():
        monkeypatch.setattr(large_arrays, "SMALLEST", 50)
        monkeypatch.setattr(large_arrays, "_CHUNK", 20)

    return shrink


@pytest.mark.parametrize("array", TAKEN + LEFT, ids=lambda array: array[:24])
def test_the_result_is_the_same(small, array):
    source = f"@blob = internal thread_local(localexec) constant {array}, align 8\n{USER}"
    stable, scalar = simplify(source), simplify(source, profile="scalar")
    small()
    assert len(large_arrays.taken_out(source.encode())[1]) == (array in TAKEN)
    assert simplify(source) == stable
    assert simplify(stable) == stable
    assert canonical(simplify(source, profile="scalar")) == canonical(scalar)


@pytest.mark.parametrize(
    "source",
    [
        f"@0 = private constant {TAKEN[1]}\n@p = global ptr @0",
        f"@blob = available_externally constant {TAKEN[1]}\n{USER}",
        f"/*\n@blob = global {TAKEN[1]}\n*/\n@blob = global [24 x i8] zeroinitializer",
        f'target datalayout = "e-p:32:32-i16:32"\n@blob = global {TAKEN[2]}',
    ],
    ids=["renamed", "dropped", "commented out", "padded"],
)
def test_an_array_that_cannot_be_put_back_goes_the_usual_way(small, source):
    expected = simplify(source)
    small()
    assert simplify(source) == expected


@pytest.mark.parametrize(
    "array",
    [
        TAKEN[0].replace("88 x", "89 x"),
        TAKEN[1].replace("i8 1,", "i16 1,", 1),
        TAKEN[3].replace(" 7", " 7.0", 1),
        listed("float", "1.000000e-01"),
    ],
)
def test_an_invalid_array_is_still_refused(small, array):
    small()
    with pytest.raises(PNaClError, match=":2: invalid IR"):
        pnacl_build.simplify(f"\n@blob = global {array}\n{USER}")
