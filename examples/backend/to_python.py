"""An example back end: compiles a closed stable program to one plain Python script.

    python to_python.py app.pnacl.ll app.py && python app.py ARGUMENTS

Every value becomes a Python int that holds its unsigned bit pattern, floats and pointers too.
So loads, stores, phis and bitcasts need not look at types.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import runtime

import pnacl_build
from pnacl_build.link.model import Block, Constant, Function, Instruction, Local, Module, Value

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64, "ptr": 32}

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
    "trunc": "{a} & {mask}",
    "sext": "{sa} & {mask}",
    "uitofp": "from_integer({a}, {n})",
    "sitofp": "from_integer({sa}, {n})",
    **dict.fromkeys(("fptoui", "fptosi"), "to_integer({fa}) & {mask}"),
    **dict.fromkeys(("fptrunc", "fpext"), "bits{n}({fa})"),
    **dict.fromkeys(("zext", "bitcast", "ptrtoint", "inttoptr"), "{a}"),
    "select": "{b} if {a} else {c}",
    "alloca": "allocate({a}, {align})",
    "load": "load{n}(memory, {a})[0]",
    "store": "store{m}(memory, {b}, {a})",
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
    # A function's address is its place in a table. Variables lie above the stack.
    addresses = {name: index for index, name in enumerate(program.functions, 1)}
    end = runtime.STACK_TOP
    for name, variable in program.variables.items():
        if variable.data is None:
            sys.exit(f"the program imports the variable {name}: link it with --libc")
        addresses[name] = end + -end % variable.align
        end = addresses[name] + max(variable.size, 1)

    lines = [Path(runtime.__file__).read_text(encoding="utf-8"), f"reserve({end})"]
    for name, variable in program.variables.items():
        if data := (variable.data or b"").rstrip(b"\0"):
            lines.append(f"write({addresses[name]}, {data!r})")
        for relocation in variable.relocations:
            target = (addresses[relocation.symbol] + relocation.addend) % 2**32
            lines.append(f"store32(memory, {addresses[name] + relocation.offset}, {target})")
    for name, function in program.functions.items():
        if function.blocks:
            lines += FunctionCompiler(function, addresses).lines()
        else:
            lines.append(f"f{addresses[name]} = {provide(function, addresses)}")
    lines.append(f"table = [trap, {', '.join(f'f{addresses[f]}' for f in program.functions)}]")
    lines.append(f"start(f{addresses[program.entry]})\n")
    return "\n".join(lines)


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
    """Python has no goto, so a function is a loop that looks up the next block by number."""

    def __init__(self, function: Function, addresses: dict[str, int]) -> None:
        self.function = function
        self.addresses = addresses
        self.numbers = {block.name: number for number, block in enumerate(function.blocks)}
        self.locals: dict[str, str] = {}

    def lines(self) -> Iterator[str]:
        parameters = ", ".join(map(self.value, self.function.parameters))
        yield f"def f{self.addresses[self.function.name]}({parameters}):"
        yield f"    # {self.function.name!a}"
        yield "    block, frame = 0, llvm_stacksave()"
        yield "    while True:"
        yield from self.search(0, len(self.function.blocks), "        ")

    def search(self, low: int, high: int, indent: str) -> Iterator[str]:
        if high - low == 1:
            block = self.function.blocks[low]
            for instruction in block.instructions:
                yield from (indent + line for line in self.statements(block, instruction))
        else:
            middle = (low + high) // 2
            yield f"{indent}if block < {middle}:"
            yield from self.search(low, middle, indent + "    ")
            yield f"{indent}else:"
            yield from self.search(middle, high, indent + "    ")

    def statements(self, block: Block, instruction: Instruction) -> Iterator[str]:
        operands = [self.value(operand) for operand in instruction.operands]
        match instruction.opcode:
            case "phi":
                pass  # assigned on each edge, by jump()
            case "ret":
                yield "llvm_stackrestore(frame)"
                yield f"return {''.join(operands)}"
            case "br" if operands:
                yield f"if {operands[0]}: {self.jump(block, instruction.labels[0])}"
                yield self.jump(block, instruction.labels[1])
            case "br" | "switch":
                for case, label in zip(operands[1:], instruction.labels[1:], strict=True):
                    yield f"if {operands[0]} == {case}: {self.jump(block, label)}"
                yield self.jump(block, instruction.labels[0])
            case _ if instruction.result is None:
                yield self.expression(instruction, operands)
            case _:
                yield f"{self.local(instruction.result)} = {self.expression(instruction, operands)}"

    def jump(self, source: Block, label: str) -> str:
        """All of the target's phis are assigned at once, since one may read another."""
        names, values = ["block"], [str(self.numbers[label])]
        for phi in self.function.blocks[self.numbers[label]].instructions:
            if phi.opcode == "phi" and phi.result is not None:
                names.append(self.local(phi.result))
                values.append(self.value(phi.operands[phi.labels.index(source.name)]))
        return f"{', '.join(names)} = {', '.join(values)}; continue"

    def expression(self, instruction: Instruction, operands: list[str]) -> str:
        if instruction.opcode == "call":
            indirect = isinstance(instruction.operands[0], Local)
            callee = f"table[{operands[0]}]" if indirect else f"f{operands[0]}"
            return f"{callee}({', '.join(operands[1:])})"
        n = BITS.get(instruction.type, 0)
        m = BITS[instruction.operands[0].type] if operands else 1
        fields = {"n": n, "m": m, "mask": 2**n - 1, "last": n - 1, "align": instruction.align}
        spellings = {}
        for letter, operand in zip("abc", operands, strict=False):
            spellings[letter] = operand
            spellings[f"s{letter}"] = f"(({operand} ^ {2 ** (m - 1)}) - {2 ** (m - 1)})"
            spellings[f"f{letter}"] = f"real{m}({operand})"
        key = f"{instruction.opcode} {instruction.predicate or ''}".strip()
        return EXPRESSIONS[key].format(**fields, **spellings)

    def value(self, value: Value) -> str:
        if isinstance(value, Local):
            return self.local(value.name)
        return str(value.bits if isinstance(value, Constant) else self.addresses[value.name])

    def local(self, name: str) -> str:
        return self.locals.setdefault(name, f"v{len(self.locals)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        script = compile_program(pnacl_build.load(sys.argv[1]))
    except pnacl_build.PNaClError as error:
        sys.exit(str(error))
    Path(sys.argv[2]).write_text(script, encoding="utf-8")
