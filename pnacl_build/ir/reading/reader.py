"""Reads a module's top level from plain text as LLVM prints it. Bodies are read on demand."""

import re
from collections.abc import Iterator
from functools import partial

from pnacl_build.ir.module import Module
from pnacl_build.ir.reading.syntax import Syntax, closing, fields
from pnacl_build.ir.reading.tokens import Tokens
from pnacl_build.ir.signature import intern_signature
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Symbol, Variable
from pnacl_build.ir.text import name_of
from pnacl_build.ir.types import Type
from pnacl_build.ir.values import Value

IMPORT_LINE = re.compile(r"declare |@\S+ = extern")
_GLOBAL = re.compile(r"(@\S+) = ((?:\S+ )*?(global|constant|alias|ifunc) )(.*)")
_FUNCTION = re.compile(r"\w+ ((?:!\S+ )*)([^@]*) (@[^(]+)\(")
_PROPERTIES = re.compile(
    r", (?:section |partition |code_model |comdat|align |no_sanitize|sanitize_|!)| #\d+$"
)
_BLOCK_ADDRESS = re.compile(r"blockaddress\((@\S+), (%[^)]+)\)")


def read_module(text: str) -> Module:
    module = Module(target_string(text, "datalayout"), target_string(text, "triple"))
    syntax = module.syntax
    head, tail, entries = [], [], []
    for line, body in top_level(text):
        if line.startswith(("@", "define ", "declare ")):
            entries.append((line, body))
        elif line.startswith(("!", "attributes ", "^")):
            tail.append(line)
            if line[0] == "a":
                group, _, contents = line.removeprefix("attributes ").partition(" = ")
                module.attribute_groups[group] = contents[2:-2]
        elif line:
            head.append(line)
            if line[0] == "%":
                name, _, definition = line.partition(" = type ")
                syntax.type_bodies[name] = definition
    module.head, module.tail = "\n".join(head), "\n".join(tail)
    for line, body in entries:
        symbol = _global(syntax, line) if line[0] == "@" else _function(syntax, line, body)
        module.symbols[symbol.ref] = symbol
    for function, block in sorted(set(_BLOCK_ADDRESS.findall(text))):
        module.address_taken.setdefault(function, []).append(block)
    return module


def target_string(text: str, key: str) -> str:
    found = re.search(rf'target\s+{key}\s*=\s*("[^"]*")', text)
    return name_of("@" + found[1]) if found else ""


def top_level(text: str) -> Iterator[tuple[str, str]]:
    """Each top-level line, with its function's body if it starts a definition."""
    position = 0
    while (start := text.find("\ndefine ", position)) >= 0:
        body = text.find("\n", start + 1)
        end = text.find("\n}", body)
        if min(body, end) < 0:
            break
        yield from ((line, "") for line in text[position:start].split("\n"))
        yield text[start + 1 : body], text[body : end + 1]
        position = end + 2
    yield from ((line, "") for line in text[position:].split("\n"))


def _function(syntax: Syntax, line: str, body: str) -> Symbol:
    found = _FUNCTION.match(line)
    assert found
    before, result, _ = syntax.result(found[2])
    end = closing(line, found.end() - 1)
    items = fields(line[found.end() : end]) if end > found.end() else []
    variadic = items[-1:] == ["..."] and bool(items.pop())
    named = [item.rpartition(" ") if body else (item, "", "") for item in items]
    parameters = tuple([syntax.parameter(described) for described, _, _ in named])
    signature = intern_signature(result, parameters, len(items) if variadic else None)
    after = line[end + 1 :].removesuffix(" {")
    symbol = FunctionSymbol(found[3], signature, before, after, body)
    symbol.before = found[1] + before  # a declaration's metadata precedes its linkage
    symbol.parameter_refs = [ref for _, _, ref in named]
    return symbol


def _global(syntax: Syntax, line: str) -> Symbol:
    found = _GLOBAL.match(line)
    assert found
    ref, before, kind, rest = found.groups()
    properties = _PROPERTIES.search(rest)
    cut = properties.start() if properties else len(rest)
    rest, after = rest[:cut], rest[cut:]
    if kind in ("alias", "ifunc"):
        type_text, target = fields(rest)
        typed = target if target.startswith("ptr ") else f"ptr {target}"
        return Alias(ref, before, type_text, partial(syntax.constant, typed), after)
    tokens = Tokens(rest)
    type = syntax.read_type(tokens)
    read = partial(_initializer, syntax, type, tokens.rest()) if tokens.next else None
    variable = Variable(ref, type, before, read, after)
    variable.may_hold_addresses = "@" in rest
    return variable


def _initializer(syntax: Syntax, type: Type, text: str) -> Value:
    return syntax.read_constant(type, Tokens(text))
