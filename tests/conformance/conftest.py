import pytest

from rig.harnesses import DRIVERS


@pytest.fixture
def h(request, box):
    return DRIVERS[request.param](box)
