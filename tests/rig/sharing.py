"""The fixtures by which tests share a start of a harness."""

import shutil

import pytest

from rig.box import Box
from rig.more_harnesses import ALL_DRIVERS
from rig.plugin import START
from rig.shared_start import SharedStart


class FinishedRun:
    """One whole run of a harness, which several scenarios look at."""

    usable = True

    def __init__(self, driver, root, make_run):
        self.box = Box(root)
        self.driver = driver(self.box)
        self.run = make_run(self.driver, self.box)

    def close(self):
        shutil.rmtree(self.box.root, ignore_errors=True)


class Current:
    """The one start that this worker keeps. The scenarios that share it come one after another."""

    name = start = None

    def get(self, name, make):
        if self.name != name or not self.start.usable:
            self.close()
            self.start = make()
            self.name = name
        return self.start

    def close(self):
        if self.start:
            self.start.close()
        self.name = self.start = None


@pytest.fixture(scope="session")
def current():
    holder = Current()
    yield holder
    holder.close()


@pytest.fixture
def shared_start(request, current, tmp_path_factory):
    """What this scenario shares with others, or None."""
    name = request.node.stash.get(START, None)
    if name is None:
        current.close()
        return None
    driver = ALL_DRIVERS[request.node.callspec.params["harness_name"]]
    within = request.node.get_closest_marker("scenario").kwargs["within"]
    if within:
        return current.get(name, lambda: FinishedRun(driver, tmp_path_factory.mktemp("run"), within))
    shared = current.get(name, lambda: SharedStart(driver, tmp_path_factory.mktemp("shared")))
    shared.empty_the_box()
    return shared


@pytest.fixture
def run(shared_start):
    return shared_start.run
