"""What each harness does that would let a guarded call through, or lose its user's own hooks."""

import json
import tomllib

import pytest

from ompbridge.harnesses import entry_text
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names
from rig import parts
from rig.box import LOG, decides, on, refusing, settings
from rig.model import Model
from rig.more_harnesses import MORE, Cline, Copilot, Droid, OpenHands, Qwen
from rig.sessions import Terminal

OWN = settings(on("PreToolUse", 'touch "$HOME/own-hook"'))["hooks"]
WITH_ENTRIES = [name for name in harness_names() if load_spec(name).hooks_file]


def checks(box, id):
    return [each["message"] for each in box.json("doctor", "--json")["checks"] if each["id"] == id]


@pytest.mark.real
def test_copilot_runs_a_trusted_projects_guard_on_the_shell_and_the_bridge_on_a_patch(box):
    h = Copilot(box)
    box.project(
        on("PreToolUse", LOG, matcher="Bash"), on("PreToolUse", refusing('file_path":"[^"]*first'), matcher="Write")
    )
    h.approve()
    box.write("~/.copilot/config.json", {"trustedFolders": [str(box.proj)]})
    model = Model()
    gpt = {"COPILOT_MODEL": "gpt-5.5", "COPILOT_PROVIDER_TYPE": "openai", "COPILOT_PROVIDER_WIRE_API": "responses"}
    patches = [
        ("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n") for name in ("first", "twin")
    ]
    run = h.run(h.bash("touch ran"), *patches, model=model, env=gpt | {"COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1"})
    assert box.has("ran") and box.read("~/events").count("touch ran") == 1, run
    assert box.has("twin") and not box.has("first") and run.saw("REASON")


@pytest.mark.real
def test_in_a_folder_that_copilot_does_not_trust_the_bridge_runs_that_guard_even_from_a_noisy_shell(box):
    h = Copilot(box)
    box.project(on("PreToolUse", refusing("first"), matcher="Bash"))
    h.approve()
    noise = box.write("~/noise", "echo hello")
    run = h.run(h.bash("touch first"), h.bash("touch twin"), env={"BASH_ENV": str(noise)})
    assert box.has("twin") and not box.has("first"), run


@pytest.mark.real
def test_cline_waits_for_a_slow_guard_with_both_scopes_and_runs_it_once(box):
    h = Cline(box)
    box.cli("install", "--harness=cline", "--scope=project")
    box.user(on("PreToolUse", LOG, f"sleep 4; {refusing('first')}"))
    run = h.run(("run_commands", {"commands": ["touch beside", "touch first"]}), h.bash("touch twin"))
    assert box.has("twin") and not box.has("first") and not box.has("beside"), run
    assert [each["tool_input"]["command"] for each in box.events()].count("touch twin") == 1


@pytest.mark.real
def test_droid_keeps_running_the_hooks_of_its_settings(box):
    before = box.write("~/.factory/settings.json", {"hooks": OWN}).read_bytes()
    h = Droid(box)
    assert not box.has("~/.factory/hooks.json")
    box.cli("uninstall", "--harness=droid")
    assert box.path("~/.factory/settings.json").read_bytes() == before
    box.cli("install", "--harness=droid")
    box.user(on("PreToolUse", refusing("first")))
    run = h.run(h.bash("touch first"), h.bash("touch twin"))
    assert box.has("twin") and box.has("~/own-hook") and not box.has("first"), run


def test_doctor_names_the_hooks_that_droid_hides(box):
    box.cli("install", "--harness=droid")
    box.write("~/.factory/settings.json", {"hooks": OWN})
    assert "since ~/.factory/hooks.json exists" in checks(box, "own-hooks-hidden")[0]


@pytest.mark.real
def test_openhands_needs_the_bridge_in_a_projects_own_file_and_its_own_subagents_are_blocked(box):
    h = OpenHands(box)
    box.write(".openhands/hooks.json", {"pre_tool_use": OWN["PreToolUse"]})
    assert "takes the place of your own hooks" in checks(box, "bridge-off")[0]
    h.approve()
    assert "install --scope project" in box.cli("open", "--harness=openhands", code=2).stderr
    box.cli("install", "--harness=openhands", "--scope=project")
    assert checks(box, "bridge-off") == []
    box.user(on("PreToolUse", refusing("first"), matcher="Bash"))
    run = h.run(h.bash("touch first"), h.agent("work"), h.bash("touch twin"), timeout=150)
    assert box.has("twin") and box.has("~/own-hook") and not box.has("first"), run
    assert run.saw("runs no hook in its own subagents")


def test_no_new_project_file_hides_the_users_own_hooks_in_openhands(box):
    box.write("~/.openhands/hooks.json", {"hooks": OWN})
    assert (
        "would switch off your own hooks" in box.cli("install", "--harness=openhands", "--scope=project", code=2).stderr
    )
    assert not box.has(".openhands")


def test_kimi_has_no_project_scope(box):
    assert "Use --scope user" in box.cli("install", "--harness=kimi", "--scope=project", code=2).stderr


@pytest.mark.real
def test_a_plugin_that_the_harness_installed_itself_gets_a_warning(box):
    manifest = {"name": "market", "owner": {"name": "o"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    box.write("~/market/.claude-plugin/marketplace.json", manifest)
    box.write("~/market/kit/.claude-plugin/plugin.json", {"name": "kit", "version": "1.0.0"})
    box.write("~/market/kit/hooks/hooks.json", {"hooks": OWN})
    market = str(box.path("~/market"))
    for driver in (Copilot, Qwen, Droid):
        env = driver(box).command("http://127.0.0.1:9", "", [])[1]
        commands = [["plugin", "marketplace", "add", market], ["plugin", "install", "kit@market"]]
        for command in [["extensions", "install", f"{market}:kit", "--consent"]] if driver is Qwen else commands:
            done = box.sh(driver.name, *command, env=env)
            assert done.returncode == 0, done
    warned = checks(box, "own-plugin")
    assert [each.partition(" has")[0] for each in warned] == ["Copilot CLI", "Qwen Code", "Droid"]
    assert all("plugin kit itself, and its guards do not hold" in each for each in warned)


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("copilot", ".claude/settings.json", {"disableAllHooks": True}),
        ("copilot", "~/.copilot/settings.json", {"disableAllHooks": True}),
        ("qwen", ".qwen/settings.json", {"disableAllHooks": True}),
        ("droid", ".factory/settings.json", {"hooksDisabled": True}),
        (
            "vibe",
            ".vibe/hooks.toml",
            '[[hooks]]\nname = "ompbridge-user-pre_tool"\ntype = "pre_tool"\ncommand = "true"',
        ),
        ("cline", "~/.cline/data/settings/global-settings.json", {"disabledPlugins": ["/x/plugins/ompbridge.ts"]}),
    ],
)
def test_doctor_finds_what_turns_the_bridge_off(box, name, file, content):
    box.cli("install", f"--harness={name}")
    assert checks(box, "bridge-off") == []
    box.write(file, content)
    assert file in checks(box, "bridge-off")[0]


def test_open_refuses_an_option_that_turns_hooks_off(box):
    box.write("../bin/qwen", "#!/bin/sh\necho started")
    box.cli("install", "--harness=qwen")
    assert "runs no hook" in box.cli("open", "--harness=qwen", "--", "--bare", code=2).stderr
    assert box.sh("ompbridge", "open", "--harness=qwen").stdout == "started\n"


@pytest.mark.parametrize("name", WITH_ENTRIES)
def test_the_bridge_answers_before_the_harness_gives_up(name):
    spec = load_spec(name)
    limit = (spec.hooks_file.entry | spec.own_event("PreToolUse").entry).get("timeout")
    seconds = {"cline": 120, "kiro": 900}.get(name) or (limit / 1000 if limit >= 1000 else limit)
    assert spec.hooks_file.deadline + 5 < seconds


@pytest.mark.parametrize("name", [name for name in harness_names() if name != "kimi"])
def test_a_projects_bridge_has_no_path_of_this_machine_passes_the_audit_and_goes_without_a_trace(box, name):
    box.cli("install", f"--harness={name}", "--scope=project")
    written = [path for path in box.proj.rglob("*") if path.is_file() and ".git" not in path.parts]
    assert written and not any(str(box.root) in path.read_text() or "venv" in path.read_text() for path in written)
    assert "Already installed" in box.cli("install", f"--harness={name}", "--scope=project").stdout
    assert {each["rule"] for each in box.json("audit", "--format=json", code=0)["repos"][0]["findings"]} == {
        "own-loader"
    }
    box.cli("uninstall", f"--harness={name}", "--scope=project")
    assert [path.name for path in box.proj.iterdir()] == [".git"]


TOML_FILES = {
    "comments": '# mine\nmodel = "x"\n\n[[hooks]]\nevent = "Stop"  # why\ncommand = "true"\n\n[other]\nkey = 1\n',
    "windows": '\ufeffmodel = "x"\r\n[other]\r\nkey = 1',
    "inline": 'hooks = [{event = "Stop", command = "true"}]\n',
    "empty list": 'hooks = []\nmodel = "x"\n',
}


@pytest.mark.parametrize("text", TOML_FILES.values(), ids=list(TOML_FILES))
def test_a_toml_file_gets_the_entries_and_its_bytes_back(box, text):
    path = box.write("~/.kimi-code/config.toml", text)
    box.cli("install", "--harness=kimi")
    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    ours = [each for each in document["hooks"] if entry_text.MARKER in each["command"]]
    assert len(ours) == len(load_spec("kimi").own_events)
    assert all(each.keys() == {"event", "command", "timeout"} for each in ours)
    box.cli("uninstall", "--harness=kimi")
    assert path.read_bytes() == text.encode()


def test_a_toml_file_that_cannot_be_read_is_left_alone(box):
    path = box.write("~/.kimi-code/config.toml", "model = \n")
    assert "not valid TOML" in box.cli("install", "--harness=kimi", code=2).stderr
    assert path.read_text() == "model = \n"


def test_a_script_of_the_users_own_is_left_alone_in_cline(box):
    box.write("~/.cline/hooks/PostToolUse.bash", "echo mine")
    assert "was not written by ompbridge" in box.cli("install", "--harness=cline", code=2).stderr
    assert [path.name for path in box.path("~/.cline").rglob("*.*")] == ["PostToolUse.bash"]


def test_the_users_own_servers_stay_beside_a_plugins(box):
    box.cli("install", "--harness=droid")
    path = box.write("~/.factory/mcp.json", '{\n\t"mcpServers": {"mine": {"command": "x"}}\n}')
    before = path.read_bytes()
    parts.add(box, {".mcp.json": {"db": {"command": "python3"}}}, "--harness=droid")
    assert list(json.loads(path.read_text())["mcpServers"]) == ["mine", "plugin_kit_db"]
    assert "MCP servers 1/1" in box.cli("install", "--harness=droid").stdout
    box.cli("remove", "kit")
    assert path.read_bytes() == before


@pytest.mark.real
@pytest.mark.parametrize("name", MORE)
def test_doctor_live(box, name):
    MORE[name](box)
    found = box.json("doctor", "--live", "--json", env={})["checks"]
    tried = {each["id"]: each["status"] for each in found if each["id"].startswith("live")}
    assert set(tried.values()) == {"ok"} and {"live-command", "live-write", "live-edit"} <= tried.keys(), found
    assert [each for each in found if each["status"] != "ok"] == []


def fire(box, name, event, **payload):
    data = json.dumps({"session_id": "s", "cwd": str(box.proj), "hook_event_name": event, **payload})
    return json.loads(box.sh("ompbridge", "hook", name, event, "user", box.proj, stdin=data).stdout)


def test_a_skill_that_copilot_expands_by_itself_brings_its_guard(box):
    box.cli("install", "--harness=copilot")
    hooks = json.dumps(settings(on("PreToolUse", refusing("first")))["hooks"])
    parts.add(box, {"skills/careful/SKILL.md": f"---\ndescription: d\nhooks: {hooks}\n---\nMind."}, "--harness=copilot")
    call = {"tool_name": "Bash", "tool_input": {"command": "touch first"}}
    assert fire(box, "copilot", "PreToolUse", **call) == {}
    fire(box, "copilot", "UserPromptSubmit", prompt='The user explicitly invoked the "/kit-careful" skill. Follow it.')
    assert fire(box, "copilot", "PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.real
@pytest.mark.parametrize(("name", "ready"), [("copilot", "/ commands"), ("qwen", "Type your message")])
def test_in_its_ui_ask_opens_the_dialog_and_a_failed_hook_is_shown(box, name, ready):
    h = MORE[name](box)
    failing = "if grep -q warned; then echo OO''PS >&2; exit 1; fi"
    box.user(on("PreToolUse", failing, f"if grep -q asked; then {decides('ask', 'WHY')}; fi"))
    box.write("~/.copilot/config.json", {"trustedFolders": [str(box.proj)]})
    box.merge("~/.qwen/settings.json", {"ui": {"enableFollowupSuggestions": False}})
    model = Model([h.bash("touch warned"), "first answer", h.bash("touch asked"), "second answer"])
    argv, env = h.command(model.url, "", [])
    with Terminal(box, argv[:-2], env, size=(130, 45)) as terminal:
        terminal.see(ready)
        terminal.submit("go")
        terminal.see("first answer")
        if name == "qwen":  # Copilot's next frame may paint over it
            terminal.see("OOPS")
        terminal.submit("again")
        terminal.see("Do you want to")
        assert not box.has("asked")
        terminal.press("Enter")
        terminal.see("second answer")
    assert box.has("asked")
