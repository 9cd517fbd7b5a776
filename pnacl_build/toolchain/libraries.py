"""The toolchain's C and C++ libraries, lowered a member at a time as they are pulled."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pnacl_build.abi.files.reader import read_stable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.target import Target
from pnacl_build.ir.text import name_of
from pnacl_build.passes.program.remainders import ROUTINES
from pnacl_build.support.files import own_digest
from pnacl_build.support.store import Store, one_at_a_time
from pnacl_build.toolchain.installation import (
    FROM_LIBCXX,
    first_build_notice,
    user_cache,
    zig_version,
)

if TYPE_CHECKING:
    from pnacl_build.toolchain.slicing import Slicer

_RECIPE = ("toolchain",)
_LOWERING = ("support", "ir", "abi", "passes", "frontend", "plugins", "engine", *_RECIPE)


class Runtime:
    """The libraries of one language, "c" or "c++". Nothing is built until a symbol is asked for.

    Members come without their source positions, unless `positions` asks for them.
    """

    overridable = True

    def __init__(
        self, language: str, target: Target, notify: Callable[[str], None], positions: bool = False
    ) -> None:
        self._language, self._target, self._notify = language, target.abi, notify
        self._positions = positions
        self._modules: dict[str, StableModule] = {}
        self._slicers: dict[int, Slicer] = {}
        self._built: dict[str, bytes] = {}

    def member(self, ref: str) -> StableModule | None:
        if self._language == "c++" and not (self._modules or FROM_LIBCXX.match(ref)):
            return None  # a C program's imports are no reason to build libc++
        numbers, files = self._index
        number = numbers.get(ROUTINES.get(ref, ref))
        if number is None:
            return None
        only = ref if files[number].endswith(".ll") else None
        name = f"lib{self._language}({name_of(ref) if only else files[number]})"
        key = f"{name} {number}"
        if key not in self._modules:
            lowered = f"{key} {self._target.int_bits} {self._target.lacks} {own_digest(*_LOWERING)}"
            text = self._cached(
                "lowered-libc", lowered, lambda: {lowered: self._lower(name, number, only)}
            )
            self._modules[key] = read_stable(name, text)
            if not self._positions:
                self._modules[key].notes.lines.clear()
        return self._modules[key]

    def _lower(self, name: str, number: int, only: str | None) -> bytes:
        from pnacl_build.engine.driver import Run, lower
        from pnacl_build.engine.edits import built_in_pipeline
        from pnacl_build.toolchain.file_names import with_library_names
        from pnacl_build.toolchain.slicing import Slicer

        if not only:
            source = self._compiled(str(number))
        else:
            if number not in self._slicers:
                tag = self._index[1][number].removesuffix(".ll")
                self._slicers[number] = Slicer(self._compiled(str(number)).decode("latin-1"), tag)
            source = self._slicers[number].slice(ROUTINES.get(only, only), only).encode("latin-1")
        text = lower(source, built_in_pipeline(self._target), Run(name=name)).text
        return with_library_names(text).encode()

    @cached_property
    def _index(self) -> tuple[dict[str, int], list[str]]:
        """The number of the member that defines each symbol, and the members' names."""
        return json.loads(self._compiled("0")), json.loads(self._compiled("names"))

    def _compiled(self, key: str) -> bytes:
        @contextmanager
        def turn() -> Iterator[None]:
            if not self._built:
                self._notify(first_build_notice(self._language))
            with one_at_a_time(Path(user_cache(), f"lib{self._language}.lock")):
                yield

        def build() -> dict[str, bytes]:
            from pnacl_build.support.ar import read_members
            from pnacl_build.toolchain import libc_sources

            if not self._built:
                members = read_members("libc", libc_sources.build(self._language)).values()
                self._built = {str(n): contents for n, (_, contents) in enumerate(members)}
                self._built["names"] = json.dumps([name for name, _ in members]).encode()
            return {recipe + name: contents for name, contents in self._built.items()}

        recipe = f"{self._language} {own_digest(*_RECIPE)} "
        return self._cached("libc", recipe + key, build, turn)

    def _cached(
        self,
        kind: str,
        key: str,
        make: Callable[[], Mapping[str, bytes]],
        turn: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> bytes:
        """`make` gives this entry, and any others that come with it. It runs inside `turn`."""

        def digest(text: str) -> bytes:
            return sha256(f"{zig_version()} {text}".encode()).digest()

        with closing(Store(Path(user_cache(), f"{kind}.sqlite"))) as store:
            for found in store.get([digest(key)]).values():
                return found
            with turn():
                for found in store.get([digest(key)]).values():  # another link has just made it
                    return found
                made = make()
                store.put({digest(name): contents for name, contents in made.items()})
            return made[key]
