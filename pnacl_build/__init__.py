"""Lower LLVM IR to a small, stable subset of the PNaCl ABI.

Each name is imported on first use: SCons, the command and every worker all start here.
"""

import re
import sys
import time
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

# The one list of public names. Type checkers follow it, and `__getattr__` reads it.
if TYPE_CHECKING:
    from pnacl_build.api import check as check
    from pnacl_build.api import inspect as inspect
    from pnacl_build.api import link_modules as link_modules
    from pnacl_build.api import make_library as make_library
    from pnacl_build.api import simplify as simplify
    from pnacl_build.api import translate as translate
    from pnacl_build.authoring import at_entry as at_entry
    from pnacl_build.authoring import at_start as at_start
    from pnacl_build.authoring import byte_array as byte_array
    from pnacl_build.authoring import callee_name as callee_name
    from pnacl_build.authoring import constant_array as constant_array
    from pnacl_build.authoring import constant_struct as constant_struct
    from pnacl_build.backend.load import load as load
    from pnacl_build.ir.building.builder import Builder as Builder
    from pnacl_build.ir.building.rewrite import REMOVED as REMOVED
    from pnacl_build.ir.building.rewrite import rewrite as rewrite
    from pnacl_build.ir.constants import constant as constant
    from pnacl_build.ir.function import Function as Function
    from pnacl_build.ir.module import Module as Module
    from pnacl_build.ir.positions import Position as Position
    from pnacl_build.ir.types import DOUBLE as DOUBLE
    from pnacl_build.ir.types import FLOAT as FLOAT
    from pnacl_build.ir.types import I1 as I1
    from pnacl_build.ir.types import I8 as I8
    from pnacl_build.ir.types import I16 as I16
    from pnacl_build.ir.types import I32 as I32
    from pnacl_build.ir.types import I64 as I64
    from pnacl_build.ir.types import PTR as PTR
    from pnacl_build.ir.types import VOID as VOID
    from pnacl_build.ir.types import Type as Type
    from pnacl_build.ir.types import array as array
    from pnacl_build.ir.types import integer as integer
    from pnacl_build.ir.values import Block as Block
    from pnacl_build.ir.values import Instruction as Instruction
    from pnacl_build.ir.values import Value as Value
    from pnacl_build.passes.splitting import Splitter as Splitter
    from pnacl_build.plugins.hooks import Profile as Profile
    from pnacl_build.plugins.hooks import Settings as Settings
    from pnacl_build.plugins.hooks import hookimpl as hookimpl
    from pnacl_build.plugins.options import Option as Option
    from pnacl_build.plugins.records import FunctionPass as FunctionPass
    from pnacl_build.plugins.records import Intrinsic as Intrinsic
    from pnacl_build.plugins.records import ModulePass as ModulePass
    from pnacl_build.plugins.records import Rule as Rule
    from pnacl_build.scons.tool import exists as exists
    from pnacl_build.scons.tool import generate as generate
    from pnacl_build.support.errors import PNaClError as PNaClError

_IMPORTED_AT = time.time()  # no plugin was imported before this

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    _LISTED = re.findall(r"from (\S+) import (\w+) as", __loader__.get_data(__file__).decode())
    _HOMES = {name: home for home, name in _LISTED}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return __all__

    class _Tool(ModuleType):
        """SCons calls a tool that is not a name, so this makes `tools=[pnacl_build]` work."""

        def __call__(self, env):
            self.generate(env)

    sys.modules[__name__].__class__ = _Tool
