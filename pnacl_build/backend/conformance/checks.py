"""A check is a few lines of IR that pass or fail. Any list of checks makes a program.

In a check's text, `$` stands for a suffix that no other check in the program has.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pnacl_build.backend.conformance.meaning import REALS, Number

PASSED = 42  # not 0, which a command that did nothing would give
FIRST_FAILURE = 50  # the status if a program's first step fails; clear of those of crashes
STEPS = 40  # in one function

_WORDS = "@words = internal global [8 x i8] zeroinitializer, align 8"
_GARBAGE = 0x5AA55AA5  # above a narrow operand's own bits


@dataclass(frozen=True)
class Check:
    instruction: str  # what is tested: "add i8"
    operands: str
    expected: str
    code: str  # goes to %pass$ or %fail$; or else is all of `main`
    definitions: tuple[str, ...] = ()  # top-level text, which checks can share
    needs: frozenset[str] = frozenset()  # what a machine may lack
    status: int | None = PASSED  # None: it must trap

    @cached_property
    def ends_the_program(self) -> bool:
        return "%pass$" not in self.code

    def needing(self, *features: str) -> "Check":
        return replace(self, needs=self.needs.union(features))

    def __str__(self) -> str:
        return f"{self.instruction}: {self.operands}: expected {self.expected}"


def features(*types: str) -> frozenset[str]:
    """What a machine needs in order to compute with these types."""
    needed = {"i8": "narrow", "i16": "narrow", "i64": "i64", "float": "float", "double": "float"}
    return frozenset(needed[type] for type in types if type in needed)


def passed_as(type: str) -> str:
    return "i32" if type in ("i1", "i8", "i16") else type


def argument(x: Number) -> str:
    """`x` as a call passes it. The callee truncates a narrow one."""
    if passed_as(x.type) != x.type:
        x = Number("i32", (_GARBAGE << x.width | x.bits) % 2**32)
    return f"{x.type} {x.literal}"


def received(name: str, type: str) -> tuple[str, str]:
    """A parameter for `argument`, and the line that then makes `name` a value of the type."""
    if passed_as(type) == type:
        return f"{type} {name}", ""
    return f"i32 {name}.word", f"{name} = trunc i32 {name}.word to {type}\n"


def returned(name: str, type: str) -> str:
    if passed_as(type) == type:
        return f"ret {type} {name}"
    return f"{name}.word = zext {type} {name} to i32\nret i32 {name}.word"


def function(name: str, result: str, parameters: str, body: str) -> str:
    lines = (line.strip() for line in body.splitlines())
    text = "".join(f"{_indentation(line)}{line}\n" for line in lines if line)
    linkage = "" if name == "main" else "internal "
    return f"\ndefine {linkage}{result} @{name}({parameters}) {{\nentry:\n{text}}}"


def _indentation(line: str) -> str:
    """As LLVM prints a label, a case of a switch, and an instruction."""
    return "" if line.endswith(":") else "    " if line[0] == "i" and line[1].isdigit() else "  "


def variable(name: str, data: bytes, align: int = 8, kind: str = "global") -> str:
    return f"@{name} = internal {kind} {byte_array(data)}, align {align}"


def byte_array(data: bytes) -> str:
    return f'[{len(data)} x i8] c"' + "".join(f"\\{byte:02X}" for byte in data) + '"'


def gives(instruction: str, operands: str, code: str, expected: Number, *definitions: str) -> Check:
    """`code` leaves `expected` in `%r$`, at the type that a function would return it as."""
    if expected.type in REALS:
        code += _compare_in_memory(expected)
        definitions += (_WORDS,)
    else:
        word = Number(passed_as(expected.type), expected.bits)
        code += f"\n%ok$ = icmp eq {word.type} %r$, {word.literal}"
    code += "\nbr i1 %ok$, label %pass$, label %fail$"
    needs = features(passed_as(expected.type))
    return Check(instruction, operands, str(expected), code, definitions, needs)


def _compare_in_memory(expected: Number) -> str:
    """By bits, so that neither `fcmp` nor a sign of zero can hide a fault."""
    type, mask = expected.type, expected.bits if expected.any_nan else 2**expected.width - 1
    code = f"""
        %real$ = bitcast [8 x i8]* @words to {type}*
        store {type} %r$, {type}* %real$, align {expected.width // 8}
        %words$ = ptrtoint [8 x i8]* @words to i32
    """
    last = expected.width // 8 - 4
    for name, offset in (("low", 0), ("high", last)):
        kept, word = (Number("i32", (n >> 8 * offset) % 2**32) for n in (mask, expected.bits))
        code += f"""
            {load_word(f"%{name}$", "%words$", offset)}
            %{name}.kept$ = and i32 %{name}$, {kept.literal}
            %{name}.ok$ = icmp eq i32 %{name}.kept$, {word.literal}
        """
    return code + "%ok$ = and i1 %low.ok$, %high.ok$"


def pointer(name: str, base: str, offset: int, type: str) -> str:
    """Lines that make `name` point to `offset` bytes after the address `base`."""
    return f"{name}.at = add i32 {base}, {offset}\n{name} = inttoptr i32 {name}.at to {type}*"


def load_word(name: str, base: str, offset: int) -> str:
    return f"{pointer(f'{name}.p', base, offset, 'i32')}\n{name} = load i32, i32* {name}.p, align 1"


def scenario(
    instruction: str, what: str, body: str, expected: int, *definitions: str, given: int = 0
) -> Check:
    """`body` is that of a function of `i32 %n`, which returns `expected` when `%n` is `given`."""
    name = re.sub(r"\W+", ".", f"test {instruction} {what}")
    return gives(
        instruction,
        f"{what}, with n = {given}" if re.search(r"%n\b", body) else what,
        f"%r$ = call i32 @{name}(i32 {given})",
        Number("i32", expected % 2**32),
        function(name, "i32", "i32 %n", body),
        *definitions,
    )


def holds(instruction: str, what: str, body: str, *definitions: str) -> Check:
    """`body` computes `i1 %holds`, which must be true."""
    body += f"\n{returned('%holds', 'i1')}"
    return replace(scenario(instruction, what, body, 1, *definitions), expected="this to hold")


def checks_per_step(count: int) -> int:
    """How many checks each step of `main` stands for."""
    span = 1
    while count > span * STEPS:
        span *= STEPS
    return span


def program_text(checks: Sequence[Check]) -> str:
    """All but the header. `main` returns PASSED, or says which of its steps failed."""
    definitions: dict[str, None] = {}
    steps = []
    for number, check in enumerate(checks):
        definitions |= {text.replace("$", f".{number}"): None for text in check.definitions}
        title = f"; {check}".replace("$", "")
        steps.append((f".{number}", f"{title}\n{check.code}"))
    while len(steps) > STEPS:
        parts, steps = [steps[i : i + STEPS] for i in range(0, len(steps), STEPS)], []
        for part in parts:
            name = f"part{len(definitions)}"
            definitions[function(name, "i32", "", _in_sequence(part))] = None
            call = gives("", "", f"%r$ = call i32 @{name}()", Number("i32", PASSED))
            steps.append((f".{name}", call.code))
    if checks[0].ends_the_program:
        ((suffix, code),) = steps
        body = code.replace("$", suffix)
    else:
        body = _in_sequence(steps)
    ordered = sorted(definitions, key=lambda text: text.startswith("\n"))
    return "\n".join([*ordered, function("main", "i32", "", body), ""])


def _in_sequence(steps: Iterable[tuple[str, str]]) -> str:
    texts = (
        f"{code}\nfail$:\nret i32 {status}\npass$:\n".replace("$", suffix)
        for status, (suffix, code) in enumerate(steps, FIRST_FAILURE)
    )
    return f"{''.join(texts)}ret i32 {PASSED}"
