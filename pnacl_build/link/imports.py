"""Refuses the imports that the user has not allowed, and shows what needs each."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from pnacl_build.abi import form
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.text import name_of
from pnacl_build.passes.program.unused import remove_unused
from pnacl_build.support.errors import PNaClError

_LONGEST_CHAIN = 12


def require_allowed(
    program: StableModule, files: Mapping[str, str], allowed: Sequence[str]
) -> None:
    """`allowed` holds names, or patterns with `*`. `files` says where symbols came from."""
    users = remove_unused(program)
    refused = [
        f"  {name_of(ref)}, {_chain(users, files, ref)}"
        for ref in program.imports()
        if not any(
            name == pattern or ("*" in pattern and fnmatchcase(name, pattern))
            for name in _spellings(program, ref)
            for pattern in allowed
        )
    ]
    if refused:
        heading = "these imports are not allowed; define each, or allow it with --allow-import"
        raise PNaClError("\n".join([f"{heading} (PNACL_ALLOW_IMPORTS):", *sorted(refused)]))


def _spellings(program: StableModule, ref: str) -> Iterator[str]:
    yield name_of(ref)
    if intrinsic := form.target_intrinsic(ref):
        yield name_of(intrinsic)
    if ref in program.notes.wasm_imports:
        module, field = program.notes.wasm_imports[ref]
        yield from (field, f"{module}.{field}")


def _chain(users: Mapping[str, str | None], files: Mapping[str, str], ref: str) -> str:
    """A shortest chain of uses, from `ref` back to the entry point or an export."""
    chain = []
    while user := users[ref]:
        chain.append(name_of(user) + (f" in {files[user]}" if user in files else ""))
        ref = user
    if len(chain) > _LONGEST_CHAIN:
        chain[_LONGEST_CHAIN - 1 : -1] = ["..."]
    return "needed by " + " <- ".join(chain) if chain else "marked as used"
