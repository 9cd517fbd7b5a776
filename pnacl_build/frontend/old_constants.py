"""Constant expressions that older compilers write and LLVM no longer reads.

ret i32 zext (i1 icmp eq (ptr @a, ptr @b) to i32)   ->  %c0 = icmp eq ptr @a, @b
                                                        %c1 = zext i1 %c0 to i32
                                                        ret i32 %c1

The new instructions open the function, where they dominate every use, phis included. They share
a line with what was there, so no line's number changes. Outside a function, LLVM folds them.
"""

import re
from collections.abc import Iterable, Iterator

from pnacl_build.frontend import llvm
from pnacl_build.ir.reading.syntax import fields
from pnacl_build.ir.text import plain, readable
from pnacl_build.support.errors import PNaClError

_DIVISIONS = "udiv|sdiv|urem|srem"
_REMOVED_PAIRS = f"{_DIVISIONS}|mul|shl|lshr|ashr|and|or|fadd|fsub|fmul|fdiv|frem|icmp|fcmp"
_REMOVED_OPS = (
    f"{_REMOVED_PAIRS}|zext|sext|fptrunc|fpext|fpto[us]i|[us]itofp|fneg|select"
    "|extractvalue|insertvalue"
)
_KEPT_OPS = (
    "add|sub|xor|trunc|bitcast|ptrtoint|inttoptr|addrspacecast|getelementptr"
    "|extractelement|insertelement|shufflevector"
)
_NOT_IN_NAME = r'(?<![-\w$.@%!"\\])'
_FLAGS = r"(?:\s+(?:nuw|nsw|nusw|exact|inbounds|[ous]?(?:eq|ne|[gl][te])|ord|uno|true|false))*\s*"
_REMOVED = re.compile(rf"{_NOT_IN_NAME}(?:{_REMOVED_OPS}){_FLAGS}\(")
_GROUP = re.compile(rf"{_NOT_IN_NAME}((?:{_REMOVED_OPS}|{_KEPT_OPS}){_FLAGS})\(|<\{{|[(\[{{<]")
_NAMES_TYPE_ONCE = re.compile(rf"(?:{_REMOVED_PAIRS}|add|sub|xor)\b")
_BRACKET = re.compile(r"([(\[{<])|[)\]}>]")
_TYPE_WORD = re.compile(r"%[^\s*(]+|(?:i\d+|ptr|void|half|b?float|double|\w*fp\d+)\b")
_TYPE_SUFFIX = re.compile(r"\s*(?:\*|(?:addrspace\s*)?(?=\())")
_TYPE_AT_END = re.compile(r"(<\d+ x [^>]+>|[^\s(\[{<]+)\s+$")
_BODY = re.compile(r"(?ms)^([ \t]*define\b[^\n]*\{[ \t]*\n(?:\s*\S+:)?)(.*?)^(?=[ \t]*\}[ \t]*$)")


def without_removed_constants(text: str) -> str:
    if not _REMOVED.search(text):
        return text
    prefix = "const."
    while prefix in text:
        prefix += "_."

    def expanded(function: re.Match[str]) -> str:
        if not _REMOVED.search(function[2]):
            return function[0]
        expansion = _Expansion(f"%{prefix}")
        body = expansion.rewritten(function[2])
        return f"{function[1]} {' '.join(expansion.instructions)}{body}"

    return _folded(_BODY.sub(expanded, text), prefix)


def _group_end(text: str, start: int) -> int:
    """The position after the first bracket from `start` on has closed."""
    depth = 0
    for found in _BRACKET.finditer(text, start):
        depth += 1 if found[1] else -1
        if not depth:
            return found.end()
    return len(text)


def _typed(operand: str) -> tuple[str, str]:
    """An operand's type and value. One of them is empty if it is not a typed value."""
    if word := _TYPE_WORD.match(operand):
        end = word.end()
    elif operand.startswith(("[", "{", "<")):
        end = _group_end(operand, 0)
    else:
        return "", operand
    while suffix := _TYPE_SUFFIX.match(operand, end):
        end = suffix.end() if suffix[0].endswith("*") else _group_end(operand, suffix.end())
    return operand[:end], operand[end:].strip()


class _Expansion:
    """The instructions that compute one function's expressions."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._names: dict[str, str] = {}

    @property
    def instructions(self) -> list[str]:
        return [f"{name} = {text}" for text, name in self._names.items()]

    def _emit(self, text: str) -> str:
        return self._names.setdefault(text, f"{self._prefix}{len(self._names)}")

    def rewritten(self, text: str, context: str = "") -> str:
        """`text`, with a local for each constant that is, or holds, a removed expression."""
        pieces, done, position = [], 0, 0
        while found := _GROUP.search(text, position):
            position = _group_end(text, found.start())
            if _REMOVED.search(text, found.start(), position):
                before = context + text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
                pieces += [text[done : found.start()], self._group(found, position, before)]
                done = position
        return "".join([*pieces, text[done:]])

    def _group(self, found: re.Match[str], end: int, before: str) -> str:
        head, opener = found[1], found[0]
        close = end - (1 if head else len(opener))
        inner = self.rewritten(found.string[found.end() : close], before)
        operands = fields(re.sub(r"\s*,\s*", ", ", " ".join(inner.split())))
        members = [_typed(operand) for operand in operands]
        closer, lines = found.string[close:end], "\n" * inner.count("\n")
        if head:
            return self._operation(" ".join(head.split()), operands) + lines
        if opener != "(" and members and all(type and value for type, value in members):
            return self._aggregate(opener, closer, members, before) + lines
        return opener + inner + closer

    def _operation(self, head: str, operands: list[str]) -> str:
        if not _NAMES_TYPE_ONCE.match(head) or len(operands) != 2:
            return self._emit(f"{head} {', '.join(operands)}")
        (type, left), (_, right) = map(_typed, operands)
        if re.match(_DIVISIONS, head):
            right = self._safe_divisor(type, left, right, signed=head[0] == "s")
        return self._emit(f"{head} {type} {left}, {right}")

    def _safe_divisor(self, type: str, dividend: str, divisor: str, signed: bool) -> str:
        """1 where the division would trap: the program may never have reached it."""
        lanes, lane, bits = re.findall(r"(<\d+ x )?(i(\d+))|$", type)[0]
        flag = f"{lanes}i1>" if lanes else "i1"

        def number(value: int) -> str:
            return f"splat ({lane} {value})" if lanes else str(value)

        traps = self._emit(f"icmp eq {type} {divisor}, {number(0)}")
        if signed and bits:
            lowest = self._emit(f"icmp eq {type} {dividend}, {number(-1 << int(bits) - 1)}")
            negates = self._emit(f"icmp eq {type} {divisor}, {number(-1)}")
            traps = self._emit(
                f"or {flag} {traps}, {self._emit(f'and {flag} {lowest}, {negates}')}"
            )
        return self._emit(f"select {flag} {traps}, {type} {number(1)}, {type} {divisor}")

    def _aggregate(
        self, opener: str, closer: str, members: list[tuple[str, str]], before: str
    ) -> str:
        if "{" not in opener:
            type = f"{opener}{len(members)} x {members[0][0]}{closer}"
        elif named := re.search(r"(%\S+)\s+(?:noundef\s+)?$", before) or re.search(
            r"\bphi\s+(%\S+)", before
        ):
            type = named[1]
        else:
            type = f"{opener} {', '.join(type for type, _ in members)} {closer}"
        whole = "undef"
        for index, member in enumerate(members):
            op, place = ("insertelement", "i32 ") if opener == "<" else ("insertvalue", "")
            whole = self._emit(f"{op} {type} {whole}, {' '.join(member)}, {place}{index}")
        return whole


def _outermost(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while found := _REMOVED.search(text, end):
        end = _group_end(text, found.start())
        yield found.start(), end


def _replaced(text: str, spans: list[tuple[int, int]], values: list[str]) -> str:
    pieces, done = [], 0
    for (start, end), value in zip(spans, values, strict=True):
        pieces += [text[done:start], value, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*pieces, text[done:]])


def _folded(text: str, prefix: str) -> str:
    """What is left is outside functions, so each expression has to come to a constant."""
    spans = list(_outermost(text))
    if not spans:
        return text
    functions = {}
    for start, end in spans:
        expansion = _Expansion(f"%{prefix}")
        result = expansion.rewritten(text[start:end]).strip()
        written = _TYPE_AT_END.search(text, max(start - 80, 0), start)
        type = written[1] if written and not written[1].endswith("*") else "ptr"
        body = " ".join(expansion.instructions)
        name = f"{prefix}{start}"
        functions[name] = f"define {type} @{name}() {{ {body} ret {type} {result} }}"
    rest = _replaced(text, spans, ["poison"] * len(spans))
    values = []
    for (start, end), function in zip(
        spans, _simplified(" ".join([rest, *functions.values()]), functions), strict=True
    ):
        if returned := re.search(r"\{\n  ret (.*)", function):
            values.append(_typed(returned[1])[1])
        elif text[text.rfind("\n", 0, start) + 1] == "!":  # metadata may forget a value
            values.append("poison")
        else:
            raise PNaClError(
                f"the initialiser `{readable(text[start:end])[:160]}` is neither a number nor an "
                "address plus a number; compute it when the program runs",
                line=text.count("\n", 0, start) + 1,
            )
    return _replaced(text, spans, values)


def _simplified(text: str, names: Iterable[str]) -> list[str]:
    """The text of these functions once LLVM has folded what it can."""
    binding = llvm.binding()
    binding.initialize_native_target()
    machine = binding.Target.from_default_triple().create_target_machine()
    builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options())
    with llvm.parse(text) as module:
        functions = [module.get_function(name) for name in names]
        for function in functions:
            passes = binding.create_new_function_pass_manager()
            passes.add_instruction_combine_pass()
            passes.run(function, builder)
        return [plain(str(function)) for function in functions]
