"""What each pass writes. The files in `shapes` are examples, with the outcome in comments.

`Run:` names the passes. `Then:` is a later line of the output, `Next:` is the very next one, and
`Never:` is text that it lacks. `%_` stands for any local.
"""

import re
from random import Random

import pytest
from composite_model import random_value
from places import DATA

from pnacl_build.testing import Snippet

SHAPES = sorted((DATA / "shapes").glob("*.ll"))
CASES = sorted((DATA / "cases").glob("*.ll"))


@pytest.mark.parametrize("path", SHAPES, ids=lambda path: path.stem)
def test_shape(path):
    source = path.read_text(encoding="utf-8")
    (_, passes), *expectations = re.findall(r"(?m)^; (Run|Then|Next|Never): (.*)", source)
    text = Snippet(source, passes=None if passes == "the stable profile" else passes).text
    code = text[text.index("\ndefine ") :]
    lines = iter(line.strip() for line in code.splitlines())
    assert expectations
    for kind, expected in expectations:
        matches = re.compile(re.escape(expected).replace("%_", r"%[\w.]+")).fullmatch
        if kind == "Never":
            assert expected not in code
        else:
            found = any(map(matches, lines)) if kind == "Then" else matches(next(lines))
            assert found, f"{kind}: {expected}\n{code}"


@pytest.mark.parametrize(
    "passes", ["overflow", "structs", "integers", "addresses", "vectors", "intrinsics", "booleans"]
)
def test_a_pass_alone_keeps_the_meaning(passes):
    """The cases become one program, since most of the time would go to starting the linker."""
    source = ""
    for number, path in enumerate(CASES):
        text = path.read_text(encoding="utf-8")
        text = re.sub(r"(?m)^declare .*", "", text)
        for name in re.findall(r"(?m)^(%[\w.]+) = type", text):
            text = re.sub(rf"{re.escape(name)}(?![\w.])", f"{name}.{number}", text)
        source += re.sub(r"@(?!llvm\.)", f"@case{number}.", text)
    snippet = Snippet(source, passes=passes)
    assert snippet.text != Snippet(source, passes=[]).text
    failed = [path.name for n, path in enumerate(CASES) if snippet.run(f"case{n}.main")]
    assert failed == []


def test_addresses_with_indices_of_any_width_and_sign(goal):
    type = "{i8, [5 x {i16, <{i8, i24}>, [3 x i64]}]}"
    snippet = Snippet(
        f"""define ptr @f(ptr %base, i8 %i, i64 %j, i33 %k) {{
          %p = getelementptr {type}, ptr %base, i8 %i, i32 1, i64 %j, i32 2, i33 %k
          %q = getelementptr {type}, ptr %p, i128 -2, i32 1, i1 true, i32 1, i32 1
          ret ptr %q
        }}""",
        **goal,
    )
    random = Random(0)
    for _ in range(50):
        snippet.compare("f", *(random_value(random, t) for t in ("ptr", "i8", "i64", "i33")))
