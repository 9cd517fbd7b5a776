"""Records what a plugin's code looks at beyond its function, so that the cache can key on that."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from pnacl_build.ir.module import Module
from pnacl_build.ir.symbols import Symbol

# In `Function.consulted`, a bare reference stands for a symbol's name and type. Before one:
DESCRIPTION, BODY = "=", "{"
EVERYTHING = "*"

_IN_EVERY_KEY = frozenset(("type", "op", "number", "computed", "__class__"))
_OF_A_MODULE = frozenset((
    "layout", "triple", "goal", "address_taken", "positions", "can_define_imports", "__class__",
))  # fmt: skip
_LEVELS = {"name": "", "ref": "", "body": BODY}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_records: list[set[str]] = []  # one thread lowers at a time


def watch(module: Module) -> None:
    watched: list[Any] = [module, *module.symbols.values()]
    for each in watched:
        each.__class__ = (_watched_module if each is module else _watched_symbol)(each.__class__)


def recorded(
    consulted: set[str],
    code: Callable[Arguments, Result],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Result:
    _records.append(consulted)
    try:
        return code(*arguments, **keywords)
    finally:
        _records.pop()


def _subclass(kind: type, look: Callable[[Any, str], object]) -> Any:
    if "__getattribute__" in vars(kind):
        return kind
    return type(kind.__name__, (kind,), {"__getattribute__": look, "__slots__": ()})


@cache
def _watched_symbol(kind: type) -> Any:
    get = object.__getattribute__

    def look(symbol: Symbol, name: str) -> object:
        if _records and name not in _IN_EVERY_KEY:
            _records[-1].add(_LEVELS.get(name, DESCRIPTION) + get(symbol, "ref"))
        return get(symbol, name)

    return _subclass(kind, look)


@cache
def _watched_module(kind: type) -> Any:
    def look(module: Module, name: str) -> object:
        if not _records:
            return object.__getattribute__(module, name)
        if name in _OF_A_MODULE:  # working one out may look at more than its result depends on
            return recorded(set(), object.__getattribute__, module, name)
        if name == "attributes":  # of groups that the function or a description has named
            return partial(recorded, set(), object.__getattribute__(module, name))
        if name == "symbols":
            return _Symbols(object.__getattribute__(module, name))
        _records[-1].add(EVERYTHING)
        return object.__getattribute__(module, name)

    return _subclass(kind, look)


class _Symbols(Mapping[str, Symbol]):
    def __init__(self, symbols: Mapping[str, Symbol]) -> None:
        self._symbols = symbols

    def __getitem__(self, ref: str) -> Symbol:
        _records[-1].add(ref)
        return self._symbols[ref]

    def __iter__(self) -> Iterator[str]:
        _records[-1].add(EVERYTHING)
        return iter(self._symbols)

    def __len__(self) -> int:
        _records[-1].add(EVERYTHING)
        return len(self._symbols)
