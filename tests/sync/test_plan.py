"""The resolver and the planner, in the test's own process, on a marketplace in a folder."""

from contextlib import nullcontext

import pytest

from ompbridge.contract.scopes import Scope
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.plugins import requests
from ompbridge.plugins.plugin_session import opened
from ompbridge.plugins.requests import AddOptions
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync import plan, reconciler
from ompbridge.sync.plugin_changes import PlanOptions
from rig.hub import catalogue, plugin, under, write_files


class Shop:
    def __init__(self, box, session):
        self.box, self.session = box, session
        self.scope = PluginScope.of(Scope.USER, session.project)

    def publish(self, **needs):
        """Each plugin, in version 1.0.0, with what it depends on."""
        files = catalogue(*needs)
        for name, dependencies in needs.items():
            files |= under(f"plugins/{name}", plugin(name, dependencies=dependencies))
        write_files(self.box.path("~/shop"), files)
        self.box.write(
            "~/.config/ompbridge/ompbridge.toml", 'version = 1\n[marketplaces]\nshop = { folder = "~/shop" }\n'
        )

    def adding(self, name, *harnesses):
        resolution = requests.add(self.session, self.scope, [f"{name}@shop"], AddOptions(harnesses=harnesses or None))
        return plan.make(self.session, resolution, PlanOptions(harnesses))

    def removing(self, name):
        resolution = requests.remove(self.session, self.scope, [name])
        return plan.make(self.session, resolution, PlanOptions(sets_up=False))

    def apply(self, planned):
        reconciler.apply(self.session, planned)


@pytest.fixture
def shop(inside):
    with opened(Project.at(str(inside.proj)), True, nullcontext, print) as session:
        yield Shop(inside, session)


def ranged(name, wanted):
    return {"name": name, "version": wanted}


RESOLVED = {
    "alone": ({"a": [], "b": []}, ["a"]),
    "a chain": ({"a": ["b"], "b": ["c"], "c": []}, ["a", "b", "c"]),
    "a diamond": ({"a": ["b", "c"], "b": ["d"], "c": ["d"], "d": []}, ["a", "b", "c", "d"]),
    "a cycle": ({"a": ["b"], "b": ["a"]}, ["a", "b"]),
    "a range that fits": ({"a": [ranged("b", "^1.0")], "b": []}, ["a", "b"]),
}
REFUSED = {
    "a range that does not fit": (
        {"a": [ranged("b", "^2.0")], "b": []},
        r"a needs \^2.0, but its present copy is 1.0.0",
    ),
    "a missing dependency": ({"a": ["b"]}, "b, which a needs"),
    "another marketplace": ({"a": ["b@mall"], "b": []}, "shop does not allow dependencies from mall"),
}


@pytest.mark.parametrize("case", RESOLVED)
def test_what_is_locked(shop, case):
    needs, locked = RESOLVED[case]
    shop.publish(**needs)
    assert sorted(shop.adding("a").resolution.after.lock) == locked


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused(shop, case):
    needs, message = REFUSED[case]
    shop.publish(**needs)
    with pytest.raises(UserError, match=message):
        shop.adding("a")


def test_a_dependency_goes_wherever_a_dependent_does(shop):
    shop.publish(a=["c"], b=["c"], c=[])
    shop.apply(shop.adding("a", "pi"))
    active = shop.adding("b", "codex").record.active
    assert {name: each.harnesses for name, each in active.items()} == {
        "a": ["pi"],
        "b": ["codex"],
        "c": ["codex", "pi"],
    }


def test_a_dependency_and_a_bridge_go_with_the_last_plugin_that_needs_them(shop):
    shop.publish(a=["c"], b=["c"], c=[])
    shop.apply(shop.adding("a", "pi"))
    shop.apply(shop.adding("b", "pi"))

    first = shop.removing("a")
    assert list(first.record.active) == ["b", "c"]
    assert first.uninstall == []
    shop.apply(first)

    last = shop.removing("b")
    assert last.record.active == {}
    assert [target.harness.name for target in last.uninstall] == ["pi"]


def test_only_the_first_add_needs_approval_and_does_something(shop):
    shop.publish(a=[])
    first = shop.adding("a", "pi")
    assert [change.is_approved for change in first.changes] == [False]
    assert not first.does_nothing
    shop.apply(first)

    second = shop.adding("a", "pi")
    assert [change.is_approved for change in second.changes] == [True]
    assert second.does_nothing
