"""Counts the starts of harnesses, which are most of a run's time, and keeps `--fast` from starting any process."""

import pytest

from ompbridge.local.harness_tables import harness_names

BUDGET = 450  # without Claude Code, which starts in half a second
_started = []
_is_fast = False


def note(argv):
    """The rig calls this before it starts a program."""
    if _is_fast:
        pytest.skip("it starts a process")
    _started.extend(word for word in argv[:1] if word in harness_names())


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="skip each test that starts a harness or a process")


def pytest_configure(config):
    global _is_fast
    _is_fast = config.getoption("fast")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    if call.when == "teardown":
        item.user_properties.append(("starts", len(_started)))
        _started.clear()
    return (yield)


class _Budget:
    starts = 0

    def pytest_runtest_logreport(self, report):
        if report.when == "teardown":
            self.starts += dict(report.user_properties).get("starts", 0)

    def pytest_sessionfinish(self, session):
        if self.starts > BUDGET:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.starts:
            verdict = ". Share more of them: see docs/architecture.md" if self.starts > BUDGET else ""
            terminalreporter.line(f"{self.starts} starts of harnesses, of a budget of {BUDGET}{verdict}")


def pytest_sessionstart(session):
    session.config.pluginmanager.register(_Budget())
