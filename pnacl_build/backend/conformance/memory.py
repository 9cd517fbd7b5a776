"""Checks of variables, accesses, relocations, and the intrinsics that work on memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from pnacl_build.backend.conformance import meaning
from pnacl_build.backend.conformance.checks import (
    Check,
    argument,
    byte_array,
    features,
    function,
    gives,
    holds,
    load_word,
    passed_as,
    pointer,
    received,
    scenario,
    variable,
)
from pnacl_build.backend.conformance.control import NEGATED, TWICE
from pnacl_build.backend.conformance.meaning import BITS, REALS, Number, integer
from pnacl_build.backend.conformance.operations import INTEGERS, edges, nans

_BEFORE = bytes((0x81 + 0x95 * index) % 256 for index in range(24))  # all differ
_BUFFER = f"[{len(_BEFORE)} x i8]"
_BASE = f"%base$ = ptrtoint {_BUFFER}* @buffer$ to i32\n"
_ATOMIC_UPDATES = ("add", "sub", "or", "and", "xor", "exchange")


def _same_bytes() -> str:
    body, differ = "", "0"
    for at in range(0, len(_BEFORE), 4):
        body += f"""
            {load_word(f"%x{at}", "%x", at)}
            {load_word(f"%y{at}", "%y", at)}
            %xor{at} = xor i32 %x{at}, %y{at}
            %differ{at} = or i32 {differ}, %xor{at}
        """
        differ = f"%differ{at}"
    return function("differences", "i32", "i32 %x, i32 %y", f"{body}ret i32 {differ}")


def _with(data: bytes, offset: int, before: bytes = _BEFORE) -> bytes:
    return before[:offset] + data + before[offset + len(data) :]


def _writes(
    instruction: str,
    operands: str,
    code: str,
    offset: int,
    data: bytes,
    *definitions: str,
    before: bytes = _BEFORE,
) -> Check:
    """`code` puts `data` at `offset` from `%base$`, and changes no other byte."""
    code = f"""{_BASE}{code}
        %after$ = ptrtoint {_BUFFER}* @after$ to i32
        %r$ = call i32 @differences(i32 %base$, i32 %after$)"""
    buffers = variable("buffer$", before), variable("after$", _with(data, offset, before))
    check = gives(instruction, operands, code, Number("i32", 0), *buffers, _same_bytes())
    expected = f"the bytes {data.hex(' ')} there, and no other change" if data else "no change"
    return replace(check, expected=expected, definitions=check.definitions + definitions)


def _places(type: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """An offset, the alignment to state, and what a machine needs for that access."""
    size = BITS[type] // 8
    needs = tuple(features(passed_as(type)))  # even a machine without narrow integers moves them
    yield 8, size if type in REALS else 1, needs
    for offset in (8 + size, 1, 2, 7):
        yield offset, 1, needs + ("unaligned",) * bool(offset % size or type in REALS)


def _stored(type: str) -> list[Number]:
    return edges(type)[-4:] + (nans(type) if type in REALS else [])


def _read(code: str, type: str, extension: str = "zext") -> str:
    """Leaves what `code` gives in `%r$`, extended if it is narrow."""
    if passed_as(type) == type:
        return f"%r$ = {code}"
    return f"%narrow$ = {code}\n%r$ = {extension} {type} %narrow$ to i32"


def loads(types: Sequence[str]) -> Iterator[Check]:
    for type in types:
        for (offset, align, needs), x in product(_places(type), _stored(type)):
            for extension in ("zext", "sext") if passed_as(type) != type else ("zext",):
                load = _read(f"load {type}, {type}* %p$, align {align}", type, extension)
                yield gives(
                    f"load {type}",
                    f"the bytes {x.memory.hex(' ')} at offset {offset}"
                    + ", then sext" * (extension == "sext"),
                    f"{_BASE}{pointer('%p$', '%base$', offset, type)}\n{load}",
                    integer("i32", x.signed) if extension == "sext" else x,
                    variable("buffer$", _with(x.memory, offset), kind="constant"),
                ).needing(*needs)


def stores(types: Sequence[str]) -> Iterator[Check]:
    for type in types:
        parameter, narrowing = received("%x", type)
        for (offset, align, needs), x in product(_places(type), _stored(type)):
            name = f"store.{type}.{align}"
            body = f"""
                {pointer("%p", "%base", 0, type)}
                {narrowing}store {type} %x, {type}* %p, align {align}
                ret void
            """
            code = f"%at$ = add i32 %base$, {offset}\ncall void @{name}(i32 %at$, {argument(x)})"
            definition = function(name, "void", f"i32 %base, {parameter}", body)
            what = f"{x} at offset {offset}"
            yield _writes(f"store {type}", what, code, offset, x.memory, definition).needing(*needs)


def access_order() -> Iterator[Check]:
    body = """
        %p = bitcast [4 x i8]* @cell to i32*
        store i32 %n, i32* %p, align 1
        %old = load i32, i32* %p, align 1
        store i32 100, i32* %p, align 1
        %new = load i32, i32* %p, align 1
        %r = sub i32 %new, %old
        ret i32 %r
    """
    what = "a value that is used after its memory has changed"
    yield scenario("load i32", what, body, 93, variable("cell", bytes(4)), given=7)


def variables() -> Iterator[Check]:
    for align in (1, 2, 4, 16, 256):
        body = f"""
            %at = ptrtoint [3 x i8]* @aligned{align} to i32
            %low = and i32 %at, {align - 1}
            %aligned = icmp eq i32 %low, 0
            %set = icmp ne i32 %at, 0
            %holds = and i1 %aligned, %set
        """
        definition = variable(f"aligned{align}", b"odd", align)
        yield holds("ptrtoint", f"a variable is aligned to {align}, and not at 0", body, definition)
    text = r'@text = internal constant [8 x i8] c"a;\22\5C\0A\00\FF\00", align 4'
    zeros = "@zeros = internal global [1000 x i8] zeroinitializer, align 4"
    for what, definition, place, offset, expected in (
        ("a string with escapes", text, "[8 x i8]* @text", 0, b'a;"\\'),
        ("a string with zero bytes", text, "[8 x i8]* @text", 4, b"\n\0\xff\0"),
        ("the start of zeroinitializer", zeros, "[1000 x i8]* @zeros", 0, bytes(4)),
        ("the end of zeroinitializer", zeros, "[1000 x i8]* @zeros", 996, bytes(4)),
    ):
        body = f"%at = ptrtoint {place} to i32\n{load_word('%r', '%at', offset)}\nret i32 %r"
        yield scenario("load i32", what, body, int.from_bytes(expected, "little"), definition)


def relocations() -> Iterator[Check]:
    target, place = variable("target", bytes(8)), "[8 x i8]* @target"
    for addend, padding in product((0, 5, -1, -(2**31)), (0, 4, 3)):
        address = f"ptrtoint ({place} to i32)"
        address = f"i32 add (i32 {address}, i32 {addend})" if addend else f"i32 {address}"
        type, name = "i32", f"holder{addend}.{padding}"
        if padding:
            type = f"<{{ [{padding} x i8], i32, [1 x i8] }}>"
            address = (
                f"{type} <{{ {byte_array(_BEFORE[:padding])}, {address}, {byte_array(b'z')} }}>"
            )
        body = f"""
            %holder = ptrtoint {type}* @{name} to i32
            {load_word("%held", "%holder", padding)}
            %target = ptrtoint {place} to i32
            %r = sub i32 %held, %target
            ret i32 %r
        """
        holder = f"@{name} = internal global {address}, align 4"
        sign = "minus" if addend < 0 else "plus"
        what = f"an address {sign} {abs(addend)} at offset {padding}, less that address"
        check = scenario("relocation", what, body, addend, holder, target)
        yield check.needing(*["unaligned"] * bool(padding % 4))
    body = """
        %at = ptrtoint i32* @itself to i32
        %held = load i32, i32* @itself, align 1
        %holds = icmp eq i32 %held, %at
    """
    itself = "@itself = internal global i32 ptrtoint (i32* @itself to i32), align 4"
    yield holds("relocation", "a variable holds its own address", body, itself)
    entries = ", ".join(f"i32 ptrtoint (i32 (i32)* @{f} to i32)" for f in ("twice", "negated"))
    table = (
        f"@table = internal constant <{{ i32, i32 }}> <{{ {entries} }}>, align 4",
        TWICE,
        NEGATED,
    )
    held = "%table = ptrtoint <{ i32, i32 }>* @table to i32\n" + load_word("%held", "%table", 4)
    body = "%callee = inttoptr i32 %held to i32 (i32)*\n%r = call i32 %callee(i32 9)\nret i32 %r"
    yield scenario("relocation", "a call through a table", f"{held}\n{body}", -9, *table)
    body = "%taken = ptrtoint i32 (i32)* @negated to i32\n%holds = icmp eq i32 %held, %taken"
    yield holds("relocation", "a function has one address", f"{held}\n{body}", *table)


def copies(name: str) -> Iterator[Check]:
    cases = [(8, 0, 0), (8, 0, 8), (13, 2, 1), (1, 12, 11), (4, 4, 6)]
    if name == "memmove":
        cases += [(1, 0, 20), (0, 1, 20), (9, 4, 13), (4, 8, 16)]
    full = f"llvm.{name}.p0i8.p0i8.i32"
    for index, (target, source, length) in enumerate(cases):
        volatile = Number("i1", index % 2)
        code = f"""
            {pointer("%to$", "%base$", target, "i8")}
            {pointer("%from$", "%base$", source, "i8")}
            call void @{full}(i8* %to$, i8* %from$, i32 {length}, i32 1, i1 {volatile})
        """
        what = f"{length} bytes from offset {source} to offset {target}"
        declaration = f"declare void @{full}(i8*, i8*, i32, i32, i1)"
        data = _BEFORE[source : source + length]
        yield _writes(full, what, code, target, data, declaration).needing("intrinsics")


def fills() -> Iterator[Check]:
    full = "llvm.memset.p0i8.i32"
    for (offset, length), byte in product(((8, 0), (8, 8), (3, 1), (1, 21)), (0, 127, -2)):
        code = f"""
            {pointer("%to$", "%base$", offset, "i8")}
            call void @{full}(i8* %to$, i8 {byte}, i32 {length}, i32 1, i1 false)
        """
        what = f"{length} bytes of {byte} at offset {offset}"
        declaration = f"declare void @{full}(i8*, i8, i32, i32, i1)"
        data = bytes([byte % 256]) * length
        yield _writes(full, what, code, offset, data, declaration).needing("intrinsics", "narrow")


def _atomic(
    name: str, what: str, old: Number, new: Number, arguments: Sequence[str]
) -> Iterator[Check]:
    """Checks the memory that a call leaves, and its result. `%p$` points to `old`."""
    type, full = old.type, f"llvm.nacl.atomic.{name}.{old.type}"
    result = "void" if name == "store" else type
    declaration = f"declare {result} @{full}({', '.join(a.split()[0] for a in arguments)})"
    place = pointer("%p$", "%base$", 8, type) + "\n"
    call = f"call {result} @{full}({', '.join(arguments)})"
    what, before = f"{what}, on {old} at offset 8", _with(old.memory, 8)
    code = place + "%unused$ = " * (result != "void") + call
    found = [_writes(full, what, code, 8, new.memory, declaration, before=before)]
    if result != "void":
        code = _BASE + place + _read(call, type)
        found.append(gives(full, what, code, old, variable("buffer$", before), declaration))
    return (check.needing("threads", *features(type)) for check in found)


def atomics() -> Iterator[Check]:
    for type in INTEGERS:
        place, (x, y) = f"{type}* %p$", (edges(type)[-1], edges(type)[-3])
        first, second = f"{type} {x}", f"{type} {y}"
        for order in (3, 6):
            yield from _atomic("load", f"order {order}", x, x, [place, f"i32 {order}"])
        for order in (4, 6):
            yield from _atomic(
                "store", f"{y}, order {order}", x, y, [second, place, f"i32 {order}"]
            )
        for code, update in enumerate(_ATOMIC_UPDATES, 1):
            arguments = [f"i32 {code}", place, second, f"i32 {3 + code % 4}"]
            yield from _atomic(
                "rmw", f"{update} {y}", x, meaning.atomic_update(update, x, y), arguments
            )
        for old in (x, integer(type, x.bits ^ 1 << x.width - 1)):
            arguments = [place, first, second, "i32 6", "i32 6"]
            yield from _atomic("cmpxchg", f"{x} for {y}", old, y if old == x else old, arguments)
    for name, result, parameters, arguments_text in (
        ("fence", "void", "i32", "i32 6"),
        ("fence.all", "void", "", ""),
        ("is.lock.free", "i1", "i32, i8*", "i32 4, i8* %p$"),  # either answer is right
    ):
        full = f"llvm.nacl.atomic.{name}"
        call = f"{'%free$ = ' * (result != 'void')}call {result} @{full}({arguments_text})"
        code_text = f"{pointer('%p$', '%base$', 8, 'i8')}\n{call}"
        declaration = f"declare {result} @{full}({parameters})"
        yield _writes(full, "a call", code_text, 0, b"", declaration).needing("threads")
