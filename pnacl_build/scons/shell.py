"""Words of a command line, kept with their quotes so that they mean what the user wrote."""

import re
import shlex
import sys
from typing import Any

from SCons.Subst import SUBST_CMD
from SCons.Util import flatten

if sys.platform == "win32":
    _WORD = re.compile(r'(?:"[^"]*"|\S)+')
else:
    _WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\([^)]*\)|\S)+""")
_NEEDS_NO_QUOTES = re.compile(r"[\w@+=:,./-]+")


def words(env: Any, text: str, target: Any, source: Any = None, mode: int = SUBST_CMD) -> list[str]:
    """`text` expanded, and split where the shell will split it, which is not where SCons does."""
    lines = env.subst_list(text, mode, [target], flatten(source or []))
    escaped = (word.escape(lambda plain: quoted(env, plain)) for line in lines for word in line)
    return _WORD.findall(" ".join(escaped))


def quoted(env: Any, text: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    return str(env["ESCAPE"](text)) if sys.platform == "win32" else shlex.quote(text)


def unquoted(word: str) -> str:
    if sys.platform == "win32":
        return word.replace('"', "")
    try:
        return word if _NEEDS_NO_QUOTES.fullmatch(word) else " ".join(shlex.split(word))
    except ValueError:  # a quote is left open, which the shell will report
        return word
