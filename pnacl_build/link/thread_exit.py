"""Destructors of C++ `thread_local` objects, which the WASI libraries do not provide for.

They run newest first, and before any exit handler, so they have a list of their own.
"""

from pnacl_build.abi.notes import Notes
from pnacl_build.link.lowering import lower_generated
from pnacl_build.link.symbols import StableFile
from pnacl_build.link.table import SymbolTable, is_wasm32

RUN_DESTRUCTORS = "@pnacl.thread_exit"

_SOURCE = """
%node = type { ptr, ptr, ptr } ; the destructor, its object, and the next older node
@pnacl.thread_objects = internal global ptr null
declare ptr @malloc(i32)
declare void @llvm.trap()

define i32 @__cxa_thread_atexit(ptr %destructor, ptr %object, ptr %library) {
entry:
  %new = call ptr @malloc(i32 12)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %fail, label %push
fail:
  call void @llvm.trap()
  unreachable
push:
  %older = load ptr, ptr @pnacl.thread_objects
  %one = insertvalue %node undef, ptr %destructor, 0
  %two = insertvalue %node %one, ptr %object, 1
  %three = insertvalue %node %two, ptr %older, 2
  store %node %three, ptr %new
  store ptr %new, ptr @pnacl.thread_objects
  ret i32 0
}

define void @pnacl.thread_exit() {
entry:
  br label %next
next:
  %newest = load ptr, ptr @pnacl.thread_objects
  %empty = icmp eq ptr %newest, null
  br i1 %empty, label %done, label %pop
pop:
  %node = load %node, ptr %newest
  %destructor = extractvalue %node %node, 0
  %object = extractvalue %node %node, 1
  %older = extractvalue %node %node, 2
  store ptr %older, ptr @pnacl.thread_objects
  call void %destructor(ptr %object)
  br label %next
done:
  ret void
}
"""


def thread_exit_module(table: SymbolTable, notes: Notes) -> StableFile | None:
    """If the program needs it. A host that starts threads has to end them itself."""
    undefined = table.undefined()
    needed = "@__cxa_thread_atexit" in undefined and "@pthread_create" not in undefined
    if needed and is_wasm32(notes.triple):
        return lower_generated("the start-up code", _SOURCE, notes)
    return None
