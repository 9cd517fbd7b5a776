"""Checks of branches, phis and calls."""

from collections.abc import Iterator, Sequence

from pnacl_build.backend.conformance.checks import (
    PASSED,
    Check,
    argument,
    features,
    function,
    gives,
    holds,
    passed_as,
    received,
    returned,
    scenario,
)
from pnacl_build.backend.conformance.meaning import REALS, Number, integer, real
from pnacl_build.backend.conformance.operations import INTEGERS, edges, nans

TWICE = function("twice", "i32", "i32 %x", "%r = add i32 %x, %x\nret i32 %r")
NEGATED = function("negated", "i32", "i32 %x", "%r = sub i32 0, %x\nret i32 %r")
_TRAP = "declare void @llvm.trap()"


def exit_status(status: int) -> Iterator[Check]:
    yield Check("ret i32", str(status), f"exit status {status}", f"ret i32 {status}", status=status)


def branches() -> Iterator[Check]:
    yield Check("br", "label", "a jump", "br label %pass$")
    yield Check("br", "i1 true", "the first label", "br i1 true, label %pass$, label %fail$")
    yield Check("br", "i1 false", "the second label", "br i1 false, label %fail$, label %pass$")
    backwards = "br label %later$\nearlier$:\nbr label %pass$\nlater$:\nbr label %earlier$"
    yield Check("br", "the label of an earlier block", "a jump", backwards)


def equality() -> Iterator[Check]:
    """Every later check ends in this comparison."""
    for x, y in ((0, 0), (0, 1), (1, 0), (-1, -1), (256, 0), (-(2**31), 0), (2**31 - 1, -1)):
        labels = "label %pass$, label %fail$" if x == y else "label %fail$, label %pass$"
        code = f"%r$ = icmp eq i32 {x}, {y}\nbr i1 %r$, {labels}"
        yield Check("icmp eq i32", f"{x}, {y}", str(x == y).lower(), code)


def calls(types: Sequence[str], indirect: bool = False) -> Iterator[Check]:
    """A function returns one of its arguments. There are more than a machine has registers for."""
    arguments = [
        real(type, index - 4.25) if type in REALS else integer(type, -(123456789**index))
        for index, type in enumerate([*types] * (12 // len(types)))
    ]
    parameters = ", ".join(f"{x.type} %p{index}" for index, x in enumerate(arguments))
    for index, x in enumerate(arguments):
        name = f"pick{index}.{'.'.join(types)}"
        what = f"a function that returns argument {index + 1} of 12, {x.type} {x}"
        code, callee = "", f"@{name}"
        if indirect:
            type = f"{x.type} ({', '.join(each.type for each in arguments)})*"
            code = f"%at$ = ptrtoint {type} {callee} to i32\n%f$ = inttoptr i32 %at$ to {type}\n"
            what, callee = f"a pointer to {what}", "%f$"
        yield gives(
            "call",
            what,
            f"{code}%r$ = call {x.type} {callee}({', '.join(map(argument, arguments))})",
            x,
            function(name, x.type, parameters, f"ret {x.type} %p{index}"),
        ).needing(*features(*types))


def recursion() -> Iterator[Check]:
    body = """
        %small = icmp ult i32 %x, 2
        br i1 %small, label %leaf, label %inner
      leaf:
        ret i32 %x
      inner:
        %x1 = sub i32 %x, 1
        %a = call i32 @fibonacci(i32 %x1)
        %x2 = sub i32 %x, 2
        %b = call i32 @fibonacci(i32 %x2)
        %r = add i32 %a, %b
        ret i32 %r
    """
    fibonacci = function("fibonacci", "i32", "i32 %x", body)
    call = "%r = call i32 @fibonacci(i32 %n)\nret i32 %r"
    yield scenario("call", "values kept across recursive calls", call, 55, fibonacci, given=10)
    body = "call void @nothing()\n%unused = call i32 @twice(i32 %n)\nret i32 %n"
    nothing = function("nothing", "void", "", "ret void")
    yield scenario("call", "no result, and an unused one", body, 5, nothing, TWICE, given=5)


def names() -> Iterator[Check]:
    """Names that clash or break the syntax, if a back end pastes them into its own language."""
    words = ("a.b", "a_b", "a-b", "A_B", "if", "return", "v0", '"a b"', r'"*/\22\5C\0A"', '"9x"')
    body, total = "".join(f"%{word} = call i32 @{word}()\n" for word in words), "0"
    for index, word in enumerate(words):
        body += f"%{index} = add i32 {total}, %{word}\n"
        total = f"%{index}"
    callees = (function(word, "i32", "", f"ret i32 {1 << n}") for n, word in enumerate(words))
    what = "functions and values with awkward names"
    yield scenario("call", what, f"{body}ret i32 {total}", 2 ** len(words) - 1, *callees)


def _distinct(type: str) -> list[Number]:
    return [nans(type)[1], *edges(type)[1:3]] if type in REALS else edges(type)[::-1][:3]


def phis(types: Sequence[str]) -> Iterator[Check]:
    """A loop passes values round a ring of phis. Assigning them one by one loses a value."""
    for type in types:
        values = _distinct(type)
        for size in range(1, len(values) + 1):
            ring = "".join(
                f"%x{i} = phi {type} [ {x.literal}, %entry ], [ %x{(i + 1) % size}, %loop ]\n"
                for i, x in enumerate(values[:size])
            )
            body = f"""
                br label %loop
              loop:
                {ring}%i = phi i32 [ 0, %entry ], [ %next, %loop ]
                %next = add i32 %i, 1
                %done = icmp eq i32 %i, %n
                br i1 %done, label %exit, label %loop
              exit:
                {returned("%x0", type)}
            """
            name, result = f"ring{size}.{type}", passed_as(type)
            for turns in range(size + 1):
                yield gives(
                    f"phi {type}",
                    f"{', '.join(map(str, values[:size]))}, swapped round {turns} times",
                    f"%r$ = call {result} @{name}(i32 {turns})",
                    values[turns % size],
                    function(name, result, "i32 %n", body),
                ).needing(*features(type))


_ONE_EDGE = """
    %zero = icmp eq i32 %n, 0
    br i1 %zero, label %join, label %other
  join:
    %r = phi i32 [ %late, %other ], [ 10, %entry ], [ undef, %never ]
    ret i32 %r
  never:
    br label %join
  other:
    %late = add i32 %n, 20
    br label %join
"""
_OLD_VALUE = """
    br label %loop
  loop:
    %before = phi i32 [ 0, %entry ], [ %i, %loop ]
    %i = phi i32 [ 1, %entry ], [ %next, %loop ]
    %next = add i32 %i, %i
    %more = icmp ult i32 %next, %n
    br i1 %more, label %loop, label %exit
  exit:
    %r = add i32 %before, %i
    ret i32 %r
"""
_TWO_ENTRIES = """
    %odd = trunc i32 %n to i1
    br i1 %odd, label %left, label %right
  left:
    %a = phi i32 [ %n, %entry ], [ %doubled, %right ]
    %added = add i32 %a, 3
    %enough = icmp ugt i32 %added, 100
    br i1 %enough, label %exit, label %right
  right:
    %b = phi i32 [ %n, %entry ], [ %added, %left ]
    %doubled = add i32 %b, %b
    br label %left
  exit:
    ret i32 %added
"""
_NESTED = """
    br label %outer
  outer:
    %i = phi i32 [ 0, %entry ], [ %i.next, %inner ]
    %count = phi i32 [ 0, %entry ], [ %count.next, %inner ]
    %i.next = add i32 %i, 1
    br label %test
  test:
    %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
    %counted = phi i32 [ %count, %outer ], [ %count.next, %inner ]
    %found = icmp eq i32 %j, %n
    br i1 %found, label %exit, label %inner
  inner:
    %count.next = add i32 %counted, 1
    %j.next = add i32 %j, 1
    %more = icmp ult i32 %j, %i
    br i1 %more, label %test, label %outer
  exit:
    ret i32 %counted
"""


def flow() -> Iterator[Check]:
    for n in (0, 1):
        yield scenario("phi i32", "blocks out of order", _ONE_EDGE, n + 20 if n else 10, given=n)
    yield scenario("phi i32", "read after its loop has ended", _OLD_VALUE, 32 + 64, given=100)
    for n in (4, 5):
        value = (n if n % 2 else 2 * n) + 3
        while value <= 100:
            value = 2 * value + 3
        yield scenario("br", "a loop with two entries", _TWO_ENTRIES, value, given=n)
    for n in (0, 4):
        rounds = n * (n + 1) // 2 + n
        yield scenario("br", "leaving two loops at once", _NESTED, rounds, given=n)
    yield scenario("and i32", "undef, 0", "%r = and i32 undef, 0\nret i32 %r", 0)
    live = "".join(f"%x{i} = add i32 %n, {i * i}\n" for i in range(40))
    live += "".join(f"%s{i + 1} = add i32 %s{i}, %x{i}\n" for i in range(40))
    total = sum(3 + i * i for i in range(40))
    body = f"%s0 = add i32 0, 0\n{live}ret i32 %s40"
    yield scenario("add i32", "forty values live at once", body, total, given=3)


def switches() -> Iterator[Check]:
    """Some cases share a target, and so give its phi the same edge twice."""
    for type in INTEGERS:
        sparse = edges(type)[1:]
        dense = [integer(type, x) for x in range(-2, 7)]
        for kind, cases in (("sparse", sparse), ("dense", dense), ("no", [])):
            targets = ["end" if index in (2, 4) else f"case{index}" for index in range(len(cases))]
            parameter, body = received("%x", type)
            body += f"switch {type} %x, label %default [\n"
            for case, target in zip(cases, targets, strict=True):
                body += f"{type} {case.literal}, label %{target}\n"
            body += "]\n"
            incoming = ["[ -2, %entry ]"] * targets.count("end")
            for index, target in [*enumerate(targets), (-1, "default")]:
                if target != "end":
                    body += f"{target}:\nbr label %end\n"
                    incoming.append(f"[ {index}, %{target} ]")
            body += f"end:\n%r = phi i32 {', '.join(incoming)}\nret i32 %r"
            name = f"switch.{kind}.{type}"
            for x in dict.fromkeys([*cases, *edges(type), integer(type, -3)]):
                index = cases.index(x) if x in cases else -1
                yield gives(
                    f"switch {type}",
                    f"{x}, among {kind} cases",
                    f"%r$ = call i32 @{name}({argument(x)})",
                    integer("i32", -2 if index in (2, 4) else index),
                    function(name, "i32", parameter, body),
                ).needing("switch", *features(type))


def function_pointers() -> Iterator[Check]:
    both = """
        %twice = ptrtoint i32 (i32)* @twice to i32
        %negated = ptrtoint i32 (i32)* @negated to i32
    """
    for what, test in (
        ("two functions' addresses differ", "icmp ne i32 %twice, %negated"),
        ("no function is at 0", "icmp ne i32 %twice, 0"),
        ("no other function is at 0", "icmp ne i32 %negated, 0"),
    ):
        yield holds("ptrtoint", what, f"{both}%holds = {test}", TWICE, NEGATED)
    even = "%or = or i32 %twice, %negated\n%low = and i32 %or, 1\n%holds = icmp eq i32 %low, 0"
    what = "a function's address is even"
    yield holds("ptrtoint", what, both + even, TWICE, NEGATED).needing("even-functions")
    body = f"""{both}
        %odd = trunc i32 %n to i1
        %address = select i1 %odd, i32 %twice, i32 %negated
        %callee = inttoptr i32 %address to i32 (i32)*
        %r = call i32 %callee(i32 %n)
        ret i32 %r
    """
    for n, expected in ((5, 10), (6, -6)):
        yield scenario("call", "through a pointer", body, expected, TWICE, NEGATED, given=n)
    body = """
        %zero = icmp eq i32 %n, 0
        br i1 %zero, label %skip, label %wrong
      wrong:
        %other = bitcast i32 (i32)* @twice to void ()*
        call void %other()
        %null = inttoptr i32 0 to void ()*
        call void %null()
        br label %skip
      skip:
        ret i32 7
    """
    yield scenario("call", "wrong calls that are never reached", body, 7, TWICE)


def traps_not_reached() -> Iterator[Check]:
    for instruction, code in (("unreachable", ""), ("llvm.trap", "call void @llvm.trap()")):
        body = f"""
            %zero = icmp eq i32 %n, 0
            br i1 %zero, label %fine, label %stop
          stop:
            {code}
            unreachable
          fine:
            ret i32 7
        """
        yield scenario(instruction, "not reached", body, 7, *[_TRAP] * bool(code))


def trap() -> Iterator[Check]:
    code = f"call void @llvm.trap()\nret i32 {PASSED}"
    yield Check("llvm.trap", "reached", "the program to fail", code, (_TRAP,), status=None)


def long_jumps() -> Iterator[Check]:
    leap = """
        %buffer = bitcast [1024 x i8]* @jump.buffer to i8*
        call void @llvm.nacl.longjmp(i8* %buffer, i32 %value)
        unreachable
    """
    definitions = (
        "declare i32 @llvm.nacl.setjmp(i8*)",
        "declare void @llvm.nacl.longjmp(i8*, i32)",
        "@jump.buffer = internal global [1024 x i8] zeroinitializer, align 16",
        function("leap", "void", "i32 %value", leap),
    )
    body = """
        %kept = add i32 %n, 100
        %buffer = bitcast [1024 x i8]* @jump.buffer to i8*
        %value = call i32 @llvm.nacl.setjmp(i8* %buffer)
        %first = icmp eq i32 %value, 0
        br i1 %first, label %jump, label %back
      jump:
        %other = sub i32 %n, 0
        call void @leap(i32 %other)
        ret i32 -1
      back:
        %r = add i32 %kept, %value
        ret i32 %r
    """
    name, what = "llvm.nacl.setjmp and llvm.nacl.longjmp", "n + 100 from before, plus the result"
    for n in (7, 0):
        check = scenario(name, what, body, n + 100 + (n or 1), *definitions, given=n)
        yield check.needing("intrinsics")
