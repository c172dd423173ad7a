"""`log`, `list` and `doctor` say what happened, whose it was and why, and warn of nothing that the user chose."""

import os
import re

import pytest

from ompbridge.cli.app import COMMANDS
from ompbridge.journal import held_calls
from rig.box import command, decides, on, refusing
from rig.hub import plugin, write_files
from rig.sessions import Terminal, Worker

CONFIG = "~/.config/ompbridge/config.toml"
RAISES = "import json, sys\nprint(json.load(sys.stdin)['tool_input']['absent'])\n"


def calls(box, *commands, **options):
    with Worker(box, **options) as worker:
        worker.request("start", source="startup")
        for each in commands:
            worker.call(command=each)
    return worker.notices


def checks(box, status):
    return [check for check in box.json("doctor", "--json")["checks"] if check["status"] == status]


def test_a_row_of_the_log_says_what_whose_where_and_why(box):
    box.cli("add", write_files(box.root / "kit", plugin()), "--yes")
    box.user(on("PreToolUse", "true"), permissions={"deny": ["Bash(git push *)"]})
    calls(box, "rm first", "git push origin", harness="pi")
    text = box.cli("log", "--decision", "deny").stdout
    assert re.search(r"deny +pi +PreToolUse:Bash rm first\n +plugin kit\S*: .*guard.sh.*\n +REASON\n", text), text
    assert text.endswith("git push origin\n      ~/.claude/settings.json: the rule Bash(git push *)\n")
    (whole,) = {run["plugin"] for run in box.json("log", "--json", "--hook", "kit")["runs"]}
    assert len(box.json("log", "--json", "--hook", whole)["runs"]) == 2
    assert "rm first" not in "".join(
        path.read_text() for path in box.path("~/.local/state/ompbridge/journal").iterdir()
    )


@pytest.mark.parametrize(
    ("session", "answer", "said"),
    [
        ({"dialogs": True, "answers": {"confirm": True}}, "yes", "You answered yes"),
        ({"dialogs": True, "answers": {"confirm": False}}, "no", "You answered no"),
        ({}, "nobody", "Nobody could be asked"),
        ({"asks": True}, "harness", "The harness asked you"),
    ],
)
def test_the_log_has_the_answer_to_a_hook_a_rule_and_the_guardrail(box, session, answer, said):
    box.user(on("PreToolUse", command(decides("ask"), **{"if": "Bash(ls *)"})), permissions={"ask": ["Bash(rm *)"]})
    calls(box, "ls a", "rm b", "ompbridge trust", **session)
    runs = box.json("log", "--json")["runs"]
    assert [(run["input"], run["answer"]) for run in runs] == [
        (each, answer) for each in ("ls a", "rm b", "ompbridge trust")
    ]
    assert box.cli("log").stdout.count(said) == 3


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("cat > a <<EOF\nprivate\nEOF", "cat > a <<EOF ..."),
        ("API_TOKEN=hunter2 curl https://me:pw@example.com", "API_TOKEN=*** curl https://example.com"),
        ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer ***' x"),
        ("echo AKIA1234567890ABCDEFGH", "echo ***"),
        ("rm \x1b[2J\nls", "rm \\x1b[2J ls"),
    ],
)
def test_a_held_call_is_kept_without_secrets_and_content(given, kept):
    assert held_calls.summary({"command": given}) == kept


def test_held_calls_are_pruned_early_and_not_kept_without_a_journal(box):
    box.user(on("PreToolUse", refusing("first")))
    calls(box, "first")
    (file,) = box.path("~/.local/state/ompbridge/held-calls").iterdir()
    os.utime(file, (0, file.stat().st_mtime - 8 * 86400))
    box.write(CONFIG, "journal = false\n")
    calls(box, "first")
    assert not file.exists() and [run["input"] for run in box.json("log", "--json")["runs"]] == [None]


@pytest.mark.parametrize("options", [{}, {"onFailure": "block"}])
def test_doctor_names_a_hook_that_failed_until_its_script_is_edited(box, options):
    box.write("~/guard.py", RAISES)
    box.user(on("PreToolUse", command('python3 "$HOME/guard.py"', **options)))
    calls(box, "ls", "ls")
    (check,) = [check for check in checks(box, "warning") if check["id"] == "hook-failed"]
    assert "2 of its last 2 runs" in check["message"] and check["message"].endswith("KeyError: 'absent'")
    assert "KeyError: 'absent'" in box.cli(*check["fix"].partition("ompbridge ")[2].split()).stdout
    box.write("~/guard.py", "")
    assert "hook-failed" not in str(checks(box, "warning"))


def test_list_fits_the_screen_and_shows_if(box):
    long = "a-plugin-with-a-really-long-name-for-its-row"
    box.cli("add", write_files(box.root / long, plugin(long, version="1.0.0-beta.1+build.77")), "--yes")
    box.user(on("UserPromptExpansion", "x " * 99), on("PreToolUse", command("y " * 99, **{"if": "Bash(git push *)"})))
    with Terminal(box, ["ompbridge", "list"], size=(80, 60)) as terminal:
        terminal.see("EXIT 0")
        unwrapped = terminal.tmux("capture-pane", "-p", "-J")
    assert max(len(line.rstrip()) for line in unwrapped.splitlines()) <= 80, unwrapped
    assert "if Bash(git push *)" in unwrapped and f"plugin {long}" in unwrapped


def test_what_the_user_switched_off_is_no_warning(box):
    box.use("bun", "omp")
    box.cli("install")
    box.plugin(on("PreToolUse", "true"))
    box.merge("~/.claude/settings.json", {"permissions": {"deny": ["Bash(rm *)"]}})
    said = " ".join(box.cli("disable", "p").stdout.split())
    assert "every harness" not in said and "Claude Code installed it, and keeps it on" in said
    box.write(CONFIG, "permissions = false\n" + box.read(CONFIG))
    box.project(on("PreToolUse", "true"), env={"A": "b"})
    box.cli("untrust")
    assert checks(box, "warning") == [] and calls(box, "ls") == ""
    assert [check["id"] for check in checks(box, "ok") if check["fix"]] == ["switched-off", "switched-off", "trust"]


@pytest.mark.parametrize(
    ("groups", "values", "told"),
    [
        ([on("Setup", "true")], {}, [False, False]),
        ([on("WorktreeRemove", "true")], {}, [True, False]),
        ([on("Stop", "true")], {"disableAllHooks": True}, [True, False]),
        ([on("PreToolUse", {"type": "agent", "prompt": "Is it safe?"})], {}, [True, True]),
    ],
    ids=["setup", "no guard", "the user's switch", "a guard"],
)
def test_only_a_guard_that_cannot_run_is_told_at_every_start(box, groups, values, told):
    box.user(*groups, **values)
    assert [bool(calls(box, harness="pi", id=session)) for session in "ab"] == told


def test_trust_shows_what_changed_in_a_script_and_a_definition(box):
    box.write("guard.sh", "echo old\n")
    box.project(on("PreToolUse", "sh guard.sh"))
    box.cli("trust", "--yes")
    box.write("guard.sh", "echo new\x1b[2J\n")
    box.project(on("PreToolUse", command("sh guard.sh -q", **{"async": True})))
    shown = box.cli("trust", code=2).stdout
    for line in ("-echo old", "+echo new\\x1b[2J", "+async: true", '+command: "sh guard.sh -q"'):
        assert f"\n  {line}\n" in shown


@pytest.mark.parametrize("copy", [None, "{", '{"version": 1, "hooks": [], "texts": 3}'])
def test_a_change_without_a_usable_copy_says_so(box, copy):
    box.write("guard.sh", "echo old\n")
    box.project(on("PreToolUse", "sh guard.sh"))
    box.cli("trust", "--yes")
    (file,) = box.path("~/.local/state/ompbridge/approved-copies").iterdir()
    file.write_text(copy) if copy else file.unlink()
    box.write("guard.sh", "echo new\n")
    assert "No copy of what you approved" in box.cli("trust", "--yes").stdout


@pytest.mark.parametrize("name", [*COMMANDS, "marketplace add"])
def test_help_shows_no_python_type(box, name):
    text = box.cli(*name.split(), "--help").stdout
    assert "--help" in text and not re.search(r"<(bool|str|int|list)", text)
