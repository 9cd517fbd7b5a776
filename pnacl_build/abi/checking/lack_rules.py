"""The checker's rules for what a machine lacks. Each has the name of its lack."""

import re
from collections.abc import Iterator

from pnacl_build.ir.target import Target

_VALUE = r"[^\s,()]+"
_NARROW = "i(?:8|16)"
_ATOMIC = r"@llvm\.nacl\.atomic\."
# Where a narrow type may stand. The search passes over these, and any other is a fault.
_NARROW_USES = "|".join((
    rf"(?P<read>%{_VALUE}) = (?:load {_NARROW},|call {_NARROW} {_ATOMIC}load).*\n"
    rf" *%{_VALUE} = [sz]ext {_NARROW} (?P=read) to i(?:32|64)",
    rf"(?P<cut>%{_VALUE}) = trunc i(?:32|64) {_VALUE} to {_NARROW}\n"
    rf" *(?:store |call void {_ATOMIC}store\.i\d+\(){_NARROW} (?P=cut),",
    r"alloca i8| x i8\]|declare .*",
))  # fmt: skip
# A link decides whether there are threads, lays out the stack, and lowers `setjmp`.
_LEFT_TO_THE_LINK = r"|stack|nacl\.\w+jmp"

# A fault is a match of the group `fault`.
_RULES = {
    "float": (r"[ (](?P<fault>float|double)(?=[\s,)*])", "the machine has no floats"),
    "narrow": (
        rf"{_NARROW_USES}|(?<=[ (])(?P<fault>{_NARROW})(?=[\s,)])",
        "i8 and i16 are only loaded and extended at once, or truncated and stored at once",
    ),
    "multiply": (r" = (?P<fault>mul) ", "the machine cannot multiply"),
    "divide": (r" = (?P<fault>[su](?:div|rem)) ", "the machine cannot divide"),
    "switch": (r"(?<!\S)(?P<fault>switch) ", "the machine has no switch"),
    "intrinsics": (
        r"call \S+ (?P<fault>@llvm\.)(?!trap|nacl\.atomic\.|nacl\.read\.tp{module})",
        "the only intrinsics are trap and those for threads",
    ),
    "alloca": (r" = (?P<fault>alloca|call i8\* @llvm\.stacksave)\b", "the stack is in memory"),
    "unaligned": (
        r"(?<!\S)(?P<fault>load|store) (?:float|double)\b.*, align 1\n",
        "an access must be naturally aligned",
    ),
}


def lack_faults(text: str, target: Target, program: bool) -> Iterator[tuple[int, str, str]]:
    """The position, the rule and the message of the first fault on each line."""
    for lack in target.lacks:
        if lack == "alloca" and not program:
            continue
        pattern, message = _RULES[lack]
        line_end = 0
        for found in re.finditer(pattern.format(module="" if program else _LEFT_TO_THE_LINK), text):
            if (position := found.start("fault")) >= line_end:
                line_end = text.find("\n", position)
                yield position, lack, message
