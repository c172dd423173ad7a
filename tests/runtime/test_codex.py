"""Codex's own approval, its typed text, and what else only Codex has."""

import json
import tomllib

import pytest

from ompbridge.harnesses.codex import rules
from rig.box import LOG, OMPBRIDGE, Box, decides, end_processes_of, on, refusing
from rig.harnesses import Codex, codex_options
from rig.hub import plugin, snapshot, write_files
from rig.model import Model
from rig.parts import Roles, start_agent
from rig.sessions import Terminal

CONFIG = "~/.codex/config.toml"
INSTALL = ("install", "--harness", "codex")


class Unreviewed(Codex):
    """Without the flag that stands in for the user's approval."""

    def command(self, url, prompt, flags):
        return ["codex", "exec", *codex_options(url), "-s", "danger-full-access", *flags, prompt], {}


def approved(box):
    return tomllib.loads(box.read(CONFIG)).get("hooks", {}).get("state", {}) if box.has(CONFIG) else {}


@pytest.mark.real
def test_the_flag_approves_our_entries_and_no_other_hook(box):
    h = Unreviewed(box, install=False)
    box.user(on("PreToolUse", refusing("first")), on("PreToolUse", "echo ran >> count", matcher="Bash"))
    imported = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo ran >> count"}]}
    box.write("~/.codex/hooks.json", {"hooks": {"PreToolUse": [imported]}})
    box.write(CONFIG, 'model = "x" # mine\n')
    box.cli("add", write_files(box.root / "kit", plugin(blocks="other")), "--yes")
    assert approved(box) == {}

    said = box.cli(*INSTALL, "--approve-in-codex").stdout
    assert "Approved in Codex CLI" in said
    assert "3 hooks will run here" in said
    assert len(approved(box)) == 11
    assert [key for key in approved(box) if "pre_tool_use:0" in key] == []
    assert box.read(CONFIG).startswith('model = "x" # mine\n')
    assert "harness-approval" not in box.cli("doctor", "--json").stdout

    run = h.run(h.bash("touch first"), h.bash("touch twin"))
    assert (box.has("first"), box.has("twin")) == (False, True), run
    assert box.read("count") == "ran\nran\n"  # the copy that Codex skips stands in for nothing


@pytest.mark.real
def test_an_edited_entry_and_one_that_the_user_switched_off_are_not_approved(box):
    Codex(box, install=False)
    box.cli("add", write_files(box.root / "kit", plugin()), "--yes")
    hooks = json.loads(box.read("~/.codex/hooks.json"))
    hooks["hooks"]["Stop"][0]["hooks"][0]["command"] += " "
    hooks["hooks"]["PreCompact"][0]["matcher"] = "manual"
    box.write("~/.codex/hooks.json", hooks)
    box.write(CONFIG, f'[hooks.state."{box.path("~/.codex/hooks.json")}:session_end:0:0"]\nenabled = false\n')
    box.cli("sync", "--approve-in-codex")
    trusted = {key.split(":")[1] for key, state in approved(box).items() if "trusted_hash" in state}
    assert len(trusted) == 8
    assert trusted.isdisjoint({"stop", "pre_compact", "session_end"})


@pytest.mark.real
def test_in_a_terminal_it_is_a_question_of_its_own_that_yes_does_not_answer(box):
    Codex(box, install=False)
    folder = write_files(box.root / "kit", plugin())
    for argv, answer, entries in ((["add", folder, "--yes"], "", 0), (INSTALL, "y", 11)):
        with Terminal(box, [OMPBRIDGE, *argv]) as terminal:
            terminal.see("Approve these entries in Codex CLI? [y/N]")
            terminal.see("hook codex PreToolUse user")
            terminal.press(*answer, "Enter")
            terminal.see("EXIT 0")
        assert len(approved(box)) == entries


def test_where_codex_s_interface_fails_the_user_is_told_how_to_approve(box):
    box.write("../bin/codex", "#!/bin/sh\nexit 1\n")
    done = box.cli(*INSTALL, "--approve-in-codex")
    assert "has not taken the approval" in done.stderr
    assert "(/hooks)" in done.stderr
    assert "will not run any guard yet" in done.stdout


@pytest.fixture(scope="module")
def ephemeral(tmp_path_factory):
    """One conversation that Codex is told not to keep."""
    box = Box(tmp_path_factory.mktemp("codex"))
    h = Codex(box)
    guard = json.dumps({"PreToolUse": [on("PreToolUse", refusing("by-skill"))[1]]})
    skill = f"---\ndescription: d\nhooks: {guard}\n---\nBREW-BODY"
    box.cli("add", write_files(box.root / "kit", {"skills/brew/SKILL.md": skill}), "--yes")
    box.user(on("PreToolUse", LOG), on("PostToolUse", "true"), permissions={"deny": ["WebSearch"]})
    shell = ("exec_command", {"cmd": "bash", "tty": True, "login": False, "yield_time_ms": 250})
    steps = [shell, h.bash("echo 'touch piped' | bash"), h.bash("touch by-skill"), h.bash("echo TOOL-OUTPUT")]
    return box, h.run(*steps, prompt="Please use $kit:brew on THE-PROMPT", flags=["--ephemeral"])


@pytest.mark.real
@pytest.mark.xdist_group("ephemeral")
class TestInOneConversation:
    def test_a_bare_shell_is_refused_and_both_are_told_what_to_do(self, ephemeral):
        box, run = ephemeral
        assert run.saw("Send each command as a call of its own"), run
        assert not run.saw("Process running with session ID")
        assert not run.saw("interactive_shells")
        assert "set interactive_shells = true under [harness.codex]" in run.stderr
        assert box.has("piped")

    def test_a_skill_that_is_named_within_the_prompt_has_its_guard(self, ephemeral):
        box, run = ephemeral
        assert run.saw("BREW-BODY")
        assert not box.has("by-skill")

    def test_the_start_says_that_a_rule_on_the_web_cannot_hold(self, ephemeral):
        assert 'WebSearch does not hold. Put web_search = "disabled"' in ephemeral[1].stderr

    def test_nothing_of_it_stays_on_disk(self, ephemeral):
        box, run = ephemeral
        kept = str(snapshot(box.path("~/.local/state")))
        assert run.saw("TOOL-OUTPUT")
        assert "THE-PROMPT" not in kept
        assert "TOOL-OUTPUT" not in kept


@pytest.mark.parametrize(
    ("settings", "config", "harness", "decision"),
    [
        ({"permissions": {"deny": ["Bash(rm *)"]}}, "", "codex", "deny"),
        ({"permissions": {"deny": ["Read(.env)"]}}, "", "codex", "deny"),
        ({"hooks": {"PreToolUse": [on("PreToolUse", "true", matcher="Bash")[1]]}}, "", "codex", "deny"),
        ({"hooks": {"PreToolUse": [on("PreToolUse", "true", matcher="Edit")[1]]}}, "", "codex", "none"),
        ({"permissions": {"deny": ["Bash(rm *)"]}}, "[harness.codex]\ninteractive_shells = true", "codex", "none"),
        ({"permissions": {"deny": ["Bash(rm *)"]}}, "", "pi", "none"),
    ],
)
def test_a_bare_interpreter_is_refused_only_where_commands_are_guarded(box, settings, config, harness, decision):
    box.write("~/.claude/settings.json", settings)
    box.write("~/.config/ompbridge/config.toml", f"version = 1\n{config}")
    found = box.json("test", "PreToolUse", "--input", '{"command": "python3"}', "--harness", harness, "--json")
    assert found["verdict"]["decision"] == decision


def test_a_comment_in_codex_s_rules_is_no_rule(inside):
    inside.write("~/.codex/rules/a.rules", '# prefix_rule(pattern=["rm"])\nprefix_rule(pattern=["git", "a#b"]) # x\n')
    assert rules.ruled_commands(str(inside.proj)) == ["git a#b"]


@pytest.mark.real
def test_under_the_daemon_a_hook_has_its_own_terminal_s_variables(box):
    h = Codex(box)
    box.user(on("PreToolUse", 'echo "$WHO $CLAUDE_PID" >> "$HOME/seen"'))
    model = Model([h.bash("true"), "ONE", h.bash("true"), "TWO"])
    try:
        with (
            h.in_terminal(model.url, flags=(), env={"WHO": "first"}) as first,
            h.in_terminal(model.url, flags=(), env={"WHO": "second"}) as second,
        ):
            for terminal, reply in ((second, "ONE"), (first, "TWO")):
                terminal.submit("please")
                terminal.see(reply)
    finally:
        stopped = box.sh("codex", "app-server", "daemon", "stop").stdout
        model.close()
        end_processes_of(box)
    (who, pid), (other, other_pid) = map(str.split, box.read("~/seen").splitlines())
    assert '"stopped"' in stopped
    assert (who, other) == ("second", "first")
    assert pid != other_pid


@pytest.mark.real
def test_a_hook_rewrites_a_subagent_s_task_and_model(box):
    h = Codex(box)
    task = {"prompt": "ROLE-rewritten", "subagent_type": "general-purpose", "model": "gpt-6.2-sol"}
    box.user(on("PreToolUse", decides("allow", updatedInput=task), matcher="Agent"))
    model = Roles(**{"ROLE-rewritten": ["THE-REPORT"]})
    run = h.run(*start_agent(h, "default", "original"), model=model)
    assert run.saw("THE-REPORT"), run
    assert model.of["ROLE-rewritten"][0]["model"] == "gpt-6.2-sol"
