"""A stable program to a WASI module."""

from collections.abc import Callable

from pnacl_build.frontend.llvm import verify
from pnacl_build.frontend.source import decoded
from pnacl_build.link.symbols import StableFile, read_stable
from pnacl_build.link.table import is_wasm32
from pnacl_build.link.validation import require_form
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.workers import isolated
from pnacl_build.toolchain.installation import FROM_LIBCXX, require
from pnacl_build.translator.boundary import Boundary
from pnacl_build.translator.objects import emit_objects
from pnacl_build.translator.wasi import link_objects


def translate(program: bytes, name: str, *, notify: Callable[[str], None], jobs: int = 1) -> bytes:
    """`name` is the file's, for messages. `notify` is told before anything that takes long."""
    require("ziglang")
    require("wasmtime")
    stable = read_stable(name, program)
    try:
        _require_wasm_program(stable)
        require_form(stable)
        imports = [ref for ref, symbol in stable.symbols.items() if not symbol.defined]
        boundary = Boundary(stable)
        text = boundary.native_module()
        try:
            objects = emit_objects(text, boundary.features, jobs)
        except PNaClError as error:
            isolated(verify, decoded(program))  # if the fault is the file's, this gives its line
            raise PNaClError(f"cannot translate: {error.message}") from None
        return link_objects(
            objects,
            entry=boundary.entry,
            start_file=boundary.needs_start_file,
            cxx=any(map(FROM_LIBCXX.match, imports)),
            exported_data=boundary.exported_data,
            notify=notify,
        )
    except PNaClError as error:
        raise PNaClError(error.message, name, error.line) from None


def _require_wasm_program(stable: StableFile) -> None:
    if stable.notes.kind != "program":
        raise PNaClError(
            "this is a module, not a program; link it first with `pnacl-build link` or PNaClLink"
        )
    if not is_wasm32(stable.notes.triple):
        raise PNaClError(
            f"this program was compiled for {stable.notes.triple or 'no target'}, whose types and "
            "variadic calls differ from WASI's; compile it with --target=wasm32-wasi"
        )
