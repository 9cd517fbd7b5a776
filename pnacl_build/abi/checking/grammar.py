"""The lines that the stable form allows, and what to say about a line that is not one of them."""

import re
from functools import cache

from pnacl_build.abi import form
from pnacl_build.abi.notes import HEADER

_NAME = r'(?:[-A-Za-z$._][-\w$.]*+|"[^"]*")'
_ANY_NAME = r'(?:[-\w$.]++|"[^"]*")'
_LOCAL, _SYMBOL = f"%{_ANY_NAME}", rf"@(?!llvm\.){_ANY_NAME}"
_OPERAND = rf"(?:{_LOCAL}|-?\d[\dA-Fa-fx.+-]*+|true|false|undef)"
_ATOMIC_ORDERS = {"load": "[36]", "store": "[46]", "rmw": "[3-6]", "fence": "[3-6]"}


def _list(item: str) -> str:
    """Items and their commas. LLVM rejects a stray comma."""
    return f"(?:{item}(?:, )?+)*+"


class _Types:
    def __init__(self, int_bits: int) -> None:
        integers = form.integer_types(int_bits)
        self.integer = f"(?:{'|'.join(reversed(integers))})"
        self.stored = f"(?:{self.integer}|float|double)"
        self.scalar = f"(?:{self.stored}|i1)"
        self.passed = f"(?:{'|'.join(integers[2:])}|float|double)"
        self.result = f"(?:{self.passed}|void)"
        self.function = rf"{self.result} \({_list(self.passed)}\)"
        self.pointer = rf"(?:{self.function}|{self.stored})\*"
        self.piece = r"(?:i32|\[\d+ x i8\])"
        self.packed = rf"<\{{ {self.piece}, {_list(self.piece)} \}}>"
        self.symbol = rf"(?:{self.function}|{self.piece}|{self.packed})\* {_SYMBOL}"


def _intrinsic_call(ref: str, result: str, *parameters: str) -> str:
    place = f"(?:{_LOCAL}|{_SYMBOL})"
    values = [place if type[-1] == "*" else _OPERAND for type in parameters]
    words = ref.split(".")
    if words[1].startswith("mem"):
        values[-2:] = ["1", "(?:true|false)"]
    elif words[1:3] == ["nacl", "atomic"] and values:
        if words[3] == "cmpxchg":
            values[-2:] = ["[356]", "(?:3|(?<=6, i32 )6)"]
        elif words[3] in _ATOMIC_ORDERS:
            values[-1] = _ATOMIC_ORDERS[words[3]]
        if words[3] == "rmw":
            values[0] = "[1-6]"
    arguments = ", ".join(f"{re.escape(t)} {v}" for t, v in zip(parameters, values, strict=True))
    return rf"{re.escape(f'{result} {ref}')}\({arguments}\)"


def _instructions(t: _Types) -> list[str]:
    """The commonest come first."""
    v, label, place = _OPERAND, f"label {_LOCAL}", f"(?:{_LOCAL}|{_SYMBOL})"
    aligned = (rf"{type}\* {place}, align [1{align}]" for type, align in form.ALIGNMENTS.items())
    access = rf"(?:{t.integer}\* {place}, align 1|{'|'.join(aligned)})"
    true_pointer = rf"(?:i8\* {_LOCAL}|{t.symbol})"
    return [
        f"inttoptr i32 {v} to {t.pointer}",
        f"(?:add|sub|mul|shl|[la]shr|[su]div|[su]rem) {t.integer} {v}, {v}",
        f"br (?:i1 {v}, {label}, )?{label}",
        f"load {t.stored}, {access}",
        rf"icmp \w+ {t.integer} {v}, {v}",
        f"store {t.stored} {v}, {access}",
        rf"call {t.result} {place}\({_list(f'{t.passed} {v}')}\)",
        rf"phi {t.scalar} " + _list(rf"\[ {v}, {_LOCAL} \]"),
        f"(?:and|or|xor) (?:{t.integer}|i1) {v}, {v}",
        f"(?:[zs]ext|trunc|bitcast|fp(?:ext|trunc|to[su]i)|[su]itofp) {t.scalar} {v} to {t.scalar}",
        f"ptrtoint {true_pointer} to i32",
        f"bitcast {true_pointer} to {t.pointer}",
        f"select i1 {v}, {t.scalar} {v}, {t.scalar} {v}",
        f"ret (?:void|{t.passed} {v})",
        rf"alloca i8(?:, i32 {v})?(?:, align \d+)?",
        rf"switch {t.integer} {v}, {label} \[(?:\s+{t.integer} -?\d+, {label})*+\s*\]",
        rf"f(?:add|sub|mul|div|rem|cmp \w+) (?:float|double) {v}, {v}",
        "unreachable",
    ]


def _top_level(t: _Types, program: bool) -> list[str]:
    linkages = ("internal", "external", *(() if program else form.LINKAGES))
    linked = f"(?:(?:{'|'.join(linkages)}) )?"
    address = rf"ptrtoint \({t.symbol} to i32\)"
    piece = (
        rf'(?:\[\d+ x i8\] (?:zeroinitializer|c"[^"]*")'
        rf"|i32 (?:{address}|add \(i32 {address}, i32 -?\d+\)))"
    )
    variable, align = "(?:global|constant)", r"(?:, align \d+)?"
    own_thread_local = "" if program else "(?:thread_local )?"
    lines = [
        rf"define {linked}{t.result} {_SYMBOL}\({_list(f'{t.passed} %{_NAME}')}\) \{{",
        rf"declare (?:extern_weak )?{t.result} {_SYMBOL}\({_list(t.passed)}\)",
        rf"{_SYMBOL} = {linked}{own_thread_local}{variable} "
        rf"(?:{piece}|{t.packed} <\{{ {_list(piece)} \}}>){align}",
        rf"{_SYMBOL} = extern(?:al|_weak) (?:thread_local )?{variable} \[\d+ x i8\]{align}",
        *map(re.escape, HEADER.splitlines()),
    ]
    if not program:
        type = re.escape(form.STRUCTOR_TYPE)
        entries = _list(rf"{type} \{{ i32 \d+, void \(\)\* {_SYMBOL}, i8\* null \}}")
        tables = "|".join(map(re.escape, form.STRUCTORS))
        lines.append(rf"(?:{tables}) = appending global \[\d+ x {type}\] \[{entries}\]")
    return lines


@cache
def body_lines(int_bits: int) -> re.Pattern[str]:
    """Matches a run of the allowed lines that functions are made of, intrinsic calls aside."""
    instruction = f" *+(?:{_LOCAL} = )?+(?:{'|'.join(_instructions(_Types(int_bits)))})"
    return re.compile(rf"(?:(?:{instruction}|{_NAME}:|\}}|)\n)*+", re.ASCII)


@cache
def top_level_line(int_bits: int, program: bool) -> re.Pattern[str]:
    return re.compile("|".join(_top_level(_Types(int_bits), program)), re.ASCII)


@cache
def intrinsic_line(ref: str, int_bits: int) -> re.Pattern[str] | None:
    """Matches a call or the declaration of this intrinsic, if it is an allowed one."""
    types = form.intrinsics(int_bits).get(ref)
    if types is None:
        return None
    declared = re.escape(form.declaration(ref, int_bits))
    return re.compile(f"(?:{_LOCAL} = )?call {_intrinsic_call(ref, *types)}|{declared}", re.ASCII)


_START = r"^(?:%_ = )?"
# Tried on a line that is not allowed, in which every name has been replaced by `_`.
_DIAGNOSES = (
    ("header", r"^(?:target|source_filename|module asm)", "only the stable target may be stated"),
    ("metadata", r"!|^#dbg", "there is no metadata"),
    (
        "attributes",
        r"#\d|^attributes|\b(?:noundef|nonnull|signext|zeroext|byval|sret|nounwind|\w+cc)\b",
        "there are no attributes or calling conventions",
    ),
    (
        "flags",
        r"\b(?:nsw|nuw|exact|disjoint|nneg|samesign|inbounds"
        r"|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|\w*tail)\b",
        "instructions take no flags",
    ),
    ("varargs", r"\.\.\.|\bva_arg\b", "variadic arguments go in a buffer"),
    (
        "aggregates",
        _START + r"(?:load|store|phi|select|ret|call|define|declare|\w+value)\b.*(?:\{ |\[\d+ x )",
        "no value is a struct or an array",
    ),
    ("vectors", r"<\d+ x ", "no value is a vector"),
    ("float-types", r"\b(?:half|bfloat|\w*fp(?:80|128))\b", "floats are float or double"),
    (
        "pointers",
        r"\bptr\b|\bgetelementptr\b|\bnull\b|\b(?:bitcast|ptrtoint) \S+\* %",
        "addresses are i32, and a pointer is spelled with its pointee",
    ),
    (
        "operands",
        _START + r"[a-z].*(?:\bpoison\b|\b(?:ptrtoint|inttoptr|bitcast|add|sub|trunc) \()",
        "an operand is a local, a literal or undef",
    ),
    (
        "memory",
        _START + r"(?:load|store|alloca|atomicrmw|cmpxchg|fence)\b",
        "accesses are plain and align 1 (or a float's size); alloca is of i8",
    ),
    (
        "booleans",
        _START + r"(?:add|sub|mul|\w*sh\w|\wdiv|\wrem|icmp \w+|switch) i1 ",
        "i1 takes no arithmetic, icmp or switch",
    ),
    ("names", r"^\d+:|^define.*%\d", "parameters and blocks have real names"),
    (
        "linkage",
        r"^(?:@|de).*\b(?:private|weak\w*|linkonce\w*|common|appending|thread_local"
        r"|hidden|dso_local|\w*unnamed_addr|section|comdat)\b",
        "this linkage or property is not allowed here",
    ),
    (
        "signatures",
        r"^de(?:fine|clare).*\bi(?:1|8|16)\b",
        "parameters and results are i32 or wider, float or double",
    ),
    (
        "globals",
        r"^[@$]|= type ",
        "a variable is bytes and i32 addresses; there are no aliases or named types",
    ),
)


def diagnose(line: str, int_bits: int) -> list[tuple[str, str]]:
    """The name and the statement of each rule that a disallowed line breaks."""
    bare = re.sub(r'([%@])(?!\d)(?:[-\w$.]+|"[^"]*")|"[^"]*"', r"\1_", line)
    bare = re.sub(r"^%\d+ = ", "%_ = ", bare)
    broken = [(rule, text) for rule, pattern, text in _DIAGNOSES if re.search(pattern, bare)]
    if odd := set(re.findall(r"\bi\d+\b", bare)) - {"i1", *form.integer_types(int_bits)}:
        broken.insert(0, ("integer-width", f"{min(odd)} is not allowed at a limit of {int_bits}"))
    if "@llvm." in line:
        broken.insert(0, ("intrinsics", "this intrinsic, or this use of it, is not allowed"))
    return broken or [("instructions", "this is not a line of the stable form")]
