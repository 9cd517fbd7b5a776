"""The Python interface. Options are named as the command's flags are; failures are PNaClError."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pnacl_build.plugins.options import Options

if TYPE_CHECKING:
    from pnacl_build.abi.checking.checker import Violation

Code = str | bytes


def simplify(
    code: Code,
    *,
    name: str = "<input>",
    jobs: int = 1,
    cache: str | os.PathLike[str] | None = None,
    outputs: dict[str, str] | None = None,
    **options: Any,
) -> str:
    """Lowers IR text or bitcode. `name` is for messages, and `cache` is a directory.

    `outputs` is given the side outputs of plugins' passes, by suffix.
    """
    from pnacl_build.engine.fronts import lower_with_options

    directory = Path(cache) if cache else None
    return lower_with_options(
        _bytes(code), options, name=name, jobs=jobs, cache=directory, outputs=outputs
    )


def check(
    code: Code, *, int_bits: int | None = None, program: bool = False, **options: Any
) -> list[Violation]:
    """The rules of the stable form, and of plugins, that `code` breaks."""
    from pnacl_build.engine import driver
    from pnacl_build.plugins.resolve import resolve

    pipeline = resolve(Options.of(int_bits=int_bits, **options))
    limit = None if int_bits is None else pipeline.int_bits
    return driver.check(
        _bytes(code),
        int_bits=limit,
        without=pipeline.without,
        program=program,
        rules=pipeline.rules,
    )


def inspect(code: Code) -> dict[str, dict[str, int]]:
    """The instructions, types, intrinsics and imports in `code`, each with its number of uses."""
    from pnacl_build.engine.inventory import inventory

    return inventory(_bytes(code))


def link_modules(
    modules: Iterable[Code] | Mapping[str, Code],
    *,
    libraries: Iterable[bytes] | Mapping[str, bytes] = (),
    jobs: int = 1,
    cache: str | os.PathLike[str] | None = None,
    outputs: dict[str, str] | None = None,
    **options: Any,
) -> str:
    """Links stable modules into a program. A mapping gives each a name for messages."""
    from pnacl_build.link.fronts import link_with_options

    named, archives = _named(modules, "module"), _named(libraries, "library")
    return link_with_options(
        named, archives, options, jobs, Path(cache) if cache else None, outputs
    )


def make_library(modules: Iterable[Code] | Mapping[str, Code]) -> bytes:
    """An archive of stable modules, of which `link_modules` takes those that a program needs."""
    from pnacl_build.link.resolution.archive import make_archive

    return make_archive(_named(modules, "module"))


def translate(program: Code, *, name: str = "<program>", jobs: int = 1) -> bytes:
    """A linked program as a WASI module."""
    from pnacl_build.translator import translate as translator

    return translator.translate(_bytes(program), name, notify=_tell, jobs=jobs)


def _tell(message: str) -> None:
    print(f"pnacl-build: {message}", file=sys.stderr, flush=True)


def _bytes(code: Code) -> bytes:
    if not isinstance(code, Code | bytearray):
        raise TypeError(f"give the code itself, as str or bytes, not a {type(code).__name__}")
    return code.encode(errors="surrogateescape") if isinstance(code, str) else code


def _named(items: Iterable[Code] | Mapping[str, Code], kind: str) -> list[tuple[str, bytes]]:
    if isinstance(items, Mapping):
        return [(name, _bytes(code)) for name, code in items.items()]
    listed = [items] if isinstance(items, Code) else items
    return [(f"<{kind} {number}>", _bytes(code)) for number, code in enumerate(listed, 1)]
