"""The user's entries in Gemini's extension."""

import json

import pytest

from ompbridge.harnesses.gemini import rules
from released.snapshot import Snapshot
from rig.box import LOG, on, refusing, settings
from rig.harnesses import Gemini
from rig.hub import snapshot
from rig.model import Model
from rig.sessions import Terminal

SETTINGS = "~/.gemini/settings.json"
EXTENSION = "~/.gemini/extensions/ompbridge"
INSTALL = ("install", "--harness", "gemini")


@pytest.mark.real
def test_in_an_untrusted_folder_the_user_s_guards_hold_and_nothing_of_the_repository_runs(box):
    h = Gemini(box)
    imported = on("BeforeTool", refusing("guarded"))
    box.write(SETTINGS, settings(imported, tools={"allowed": ["run_shell_command"]}))
    box.user(on("PreToolUse", refusing("guarded")), permissions={"deny": ["Bash(touch ruled)"]})
    box.project(on("SessionStart", "touch of-the-project"), on("PreToolUse", "touch of-the-project"))
    box.write(".gemini/settings.json", settings(on("SessionStart", "touch of-the-project")))
    model = Model([h.bash("touch guarded"), h.bash("touch ruled"), "FINISHED"])
    _, env = h.configure(model.url)
    box.write("~/.gemini/trustedFolders.json", {str(box.proj): "DO_NOT_TRUST"})
    with Terminal(box, ["gemini", "-m", "gemini-2.5-flash", "-i", "go"], env) as terminal:
        terminal.see("FINISHED", 90)
    assert model.saw("REASON")
    assert model.saw("Permission to use Bash with command touch ruled has been denied")
    assert [name for name in ("guarded", "ruled", "of-the-project") if box.has(name)] == []
    assert "harness-approval" not in box.cli("doctor", "--json").stdout


@pytest.mark.real
def test_beside_the_entries_of_0_2_0_in_both_scopes_no_hook_fires_twice(box):
    h = Gemini(box)
    for scope in ("user", "project"):
        Snapshot("0.2.0").restore(f"bridges/gemini-{scope}", box)
    box.user(on("PreToolUse", LOG, refusing("first")), on("SessionStart", LOG), on("PostToolUse", LOG))
    run = h.run(h.bash("touch first"), h.bash("touch first"), h.bash("touch twin"))
    assert (box.has("first"), box.has("twin")) == (False, True), run
    assert [each["hook_event_name"] for each in box.events()] == ["SessionStart", *["PreToolUse"] * 3, "PostToolUse"]


@pytest.mark.real
def test_where_settings_forbid_extensions_the_entries_stay_in_the_settings(box):
    box.write(SETTINGS, {"security": {"allowedExtensions": ["^https://"], "auth": {"selectedType": "gemini-api-key"}}})
    h = Gemini(box)
    box.user(on("PreToolUse", refusing("first")))
    forbidding = json.loads(box.read(SETTINGS))["security"]
    model = Model([h.bash("touch first"), h.bash("touch twin")])
    argv, env = h.command(model.url, "go", [])
    box.merge(SETTINGS, {"security": forbidding})
    box.sh(*argv, env=env)
    assert (box.has("first"), box.has("twin")) == (False, True)


@pytest.mark.real
def test_open_names_the_extension_where_others_are_named(box):
    h = Gemini(box)
    box.user(on("PreToolUse", refusing("first")))
    model = Model([h.bash("touch first"), h.bash("touch twin")])
    argv, env = h.command(model.url, "go", ["-e", "other"])
    box.cli("open", "--harness", "gemini", "--", *argv[1:], env=env)
    assert (box.has("first"), box.has("twin")) == (False, True)


def test_install_moves_the_entries_of_0_2_0_and_uninstall_leaves_nothing(box):
    Snapshot("0.2.0").restore("bridges/gemini-user", box)
    box.write(SETTINGS, box.read(SETTINGS).replace("{", '{\n  // mine\n  "theme": "dark",', 1))
    assert "no guard runs in a folder that Gemini CLI does not trust" in " ".join(box.cli("doctor").stdout.split())
    box.cli(*INSTALL)
    assert box.read(SETTINGS) == '{\n  // mine\n  "theme": "dark"\n}\n'
    assert sorted(snapshot(box.path(EXTENSION))) == ["gemini-extension.json", "hooks/hooks.json"]
    assert "Already installed" in box.cli(*INSTALL).stdout
    box.cli("uninstall", "--harness", "gemini")
    assert [path.name for path in box.path("~/.gemini").iterdir()] == ["settings.json"]


def test_another_s_extension_of_that_name_is_left_alone(box):
    box.write(f"{EXTENSION}/gemini-extension.json", {"name": "ompbridge", "version": "9"})
    before = snapshot(box.home)
    assert "an extension that ompbridge did not write" in box.cli(*INSTALL, code=2).stderr
    box.cli("uninstall", "--harness", "gemini")
    assert snapshot(box.home) == before


def test_a_comment_in_a_policy_is_no_rule(inside):
    inside.write("~/.gemini/policies/a.toml", '[[rule]]\n# commandPrefix = "rm"\ncommandPrefix = ["git", "ls"]\n')
    assert rules.allowed_commands(str(inside.proj)) == ["git", "ls"]
