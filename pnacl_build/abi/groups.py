"""Comdats and named sections, as link comments."""

import re

from pnacl_build.abi.addresses import evaluate
from pnacl_build.abi.notes import Comdat, Notes
from pnacl_build.ir.module import Module
from pnacl_build.ir.symbols import Alias, Symbol
from pnacl_build.ir.text import NAME, name_of

_KIND = re.compile(rf"^(\${NAME}) = comdat (\w+)", re.MULTILINE | re.ASCII)
_COMDAT = re.compile(rf" comdat\b(?:\((\${NAME})\))?", re.ASCII)
_SECTION = re.compile(r' section "([A-Za-z_]\w*)"', re.ASCII)  # only such a name has `__start_`


def note_groups(module: Module, notes: Notes) -> None:
    """A comdat is left out if the linkage of its one member says all that it does."""
    kinds = {name_of(name): kind for name, kind in _KIND.findall(module.head)}
    members: dict[str, list[Symbol]] = {}
    for symbol in module.symbols.values():
        if symbol.is_imported:
            continue
        if found := _SECTION.search(symbol.after):
            notes.sections.setdefault(found[1], []).append(symbol.ref)
        owner = evaluate(module, symbol, True).symbol if isinstance(symbol, Alias) else symbol
        if kinds and owner and (found := _COMDAT.search(owner.after)):
            members.setdefault(name_of(found[1] or owner.ref), []).append(symbol)
    for name, (first, *others) in members.items():
        is_plain = not others and first.is_replaceable and kinds[name] == "any"
        if kinds[name] != "nodeduplicate" and not is_plain:
            notes.comdats[name] = Comdat(kinds[name], [each.ref for each in (first, *others)])
