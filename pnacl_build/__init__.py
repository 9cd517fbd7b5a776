"""Lower LLVM IR to a small, stable subset of the PNaCl ABI.

Each name is imported on first use: SCons, the command and every worker all start here.
"""

import time
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pnacl_build.api import check, inspect, link_modules, make_library, simplify, translate
    from pnacl_build.authoring import at_entry, byte_array, callee_name
    from pnacl_build.backend.load import load
    from pnacl_build.ir.builder import Builder
    from pnacl_build.ir.constants import constant
    from pnacl_build.ir.function import Function
    from pnacl_build.ir.module import Module
    from pnacl_build.ir.rewrite import REMOVED, rewrite
    from pnacl_build.ir.types import DOUBLE, FLOAT, I1, I8, I16, I32, I64, PTR, VOID, Type, integer
    from pnacl_build.ir.values import Block, Instruction, Value
    from pnacl_build.passes.splitting import Splitter
    from pnacl_build.plugins.hooks import Profile, Settings, hookimpl
    from pnacl_build.plugins.options import Option
    from pnacl_build.plugins.records import FunctionPass, Intrinsic, ModulePass, Rule
    from pnacl_build.scons.tool import exists, generate
    from pnacl_build.support.errors import PNaClError

_IMPORTED_AT = time.time()  # no plugin was imported before this
_HOMES = {
    "api": ("check", "inspect", "link_modules", "make_library", "simplify", "translate"),
    "authoring": ("at_entry", "byte_array", "callee_name"),
    "support.errors": ("PNaClError",),
    "ir.builder": ("Builder",),
    "ir.constants": ("constant",),
    "ir.function": ("Function",),
    "ir.module": ("Module",),
    "ir.rewrite": ("REMOVED", "rewrite"),
    "ir.types": (
        "DOUBLE",
        "FLOAT",
        "I1",
        "I8",
        "I16",
        "I32",
        "I64",
        "PTR",
        "VOID",
        "Type",
        "integer",
    ),
    "ir.values": ("Block", "Instruction", "Value"),
    "backend.load": ("load",),
    "passes.splitting": ("Splitter",),
    "plugins.hooks": ("Profile", "Settings", "hookimpl"),
    "plugins.options": ("Option",),
    "plugins.records": ("FunctionPass", "Intrinsic", "ModulePass", "Rule"),
    "scons.tool": ("exists", "generate"),
}

__all__ = [
    "DOUBLE",
    "FLOAT",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "PTR",
    "REMOVED",
    "VOID",
    "Block",
    "Builder",
    "Function",
    "FunctionPass",
    "Instruction",
    "Intrinsic",
    "Module",
    "ModulePass",
    "Option",
    "PNaClError",
    "Profile",
    "Rule",
    "Settings",
    "Splitter",
    "Type",
    "Value",
    "at_entry",
    "byte_array",
    "callee_name",
    "check",
    "constant",
    "exists",
    "generate",
    "hookimpl",
    "inspect",
    "integer",
    "link_modules",
    "load",
    "make_library",
    "rewrite",
    "simplify",
    "translate",
]

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
