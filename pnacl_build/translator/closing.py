"""Closes a program with the lowered libraries, as `link --libc --single-threaded` would have."""

from collections.abc import Callable

from pnacl_build.abi import form
from pnacl_build.abi.files.stable_bodies import has_opcode
from pnacl_build.abi.files.stable_module import StableModule, set_linkage
from pnacl_build.ir.text import name_of
from pnacl_build.link.glue.startup import CALL_DTORS, is_like_main
from pnacl_build.link.linker import Linker, runtime_for
from pnacl_build.link.program import stage
from pnacl_build.link.resolution.roots import MAINS
from pnacl_build.passes.program.control import jumps
from pnacl_build.passes.program.threads import make_single_threaded
from pnacl_build.support.errors import PNaClError
from pnacl_build.translator import undefined


def closed(program: StableModule, notify: Callable[[str], None]) -> StableModule:
    """Its entry point is `_start`, or it has none."""
    notes = program.notes
    if notes.entry and notes.entry not in (each.ref for each in program.definitions()):
        raise PNaClError(f"the entry point {name_of(notes.entry)} is not defined")
    notes.without &= {"float"}  # WebAssembly lacks nothing, but the convention is fixed
    stage.take([make_single_threaded, undefined.run], program)
    native = notes.native.get(notes.entry or "", "")
    entry = notes.entry if notes.entry == "@_start" or _runs_as_main(native) else None
    notes.entry = entry
    if entry in ("@_start", None) and not _needs_libraries(program):
        return program
    if CALL_DTORS in notes.shared:
        entry = None if entry == "@_start" else entry  # it flushes its streams already
    for ref in notes.shared.intersection(MAINS):  # the entry point calls it, after other things
        set_linkage(program.symbols[ref], "internal")
    exports = [ref for ref in program.exports() if ref != entry]
    whole = Linker(
        [program],
        notes.target,
        runtime=runtime_for(program, notes.target, notify),
        entry=entry,
        exports=exports,
        single_threaded=True,
        closing=True,
    ).program()
    whole.notes.entry = notes.entry and "@_start"
    return whole


def _runs_as_main(native: str) -> bool:
    return is_like_main(native) and (native.endswith("()") or "," in native)


def _needs_libraries(program: StableModule) -> bool:
    return (
        bool(program.notes.aliases)
        or jumps.is_needed(program)
        or any(has_opcode(each, "frem") for each in program.definitions())
        or any(
            ref not in program.notes.wasm_imports and not form.target_intrinsic(ref)
            for ref in program.imports()
        )
    )
