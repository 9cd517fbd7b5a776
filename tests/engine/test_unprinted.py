"""A large file is read without LLVM printing it. That must give what the general way gives.

PNACL_MORE_IR=FOLDER compares the `.ll` files of that folder too.
"""

import os
from pathlib import Path
from random import Random

import pytest
from places import DATA
from projects import WASM32
from random_programs import Program

from pnacl_build import PNaClError, simplify
from pnacl_build.engine import batches
from pnacl_build.engine.lowerer import Lowerer
from pnacl_build.engine.module_job import ModuleJob
from pnacl_build.engine.verification import VERIFY_ALL
from pnacl_build.frontend import upgrade
from pnacl_build.frontend.source import read_source

PRINTED = f"""{WASM32}
%pair = type {{ i8, i64 }}

@g = global i32 5, align 4

declare void @take(ptr byval(%pair) align 16)

declare i32 @llvm.ctlz.i32(i32, i1 immarg) #0

define i32 @f(ptr %p, i32 %n) {{
entry:
  %a = getelementptr %pair, ptr %p, i32 %n, i32 1
  %x = load i32, ptr %a, align 4, !note !0
  call void @take(ptr byval(%pair) align 16 %p) #1
  br label %next

next:
  %y = add i32 %x, 255
  %z = call i32 @llvm.ctlz.i32(i32 %y, i1 false)
  store i32 %z, ptr @g, align 4
  ret i32 %z
}}

attributes #0 = {{ nounwind }}
attributes #1 = {{ "key"="value" }}

!0 = !{{}}
"""
# Valid ones first, and then ones that LLVM refuses.
RESPELLINGS = [
    ("255", "u0xFF"),
    ("%x, 255", "%x,255"),
    ("%x, 255", '%"x", 255'),
    ("%x, 255", "%x,\n  255"),
    ("ptr %a, align 4", "ptr %a"),
    ("ptr %a, align 4", "i32* %a, align 4"),
    ("ptr @g,", 'ptr @"g",'),
    ("16 %p) #1", "16 %p) #1 store i32 1, ptr @g"),
    ("16 %p) #1", "16 %p) returns_twice"),
    ("align 16 %p", "align(16) %p"),
    ("byval(%pair) align 16 %p", "byval (%pair) align 16 %p"),
    ("!note !0", "!note !0 store i32 1, ptr @g"),
    ("call void @take", "call void (ptr) @take"),
    ("  br label %next\n", "  br label %next\n  store i32 1, ptr @g, align 4\n  ret i32 7\n"),
    ("declare i32 @llvm.ctlz.i32(i32, i1 immarg) #0", ""),
    ("@g = global i32 5", "@h = global i8 1 @g = global i32 5"),
    ("!0 = !{}", "!0 = !{} @h = global i8 1"),
    ("!0 = !{}", "!0 = !{} define{} @h() { ret {} {} }"),
    ('"key"="value"', '"key" = "value"'),
    ('"key"', '"k\\65y"'),
    ("%pair = type", '$c = comdat any module asm "nop"\n%pair = type'),
    ("%pair = type", 'source_filename = "a.c" module asm "nop"\n%pair = type'),
    ("16 %p) #1", "16 %p) #01"),
    ("16 %p) #1", "16 %p,ptr %a) #1"),
    ("i32 %y, i1 false", 'i32 "a"signext %y, i1 false'),
    ("align 16 %p", "align 4 align 16 %p"),
    ("byval(%pair) align 16 %p", "byval(i8) byval(%pair) align 16 %p"),
    ("byval(%pair) align 16 %p", "byval([9 x i8]*) align 16 %p"),
    ("byval(%pair) align 16 %p", "byval\t(%pair) align 16 %p"),
    ("store i32 %z, ptr @g, align 4", "fence seq_cst store i32 %z, ptr @g"),
    ("store i32 %z", "store float 1.0"),
    ("store i32 %z", "store half 0x3FF0000000000000"),
    ("store i32 %z", "store fp128 0xL1"),
    ("%y = add i32 %x", "%y = add i32 %y"),
    ("%y = add i32 %x, 255", "%y = freeze i32 %y"),
    ("%y = add i32 %x", "%y = add i64 %x"),
    ("label %next", "label %nowhere"),
    ("!note !0", "!range !0"),
    ("(i32, i1 immarg)", "(i32, i32)"),
    ("i32 5, align 4", "i32 5, align 3"),
]


@pytest.fixture
def compare(monkeypatch):
    """Lowers both ways, and says whether the quick one got through."""
    quick = ModuleJob.lower_unprinted

    def outcome(text, **options):
        try:
            return simplify(text, **options)
        except PNaClError as error:
            return f"refused: {error}"

    def compare(text, **options):
        taken = []
        with monkeypatch.context() as patch:
            patch.setattr(ModuleJob, "lower_unprinted", lambda job, text: None)
            expected = outcome(text)
        with monkeypatch.context() as patch:
            patch.delenv(VERIFY_ALL)
            patch.setattr(batches, "SMALLEST_BATCH", 100)
            patch.setattr(
                ModuleJob, "lower_unprinted", lambda *a: taken.append(quick(*a)) or taken[0]
            )
            assert outcome(text, **options) == expected
        return any(taken)

    return compare


def printed(text):
    return upgrade.printed(read_source(text.encode()))


def test_compiled_files(compare):
    texts = [printed(path.read_text()) for path in sorted((DATA / "cases").glob("*.ll"))]
    more = os.environ.get("PNACL_MORE_IR")
    texts += [path.read_bytes() for path in Path(more).glob("*.ll")] if more else []
    assert sum(map(compare, texts)) > 0.9 * len(texts)


def test_random_programs(compare):
    random = Random(0)
    for jobs in (1, 3):
        programs = [Program(random, f"f{number}").text for number in range(12)]
        assert compare(printed(WASM32 + "".join(programs)), jobs=jobs)


def test_a_class_passed_by_value_stays_on_the_quick_way(compare):
    assert compare(PRINTED.replace("%pair", '%"class.std::pair<char, long>"'))


@pytest.mark.parametrize("cached", [False, True])
def test_other_spellings_go_the_general_way(compare, cached, tmp_path):
    cache = tmp_path if cached else None
    assert compare(PRINTED, cache=cache)
    for old, new in RESPELLINGS:
        assert old in PRINTED
        assert not compare(PRINTED.replace(old, new), cache=cache) or cached, new  # or reused


def test_a_value_may_have_the_name_of_a_type(compare):
    assert compare(PRINTED.replace("%y", "%pair"))


def test_a_fork_that_recurses_too_deeply_gives_the_usual_refusal(monkeypatch):
    if not batches.can_fork():
        pytest.skip("only a copy of this process has the patches")

    def too_deep(lowerer, function):
        raise RecursionError

    parent, share = os.getpid(), batches._lower_share
    monkeypatch.setattr(batches, "SMALLEST_BATCH", 100)
    monkeypatch.setattr(Lowerer, "lower", too_deep)
    monkeypatch.setattr(  # the forks get every function
        batches,
        "_lower_share",
        lambda lowerer, mine, *rest: share(lowerer, [] if os.getpid() == parent else mine, *rest),
    )
    with pytest.raises(PNaClError, match="nested too deeply"):
        simplify(PRINTED, jobs=2)
