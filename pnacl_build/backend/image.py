"""Gives every symbol of a program an address, and lays its variables out in one piece."""

import struct
from collections.abc import Iterator
from types import MappingProxyType

from pnacl_build.link.model import Global, Image, Module, Relocation, Variable
from pnacl_build.support.errors import PNaClError

_ADDRESSES = 2**32


def memory_image(program: Module, base: int) -> Image:
    """Imported variables and weak imports get no address: only the back end can know it."""
    if program.kind != "program":
        raise PNaClError("a module has no memory image; link it first with `pnacl-build link`")
    if not 0 < base < _ADDRESSES:
        raise PNaClError(f"the image's base must be from 1 to 2**32 - 1, not {base}")
    table, addresses = _function_table(program)
    defined = [variable for variable in program.variables.values() if variable.data is not None]
    # Those that start as zeros go last, where they need no bytes.
    filled = {variable.name for variable in defined if _has_contents(variable)}
    end = base
    for variable in sorted(defined, key=lambda variable: variable.name not in filled):
        addresses[variable.name] = start = end + -end % variable.align
        end = start + max(variable.size, 1)
    if end > _ADDRESSES:
        raise PNaClError(f"the variables take {end - base} bytes, which do not fit above {base}")
    for name, alias in program.aliases.items():
        if alias.target in program.variables and alias.target in addresses:
            addresses.setdefault(name, (addresses[alias.target] + alias.offset) % _ADDRESSES)

    data, left = bytearray(), []
    for variable in (variable for variable in defined if variable.name in filled):
        start = addresses[variable.name] - base
        data += bytes(start - len(data)) + (variable.data or b"")
        for each in variable.relocations:
            address = (addresses.get(each.symbol, 0) + each.addend) % _ADDRESSES
            struct.pack_into("<I", data, start + each.offset, address)
            if each.symbol not in addresses:
                left.append(Relocation(start + each.offset, each.symbol, each.addend))
    return Image(base, end, bytes(data), MappingProxyType(addresses), table, tuple(left))


def _has_contents(variable: Variable) -> bool:
    return bool(variable.relocations) or (variable.data or b"").count(0) != variable.size


def _function_table(program: Module) -> tuple[tuple[str | None, ...], dict[str, int]]:
    """Addresses are even: a C++ member pointer takes an odd one for a place in a vtable."""
    taken = set(_addresses_taken(program))
    table: list[str | None] = [None]
    for name, function in program.functions.items():
        if name in taken and function.linkage != "extern_weak":
            table += (None, name)
    return tuple(table), {name: at for at, name in enumerate(table) if name is not None}


def _addresses_taken(program: Module) -> Iterator[str]:
    for variable in program.variables.values():
        yield from (each.symbol for each in variable.relocations)
    for function in program.functions.values():
        for block in function.blocks:
            for found in block.instructions:
                for operand in found.operands[found.opcode == "call" :]:
                    if isinstance(operand, Global):
                        yield operand.name
