"""No IR optimiser runs before the code generator, but that folds poison too.

So each operation that LLVM leaves undefined is given the result that WebAssembly gives it:

    %y = shl i8 %x, %n   ->  %m = and i8 %n, 7
                             %y = shl i8 %x, %m
"""

from pnacl_build.abi.stable_bodies import may_be_undefined
from pnacl_build.abi.stable_module import StableModule
from pnacl_build.ir.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.rewrite import Rule, rewrite
from pnacl_build.ir.values import Instruction, Value


def run(program: StableModule) -> None:
    for symbol in filter(may_be_undefined, program.definitions()):
        rewrite(program.open(symbol), _RULES)


def _shift(b: Builder, found: Instruction) -> None:
    found.operands[1] = b.and_(found.operands[1], found.type.bits - 1)


def _division(b: Builder, found: Instruction) -> Value | None:
    if found.operands[1].number != 0:
        return None
    b.trap()
    return constant(found.type, 0)


def _conversion(b: Builder, found: Instruction) -> Value:
    return b.intrinsic(f"llvm.{found.op}.sat", found.type, found.operands)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), _division),
    **dict.fromkeys(("fptosi", "fptoui"), _conversion),
}
