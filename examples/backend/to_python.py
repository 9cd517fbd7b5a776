"""An example back end: compiles a closed stable program to one plain Python script.

    python to_python.py app.pnacl.ll app.py && python app.py ARGUMENTS

Every value becomes a Python int that holds its unsigned bit pattern, floats too.
So loads, stores, copies and bitcasts need not look at types.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import runtime

import pnacl_build
from pnacl_build.link.model import Constant, Function, Instruction, Local, Module, Value

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}

# One Python expression for each instruction. `a`, `b` and `c` are the operands' bits; `sa` and
# `sb` are the same as signed integers, and `fa` and `fb` as floats. `n` is the result's width,
# `mask` is that many ones, and `last` is the largest meaningful shift.
EXPRESSIONS = {
    "add": "{a} + {b} & {mask}",
    "sub": "{a} - {b} & {mask}",
    "mul": "{a} * {b} & {mask}",
    "udiv": "{a} // {b}",
    "urem": "{a} % {b}",
    "sdiv": "quotient({sa}, {sb}) & {mask}",
    "srem": "{sa} - {sb} * quotient({sa}, {sb}) & {mask}",
    "shl": "{a} << ({b} & {last}) & {mask}",
    "lshr": "{a} >> ({b} & {last})",
    "ashr": "{sa} >> ({b} & {last}) & {mask}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "fadd": "bits{n}({fa} + {fb})",
    "fsub": "bits{n}({fa} - {fb})",
    "fmul": "bits{n}({fa} * {fb})",
    "fdiv": "bits{n}(divide({fa}, {fb}))",
    "frem": "bits{n}(remainder({fa}, {fb}))",
    "trunc": "{a} & {mask}",
    "sext": "{sa} & {mask}",
    "uitofp": "from_integer({a}, {n})",
    "sitofp": "from_integer({sa}, {n})",
    **dict.fromkeys(("fptoui", "fptosi"), "to_integer({fa}) & {mask}"),
    **dict.fromkeys(("fptrunc", "fpext"), "bits{n}({fa})"),
    **dict.fromkeys(("zext", "bitcast", "copy"), "{a}"),
    "select": "{b} if {a} else {c}",
    "alloca": "allocate({a}, {align})",
    "load": "load{n}(memory, {a})[0]",
    "store": "store{m}(memory, {b}, {a})",
    "ret": "return {a}",
    "unreachable": "trap()",
    "icmp eq": "{a} == {b}",
    "icmp ne": "{a} != {b}",
    "fcmp false": "0",
    "fcmp true": "1",
    # Python's comparisons are false for a NaN, like LLVM's ordered ones.
    "fcmp oeq": "{fa} == {fb}",
    "fcmp une": "{fa} != {fb}",
    "fcmp one": "{fa} < {fb} or {fa} > {fb}",
    "fcmp ueq": "not ({fa} < {fb} or {fa} > {fb})",
    "fcmp ord": "{fa} < {fb} or {fa} >= {fb}",
    "fcmp uno": "not ({fa} < {fb} or {fa} >= {fb})",
}
for order, operator, opposite in (
    ("lt", "<", ">="),
    ("le", "<=", ">"),
    ("gt", ">", "<="),
    ("ge", ">=", "<"),
):
    EXPRESSIONS[f"icmp u{order}"] = f"{{a}} {operator} {{b}}"
    EXPRESSIONS[f"icmp s{order}"] = f"{{sa}} {operator} {{sb}}"
    EXPRESSIONS[f"fcmp o{order}"] = f"{{fa}} {operator} {{fb}}"
    EXPRESSIONS[f"fcmp u{order}"] = f"not {{fa}} {opposite} {{fb}}"


def compile_program(program: Module) -> str:
    if program.entry is None or program.functions[program.entry].parameters:
        sys.exit("this back end takes a closed program: link it with --libc")
    for name in program.variables.keys() - program.image.addresses.keys():
        sys.exit(f"the program imports the variable {name}: link it with --libc")
    image, names = program.image, {name: f"f{n}" for n, name in enumerate(program.functions)}
    lines = [Path(runtime.__file__).read_text(encoding="utf-8")]
    lines += [f"reserve({image.end})", f"write({image.base}, {image.data!r})"]
    for name, function in program.functions.items():
        if function.blocks:
            lines += FunctionCompiler(function, names, image.addresses).lines()
        else:
            lines.append(f"{names[name]} = {provide(function, image.addresses)}")
    lines.append(f"table = [{', '.join(names.get(name, 'trap') for name in image.table)}]")
    return "\n".join([*lines, f"start({names[program.entry]})\n"])


def provide(function: Function, addresses: dict[str, int]) -> str:
    """The run-time routine that stands for an intrinsic or an import."""
    if function.name == "llvm.nacl.read.tp":
        return f"lambda: {addresses['pnacl.tls']}"  # one thread uses the initial image itself
    if function.wasm_import:
        routine = f"wasi_{function.wasm_import[1]}"
    else:  # llvm.ctlz.i32 is llvm_ctlz
        routine = re.sub(r"\.(?:p0i8|[if]\d+)", "", function.name).replace(".", "_")
    if not (routine.startswith(("wasi_", "llvm_", "pnacl_")) and hasattr(runtime, routine)):
        sys.exit(f"the program imports {function.name}, which runtime.py does not supply")
    width = re.search(r"\.[if](\d+)$", function.name)
    return f"partial({routine}, {width[1]})" if width else routine


class FunctionCompiler:
    """Python has no goto or labelled break, so a function is a loop that finds blocks by number."""

    def __init__(self, function: Function, names: dict, addresses: dict) -> None:
        self.function, self.names, self.addresses = function, names, addresses
        self.blocks = {block.name: block.instructions for block in function.flat.blocks}
        self.jumps = Counter(label for code in self.blocks.values() for label in code[-1].labels)
        self.framed = any(i.opcode == "alloca" for code in self.blocks.values() for i in code)
        self.numbered = [function.flat.blocks[0].name]
        self.numbers = {}

    def lines(self) -> Iterator[str]:
        parameters = ", ".join(map(self.value, self.function.flat.parameters))
        yield f"def {self.names[self.function.name]}({parameters}):  # {self.function.name!a}"
        yield f" block = 0{'; frame = llvm_stacksave()' * self.framed}\n while True:"
        bodies = [list(self.block(label, 0)) for label in self.numbered]  # which grows meanwhile
        yield from self.search(bodies, 0, len(bodies), "  ")

    def search(self, bodies: list, low: int, high: int, indent: str) -> Iterator[str]:
        while (middle := (low + high) // 2) > low:
            yield f"{indent}if block < {middle}:"
            yield from self.search(bodies, low, middle, indent + " ")
            low = middle
        yield from (indent + line for line in bodies[low])

    def block(self, label: str, depth: int) -> Iterator[str]:
        for instruction in self.blocks[label]:
            operands = [self.value(operand) for operand in instruction.operands]
            if instruction.opcode == "ret" and self.framed:
                yield "llvm_stackrestore(frame)"
            if labels := instruction.labels:  # as a switch, br has the one case `true`
                tests = [f"{operands[0]} == {case}" for case in operands[1:]] or operands
                default, *targets = labels[::-1] if instruction.opcode == "br" else labels
                for test, target in zip(tests, targets, strict=False):
                    yield f"if {test}:"
                    yield from (" " + line for line in self.jump(target, depth))
                yield from self.jump(default, depth)
            else:
                assignment = f"{instruction.result} = " if instruction.result else ""
                yield assignment + self.expression(instruction, operands)

    def jump(self, label: str, depth: int) -> Iterator[str]:
        if self.jumps[label] == 1 and depth < 50:  # Python allows 100 levels of indentation
            return self.block(label, depth + 1)
        if self.numbers.setdefault(label, len(self.numbered)) == len(self.numbered):
            self.numbered.append(label)
        return iter([f"block = {self.numbers[label]}; continue"])

    def expression(self, instruction: Instruction, operands: list[str]) -> str:
        if instruction.opcode == "call":
            callee = instruction.operands[0]
            code = f"table[{callee.name}]" if isinstance(callee, Local) else self.names[callee.name]
            return f"{code}({', '.join(operands[1:])})"
        n = BITS.get(instruction.type, 0)
        m = BITS[instruction.operands[0].type] if operands else 1
        fields = {"n": n, "m": m, "mask": 2**n - 1, "last": n - 1, "align": instruction.align}
        for letter, operand in zip("abc", operands or [""], strict=False):
            fields[letter], fields[f"f{letter}"] = operand, f"real{m}({operand})"
            fields[f"s{letter}"] = f"(({operand} ^ {2 ** (m - 1)}) - {2 ** (m - 1)})"
        key = f"{instruction.opcode} {instruction.predicate or ''}".strip()
        return EXPRESSIONS[key].format(**fields)

    def value(self, value: Value) -> str:
        if isinstance(value, Constant):
            return str(value.bits)
        return value.name if isinstance(value, Local) else str(self.addresses.get(value.name, 0))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        program = pnacl_build.load(sys.argv[1], variables=True, image=runtime.STACK_TOP)
    except pnacl_build.PNaClError as error:
        sys.exit(str(error))
    Path(sys.argv[2]).write_text(compile_program(program), encoding="utf-8")
