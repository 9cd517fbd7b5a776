"""`pnacl_build.load`, and the same as JSON."""

import dataclasses
import json
import math
import struct

import pytest
from wasm_programs import WASM32

import pnacl_build
from pnacl_build.abi.notes import HEADER, Notes
from pnacl_build.backend.dump import to_json
from pnacl_build.link.model import (
    Alias,
    Constant,
    Global,
    Instruction,
    Local,
    Relocation,
    Structor,
)
from pnacl_build.support.errors import PNaClError

STABLE = r"""
@"a b;" = internal constant [5 x i8] c"]*\5C\22\00", align 1
@huge = internal global [1073741824 x i8] zeroinitializer, align 16
@table = global <{ [2 x i8], i32, i32 }> <{ [2 x i8] c"\01\02", i32 add (i32 ptrtoint ([5 x i8]* @"a b;" to i32), i32 -1), i32 ptrtoint (i32 (i32, double)* @f to i32) }>, align 4
@errno = external thread_local global [4 x i8]

declare i8* @llvm.stacksave()

define i32 @f(i32 %n, double %"x y") {
entry:
  %slot = alloca i8, i32 16, align 8
  %saved = call i8* @llvm.stacksave()
  %table = ptrtoint <{ [2 x i8], i32, i32 }>* @table to i32 ; a comment
  %real = bitcast i8* %slot to float*
  store float 0xFFF4000000000000, float* %real, align 4
  %byte = load i8, i8* %slot, align 1
  %less = fcmp olt double %"x y", -2.5
  %chosen = select i1 %less, i32 -1, i32 undef
  switch i8 %byte, label %"the end" [
    i8 -1, label %again
  ]
again:
  %callee = inttoptr i32 %table to i32 (i32, double)*
  %inner = call i32 %callee(i32 %chosen, double 0x3FF0000000000000)
  br i1 true, label %"the end", label %again
"the end":
  %result = phi i32 [ %n, %entry ], [ %inner, %again ]
  %sum = add i32 %result, 7
  ret i32 %sum
}
"""  # noqa: E501


def loaded(folder, text):
    (folder / "a.ll").write_text(text, encoding="utf-8")
    return pnacl_build.load(folder / "a.ll")


def stable(text):
    return Notes("wasm32", 32, native={"@f": "i32 (ptr, double)"}).text() + HEADER + text


@pytest.fixture
def module(tmp_path):
    return loaded(tmp_path, stable(STABLE.replace("1073741824", "64")))


def test_variables_are_bytes_and_relocations(module):
    text, table, errno = (module.variables[name] for name in ("a b;", "table", "errno"))
    assert (text.data, text.constant, text.linkage) == (b']*\\"\0', True, "internal")
    assert (table.data, table.size, table.align) == (b"\1\2" + bytes(8), 10, 4)
    assert table.relocations == (Relocation(2, "a b;", -1), Relocation(6, "f", 0))
    assert (errno.data, errno.size, errno.thread_local) == (None, 4, True)


def test_a_number_and_a_name_of_the_same_digits_stay_apart(tmp_path):
    text = """
@0 = internal global [1 x i8] c"a", align 1
@"0" = global [1 x i8] c"b", align 1

define i32 @f(i32 %"0") {
entry:
  %"0.local" = ptrtoint [1 x i8]* @0 to i32
  %0 = sub i32 %"0.local", %"0"
  ret i32 %0
}
"""
    module = loaded(tmp_path, stable(text))
    assert {n: v.data for n, v in module.variables.items()} == {"0.local": b"a", "0": b"b"}
    address, difference, ret = module.functions["f"].blocks[0].instructions
    assert address.operands == (Global("ptr", "0.local"),)
    assert [each.name for each in difference.operands] == ["0.local", "0"]
    assert difference.result == ret.operands[0].name == "0.local.local"


def test_a_huge_variable_loads(tmp_path):
    assert len(loaded(tmp_path, stable(STABLE)).variables["huge"].data) == 2**30


def test_every_form_of_instruction(module):
    function = module.functions["f"]
    assert function.parameters == (Local("i32", "n"), Local("double", "x y"))
    assert (function.result, function.native) == ("i32", "i32 (ptr, double)")
    assert [block.name for block in function.blocks] == ["entry", "again", "the end"]
    slot, byte = Local("ptr", "slot"), Local("i8", "byte")
    minus_one, zero = Constant("i32", 2**32 - 1), Constant("i32", 0)
    compared = (Local("double", "x y"), Constant("double", 0xC004 << 48))
    arguments = (Local("i32", "chosen"), Constant("double", 0x3FF << 52))
    incoming = (Local("i32", "n"), Local("i32", "inner"))
    signalling = Constant("float", 0xFFA00000)
    assert [found for block in function.blocks for found in block.instructions] == [
        Instruction("alloca", "ptr", "slot", (Constant("i32", 16),), align=8),
        Instruction("call", "ptr", "saved", (Global("ptr", "llvm.stacksave"),)),
        Instruction("ptrtoint", "i32", "table", (Global("ptr", "table"),)),
        Instruction("bitcast", "ptr", "real", (slot,)),
        Instruction("store", "void", None, (signalling, Local("ptr", "real")), align=4),
        Instruction("load", "i8", "byte", (slot,), align=1),
        Instruction("fcmp", "i1", "less", compared, predicate="olt"),
        Instruction("select", "i32", "chosen", (Local("i1", "less"), minus_one, zero)),
        Instruction("switch", "void", None, (byte, Constant("i8", 255)), ("the end", "again")),
        Instruction("inttoptr", "ptr", "callee", (Local("i32", "table"),)),
        Instruction("call", "i32", "inner", (Local("ptr", "callee"), *arguments)),
        Instruction("br", "void", None, (Constant("i1", 1),), ("the end", "again")),
        Instruction("phi", "i32", "result", incoming, ("entry", "again")),
        Instruction("add", "i32", "sum", (Local("i32", "result"), Constant("i32", 7))),
        Instruction("ret", "void", None, (Local("i32", "sum"),)),
    ]
    assert (minus_one.value, compared[1].value, Constant("i1", 1).value) == (-1, -2.5, 1)
    assert math.isnan(signalling.value)


def test_what_the_link_comments_say(tmp_path):
    source = """
    @pair = global [2 x i32] [i32 1, i32 2]
    @second = alias i32, getelementptr (i32, ptr @pair, i32 1)
    @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
        [{ i32, ptr, ptr } { i32 200, ptr @setup, ptr null }]
    declare void @tell(i64) "wasm-import-module"="host" "wasm-import-name"="say"
    define void @setup() "wasm-export-name"="go" {
      call void @tell(i64 1)
      ret void
    }
    """
    module = loaded(tmp_path, pnacl_build.simplify(WASM32 + source))
    assert (module.kind, module.int_bits, module.entry) == ("module", 32, None)
    assert module.source_triple == "wasm32-unknown-wasip1"
    assert module.aliases == {"second": Alias("external", "pair", 4)}
    assert (module.constructors, module.destructors) == ((Structor(200, "setup"),), ())
    tell = module.functions["tell"]
    assert (tell.blocks, tell.native, tell.wasm_import) == ((), "void (i64)", ("host", "say"))
    assert [parameter.type for parameter in tell.parameters] == ["i32", "i32"]
    assert module.functions["setup"].wasm_export == "go"


def test_it_is_read_only(module):
    with pytest.raises(TypeError):
        module.functions["g"] = module.functions["f"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        module.functions["f"].blocks[0].name = "other"


def test_json_has_the_same_fields_and_loses_no_bit(module):
    tree = json.loads(to_json(module))
    fields = [field.name for field in dataclasses.fields(module)]
    assert [*tree, "without", "image", "comdats", "sections"] == fields
    assert list(tree["functions"]["f"])[-1] == "wasm_export"
    table = tree["variables"]["table"]
    assert bytes.fromhex(table["data"]).ljust(table["size"], b"\0") == b"\1\2" + bytes(8)
    assert table["relocations"][0] == {"offset": 2, "symbol": "a b;", "addend": -1}
    instructions = tree["functions"]["f"]["blocks"][0]["instructions"]
    assert instructions[2]["operands"] == [{"kind": "global", "type": "ptr", "name": "table"}]
    assert instructions[4]["operands"] == [
        {"kind": "constant", "type": "float", "bits": "0xffa00000"},
        {"kind": "local", "type": "ptr", "name": "real"},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WASM32, "a.ll: this is not a stable module"),
        (stable(STABLE.replace("add i32 %result", "add nsw i32 %result")), r"a\.ll:35: not in"),
    ],
    ids=["unlowered", "unstable"],
)
def test_other_files_are_refused(tmp_path, text, message):
    with pytest.raises(PNaClError, match=message):
        loaded(tmp_path, text)


@pytest.mark.parametrize("value", ["i32 1.5", "float 1.0e300", "double 0x12345678123456789"])
def test_a_number_of_the_wrong_kind_is_refused(tmp_path, value):
    function = f"define {value.split()[0]} @f() {{\nentry:\n  ret {value}\n}}\n"
    (tmp_path / "a.ll").write_text(Notes("", 32).text() + HEADER + function)
    with pytest.raises(PNaClError, match=r"a\.ll: "):
        pnacl_build.load(tmp_path / "a.ll")


IMAGE = r"""
@zeros = internal global [100 x i8] zeroinitializer, align 64
@text = internal constant [3 x i8] c"abc", align 1
@outside = external global [4 x i8]
@words = internal global <{ i32, i32, i32, i32 }> <{ i32 add (i32 ptrtoint ([3 x i8]* @text to i32), i32 -1), i32 ptrtoint (void ()* @g to i32), i32 add (i32 ptrtoint ([4 x i8]* @outside to i32), i32 2), i32 ptrtoint (void ()* @weak to i32) }>, align 4

declare extern_weak void @weak()

define void @f() {
entry:
  %f = ptrtoint void ()* @f to i32
  call void @only_called()
  ret void
}

declare void @only_called()
declare void @g()
"""  # noqa: E501


def test_the_memory_image(tmp_path):
    path = tmp_path / "a.ll"
    path.write_text(Notes("i686", 32, kind="program").text() + HEADER + IMAGE)
    image = pnacl_build.load(path, image=1001).image
    assert image.addresses == {"text": 1001, "words": 1004, "zeros": 1024, "f": 2, "g": 4}
    assert (image.base, image.end, image.table) == (1001, 1124, (None, None, "f", None, "g"))
    assert image.data == b"abc" + struct.pack("<4I", 1000, 4, 2, 0)
    assert image.relocations == (Relocation(11, "outside", 2), Relocation(15, "weak", 0))
    for base, message in ((0, "base must be from 1"), (2**32 - 100, "do not fit")):
        with pytest.raises(PNaClError, match=message):
            pnacl_build.load(path, image=base)
    path.write_text(stable(IMAGE))
    with pytest.raises(PNaClError, match="link it first"):
        pnacl_build.load(path, image=1024)


def test_a_module_shows_what_only_its_link_comments_say(tmp_path):
    source = """$group = comdat any
        @near = global i32 sub (i32 ptrtoint (ptr @far to i32), i32 ptrtoint (ptr @near to i32)), comdat($group)
        @far = global ptr @near, section "rows", comdat($group)
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
          { i32, ptr, ptr } { i32 1, ptr @f, ptr null }, { i32, ptr, ptr } { i32 2, ptr @f, ptr @far }]
        define void @f() { ret void }"""  # noqa: E501
    module = loaded(tmp_path, pnacl_build.simplify(source))
    assert module.variables["near"].relocations == (Relocation(0, "far", 0, minus="near"),)
    assert module.constructors == (Structor(1, "f"), Structor(2, "f", key="far"))
    dumped = json.loads(to_json(module))
    assert dumped["comdats"] == {"group": {"kind": "any", "members": ["near", "far"]}}
    assert dumped["sections"] == {"rows": ["far"]}
    assert dumped["variables"]["near"]["relocations"][0]["minus"] == "near"
    assert dumped["variables"]["far"]["relocations"] == [
        {"offset": 0, "symbol": "near", "addend": 0}
    ]


def test_a_use_before_its_definition_is_refused_when_variables_are_asked_for(tmp_path):
    body = "entry:\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %b\n"
    (tmp_path / "a.ll").write_text(stable(f"define i32 @f() {{\n{body}}}\n"))
    with pytest.raises(PNaClError, match="in @f: invalid IR"):
        pnacl_build.load(tmp_path / "a.ll", variables=True)
