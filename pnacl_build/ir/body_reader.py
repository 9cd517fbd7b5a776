"""Reads a function's body from plain text as LLVM prints it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from pnacl_build.ir import types
from pnacl_build.ir.constants import Constant, constant
from pnacl_build.ir.function import COMPUTED_CONSTANT, ORDERED_ACCESS, Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Parameter, intern_signature
from pnacl_build.ir.symbols import FunctionSymbol
from pnacl_build.ir.syntax import Tokens, closing, fields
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
# An instruction (result, opcode, flags, operands, all from the first "!"), or else a label.
# An empty alternative is matched much sooner than an optional group.
_LINE = re.compile(
    rf"\n(?:  (?:(%[^ ]+) = |)((?:tail |musttail |notail |#|)[a-z_]+) ?((?:(?:{_FLAGS}) )*+)"
    r"([^!\n]*)(.*)|(\S+):)",
    re.ASCII,
)
_DEBUG_RECORD = re.compile(r"\n    #dbg_.*")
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


class _Blocks(dict[str, Block]):
    def __missing__(self, ref: str) -> Block:
        block = self[ref] = Block(ref)
        return block


def read_function(module: Module, symbol: FunctionSymbol, debug_records: bool = True) -> Function:
    return _BodyReader(module, symbol).read(debug_records)


class _BodyReader:
    def __init__(self, module: Module, symbol: FunctionSymbol) -> None:
        self.function = Function(module, symbol)
        self.syntax = module.syntax
        self.type = module.syntax.type
        self.locals: dict[str, Value] = {}
        self.constants: dict[str, Value] = {}
        self.early: dict[str, Value] = {}  # stand-ins for values used before their definition
        self.phis: list[tuple[Instruction, str]] = []
        self.blocks = _Blocks()

    def read(self, debug_records: bool) -> Function:
        function, known = self.function, self.locals
        symbol = function.symbol
        for ref, described in zip(symbol.parameter_refs, symbol.signature.parameters, strict=True):
            known[ref] = Value(described.type, ref)
        function.parameters = list(known.values())
        body = symbol.body
        if "#dbg_" in body:
            body = (
                body.replace("\n    #", "\n  #") if debug_records else _DEBUG_RECORD.sub("", body)
            )
        # A switch, an invoke and a landing pad continue on further lines.
        body = body.replace("\n    ", " ").replace("\n  ]", " ]")
        if body.startswith("\n "):
            body = f"\n{sum(ref[1].isdigit() for ref in known)}:{body}"
        ops, reader_of, verbatim = function.ops, _READERS.get, _BodyReader.verbatim
        out: list[Instruction] = []
        for ref, op, flags, text, metadata, label in _LINE.findall(body):
            if label:
                block = self.blocks["%" + label]
                function.blocks.append(block)
                out = block.instructions
                continue
            if metadata:
                text, metadata = _split_metadata(op, text, metadata)
            instruction = reader_of(op, verbatim)(self, op, text)
            instruction.flags, instruction.metadata = flags, metadata
            if ref:
                instruction.ref = ref
                known[ref] = instruction
            ops.add(instruction.op)
            out.append(instruction)
        self.finish()
        return function

    def finish(self) -> None:
        function, known = self.function, self.locals
        for phi, edges in self.phis:
            pairs = [edge.rpartition(", ") for edge in edges.split(" ], [ ")] if edges else []
            phi.operands = [known.get(ref) or self.value(phi.type, ref) for ref, _, _ in pairs]
            phi.blocks = [self.blocks[ref] for _, _, ref in pairs]
        function.replace_uses({stand_in: known[ref] for ref, stand_in in self.early.items()})
        function.names = known.keys() | self.blocks.keys()
        function.types = {value.type for value in known.values()}
        for value in self.constants.values():
            function.types.add(value.type)
            if value.computed:
                function.ops.add(COMPUTED_CONSTANT)

    def typed(self, text: str) -> Value:
        """An operand that is written with its type."""
        return self.locals.get(text.rpartition(" ")[2]) or self.not_yet_seen(text)

    def value(self, type: Type, ref: str) -> Value:
        return self.locals.get(ref) or self.not_yet_seen(f"{type.text} {ref}")

    def not_yet_seen(self, text: str) -> Value:
        found = self.constants.get(text)
        if found is None:
            type_text, _, ref = text.rpartition(" ")
            if ref[0] == "%" and ref[-1] != ")":
                stand_in = self.early.setdefault(ref, Value(VOID, ref))
                stand_in.type = self.type(type_text)  # a template's use does not give it one
                return stand_in
            found = self.constants[text] = self.syntax.constant(text)
        return found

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
        operands = [self.typed(field) for field in fields(text)] if text != "void" else []
        if op in ("ret", "resume"):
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
        self.function.ops.add(ORDERED_ACCESS)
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
        phi = Instruction(op, self.type(type_text), [])
        self.phis.append((phi, edges[:-2]))
        return phi

    def branch(self, op: str, text: str) -> Instruction:
        blocks = self.blocks
        if text[0] == "l":
            return Instruction(op, VOID, [], None, [blocks[text[6:]]])
        condition, taken, other = text.split(", label ")
        return Instruction(op, VOID, [self.typed(condition)], None, [blocks[taken], blocks[other]])

    def switch(self, op: str, text: str) -> Instruction:
        value, _, table = text.partition(", label ")
        default, _, *words, _ = table.split()
        chosen = self.typed(value)
        cases = [self.value(chosen.type, case[:-1]) for case in words[1::4]]
        targets = [self.blocks[ref] for ref in (default, *words[3::4])]
        return Instruction(op, VOID, [chosen, *cases], None, targets)

    def indirect_branch(self, op: str, text: str) -> Instruction:
        address, _, labels = text.rpartition(", [")
        return Instruction(op, VOID, [self.typed(address)], None, self.labels(labels))

    def labels(self, text: str) -> list[Block]:
        return [self.blocks[ref] for ref in re.findall(r"label (%[^\s,\]]+)", text)]

    def variadic(self, op: str, text: str) -> Instruction:
        arguments, type_text = fields(text)
        return Instruction(op, self.type(type_text), [self.typed(arguments)])

    def call(self, op: str, text: str) -> Instruction:
        head, callee, opening = _split_callee(text)
        end = closing(text, opening)
        convention, result, fixed = self.syntax.call_head(head)
        parameters, operands = [], []
        for item in fields(text[opening + 1 : end]) if end > opening + 1 else ():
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
        call = Call(signature, tail, convention, rest, intrinsic, bundles)
        return Instruction(op, result.type, operands, call, blocks)

    def argument(self, text: str) -> tuple[Parameter, Value]:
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
                blocks.append(self.blocks[found[1]])
                return f"{{b[{len(blocks) - 1}]}}"
            stand_in = Value(VOID, found[2])
            operands.append(self.locals.get(found[2]) or self.early.setdefault(found[2], stand_in))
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


_READERS: dict[str, Callable[[_BodyReader, str, str], Instruction]] = {
    **dict.fromkeys(INTEGER_OPS | FLOAT_OPS, _BodyReader.binary),
    **dict.fromkeys(CASTS, _BodyReader.cast),
    **dict.fromkeys(("icmp", "fcmp"), _BodyReader.compare),
    **dict.fromkeys(("ret", "resume", "select", "freeze", "fneg"), _BodyReader.listed),
    **dict.fromkeys(("extractelement", "insertelement", "shufflevector"), _BodyReader.listed),
    **dict.fromkeys(("extractvalue", "insertvalue"), _BodyReader.member),
    **dict.fromkeys(("load", "store", "atomicrmw", "cmpxchg", "fence"), _BodyReader.memory),
    **dict.fromkeys(("call", "invoke", "callbr"), _BodyReader.call),
    **dict.fromkeys(("tail call", "musttail call", "notail call"), _BodyReader.call),
    "getelementptr": _BodyReader.address,
    "alloca": _BodyReader.alloca,
    "phi": _BodyReader.phi,
    "br": _BodyReader.branch,
    "switch": _BodyReader.switch,
    "indirectbr": _BodyReader.indirect_branch,
    "landingpad": _BodyReader.landing_pad,
    "va_arg": _BodyReader.variadic,
}
