"""Removes what nothing reaches any more."""

from pnacl_build.abi.files.stable_module import StableModule


def remove_unused(program: StableModule) -> dict[str, str | None]:
    """Gives each symbol that is left with the one through which it is reached soonest."""
    notes, symbols = program.notes, program.symbols
    users: dict[str, str | None] = dict.fromkeys(
        [*program.exports(), *notes.keep, *notes.wasm_exports]
    )
    pending = [ref for ref in users if ref in symbols]
    for ref in pending:
        meant = [notes.aliases[ref].target] if ref in notes.aliases else []
        for used in (*program.named_by(symbols[ref]), *meant):
            if used not in users and used in symbols:
                users[used] = ref
                pending.append(used)
    program.remove(symbols.keys() - users.keys())
    notes.keep_only(symbols)
    return users
