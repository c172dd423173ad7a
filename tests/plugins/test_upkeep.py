"""`outdated`, and updates in which a source is gone or renamed."""

import shutil
import time

from rig.hub import catalogue, listed, plugin, skill, snapshot, under, verdict
from rig.parts import TEXT_OPTION


def test_outdated_says_what_changed_and_changes_nothing(hub, box):
    for name in "abcd":
        hub.publish(f"acme/{name}", plugin(name) | {"skills/s/SKILL.md": skill("s")})
    box.cli("add", *(f"acme/{name}" for name in "abcd"), "--yes")
    assert "No plugin has a newer version" in box.cli("outdated").stdout
    hub.publish("acme/a", plugin("a", "2.0.0", blocks="other"), when=f"{int(time.time()) - 3 * 86400 - 60} +0000")
    hub.publish("acme/b", plugin("b", "1.1.0") | {"skills/s/SKILL.md": skill("s", "New.")})
    shutil.rmtree(hub.path("acme/c"))
    before = snapshot(box.home, but=[".checked"])
    done = box.cli("outdated", code=2)
    rows = [line.split() for line in done.stdout.splitlines()[1:3]]
    assert rows == [
        ["a@direct", "user", "1.0.0", "2.0.0", "3", "days", "code"],
        ["b@direct", "user", "1.0.0", "1.1.0", "today", "text"],
    ]
    assert "c: acme/c cannot be fetched" in done.stderr and snapshot(box.home, but=[".checked"]) == before
    found = box.json("outdated", "--json")
    assert [(each["age_days"], each["code"], each["text"]) for each in found["plugins"]] == [
        (3, True, False),
        (0, False, True),
    ]


def test_one_dead_source_stops_no_other_update(hub, box):
    for name in "ab":
        hub.publish(f"acme/{name}", plugin(name, blocks=f"bad-{name}"))
    box.cli("add", "acme/a", "acme/b", "--yes")
    hub.publish("acme/a", plugin("a", "2.0.0"))
    shutil.rmtree(hub.path("acme/b"))
    assert "b: acme/b cannot be fetched" in box.cli("update", code=1).stderr
    assert "It keeps its version" in box.cli("update", "--yes", code=2).stderr
    assert [each["version"] for each in listed(box).values()] == ["2.0.0", "1.0.0"] and verdict(box, "bad-b") == "deny"


def test_a_rename_is_followed_through_the_review_with_data_options_and_switches(hub, box):
    options = {"mode": TEXT_OPTION}
    hub.shop("a", "b", files=under("plugins/a", plugin("a", userConfig=options)))
    box.cli("add", "a", "b", "--yes", "--option=mode=fast")
    box.write("~/.claude/plugins/data/a-ompbridge/notes", "kept")
    box.cli("disable", "a", "--harness=codex")
    hub.publish(
        "acme/shop",
        catalogue("c", "b", renames={"a": "x", "x": "c"}) | under("plugins/c", plugin("c", userConfig=options)),
    )
    assert "a@shop, now c" in box.cli("outdated").stdout
    assert "a@shop has been renamed to c@shop" in box.cli("update", code=1).stdout
    box.cli("update", "--yes")
    assert list(listed(box)) == ["b@shop", "c@shop"] and listed(box, "--harness=codex")["c@shop"]["state"] == "disabled"
    assert box.read("~/.claude/plugins/data/c-ompbridge/notes") == "kept"
    assert '"mode": "fast"' in box.read("~/.local/state/ompbridge/plugins/active/ompbridge.json")
    assert "Up to date: 2 plugins" in box.cli("update").stdout
