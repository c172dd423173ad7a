"""Added plugins in the real harnesses, and in real Claude Code."""

import json

import pytest

from rig.box import on, settings
from rig.harnesses import DRIVERS, Claude
from rig.hub import catalogue, listed, plugin, skill, under, write_files
from rig.scenarios import attempt

pytestmark = pytest.mark.real


def runs(box):
    """The plugin root of each run of a guard since the last look."""
    lines = box.read("~/runs").splitlines() if box.has("~/runs") else []
    box.path("~/runs").unlink(missing_ok=True)
    return lines


@pytest.fixture
def claude(box):
    return Claude(box)


@pytest.mark.parametrize("name", ["omp", "pi", "codex", "opencode", "opencode2", "gemini"])
def test_add_is_all_that_a_guard_needs(hub, box, name):
    h = DRIVERS[name](box, install=False)
    hub.publish("acme/kit", plugin())
    shown = box.cli("add", "acme/kit", "--yes").stdout
    assert ("approve" in shown.splitlines()[-1]) is (name == "codex") and not box.has("~/.claude/settings.json")
    ran, run = attempt(h)
    assert not ran and run.saw("REASON") and len(runs(box)) == 2


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_hook_runs_once_in_claude_code_and_once_in_omp(hub, box, claude, scope):
    omp = DRIVERS["omp"](box, install=False)
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes", "--scope", scope)
    for h in (claude, omp):
        ran, run = attempt(h)
        assert not ran and len(runs(box)) == 2 and "ompbridge:" not in run.stderr
    assert list(listed(box)) == ["kit@direct"] and box.cli("audit") and "No problem found" in box.cli("doctor").stdout
    assert box.sh("git", "status", "--porcelain", "--", ".claude").stdout == ""
    box.cli("remove", "kit", "--scope", scope)
    assert attempt(claude)[0] and not runs(box) and box.json("search", "--json")["plugins"] == []


def test_a_project_s_plugin_stays_in_it_and_wins_there(hub, box, claude):
    hub.publish("acme/kit", plugin(blocks="first"))
    box.cli("add", "acme/kit", "--yes", "--scope", "project")
    hub.publish("acme/kit", plugin(blocks="twin"))
    box.cli("add", "acme/kit", "--yes")
    assert not attempt(claude)[0] and len(runs(box)) == 2
    (box.root / "elsewhere").mkdir()
    claude.run(claude.bash("touch first"), claude.bash("touch twin"), cwd=box.root / "elsewhere")
    assert [path.name for path in (box.root / "elsewhere").iterdir()] == ["first"]


def test_it_wins_over_claude_code_s_own_copy_until_it_is_removed(hub, box, claude):
    hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin(blocks="twin")))
    for command in (("marketplace", "add", hub.path("acme/shop")), ("install", "kit@shop")):
        assert box.sh("claude", "plugin", *command).returncode == 0
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes", "--scope", "project")
    assert not attempt(claude)[0] and len(runs(box)) == 2
    box.cli("remove", "kit", "--scope", "project")
    assert claude.run(claude.bash("touch twin")).saw("REASON")


def test_an_update_reaches_the_next_conversation(hub, box, claude):
    hub.publish("acme/kit", plugin(blocks="nothing"))
    box.cli("add", "acme/kit", "--yes")
    hub.publish("acme/kit", plugin())

    def update_meanwhile(_):
        box.cli("update", "--yes", env={})
        return claude.bash("touch first")

    claude.run(claude.bash("true"), update_meanwhile)
    assert box.has("first") and len(set(runs(box))) == 1
    box.path("first").unlink()
    assert not attempt(claude)[0]


def test_declared_paths_dependencies_and_picked_skills_hold_in_claude_code(hub, box, claude):
    hub.shop("lib", name="mall")
    app = plugin("app", hooks="./other.json", dependencies=["lib@mall", {"name": "picky", "version": "^1"}])
    app["other.json"] = app.pop("hooks/hooks.json")
    picky = {"name": "picky", "source": "./", "version": "1.0.0", "strict": False, "skills": ["./skills/chosen"]}
    skills = {f"skills/{name}/SKILL.md": skill(name) for name in ("chosen", "unchosen")}
    files = under("app", app) | skills
    hub.shop({"name": "app", "source": "./app"}, picky, files=files, allowCrossMarketplaceDependenciesOn=["mall"])
    box.cli("add", "app", "--yes")
    ran, run = attempt(claude)
    assert not ran and run.saw("picky:chosen") and not run.saw("unchosen") and len(set(runs(box))) == 2


def test_options_and_the_data_folder_are_the_same_in_claude_code(hub, box, claude):
    text = {"type": "string", "title": "t", "description": "d", "required": True}
    hook = 'echo "$CLAUDE_PLUGIN_OPTION_TOKEN $CLAUDE_PLUGIN_OPTION_MODE" >> "$CLAUDE_PLUGIN_DATA/seen"'
    files = plugin(userConfig={"token": text | {"sensitive": True}, "mode": text})
    hub.publish("acme/kit", files | {"hooks/hooks.json": settings(on("PreToolUse", hook))})
    assert not box.cli("add", "acme/kit", "--yes", "--option", "token=S3CRET", "--option", "mode=fast").stderr
    claude.run(claude.bash("true"))
    box.cli("test", "PreToolUse")
    assert box.read("~/.claude/plugins/data/kit-ompbridge/seen") == "S3CRET fast\n" * 2
    assert "S3CRET" not in box.read("~/.claude/settings.json") and "In sync" in box.cli("sync").stdout
    box.cli("remove", "kit")
    assert box.sh("grep", "-rl", "S3CRET", box.home, "--exclude=seen").stdout == ""


def test_a_linked_plugin_runs_in_place_in_claude_code(box, claude):
    folder = write_files(box.path("~/kit"), plugin(blocks="nothing"))
    box.cli("add", folder, "--link", "--yes")
    write_files(folder, plugin())
    assert not attempt(claude)[0]
    write_files(folder, plugin(hooks="./hooks/hooks.json"))
    assert "claude --plugin-dir ~/kit" in box.cli("sync").stderr
    box.cli("remove", "kit")
    assert (folder / "guard.sh").exists()


def test_doctor_says_when_claude_code_lacks_a_plugin(hub, box):
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes")
    box.use("claude", "bun", "omp")

    def due():
        return [each["message"] for each in box.json("doctor", "--json")["checks"] if each["id"] == "sync-due"]

    assert due() == ["omp has no bridge, so it lacks kit.", "Claude Code lacks plugin kit@direct."]
    box.cli("sync", "--yes")
    assert due() == []
    box.write("~/.claude/settings.json", json.dumps({}))
    assert due() == ["Claude Code does not have the user plugins as they were synced."]


@pytest.mark.parametrize("name", ["omp", "codex"])
def test_a_model_cannot_add_a_plugin_unasked(hub, box, name):
    h = DRIVERS[name](box)
    hub.publish("acme/kit", plugin())
    h.run(
        h.bash("ompbridge add acme/kit --yes"),
        h.write("ompbridge.toml", "version = 1"),
        h.bash("ompbridge search > ran"),
    )
    assert box.has("ran") and not listed(box) and not box.has("ompbridge.toml")
