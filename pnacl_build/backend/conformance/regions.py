"""Checks of the memory that a back end hands out: the stack, thread-locals and the heap."""

from collections.abc import Iterator

from pnacl_build.backend.conformance.checks import (
    Check,
    function,
    holds,
    load_word,
    pointer,
    scenario,
    variable,
)

GROW, SIZE = "pnacl.target.wasm.memory.grow.i32", "pnacl.target.wasm.memory.size.i32"
_PAGE = 65536


def _slot(name: str, size: object, align: int = 4) -> str:
    """Makes `name` the address of new stack memory."""
    allocation = f"{name}.slot = alloca i8, i32 {size}, align {align}"
    return f"{allocation}\n{name} = ptrtoint i8* {name}.slot to i32\n"


def _store(name: str, base: str, offset: int, value: object) -> str:
    return f"{pointer(name, base, offset, 'i32')}\nstore i32 {value}, i32* {name}, align 1\n"


def _apart(size: object) -> str:
    """`%a` and `%b`, each of `size` bytes, do not overlap."""
    return f"""
        %up = sub i32 %a, %b
        %down = sub i32 %b, %a
        %above = icmp uge i32 %up, {size}
        %below = icmp uge i32 %down, {size}
        %holds = and i1 %above, %below
    """


def allocas() -> Iterator[Check]:
    body = "%slot = alloca i8, i32 4, align 4\n%p = bitcast i8* %slot to i32*\n"
    body += "store i32 %n, i32* %p, align 1\n%r = load i32, i32* %p, align 1\nret i32 %r"
    yield scenario("alloca", "4 bytes that hold a value", body, -5, given=-5)
    body = _slot("%a", 100) + _slot("%b", 100) + _apart(100)
    yield holds("alloca", "two of 100 bytes do not overlap", body)
    body = "%size = add i32 %n, 37\n" + _slot("%a", "%size", 1) + _slot("%b", "%size", 1)
    yield holds("alloca", "two of a computed size do not overlap", body + _apart("%size"))
    body = (
        "%x = alloca i8\n%y = alloca i8\n%a = ptrtoint i8* %x to i32\n%b = ptrtoint i8* %y to i32"
    )
    yield holds("alloca", "two with no size or alignment do not overlap", body + _apart(1))
    for align in (2, 8, 16, 128):
        body = _slot("%a", 1, align) + _slot("%odd", 3, 1) + _slot("%b", 1, align)
        body += (
            f"%or = or i32 %a, %b\n%low = and i32 %or, {align - 1}\n%holds = icmp eq i32 %low, 0"
        )
        yield holds("alloca", f"aligned to {align}", body)
    body = f"""
        br label %loop
      loop:
        %b = phi i32 [ 0, %entry ], [ %a, %loop ]
        {_slot("%a", 12)}
        %first = icmp eq i32 %b, 0
        br i1 %first, label %loop, label %exit
      exit:
        {_apart(12)}
    """
    yield holds("alloca", "new memory each time round a loop", body)
    scribble = _slot("%a", 8) + _store("%p", "%a", 0, -1) + _store("%q", "%a", 4, -1)
    callee = function("scribble", "i32", "", scribble + "ret i32 %a")
    body = f"""
        {_slot("%a", 8)}{_store("%p", "%a", 0, 3)}{_store("%q", "%a", 4, 4)}
        %during = call i32 @scribble()
        {_slot("%later", 8)}{_store("%s", "%later", 0, 0)}{_store("%t", "%later", 4, 0)}
        %x = load i32, i32* %p, align 1
        %y = load i32, i32* %q, align 1
        %r = add i32 %x, %y
        ret i32 %r
    """
    yield scenario("alloca", "memory kept across a call", body, 7, callee)
    body = "%a = call i32 @scribble()\n%b = call i32 @scribble()\n%holds = icmp eq i32 %a, %b"
    yield holds("alloca", "given back by ret, so a second call has the same address", body, callee)


def stack_marks() -> Iterator[Check]:
    declarations = "declare i8* @llvm.stacksave()", "declare void @llvm.stackrestore(i8*)"
    body = f"""
        %size = add i32 %n, 32
        {_slot("%a", "%size")}
        %mark = call i8* @llvm.stacksave()
        %kept = ptrtoint i8* %mark to i32
        {_slot("%first", "%size")}
        %back = inttoptr i32 %kept to i8*
        call void @llvm.stackrestore(i8* %back)
        {_slot("%b", "%size")}
    """
    for what, test in (
        ("later memory is given back", "%holds = icmp eq i32 %first, %b"),
        ("earlier memory is kept", _apart("%size")),
    ):
        check = holds("llvm.stacksave and llvm.stackrestore", what, body + test, *declarations)
        yield check.needing("intrinsics")


def thread_pointer() -> Iterator[Check]:
    definitions = "declare i8* @llvm.nacl.read.tp()", variable("pnacl.tls", b"abcd\7\0\0\0", 32)
    read = "%{0}.raw = call i8* @llvm.nacl.read.tp()\n%{0} = ptrtoint i8* %{0}.raw to i32\n".format
    name = "llvm.nacl.read.tp"
    body = f"{read('tp')}{load_word('%r', '%tp', 4)}\nret i32 %r"
    yield scenario(name, "the first contents are those of pnacl.tls", body, 7, *definitions)
    body = f"{read('tp')}%low = and i32 %tp, 31\n%holds = icmp eq i32 %low, 0"
    yield holds(name, "aligned as pnacl.tls is", body, *definitions)
    body = f"{read('a')}{_store('%p', '%a', 0, 9)}{read('b')}{load_word('%r', '%b', 0)}\nret i32 %r"
    yield scenario(name, "a value that was stored there", body, 9, *definitions)


def heap() -> Iterator[Check]:
    declarations = f"declare i32 @{GROW}(i32, i32)", f"declare i32 @{SIZE}(i32)"
    body = f"""
        %before = call i32 @{SIZE}(i32 0)
        %former = call i32 @{GROW}(i32 0, i32 2)
        %after = call i32 @{SIZE}(i32 0)
        %new = shl i32 %former, 16
    """
    last = 2 * _PAGE - 4
    for what, ending, expected in (
        ("the result, less the former size", "%r = sub i32 %former, %before", 0),
        ("the change in size after adding 2 pages", "%r = sub i32 %after, %before", 2),
        ("the first new word", load_word("%r", "%new", 0), 0),
        (
            "a store to the last new word",
            _store("%p", "%new", last, 6) + load_word("%r", "%new", last),
            6,
        ),
        ("more pages than there are addresses for", f"%r = call i32 @{GROW}(i32 0, i32 65536)", -1),
    ):
        yield scenario(GROW, what, f"{body}{ending}\nret i32 %r", expected, *declarations)
    body = f"""
        %pages = call i32 @{SIZE}(i32 0)
        %at = ptrtoint [4 x i8]* @inside to i32
        %page = lshr i32 %at, 16
        %holds = icmp ult i32 %page, %pages
    """
    yield holds(SIZE, "variables lie within it", body, declarations[1], variable("inside", b"data"))
