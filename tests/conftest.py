import os

import pytest

from pnacl_build.engine.verification import VERIFY_ALL
from pnacl_build.translator import objects

os.environ[VERIFY_ALL] = "1"


def pytest_addoption(parser):
    meaning = 'fail each test that is skipped with a reason that starts with "needs"'
    parser.addoption("--require-tools", action="store_true", help=meaning)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("require_tools")
        and not hasattr(report, "wasxfail")
    ):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason.startswith(("needs", "could not import")):
            report.outcome, report.longrepr = "failed", f"skipped, because it {reason}"
    return report


@pytest.fixture(params=[32, 64], ids="limit{}".format)
def int_bits(request):
    return request.param


@pytest.fixture(params=["stable", "scalar"])
def goal(request, int_bits):
    """The options of each profile at each integer limit."""
    return {"profile": request.param, "int_bits": int_bits}


@pytest.fixture(params=[objects.OBJECT_TEXT_BYTES, 100], ids=["whole", "cut"])
def object_size(request, monkeypatch):
    """Small programs are translated as they are, and also cut up as large ones are."""
    monkeypatch.setattr(objects, "OBJECT_TEXT_BYTES", request.param)
