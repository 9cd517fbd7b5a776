"""Reads one instruction from plain text as LLVM prints it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache

from pnacl_build.ir import types
from pnacl_build.ir.constants import Constant, constant
from pnacl_build.ir.reading.syntax import Syntax, closing, fields
from pnacl_build.ir.reading.tokens import Tokens
from pnacl_build.ir.signature import Parameter, intern_signature
from pnacl_build.ir.types import I1, I32, PTR, VOID, Type
from pnacl_build.ir.values import (
    CASTS,
    FLOAT_OPS,
    INTEGER_OPS,
    Access,
    Allocation,
    Block,
    Call,
    Clause,
    Instruction,
    LandingPad,
    Template,
    Value,
    intrinsic_op,
)

_FLAGS = (
    "nuw|nsw|inbounds|nneg|disjoint|exact|samesign|nusw|fast|nnan|ninf|nsz|arcp|contract|afn"
    "|reassoc|inalloca|swifterror"
)
# An instruction's result, opcode, flags, operands, and all from the first "!".
_LINE = re.compile(
    rf" *(?:(%[^ ]+) = |)((?:tail |musttail |notail |#|)[a-z_]+) ?((?:(?:{_FLAGS}) )*+)([^!]*)(.*)",
    re.ASCII,
)
_CALLEE = re.compile(r' ([@%][^ (]+)\(| (asm [^"]*"[^"]*", "[^"]*")\(')
_CONSTANT_CALLEE = re.compile(
    r" (?:null|undef|poison|dso_local_equivalent @|no_cfi @|inttoptr |getelementptr |addrspacecast "
    r"|blockaddress|ptrauth )"
)
# A block, or else a value. What follows ", ", "{ " or " x " is a type.
_SLOT = re.compile(
    r"(?<=[ \[]label )(%[^\s,\]]+)"
    r"|(?<=[^\s,{] )(?<! x )(%[^\s,)\]]+)(?=[,)\]]|$| (?:\[|to |unwind))"
)


@lru_cache(maxsize=1 << 10)
def _access(align: str, volatile: bool = False, ordering: str = "", operation: str = "") -> Access:
    return Access(int(align.removeprefix("align ")), volatile, ordering, operation)


class Local(Value):
    """Stands for the parameter or instruction that has its name."""

    __slots__ = ()


class LineReader:
    """A line is read without regard to others, so its blocks are stand-ins too."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.type = cache(syntax.type)
        self.typed = cache(self._typed)
        self.argument = cache(self._argument)

    def read(self, line: str) -> Instruction:
        found = _LINE.match(line)
        if not found:
            raise ValueError(f"not an instruction: {line[:80]!r}")
        ref, op, flags, text, metadata = found.groups("")
        if metadata:
            text, metadata = _split_metadata(op, text, metadata)
        instruction = _READERS.get(op, LineReader.verbatim)(self, op, text)
        instruction.ref, instruction.flags, instruction.metadata = ref, flags, metadata
        return instruction

    def _typed(self, text: str) -> Value:
        """An operand that is written with its type."""
        type_text, _, ref = text.rpartition(" ")
        if ref[0] == "%" and ref[-1] != ")":
            return Local(self.type(type_text), ref)
        return self.syntax.constant(text)

    def value(self, type: Type, ref: str) -> Value:
        return Local(type, ref) if ref[0] == "%" else self.syntax.constant(f"{type.text} {ref}")

    def binary(self, op: str, text: str) -> Instruction:
        first, second = fields(text)
        left = self.typed(first)
        return Instruction(op, left.type, [left, self.value(left.type, second)])

    def compare(self, op: str, text: str) -> Instruction:
        predicate, _, text = text.partition(" ")
        instruction = self.binary(op, text)
        instruction.detail = predicate
        compared = instruction.type
        if compared.kind == "other":  # a scalable vector
            instruction.type = types.primitive(re.sub(r"(\d x ).*", r"\1i1>", compared.text))
        else:
            instruction.type = compared.with_lane(I1)
        return instruction

    def cast(self, op: str, text: str) -> Instruction:
        source, _, target = text.rpartition(" to ")
        return Instruction(op, self.type(target), [self.typed(source)])

    def listed(self, op: str, text: str) -> Instruction:
        """Instructions whose operands all come with their types."""
        operands = [self.typed(field) for field in fields(text)] if text not in ("void", "") else []
        if op in ("ret", "resume", "unreachable"):
            return Instruction(op, VOID, operands)
        type = operands[op == "select"].type
        if type.kind == "other" and op in ("extractelement", "shufflevector"):
            lane = self.type(type.text[:-1].split(" x ")[-1])
            scaled = re.sub(r"i32>$", f"{lane}>", operands[-1].type.text)
            type = lane if op == "extractelement" else self.type(scaled)
        elif op == "extractelement":
            type = type.element
        elif op == "shufflevector":
            type = operands[2].type.with_lane(type.element)
        return Instruction(op, type, operands)

    def member(self, op: str, text: str) -> Instruction:
        items = fields(text)
        count = 1 if op == "extractvalue" else 2
        operands = [self.typed(item) for item in items[:count]]
        indices = tuple(map(int, items[count:]))
        type = operands[0].type
        for index in indices if op == "extractvalue" else ():
            type = type.member(index)
        return Instruction(op, type, operands, indices)

    def address(self, op: str, text: str) -> Instruction:
        indexed, *items = fields(text)
        operands = [*map(self.typed, items)]
        type = operands[0].type
        if "<" in text and type.kind == "ptr":
            for index in operands[1:]:
                type = index.type.with_lane(type.element) if index.type.count else type
        return Instruction(op, type, operands, self.type(indexed))

    def alloca(self, op: str, text: str) -> Instruction:
        allocated, *items = fields(text)
        type = types.primitive(f"ptr {items.pop()}") if items[-1].startswith("addr") else PTR
        allocation = Allocation(self.type(allocated), _access(items.pop()).align)
        count = self.typed(items[0]) if items else constant(I32, 1)
        return Instruction(op, type, [count], allocation)

    def memory(self, op: str, text: str) -> Instruction:
        if text[0] in "av" or op not in ("load", "store"):
            items, access = self.special_access(op, text)
        else:
            items = fields(text)
            access = _access(items.pop())
        if op == "load":
            return Instruction(op, self.type(items[0]), [self.typed(items[1])], access)
        operands = [*map(self.typed, items)]
        type = VOID if op in ("store", "fence") else operands[1].type
        return Instruction(
            op, types.struct((type, I1)) if op == "cmpxchg" else type, operands, access
        )

    def special_access(self, op: str, text: str) -> tuple[list[str], Access]:
        if op == "fence":
            return [], Access(1, False, text)
        words = re.match(r"(?:atomic )?(weak )?(volatile )?", text)
        assert words
        text, operation = text[words.end() :], (words[1] or "").strip()
        if op == "atomicrmw":
            operation, _, text = text.partition(" ")
        *items, align = fields(text)
        order: list[str] = []
        if op not in ("load", "store") or words[0].startswith("atomic"):
            count = 1 + (op == "cmpxchg") + (" syncscope(" in items[-1])
            items[-1], *order = items[-1].rsplit(" ", count)
        return items, _access(align, bool(words[2]), " ".join(order), operation)

    def phi(self, op: str, text: str) -> Instruction:
        type_text, _, edges = text.partition(" [ ")
        type = self.type(type_text)
        pairs = [edge.rpartition(", ") for edge in edges[:-2].split(" ], [ ")] if edges else []
        values = [self.value(type, ref) for ref, _, _ in pairs]
        return Instruction(op, type, values, None, [Block(ref) for _, _, ref in pairs])

    def branch(self, op: str, text: str) -> Instruction:
        if text[0] == "l":
            return Instruction(op, VOID, [], None, [Block(text[6:])])
        condition, taken, other = text.split(", label ")
        return Instruction(op, VOID, [self.typed(condition)], None, [Block(taken), Block(other)])

    def switch(self, op: str, text: str) -> Instruction:
        value, _, table = text.partition(", label ")
        default, _, *words, _ = table.split()
        chosen = self.typed(value)
        cases = [self.value(chosen.type, case[:-1]) for case in words[1::4]]
        targets = [Block(ref) for ref in (default, *words[3::4])]
        return Instruction(op, VOID, [chosen, *cases], None, targets)

    def indirect_branch(self, op: str, text: str) -> Instruction:
        address, _, labels = text.rpartition(", [")
        return Instruction(op, VOID, [self.typed(address)], None, self.labels(labels))

    def labels(self, text: str) -> list[Block]:
        return [Block(ref) for ref in re.findall(r"label (%[^\s,\]]+)", text)]

    def variadic(self, op: str, text: str) -> Instruction:
        arguments, type_text = fields(text)
        return Instruction(op, self.type(type_text), [self.typed(arguments)])

    def call(self, op: str, text: str) -> Instruction:
        head, callee, opening = _split_callee(text)
        end = closing(text, opening)
        convention, result, fixed = self.syntax.call_head(head)
        parameters, operands = [], []
        items = fields(text[opening + 1 : end]) if end > opening + 1 else []
        forwards = items[-1:] == ["..."] and bool(items.pop())
        for item in items:
            described, value = self.argument(item)
            parameters.append(described)
            operands.append(value)
        rest, blocks, bundles, intrinsic = text[end + 1 :], [], "", ""
        tail, op = (op[:-4], "call") if op.endswith("call") else ("", op)
        if op != "call":
            rest, _, labels = rest.rpartition(" to ")
            rest, blocks = rest.rstrip(), self.labels(labels)
        if " [ " in rest:
            rest, _, bundles = rest.partition(" [ ")
            bundles = self.template(f" [ {bundles}", operands, [])
        if op == "call" and callee.startswith("@llvm."):
            op, intrinsic = intrinsic_op(callee), callee
        else:
            operands.insert(
                0, Constant(PTR, callee) if callee[:4] == "asm " else self.value(PTR, callee)
            )
        signature = intern_signature(result, tuple(parameters), fixed)
        call = Call(signature, tail, convention, rest, intrinsic, bundles, forwards)
        return Instruction(op, result.type, operands, call, blocks)

    def _argument(self, text: str) -> tuple[Parameter, Value]:
        if text[-1] in ")]}>" or text[0] == "m" or "_equivalent @" in text or "_cfi @" in text:
            described, ref = self.syntax.argument(text)
            if described.type.text == "metadata" and re.fullmatch(r"[^!].* %\S+", ref):
                return described, self.typed(ref)
        else:
            head, _, ref = text.rpartition(" ")
            described = self.syntax.parameter(head)
        return described, self.value(described.type, ref)

    def landing_pad(self, op: str, text: str) -> Instruction:
        tokens, syntax = Tokens(text), self.syntax
        type, cleanup, clauses = syntax.read_type(tokens), tokens.accept("cleanup"), []
        while kind := tokens.take():
            clauses.append(Clause(kind, syntax.read_constant(syntax.read_type(tokens), tokens)))
        return Instruction(op, type, [], LandingPad(cleanup, tuple(clauses)))

    def verbatim(self, op: str, text: str) -> Instruction:
        """An instruction that no pass looks into, but whose operands can be replaced."""
        type = types.primitive("token") if op.endswith(("pad", "switch")) else VOID
        operands: list[Value] = []
        blocks: list[Block] = []
        whole = f"{op}{text}" if op[0] == "#" else f"{op} {text}".rstrip()
        template = Template(self.template(whole, operands, blocks))
        return Instruction("debug" if op[0] == "#" else op, type, operands, template, blocks)

    def template(self, text: str, operands: list[Value], blocks: list[Block]) -> str:
        """`text` as a format string over `o`, its new operands, and `b`, its blocks."""
        first = len(operands)

        def slot(found: re.Match[str]) -> str:
            if found[1]:
                blocks.append(Block(found[1]))
                return f"{{b[{len(blocks) - 1}]}}"
            operands.append(Local(VOID, found[2]))
            return f"{{o[{len(operands) - 1 - first}]}}"

        text = text.replace("{", "{{").replace("}", "}}")
        return _SLOT.sub(slot, text)


def _split_metadata(op: str, text: str, marked: str) -> tuple[str, str]:
    """The operands and the attachments of a line that holds a `!`."""
    if op[0] == "#":
        return text + marked, ""
    if text.endswith(", "):
        return text[:-2], ", " + marked
    line = text + marked  # metadata as an argument
    cut = line.find(", !", line.rfind(")"))
    return (line, "") if cut < 0 else (line[:cut], line[cut:])


def _split_callee(text: str) -> tuple[str, str, int]:
    """What precedes a call's callee, the callee, and where its arguments open."""
    found = _CALLEE.search(text)
    special = _CONSTANT_CALLEE.search(text, 0, found.start() + 2 if found else len(text))
    if not special:
        assert found
        return text[: found.start()], found[1] or found[2], found.end() - 1
    opening = text.index("(", special.start())
    while special[0][-1] in " s" and text[opening - 1] != ")":
        opening = text.index("(", closing(text, opening))
    return text[: special.start()], text[special.start() + 1 : opening], opening


_READERS: dict[str, Callable[[LineReader, str, str], Instruction]] = {
    **dict.fromkeys(INTEGER_OPS | FLOAT_OPS, LineReader.binary),
    **dict.fromkeys(CASTS, LineReader.cast),
    **dict.fromkeys(("icmp", "fcmp"), LineReader.compare),
    **dict.fromkeys(("ret", "resume", "unreachable"), LineReader.listed),
    **dict.fromkeys(("select", "freeze", "fneg"), LineReader.listed),
    **dict.fromkeys(("extractelement", "insertelement", "shufflevector"), LineReader.listed),
    **dict.fromkeys(("extractvalue", "insertvalue"), LineReader.member),
    **dict.fromkeys(("load", "store", "atomicrmw", "cmpxchg", "fence"), LineReader.memory),
    **dict.fromkeys(("call", "invoke", "callbr"), LineReader.call),
    **dict.fromkeys(("tail call", "musttail call", "notail call"), LineReader.call),
    "getelementptr": LineReader.address,
    "alloca": LineReader.alloca,
    "phi": LineReader.phi,
    "br": LineReader.branch,
    "switch": LineReader.switch,
    "indirectbr": LineReader.indirect_branch,
    "landingpad": LineReader.landing_pad,
    "va_arg": LineReader.variadic,
}
