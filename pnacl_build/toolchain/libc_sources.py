"""Has Zig compile its WASI libraries to LLVM IR, and packs them with an index of their symbols.

The result is an archive whose first member is the index, in JSON: for each symbol, the number of
the member that defines it. A member named `*.ll` is plain text to be sliced; the rest are whole.
"""

import json
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pnacl_build.frontend.llvm import canonical
from pnacl_build.ir.text import global_ref
from pnacl_build.support.ar import pack, read_index, read_members
from pnacl_build.toolchain.installation import zig_command
from pnacl_build.toolchain.slicing import Slicer
from pnacl_build.toolchain.zig import build_with_zig, library_files

# It defines `floor` as WebAssembly's instruction, which lowers to a call of `floor`.
_CIRCULAR = "math-builtins.o"
# Those of its functions that compiler-rt lacks. Adding and subtracting `limit`, above which every
# value is an integer, leaves the nearest integer, with ties going to the even one.
_MATHS = """
define weak {type} @copysign{suffix}({type} %x, {type} %sign) {{
  %result = call {type} @llvm.copysign.f{bits}({type} %x, {type} %sign)
  ret {type} %result
}}
@rint{suffix} = weak alias {type} ({type}), ptr @round_to_even{suffix}
@nearbyint{suffix} = weak alias {type} ({type}), ptr @round_to_even{suffix}
@roundeven{suffix} = weak alias {type} ({type}), ptr @round_to_even{suffix}
define private {type} @round_to_even{suffix}({type} %x) {{
  %magnitude = call {type} @llvm.fabs.f{bits}({type} %x)
  %raised = fadd {type} %magnitude, {limit}.0
  %rounded = fsub {type} %raised, {limit}.0
  %signed = call {type} @llvm.copysign.f{bits}({type} %rounded, {type} %x)
  %small = fcmp olt {type} %magnitude, {limit}.0
  %result = select i1 %small, {type} %signed, {type} %x
  ret {type} %result
}}
"""


class _Bundle:
    def __init__(self) -> None:
        self._members: list[tuple[str, bytes]] = []
        self._index: dict[str, int] = {}

    def add(self, name: str, contents: bytes, refs: Iterable[str]) -> None:
        self._members.append((name, contents))
        for ref in refs:
            self._index.setdefault(ref, len(self._members))

    def add_sliced(self, name: str, module: bytes | str) -> None:
        text = canonical(module)
        self.add(name, text.encode("latin-1"), Slicer(text, name).names())

    def add_archive(self, path: Path) -> None:
        data = path.read_bytes()
        refs: dict[int, list[str]] = {}
        for symbol, position in read_index(path.name, data):
            refs.setdefault(position, []).append(global_ref(symbol))
        for position, (name, contents) in read_members(path.name, data).items():
            if (name := re.split(r"[/\\]", name)[-1]) != _CIRCULAR:
                self.add(name, contents, refs.get(position, ()))

    def packed(self) -> bytes:
        return pack([("index", json.dumps(self._index).encode()), *self._members])


def build(language: str) -> bytes:
    """The libraries of "c", or those that "c++" adds to them."""
    files = map(Path, library_files("cc" if language == "c" else language, "-flto", "-s"))
    archives, bundle = {file.name: file for file in files}, _Bundle()
    if language == "c":
        _add_c(bundle, archives)
    else:
        bundle.add_archive(archives["libc++.a"])
        bundle.add_archive(archives["libc++abi.a"])
    return bundle.packed()


def _add_c(bundle: _Bundle, archives: dict[str, Path]) -> None:
    """In the order of search. Zig's own start file and compiler-rt are not bitcode."""
    sources = Path(zig_command()[0]).with_name("lib")
    start = sources / "libc" / "wasi" / "libc-bottom-half" / "crt" / "crt1-command.c"
    start_file = _bitcode("cc", str(start), "-O2", "-g0", "-c", "-emit-llvm", "-o", "out.bc")
    bundle.add("crt1-command.o", start_file, ["@_start"])
    bundle.add_archive(archives["libc.a"])
    ((_, in_zig),) = read_members("libzigc.a", archives["libzigc.a"].read_bytes()).values()
    bundle.add_sliced("zigc.ll", in_zig)
    options = ("-OReleaseFast", "-fstrip", "-fno-builtin", "-fno-emit-bin", "-femit-llvm-bc=out.bc")
    routines = _bitcode("build-obj", str(sources / "compiler_rt.zig"), *options)
    bundle.add_sliced("compiler_rt.ll", routines)
    maths = (
        'target triple = "wasm32-unknown-wasi"'
        + _MATHS.format(type="float", suffix="f", bits=32, limit=2**23)
        + _MATHS.format(type="double", suffix="", bits=64, limit=2**52)
    )
    bundle.add_sliced("rounding.ll", maths)


def _bitcode(*arguments: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="pnacl-") as work:
        build_with_zig([*arguments, "-target", "wasm32-wasi"], work)
        return Path(work, "out.bc").read_bytes()
