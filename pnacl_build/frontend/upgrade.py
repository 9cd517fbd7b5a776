"""Gets a module, however old its compiler, into the text that LLVM prints today."""

import re

from pnacl_build.abi.notes import HEADER
from pnacl_build.frontend import llvm
from pnacl_build.ir.reading.reader import target_string
from pnacl_build.ir.text import quote
from pnacl_build.support.errors import PNaClError


def has_layout(text: str) -> bool:
    return bool(target_string(text, "datalayout"))


def printed(source: str | bytes) -> str:
    """The module in plain form, verified, and with a data layout."""
    if isinstance(source, bytes):
        source = _from_bitcode(source)
        if has_layout(source):
            return source
    text = _with_layout(source)
    try:
        return llvm.canonical(text)
    except PNaClError as error:
        refusal = error
    from pnacl_build.frontend import dialects

    try:
        if (respelled := dialects.respelled(text)) != text:
            return llvm.canonical(respelled)
    except PNaClError as error:
        refusal = error
    if not has_layout(source):  # the user did not write the layout that starts the first line
        refusal.message = re.sub(r'`target datalayout = "[^"]*" ?', "`", refusal.message)
    raise dialects.explained(refusal, source)


def _from_bitcode(data: bytes) -> str:
    from pnacl_build.frontend import bitcode, dialects

    # Newer bitcode can be misread without an error, so it is not tried.
    producer = re.match(r"LLVM((\d+)[\d.]*)", bitcode.producer(data))
    if producer and int(producer[2]) > dialects.llvm_version():
        raise PNaClError(dialects.too_new(f"LLVM {producer[1]}"))
    text = llvm.canonical(data)
    # LLVM's reader modernises the layout, which would move fields after `sizeof` was fixed.
    own = f"target datalayout = {quote(bitcode.data_layout(data).encode('latin-1'))}"
    return re.sub(r'(?m)^target datalayout = "[^"]*"', lambda _: own, text, count=1)


def _with_layout(text: str) -> str:
    """Without one, the layout is that of the target if LLVM knows it, or else PNaCl's."""
    if has_layout(text):
        return text
    triple = target_string(text, "triple")
    layout = (triple and llvm.layout_of(triple)) or target_string(HEADER, "datalayout")
    # On the first line, so that no line's number changes.
    return f'target datalayout = "{layout}" ' + re.sub(r'target\s+datalayout\s*=\s*""', "", text)
