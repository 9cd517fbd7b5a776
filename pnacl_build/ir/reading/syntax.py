"""Types, constants and parameters, read from plain text as LLVM prints it."""

from __future__ import annotations

import re

from pnacl_build.ir import constants, types
from pnacl_build.ir.constants import Aggregate, Constant, Expression, constant
from pnacl_build.ir.layout import Layout
from pnacl_build.ir.reading.number_tables import NumberTable
from pnacl_build.ir.reading.tokens import CLOSERS, Tokens
from pnacl_build.ir.signature import Parameter, Signature, parameter
from pnacl_build.ir.symbols import Symbol
from pnacl_build.ir.types import Type
from pnacl_build.ir.values import CASTS, Value
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.limits import MAX_INTEGER_BITS, MAX_NESTING, MAX_PARTS

_ARRAY = re.compile(r"\][ \w]* \[")  # a constant, after its type
_INTEGERS = re.compile(r"i\d+ -?\d++(?:, i\d+ -?\d++)*+")
_LONG_ARRAY = 32  # elements
_BRACKETS = str.maketrans("[{<]}>", "((()))")
_TYPE_START = re.compile(
    r"(?<!\S)(?:[%\[{<]|target\(|(?:void|i\d+|ptr|half|bfloat|float|double|\w*fp\d+|token|x86_amx"
    r"|label|metadata)(?![\w(]))"
)
_ARGUMENT_OF_ATTRIBUTE = re.compile(r"\b(?:range|byval|sret|elementtype)\(")
# `swiftcc` counts as an attribute of the result, because it is part of what a signature means.
_ATTRIBUTE_START = re.compile(
    r'(?:"\S*|align(?:stack)?|by(?:val|ref)|captures|dead_on_\w+|dereferenceable\w*|elementtype'
    r"|immarg|in(?:alloca|itializes|reg)|nest|no(?:alias|ext|fpclass|free|nnull|undef)|preallocated"
    r"|range|read(?:none|only)|returned|s(?:ignext|ret)|swift(?:async|cc|error|self)|writ(?:able|eonly)|zeroext"
    r"|alloc(?:align|ptr))$"
)


def fields(text: str) -> list[str]:
    """`text` cut at the commas that are outside brackets."""
    pieces = text.split(", ")
    if not ("(" in text or "{" in text or "<" in text or ("]" in text and _ARRAY.search(text))):
        return pieces
    whole, start, depth = [], 0, 0
    for end, piece in enumerate(text.translate(_BRACKETS).split(", "), 1):
        depth += piece.count("(") - piece.count(")")
        if not depth:
            whole.append(", ".join(pieces[start:end]))
            start = end
    return whole


def closing(text: str, opening: int) -> int:
    """The index of the parenthesis that closes the one at `opening`."""
    end = text.index(")", opening)
    inner = text.count("(", opening + 1, end)
    while inner:
        previous, end = end, text.index(")", end + 1)
        inner += text.count("(", previous, end) - 1
    return end


def split_result(text: str) -> tuple[str, str]:
    """`fastcc noundef i32 (ptr, ...)` as what precedes the result type, and the rest."""
    start = 0
    while found := _TYPE_START.search(text, start):
        inside = _ARGUMENT_OF_ATTRIBUTE.search(text, start, found.start() + 1)
        if not inside:
            return text[: found.start()], text[found.start() :]
        start = closing(text, inside.end() - 1)
    raise PNaClError(f"no type in {text!r}")


def _past_limit(message: str, near: str) -> PNaClError:
    return PNaClError(message).near(near)


class Syntax:
    """Reads one module's types and constants, and remembers each by its text."""

    def __init__(self, layout: Layout, symbols: dict[str, Symbol]) -> None:
        self.layout = layout
        self.symbols = symbols
        self.type_bodies: dict[str, str] = {}  # of named types
        self.types: dict[str, Type] = {}
        self.constants: dict[str, Value] = {}
        self.parameters: dict[str, Parameter] = {}
        self._call_heads: dict[str, tuple[str, Parameter, int | None]] = {}
        self._depth = 0

    def type(self, text: str) -> Type:
        found = self.types.get(text)
        if found is None:
            found = self.types[text] = self.read_type(Tokens(text))
        return found

    def constant(self, text: str) -> Value:
        """A constant that is written with its type."""
        found = self.constants.get(text)
        if found is None:
            found = self.constants[text] = self._typed_constant(Tokens(text))
        return found

    def parameter(self, text: str) -> Parameter:
        """A type and its attributes, with no name or value."""
        found = self.parameters.get(text)
        if found is None:
            tokens = Tokens(text)
            found = self.parameters[text] = self._described(self.read_type(tokens), tokens.rest())
        return found

    def argument(self, text: str) -> tuple[Parameter, str]:
        """An argument of a call, as its parameter and the text of its value."""
        tokens = Tokens(text)
        type = self.read_type(tokens)
        start = tokens.start
        while _ATTRIBUTE_START.match(tokens.next):
            if tokens.take() == "align":
                tokens.take()
            elif tokens.next == "(":
                tokens.skip_group()
        return self._described(type, tokens.since(start)), tokens.rest()

    def result(self, text: str) -> tuple[str, Parameter, str]:
        """The words before a result's attributes, the result, and what follows its type."""
        before, typed = split_result(text)
        words, tokens = Tokens(before), Tokens(typed)
        while words.next and not _ATTRIBUTE_START.match(words.next):
            words.take()
        result = parameter(self.read_type(tokens), words.rest().rstrip())
        return before[: words.start], result, tokens.rest()

    def call_head(self, text: str) -> tuple[str, Parameter, int | None]:
        """A call's convention, result and count of named parameters (if it is variadic)."""
        found = self._call_heads.get(text)
        if found is None:
            convention, result, listed = self.result(text)
            fixed = len(fields(listed[1:-1])) - 1 if listed else None
            found = self._call_heads[text] = (convention, result, fixed)
        return found

    def signature(self, text: str) -> Signature:
        """The inverse of `Signature.text`."""
        _, result, listed = self.result(text)
        items = fields(listed[1:-1]) if listed != "()" else []
        named = [self.parameter(item) for item in items if item != "..."]
        return Signature.of(result, named, len(named) if len(named) < len(items) else None)

    def type_in(self, attributes: str, name: str) -> Type:
        """The argument of an attribute such as `byval(i32)`."""
        opening = attributes.index(f"{name}(") + len(name)
        return self.type(attributes[opening + 1 : closing(attributes, opening)])

    def _described(self, type: Type, attributes: str) -> Parameter:
        if "byval(" not in attributes:
            return parameter(type, attributes)
        copied = self.type_in(attributes, "byval")
        stated = re.search(r"\balign (\d+)", attributes)
        alignment = int(stated[1]) if stated else self.layout.alignment(copied)
        return parameter(type, attributes, (self.layout.size(copied), alignment))

    def read_type(self, tokens: Tokens) -> Type:
        start = tokens.start
        word = tokens.take()
        if word[0] == "i":
            if int(word[1:]) > MAX_INTEGER_BITS:
                raise _past_limit(f"{word} is wider than the limit, i{MAX_INTEGER_BITS}", word)
            return types.integer(int(word[1:]))
        if word[0] in "%[{<":
            self._depth += 1
            try:
                if self._depth > MAX_NESTING:
                    raise _past_limit(f"types are nested more than {MAX_NESTING} deep", word)
                return self._composite_type(word, tokens, start)
            finally:
                self._depth -= 1
        if word == "target" or (word == "ptr" and tokens.accept("addrspace")):
            tokens.skip_group()
        return types.primitive(tokens.since(start))

    def _composite_type(self, word: str, tokens: Tokens, start: int, name: str = "") -> Type:
        if word[0] == "%":
            if word not in self.types:
                body = Tokens(self.type_bodies[word])
                opaque = body.next == "opaque"
                self.types[word] = (
                    types.primitive(word)
                    if opaque
                    else self._composite_type(body.take(), body, 0, word)
                )
            return self.types[word]
        packed = word == "<" and tokens.accept("{")
        if word == "{" or packed:
            members = []
            while not tokens.accept("}"):
                members.append(self.read_type(tokens))
                tokens.accept(",")
            if packed:
                tokens.take()
            return types.struct(tuple(members), packed, name)
        scalable = tokens.accept("vscale") and tokens.take()
        count, _, element, _ = tokens.take(), tokens.take(), self.read_type(tokens), tokens.take()
        if scalable:
            return types.primitive(tokens.since(start))
        if word == "<" and int(count) > MAX_PARTS:
            raise _past_limit(
                f"a vector has {count} lanes, and the limit is {MAX_PARTS}", f"<{count} x"
            )
        return (types.array if word == "[" else types.vector)(int(count), element)

    def _typed_constant(self, tokens: Tokens) -> Value:
        return self.read_constant(self.read_type(tokens), tokens)

    def _element(self, text: str) -> Value:
        return self._typed_constant(Tokens(text))

    def _constants_until(self, closer: str, tokens: Tokens) -> list[Value]:
        found = []
        while not tokens.accept(closer):
            found.append(self._typed_constant(tokens))
            tokens.accept(",")
        return found

    def _members(self, type: Type, closer: str, tokens: Tokens) -> list[Value]:
        """Large tables are mostly runs of integers, and types that are known already."""
        found: list[Value] = []
        while not tokens.accept(closer):
            member = type.member(len(found))
            if member.kind == "int" and (words := tokens.accept_pattern(_INTEGERS).split()):
                pairs = zip(words[::2], words[1::2], strict=True)
                found += [constant(self.type(word), int(n.rstrip(","))) for word, n in pairs]
            else:
                stated = member if tokens.accept_text(member.text + " ") else self.read_type(tokens)
                found.append(self.read_constant(stated, tokens))
            tokens.accept(",")
        return found

    def read_constant(self, type: Type, tokens: Tokens) -> Value:
        start = tokens.start
        if type.text == "metadata":
            return Constant(type, tokens.rest())
        word = tokens.take()
        if word[0] in "-0123456789":
            if type.kind == "int":
                return constant(type, int(word))
            return constants.read_float(type, word)
        if word[0] == "@":
            return self.symbols[word]
        if word in ("true", "false", "null", "zeroinitializer"):
            return constant(type, word == "true")
        if word in ("undef", "poison"):
            return constants.undefined(type, word)
        if word.startswith('c"'):
            return constants.Bytes(type, word)
        if word == "[" and type.count >= _LONG_ARRAY and tokens.skip_numbers():
            first = Tokens((text := tokens.since(start))[1:])
            self.read_type(first)
            return NumberTable(type, text, first.since(0), self._element)
        if word in CLOSERS:
            packed = word == "<" and type.kind == "struct" and tokens.accept("{")
            members = self._members(type, "}" if packed else CLOSERS[word], tokens)
            if packed:
                tokens.take()
            return Aggregate(type, members, tokens.since(start))
        return self._expression(type, word, tokens, start)

    def _expression(self, type: Type, opcode: str, tokens: Tokens, start: int) -> Value:
        if opcode == "none":
            return Constant(type, opcode)
        if opcode in ("dso_local_equivalent", "no_cfi"):
            symbol = self.symbols[tokens.take()]
            return Expression(type, tokens.since(start), "bitcast", [symbol])
        while (word := tokens.take()) != "(":
            if word == "inrange":
                tokens.skip_group()
            elif not word:
                raise PNaClError(f"the constant `{tokens.since(start)}` is not supported")
        if opcode == "blockaddress":
            function, _, block, _ = (tokens.take() for _ in range(4))
            return constants.BlockAddress(type, function, block)
        indexed = None
        if opcode == "getelementptr":
            indexed = self.read_type(tokens)
            tokens.take()
        if opcode in CASTS:
            operands = [self._typed_constant(tokens)]
            tokens.take(), self.read_type(tokens), tokens.take()
        else:
            operands = self._constants_until(")", tokens)
        if opcode == "splat" and type.kind == "vector":
            return Aggregate(type, operands * type.count, tokens.since(start))
        return Expression(type, tokens.since(start), opcode, operands, indexed)
