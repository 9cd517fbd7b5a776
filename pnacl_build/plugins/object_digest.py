"""A digest of a plugin that is an object: its code, and the data and code that it refers to.

The object may be defined in an SConstruct, whose other lines must not count.
"""

import re
import sys
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from pnacl_build.plugins.module_digest import changed_constants, may_be_a_plugins, module_digest

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__"}


def object_digest(plugin: object) -> str:
    walk = _Walk()
    text = walk.describe(plugin)
    # Of a construction environment, only the variables that the code could be naming count.
    words = sorted({word for string in walk.strings for word in re.findall(r"\w+", string)})
    read = [[(word, table[word]) for word in words if word in table] for table in walk.tables]
    return sha256(ascii((text, _Walk().describe(read))).encode()).hexdigest()


class _Walk:
    def __init__(self) -> None:
        self.strings: set[str] = set()
        self.tables: list[Any] = []
        self._open: set[int] = set()
        self._done: dict[int, tuple[object, str]] = {}

    def describe(self, value: object) -> str:
        if isinstance(value, str):
            self.strings.add(value)
        if isinstance(value, str | bytes | int | float | None):
            return ascii(value)
        if id(value) in self._open:
            return "..."
        if id(value) not in self._done:
            self._open.add(id(value))
            parts = [self.describe(part) for part in self._parts(value)]
            text = repr(sorted(parts) if isinstance(value, set | frozenset) else parts)
            self._done[id(value)] = value, sha256(text.encode()).hexdigest()
            self._open.remove(id(value))
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> Iterator[object]:
        yield type(value).__name__
        match value:
            case list() | tuple() | set() | frozenset():
                yield from value
            case dict():
                yield from value.items()
            case ModuleType():
                yield value.__name__
                if may_be_a_plugins(value.__name__) and getattr(value, "__file__", None):
                    yield from (module_digest(value), changed_constants(value))
                elif may_be_a_plugins(value.__name__):
                    yield {k: v for k, v in vars(value).items() if not k.startswith("__")}
            case MethodType():
                yield from (value.__func__, value.__self__)
            case staticmethod() | classmethod():
                yield value.__func__
            case property():
                yield value.fget
            case partial():
                yield from (value.func, value.args, value.keywords)
            case CodeType():
                yield from (value.co_code, value.co_exceptiontable, value.co_consts, value.co_names)
            case FunctionType():
                yield from _function_parts(value)
            case type():
                yield value.__qualname__
                if home := _home(value):
                    yield home
                elif _is_users(value):
                    yield value.__bases__
                    yield {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
            case _ if hasattr(value, "Dictionary"):
                self.tables.append(value)
            case _ if hasattr(value, "__wrapped__"):
                yield value.__wrapped__
            case _ if _is_users(type(value)) or type(value).__module__.startswith(_RECORDS):
                yield from (type(value), object.__getstate__(value))
            case re.Pattern():
                yield from (value.pattern, value.flags)
            case _:
                yield _ADDRESS.sub("", str(value))


_RECORDS = ("pnacl_build.plugins.", "types")


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield from (function.__qualname__, function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            yield None
    home = sys.modules.get(function.__globals__.get("__name__", ""))
    if home and home.__spec__ and getattr(home, "__file__", 0) == function.__code__.co_filename:
        yield home
    else:
        yield function.__code__
        used = sorted(set(_names(function.__code__)) & function.__globals__.keys())
        yield {name: function.__globals__[name] for name in used if name != "__file__"}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _home(kind: type) -> ModuleType | None:
    """The imported module whose source defines the class. An SConstruct's claim SCons.Script."""
    module = sys.modules.get(kind.__module__)
    imported = module and module.__spec__ and getattr(module, kind.__qualname__, None) is kind
    return module if imported else None


def _is_users(kind: type) -> bool:
    if kind.__module__ in ("SCons.Script", "__main__") and not _home(kind):
        return True
    return may_be_a_plugins(kind.__module__)
