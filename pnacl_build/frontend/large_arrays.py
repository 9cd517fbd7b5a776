"""Large arrays of numbers go round the lowering, which would copy and scan them many times.

    @blob = constant [9000000 x i8] c"..."   ->  @blob = constant [9000000 x i8] zeroinitializer

Zeros stand in for the contents, which are put back into the result. Only a variable that is one
such array, spelled as compilers spell it, is taken out. LLVM judges every other.
"""

import json
import re
import struct
import sys
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pnacl_build.ir.text import readable_literal, unescaped
from pnacl_build.support.limits import MAX_DATA_BYTES

SMALLEST = 1 << 20  # bytes of text
_CHUNK = 1 << 20
_DEFINITION = re.compile(
    rb"(@[-\w$.]+ = )(?:[a-z_]+(?:\(\w+\))? )*(?:global|constant) "
    rb'(\[(\d{1,10}) x (i8|i16|i32|i64|float|double)\] )(c"|\[)'
)
_CODES = {b"i8": "b", b"i16": "h", b"i32": "i", b"i64": "q", b"float": "f", b"double": "d"}
_SHORT_REAL = re.compile(rb" (?:(-?\d+\.\d*(?:e[-+]?\d+)?)|0x([0-9A-F]{1,15}))(?=,|\Z)")
_ZEROS = "zeroinitializer"


class LargeArray(NamedTuple):
    start: str  # of its line: `@blob = `
    type: str  # with a trailing space
    spelling: memoryview
    contents: bytes


def taken_out(data: bytes) -> tuple[bytes, list[LargeArray]]:
    """The file with zeros in place of its large arrays, and those. No line's number changes."""
    kept, arrays, done = [], [], 0
    for start, end in _long_lines(data):
        found = _DEFINITION.match(data, start)
        if not found or b" common " in found[0]:  # which must be zero
            continue
        is_string = found[5] == b'c"'
        closing = data.find(b'"' if is_string else b"]", found.end(), end)
        size = int(found[3]) * array(_CODES[found[4]]).itemsize
        if closing < 0 or size > MAX_DATA_BYTES or (is_string and found[4] != b"i8"):
            continue
        if is_string:
            contents = _string(data[found.end() : closing])
        else:
            contents = _numbers(_chunks(data, found.end(), closing), found[4])
        if contents and len(contents) == size and contents.count(0) < size:
            spelling = memoryview(data)[found.start(5) : closing + 1]
            arrays.append(LargeArray(found[1].decode(), found[2].decode(), spelling, contents))
            kept += [data[done : found.start(5)], _ZEROS.encode()]
            done = closing + 1
    rest = b"".join([*kept, data[done:]]) if arrays else data
    return (data, []) if arrays and b"/*" in rest else (rest, arrays)  # one may be in a comment


def put_back(text: str, arrays: Sequence[LargeArray], stable: bool) -> str | None:
    """The result with the arrays in it, or None if lowering renamed, resized or dropped one."""
    pieces, done = [], 0
    for each in arrays:
        type = f"[{len(each.contents)} x i8] " if stable else each.type
        head = re.escape(each.start) + r"[\w() ]*" + re.escape(type)
        found = re.compile(rf"(?m)^{head}(?={_ZEROS})").search(text, done)
        if not found:
            return None
        pieces.append(text[done : found.end()])
        if stable or each.spelling[0] == ord("c"):
            pieces += ["c", *readable_literal(each.contents)]
        else:
            pieces.append(str(each.spelling, "ascii"))
        done = found.end() + len(_ZEROS)
    return "".join([*pieces, text[done:]])


def _long_lines(data: bytes) -> Iterator[tuple[int, int]]:
    """Each has one of the places that are looked at."""
    end = 0
    for place in range(SMALLEST, len(data), SMALLEST):
        if place > end:
            start = data.rfind(b"\n", 0, place) + 1
            end = data.find(b"\n", place) % (len(data) + 1)
            if end - start >= SMALLEST:
                yield start, end


def _string(body: bytes) -> bytes | None:
    return None if b"\0" in body else unescaped(body)


def _chunks(data: bytes, start: int, end: int) -> Iterator[bytes]:
    """Whole elements, each with `, ` before it."""
    while start < end:
        cut = data.find(b", ", start + _CHUNK, end)
        cut = end if cut < 0 else cut
        yield b", " + data[start:cut]
        start = cut + 2


def _numbers(chunks: Iterator[bytes], type: bytes) -> bytes | None:
    """None if any element is not a plain number of this type."""
    numbers = array(_CODES[type])
    try:
        for chunk in chunks:
            count, bare = chunk.count(b","), chunk.replace(b", " + type + b" ", b", ")
            if len(chunk) - len(bare) != count * (len(type) + 1):
                return None
            read = _reals if numbers.typecode in "fd" else _integers
            numbers.frombytes(read(bare, numbers.typecode).tobytes())
    except (ValueError, OverflowError):
        return None
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers.tobytes()


def _integers(listed: bytes, code: str) -> "array[int]":
    if listed.translate(None, b"0123456789-, "):
        raise ValueError
    values = json.loads(b"[" + listed[1:] + b"]")
    try:
        return array(code, values)
    except OverflowError:  # LLVM prints them signed, and reads them either way
        return array(code, array(code.upper(), values).tobytes())


def _reals(listed: bytes, code: str) -> "array[float]":
    """LLVM spells a float as the double of the same value."""

    def in_full(found: re.Match[bytes]) -> bytes:
        digits = found[2] or struct.pack(">d", float(found[1])).hex().encode()
        return b" 0x" + digits.zfill(16)

    listed = _SHORT_REAL.sub(in_full, listed)
    if not re.fullmatch(rb"(?:, 0x[0-9A-Fa-f]{16})*+", listed):
        raise ValueError
    doubles = array("d", bytes.fromhex(listed.replace(b", 0x", b"").decode()))
    if sys.byteorder == "little":
        doubles.byteswap()
    values = array(code, doubles)
    if array("d", values).tobytes() != doubles.tobytes():
        raise ValueError
    return values
