import pytest

from pnacl_build.translator import objects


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
