import pytest


@pytest.fixture(params=[32, 64], ids="limit{}".format)
def int_bits(request):
    return request.param


@pytest.fixture(params=["stable", "scalar"])
def goal(request, int_bits):
    """The options of each profile at each integer limit."""
    return {"profile": request.param, "int_bits": int_bits}
