"""Each part of the package imports only those before it."""

import ast

from places import ROOT

PACKAGE = ROOT / "pnacl_build"
PARTS = [
    "support", "ir", "abi", "passes", "frontend", "plugins", "engine", "toolchain", "link",
    "translator", "backend", "authoring", "api", "scons", "cli", "testing", "__main__", "__init__",
]  # fmt: skip


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                words = (start + alias.name).split(".")
                if words[0] == PACKAGE.name and words[1:] and words[1] != "_IMPORTED_AT":
                    yield words[1] if words[1] in PARTS else "__init__"  # a public name


def test_no_part_imports_a_later_one():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
        if PARTS.index(part) > PARTS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []
