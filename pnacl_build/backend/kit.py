"""Adds to a loaded module whichever of the optional forms were asked for."""

from dataclasses import replace
from types import MappingProxyType
from typing import TypedDict

from pnacl_build.backend.image import memory_image
from pnacl_build.backend.structure import structure as structured
from pnacl_build.backend.variables import flatten
from pnacl_build.engine.batches import undisturbed
from pnacl_build.link.model import Function, Module
from pnacl_build.support.errors import PNaClError

DEPTHS = range(3, 201)  # a dispatcher needs three levels, and readers of deep trees recurse


class Forms(TypedDict, total=False):
    variables: bool  # fill in `Function.flat`
    structure: bool  # fill in `Function.structured`
    max_depth: int  # of that tree
    image: int | None  # fill in `Module.image`, from this base address


def equip(
    module: Module,
    *,
    variables: bool = False,
    structure: bool = False,
    max_depth: int = 100,
    image: int | None = None,
) -> Module:
    if max_depth not in DEPTHS:
        raise PNaClError(f"the depth must be from {DEPTHS[0]} to {DEPTHS[-1]}, not {max_depth}")
    use_switch = "switch" not in module.without

    def equipped(function: Function) -> Function:
        if not function.blocks:
            return function
        try:
            flat = flatten(function)
            tree = structured(flat, max_depth, use_switch) if structure else None
        except LookupError:  # a use that its definition does not reach, which only LLVM checks
            message = f"in @{function.name}: invalid IR; `pnacl-build check` gives the line"
            raise PNaClError(message) from None
        return replace(function, flat=flat if variables else None, structured=tree)

    if image is not None:
        module = replace(module, image=memory_image(module, image))
    if variables or structure:
        with undisturbed():
            functions = {name: equipped(found) for name, found in module.functions.items()}
        module = replace(module, functions=MappingProxyType(functions))
    return module
