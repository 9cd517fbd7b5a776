"""What a closed program needs from its back end. Each compiled script starts with this text.

A routine for an intrinsic with a type suffix (`llvm.ctlz.i32`) takes that width first, as `n`.
"""

import math
import os
import struct
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

PAGE = 1 << 16
STACK_TOP = 8 << 20  # the stack grows down from here, and variables lie above
BAD_DESCRIPTOR, CANNOT_SEEK = 8, 70  # WASI's error numbers

memory = bytearray()
stack_pointer = STACK_TOP

_INTEGERS = {
    n: struct.Struct(f"<{code}") for n, code in {8: "B", 16: "H", 32: "I", 64: "Q"}.items()
}
load8, load16, load32, load64 = (layout.unpack_from for layout in _INTEGERS.values())
store8, store16, store32, store64 = (layout.pack_into for layout in _INTEGERS.values())


class TrapError(Exception):
    pass


def trap() -> NoReturn:
    raise TrapError("unreachable")


def start(entry: Callable[[], int | None]) -> NoReturn:
    sys.setrecursionlimit(1_000_000)
    try:
        sys.exit(entry())
    except (TrapError, ZeroDivisionError, RecursionError, struct.error) as error:
        print(f"trap: {error}", file=sys.stderr)
        sys.exit(134)


# Memory


def reserve(size: int) -> None:
    memory.extend(bytes(size + -size % PAGE))


def span(address: int, length: int) -> slice:
    if length and address + length > len(memory):
        raise TrapError("access outside memory")
    return slice(address, address + length)


def write(address: int, data: bytes | bytearray) -> None:
    memory[span(address, len(data))] = data


def allocate(size: int, align: int) -> int:
    global stack_pointer
    stack_pointer = (stack_pointer - size) // align * align
    if stack_pointer <= 0:
        raise TrapError("stack overflow")
    return stack_pointer


def llvm_stacksave() -> int:
    return stack_pointer


def llvm_stackrestore(saved: int) -> None:
    global stack_pointer
    stack_pointer = saved


def llvm_memmove(n: int, target: int, source: int, length: int, *_: int) -> None:
    write(target, memory[span(source, length)])


def llvm_memset(n: int, target: int, byte: int, length: int, *_: int) -> None:
    write(target, bytes([byte]) * length)


def pnacl_target_wasm_memory_size(n: int, index: int) -> int:
    return len(memory) // PAGE


def pnacl_target_wasm_memory_grow(n: int, index: int, pages: int) -> int:
    before = len(memory) // PAGE
    if (before + pages) * PAGE >= 2**31:
        return 2**32 - 1
    reserve(pages * PAGE)
    return before


llvm_memcpy = llvm_memmove
llvm_trap = trap

# Arithmetic


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def real32(bits: int) -> float:
    return float(struct.unpack(">f", bits.to_bytes(4))[0])


def real64(bits: int) -> float:
    return float(struct.unpack(">d", bits.to_bytes(8))[0])


def bits32(x: float) -> int:
    try:
        return int.from_bytes(struct.pack(">f", x))
    except OverflowError:
        return bits32(x * math.inf)


def bits64(x: float) -> int:
    return int.from_bytes(struct.pack(">d", x))


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if b and not math.isinf(a) else math.nan


def to_integer(x: float) -> int:
    return int(x) if math.isfinite(x) else 0


def from_integer(value: int, n: int) -> int:
    if n == 64:
        return bits64(float(value))
    if abs(value) >> 53 and value & 0xFFF:  # a sticky bit, so that rounding twice is right
        value = value & ~0xFFF | 0x800
    return bits32(float(value))


def llvm_fabs(n: int, bits: int) -> int:
    return bits & ~(1 << n - 1)


def llvm_sqrt(n: int, bits: int) -> int:
    real, to_bits = (real32, bits32) if n == 32 else (real64, bits64)
    return to_bits(math.sqrt(real(bits)) if real(bits) >= 0 else math.nan)


def llvm_bswap(n: int, value: int) -> int:
    return int.from_bytes(value.to_bytes(n // 8), "little")


def llvm_ctlz(n: int, value: int, _: int) -> int:
    return n - value.bit_length()


def llvm_cttz(n: int, value: int, _: int) -> int:
    return (value & -value).bit_length() - 1 if value else n


def llvm_ctpop(n: int, value: int) -> int:
    return value.bit_count()


# Atomics, for one thread. A program linked with --single-threaded has none.


def llvm_nacl_atomic_load(n: int, address: int, *_: int) -> int:
    return int(_INTEGERS[n].unpack_from(memory, address)[0])


def llvm_nacl_atomic_store(n: int, value: int, address: int, *_: int) -> None:
    _INTEGERS[n].pack_into(memory, address, value % (1 << n))


def llvm_nacl_atomic_rmw(n: int, operation: int, address: int, value: int, _: int) -> int:
    old = llvm_nacl_atomic_load(n, address)
    results = (old + value, old - value, old | value, old & value, old ^ value, value)
    llvm_nacl_atomic_store(n, results[operation - 1], address)
    return old


def llvm_nacl_atomic_cmpxchg(n: int, address: int, expected: int, value: int, *_: int) -> int:
    old = llvm_nacl_atomic_load(n, address)
    if old == expected:
        llvm_nacl_atomic_store(n, value, address)
    return old


def llvm_nacl_atomic_is_lock_free(*_: int) -> int:
    return 1


llvm_nacl_atomic_fence = llvm_nacl_atomic_fence_all = llvm_nacl_atomic_is_lock_free  # no effect

# WASI: arguments, the standard streams, a clock and exit. A 64-bit parameter arrives as two
# values when the integer limit is 32, which is why some of these take `*rest`.


def wasi_proc_exit(status: int) -> NoReturn:
    sys.exit(status)


def _sizes(strings: list[bytes], count: int, size: int) -> int:
    store32(memory, count, len(strings))
    store32(memory, size, sum(len(string) + 1 for string in strings))
    return 0


def _strings(strings: list[bytes], pointers: int, buffer: int) -> int:
    for index, string in enumerate(strings):
        store32(memory, pointers + 4 * index, buffer)
        write(buffer, string + b"\0")
        buffer += len(string) + 1
    return 0


_ARGUMENTS = [os.fsencode(word) for word in sys.argv]
wasi_args_sizes_get, wasi_args_get = partial(_sizes, _ARGUMENTS), partial(_strings, _ARGUMENTS)
wasi_environ_sizes_get, wasi_environ_get = partial(_sizes, []), partial(_strings, [])


def _first_buffer(vectors: int, count: int) -> tuple[int, int]:
    """A call may move fewer bytes than it was asked to, and libc then calls again."""
    buffers = struct.iter_unpack("<II", memory[span(vectors, 8 * count)])
    return next((buffer for buffer in buffers if buffer[1]), (0, 0))


def wasi_fd_write(descriptor: int, vectors: int, count: int, written: int) -> int:
    if descriptor not in (1, 2):
        return BAD_DESCRIPTOR
    data = memory[span(*_first_buffer(vectors, count))]
    store32(memory, written, os.write(descriptor, data))
    return 0


def wasi_fd_read(descriptor: int, vectors: int, count: int, received: int) -> int:
    if descriptor != 0:
        return BAD_DESCRIPTOR
    address, length = _first_buffer(vectors, count)
    data = os.read(descriptor, length)
    write(address, data)
    store32(memory, received, len(data))
    return 0


def wasi_fd_seek(descriptor: int, *rest: int) -> int:
    return CANNOT_SEEK


def wasi_fd_close(descriptor: int, *rest: int) -> int:
    return BAD_DESCRIPTOR


# There are no files: libc then finds no directory, and buffers its output as for a pipe.
wasi_fd_fdstat_get = wasi_fd_prestat_get = wasi_fd_prestat_dir_name = wasi_fd_close
wasi_fd_fdstat_set_flags = wasi_fd_renumber = wasi_path_open = wasi_fd_close
wasi_path_rename = wasi_path_unlink_file = wasi_path_remove_directory = wasi_fd_close


def wasi_clock_time_get(clock: int, *rest: int) -> int:
    store64(memory, rest[-1], time.monotonic_ns() if clock else time.time_ns())
    return 0


def wasi_random_get(address: int, length: int) -> int:
    write(address, os.urandom(length))
    return 0
