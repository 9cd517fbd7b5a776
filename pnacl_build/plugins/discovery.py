"""Finding plugins and importing them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from hashlib import sha256
from importlib import import_module, invalidate_caches
from types import ModuleType
from typing import NamedTuple

from pnacl_build.plugins.faults import described
from pnacl_build.plugins.options import PROJECT, Options
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import read_input


@dataclass(frozen=True, order=True)
class Source:
    """How any process can load a plugin. Not a tuple, which SCons would flatten."""

    name: str
    module: str  # a module's name, or the absolute path of a file
    attribute: str = ""
    root: str | None = None  # a directory to import from, ahead of sys.path


class Plugin(NamedTuple):
    name: str
    hooks: object
    source: Source | None = None  # None: it exists in this process only
    module: ModuleType | None = None  # the one that `source` names


def load_plugins(options: Options) -> list[Plugin]:
    """The installed plugins and those that `options` names, each once, in order of name."""
    loaded: dict[object, Plugin] = {}
    for given in (*(installed() if options.autoload else ()), *options.plugins):
        wanted = locate(given) if isinstance(given, str) else given
        name = wanted.name if isinstance(wanted, Source) else _name_of(wanted)
        if name not in options.block_plugins:
            plugin = _load(wanted) if isinstance(wanted, Source) else _adopt(name, wanted)
            file = getattr(plugin.hooks, "__file__", None)
            loaded[os.path.realpath(file) if file else id(plugin.hooks)] = plugin
    return sorted(loaded.values(), key=lambda plugin: plugin.name)


def may_have_plugins(options: Options) -> bool:
    """Known without importing pluggy."""
    return bool(options.plugins or options.settings or (options.autoload and installed()))


def locate(given: str, directories: Sequence[str] = (os.curdir,)) -> Source:
    """A file, an installed plugin's name, or `module[:attribute]`; `directories` are searched."""
    if given.endswith(".py") or os.path.dirname(given):
        paths = [os.path.abspath(os.path.join(directory, given)) for directory in directories]
        path = next(filter(os.path.exists, paths), paths[0])
        root, name = os.path.split(path)
        if os.path.isdir(path):
            return Source(name, name, root=root)
        return Source(name.removesuffix(".py"), path, root=root)
    for source in installed():
        if source.name == given:
            return source
    module, _, attribute = given.partition(":")
    for directory in directories:
        top = os.path.join(directory, module.partition(".")[0])
        if os.path.isfile(f"{top}.py") or os.path.isfile(os.path.join(top, "__init__.py")):
            return Source(given, module, attribute, os.path.abspath(directory))
    return Source(given, module, attribute)


def installed() -> list[Source]:
    """The entry points of this package's group."""
    if not any(map(_may_declare_plugins, sys.path)):
        return []  # importing importlib.metadata would cost more than the rest of start-up
    from importlib.metadata import entry_points

    found = entry_points(group=PROJECT)
    return sorted({Source(point.name, point.module, point.attr or "") for point in found})


@cache
def _may_declare_plugins(directory: str) -> bool:
    if not os.path.isdir(directory or os.curdir):
        return os.path.exists(directory)  # a zip file
    for name in os.listdir(directory or os.curdir):
        listing = os.path.join(directory, name, "entry_points.txt")
        is_metadata = name.lower().endswith(("dist-info", "egg-info")) and os.path.isfile(listing)
        if is_metadata and f"[{PROJECT}]".encode() in read_input(listing):
            return True
    return False


@contextmanager
def blamed(plugin: str, doing: str) -> Iterator[None]:
    """Turns whatever a plugin's code raises into a message that names the plugin."""
    try:
        yield
    except PNaClError as error:
        raise PNaClError(f"plugin {plugin!r} failed {doing}: {error}") from None
    except (Exception, SystemExit) as error:
        raise PNaClError(f"plugin {plugin!r} failed {doing}: {described(error)}") from None


def _name_of(hooks: object) -> str:
    return str(getattr(hooks, "__name__", type(hooks).__name__))


def _adopt(name: str, hooks: object) -> Plugin:
    """A plugin given as an object. Workers can load only a module that is as it was imported."""
    if isinstance(hooks, ModuleType) and hooks.__spec__ and hooks.__spec__.has_location:
        from pnacl_build.plugins.module_digest import changed_constants, import_root

        if not changed_constants(hooks):
            root = import_root(hooks)
            if sys.modules.get(name) is hooks and root:
                return Plugin(name, hooks, Source(name, name, root=root), hooks)
    with blamed(name, "to load"):
        return Plugin(name, _instance(hooks))


def _load(source: Source) -> Plugin:
    with blamed(source.name, "to load"), _importing_from(source.root):
        if os.path.isabs(source.module):
            module = _run_file(source.module, read_input(source.module))
        else:
            module = import_module(source.module)
        hooks = reduce(getattr, filter(None, source.attribute.split(".")), module)
        return Plugin(source.name, _instance(hooks), source, module)


def _instance(hooks: object) -> object:
    return hooks() if isinstance(hooks, type) else hooks


@contextmanager
def _importing_from(root: str | None) -> Iterator[None]:
    # Bytecode is checked by size and whole seconds, so a quick edit would go unseen.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    if root:
        invalidate_caches()
        sys.path.insert(0, root)
    try:
        yield
    finally:
        sys.dont_write_bytecode = previous
        if root:
            sys.path.remove(root)
            keep_importable(root)


def keep_importable(root: str) -> None:
    """A pass may import a module beside it only when it runs."""
    if root not in sys.path:
        sys.path.append(root)


@cache
def _run_file(path: str, code: bytes) -> ModuleType:
    """Files with one name in different folders, and versions of one file, are separate modules."""
    module = ModuleType(f"pnacl_plugin_{sha256(os.fsencode(path) + code).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module
