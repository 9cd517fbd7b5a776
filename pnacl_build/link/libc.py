"""The toolchain's C and C++ libraries, lowered a member at a time as they are pulled."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pnacl_build.ir.text import NAME, name_of
from pnacl_build.link.archive import read_members
from pnacl_build.link.lowering import lower
from pnacl_build.link.symbols import Function, StableFile, read_module
from pnacl_build.plugins.resolve import engine_signature
from pnacl_build.toolchain import installation
from pnacl_build.toolchain.installation import FROM_LIBCXX, first_build_notice, zig_version
from pnacl_build.toolchain.store import Store

if TYPE_CHECKING:
    from pnacl_build.toolchain.slicing import Slicer

# The linker's own names for `fmod`, which a program's definition of it cannot capture.
_REMAINDERS = {"@pnacl.frem.float": "@fmodf", "@pnacl.frem.double": "@fmod"}
_FREM = re.compile(rf"= frem (float|double) (%{NAME}|[-+.\w]+), (\S+)", re.ASCII)


class Runtime:
    """The libraries of one language, "c" or "c++". Nothing is built until a symbol is asked for."""

    overridable = True

    def __init__(self, language: str, int_bits: int, notify: Callable[[str], None]) -> None:
        self._language, self._int_bits, self._notify = language, int_bits, notify
        self._modules: dict[str, StableFile] = {}
        self._slicers: dict[int, Slicer] = {}

    def member(self, ref: str) -> StableFile | None:
        if self._language == "c++" and not (self._modules or FROM_LIBCXX.match(ref)):
            return None  # a C program's imports are no reason to build libc++
        number = self._index.get(_REMAINDERS.get(ref, ref))
        if number is None:
            return None
        file = self._members[number][0]
        sliced = file.endswith(".ll")
        name = f"lib{self._language}({name_of(ref) if sliced else file})"
        key = f"{name} {number}"
        if key not in self._modules:
            text = self._lowered.get(
                key, lambda: self._lower(name, number, ref if sliced else None)
            )
            self._modules[key] = read_module(name, text)
        return self._modules[key]

    def _lower(self, name: str, number: int, only: str | None) -> bytes:
        file, source = self._members[number]
        if only:
            from pnacl_build.toolchain.slicing import Slicer

            if number not in self._slicers:
                self._slicers[number] = Slicer(source.decode("latin-1"), file.removesuffix(".ll"))
            source = (
                self._slicers[number].slice(_REMAINDERS.get(only, only), only).encode("latin-1")
            )
        return lower(name, source, self._int_bits)

    @cached_property
    def _zig(self) -> str:
        return zig_version()

    @cached_property
    def _lowered(self) -> Store:
        return Store("lowered-libc", f"{self._zig} {self._int_bits} {engine_signature()}")

    @cached_property
    def _members(self) -> list[tuple[str, bytes]]:
        recipe = [
            Path(installation.__file__).with_name(name)
            for name in ("libc_sources.py", "slicing.py")
        ]
        store = Store("libc", f"{self._zig} {[file.read_bytes() for file in recipe]}")
        return list(read_members("libc", store.get(self._language, self._build)).values())

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(json.loads(self._members[0][1]))

    def _build(self) -> bytes:
        from pnacl_build.toolchain.libc_sources import build

        self._notify(first_build_notice(self._language))
        return build(self._language)


def call_for_remainders(module: StableFile) -> None:
    """Turns `frem` into a call, which a back end would otherwise need a maths library for."""
    types: set[str] = set()
    for function in module.symbols.values():
        if isinstance(function, Function) and function.body and " frem " in function.body:
            types.update(found[1] for found in _FREM.finditer(function.body))
            function.body = _FREM.sub(r"= call \1 @pnacl.frem.\1(\1 \2, \1 \3)", function.body)
    module.add(*(Function(f"@pnacl.frem.{t}", "external", t, f"{t}, {t}") for t in sorted(types)))
