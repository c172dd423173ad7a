"""Which components of a plugin are wanted, and what they cost."""

import json
import re
import tomllib

import pytest

from rig.box import OMPBRIDGE
from rig.harnesses import Claude, Codex
from rig.hub import catalogue, listed, plugin, skill, snapshot, under, verdict, write_files
from rig.parts import add, names, offer, offered, python_server
from rig.sessions import Terminal

USER_FILE = "~/.config/ompbridge/ompbridge.toml"
KIT = plugin() | {
    **{f"skills/{name}/SKILL.md": skill(name) for name in ("tea", "coffee")},
    "commands/go.md": "x",
    "agents/r.md": "---\nname: reader\ndescription: d\n---\nx",
    ".mcp.json": {"db": python_server("q"), "web": python_server("q")},
}


def counts(box):
    return {kind: each["total"] for kind, each in listed(box)["kit@direct"]["parts"].items()}


def chosen(box, file=USER_FILE):
    return {name: each.get("only") for name, each in tomllib.loads(box.read(file))["plugins"].items()}


def test_only_takes_any_component_and_hooks_stay(hub, box):
    hub.publish("acme/kit", KIT)
    before = snapshot(box.home)
    assert (
        "acme/kit: it has no skill, command, agent or server named tae. Did you mean tea?"
        in box.cli("add", "acme/kit", "--only=tae", code=2).stderr
    )
    assert snapshot(box.home) == before
    box.cli("add", "acme/kit", "--skill=tea", "--only=reader", "--only=db", "--yes")
    assert counts(box) == {"hooks": 1, "skills": 1, "agents": 1, "mcp_servers": 1} and verdict(box, "first") == "deny"
    box.cli("add", "acme/kit@go")
    assert chosen(box) == {"kit": ["db", "go", "r", "tea"]} and tomllib.loads(box.read(USER_FILE))["version"] == 2


def test_enable_and_disable_change_the_file_and_survive_an_update(hub, box):
    hub.publish("acme/kit", KIT)
    box.cli("add", "acme/kit", "--yes", "--scope=project")
    locked = box.read("ompbridge.lock")
    box.cli("disable", "kit:coffee")
    assert names(offer(box), "skills") == ["kit:tea", "kit:go"] and box.read("ompbridge.lock") == locked
    assert "Did you mean coffee?" in box.cli("enable", "kit:cofee", code=2).stderr
    hub.publish("acme/kit", {"skills/milk/SKILL.md": skill("milk")})
    assert (
        "milk stays off; to use it: ompbridge enable kit:milk" in box.cli("update", "--yes", "--scope=project").stdout
    )
    mate = hub.teammate()
    mate.cli("sync", "--yes")
    assert names(offer(mate), "skills") == names(offer(box), "skills") == ["kit:tea", "kit:go"]
    box.cli("enable", "kit:milk", "--scope=project")
    hub.push_to(mate)
    assert "ompbridge sync" in mate.cli("list").stderr
    box.cli("enable", "kit:coffee")
    assert chosen(box, "ompbridge.toml") == {"kit": None} and "version = 1" in box.read("ompbridge.toml")


def test_a_long_choice_has_a_line_for_each_name_and_comments_stay(box):
    add(box, {f"skills/skill-{number:03}/SKILL.md": "x" for number in range(30)})
    box.write(USER_FILE, box.read(USER_FILE) + "# mine\n")
    box.cli("disable", "kit:skill-000")
    box.cli("disable", "kit:skill-001")
    assert len(chosen(box)["kit"]) == 28 and max(map(len, box.read(USER_FILE).splitlines()[4:])) < 120
    assert "# mine" in box.read(USER_FILE)


def test_several_plugins_are_listed_whole_and_only_names_one_or_its_skill(hub, box):
    entries = [f"p{number}" for number in range(40)]
    files = catalogue(*entries) | {f"plugins/{name}/skills/{name}-s/SKILL.md": "x" for name in entries}
    hub.publish(
        "acme/shop",
        files | under("plugins/p2", {"commands/both.md": "x"}) | under("plugins/p3", {"commands/both.md": "x"}),
    )
    done = box.cli("add", "acme/shop", "--yes", code=2)
    assert set(entries) < set(done.stdout.split()) and "ompbridge add acme/shop --only NAME" in done.stderr
    assert "both is in several plugins: p2, p3" in box.cli("add", "acme/shop", "--only=both", code=2).stderr
    box.cli("add", "acme/shop", "--only=p0", "--only=p1-s", "--only=p2", "--only=both", "--yes")
    assert chosen(box) == {"p0": None, "p2": ["both"], "p1": ["p1-s"]}
    assert "p5@shop" in box.cli("show", "acme/shop@p5").stdout


def test_the_picker_filters_by_typing_and_shows_costs(hub, box):
    hub.publish("acme/pack", {f"{name}/SKILL.md": skill(name) for name in ("tea", "coffee", "juice")})
    with Terminal(box, [OMPBRIDGE, "add", "acme/pack"]) as terminal:
        terminal.see("About juice")
        assert re.search(r"coffee +~\d+ tokens +About coffee", terminal.screen())
        terminal.press("c", "o", "f", "Space", "Enter")
        terminal.see("Approve pack")
        terminal.press("y", "Enter")
        terminal.see("EXIT 0")
    assert chosen(box) == {"pack": ["coffee"]}


def test_a_search_in_a_terminal_offers_anthropics_marketplaces(hub, box):
    hub.publish("anthropics/claude-plugins-official", catalogue("a", name="claude-plugins-official"))
    hub.publish(
        "anthropics/skills",
        catalogue({"name": "docs", "source": "./", "skills": ["./skills/pdf"]}, name="anthropic-agent-skills"),
    )
    with Terminal(box, [OMPBRIDGE, "search", "pdf"]) as terminal:
        terminal.see("[y/N]")
        terminal.press("y", "Enter")
        terminal.see("Added the marketplace claude-plugins-official")
        terminal.see("docs@anthropic-agent-skills")


@pytest.mark.real
def test_a_choice_holds_in_claude_code_and_costs_are_near_its_own(box):
    claude = Claude(box)
    words = "Explains how a thing is made, step by step. "
    files = KIT | {
        "skills/tea/SKILL.md": skill("tea", words * 90, description=words * 6),
        "x/b.md": "---\nname: b\ndescription: B-TEXT\n---\nx",
    }
    files.pop(".claude-plugin/plugin.json")
    add(
        box,
        files,
        "--only=tea",
        "--only=db",
        "--only=kept",
        agents=["./x/b.md"],
        commands={name: {"content": "x", "description": "d"} for name in ("kept", "gone")},
    )
    told = offered(claude.run())
    details = box.sh("claude", "plugin", "details", "kit@ompbridge").stdout
    assert "MCP servers (1)  db" in details and "Agents (0)" in details, details
    ours = listed(box)["kit@direct"]
    assert ours["tokens"]["always"] == pytest.approx(int(re.search(r"Always-on: +~(\d+)", details)[1]), rel=0.2)
    assert ours["components"][0]["tokens"]["on_use"] == pytest.approx(
        int(re.search(r"tea +~\d+ +~(\d+)", details)[1]), rel=0.2
    )
    assert [
        name for name in ("kit:tea", "kit:kept", "kit:coffee", "kit:gone", "B-TEXT", "kit:reader") if name in told
    ] == ["kit:tea", "kit:kept"]
    box.cli("enable", "kit:coffee")
    assert "coffee" in box.sh("claude", "plugin", "details", "kit@ompbridge").stdout


def test_the_review_show_and_list_give_one_estimate(box):
    review = add(box, {"skills/a/SKILL.md": skill("a", "x" * 4000, description="d" * 391)}).stdout
    assert "~100 in every conversation, and ~1.0k on use" in review
    assert re.search(r"a +skill +on +~100 +~1.0k", box.cli("show", "kit").stdout) and "~100" in box.cli("list").stdout
    assert (
        box.json("show", "kit", "--json")["plugin"]["tokens"]
        == listed(box)["kit@direct"]["tokens"]
        == {"always": 100, "on_use": 1000}
    )


@pytest.mark.real
def test_the_number_of_skills_that_codex_can_list(box):
    codex = Codex(box)
    warned = add(box, {f"skills/a-long-name-of-a-skill-{number}/SKILL.md": skill("s") for number in range(400)}).stderr
    room = int(re.search(r"Codex CLI has 400 skills and commands here. It can list about (\d+)", warned)[1])
    assert room == pytest.approx(offered(codex.run()).count("- kit:"), rel=0.05)
    assert "skill-budget" in [check["id"] for check in box.json("doctor", "--json", code=None)["checks"]]


def test_stats_name_the_skills_and_servers_that_were_used_and_the_rest(box):
    add(box, {name: text for name, text in KIT.items() if "plugin.json" not in name})
    calls = [("Skill", {"skill": "kit:tea"}), ("mcp__plugin_kit_db__q", {})]
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in calls]
    typed = "<command-message>kit:go</command-message>\n<command-name>/kit:go</command-name>"
    rows = [
        {"timestamp": "2026-01-01T00:00:00Z", "sessionId": "s", "uuid": "u", "message": {"content": each}}
        for each in (blocks, typed)
    ]
    write_files(box.home, {".claude/projects/p/s.jsonl": "\n".join(map(json.dumps, rows))})
    found = box.json("stats", "--json")
    assert [(each["key"], each["skill_uses"]) for each in found["by"]["skill"]] == [("kit:go", 1), ("kit:tea", 1)]
    assert [each["key"] for each in found["by"]["server"]] == ["plugin_kit_db"]
    assert "Not used in that time: kit:web, kit:coffee." in box.cli("stats").stdout
