"""`--dry-run` changes nothing, and names exactly the files that the real run changes."""

import os
import re

import pytest

from rig.hub import installed_by_claude, plugin, skill
from rig.parts import python_server

AGENT = "---\nname: {0}\ndescription: d\n---\nx"
KIT = plugin() | {
    "skills/s/SKILL.md": skill("s"),
    "agents/a.md": AGENT.format("a"),
    "agents/b.md": AGENT.format("b"),
    ".mcp.json": {"db": python_server("query")},
}
EVERYWHERE = [f"--harness={name}" for name in ("omp", "pi", "opencode", "codex", "gemini", "claude")]
OWN_STATE = re.compile(r"~/\.local/(share|state)/ompbridge/|~/\.cache/")


def files_of(box):
    found = {}
    for top, prefix in ((box.home, "~/"), (box.proj, "")):
        for folder, _, names in os.walk(top):
            for name in names:
                path = os.path.join(folder, name)
                with open(path, "rb") as file:
                    found[prefix + os.path.relpath(path, top)] = file.read()
    return found


def check(box, *argv):
    """Runs the command dry and then for real. Returns what was named."""
    before = files_of(box)
    named = set(re.findall(r"^Would (?:write|delete) (.+)$", box.cli(*argv, "--dry-run").stdout, re.MULTILINE))
    assert files_of(box) == before

    box.cli(*argv)
    after = files_of(box)
    changed = [path for path in before | after if before.get(path) != after.get(path) and not OWN_STATE.match(path)]
    folders = [name for name in named if name.endswith("/")]
    assert {next(filter(path.startswith, folders), path) for path in changed} == named
    return named


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_life_of_a_plugin(box, hub, scope):
    at = f"--scope={scope}"
    config = "~/.codex" if scope == "user" else ".codex"
    hub.publish("acme/kit", KIT)

    named = check(box, "add", "acme/kit", at, *EVERYWHERE, "--yes")
    assert {f"{config}/config.toml", "~/.codex/hooks.json", "~/.claude/settings.json"} <= named
    assert check(box, "add", "acme/kit", at, *EVERYWHERE, "--yes") == set()

    hub.publish("acme/kit", {"agents/b.md": None, "agents/c.md": AGENT.format("c")})
    named = check(box, "update", at, "--yes")
    assert {f"{config}/agents/ompbridge-kit:b.toml", f"{config}/agents/ompbridge-kit:c.toml"} <= named
    assert f"{config}/agents/ompbridge-kit:a.toml" not in named

    box.path(f"{config}/agents/ompbridge-kit:a.toml").unlink()
    assert check(box, "sync", "--yes") == {f"{config}/agents/ompbridge-kit:a.toml"}
    assert check(box, "sync", "--yes") == set()

    assert "~/.codex/hooks.json" in check(box, "remove", "kit", at)


def test_a_teammate_s_first_sync(box, hub):
    hub.publish("acme/kit", KIT)
    box.cli("add", "acme/kit", "--scope=project", "--yes")
    mate = hub.teammate()
    assert {".git/info/exclude", ".claude/settings.local.json"} <= check(mate, "sync", *EVERYWHERE, "--yes")


def test_a_sync_of_what_ompbridge_did_not_add(box):
    installed_by_claude(box, KIT)
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine"))
    assert "~/.codex/skills/ompbridge/" in check(box, "sync", *EVERYWHERE, "--personal", "--yes")
    assert "~/.codex/skills/ompbridge/" in check(box, "sync", *EVERYWHERE, "--no-personal")


def test_a_project_s_copy_that_takes_the_place_of_claude_code_s(box, hub):
    installed_by_claude(box, KIT)
    box.cli("sync", *EVERYWHERE, "--yes")
    hub.publish("acme/kit", KIT)
    assert ".codex/config.toml" in check(box, "add", "acme/kit", "--scope=project", *EVERYWHERE, "--yes")
    assert ".codex/config.toml" in check(box, "remove", "kit", "--scope=project")
