"""Attributes that say what code does. A plugin's pass may make any of them false.

That holds for callers of what it changed too, and for functions that another module defines, so
they go everywhere. LLVM's optimiser finds again those that are still true.
"""

import re
from copy import copy
from functools import cache

from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Parameter, Signature, parameter
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.values import Call

_PROMISE = re.compile(
    r" (?:memory|no(?:free|sync|unwind|recurse|callback|createundeforpoison)|willreturn"
    r"|mustprogress|speculatable|allockind"
    r"|read(?:none|only)|writeonly|captures|initializes|dead_on_\w+|noalias"
    r"|returned|range|no(?:nnull|undef|fpclass)|dereferenceable\w*)"
    r"(?:\((?:[^()]|\([^()]*\))*\))?(?!\S)"
)
_ON_A_CALL = re.compile(r", !(?:range|callees|alias\.scope|noalias) !\d+")
_GROUP = re.compile(r"^(attributes #\d+ = \{)(.*) \}$", re.MULTILINE)


def drop_from_module(module: Module) -> None:
    def group(found: re.Match[str]) -> str:
        kept = _PROMISE.sub("", found[2]) or ' "pnacl-edited"'  # a group cannot be empty
        return f"{found[1]}{kept} }}"

    module.tail = _GROUP.sub(group, module.tail)
    for ref, symbol in module.symbols.items():
        if isinstance(symbol, FunctionSymbol) and not ref.startswith("@llvm."):
            bare = module.symbols[ref] = copy(symbol)
            bare.signature = _bare_signature(symbol.signature)


def drop_from_function(function: Function) -> None:
    function.signature = _bare_signature(function.signature)
    for found in function.instructions():
        if isinstance(call := found.detail, Call) and not call.intrinsic:
            found.detail = call._replace(signature=_bare_signature(call.signature))
            found.metadata = _ON_A_CALL.sub("", found.metadata)


@cache
def _bare_signature(signature: Signature) -> Signature:
    return Signature.of(_bare(signature.result), map(_bare, signature.parameters), signature.fixed)


def _bare(described: Parameter) -> Parameter:
    attributes = _PROMISE.sub("", " " + described.attributes).strip()
    return parameter(described.type, attributes, described.byval)
