"""Compiles libc++ and libc++abi with exceptions, which Zig's own build for WASI leaves out."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pnacl_build.toolchain.zig import bitcode, zig_library

OWN_SOURCES = Path(__file__).with_name("runtime")

_LEFT_OUT = {
    # WASI has no threads.
    "atomic", "barrier", "condition_variable", "condition_variable_destructor", "future", "mutex",
    "mutex_destructor", "shared_mutex", "thread", "cxa_thread_atexit",
    # One stands in for exceptions, and the other reads a native unwinder's tables.
    "cxa_noexception", "cxa_personality",
}  # fmt: skip
_FLAGS = (
    "-O2", "-g0", "-w", "-std=c++23", "-fexceptions", "-faligned-allocation", "-DNDEBUG",
    "-D_LIBCPP_BUILDING_LIBRARY",
)  # fmt: skip
_LIBCXX_FLAGS = ("-DLIBCXX_BUILDING_LIBCXXABI", "-DLIBC_NAMESPACE=__llvm_libc_common_utils")
_ABI_FLAGS = ("-D_LIBCXXABI_BUILDING_LIBRARY", "-D_LIBCXXABI_HAS_NO_THREADS")
_FILE_FLAGS = {"cxa_default_handlers": ("-D__cxa_demangle=__pnacl_type_name",)}


def members() -> list[tuple[str, bytes]]:
    """The name and the bitcode of each, in the order of search."""
    libcxx, abi = zig_library() / "libcxx" / "src", zig_library() / "libcxxabi" / "src"
    folders = {
        libcxx: _LIBCXX_FLAGS,
        libcxx / "ryu": _LIBCXX_FLAGS,
        abi: _ABI_FLAGS,
        OWN_SOURCES: _ABI_FLAGS,
    }
    includes = [f"-I{folder}" for folder in (libcxx, libcxx.with_name("libc"), abi)]
    files = [
        file
        for folder in folders
        for file in sorted(folder.glob("*.cpp"))
        if file.stem not in _LEFT_OUT
    ]

    def compiled(file: Path) -> tuple[str, bytes]:
        flags = [*_FLAGS, *folders[file.parent], *_FILE_FLAGS.get(file.stem, ()), *includes]
        return f"{file.stem}.o", bitcode(
            "c++", str(file), *flags, "-c", "-emit-llvm", "-o", "out.bc"
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compiled, files))
