"""A table of addresses has a type as long as itself, and each use of the table must spell that.

So the uses are first written with a short type. If they turn out to be many, code loads the
table's address from a cell, and data names an import that the linker binds to the table.
"""

import re
from collections import Counter
from collections.abc import Iterable

from pnacl_build.abi.notes import Alias
from pnacl_build.abi.writing.symbol_writer import SHORT_TYPE, SymbolWriter
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.text import NAME, suffixed

MOST_USES = 16  # that spell a long type, in code and in data each

_USE = re.compile(
    rf"(ptrtoint \(?|bitcast ){re.escape(SHORT_TYPE)}\* (@{NAME}) to (i32)?", re.ASCII
)


def spelled(
    writer: SymbolWriter,
    symbols: Iterable[Symbol],
    texts: list[str],
    aliases: dict[str, Alias] | None = None,
) -> tuple[list[str], list[str]]:
    """`texts` with true types, and the variables that they now need. Imports go in `aliases`."""
    tables = {symbol.ref: symbol for symbol in symbols if writer.is_long(symbol)}
    if not tables:
        return texts, []
    users = [number for number, text in enumerate(texts) if f"{SHORT_TYPE}*" in text]
    uses = Counter(use[:2] for number in users for use in _USE.findall(texts[number]))
    added: dict[str, str] = {}

    def unused(ref: str, suffix: str) -> str:
        ref = suffixed(ref, suffix)
        return unused(ref, suffix) if ref in writer.module.symbols else ref

    def spell(use: re.Match[str]) -> str:
        cast, ref = use[1], use[2]
        if ref not in tables:
            return use[0]
        in_full = writer.full_type(tables[ref])
        if uses[cast, ref] > MOST_USES and "thread_local" not in tables[ref].before:
            if cast == "ptrtoint ":
                cell = unused(ref, ".address")
                if cell not in added:
                    address = f"ptrtoint ({in_full}* {ref} to i32)"
                    added[cell] = f"{cell} = internal constant i32 {address}, align 4\n"
                return f"load i32, i32* {cell}, align 1"
            if cast == "ptrtoint (" and aliases is not None:
                far = unused(ref, ".far")
                added[far] = f"{far} = external global {SHORT_TYPE}, align 1\n"
                aliases[far] = Alias("call", ref, 0)
                return f"{cast}{SHORT_TYPE}* {far} to i32"
        return f"{cast}{in_full}* {ref} to {use[3] or ''}"

    texts = list(texts)
    for number in users:
        texts[number] = _USE.sub(spell, texts[number])
    return texts, list(added.values())
