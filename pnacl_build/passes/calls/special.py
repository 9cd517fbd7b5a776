"""Calls that are not what they seem: empty assembly, `setjmp`, and mismatched signatures."""

import re
from hashlib import blake2b

from pnacl_build.abi import convention
from pnacl_build.abi.addresses import function_behind
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.form import function_type
from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.requests import request
from pnacl_build.ir.building.rewrite import REMOVED, rewrite
from pnacl_build.ir.constants import constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.symbols import Alias, FunctionSymbol, OtherSignature, Symbol
from pnacl_build.ir.text import global_ref
from pnacl_build.ir.types import I32, VOID
from pnacl_build.ir.values import Instruction, Value
from pnacl_build.passes.calls import assembly
from pnacl_build.passes.calls.mismatches import adapted, coerced

_SETJMP = ("@setjmp", "@_setjmp")
_LONGJMP = ("@longjmp", "@_longjmp", "@siglongjmp", "@__longjmp_chk")
_SIGSETJMP = ("@sigsetjmp", "@__sigsetjmp")
_RETURNS_TWICE = ("@vfork", "@getcontext", "@savectx")
_SPECIAL = frozenset((*_SETJMP, *_SIGSETJMP, *_LONGJMP, *_RETURNS_TWICE))


def run(function: Function) -> None:
    rewrite(function, {"call": _lower}, _is_special)


def _is_special(call: Instruction) -> bool:
    callee, how = call.operands[0], call.call
    if how.bundles:
        return True
    if isinstance(callee, FunctionSymbol):
        return callee.ref in _SPECIAL or callee.signature.shape is not how.signature.shape
    return callee.ref.startswith("asm ") or isinstance(callee, Alias)


def _lower(b: Builder, call: Instruction) -> Value | None:
    callee, signature = call.operands[0], call.call.signature
    if set(re.findall(r'"(.*?)"\(', call.call.bundles)) - {"kcfi"}:
        raise b.refuse("operand bundles have no stable form")
    del call.operands[1 + len(signature.parameters) :]
    if callee.ref.startswith("asm "):
        return assembly.lower(b, call)
    if not isinstance(callee, Symbol):
        return None
    if callee.ref in _SPECIAL and callee.is_imported:
        return _jump(b, call)
    actual = function_behind(b.function.module, callee)
    if actual is None or actual.signature.shape is signature.shape:
        return None
    if isinstance(b.function.module, StableModule):  # whose functions have the convention already
        lowered = convention.lowered(signature, b.goal.target)
        if function_type(lowered) == function_type(actual.signature):
            return None
    if call.call.tail == "musttail ":
        raise b.refuse("this tail call disagrees with its callee's signature; correct the call")
    if callee.is_imported or callee.is_interposable:  # only the linker will know the real signature
        digest = blake2b(signature.essential.text.encode(), digest_size=4).hexdigest()
        ref = global_ref(f"{callee.name}$as${digest}")
        call.operands[0] = request(b.function, OtherSignature(ref, signature.essential, callee))
        return None
    return adapted(b, callee, call.operands[1:], signature, actual.signature.padded)


def _jump(b: Builder, call: Instruction) -> Value:
    callee, *arguments = call.operands
    if callee.ref in _SIGSETJMP and len(arguments) == 2:
        # WebAssembly has no signals, and so no mask of them to save.
        saves_mask = arguments.pop().number != 0
        if saves_mask and not is_wasm32(b.function.module.triple):
            raise b.refuse("the stable form cannot save the signal mask; pass 0 to sigsetjmp")
    if callee.ref in (*_SETJMP, *_SIGSETJMP) and len(arguments) == 1:
        return coerced(b, b.intrinsic("llvm.nacl.setjmp", I32, arguments, ()), call.type) or REMOVED
    if callee.ref in _LONGJMP and len(arguments) == 2:
        b.intrinsic("llvm.nacl.longjmp", VOID, arguments, ())
        return constant(call.type, 0)
    raise b.refuse(f"{callee.ref[1:]} returns twice, which only setjmp may do in the stable form")
