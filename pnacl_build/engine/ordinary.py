"""Puts lowered functions together with the rest of a module of ordinary IR."""

from collections.abc import Mapping
from copy import copy

from pnacl_build.abi.writing.module_writer import Addition
from pnacl_build.ir import promises
from pnacl_build.ir.constants import Aggregate, constant, member
from pnacl_build.ir.module import Module
from pnacl_build.ir.symbols import Variable
from pnacl_build.ir.text import GLOBAL
from pnacl_build.ir.types import I32, PTR, array, struct
from pnacl_build.ir.values import Value
from pnacl_build.ir.writer import write_module
from pnacl_build.plugins.records import Pipeline


def write_ordinary(
    module: Module, pipeline: Pipeline, bodies: Mapping[str, str], additions: Mapping[str, Addition]
) -> str:
    added = [addition.text for addition in additions.values()]
    module = copy(module)  # the cache has yet to record what the functions saw
    called = set(GLOBAL.findall("".join([*bodies.values(), *added])))
    module.symbols = {
        ref: symbol
        for ref, symbol in module.symbols.items()
        if symbol.defined or ref in called or not (pipeline.passes and ref.startswith("@llvm."))
    }
    if pipeline.providers:
        promises.drop_from_module(module)
    entries: dict[str, list[Value]] = {}
    for ref, addition in additions.items():
        if addition.kept:
            entries.setdefault("@llvm.used", []).append(Value(PTR, ref))
        if addition.table:
            fields = [constant(I32, addition.priority), Value(PTR, ref), constant(PTR, 0)]
            entries.setdefault(addition.table, []).append(
                Aggregate(struct((I32, PTR, PTR)), fields)
            )
    for table, items in entries.items():
        _append(module, table, items)
    return write_module(module, bodies, added)


def _append(module: Module, table: str, items: list[Value]) -> None:
    old = module.symbols.get(table)
    if isinstance(old, Variable) and (value := old.initializer):
        items[:0] = filter(None, (member(value, index) for index in range(value.type.count)))
    whole = Aggregate(array(len(items), items[0].type), items)
    after = ', section "llvm.metadata"' * (table == "@llvm.used")
    module.symbols[table] = Variable(table, whole.type, "appending global ", lambda: whole, after)
