"""A digest of a plugin's source and of the modules that it imports, with no path in it."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import cache_from_source, find_spec, resolve_name
from pkgutil import iter_modules
from types import CodeType, FunctionType, ModuleType

from pnacl_build import _IMPORTED_AT
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.files import python_files, read_input

_NOT_A_PLUGINS = {*sys.stdlib_module_names, "pnacl_build", "SCons", "pluggy", "llvmlite"}
_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("purelib", "platlib"))
_IMPORTERS = ("import_module", "__import__")
_first_seen: dict[str, tuple[ModuleSpec, str]] = {}  # each imported module's digest


def may_be_a_plugins(module_name: str) -> bool:
    return module_name.partition(".")[0] not in _NOT_A_PLUGINS


def import_root(module: ModuleType) -> str | None:
    """The directory from which `module` is found by its name."""
    path = (module.__file__ or "").removesuffix(".py").removesuffix(os.sep + "__init__")
    tail = os.sep + module.__name__.replace(".", os.sep)
    return os.path.abspath(path.removesuffix(tail)) if path.endswith(tail) else None


def module_digest(module: ModuleType) -> str:
    """Imports are read from the source, so that one inside a function counts before it runs.

    Another installed package counts whole, and the packages that it imports do not.
    """
    if not (path := getattr(module, "__file__", None)):
        return ""
    root = import_root(module) or os.path.dirname(path)
    own_package = module.__name__.partition(".")[0]
    digests = {"": _loaded_digest(module.__name__, path)}
    waiting = [module.__package__ or "", *_imports(path, module.__package__)]
    while waiting:
        name = waiting.pop()
        if name in digests or not may_be_a_plugins(name):
            continue
        waiting.append(name.rpartition(".")[0])
        spec = _find(name, root)
        if not (spec and spec.has_location and spec.origin):
            continue
        digests[name] = _loaded_digest(name, spec.origin)
        is_foreign = name.partition(".")[0] != own_package and spec.origin.startswith(_INSTALLED)
        if not (is_foreign and spec.parent):
            waiting += _imports(spec.origin, spec.parent)
        elif "." not in name:
            digests[name] += _package_digest(os.path.dirname(spec.origin))
    return sha256(repr(sorted(digests.items())).encode()).hexdigest()


def changed_constants(module: ModuleType) -> dict[str, object]:
    """Globals that the source sets to a literal, and that now have another value."""
    changed = {}
    for statement in _parse(module.__file__ or "").body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                with suppress(ValueError, TypeError):
                    if ast.literal_eval(value) != vars(module).get(name):
                        changed[name] = vars(module).get(name)
    return changed


def _loaded_digest(name: str, path: str) -> str:
    """A file's digest must stand for the code that runs, or results are cached under another's."""
    digest, module = _file_digest(path), sys.modules.get(name)
    spec = getattr(module, "__spec__", None)
    if module and spec and spec.origin == path:
        if _first_seen.get(name, (None,))[0] is not spec:  # a reload makes a new one
            _first_seen[name] = (spec, digest if _matches_its_source(module, spec) else "")
        if _first_seen[name][1] != digest:
            raise PNaClError(f"{path} changed after it was imported; reload it, or start again")
    return digest


def _matches_its_source(module: ModuleType, spec: ModuleSpec) -> bool:
    """As far as its functions and methods show."""
    if type(spec.loader) is not SourceFileLoader:  # another, such as pytest's, may rewrite them
        return True
    path = spec.loader.path
    if os.path.getmtime(path) < _IMPORTED_AT:
        return True
    written = [compile(_parse(path), path, "exec", dont_inherit=True)]
    for code in written:
        written += [item for item in code.co_consts if isinstance(item, CodeType)]
    scopes = [module, *(item for item in vars(module).values() if isinstance(item, type))]
    members = (item for scope in scopes for item in vars(scope).values())
    loaded = {item.__code__ for item in members if isinstance(item, FunctionType)}
    return all(code.co_filename != path for code in loaded.difference(written))


@cache
def _package_digest(folder: str) -> str:
    return "".join(map(_file_digest, python_files(folder)))


def _file_digest(path: str) -> str:
    # Python would trust bytecode from before an edit that kept the size and the second.
    with suppress(OSError):
        if os.path.getmtime(bytecode := cache_from_source(path)) < os.path.getmtime(path):
            os.unlink(bytecode)
    return sha256(read_input(path)).hexdigest()


def _parse(path: str) -> ast.Module:
    return _tree(read_input(path) if path.endswith(".py") else b"")


@cache
def _tree(source: bytes) -> ast.Module:
    with suppress(SyntaxError):  # importing it is what reports that
        return ast.parse(source)
    return ast.Module([], [])


def _imports(path: str, package: str | None) -> Iterator[str]:
    """Names of modules that the file may import. Some turn out not to be modules."""
    for node in ast.walk(_parse(path)):
        with suppress(ImportError):  # a relative name outside any package
            match node:
                case ast.Import(names=aliases):
                    yield from (alias.name for alias in aliases)
                case ast.ImportFrom(module=name, names=aliases, level=level):
                    base = resolve_name("." * level + (name or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in aliases)
                case ast.Call(
                    func=ast.Name(id=called) | ast.Attribute(attr=called),
                    args=[ast.Constant(value=str(name)), *_],
                ) if called in _IMPORTERS:
                    yield resolve_name(name, package)
                case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)) if (
                    called in _IMPORTERS
                ):  # the name is computed
                    yield from _neighbours(path, package)


def _neighbours(path: str, package: str | None) -> Iterator[str]:
    """The modules in the file's package, or else those beside it."""
    folder = os.path.dirname(path)
    if not package:
        if not folder.startswith(_INSTALLED):  # where its neighbours are all the other packages
            yield from (module.name for module in iter_modules([folder]))
        return
    for source in python_files(folder):
        inner = os.path.relpath(source, folder).removesuffix(".py").replace(os.sep, ".")
        yield f"{package}.{inner}".removesuffix(".__init__")


def _find(name: str, root: str) -> ModuleSpec | None:
    """Finds a module without running it or its packages."""
    if parent := name.rpartition(".")[0]:
        package = _find(parent, root)
        folders = package and package.submodule_search_locations
        return PathFinder.find_spec(name, folders) if folders else None
    beside = PathFinder.find_spec(name, [root])
    if beside and beside.origin:
        loaded = getattr(sys.modules.get(name), "__file__", None)
        if loaded and os.path.realpath(loaded) != os.path.realpath(beside.origin):
            raise PNaClError(f"it imports {beside.origin}, but {name!r} is {loaded}; rename one")
        return beside
    try:
        return find_spec(name) or beside
    except ValueError:  # loaded, but not from a file
        return None
