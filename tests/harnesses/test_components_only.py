"""Agents that get skills, servers and instructions, and which harnesses a command connects."""

import json

import pytest

from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import components_only_names
from rig import parts
from rig.box import on, settings
from rig.hub import skill
from rig.sessions import Terminal

KIT = {
    "skills/tidy/SKILL.md": skill("tidy", "Now: !`date`"),
    "commands/ship.md": "---\ndisable-model-invocation: true\n---\nShip it.",
    "hooks/hooks.json": settings(on("PreToolUse", "true")),
    ".mcp.json": {"db": {"command": "python3"}},
}


def at_home(box, spec, listed):
    return box.path(listed.replace("{user}", f"~/{spec.user.parent}/{spec.user.name}".replace("//", "/")))


def outside_the_state(box):
    return [path for path in box.home.rglob("*") if path.is_file() and "ompbridge" not in path.parts]


@pytest.mark.parametrize("name", components_only_names())
def test_it_gets_them_only_when_named_and_is_told_that_no_guard_holds(box, name):
    spec = load_spec(name)
    box.write(f"../bin/{name}", "#!/bin/sh\n")
    parts.add(box, KIT)
    assert outside_the_state(box) == []
    done = box.cli("sync", f"--harness={name}")
    assert "No hook or permission rule holds there" in " ".join(done.stderr.split())
    skills = at_home(box, spec, spec.components["skills"].folder)
    assert [path.name for path in skills.iterdir()] == ["kit-tidy"]
    assert "!`" not in (skills / "kit-tidy/SKILL.md").read_text()
    if spec.servers.file:
        assert list(json.loads(at_home(box, spec, spec.servers.file).read_text())[spec.servers.key]) == [
            "plugin_kit_db"
        ]
    (hook,) = box.json("list", "--json", f"--harness={name}")["hooks"]
    assert hook["state"] == "unsupported"
    box.cli("uninstall", f"--harness={name}")
    assert outside_the_state(box) == []


def test_adding_a_plugin_with_a_guard_says_that_it_does_not_hold_and_later_plugins_follow(box):
    box.user(permissions={"deny": ["Bash(rm:*)"]})
    assert "no guard holds in Amp" in " ".join(parts.add(box, KIT, "--harness=amp").stdout.split())
    assert box.json("list", "--json", "--harness=amp")["rules"][0]["state"] == "unsupported"
    parts.add(box, {"skills/more/SKILL.md": skill("more")}, name="other")
    assert box.has("~/.config/agents/skills/other-more/SKILL.md")


def test_instructions_are_a_block_in_its_file_and_never_in_one_that_git_tracks(box):
    own = box.write("~/.config/amp/AGENTS.md", "My own.\n")
    box.write("~/.claude/CLAUDE.md", "M_user")
    box.write("CLAUDE.md", "M_project")
    box.cli("sync", "--harness=amp", "--personal", "--yes")
    assert own.read_text().startswith("My own.\n") and "M_user" in own.read_text()
    assert "M_project" in box.read("AGENTS.md") and "M_user" not in box.read("AGENTS.md")
    written = box.read("AGENTS.md")
    box.cli("sync")
    assert box.read("AGENTS.md") == written
    box.cli("uninstall", "--harness=amp")
    assert own.read_text() == "My own.\n" and not box.has("AGENTS.md")

    box.write("AGENTS.md", "The team's.\n")
    box.git("add", "AGENTS.md")
    box.cli("install", "--harness=amp")
    box.cli("sync")
    assert box.read("AGENTS.md") == "The team's.\n"
    assert box.json("doctor", "--json")["gets"]["amp"]["instructions"] == {"working": 1, "total": 2}


def test_no_harness_gets_a_skill_twice_through_the_shared_folder(box):
    def copies():
        skills = [path for path in outside_the_state(box) if path.name == "SKILL.md"]
        return sorted(path.relative_to(box.home).parts[0] for path in skills)

    box.cli("install", *(f"--harness={name}" for name in ("pi", "codex", "gemini", "droid", "kiro")))
    parts.add(box, {"skills/tidy/SKILL.md": skill("tidy")})
    assert parts.names(parts.offer(box, "pi"), "skills") == ["kit:tidy"]
    box.cli("sync", "--harness=zed")
    box.cli("sync")
    assert copies() == [".agents", ".kiro"]  # which does not read that folder
    assert parts.names(parts.offer(box, "pi"), "skills") == []
    box.cli("uninstall", "--harness=zed")
    assert ".agents" not in copies() and ".factory" in copies()


@pytest.fixture
def upgraded(box):
    """A plugin is there, and two harnesses are new on PATH."""
    parts.add(box, KIT)
    for name in ("qwen", "droid"):
        box.write(f"../bin/{name}", "#!/bin/sh\n")
    return box


def test_without_a_terminal_or_yes_no_harness_is_connected(upgraded):
    said = " ".join(upgraded.cli("sync", code=0).stdout.split())
    assert said.count("Not connected, since there is no terminal to ask in: Qwen Code, Droid.") == 1
    assert outside_the_state(upgraded) == []
    upgraded.cli("sync", "--yes")
    assert upgraded.has("~/.qwen/settings.json") and upgraded.has("~/.factory/skills/kit-tidy")


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_question_names_them(upgraded, answer):
    with Terminal(upgraded, ["sh", "-c", "ompbridge sync; echo ENDED $?; sleep 30"], size=(160, 60)) as terminal:
        terminal.see("Install the bridge for Qwen Code, Droid")
        terminal.enter(answer)
        terminal.see("ENDED 0")
    assert upgraded.has("~/.qwen/settings.json") is (answer == "y")
