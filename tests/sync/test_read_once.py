"""A locked plugin is read once, and a start does not rebuild a layout. Neither hides a change."""

import json
import os
import random
import shutil
import time
from collections import Counter

import pytest

from ompbridge.components import prompt_files
from ompbridge.components.loaded import LoadedComponents
from ompbridge.engine import notices, session_components
from ompbridge.harnesses import registry
from ompbridge.harnesses.codex.components import CodexComponentWriter
from ompbridge.local import snapshot
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.project import Project
from ompbridge.trust import setup
from rig.hub import skill, write_files

GUARDED = "---\nhooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: exit 2}\n---\nText"


def carried(box, harness="codex"):
    return LoadedComponents(setup.load(Project.at(str(box.proj)), registry.get(harness)))


def told(box):
    time.sleep(0.02)  # file times come from a coarse clock
    return " ".join(text for text, _ in notices.of_parts(carried(box)))


@pytest.fixture
def synced(inside):
    write_files(inside.root / "kit", {"skills/a/SKILL.md": skill("a"), "agents/b.md": skill("b")})
    write_files(inside.path("~/.claude/skills/own"), {"SKILL.md": skill("own"), "notes.txt": "first"})
    inside.cli("add", inside.root / "kit", "--harness", "codex", "--harness", "omp", "--yes")
    inside.cli("sync", "--personal", "--harness", "codex", "--yes")
    return inside


def test_a_second_start_reads_no_skill_and_builds_no_layout(synced, mocker):
    assert told(synced) == ""
    reading, building = mocker.spy(prompt_files, "source_of"), mocker.spy(CodexComponentWriter, "layout")
    assert told(synced) == ""
    assert (reading.call_count, building.call_count) == (0, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda box: box.write("~/.claude/skills/own/SKILL.md", skill("own", "Other text")),
        lambda box: box.write("~/.claude/skills/own/notes.txt", "second"),
        lambda box: box.write("~/.claude/agents/new.md", skill("new")),
        lambda box: box.write("~/.claude.json", {"mcpServers": {"new": {"command": "sh"}}}),
        lambda box: box.write("~/.config/ompbridge/config.toml", 'disabled = ["kit@direct"]'),
        lambda box: box.user(permissions={"deny": ["Skill(kit:a)"]}),
        lambda box: box.write("~/.codex/config.toml", ""),
        lambda box: box.path("~/.codex/agents/ompbridge-kit:b.toml").unlink(),
        lambda box: shutil.rmtree(box.path("~/.codex/plugins")),
        lambda box: next(box.home.glob(".local/state/ompbridge/plugins/store/*/kit/agents/b.md")).write_text("x"),
    ],
)
def test_a_start_notices_each_change(synced, change):
    assert told(synced) == told(synced) == ""
    change(synced)
    assert "ompbridge sync" in told(synced)


def test_all_harnesses_share_one_reading_of_a_skill(synced, mocker):
    reading = mocker.spy(prompt_files, "source_of")
    with snapshot.taken():
        names = [[each.name for each in carried(synced, name).prompts()] for name in ("codex", "omp")]
    assert all("kit:a" in each for each in names)
    read = Counter(os.path.basename(os.path.dirname(call.args[0].path)) for call in reading.call_args_list)
    assert read["a"] == 1


def test_a_new_version_with_a_hook_in_its_frontmatter_is_read_again(synced):
    synced.cli("hook", "codex", "SessionStart", "user", synced.proj, stdin='{"session_id": "s"}')
    assert list(synced.home.rglob("*.hookless")) and synced.json("list", "--json")["hooks"] == []
    write_files(synced.root / "kit", {"skills/a/SKILL.md": GUARDED})
    synced.cli("update", "kit", "--yes")
    for session in "tu":
        synced.cli("hook", "codex", "SessionStart", "user", synced.proj, stdin=json.dumps({"session_id": session}))
        assert [hook["command"] for hook in synced.json("list", "--json")["hooks"]] == ["exit 2"]


def test_an_agent_is_found_under_each_name_that_a_harness_gives_it(inside):
    chance = random.Random(27)
    folders = []
    for number in range(8):
        name = "".join(chance.choices("abXY9", k=chance.choice([1, 3, 40]))) + chance.choice("-_.") + f"p{number}"
        agent = "".join(chance.choices("abXY9 é_", k=chance.choice([2, 70]))).strip() or "a"
        files = {".claude-plugin/plugin.json": {"name": name}, "agents/a.md": f"---\nname: {json.dumps(agent)}\n---\nx"}
        folders.append(write_files(inside.root / name, files))
    inside.cli("add", *folders, "--harness", "omp", "--harness", "all", "--yes")
    checked = 0
    for harness in harness_names():
        for agent in carried(inside, harness).agents():
            loaded = carried(inside, harness)
            assert session_components.agent_named(loaded, loaded.own_name("agents", agent.name)) == agent
            checked += 1
    assert checked >= 8
