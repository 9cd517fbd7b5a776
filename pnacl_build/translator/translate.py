"""A stable program to a WASI module."""

from collections.abc import Callable, Sequence

from pnacl_build.abi.files.reader import read_checked
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.abi.notes import is_wasm32
from pnacl_build.frontend.llvm import verify
from pnacl_build.ir.text import decoded
from pnacl_build.support.errors import PNaClError
from pnacl_build.support.workers import isolated
from pnacl_build.toolchain.installation import require
from pnacl_build.translator.boundary import Boundary
from pnacl_build.translator.closing import closed
from pnacl_build.translator.objects import emit_objects
from pnacl_build.translator.wasi import link_objects


def translate(
    program: bytes,
    name: str,
    *,
    notify: Callable[[str], None],
    jobs: int = 1,
    also_exported: Sequence[str] = (),
) -> bytes:
    """`name` is the file's, for messages. `notify` is told before anything that takes long.

    `also_exported` are symbols of the WebAssembly linker's own.
    """
    require("ziglang")
    require("wasmtime")
    stable = read_checked(name, program)
    try:
        _require_wasm_program(stable)
        try:
            boundary = Boundary(closed(stable, notify))
            objects = emit_objects(boundary.program, boundary.glue, boundary.features, jobs)
        except Exception:
            isolated(verify, decoded(program))  # if the fault is the file's, this gives its line
            raise
        return link_objects(objects, boundary.entry, [*boundary.exported_data, *also_exported])
    except PNaClError as error:
        raise PNaClError(error.message, name, error.line) from None


def _require_wasm_program(stable: StableModule) -> None:
    if stable.notes.kind != "program":
        raise PNaClError(
            "this is a module, not a program; link it first with `pnacl-build link` or PNaClLink"
        )
    if not is_wasm32(stable.triple):
        raise PNaClError(
            f"this program was compiled for {stable.triple or 'no target'}, whose types and "
            "variadic calls differ from WASI's; compile it with --target=wasm32-wasi"
        )
