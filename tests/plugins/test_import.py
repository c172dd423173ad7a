"""`import`, from what the real Claude Code and the real `npx skills` have installed."""

import itertools
import json
import shutil
import tomllib

import pytest

from rig.box import Box
from rig.harnesses import Claude
from rig.hub import catalogue, listed, plugin, skill, snapshot, under, verdict
from rig.parts import TEXT_OPTION, names, offer, offered

pytestmark = pytest.mark.real
CONFIG = "~/.config/ompbridge"


def run(box, *argv, **options):
    done = box.sh(*argv, env={"DISABLE_TELEMETRY": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def on_a_second_machine(hub, box):
    other = Box(box.root / "second")
    hub.serve_to(other)
    for name in ("ompbridge.toml", "ompbridge.lock"):
        other.write(f"{CONFIG}/{name}", box.read(f"{CONFIG}/{name}"))
    assert "warning" not in other.cli("sync", "--yes").stdout
    return other


def test_claude_codes_plugins_at_the_versions_that_are_there(hub, box):
    claude = Claude(box)
    box.write("~/.gitconfig", box.read("~/.gitconfig") + "\tinsteadOf = git@github.com:\n")
    hub.publish("acme/far", plugin("far", blocks="bad-far"))
    kit = plugin(userConfig={"mode": TEXT_OPTION}) | {"skills/s/SKILL.md": skill("s", description="ONLY-ONCE")}
    entries = ["kit", "off", "edited", {"name": "far", "source": {"source": "github", "repo": "acme/far"}}]
    files = (
        under("plugins/kit", kit)
        | under("plugins/off", plugin("off", blocks="bad-off"))
        | under("plugins/edited", plugin("edited"))
    )
    hub.publish("acme/shop", catalogue(*entries) | files)
    run(box, "claude", "plugin", "marketplace", "add", "acme/shop")
    for name in ("kit", "off", "edited", "far"):
        run(box, "claude", "plugin", "install", f"{name}@shop")
    run(box, "claude", "plugin", "disable", "off@shop")
    box.merge("~/.claude/settings.json", {"pluginConfigs": {"kit@shop": {"options": {"mode": "fast"}}}})
    box.write("~/.claude/plugins/data/kit-shop/notes", "kept")
    box.write("~/.claude/plugins/cache/shop/edited/1.0.0/guard.sh", "#!/bin/sh\n")
    hub.publish("acme/shop", under("plugins/kit", plugin(version="2.0.0", blocks="second")))
    hub.publish("acme/far", plugin("far", "2.0.0"))

    before = snapshot(box.home, but=["catalogues"])
    assert "edited@shop is left alone: its guard.sh is not as acme/shop has it" in box.cli("import", "--dry-run").stderr
    box.cli("import", code=1)
    assert snapshot(box.home, but=["catalogues"]) == before
    box.cli("import", "--yes")
    locked = tomllib.loads(box.read(f"{CONFIG}/ompbridge.lock"))["plugins"]
    assert {name: each["version"] for name, each in locked.items()} == dict.fromkeys(("far", "kit", "off"), "1.0.0")
    settings = json.loads(box.read("~/.claude/settings.json"))
    assert [name for name, is_on in sorted(settings["enabledPlugins"].items()) if is_on] == [
        "edited@shop",
        "far@ompbridge",
        "kit@ompbridge",
    ]
    assert settings["pluginConfigs"]["kit@ompbridge"] == {"options": {"mode": "fast"}}
    assert box.read("~/.claude/plugins/data/kit-ompbridge/notes") == "kept"
    assert [verdict(box, word) for word in ("first", "bad-far", "bad-off")] == ["deny", "deny", "none"]
    assert offered(claude.run()).count("ONLY-ONCE") == 1 and names(offer(box), "skills") == ["kit:s"]
    assert "nothing else to import" in box.cli("import").stdout
    assert [each["id"] for each in box.json("list", "--json")["plugins"]].count("kit@shop") == 1
    assert verdict(on_a_second_machine(hub, box), "first") == "deny"

    assert "ompbridge remove kit --restore" in box.cli("remove", "kit").stdout
    box.cli("remove", "kit", "--restore")
    assert json.loads(box.read("~/.claude/settings.json"))["enabledPlugins"]["kit@shop"] is True
    assert (
        not box.path("~/.claude/plugins/data/kit-shop").is_symlink()
        and box.read("~/.claude/plugins/data/kit-shop/notes") == "kept"
    )
    assert listed(box)["kit@shop"]["source"] == "claude"


def test_a_projects_plugin(hub, box):
    box.use("claude")
    hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin()))
    run(box, "claude", "plugin", "marketplace", "add", "acme/shop")
    run(box, "claude", "plugin", "install", "kit@shop", "--scope=project")
    assert "nothing to import" in box.cli("import", "--yes").stdout
    box.cli("import", "--yes", "--scope=project")
    assert json.loads(box.read(".claude/settings.local.json"))["enabledPlugins"]["kit@shop"] is False
    assert verdict(box, "first") == "deny" and len(box.read("~/runs").splitlines()) == 1
    mate = hub.teammate()
    mate.cli("sync", "--yes")
    assert verdict(mate, "first") == "deny"


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_skills_of_npx_skills(hub, box, scope):
    box.use("node", "skills")
    four = {f"skills/{name}/SKILL.md": skill(name, name=name) for name in ("tea", "coffee", "edited", "unwanted")}
    hub.publish("acme/drinks", four | {"hooks/hooks.json": plugin()["hooks/hooks.json"]})
    wanted = ["--skill", "tea", "coffee", "edited", "--agent", "claude-code", "codex", "--yes"]
    run(box, "skills", "add", "acme/drinks", *wanted, *(["--global"] if scope == "user" else []))
    base = "~/" if scope == "user" else ""
    box.write(f"{base}.agents/skills/edited/SKILL.md", skill("edited", "Mine.", name="edited"))
    hub.publish("acme/drinks", {"skills/tea/SKILL.md": skill("tea", "Newer.", name="tea")})
    top = box.home if scope == "user" else box.proj
    before = {name: snapshot(top / name) for name in (".agents/skills", ".claude/skills")}

    assert "the skill edited is left alone" in box.cli("import", "--yes", f"--scope={scope}").stderr
    assert (
        names(offer(box), "skills") == ["drinks:coffee", "drinks:tea"]
        and "hooks" not in listed(box)["drinks@direct"]["parts"]
    )
    assert [[path.name for path in (top / name).iterdir()] for name in before] == [["edited"], ["edited"]]
    assert "drinks@direct" in box.cli("outdated").stdout
    other = on_a_second_machine(hub, box) if scope == "user" else hub.teammate()
    other.cli("sync", "--yes")
    assert names(offer(other), "skills") == ["drinks:coffee", "drinks:tea"]

    box.cli("remove", "drinks", "--restore", f"--scope={scope}")
    assert {name: snapshot(top / name) for name in before} == before and (top / ".claude/skills/tea").is_symlink()
    lock = json.loads(box.read("~/.agents/.skill-lock.json" if scope == "user" else "skills-lock.json"))
    assert sorted(lock["skills"]) == ["coffee", "edited", "tea"]


def test_a_killed_import_is_finished_by_running_it_again(hub, box):
    box.use("claude", "node", "skills")
    hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin()))
    hub.publish("acme/drinks", {"skills/tea/SKILL.md": skill("tea", name="tea")})
    run(box, "claude", "plugin", "marketplace", "add", "acme/shop")
    run(box, "claude", "plugin", "install", "kit@shop")
    run(box, "skills", "add", "acme/drinks", "--agent", "claude-code", "codex", "--yes", "--global")
    box.write("~/.claude/plugins/data/kit-shop/notes", "kept")
    start = shutil.copytree(box.home, box.root / "start", symlinks=True)
    for step in itertools.count(1, 3):
        shutil.rmtree(box.home)
        shutil.copytree(start, box.home, symlinks=True)
        if box.cli("import", "--yes", code=None, interrupt=("kill", step)).returncode == 0:
            break
        assert verdict(box, "first") == "deny", step
        box.cli("import", "--yes")
        switches = json.loads(box.read("~/.claude/settings.json"))["enabledPlugins"]
        assert [name for name, is_on in sorted(switches.items()) if is_on] == ["drinks@ompbridge", "kit@ompbridge"], (
            step
        )
        assert box.read("~/.claude/plugins/data/kit-ompbridge/notes") == "kept" and not box.has("~/.agents/skills/tea")
        box.cli("remove", "kit", "drinks", "--restore")
        assert box.has("~/.claude/skills/tea/SKILL.md") and listed(box)["kit@shop"]["state"] == "active", step
    assert step > 10


@pytest.mark.parametrize("record", ["~/.agents/.skill-lock.json", "~/.claude/plugins/installed_plugins.json"])
def test_a_record_that_cannot_be_read_is_named(box, record):
    box.write(record, '{"skills": {')
    assert f"what {record} lists is left alone: that file is no JSON" in box.cli("import").stderr
