"""Comdats and named sections, as link comments."""

import re

from pnacl_build.abi.addresses import evaluate
from pnacl_build.abi.data import flatten
from pnacl_build.abi.notes import Comdat, Notes
from pnacl_build.ir.module import Module
from pnacl_build.ir.symbols import Alias, Symbol, Variable
from pnacl_build.ir.text import NAME, name_of

_KIND = re.compile(rf"^(\${NAME}) = comdat (\w+)", re.MULTILINE | re.ASCII)
_COMDAT = re.compile(rf" comdat\b(?:\((\${NAME})\))?", re.ASCII)
_SECTION = re.compile(r' section "([^"]*)"')
_BY_PRAGMA = re.compile(r'"(\w+)-section(?:-name)?"="([^"]*)"')
_HAS_BOUNDS = re.compile(r"[A-Za-z_]\w*", re.ASCII)  # only such a name has `__start_`
_POSITION_INDEPENDENT = re.compile(r'!"PIC\\20Level", i32 [12]')


def section_of(module: Module, symbol: Symbol) -> str:
    """`#pragma clang section` names one for each kind of contents, and the contents choose."""
    if found := _SECTION.search(symbol.after):
        return found[1]
    named = dict(_BY_PRAGMA.findall(module.attributes(symbol.after))) if "#" in symbol.after else {}
    if not (named and isinstance(symbol, Variable) and symbol.initializer):
        return str(named.get("implicit", ""))
    if symbol.thread_local or symbol.linkage == "common":
        return ""
    if not symbol.constant:
        is_zero = all(isinstance(piece, int) for piece in flatten(module, symbol.initializer, []))
        kind = "bss" if is_zero else "data"
    elif symbol.may_hold_addresses and _POSITION_INDEPENDENT.search(module.tail):
        kind = "relro"
    else:
        kind = "rodata"
    return str(named.get(kind, ""))


def note_groups(module: Module, notes: Notes) -> None:
    """A comdat is left out if the linkage of its one member says all that it does."""
    kinds = {name_of(name): kind for name, kind in _KIND.findall(module.head)}
    members: dict[str, list[Symbol]] = {}
    for symbol in module.symbols.values():
        if symbol.is_imported:
            continue
        if _HAS_BOUNDS.fullmatch(section := section_of(module, symbol)):
            notes.sections.setdefault(section, []).append(symbol.ref)
        owner = evaluate(module, symbol, True).symbol if isinstance(symbol, Alias) else symbol
        if kinds and owner and (found := _COMDAT.search(owner.after)):
            members.setdefault(name_of(found[1] or owner.ref), []).append(symbol)
    for name, (first, *others) in members.items():
        is_plain = not others and first.is_replaceable and kinds[name] == "any"
        if kinds[name] != "nodeduplicate" and not is_plain:
            notes.comdats[name] = Comdat(kinds[name], [each.ref for each in (first, *others)])
