"""One-line mistakes, seeded into the Python example, which the suite must catch and name.

Each is run on the program that should catch it. With PNACL_WHOLE_SUITE=1 it is run on all that
come before too, and those must pass: so the first failure that a user sees is the right one.
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from types import SimpleNamespace
from unittest import mock

import pytest
from places import ROOT

from pnacl_build.backend.conformance.checks import FIRST_FAILURE
from pnacl_build.backend.conformance.runner import Outcome, find_failure
from pnacl_build.backend.conformance.suite import PROGRAM_NAMES, Machine, programs
from pnacl_build.backend.dump import to_json
from pnacl_build.backend.kit import equip
from pnacl_build.backend.load import read

EXAMPLE = ROOT / "examples" / "backend"
MACHINE = Machine(int_bits=64)

# The right text, the wrong text, the program that fails, and the instruction that is named.
MISTAKES = [
    ("labels[::-1] if", "labels if", "br", "br"),
    ("join(operands[1:])", "join(operands[:0:-1])", "call", "call"),
    ('"trunc": "{a} & {mask}"', '"trunc": "{a}"', "trunc", "trunc i32 to i8"),
    ('"sext": "{sa} & {mask}"', '"sext": "{a}"', "sext", "sext i8 to i32"),
    ('"{{sa}} {operator} {{sb}}"', '"{{a}} {operator} {{b}}"', "icmp", "icmp slt i32"),
    ('("le", "<=", ">")', '("le", "<", ">")', "icmp", "icmp ule i32"),
    ('"{a} + {b} & {mask}"', '"{a} + {b} & 0xFFFFFFFF"', "add", "add i8"),
    ('"{a} - {b} & {mask}"', '"{b} - {a} & {mask}"', "sub", "sub i32"),
    ('"{a} | {b}"', '"{a} + {b}"', "or", "or i32"),
    ("{a} << ({b} & {last})", "{a} << ({b} & 31)", "shl", "shl i64"),
    ("{sa} >> ({b}", "{a} >> ({b}", "ashr", "ashr i32"),
    ('"{a} * {b} & {mask}"', '"int(1.0 * {a} * {b}) & {mask}"', "mul", "mul i32"),
    ('"{a} // {b}"', '"int({a} / {b})"', "udiv", "udiv i64"),
    ('"quotient({sa}, {sb}) & {mask}"', '"{sa} // {sb} & {mask}"', "sdiv", "sdiv i32"),
    ("{sa} - {sb} * quotient({sa}, {sb}) &", "{sa} % {sb} &", "srem", "srem i32"),
    ("{b} if {a} else {c}", "{c} if {a} else {b}", "select", "select i32"),
    ("{operands[0]} == {case}", "{operands[0]} & 0xFFFFFFFF == {case}", "switch", "switch i64"),
    ('raise TrapError("unreachable")', "pass", "trap", "llvm.trap"),
    ('Struct(f"<{code}")', 'Struct(f">{code}")', "load", "load i32"),
    ("load{n}(memory, {a})", "load{n}(memory, {a} & -({n} // 8))", "load", "load i32"),
    ("store{m}(memory, {b}", "store64(memory, {b}", "store", "store i32"),
    ("for name in image.table)", "for name in image.table[::-1])", "function-pointers", "call"),
    ("- size) // align * align", "- size)", "alloca", "alloca"),
    ('yield "llvm_stackrestore(frame)"', "pass", "alloca", "alloca"),
    ("source, length)])", "source, length)][::-1])", "memcpy", "llvm.memcpy.p0i8.p0i8.i32"),
    ("bytes([byte]) * length", "bytes([byte]) * (length or 1)", "memset", "llvm.memset.p0i8.i32"),
    ("n - value.bit_length()", "32 - value.bit_length()", "ctlz", "llvm.ctlz.i64"),
    ("- 1 if value else n", "- 1 if value else 0", "cttz", "llvm.cttz.i32"),
    ("{fa} < {fb} or {fa} > {fb}\",", "{fa} != {fb}\",", "fcmp", "fcmp one float"),
    ("not {{fa}} {opposite}", "{{fa}} {operator}", "fcmp", "fcmp ult float"),
    ("return bits32(x * math.inf)", "return bits32(math.inf)", "fmul", "fmul float"),
    ("a * math.copysign(math.inf, b)", "a * math.inf", "fdiv", "fdiv float"),
    ("math.fmod(a, b)", "a % b", "frem", "frem float"),
    ("if abs(value) >> 53 and", "if False and", "sitofp", "sitofp i64 to float"),
    ("from_integer({a}, {n})", "from_integer({sa}, {n})", "uitofp", "uitofp i32 to float"),
    ("return int(x) if", "return math.floor(x) if", "fptosi", "fptosi float to i32"),
    ("return bits & ~(1 << n - 1)", "return bits & ~(1 << 31)", "fabs", "llvm.fabs.f64"),
    ("return before", "return before + pages", "heap", "pnacl.target.wasm.memory.grow.i32"),
    ("old | value, old & value", "old & value, old | value", "atomics", "llvm.nacl.atomic.rmw.i32"),
    ("    if old == expected:", "    if True:", "atomics", "llvm.nacl.atomic.cmpxchg.i32"),
]  # fmt: skip


@cache
def loaded(text):
    return equip(read("a.ll", text), variables=True, image=8 << 20)


def back_end(folder, right, wrong):
    """The example with a mistake, run in this process."""
    texts = [(EXAMPLE / name).read_text() for name in ("runtime.py", "to_python.py")]
    assert sum(text.count(right) for text in texts) == 1
    runtime, compiler = (text.replace(right, wrong) for text in texts)
    (folder / "runtime.py").write_text(runtime)
    module, names = SimpleNamespace(__file__=folder / "runtime.py"), {"__name__": "to_python"}
    exec(runtime, vars(module))
    with mock.patch.dict(sys.modules, runtime=module):
        exec(compiler, names)

    def run(path):
        with mock.patch("sys.setrecursionlimit"), pytest.raises((SystemExit, Exception)) as ending:
            exec(names["compile_program"](loaded(path.read_bytes())), {})
        return Outcome(ending.value.code if ending.type is SystemExit else 1)

    return run


@pytest.mark.parametrize(("right", "wrong", "program", "instruction"), MISTAKES)
def test_a_mistake_is_caught_and_named(tmp_path, right, wrong, program, instruction):
    run, path = back_end(tmp_path, right, wrong), tmp_path / "a.ll"
    before = PROGRAM_NAMES[: PROGRAM_NAMES.index(program)] * ("PNACL_WHOLE_SUITE" in os.environ)
    *earlier, last = programs(MACHINE, [*before, program])
    assert [each.name for each in earlier if find_failure(each, MACHINE, run, path)] == []
    (check,) = find_failure(last, MACHINE, run, path).checks
    assert check.instruction == instruction


JUMP = "`${s.kind} ${s.label};`"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize(
    ("right", "wrong", "program"),
    [
        (JUMP, f's.kind === "continue" ? "continue;" : {JUMP}', "flow"),
        (JUMP, f's.kind === "continue" ? "" : {JUMP}', "flow"),
        (JUMP, f's.label.startsWith("block") ? "" : {JUMP}', "flow"),
        ("`table[${callee.name}]`", "`((a) => table[${callee.name}](a))`", "function-pointers"),
    ],
)
def test_a_mistake_with_the_structured_form_is_caught(tmp_path, right, wrong, program):
    compiler = shutil.copytree(ROOT / "examples" / "backend_js", tmp_path / "js") / "to_js.js"
    assert compiler.read_text().count(right) == 1
    compiler.write_text(compiler.read_text().replace(right, wrong))
    (found,) = programs(Machine(), [program])
    module = equip(read("a.ll", Machine().text(found.checks).encode()), structure=True, image=8)
    script = subprocess.check_output(["node", compiler], input=to_json(module).encode())
    (tmp_path / "a.js").write_bytes(script)
    status = subprocess.call(["node", tmp_path / "a.js"], timeout=60)
    assert 0 <= status - FIRST_FAILURE < len(found.checks)
