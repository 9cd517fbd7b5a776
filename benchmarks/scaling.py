"""How the time grows when the input grows tenfold, in each direction that it can."""

from collections.abc import Callable
from functools import partial

from timing import medians, row, seconds

import pnacl_build


def _functions(count: int) -> str:
    body = "(i64 %x) {\n  %y = mul i64 %x, %x\n  ret i64 %y\n}\n"
    return "".join(f"define i64 @f{index}{body}" for index in range(count))


def _length(count: int) -> str:
    steps = "".join(
        f"  %v{i + 1} = add i64 %v{i}, {i}\n  store i64 %v{i}, ptr %p\n  br label %b{i}\nb{i}:\n"
        for i in range(count)
    )
    return f"define i64 @f(i64 %v0, ptr %p) {{\n{steps}  ret i64 %v{count}\n}}\n"


def _globals(count: int) -> str:
    return "".join(
        f"@g{i} = global {{ i64, ptr }} {{ i64 {i}, ptr @g{i // 2} }}\n" for i in range(count)
    )


def _nesting(depth: int) -> str:
    type = "{ i64, " * depth + "i8" + " }" * depth
    body = f"  %v = load {type}, ptr %p\n  store {type} %v, ptr %q\n  ret void\n"
    copy = f"(ptr %p, ptr %q) {{\n{body}}}\n"
    return "".join(f"define void @f{index}{copy}" for index in range(100))


def _switch(count: int) -> str:
    cases = "".join(f"    i64 {i * 0x10000001}, label %c{i}\n" for i in range(count))
    blocks = "".join(f"c{i}:\n  br label %end\n" for i in range(count))
    edges = "".join(f", [ {i}, %c{i} ]" for i in range(count))
    return (
        f"define i64 @f(i64 %x) {{\nentry:\n  switch i64 %x, label %end [\n{cases}  ]\n"
        f"{blocks}end:\n  %r = phi i64 [ 0, %entry ]{edges}\n  ret i64 %r\n}}\n"
    )


_DIRECTIONS: dict[str, tuple[Callable[[int], str], int]] = {
    "functions": (_functions, 300),
    "one function's length": (_length, 1500),
    "globals": (_globals, 1500),
    "nesting": (_nesting, 6),
    "switch cases": (_switch, 1000),
}


def report(rounds: int) -> None:
    for name, (make, size) in _DIRECTIONS.items():
        lowerings = (partial(pnacl_build.simplify, make(n)) for n in (size, 10 * size))
        small, large = medians(rounds, *map(seconds, lowerings))
        row(f"Ten times the input: {name}", f"{large / small:.1f} times the time")
