"""A compiler's text is read as it is, once LLVM has verified it, and is never printed again.

That is safe only for text which LLVM would print the same. The top level is compared here with
what it does print, and `shapes.py` compares each shape of line with how it would be written.
Anything else raises `Irregular`, and the file then takes the general way.
"""

import re

from pnacl_build.frontend import llvm
from pnacl_build.support.errors import PNaClError

_ATTACHMENT = re.compile(r",? ![-\w.]+ !\d+")
_GROUP_NUMBER = re.compile(r" #\d+")
_COMPARED = ("@", "declare ", "define ", "target ")
_GROUP = re.compile(
    r'attributes #\d+ = \{(?: (?:"[^"\\]*"(?:="[^"]*")?|\w+(?:=\w+|\([^()]*\))?))+ \}'
)
_NODE = re.compile(r"![-\w.]+ = (?:distinct )?!(?!DILocation\((?!line: \d+, (?:column|scope)))")
_FUNCTION = re.compile(r"de(?:fine|clare)[\s{\[<%!]")
_ASSEMBLY = re.compile(r"module\s")


def top_level_is_as_printed(stubs: str) -> bool:
    """`stubs` is a module whose functions are empty. Its metadata is left out, to save time."""
    lines = stubs.split("\n")
    kept = [line for line in lines if not line.startswith("!")]
    groups = [line for line in kept if line.startswith("attributes ")]
    if not (all(map(_GROUP.fullmatch, groups)) and _hold_only_metadata(lines)):
        return False
    text = _ATTACHMENT.sub("", "\n".join(kept))
    try:
        return _compared(llvm.canonical(text)) == _compared(text)
    except PNaClError:
        return False


def is_valid(text: str) -> bool:
    try:
        llvm.verify(text)
    except PNaClError:
        return False
    return True


def is_readable(stubs: str, text: str) -> bool:
    return top_level_is_as_printed(stubs) and is_valid(text)


def _hold_only_metadata(lines: list[str]) -> bool:
    """Whether each line that starts with `!` is one node, and nothing else follows it."""
    nodes = [line for line in lines if line.startswith("!")]
    text = "\n".join(nodes)
    more = text.count("=") > len(nodes) or _FUNCTION.search(text) or _ASSEMBLY.search(text)
    return not more and all(map(_NODE.match, nodes))


def _compared(text: str) -> list[str]:
    lines = _GROUP_NUMBER.sub("", text).split("\n")
    return sorted(line for line in lines if line.startswith(_COMPARED))
