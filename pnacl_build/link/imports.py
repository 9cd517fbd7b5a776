"""Refuses the imports that the user has not allowed, and shows what needs each."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from pnacl_build.ir.text import name_of
from pnacl_build.link.reach import Reach
from pnacl_build.link.symbols import StableFile, Symbol
from pnacl_build.support.errors import PNaClError
from pnacl_build.translator import target

_LONGEST_CHAIN = 12


def require_allowed(program: StableFile, reach: Reach, allowed: Sequence[str]) -> None:
    """`allowed` holds names, or patterns with `*`."""
    refused = [
        f"  {name_of(symbol.ref)}, {_users(reach, symbol)}"
        for symbol in reach.live
        if not symbol.defined
        and not symbol.ref.startswith("@llvm.")
        and symbol.ref not in program.notes.aliases
        and not any(
            name == pattern or ("*" in pattern and fnmatchcase(name, pattern))
            for name in _spellings(program, symbol.ref)
            for pattern in allowed
        )
    ]
    if refused:
        heading = "these imports are not allowed; define each, or allow it with --allow-import"
        raise PNaClError("\n".join([f"{heading} (PNACL_ALLOW_IMPORTS):", *sorted(refused)]))


def _spellings(program: StableFile, ref: str) -> Iterator[str]:
    yield name_of(ref)
    if ref.startswith(target.PREFIX):
        yield name_of(target.intrinsic(ref))
    if ref in program.notes.wasm_imports:
        module, field = program.notes.wasm_imports[ref]
        yield from (field, f"{module}.{field}")


def _users(reach: Reach, symbol: Symbol) -> str:
    """A shortest chain of uses, from `symbol` back to the entry point or an export."""
    chain = []
    while user := reach.first_user.get(symbol):
        chain.append(f"{name_of(user.ref)} in {reach.live[user].file.name}")
        symbol = user
    if len(chain) > _LONGEST_CHAIN:
        chain[_LONGEST_CHAIN - 1 : -1] = ["..."]
    return "needed by " + " <- ".join(chain) if chain else "marked as used"
