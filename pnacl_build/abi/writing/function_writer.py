"""Writes a lowered function in the stable form.

Pointers become integers here: `ptr` is spelled `i32`, a byte offset is an `add`, and casts
between the two vanish. Where the form needs a real pointer, one cast for each type is put
right after the address is computed, where it serves every use.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import count
from operator import attrgetter

from pnacl_build.abi import form
from pnacl_build.abi.form import spelled
from pnacl_build.abi.writing.symbol_writer import SymbolWriter, linkage
from pnacl_build.ir.constants import Undefined, Zero, constant
from pnacl_build.ir.function import Function, resolved
from pnacl_build.ir.positions import ATTACHMENT
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import I8, I32, PTR, VOID, Type
from pnacl_build.ir.values import CASTS, FLOAT_OPS, INTEGER_OPS, Access, Block, Instruction, Value
from pnacl_build.ir.writer import unused_prefix, write_instruction
from pnacl_build.support.errors import BadOutput

_TRUE_POINTERS = frozenset(("alloca", "llvm.stacksave", "llvm.nacl.read.tp"))
_MAYBE_COPIES = frozenset(("freeze", "ptrtoint", "inttoptr", "bitcast"))
_NAMED_ON_DEMAND = _TRUE_POINTERS | _MAYBE_COPIES


def _is_copy(found: Instruction) -> bool:
    return found.op in _MAYBE_COPIES and spelled(found.operands[0].type) == spelled(found.type)


@cache
def _memory(type: Type, access: Access) -> tuple[str, str]:
    """The type of a load or a store, and the end of its line."""
    if access.volatile or access.ordering:
        raise BadOutput("IR that is not stable: a volatile or atomic access")
    align = form.ALIGNMENTS.get(spelled(type), 1)
    return spelled(type), f", align {align if access.align >= align else 1}\n"


class FunctionWriter(dict[Value, str]):
    """As a dictionary, it gives each value's spelling as an operand."""

    def __init__(self, function: Function, symbols: SymbolWriter) -> None:
        self.function = function
        self.symbols = symbols
        self.intrinsics: set[str] = set()  # that the text calls
        self._prefix = unused_prefix(function, "%v")  # for numbered values, which keep the number
        self._fresh = map((unused_prefix(function, "%t") + "{}").format, count())
        self._raw: dict[Value, str] = {}  # names of true pointers
        self._pointers: defaultdict[str, dict[Value, str]] = defaultdict(dict)  # by pointee
        self._casts: dict[Value, str] = {}  # lines that follow each value's definition
        self._copies: dict[Value, Value] = {}
        self._lines: dict[Value, str] = {}

    def text(self) -> str:
        function, lines = self.function, self._lines
        writer_of, other = _WRITERS.get, FunctionWriter.other
        self._name_values()
        for block in function.blocks:
            lines[block] = f"{self[block][1:]}:\n"
            for found in block.instructions:
                lines[found] = writer_of(found.op, other)(self, found)
        self._place_casts()
        symbol = function.symbol
        parameters = ", ".join(f"{spelled(p.type)} {self[p]}" for p in function.parameters)
        head = f"define {linkage(symbol)}{spelled(function.signature.result.type)} {symbol.ref}"
        return f"\n{head}({parameters}) {{\n{''.join(lines.values())}}}\n"

    def locations(self) -> list[str]:
        """After `text`: the `!dbg` node of each instruction that it holds, or else nothing."""
        nodes = []
        for value, text in self._lines.items():
            found = ATTACHMENT.search(value.metadata) if isinstance(value, Instruction) else None
            count = 1 if value.op == "switch" else text.count("\n") - isinstance(value, Block)
            nodes += [found[1] if found else ""] * count
        return nodes

    def _name_values(self) -> None:
        named = [*self.function.parameters, *self.function.blocks]
        for block in self.function.blocks:
            for found in block.instructions:
                if found.op not in _NAMED_ON_DEMAND:
                    if found.type is not VOID:
                        named.append(found)
                elif _is_copy(found):
                    self._copies[found] = found.operands[0]
        self.update(zip(named, self._names(named), strict=True))

    def _names(self, values: list[Value]) -> list[str]:
        prefix, fresh = self._prefix, self._fresh
        return [
            (prefix + ref[1:] if ref[1] in "0123456789" else ref) if ref else next(fresh)
            for ref in map(attrgetter("ref"), values)
        ]

    def _place_casts(self) -> None:
        entry, lines = self.function.blocks[0], self._lines
        anchors: dict[Value, Value] = {}
        for block in self.function.blocks if "phi" in self.function.ops else ():
            if block.instructions[0].op == "phi":
                phis = block.phis()
                anchors.update(dict.fromkeys(phis, phis[-1]))
        for value, casts in self._casts.items():
            lines[anchors.get(value, value) if value.op else entry] += casts

    def _original(self, value: Value) -> Value:
        """The value of which this is only a copy."""
        return resolved(self._copies, value)

    def _name(self, value: Value) -> str:
        return self._names([value])[0]

    def __missing__(self, value: Value) -> str:
        if value.number is not None:
            text = value.ref
        elif value in self._copies:
            text = self[self._original(value)]
        elif value.op in _TRUE_POINTERS:
            text = self._cast(value, f"ptrtoint i8* {self._raw_name(value)} to i32")
        elif isinstance(value, Symbol):
            text = self._cast(value, f"ptrtoint {self.symbols.type(value)}* {value.ref} to i32")
        elif isinstance(value, Zero | Undefined):
            text = constant(I32 if value.type is PTR else value.type, 0).ref
        elif value.op in _MAYBE_COPIES:
            text = self._name(value)
        elif value.op:
            raise BadOutput("invalid IR: an instruction was removed while it was still in use")
        else:
            text = value.ref
        self[value] = text
        return text

    def _raw_name(self, value: Value) -> str:
        if value not in self._raw:
            self._raw[value] = self._name(value)
        return self._raw[value]

    def _cast(self, value: Value, text: str) -> str:
        name = next(self._fresh)
        self._casts[value] = f"{self._casts.get(value, '')}  {name} = {text}\n"
        return name

    def pointer(self, value: Value, pointee: str) -> str:
        if value in self._copies:
            value = self._original(value)
        known = self._pointers[pointee]
        name = known.get(value)
        if name is None:
            if value.op not in _TRUE_POINTERS:
                name = self._cast(value, f"inttoptr i32 {self[value]} to {pointee}*")
            elif pointee != "i8":
                name = self._cast(value, f"bitcast i8* {self._raw_name(value)} to {pointee}*")
            else:
                name = self._raw_name(value)
            known[value] = name
        return name

    def binary(self, found: Instruction) -> str:
        x, y = found.operands
        return f"  {self[found]} = {found.op} {found.type.text} {self[x]}, {self[y]}\n"

    def compare(self, found: Instruction) -> str:
        x, y = found.operands
        operands = f"{spelled(x.type)} {self[x]}, {self[y]}"
        return f"  {self[found]} = {found.op} {found.predicate} {operands}\n"

    def cast(self, found: Instruction) -> str:
        if found in self._copies:
            return ""
        x = found.operands[0]
        return f"  {self[found]} = {found.op} {x.type.text} {self[x]} to {found.type.text}\n"

    def offset(self, found: Instruction) -> str:
        if found.indexed is not I8 or len(found.operands) != 2:
            return self.other(found)
        base, distance = found.operands
        return f"  {self[found]} = add i32 {self[base]}, {self[distance]}\n"

    def load(self, found: Instruction) -> str:
        type, end = _memory(found.type, found.access)
        pointer = self.pointer(found.operands[0], type)
        return f"  {self[found]} = load {type}, {type}* {pointer}{end}"

    def store(self, found: Instruction) -> str:
        value, address = found.operands
        type, end = _memory(value.type, found.access)
        return f"  store {type} {self[value]}, {type}* {self.pointer(address, type)}{end}"

    def alloca(self, found: Instruction) -> str:
        type, align = found.allocation
        size = self.typed(found.operands)
        return f"  {self._raw_name(found)} = alloca {type}, {size}, align {align}\n"

    def phi(self, found: Instruction) -> str:
        pairs = zip(found.operands, found.blocks, strict=True)
        edges = ", ".join([f"[ {self[value]}, {self[block]} ]" for value, block in pairs])
        return f"  {self[found]} = phi {spelled(found.type)} {edges}\n"

    def typed(self, values: list[Value]) -> str:
        return ", ".join([f"{spelled(value.type)} {self[value]}" for value in values])

    def select(self, found: Instruction) -> str:
        return f"  {self[found]} = select {self.typed(found.operands)}\n"

    def branch(self, found: Instruction) -> str:
        if not found.operands:
            return f"  br label {self[found.blocks[0]]}\n"
        taken, other = found.blocks
        return f"  br i1 {self[found.operands[0]]}, label {self[taken]}, label {self[other]}\n"

    def ret(self, found: Instruction) -> str:
        return f"  ret {self.typed(found.operands) or 'void'}\n"

    def call(self, found: Instruction) -> str:
        callee, *arguments = found.operands
        callee, type = self._original(callee), form.function_type(found.call.signature)
        direct = isinstance(callee, Symbol) and self.symbols.type(callee) == type
        target = callee.ref if direct else self.pointer(callee, type)
        result = "" if found.type is VOID else f"{self[found]} = "
        return f"  {result}call {spelled(found.type)} {target}({self.typed(arguments)})\n"

    def intrinsic(self, found: Instruction) -> str:
        ref, operands = form.intrinsic_call(found)
        declared = form.intrinsics(self.function.module.goal.int_bits).get(ref)
        if declared is None:
            raise BadOutput(f"IR that is not stable: a call of {ref}")
        self.intrinsics.add(ref)
        arguments = ", ".join(
            f"{type} {self.pointer(value, type[:-1]) if type[-1] == '*' else self[value]}"
            for type, value in zip(declared[1:], operands, strict=True)
        )
        name = self._raw_name if found.op in _TRUE_POINTERS else self.__getitem__
        result = "" if found.type is VOID else f"{name(found)} = "
        return f"  {result}call {declared[0]} {ref}({arguments})\n"

    def other(self, found: Instruction) -> str:
        """What is spelled as in ordinary IR, or is left for the checker to reject."""
        if found.op.startswith("llvm."):
            return self.intrinsic(found)
        line = write_instruction(found, self.__getitem__)
        return f"  {line.removesuffix(found.metadata)}\n"


_WRITERS: dict[str, Callable[[FunctionWriter, Instruction], str]] = {
    **dict.fromkeys(INTEGER_OPS | FLOAT_OPS, FunctionWriter.binary),
    **dict.fromkeys(CASTS | {"freeze"}, FunctionWriter.cast),
    **dict.fromkeys(("icmp", "fcmp"), FunctionWriter.compare),
    "getelementptr": FunctionWriter.offset,
    "load": FunctionWriter.load,
    "store": FunctionWriter.store,
    "alloca": FunctionWriter.alloca,
    "phi": FunctionWriter.phi,
    "select": FunctionWriter.select,
    "br": FunctionWriter.branch,
    "ret": FunctionWriter.ret,
    "call": FunctionWriter.call,
}
