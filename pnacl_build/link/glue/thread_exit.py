"""Destructors of C++ `thread_local` objects, which the WASI libraries do not provide for.

They run newest first, and before any exit handler, so they have a list of their own. A node of it
is three addresses: the destructor, its object, and the next older node.
"""

from collections.abc import Callable

from pnacl_build.abi.notes import is_wasm32
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.types import I32, PTR, VOID
from pnacl_build.ir.values import Value
from pnacl_build.link.glue.startup import PROCEDURE, Startup
from pnacl_build.link.resolution.table import Binding, SymbolTable

_REGISTER, _DESTROY = "@__cxa_thread_atexit", "@pnacl.thread_exit"


def thread_exit(table: SymbolTable, code: Startup, pull: Callable[[], None]) -> Binding | None:
    """What destroys them, if there are any. A host that starts threads has to end them itself."""
    undefined = table.undefined()
    if _REGISTER not in undefined or "@pthread_create" in undefined:
        return None
    if not is_wasm32(code.module.triple):
        return None
    newest = code.zeros("@pnacl.thread_objects", 4)

    def register(b: Builder, destructor: Value, instance: Value, library: Value) -> Value:
        node = b.call_external("malloc", PTR, constant(I32, 12))
        failed, push = b.new_block("failed"), b.new_block("push")
        b.branch(b.icmp("eq", b.bits_of(node), 0), failed, push)
        b.enter(failed)
        b.trap()
        b.emit("unreachable", VOID, [])
        b.enter(push)
        for index, field in enumerate((destructor, instance, b.load(PTR, newest))):
            b.store(field, b.offset(node, 4 * index))
        b.store(node, newest)
        return constant(I32, 0)

    def destroy(b: Builder) -> None:
        test, pop, done = map(b.new_block, ("test", "pop", "done"))
        b.jump(test)
        b.enter(test)
        node = b.load(PTR, newest)
        b.branch(b.icmp("eq", b.bits_of(node), 0), done, pop)
        b.enter(pop)
        destructor, instance, older = (b.load(PTR, b.offset(node, at)) for at in (0, 4, 8))
        b.store(older, newest)
        b.call(destructor, instance, signature=Signature.of(VOID, [PTR]))
        b.jump(test)
        b.enter(done)

    table.bind(_REGISTER, code.define(_REGISTER, Signature.of(I32, [PTR] * 3), register))
    table.add(code.module)  # again, now that it imports `malloc`
    pull()
    code.module.notes.without_handlers.add(_DESTROY)  # C++ terminates if a destructor throws here
    return code.define(_DESTROY, PROCEDURE, destroy)
