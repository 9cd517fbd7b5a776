"""All use of LLVM. It judges what is valid and prints IR in the one spelling that is read."""

import re
import weakref
from functools import cache
from typing import Any

from pnacl_build.ir.text import plain, readable
from pnacl_build.support.errors import PNaClError

_PLACE = re.compile(r"<string>:(\d+):\d+: error: (.*)\n(.*)")


@cache
def binding() -> Any:
    import llvmlite.binding

    # Or the parser would verify a module that has debug info, and end the process if it failed.
    llvmlite.binding.set_option("", "-disable-auto-upgrade-debug-info")
    return llvmlite.binding


def parse(source: str | bytes) -> Any:
    """A verified llvmlite module, from text or bitcode."""
    llvm = binding()
    # In a shared context, a second module's types would be renamed.
    context = llvm.create_context()
    try:
        read = llvm.parse_assembly if isinstance(source, str) else llvm.parse_bitcode
        module = read(source, context)
        # Were both garbage in one cycle, the context could be freed first, which crashes.
        weakref.finalize(module, id, context)
        module.verify()
    except RuntimeError as error:
        raise _described(str(error)) from None
    return module


def verify(text: str) -> None:
    parse(text).close()


def canonical(source: str | bytes) -> str:
    """The module as LLVM prints it, in plain form and without its file's name."""
    with parse(source) as module:
        text = plain(str(module))
    return text.replace('source_filename = "\\3Cstring\\3E"\n', "", 1)


def optimised(text: str, unroll: bool) -> str:
    """The module after the pipeline of -O2, without vectors. Attributes ask for small code."""
    llvm = _optimiser()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    tuning.loop_unrolling = unroll
    # Its costs are those of a plain 32-bit machine.
    machine = llvm.Target.from_triple("wasm32-unknown-unknown").create_target_machine()
    builder = llvm.create_pass_builder(machine, tuning)
    with parse(text) as module:
        builder.getModulePassManager().run(module, builder)
        return plain(str(module))


@cache
def _optimiser() -> Any:
    llvm = binding()
    llvm.initialize_all_targets()
    llvm.set_option("", "-funcspec-max-clones=0")  # every function keeps its name
    return llvm


def layout_of(triple: str) -> str | None:
    """The data layout that LLVM gives this target, if it has the target."""
    llvm = binding()
    llvm.initialize_all_targets()
    try:
        return str(llvm.Target.from_triple(triple).create_target_machine().target_data)
    except (RuntimeError, UnicodeError):
        return None


def _described(report: str) -> PNaClError:
    if found := _PLACE.search(report):
        return PNaClError(
            f"invalid IR: {found[2]}: `{readable(found[3].strip())[:160]}`", line=int(found[1])
        )
    first, *rest = (line.strip() for line in report.strip().splitlines() or [""])
    if first.startswith("LLVM bitcode"):
        return PNaClError(f"invalid bitcode: {' '.join(rest)}")
    error = PNaClError(f"invalid IR: {first}" + "".join(f" `{line[:160]}`" for line in rest[:1]))
    # It may print a value and then its user. Other functions can have the same names.
    shown = [line.split(", ")[0] for line in rest[:2]]
    if shown:
        error.near(shown[0])
    if shown[1:]:
        error.near("", after=rf"(?s)\bdefine\s(?=(?:(?!\n\}}).)*{re.escape(shown[1])})")
    return error
