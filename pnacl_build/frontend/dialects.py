"""What to do about text that LLVM has refused: respell it, or say what it is."""

import re

from pnacl_build.frontend import llvm
from pnacl_build.frontend.old_constants import without_removed_constants
from pnacl_build.ir.reading.syntax import closing, fields
from pnacl_build.ir.text import readable
from pnacl_build.support.errors import PNaClError

_OLD_INRANGE = re.compile(r"(?<=,)\s*inrange(?= +(?:i\d|<))")
_MMX = re.compile(r'(?<![-\w$.@%!"])x86_mmx\b')
_ASM_GOTO = re.compile(r'(\bcallbr .* asm [^"]*"[^"]*", ")([^"]*)"(\(.*blockaddress.*)')
_SUMMARY = re.compile(r"(?m)^\^\d+ = .*")
_COMMA = "\\2C"  # inside quotes

_C_SOURCE = re.compile(
    r"(?m)^\s*(?:#\s*(?:include|define|if|pragma)|/[/*]|(?:typedef|static|extern|struct|int|void"
    r"|char|unsigned|long|short|float|double|const|inline|enum|class|template|namespace|using|\w+_t)\b)"
)
_BEFORE_3_7 = re.compile(
    r"expected comma after (?:load|getelementptr|alias or ifunc)'s type"
    r"|unexpected type in metadata definition"
)
_UNTYPED_ATTRIBUTE = re.compile(r"expected '\(': .*\b(?:byval|sret|inalloca)\b(?!\()")
_PRODUCER = re.compile(r'!"((?:[^"]*\\20)?(clang|rustc|zig)\\20(?:version\\20)?(\d+)[\w.]*)')


def respelled(text: str) -> str:
    """The same module in today's syntax, with every line where it was."""
    text = _OLD_INRANGE.sub("", text)  # a promise to the optimiser, and nothing more
    text = _SUMMARY.sub("", text)  # of -flto; LLVM cannot pass over every kind that it prints
    text = _ASM_GOTO.sub(_asm_goto, _MMX.sub("<1 x i64>", text))
    return without_removed_constants(text)


def _asm_goto(found: re.Match[str]) -> str:
    """Up to LLVM 14, the labels of `asm goto` were also its last arguments."""
    if found[3].count("(") != found[3].count(")"):
        return found[0]
    end = closing(found[3], 0)
    arguments, constraints = fields(found[3][1:end]), found[2].split(_COMMA)
    inputs = [index for index, each in enumerate(constraints) if not each.startswith(("~", "\\3D"))]
    labels = re.match(r"[^\[]*\[([^\]]*)", found.string[found.start(3) + end :])
    count = labels[1].count("label ") if labels else 0
    if not count or "\\21" in found[2]:
        return found[0]
    for index in inputs[-count:]:
        constraints[index] = "\\21i"
    return f'{found[1]}{_COMMA.join(constraints)}"({", ".join(arguments[:-count])}{found[3][end:]}'


def llvm_version() -> int:
    return int(llvm.binding().llvm_version_info[0])


def too_new(producer: str) -> str:
    version = llvm_version()
    return (
        f"this was written by {producer}, which is newer than llvmlite's LLVM {version}; upgrade "
        f"llvmlite, or use a compiler that is built on LLVM {version} or older"
    )


def explained(error: PNaClError, text: str) -> PNaClError:
    """The error, with its likely cause if the text is not IR that this LLVM should read."""
    if "expected top-level entity" in error.message and _is_c(text, error.line or 1):
        error.message = (
            "this is C or C++ source, not LLVM IR; compile it first, with "
            "`clang --target=wasm32-wasi -S -emit-llvm`"
        )
    elif _BEFORE_3_7.search(error.message) or _UNTYPED_ATTRIBUTE.search(error.message):
        version = "3.7" if _BEFORE_3_7.search(error.message) else "12"
        error.message += (
            f"\n  This is the syntax of LLVM before {version}. Give the module as bitcode, which "
            "the old compiler writes with -c -emit-llvm, or use a newer compiler."
        )
    elif found := _PRODUCER.search(text):
        producer = readable(found[1])
        if found[2] != "clang":
            error.message += (
                f"\n  This was written by {producer}. If its LLVM is newer than llvmlite's LLVM "
                f"{llvm_version()}, upgrade llvmlite or use an older compiler."
            )
        elif int(found[3]) > llvm_version():
            error.message = f"{too_new(producer)}\n  {error.message}"
    return error


def _is_c(text: str, line: int) -> bool:
    """C is refused at its first word."""
    *earlier, refused = text.split("\n", line)[:line]
    return not "".join(earlier).strip() and bool(_C_SOURCE.match(refused))
