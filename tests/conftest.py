import os
import shutil

import pytest

from rig.box import Box
from rig.harnesses import Omp
from rig.hub import Hub
from rig.more_harnesses import ALL_DRIVERS


@pytest.fixture
def box(shared_start, tmp_path):
    yield shared_start.box if shared_start else Box(tmp_path)
    shutil.rmtree(tmp_path, ignore_errors=True)  # some harnesses unpack hundreds of megabytes into a new home


@pytest.fixture
def inside(box, mocker, monkeypatch):
    """The box as this process's own home and folder, for calling the package directly."""
    mocker.patch.dict(os.environ, box.env, clear=True)
    mocker.patch("ompbridge.local.places.managed_dir", return_value=str(box.path("~/managed")))
    monkeypatch.chdir(box.proj)
    return box


@pytest.fixture
def h(shared_start, harness_name, box):
    return shared_start.driver if shared_start else ALL_DRIVERS[harness_name](box)


@pytest.fixture
def omp(shared_start, box):
    return shared_start.driver if shared_start else Omp(box)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.config.getoption("fast"):
        report.outcome, report.longrepr = "failed", f"a skip fails under CI: {report.longrepr}"
    return report


@pytest.fixture
def hub(box):
    return Hub(box)
