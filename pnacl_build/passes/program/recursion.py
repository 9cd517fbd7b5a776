"""Refuses a program's own library routine that ends in the operation which lowers to a call of it.

    double sin(double x) { return helper(x); }
    double helper(double x) { return __builtin_sin(x); }

Its author counted on an instruction. Here it would call itself until the stack is full.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from functools import cache
from typing import TypeVar

from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.text import readable
from pnacl_build.ir.values import Block
from pnacl_build.support.errors import PNaClError

Node = TypeVar("Node")

# These have no reason to reach themselves on any path.
_NEVER_RECURSIVE = re.compile(
    r"@__(?:atomic_(?:load|store|exchange|compare_exchange)|extendhfsf2|trunc[sdt]fhf2)"
)
# These have: a sine may call a cosine for some arguments, and that a sine.
_MAY_BE_RECURSIVE = re.compile(
    r"@(?:(?:a?(?:sin|cos|tan)h?|atan2|pow|(?:exp|log)(?:2|10)?|sqrt|fma|fmod|ldexp|frexp|modf)"
    r"(?:f|l|f128)?|__[a-z]+[sdt]f[23])"
)


def run(program: StableModule) -> None:
    functions = {symbol.ref: symbol for symbol in program.definitions()}

    @cache
    def callees(ref: str) -> list[str]:
        called = (use[:-1] for use in program.uses(functions[ref]) if use.endswith("("))
        return [callee for callee in called if callee in functions]

    for ref, symbol in functions.items():
        is_never = _NEVER_RECURSIVE.fullmatch(ref)
        if symbol.is_local or not (is_never or _MAY_BE_RECURSIVE.fullmatch(ref)):
            continue
        callers = defaultdict(list)
        for caller in _reached([ref], callees):
            for callee in callees(caller):
                callers[callee].append(functions[caller])
        if callers[ref] and (is_never or _always_recurses(program, ref, callers.__getitem__)):
            raise PNaClError(
                f"{readable(ref)} calls itself through {readable(callers[ref][0].ref)}, and would "
                "not return: the builtin or the operation that it stands for is lowered to a call "
                "of it. Leave it to the library, or give it another name"
            )


def _reached(start: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    found = list(start)
    seen = set(found)
    for node in found:
        new = [each for each in dict.fromkeys(successors(node)) if each not in seen]
        seen.update(new)
        found += new
    return found


def _always_recurses(
    program: StableModule, ref: str, callers: Callable[[str], list[FunctionSymbol]]
) -> bool:
    certain, pending = {ref}, [ref]  # the functions that cannot return without calling it
    read = cache(program.read)
    for callee in pending:
        for caller in callers(callee):
            if (caller.ref == ref or caller.ref not in certain) and _must_call(
                read(caller), certain
            ):
                if caller.ref == ref:
                    return True
                certain.add(caller.ref)
                pending.append(caller.ref)
    return False


def _must_call(function: Function, refs: Container[str]) -> bool:
    def calls(block: Block) -> bool:
        return any(i.op == "call" and i.operands[0].ref in refs for i in block.instructions)

    def onward(block: Block) -> Iterable[Block]:
        return () if calls(block) else block.instructions[-1].blocks

    reached = _reached(function.blocks[:1], onward)
    return all(block.instructions[-1].op != "ret" or calls(block) for block in reached)
