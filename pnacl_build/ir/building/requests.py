"""Symbols that a pass asks for. It never edits the module, so functions stay independent."""

from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import Helper, Structor, Symbol, Variable


class NameTaken(Exception):
    """A local symbol has the name of a requested one. The driver renames it and starts again."""


def request(function: Function, wanted: Symbol) -> Symbol:
    """The module's symbol of this name if it has one, or else `wanted`."""
    existing = function.look_up(wanted.ref)
    if isinstance(wanted, Structor) and existing is not None and not existing.defined:
        existing = None  # the linker has declared it, so that the start-up code could call it
    if existing is not None:
        # A helper that is already there was left by an earlier lowering.
        if existing.is_local and not (type(wanted) is Helper and existing.defined):
            raise NameTaken(wanted.ref)
        if existing is function.symbol:
            raise function.refuse(
                f"lowering this function needs a call of {wanted.ref}, which is the function "
                "itself; give it another name"
            )
        if isinstance(wanted, Variable) and not existing.defined:
            if function.module.can_define_imports:
                raise NameTaken(wanted.ref)
            raise function.refuse(f"a pass defines {wanted.ref}, which the module declares")
    return function.requests.setdefault(wanted.ref, existing or wanted)
