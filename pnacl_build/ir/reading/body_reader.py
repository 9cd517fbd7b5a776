"""Reads a function's body from plain text as LLVM prints it, by the shapes of its lines."""

import re
from collections import defaultdict
from functools import partial
from itertools import chain, filterfalse, repeat
from operator import attrgetter
from typing import Any

from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.shapes import BLANK, Irregular, Shape, Unshaped, one_line_each
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.values import TERMINATORS, Block, Instruction, Value

_AROUND_NAMES = re.compile(r"(%[^ ,\n()\]]+)")
_DEBUG_RECORD = re.compile(r"\n    #dbg_.*, !\d+\)(?=\n)")
_unfilled = object.__new__


def read_function(module: Module, symbol: FunctionSymbol, debug_records: bool = True) -> Function:
    body = symbol.body
    if "#dbg_" in body:
        body = body.replace("\n    #", "\n  #") if debug_records else _DEBUG_RECORD.sub("", body)
    body = one_line_each(body)
    if body.startswith("\n "):
        body = f"\n{sum(ref[1].isdigit() for ref in symbol.parameter_refs)}:{body}"
    try:
        shapes, names = _by_shape(module, body)
    except Unshaped:
        shapes, names = _line_by_line(module, body)
    function = Function(module, symbol)
    _fill(function, shapes, names)
    for item in set(chain.from_iterable(map(attrgetter("stock"), set(shapes)))):
        if isinstance(item, str):
            function.ops.add(item)
        else:
            function.types.add(item)
    function.types.update([value.type for value in function.parameters])
    return function


def _by_shape(module: Module, body: str) -> tuple[list[Shape], list[str]]:
    """The shape of each line, and all the local names in order. Names of types stay in place."""
    pieces, types = _AROUND_NAMES.split(body), module.shapes.type_names
    names = pieces[1::2]
    if types.keys().isdisjoint(names):
        blanked = BLANK.join(pieces[::2])
    else:
        pieces[1::2] = map(types.get, names, repeat(BLANK))
        blanked, names = "".join(pieces), list(filterfalse(types.__contains__, names))
    return list(map(module.shapes.__getitem__, filter(None, blanked.split("\n")))), names


def _line_by_line(module: Module, body: str) -> tuple[list[Shape], list[str]]:
    """For a body in which a value has a type's name, or a constant names a block."""
    lines = [module.shapes.of_whole_line(line) for line in body.split("\n") if line]
    return [shape for shape, _ in lines], [name for _, names in lines for name in names]


def _fill(function: Function, shapes: list[Shape], names: list[str]) -> None:
    """An instruction is made when it is first named, so a use may precede its definition."""
    symbol = function.symbol
    known: defaultdict[str, Value] = defaultdict(partial(_unfilled, Instruction))
    for ref, described in zip(symbol.parameter_refs, symbol.signature.parameters, strict=True):
        known[ref] = Value(described.type, ref)
    function.parameters = list(known.values())
    labels = list(filter(None, map(attrgetter("label"), shapes)))
    function.blocks = list(map(Block, labels))
    known.update(zip(labels, function.blocks, strict=True))
    values: list[Any] = list(map(known.__getitem__, names))
    blocks = iter(function.blocks)
    first = results = ends = 0
    for shape in shapes:
        if shape.label:
            out = next(blocks).instructions
            continue
        model = shape.model
        if model.ref:
            found = values[first]
            found.ref = names[first]
            results += 1
        else:
            found = _unfilled(Instruction)
            found.ref = ""
        found.op = model.op
        found.type = model.type
        found.detail = model.detail
        found.flags = model.flags
        found.metadata = shape.metadata
        found.operands = operands = model.operands.copy()
        for place, name in shape.slots:
            operands[place] = values[first + name]
        if shape.targets:
            found.blocks = targets = []
            for name in shape.targets:
                targets.append(values[first + name])
        else:
            found.blocks = ()
        if model.op in TERMINATORS:
            ends += 1
        out.append(found)
        first += shape.names
    function.names = set(known)
    # LLVM also takes one name in two spellings, and a block without a label.
    if len(function.parameters) + len(labels) + results != len(known) or ends != len(labels):
        raise Irregular
