"""Counts how often each block of a program runs, and prints the counts when the program exits.

    pnacl-build link --plugin block_coverage.py --libc main.pnacl.ll -o app.pnacl.ll

A row is `file:line: function: count`. Compile with `-g`, which gives libc its lines too. A block
that has no line shows its number. `app.pnacl.ll.blocks` lists every block, whether it runs or not.
"""

import pnacl_build as pb
from pnacl_build import I32, PTR, VOID, Builder, Function, Value, constant


def label(function: Function, block: pb.Block, number: int) -> str:
    position = next(filter(None, map(function.position, block.instructions)), None)
    place = f"{position.file}:{position.line}" if position else f"block {number}"
    return f"{place}: {function.symbol.name}"


def string(b: Builder, name: str, text: str) -> Value:
    return b.variable(f"coverage.{name}", pb.byte_array(text.encode(errors="replace") + b"\0"))


def step(b: Builder) -> Value:
    return b.variable("coverage.step", constant(I32, 1))  # 0 while printing, which uses libc too


def print_counts(b: Builder, labels: Value, counts: Value, size: Value) -> None:
    def row(at: Value) -> Value:
        text, count = b.load(PTR, b.offset(labels, at), 4), b.load(I32, b.offset(counts, at), 4)
        with b.if_(b.icmp("ne", count, 0)):
            stream, format = constant(I32, 2), string(b, "row", "%s: %u\n")
            b.call_external("dprintf", I32, stream, format, text, count, fixed=2)
        return b.add(at, 4)

    b.store(constant(I32, 0), step(b), 4)
    b.while_(lambda at: b.icmp("ult", at, size), row, constant(I32, 0))


def count_blocks(function: Function) -> None:
    name = function.symbol.name
    if name.startswith("pnacl."):  # the linker's code, and this pass's own
        return
    labels = [label(function, block, number) for number, block in enumerate(function.blocks)]
    function.record(".blocks", "".join(f"{text}\n" for text in labels))
    for number, block in enumerate(function.blocks):
        with pb.at_start(function, block) as b:
            counts = b.variable(f"coverage.counts.{name}", constant(pb.array(len(labels), I32), 0))
            counter = b.offset(counts, 4 * number)
            b.store(b.add(b.load(I32, counter, 4), b.load(I32, step(b), 4)), counter, 4)

    def report(b: Builder) -> None:
        texts = [string(b, f"label.{n}.{name}", text) for n, text in enumerate(labels)]
        table = b.variable(f"coverage.labels.{name}", pb.constant_array(texts))
        b.call_helper("coverage", VOID, print_counts, table, counts, constant(I32, 4 * len(labels)))

    b.destructor(f"coverage.{name}", report, priority=0)  # after the program's own


@pb.hookimpl
def pnacl_passes() -> list[pb.FunctionPass]:
    how = {"stage": "program", "outputs": [".blocks"], "run": count_blocks}
    return [pb.FunctionPass(name="block-coverage", purpose="count the runs of each block", **how)]
