"""What release 0.2.0 wrote for plugins, opened with the current code."""

import stat

import pytest

from released import sources
from released.snapshot import HARNESSES, PLUGIN_JSON_COMMANDS, Snapshot, key_paths, plugin_states
from rig.hub import snapshot, verdict

RELEASE = Snapshot("0.2.0")
EVERYWHERE = [f"--harness={name}" for name in HARNESSES]


@pytest.fixture
def upgraded(box):
    """The home and project of someone who used that release."""
    RELEASE.restore("plugins", box)
    return box


def test_each_guard_blocks_without_a_sync_or_a_network(upgraded):
    assert [verdict(upgraded, word) for word in ("kit-word", "outer-word", "team-word", "rm -rf a")] == ["deny"] * 4


@pytest.mark.parametrize("harness", ["omp", "pi", "opencode"])
def test_plugins_and_hooks_keep_their_ids_and_states(upgraded, harness):
    assert plugin_states(upgraded, harness) == RELEASE.json("plugins.json")[harness]


def test_sync_asks_nothing_and_keeps_options_and_data(upgraded):
    upgraded.cli("sync", *EVERYWHERE)
    upgraded.cli("install", "--harness", "gemini")
    assert plugin_states(upgraded, "gemini") == RELEASE.json("plugins.json")["gemini"]
    assert upgraded.read("~/.claude/plugins/data/kit-ompbridge/kept.txt") == "kept by kit\n"
    assert sources.OPTION_SECRET in upgraded.read("~/.local/state/ompbridge/plugins/active/ompbridge.json")


def test_sync_takes_the_secret_out_of_the_lock_and_closes_the_copies(upgraded, hub):
    sources.publish(hub)
    assert "ompbridge.lock holds a secret" in " ".join(upgraded.cli("doctor", code=None).stdout.split())
    upgraded.cli("sync", "--check", code=1)
    upgraded.cli("sync", *EVERYWHERE)
    assert sources.HEADER_SECRET not in upgraded.read("ompbridge.lock")
    assert stat.S_IMODE(upgraded.path("~/.codex/skills/ompbridge").stat().st_mode) == 0o700
    upgraded.cli("sync", "--check")
    assert "Up to date" in upgraded.cli("update", "--scope", "project").stdout


def test_its_data_does_not_pass_to_another_author(upgraded, hub):
    upgraded.cli("remove", "kit")
    hub.publish("other/kit", {".claude-plugin/plugin.json": {"name": "kit"}, "commands/c.md": "x"})
    upgraded.cli("add", "other/kit", "--yes")
    assert not upgraded.has("~/.claude/plugins/data/kit-ompbridge/kept.txt")
    assert list(snapshot(upgraded.path("~/.claude/plugins/data")).values()) == [b"kept by kit\n"]


def test_a_held_call_is_shown_without_its_secret(upgraded):
    shown = upgraded.cli("log").stdout
    assert "mysql -p***" in shown
    assert "Hunter2x" not in shown


@pytest.mark.parametrize("name", PLUGIN_JSON_COMMANDS)
def test_json_keeps_every_key(upgraded, name):
    assert set(RELEASE.json("plugin_keys.json")[name]) - key_paths(upgraded.json(*PLUGIN_JSON_COMMANDS[name])) == set()
