"""No command vouches for a harness that would run nothing."""

import pytest

from rig.box import on, refusing
from rig.hub import plugin, write_files

CALL = ("test", "PreToolUse", "--input", '{"command": "first"}')
EXTENSIONS = "~/.gemini/extensions/extension-enablement.json"


def flat(done):
    return " ".join(done.stdout.split())


def problems(box):
    return {each["id"]: each["message"] for each in box.json("doctor", "--json")["checks"] if each["status"] != "ok"}


@pytest.fixture(autouse=True)
def guarded(box):
    box.user(on("PreToolUse", refusing("first")), permissions={"deny": ["Bash(rm *)"]})


def test_without_a_bridge(box):
    for done in (box.cli(*CALL), box.cli("list")):
        assert "The bridge is not installed for it. Run: ompbridge install" in flat(done)
    box.cli("install")
    assert "will not run" not in flat(box.cli(*CALL)) + flat(box.cli("list"))
    assert box.json(*CALL, "--json")["bridge"] == {"runs": True, "why_not": None, "fix": None}


def test_a_project_s_bridge_in_a_subfolder(box):
    box.cli("install", "--scope", "project")
    box.path("src").mkdir()
    assert "loads this project's bridge only in" in flat(box.cli(*CALL, cwd=box.path("src")))


@pytest.mark.parametrize(
    ("harness", "file", "content", "cause"),
    [
        ("codex", "unrelated", "", "Codex has not approved the entries"),
        ("codex", "~/.codex/config.toml", "[features]\nhooks = false", "turns Codex's hooks off"),
        ("omp", ".omp/config.yml", "disabledExtensions: [extension-module:ompbridge]", ".omp/config.yml:1 keeps omp"),
        (
            "omp",
            "~/.omp/agent/config.yml",
            "disabledExtensions:\n- extension-module:ompbridge",
            "disabledExtensions in",
        ),
        ("pi", "~/.pi/agent/extensions/ompbridge-pi.ts", None, "no longer as ompbridge wrote it"),
        ("gemini", EXTENSIONS, {"ompbridge": {"overrides": ["!/*"]}}, "extension is disabled"),
        ("gemini", "~/.gemini/settings.json", {"security": {"allowedExtensions": ["x"]}}, "allowedExtensions in"),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}, "keeps Gemini CLI from loading"),
    ],
)
def test_with_a_bridge_that_is_kept_from_running(box, harness, file, content, cause):
    box.cli("add", write_files(box.root / "kit", plugin()), "--yes", "--harness", harness)
    box.write(file, box.read(file) + "// edited\n" if content is None else content)
    assert cause in flat(box.cli(*CALL, "--harness", harness))
    listed = box.json("list", "--json", "--harness", harness)
    assert {each["state"] for kind in ("hooks", "rules", "plugins") for each in listed[kind]} == {"inactive"}
    assert cause in listed["bridge"]["why_not"]
    said = flat(box.cli("doctor", code=None))
    assert cause in said
    assert "0 of 2 hooks active" in said
    assert "enforced" not in said


def test_add_and_install_call_no_guard_active_in_codex_before_its_approval(box):
    added = flat(box.cli("add", write_files(box.root / "kit", plugin()), "--yes", "--harness", "codex"))
    assert "hooks 0/1" in added
    installed = flat(box.cli("install", "--harness", "codex"))
    assert "Codex CLI will not run any guard yet" in installed
    assert "will run" not in installed
    assert "will be enforced" not in installed


def test_a_comment_in_omp_s_config_is_no_setting(box):
    box.cli("install")
    box.write("~/.omp/agent/config.yml", "# disabledExtensions: [extension-module:ompbridge]\ntheme: dark\n")
    assert "bridge-off" not in problems(box)


def test_a_rule_or_hook_on_the_web_cannot_hold_in_codex_until_its_search_is_off(box):
    box.user(on("PreToolUse", "true", matcher="WebSearch"), permissions={"deny": ["WebSearch", "WebFetch(domain:a.b)"]})
    box.cli("install", "--harness", "codex", "--harness", "pi")

    def states(harness):
        listed = box.json("list", "--json", "--harness", harness)
        return {each["state"] for each in listed["hooks"] + listed["rules"]}

    assert (states("codex"), states("pi")) == ({"unsupported"}, {"active"})
    said = flat(box.cli("doctor", code=None))
    assert 'so WebSearch does not hold. Put web_search = "disabled" at the top of ~/.codex/config.toml' in said
    assert "2 permission rules enforced here in pi." in said
    box.write("~/.codex/config.toml", 'web_search = "disabled"\n')
    assert "unsupported" not in states("codex")
    box.write(".codex/config.toml", 'web_search = "live"\n')
    assert states("codex") == {"unsupported"}


def test_what_only_claude_code_applies_is_named(box):
    box.user(sandbox={"enabled": True}, strictPluginOnlyCustomization=True)
    agent = "---\nname: a\ndescription: d\nmaxTurns: 2\npermissionMode: plan\n---\nx"
    box.cli("add", write_files(box.root / "kit", {"agents/a.md": agent}), "--yes", "--harness", "omp")
    said = flat(box.cli("doctor", code=None))
    for name in ("applies sandbox", "applies strictPluginOnlyCustomization", "maxTurns, permissionMode of the agent"):
        assert name in said


def test_a_rule_that_has_the_entry_s_name_is_named(hub, box):
    files = {"p/.claude-plugin/plugin.json": {"name": "inner"}, "p/commands/c.md": "x"}
    hub.shop({"name": "outer", "source": "./p"}, files=files)
    box.cli("add", "outer", "--yes", "--harness", "omp")
    box.user(permissions={"deny": ["mcp__plugin_outer_db__lookup"]})
    assert "Write mcp__plugin_inner_db__lookup" in flat(box.cli("doctor", code=None))
