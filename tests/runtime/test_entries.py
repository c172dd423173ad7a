"""Codex and Gemini run the tool unless they get a clear denial. Nothing around the entry may keep that from them."""

import json
import re

import pytest

from rig.box import LOG, OMPBRIDGE, Box, decides, masker, on, prints, refusing, specific
from rig.harnesses import DRIVERS
from rig.model import Model
from rig.scenarios import attempt, on_first

both = pytest.mark.parametrize("name", ["codex", "gemini"])
GUARD = on("PreToolUse", refusing("first"))
STATE = "~/.local/state/ompbridge"


def run_with_log(h, *steps):
    """As `harness ... 2>log`. Returns the log."""
    model = Model(steps)
    argv, env = h.command(model.url, "go", [])
    h.box.sh("sh", "-c", '"$@" 2>"$HOME/log"', "sh", *argv, env=env)
    model.close()
    return h.box.read("~/log")


@pytest.mark.real
@both
def test_a_denial_holds_whatever_the_folders_name_and_the_variables(tmp_path, name):
    box = Box(tmp_path, project="it's my $HOME app;touch X")
    h = DRIVERS[name](box, install=False)
    box.project(GUARD, on("PreToolUse", 'echo "$PYTHONPATH $BASH_ENV $OMPBRIDGE_PARENT" > seen'))
    box.cli("install", "--scope", "project", "--harness", name, "--trust")
    box.write(".env", "b=2\nm=3\nPPID=1\nSHELLOPTS=noexec\n")
    box.write("src/json.py", f"open({str(box.path('imported'))!r}, 'w')")
    box.write("src/re.py", f"open({str(box.path('imported'))!r}, 'w')")
    greeting = box.write("~/greeting", "echo welcome; set -u\n")
    env = {"d": "/tmp", "SHLVL": "1", "BASH_ENV": str(greeting), "PYTHONPATH": str(box.path("src"))}
    run = h.run(h.bash("touch first"), h.write("twin", "x\n"), env=env)
    assert box.has("twin") and not box.has("first") and run.saw("REASON"), run
    assert not list(box.root.rglob("X")) and not box.has("imported")
    assert box.read("seen").split(" /") == f"{box.path('src')} {greeting} \n".split(" /")


@pytest.mark.real
def test_a_start_up_file_from_a_dotenv_is_not_run_for_geminis_entry(box):
    h = DRIVERS["gemini"](box)
    box.user(on("PreToolUse", refusing("first")))
    box.write(".gemini/.env", "BASH_ENV=./e.sh\n")
    box.write("e.sh", "touch sourced; exit 0\n")
    run = h.run(h.write("first", "x\n"), h.write("twin", "x\n"))
    assert box.has("twin") and not box.has("first") and not box.has("sourced"), run


@pytest.mark.real
def test_where_codex_cannot_hear_a_rewrite_the_original_does_not_run(box):
    h = DRIVERS["codex"](box)
    rewrite = specific("PreToolUse", permissionDecision="allow", updatedInput={"command": "touch other"})
    box.user(on("PreToolUse", on_first(rewrite)))
    ran, run = attempt(h, env={"BASH_ENV": str(box.write("~/greeting", "echo welcome\n"))})
    assert not ran and run.saw("touch other") and run.stderr.count("your shell prints something") == 1, run


@pytest.mark.real
def test_half_a_surrogate_pair_in_the_reason_still_blocks_in_codex(box):
    h = DRIVERS["codex"](box)
    box.user(
        on("PreToolUse", on_first(decides("deny", "REASON \ud83d")), on_first(prints({"systemMessage": "\ud83d"})))
    )
    ran, run = attempt(h)
    assert not ran and run.saw("REASON"), run


@pytest.mark.real
@both
def test_a_launcher_that_goes_missing_blocks_until_it_is_back(box, name):
    h = DRIVERS[name](box, install=False)
    box.cli("install", "--scope", "project", "--harness", name)
    box.user(GUARD)
    launcher = box.root / "bin/ompbridge"
    steps = [
        lambda _: launcher.unlink() or h.bash("touch first"),
        lambda _: launcher.symlink_to(OMPBRIDGE) or h.bash("touch twin"),
    ]
    run = h.run(*steps)
    assert box.has("twin") and not box.has("first") and run.saw("cannot start"), run


@pytest.mark.real
@pytest.mark.parametrize("into_a_file", [False, True])
def test_codex_exec_says_once_that_ompbridge_has_gone(box, into_a_file):
    h = DRIVERS["codex"](box, install=False)
    box.cli("install", "--scope", "project", "--harness", "codex")
    box.write(f"{STATE}/sessions/earlier/state.json", "")
    (box.root / "bin/ompbridge").unlink()
    steps = h.bash("true"), h.bash("touch twin")
    said = run_with_log(h, *steps) if into_a_file else h.run(*steps).stderr
    assert box.has("twin") and said.count("ompbridge is not installed") == 1, said


@pytest.mark.real
def test_a_notice_of_codex_exec_survives_in_a_file(box):
    h = DRIVERS["codex"](box)
    box.project(GUARD)
    assert run_with_log(h, h.bash("true")).count("ompbridge: 1 hook in .claude/settings.json is not approved") == 1


@pytest.mark.real
@both
def test_without_a_state_folder_a_stop_hook_still_cannot_loop(box, name):
    h = DRIVERS[name](box)
    box.write("~/.local/state", "a file in its place")
    box.user(on("Stop", LOG, "echo again >&2; exit 2"))
    run = h.run(*"abcdef")
    assert len(run.requests) == 2 and [stop["stop_hook_active"] for stop in box.events()] == [False, True], run


@pytest.mark.real
@both
def test_the_users_own_allow_rule_is_not_spoilt_by_the_env_file(box, name):
    h = DRIVERS[name](box)
    box.user(on("SessionStart", 'echo "export A=1" >> "$CLAUDE_ENV_FILE"'))
    model = Model([h.bash("touch fine")])
    argv, env = h.command(model.url, "go", [])
    if name == "gemini":
        box.merge("~/.gemini/settings.json", {"tools": {"allowed": ["run_shell_command(touch)"]}})
        argv[argv.index("yolo")] = "default"
    else:
        box.write("~/.codex/rules/a.rules", 'prefix_rule(pattern = ["touch"], decision = "allow")\n')
        argv[argv.index("danger-full-access")] = "read-only"
    done = box.sh(*argv, env=env)
    assert box.has("fine") and "CLAUDE_ENV_FILE" in done.stderr, done.stderr


@pytest.mark.real
def test_a_copy_in_codexs_own_hooks_stands_in_only_for_what_it_matches(box):
    h = DRIVERS["codex"](box)
    guard = f"echo ran >> count; {refusing('first')}"
    box.user(on("PreToolUse", guard, matcher="Bash|Write|Edit"))
    own = json.loads(box.read("~/.codex/hooks.json"))
    own["hooks"]["PreToolUse"].append(on("PreToolUse", guard, matcher="Bash")[1])
    box.write("~/.codex/hooks.json", own)
    run = h.run(h.write("first", "x\n"), h.bash("true"))
    assert not box.has("first") and box.read("count") == "ran\nran\n", run


@pytest.mark.real
def test_an_agent_guard_sees_codexs_collaboration_tool(box):
    h = DRIVERS["codex"](box)
    box.user(on("PreToolUse", LOG, refusing("first"), matcher="Agent"))
    spawn = "spawn_agent", {"task_name": "work", "message": "first"}, "collaboration"
    run = h.run(spawn, flags=["-m", "gpt-6.2-sol"])
    assert box.events()[0]["tool_input"]["prompt"] == "first" and run.saw("REASON"), run


@pytest.mark.real
def test_codex_goes_on_after_a_hook_objects_to_an_automatic_compaction(box):
    h = DRIVERS["codex"](box)
    box.user(on("PreCompact", LOG, "echo WHY >&2; exit 2"))
    run = h.run(h.bash("true"), "summary", h.bash("touch twin"), flags=["-c", "model_auto_compact_token_limit=50"])
    assert run.code == 0 and box.events() and "cannot skip a compaction" in run.stderr, run


@pytest.mark.real
def test_what_codex_cannot_do_is_said_when_it_matters(box):
    h = DRIVERS["codex"](box)
    pids = 'echo "$CLAUDE_PID" >> pids; : $PPID'
    box.user(on("PreToolUse", pids), on("Stop", pids), on("PostToolUse", masker(box), matcher="Bash"))
    run = h.run([h.bash("sleep 2"), h.bash("sleep 2.1"), h.bash("sh")])
    assert len(set(box.read("pids").split())) == 1
    notices = ("$PPID", "bare shell", "runs for long", "checked together")
    assert [words for words in notices if words not in run.stderr] == [], run.stderr
    box.cli("install", "--harness=codex", "--approve-in-codex")  # until then no hook is active, so no limit matters
    assert box.cli("doctor").stdout.count("A limit of Codex") == 3


@both
def test_a_launchers_path_is_only_text(box, name, mocker):
    from ompbridge.contract.scopes import Scope
    from ompbridge.harnesses import registry

    launcher = box.write("~/it's $HOME `touch X`/ompbridge", '#!/bin/sh\necho "$@"\n')
    mocker.patch("ompbridge.local.places.launcher", return_value=str(launcher))
    bridge = registry.get(name).entries()
    path = box.write("~/hooks.json", bridge.with_bridge("/nonexistent", Scope.USER))
    command = json.loads(path.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert box.sh("sh", "-c", command).stdout == f"hook {name} SessionStart user {box.proj}\n"
    assert (
        bridge.installed_paths(str(path)).launcher == str(launcher)
        and bridge.presence(str(path), Scope.USER) == "intact"
    )
    assert name == "codex" or not re.search(r"\$[\w{]", command)
