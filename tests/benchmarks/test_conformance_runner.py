"""The runner behind the conformance table tells right programs from wrong ones."""

import sys

from places import ROOT
from projects import plugin
from projects import project as project

RUNNER = [sys.executable, ROOT / "benchmarks" / "conformance.py", "c", "-j1", "--work", "work"]
PROGRAMS = {
    "prints": 'main(int n, char **v) { printf("%d\\n", n ^ 5); return 0; }',
    "returns": "volatile n = 1; main() { return (n ^ 5) - 4; }",
    "fails": "main() { abort(); }",
}
XOR_TO_OR = "rewrite(function, {'xor': lambda b, found: b.or_(*found.operands)})"


def test_verdicts(project):
    for name, text in PROGRAMS.items():
        project.write(f"c/{name}.c", "#include <stdio.h>\n" + text)
    assert project.run(*RUNNER).stdout == "2 of 2 pass; skip: 1\n"
    project.write("faulty.py", plugin(XOR_TO_OR))
    said = project.run(*RUNNER, "--simplify", "plugins=faulty.py", status=1).stdout
    assert "wrong    prints.c it prints something else\nwrong    returns.c exit status 1\n" in said
    said = project.run(*RUNNER, "--link", "allow_imports=", "--slice=1/3", status=1).stdout
    assert said.startswith("refused  prints.c")
    project.write("c/fails.c", "main() { return 0; }")
    assert project.run(*RUNNER, "--omit", "prints.c").stdout == "2 of 2 pass\n"
