"""The pytest side of scenarios: which of them share a start, and the count of those run and left out."""

from collections import Counter, defaultdict

import pytest

from rig.scenarios import REFERENCE

# A longer conversation makes each request slower, and a larger group spreads worse over the workers.
_SCENARIOS_PER_START = 60
START = pytest.StashKey[str]()


def _options(item):
    marker = item.get_closest_marker("scenario")
    return marker and marker.kwargs


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    sharing = Counter()
    for item in filter(_options, items):
        options = _options(item)
        name = item.callspec.params["harness_name"]
        if options["excluded"] is not None:
            item.user_properties.append(("scenario", name))
        if name == REFERENCE:
            item.user_properties.append(("excluded", options["excluded"]))
        if options["within"]:
            item.stash[START] = f"{name}-{options['within'].__name__}"
        elif name != REFERENCE and not options["own_start"]:  # Claude Code starts quickly, and always afresh
            item.stash[START] = f"{name}-{sharing[name] // _SCENARIOS_PER_START}"
            sharing[name] += 1
        if START in item.stash:
            item.add_marker(pytest.mark.xdist_group(item.stash[START]))
    # Tests that mostly wait go first, so that they do not end the run alone.
    items.sort(key=lambda item: (item.get_closest_marker("waits") is None, item.stash.get(START, "")))


def pytest_terminal_summary(terminalreporter):
    run = Counter()
    left_out = defaultdict(Counter)
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, ()):
            properties = dict(getattr(report, "user_properties", ()))
            if "scenario" in properties:
                run[properties["scenario"]] += 1
            for name, reason in properties.get("excluded", {}).items():
                left_out[name][reason] += 1
    if not run:
        return
    terminalreporter.section("scenarios")
    for name, number in run.most_common():
        terminalreporter.line(f"{name}: {number} run, {left_out[name].total()} left out")
        for reason, times in left_out[name].most_common():
            terminalreporter.line(f"  {times:4}  {reason}")
