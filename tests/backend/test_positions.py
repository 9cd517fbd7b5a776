"""Source positions, from `-g` to `load`. In the source, `mark(N)` stands on line N."""

import json
import re

import pytest
from trees import statements
from wasm_programs import zig

import pnacl_build
from pnacl_build.backend.dump import to_json
from pnacl_build.backend.kit import equip
from pnacl_build.backend.load import read
from pnacl_build.link.model import Global, If, Position, Switch
from pnacl_build.support.errors import PNaClError

SOURCE = """\
void mark(int);
_Thread_local long long total = 1;
static __attribute__((noinline)) void step(int n) {
    mark(4); total /= n;
    switch (n) { case 1: mark(5); case 7: total++; case 9: total *= 3; }
    mark(6);
}
int main(int argc, char **argv) {
    mark(9);
    step(argc);
#line 50 "other; \\"file\\".h"
    mark(50);
    return total;
}
"""
# It adds a call before each call of mark, with the line that it is told.
PLUGIN = """
from pnacl_build import *

def run(function):
    def rule(b, call):
        if callee_name(call) == "mark":
            line = {line}
            b.call(call.operands[0], constant(I32, line), signature=call.call.signature)
            return b.keep()
    rewrite(function, {{"call": rule}})

@hookimpl
def pnacl_passes():
    return [FunctionPass(name="twice", purpose="marks again", run=run)]
"""


def compiled(folder, text=SOURCE):
    (folder / "source.c").write_text(text)
    zig(folder, "cc", "--target=wasm32-wasi", "-O1", "-g", "-S", "-emit-llvm", "source.c", "-oa.ll")
    return (folder / "a.ll").read_text()


def marks(text):
    """The argument and the position of each call of `mark`."""
    module = read("a.ll", text.encode(), positions=True)
    return sorted(
        (found.operands[1].bits, found.position.line, found.position.file)
        for function in module.functions.values()
        for block in function.blocks
        for found in block.instructions
        if found.opcode == "call" and found.operands[0] == Global("ptr", "mark")
    )


MAIN = "__main_argc_argv"
EXPECTED = [*((n, n, "source.c") for n in (4, 5, 6, 9)), (50, 50, 'other; "file".h')]


@pytest.fixture(scope="module")
def ir(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("positions"))


def plugin(folder, line):
    (folder / "twice.py").write_text(PLUGIN.format(line=line))
    return [str(folder / "twice.py")]


@pytest.mark.parametrize(
    "options", [{}, {"without": "switch,narrow,divide"}, {"verify_each": True}]
)
def test_they_survive_lowering_and_linking(ir, options):
    module = pnacl_build.simplify(ir, **options)
    assert marks(module) == EXPECTED
    assert pnacl_build.simplify(module, **options) == module
    # The link edits both functions, for their thread-local.
    without = options.get("without")
    program = pnacl_build.link_modules([module], without=without)
    assert (marks(program), pnacl_build.check(program)) == (EXPECTED, [])


def test_a_pass_sees_them_after_linking_and_what_it_adds_has_them(ir, tmp_path):
    module, plugins = pnacl_build.simplify(ir), plugin(tmp_path, "function.position(call).line")
    assert marks(pnacl_build.link_modules([module], plugins=plugins)) == sorted(EXPECTED * 2)
    again = pnacl_build.simplify(module, plugins=plugins, verify_each=True)
    assert marks(again) == sorted(EXPECTED * 2)


@pytest.mark.parametrize(
    ("edit", "lowered"),
    [
        (("_Thread", "\n\n_Thread"), 0),
        (("mark(4); ", "mark(4);\n"), 1),
        (("mark(4)", "\nmark(3)"), 1),
    ],
    ids=["moved", "split", "changed"],
)
def test_an_edit_that_moves_lines_reuses_functions(ir, tmp_path, capsys, edit, lowered):
    edited, plugins = compiled(tmp_path, SOURCE.replace(*edit)), plugin(tmp_path, "0")
    stable = [pnacl_build.simplify(each) for each in (ir, edited)]
    for before, after in (ir, edited), stable:
        pnacl_build.simplify(before, cache=tmp_path, plugins=plugins)
        warm = pnacl_build.simplify(after, cache=tmp_path, plugins=plugins, stats=True)
        counts = re.search(r"functions: (\d+), of which (\d+) reused", capsys.readouterr().err)
        assert int(counts[1]) - int(counts[2]) == lowered
        assert warm == pnacl_build.simplify(after, plugins=plugins)


def test_a_pass_that_read_a_position_runs_again_when_it_moves(ir, tmp_path):
    plugins = plugin(tmp_path, "function.position(call).line")
    for text in ir, compiled(tmp_path, "\n" + SOURCE):
        module = pnacl_build.simplify(text)
        warm = pnacl_build.link_modules([module], plugins=plugins, cache=tmp_path)
    assert warm == pnacl_build.link_modules([module], plugins=plugins)
    assert (10, 10, "source.c") in marks(warm)


def test_they_are_given_only_when_asked_for_and_reach_the_other_forms(ir, tmp_path):
    (path := tmp_path / "a.ll").write_text(pnacl_build.simplify(ir))
    assert '"position"' not in to_json(pnacl_build.load(path))
    module = pnacl_build.load(path, positions=True, variables=True)
    (block,) = module.functions[MAIN].flat.blocks
    assert next(i for i in block.instructions if i.opcode == "call").position == Position(
        "source.c", 9
    )
    (block,) = json.loads(to_json(module))["functions"][MAIN]["blocks"]
    assert {"file": "source.c", "line": 9} in [i.get("position") for i in block["instructions"]]


def test_a_branch_keeps_its_position_in_the_tree(ir):
    def branches(without):
        text = pnacl_build.simplify(ir, without=without)
        module = equip(read("a.ll", text.encode(), positions=True), structure=True)
        found = (each for each, _ in statements(module.functions["step"].structured.body))
        return {(type(each), each.position) for each in found if isinstance(each, If | Switch)}

    assert (Switch, Position("source.c", 5)) in branches(None)
    assert (If, Position("source.c", 5)) in branches("switch")


def test_a_function_that_was_edited_by_hand_has_none(ir):
    module = pnacl_build.simplify(ir)
    edited = module.replace("  call void @mark(i32 9)\n", "")
    functions = read("a.ll", edited.encode(), positions=True).functions
    assert not any(found.position for found in functions[MAIN].blocks[0].instructions)
    assert any(found.position for found in functions["step"].blocks[0].instructions)
    with pytest.raises(PNaClError, match="damaged link comment"):
        read("a.ll", re.sub(r"0:9\b", "0:x", module).encode())
