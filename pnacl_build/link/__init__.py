"""Everything after lowering. Each step works on `symbols` and `data`: stable files, as outlines.

Linking     `linker` runs, in order: `table` (resolution, with `archive`), `roots` (with `startup`
            and `thread_exit`), `reach` (with `thunks`), `merge`, `imports`, `threads` and
            `validation`.
The libc    `libc` lowers (`lowering`) what `libc_sources` and `slicing` give, and keeps it in
            `store`.
Translating `translator` runs `boundary` (with `unprototyped`, `adapters` and `target`), `objects`
            (with `codegen`) and `wasi`. `runner` runs the result. `toolchain` and `zig` find and
            start the tools.
Loading     `load` gives back ends the objects of `model`.
"""
