"""Each file in `cases` checks itself: `main` returns 0, or the number of the check that failed."""

import pytest
from places import DATA

from pnacl_build.testing import Snippet

CASES = sorted((DATA / "cases").glob("*.ll"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(case, goal):
    assert Snippet(case.read_text(encoding="utf-8"), **goal).run("main") == 0
