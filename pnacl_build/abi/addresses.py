"""Constant addresses, as a symbol plus a number."""

from collections import Counter
from typing import NamedTuple

from pnacl_build.ir.constants import BlockAddress, Expression, Float, Undefined, Zero, to_signed
from pnacl_build.ir.module import Module
from pnacl_build.ir.offsets import decompose
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Symbol
from pnacl_build.ir.values import CASTS, Value
from pnacl_build.support.errors import PNaClError


class Address(NamedTuple):
    symbol: Symbol | None  # None for a plain number
    addend: int


def block_number(module: Module, address: BlockAddress) -> int:
    """A block's address is its place, from 1, among its function's blocks that have one."""
    return module.address_taken[address.function].index(address.block) + 1


def evaluate(module: Module, value: Value, through_aliases: bool = False) -> Address:
    """A scalar constant. An alias that only the linker can resolve stays a symbol, unless asked."""

    def of(operand: Value) -> Address:
        return evaluate(module, operand, through_aliases)

    if value.number is not None:
        return Address(None, to_signed(value.number, value.type.bits))
    if isinstance(value, Alias) and (through_aliases or not needs_linker(module, value)):
        return of(value.target)
    if isinstance(value, Symbol):
        return Address(value, 0)
    if isinstance(value, Float | Zero | Undefined):
        return Address(None, value.bits if isinstance(value, Float) else 0)
    if isinstance(value, BlockAddress):
        return Address(None, block_number(module, value))
    if isinstance(value, Expression) and value.type.kind != "vector":
        first, *others = value.operands
        symbol, addend = of(first)
        if value.opcode in CASTS:
            narrowest = min(map(module.layout.bits, (first.type, value.type)))
            if not symbol or narrowest >= 32:
                return Address(symbol, addend if symbol else addend % (1 << narrowest))
        elif value.opcode == "getelementptr":
            distance, steps = decompose(module.layout, value.detail or value.type, others)
            terms = [(of(index), module.layout.size(element)) for element, index in steps]
            if not any(index.symbol for index, _ in terms):
                return Address(symbol, addend + distance + sum(i.addend * n for i, n in terms))
        else:
            other = of(others[0])
            # Only the low word of a wider integer can be relocated.
            fits = value.type.bits <= 32 or abs(addend) + abs(other.addend) < 1 << 31
            if value.opcode == "add" and not (symbol and other.symbol) and fits:
                return Address(symbol or other.symbol, addend + other.addend)
            if value.opcode == "sub" and other.symbol in (None, symbol) and fits:
                return Address(None if other.symbol else symbol, addend - other.addend)
    raise PNaClError(
        f"the constant `{value.ref[:200]}` is not one symbol plus a number, which is all that "
        "stable data can hold beside the 32-bit distance between two symbols; compute it when the "
        "program runs"
    )


def evaluate_word(module: Module, value: Value) -> tuple[Address, Symbol | None]:
    """A constant in data, and the symbol whose address is taken from it if it is a distance."""
    if module.layout.bits(value.type) == 32 and isinstance(value, Expression):
        signs, addend = _sum(module, value)
        ends = {sign: symbol for symbol, sign in signs.items() if sign}
        if ends.keys() == {1, -1} and sum(map(abs, signs.values())) == 2:
            return Address(ends[1], addend), ends[-1]
    return evaluate(module, value), None


def _sum(module: Module, value: Value) -> tuple[Counter[Symbol], int]:
    """The low 32 bits, as how many times each address counts and a number."""
    if isinstance(value, Expression) and value.type.kind != "vector":
        first = value.operands[0]
        if value.opcode in CASTS and module.layout.bits(first.type) >= 32:
            return _sum(module, first)
        if value.opcode in ("add", "sub"):
            (signs, addend), (others, other) = (_sum(module, each) for each in value.operands)
            (signs.update if value.opcode == "add" else signs.subtract)(others)
            return signs, addend + other if value.opcode == "add" else addend - other
    symbol, addend = evaluate(module, value)
    return Counter([symbol] if symbol else []), addend


def needs_linker(module: Module, alias: Alias) -> bool:
    """Whether a link may part it from its target's name, by replacing either."""
    if alias.is_replaceable:
        return True
    target = evaluate(module, alias, through_aliases=True).symbol
    return target is not None and target.is_interposable


def function_behind(module: Module, symbol: Symbol) -> FunctionSymbol | None:
    """The function that a symbol is, or is another name for."""
    target, addend = evaluate(module, symbol, through_aliases=True)
    return target if isinstance(target, FunctionSymbol) and not addend else None
