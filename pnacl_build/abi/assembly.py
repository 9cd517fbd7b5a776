"""Tells assembly that does nothing from assembly that does something."""

import re

from pnacl_build.ir.module import Module
from pnacl_build.ir.text import global_ref

_IDLE = re.compile(
    r"""
    (?:(?:\d+|\.L[\w.${}:]*?):\s*)*  # labels that no other file can name
    (?:
      | nop(?:\.[nw])? | pause | yield | rep\s+nop
      | \.(?:p2align|balign|align)\s+\w+(?:\s*,\s*(?:0x90)?(?:\s*,\s*\w+)?)?  # filled with nops
      | \.(?:text|data|previous|popsection|att_syntax|intel_syntax|syntax|arm|thumb)(?:\s+\w+)?
      | \.(?:section|pushsection|ident|file|loc|arch|arch_extension|cpu|fpu|option|attribute)\s.*
      | \.cfi_\w+(?:\s.*)?
      | \.globa?l\s+(?P<symbol>[\w.$]+)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"/\*(?s:.*?)\*/|(?://|\$\{:comment\}|(?m:^)[ \t]*#).*"


def first_effect(module: Module, text: bytes) -> str | None:
    """The first statement that does more than take time or space, if there is one."""
    is_arm = module.triple.startswith(("arm", "thumb", "aarch64"))  # where `#` starts a number
    comment = f"{_COMMENT}|{'@' if is_arm else '#'}.*"
    code = re.sub(
        f"({_STRING})|{comment}", lambda found: '""' if found[1] else " ", text.decode("latin-1")
    )
    code = re.sub(r"\brep\s*[;\n]\s*nop\b", "pause", code)
    for statement in map(str.strip, re.split(r"[;\n\r]", code)):
        found = _IDLE.fullmatch(statement)
        if not found or (found["symbol"] and _is_private(module, found["symbol"])):
            return " ".join(statement.split())[:60]
    return None


def _is_private(module: Module, name: str) -> bool:
    """Whether `.globl` would change its linkage."""
    symbol = module.symbols.get(global_ref(name))
    return symbol is not None and symbol.linkage != "external"
