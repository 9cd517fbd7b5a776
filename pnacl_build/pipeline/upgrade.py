"""Gets a module, however old its compiler, into the text that LLVM prints today."""

import re

from pnacl_build.abi.notes import HEADER
from pnacl_build.ir.reader import target_string
from pnacl_build.pipeline import llvm


def has_layout(text: str) -> bool:
    return bool(target_string(text, "datalayout"))


def printed(source: str | bytes) -> str:
    """The module in plain form, verified, and with a data layout."""
    if isinstance(source, bytes):
        source = llvm.canonical(source)
        if has_layout(source):
            return source
    return llvm.canonical(_with_layout(source))


def _with_layout(text: str) -> str:
    """Without one, the layout is that of the target if LLVM knows it, or else PNaCl's."""
    if has_layout(text):
        return text
    triple = target_string(text, "triple")
    layout = (triple and llvm.layout_of(triple)) or target_string(HEADER, "datalayout")
    # On the first line, so that no line's number changes.
    return f'target datalayout = "{layout}" ' + re.sub(r'target\s+datalayout\s*=\s*""', "", text)
