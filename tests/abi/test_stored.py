"""Every command agrees on what a stored file is, however it was saved."""

import re

import pytest
from linking import c

from pnacl_build import PNaClError, check, link_modules, simplify, translate
from pnacl_build.backend.load import read

SOURCE = """
    long long total; long long wide(long long);
    __attribute__((export_name("go; on"))) long long go(int n) {
        switch (n) { case 1: return total; case 7: return total++; case 90: total = 3; }
        return 0;
    }"""
LICENCE = '; Copyright \xa9 a licence that mentions "; pnacl version 9"\n' * 200
SAVINGS = {
    "licence": lambda text: LICENCE + text,
    "licence among the comments": lambda text: text.replace("\n", "\n" + LICENCE, 2),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: re.sub("(?m)^", "  ", text),
    "indented with tabs": lambda text: re.sub("(?m)^(  )?", "\t", text),
    "not indented": lambda text: re.sub("(?m)^ +", "", text),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "commented": lambda text: re.sub(r"(?m)^([ d@}].*)", r"\1 ; why", text),
    "no last newline": str.rstrip,
}
COMMANDS = {
    "simplify": simplify,
    "link": lambda data: link_modules([data]),
    "dump": lambda data: read("a.ll", data),
}


def test_a_label_that_starts_like_a_case_is_not_indented_like_one():
    module = simplify("define void @f() {\ni1:\n  br label %i32.x\ni32.x:\n  ret void\n}")
    assert simplify(SAVINGS["not indented"](module)) == module


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_saved_file_means_what_a_clean_one_does(saving):
    module = c(SOURCE)[1].decode()
    program = link_modules([module])
    saved = SAVINGS[saving](module).encode()
    assert check(saved) == []
    for command in COMMANDS.values():
        assert command(saved) == command(module.encode())
    assert translate(SAVINGS[saving](program)) == translate(program)


@pytest.mark.parametrize("command", [*COMMANDS.values(), translate])
def test_what_cannot_be_read_is_named(command):
    module = c(SOURCE)[1]
    with pytest.raises(PNaClError, match="link comments are gone"):
        command(re.sub(rb"; pnacl.*\n", b"", module))
    with pytest.raises(PNaClError, match="UTF-16"):
        command(module.decode().encode("utf-16"))
    with pytest.raises(PNaClError, match="version 3 of the stable form"):
        command(module.replace(b"version 2", b"version 3"))


def test_check_misses_the_link_comments_too():
    (found,) = check(re.sub(rb"; pnacl.*\n", b"", c(SOURCE)[1]))
    assert found.rule == "link-comments"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_module_that_is_cut_off_between_functions_is_refused(command):
    module = simplify("define i32 @main() {\nret i32 0\n}\ndefine void @last() {\nret void\n}")
    cut = module[: module.index("define void @last")].encode()
    assert [found.rule for found in check(cut)] == ["link-comments"]
    with pytest.raises(PNaClError, match="name @last, which the file lacks"):
        COMMANDS[command](cut)


def test_what_lowering_drops_is_not_left_in_the_comments():
    embedded = """@llvm.cmdline = private constant i8 0, section ".llvmcmd"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @llvm.cmdline]
        declare void @f()
        define void @g() {
          call void @f()
          ret void
        }"""
    module = simplify(embedded)
    assert check(module) == []
    assert check(simplify(module.replace("call void @f()", "%x = add i7 1, 2"))) == []
