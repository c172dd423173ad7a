"""Kiro and Cursor cannot be run, so their entries are given payloads in the documented forms."""

import json
import re

import pytest

from rig import parts
from rig.box import LOG, decides, on, prints, refusing, specific

FORMS = ["kiro", "kiro-2", "cursor"]
EVENTS = {
    "kiro": ("SessionStart", "PreToolUse", "Stop"),
    "kiro-2": ("agentSpawn", "preToolUse", "stop"),
    "cursor": ("sessionStart", "preToolUse", "stop"),
}
SHELL = {"kiro": "execute_bash", "kiro-2": "execute_bash", "cursor": "Shell"}


class Played:
    def __init__(self, box, form):
        self.box, self.form = box, form
        self.name = form.removesuffix("-2")
        self.installed = box.cli("install", f"--harness={self.name}")

    def _command(self, event):
        if self.form == "kiro":
            hooks = json.loads(self.box.read("~/.kiro/hooks/ompbridge.json"))["hooks"]
            return next(each["action"]["command"] for each in hooks if each["trigger"] == event)
        file = "~/.cursor/hooks.json" if self.form == "cursor" else "~/.kiro/agents/ompbridge.json"
        return json.loads(self.box.read(file))["hooks"][event][0]["command"]

    def fire(self, which, **fields):
        event, project = EVENTS[self.form][which], str(self.box.proj)
        common = {
            "kiro": {"session_id": "s", "cwd": project},
            "kiro-2": {"cwd": project},
            "cursor": {"conversation_id": "s", "workspace_roots": [project], "cwd": "", "cursor_version": "2026.09.18"},
        }[self.form]
        mark, folder = ("\ufeff", self.box.path("~/.cursor")) if self.form == "cursor" else ("", None)
        payload = mark + json.dumps({"hook_event_name": event, **common, **fields})
        return self.box.sh("sh", "-c", self._command(event), stdin=payload, cwd=folder)

    def refusal(self, tool, given):
        done = self.fire(1, tool_name=tool, tool_input=given)
        if self.form == "cursor" and done.returncode == 0:
            reply = json.loads(done.stdout)
            return reply["agent_message"] if reply.get("permission") == "deny" else None
        assert done.returncode in (0, 2), done
        return done.stderr if done.returncode else None

    def bash(self, command):
        return self.refusal(SHELL[self.form], {"command": command})


@pytest.fixture(params=FORMS)
def played(box, request):
    return Played(box, request.param)


def test_a_guard_and_a_projects_rule_block(box, played):
    box.user(on("PreToolUse", refusing("first"), matcher="Bash"))
    box.project(permissions={"deny": ["Bash(rm:*)"]})
    assert "REASON" in played.bash("touch first")
    assert played.bash("rm x") and played.bash("touch twin") is None


CALLS = [
    ("kiro-2", "fs_write", {"command": "create", "path": "a", "file_text": "x"}, "Write", {"content": "x"}),
    (
        "kiro-2",
        "fs_write",
        {"command": "str_replace", "path": "a", "old_str": "o", "new_str": "n"},
        "Edit",
        {"old_string": "o"},
    ),
    ("kiro-2", "fs_read", {"operations": [{"mode": "Line", "path": "a"}]}, "Read", {}),
    ("kiro", "fs_write", {"path": "a", "text": "x"}, "Write", {"content": "x"}),
    ("kiro", "str_replace", {"path": "a", "oldStr": "o", "newStr": "n"}, "Edit", {"new_string": "n"}),
    ("kiro", "fs_append", {"path": "a", "text": "x"}, "Write", {"content": "x"}),
    ("cursor", "Write", {"file_path": "a", "content": "x"}, "Write", {"content": "x"}),
    ("cursor", "Delete", {"file_path": "a"}, "Write", {"content": ""}),
    ("cursor", "Read", {"file_path": "a"}, "Read", {}),
]


@pytest.mark.parametrize(("form", "tool", "given", "claude", "fields"), CALLS)
def test_a_file_tool_has_claude_codes_name_and_fields(box, form, tool, given, claude, fields):
    box.user(on("PreToolUse", LOG))
    assert Played(box, form).refusal(tool, given) is None
    (seen,) = box.events()
    assert seen["tool_name"] == claude
    assert (fields | {"file_path": str(box.path("a"))}).items() <= seen["tool_input"].items()


def test_a_rule_on_an_mcp_server_and_one_on_agents_hold(box, played):
    box.user(permissions={"deny": ["mcp__my-db", "Agent(worker)"]})
    names = {"kiro": "mcp_my_db_drop", "kiro-2": "@my-db/drop", "cursor": "MCP:drop"}
    assert played.refusal(names[played.form], {"table": "t"})
    agent = ("Task", {"subagent_type": "worker"}) if played.form == "cursor" else ("subagent_worker", {})
    assert played.refusal(agent[0], agent[1] | {"prompt": "p"})


def test_what_is_not_understood_is_blocked_only_where_something_guards(box, played):
    assert played.refusal(SHELL[played.form], {}) is None
    box.user(on("PreToolUse", "true", matcher="Bash"))
    assert 'has no "command"' in played.refusal(SHELL[played.form], {})
    assert "does not know" in played.refusal("new_shell", {"command": "ls"})
    assert 'sent no "tool_input"' in played.refusal(SHELL[played.form], None)
    assert played.refusal("think", {"thought": "x"}) is None


def test_context_ask_and_stop(box, played):
    go_on = prints({"decision": "block", "reason": "GO ON"})
    start = specific("SessionStart", additionalContext="NOTE")
    box.user(on("SessionStart", start), on("PreToolUse", decides("ask")), on("Stop", go_on))
    assert "NOTE" in played.fire(0).stdout
    if played.form == "kiro":
        assert (
            '"permissionDecision": "ask"'
            in played.fire(1, tool_name="execute_bash", tool_input={"command": "x"}).stdout
        )
    else:
        assert played.bash("x")
    stopped = played.fire(2)
    assert "cannot block here" in stopped.stderr if played.form == "kiro-2" else "GO ON" in stopped.stdout


def test_a_kiro_that_reads_both_files_runs_a_hook_once(box):
    box.user(on("PreToolUse", LOG))
    for form in ("kiro", "kiro-2"):
        Played(box, form).fire(1, session_id="s", tool_name="execute_bash", tool_input={"command": "ls"})
    assert len(box.events()) == 1


def test_it_is_unverified_until_the_users_prompt_was_blocked(box, played):
    def live():
        return next(each for each in box.json("doctor", "--live", "--json")["checks"] if each["id"] == "live-command")

    option = f"--harness={played.name}"
    told = [played.installed, box.cli("list", option), parts.add(box, {"commands/x.md": "X"}, option)]
    assert all("unverified" in each.stderr for each in told)
    command = re.search(r"touch \S+", live()["fix"])[0]
    box.sh("sh", "-c", command)
    assert live()["status"] == "error" and "unverified" in box.cli("list", option).stderr
    assert "as the check expects" in played.bash(re.search(r"touch \S+", live()["fix"])[0])
    assert live()["status"] == "ok"
    assert "unverified" not in box.cli("list", option).stderr


def test_open_starts_kiro_2_with_the_agent_that_has_the_bridge(box):
    box.write("../bin/kiro-cli", '#!/bin/sh\necho 2.3.0 "$@"')
    box.cli("install", "--harness=all")
    assert box.sh("ompbridge", "open", "--harness=kiro", "--", "hi").stdout == "2.3.0 chat --agent ompbridge hi\n"
