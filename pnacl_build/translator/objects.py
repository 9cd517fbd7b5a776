"""Cuts a native module into objects, so that code generation uses every core and little memory.

The cuts depend on the text alone, so the result is the same with any number of jobs.
"""

import re
from collections.abc import Iterable

from pnacl_build.engine.outline import partition
from pnacl_build.ir.reader import IMPORT_LINE, top_level
from pnacl_build.ir.text import GLOBAL
from pnacl_build.support import workers
from pnacl_build.translator.codegen import HEADER, emit_object

OBJECT_TEXT_BYTES = 1_000_000

_INTERNAL = re.compile(r"^(define |@\S+ = )internal ")


def emit_objects(text: str, features: Iterable[str], jobs: int) -> list[bytes]:
    return workers.each(emit_object, [(part, features) for part in _parts(text)], jobs)


def _parts(text: str) -> list[str]:
    count = len(text) // OBJECT_TEXT_BYTES
    if count < 2:
        return [text]
    definitions: dict[str, str] = {}
    declarations: dict[str, str] = {}
    for line, body in top_level(text):
        if not (found := GLOBAL.search(line)):
            continue
        if found[0] in declarations:
            return [text]  # for LLVM to refuse
        if IMPORT_LINE.match(line):
            declarations[found[0]] = f"{line}\n"
        else:
            # An internal symbol has a suffix already, which keeps it apart from the libraries'.
            line = _INTERNAL.sub(r"\1hidden ", line)
            definitions[found[0]] = f"{line}{body}}}\n" if body else f"{line}\n"
            declarations[found[0]] = _declaration(found[0], line)
    parts = []
    sizes = {ref: len(definition) for ref, definition in definitions.items()}
    for refs in filter(None, partition(sizes, count)):
        own = "".join(definitions[ref] for ref in refs)
        elsewhere = (declarations.keys() & GLOBAL.findall(own)).difference(refs)
        parts.append("".join([HEADER, own, *(declarations[ref] for ref in sorted(elsewhere))]))
    return parts


def _declaration(ref: str, definition: str) -> str:
    if definition.startswith("@"):
        return f"{ref} = external global [0 x i8]\n"
    header = definition.removeprefix("define ").rpartition(")")[0]
    return f"declare {header}) nobuiltin\n"
