"""The README and the reference pages say what the code does."""

import re

from places import ROOT

import pnacl_build
from pnacl_build.abi import form
from pnacl_build.abi.checking import grammar

README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_before_and_after():
    before, after = re.findall(r"```llvm\n(.*?)```", README, re.DOTALL)
    text = pnacl_build.simplify(f"define i64 @f(i64 %x) {{\n{before}ret i64 %sum\n}}")
    lines = [f"  {line.partition(';')[0].strip()}\n" for line in after.splitlines()]
    assert "".join(lines) in text


def test_every_page_is_listed_and_every_link_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert all(f"(docs/{page.name})" in README for page in pages[1:])
    for page in pages:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_stable_form_page_has_every_rule_and_intrinsic():
    page = (ROOT / "docs" / "stable-form.md").read_text(encoding="utf-8")
    rules = [rule for rule, _, _ in grammar._DIAGNOSES]
    intrinsics = [re.sub(r"(\.[pif]\d\w*)+$", "", ref[6:]) for ref in form.intrinsics(64)]
    assert [name for name in rules + intrinsics if f"`{name}" not in page] == []
