"""Has Zig compile its WASI libraries to LLVM IR, and packs them with an index of their symbols.

The result is an archive whose first member is the index, in JSON: for each symbol, the number of
the member that defines it. A member named `*.ll` is plain text to be sliced; the rest are whole.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from pnacl_build.frontend.llvm import canonical
from pnacl_build.ir.text import global_ref
from pnacl_build.support.ar import pack, read_index, read_members
from pnacl_build.toolchain import libcxx_sources
from pnacl_build.toolchain.slicing import Slicer
from pnacl_build.toolchain.zig import bitcode, library_files, zig_library

_TRIPLE = 'target triple = "wasm32-unknown-wasi"'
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
# Calls of these become an intrinsic. The definitions are for a program that takes their address.
_JUMP = """
define weak void @{name}(ptr %buffer, i32 %value) {{
  call void @llvm.nacl.longjmp(ptr %buffer, i32 %value)
  unreachable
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

    def add_bitcode(self, name: str, contents: bytes) -> None:
        self.add(name, contents, Slicer(canonical(contents), name).names())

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
    bundle = _Bundle()
    if language == "c":
        _add_c(bundle)
    else:
        for name, contents in libcxx_sources.members():
            bundle.add_bitcode(name, contents)
    return bundle.packed()


def _add_c(bundle: _Bundle) -> None:
    """In the order of search. Zig's own start file and compiler-rt are not bitcode."""
    archives = {file.name: file for file in map(Path, library_files("cc", "-flto", "-g"))}
    sources = zig_library()
    start = sources / "libc" / "wasi" / "libc-bottom-half" / "crt" / "crt1-command.c"
    start_file = bitcode("cc", str(start), "-O2", "-g", "-c", "-emit-llvm", "-o", "out.bc")
    bundle.add("crt1-command.o", start_file, ["@_start"])
    bundle.add_archive(archives["libc.a"])
    # What is sliced is stripped, or every slice would carry the debug info of the whole.
    options = ("-OReleaseFast", "-fstrip", "-fno-builtin", "-fno-emit-bin", "-femit-llvm-bc=out.bc")
    bundle.add_sliced(
        "zigc.ll", bitcode("build-obj", str(sources / "c.zig"), *options, "-lc", "-flto")
    )
    routines = bitcode("build-obj", str(sources / "compiler_rt.zig"), *options)
    bundle.add_sliced("compiler_rt.ll", routines)
    maths = _MATHS.format(type="float", suffix="f", bits=32, limit=2**23)
    maths += _MATHS.format(type="double", suffix="", bits=64, limit=2**52)
    bundle.add_sliced("rounding.ll", _TRIPLE + maths)
    jumps = "".join(_JUMP.format(name=name) for name in ("longjmp", "_longjmp", "siglongjmp"))
    bundle.add_sliced("longjmp.ll", f"{_TRIPLE}{jumps}declare void @llvm.nacl.longjmp(ptr, i32)")
