"""A linked program's thread-locals and atomics.

Thread-locals are laid out in one image, and found from the thread pointer:

    %p = ptrtoint [4 x i8]* @count to i32      %tp.ptr = call i8* @llvm.nacl.read.tp()
                                           ->  %tp = ptrtoint i8* %tp.ptr to i32
                                               %p = add i32 %tp, OFFSET

With one thread they are ordinary variables instead, and atomics are loads and stores.
"""

import re
from collections.abc import Iterator
from itertools import count

from pnacl_build.ir.text import NAME, readable
from pnacl_build.link import data
from pnacl_build.link.symbols import ADDRESS, Function, StableFile, Variable
from pnacl_build.support.errors import PNaClError

IMAGE = "@pnacl.tls"
OPERATIONS = {"1": "add", "2": "sub", "3": "or", "4": "and", "5": "xor", "6": "xchg"}
_READ_TP = "@llvm.nacl.read.tp"
_ATOMIC = re.compile(
    rf"^ *(?:(%{NAME}) = )?call (\w+) @llvm\.nacl\.atomic\.([a-z]+)[\w.]*\((.*)\) *\n",
    re.ASCII | re.MULTILINE,
)
_THREAD_POINTER = re.compile(rf" *(%{NAME}) = call i8\* @llvm\.nacl\.read\.tp\(\) *\n", re.ASCII)


def lay_out_thread_locals(program: StableFile) -> None:
    variables = _thread_locals(program)
    if not variables and _READ_TP not in program.symbols:
        return
    offsets: dict[str, int] = {}
    image: list[data.Piece] = []
    size = 0
    for variable in variables:
        if variable.linkage != "internal":
            raise PNaClError(
                f"the thread-local {readable(variable.ref)} has no one address to export; export "
                "a function that returns its address, or link with --single-threaded"
            )
        if padding := -size % (variable.align or 1):
            image.append(data.Bytes(padding))
        image += data.pieces(variable)
        offsets[variable.ref] = size + padding
        size += padding + variable.size
        del program.symbols[variable.ref]
    _add_image(program, image, max((variable.align or 1 for variable in variables), default=4))
    program.add(Function(_READ_TP, "external", "i8*", ""))
    program.notes.keep = [ref for ref in program.notes.keep if ref not in offsets] + [IMAGE]
    numbers = count()

    def from_thread_pointer(address: re.Match[str]) -> str:
        if address[2] not in offsets:
            return address[0]
        base = f"%pnacl.tp.{next(numbers)}"
        return (
            f"{base}.ptr = call i8* {_READ_TP}()\n"
            f"  {base} = ptrtoint i8* {base}.ptr to i32\n"
            f"  {address[1]} = add i32 {base}, {offsets[address[2]]}"
        )

    for function in program.symbols.values():
        if isinstance(function, Function) and function.body:
            function.body = ADDRESS.sub(from_thread_pointer, function.body)


def make_single_threaded(program: StableFile) -> None:
    for variable in _thread_locals(program):
        variable.thread_local = False
    if program.symbols.pop(_READ_TP, None):
        _add_image(program, [], 4)
    numbers = count()
    for ref, function in list(program.symbols.items()):
        if ref.startswith("@llvm.nacl.atomic."):
            del program.symbols[ref]
        elif isinstance(function, Function) and function.body and "@llvm.nacl." in function.body:
            body = _ATOMIC.sub(
                lambda call: "".join(f"  {line}\n" for line in _plain(call, next(numbers))),
                function.body,
            )
            for pointer in _THREAD_POINTER.findall(body):
                body = body.replace(f"i8* {pointer} to ", f"[4 x i8]* {IMAGE} to ")
            function.body = _THREAD_POINTER.sub("", body)


def _thread_locals(program: StableFile) -> list[Variable]:
    symbols = program.symbols.values()
    return [s for s in symbols if isinstance(s, Variable) and s.thread_local and s.defined]


def _add_image(program: StableFile, parts: list[data.Piece], align: int) -> None:
    parts = parts or [data.Bytes(4)]
    body = data.initialiser(parts, lambda ref: program.symbols[ref].type)
    program.add(Variable(IMAGE, "internal", data.data_type(parts), body, align))


def _plain(call: re.Match[str], number: int) -> Iterator[str]:
    """One atomic as plain instructions: at most one load, then at most one store."""
    temporary = f"%pnacl.atomic.{number}"
    result, type_, arguments = call[1] or temporary, call[2], call[4].split(", ")
    match call[3], arguments:
        case "load", [pointer, _]:
            yield f"{result} = load {type_}, {pointer}, align 1"
        case "store", [value, pointer, _]:
            yield f"store {value}, {pointer}, align 1"
        case "rmw", [code, pointer, value, _]:
            yield f"{result} = load {type_}, {pointer}, align 1"
            if (operation := OPERATIONS.get(_operand(code), "xchg")) != "xchg":
                yield f"{temporary}.new = {operation} {type_} {result}, {_operand(value)}"
                value = f"{type_} {temporary}.new"
            yield f"store {value}, {pointer}, align 1"
        case "cmpxchg", [pointer, expected, value, _, _]:
            yield f"{result} = load {type_}, {pointer}, align 1"
            yield f"{temporary}.same = icmp eq {expected}, {result}"
            yield f"{temporary}.new = select i1 {temporary}.same, {value}, {type_} {result}"
            yield f"store {type_} {temporary}.new, {pointer}, align 1"
        case "is", _:  # is.lock.free
            yield f"{result} = or i1 true, true"


def _operand(argument: str) -> str:
    return argument.partition(" ")[2]
