import json

import pytest

from rig.box import command, on, settings
from rig.harnesses import DRIVERS

LOADER, SETTINGS = "~/.omp/agent/extensions/ompbridge.ts", "~/.claude/settings.json"
CONFIG = "~/.config/ompbridge/config.toml"
BASH_ONLY = ('[[ "$(cat)" =~ rm ]] && exit 2', 'grep -q rm <<< "$(cat)"', 'if [ "$A" == b ]; then exit 2; fi')


@pytest.fixture
def installed(box):
    box.write("../bin/omp", "#!/bin/sh\n[ -e bunfig.toml ] && touch preloaded\necho omp/18.2.3\n")
    box.cli("install")
    return box


def faults(box, **options):
    done = box.cli("doctor", "--json", code=None, **options)
    found = [check for check in json.loads(done.stdout)["checks"] if check["status"] != "ok"]
    assert all(check["fix"] for check in found) and done.returncode == any(
        check["status"] == "error" for check in found
    )
    return {(check["id"], check["status"]) for check in found}


def guard(handler="true", matcher=None):
    return {SETTINGS: settings(on("PreToolUse", handler, matcher=matcher))}


def test_a_healthy_setup_runs_nothing_and_names_its_config(installed):
    installed.write("bunfig.toml", "")
    installed.write(
        "~/other/settings.json",
        settings(on("SessionStart", "touch ran"), on("PreToolUse", "true", matcher="Edit|Write|MultiEdit")),
    )
    said = installed.cli("doctor", env={"CLAUDE_CONFIG_DIR": str(installed.path("~/other"))}).stdout
    assert "~/other (named by CLAUDE_CONFIG_DIR)" in said and "No problem found" in said
    assert not installed.has("ran") and not installed.has("preloaded")


def test_not_installed(box):
    assert faults(box) == {("installed", "error")}


@pytest.mark.parametrize(
    ("files", "check", "status"),
    [
        ({SETTINGS: '{"hooks": {},}'}, "unreadable", "error"),
        (guard("python3 ~/gone.py"), "script-missing", "error"),
        ({**guard("~/g.sh"), "~/g.sh": "true"}, "script-not-executable", "error"),
        ({**guard("~/g.sh"), "~/g.sh": "#!/bin/sh\r\ntrue\r\n"}, "script-not-executable", "error"),
        ({".omp/config.yml": "disabledExtensions: [extension-module:ompbridge]"}, "bridge-off", "error"),
        ({".omp/extensions/ompbridge.ts": ""}, "bridge-off", "error"),
        ({".env": "PI_CODING_AGENT_DIR=x"}, "bridge-off", "error"),
        ({"~/.config/ompbridge/config.toml": "jurnal = true"}, "config", "error"),
        ({"../bin/omp": "#!/bin/sh\necho 18.9.0"}, "harness", "warning"),
        ({"../bin/omp": "#!/bin/sh\necho 19.0.0"}, "harness", "error"),
        (guard("no-such-program --check"), "program-missing", "error"),
        ({**guard("~/g"), "~/g": "#!/usr/bin/env no-such-program\n"}, "program-missing", "error"),
        *(({**guard(text), CONFIG: 'shell = ["dash", "-c"]'}, "shell-syntax", "error") for text in BASH_ONLY),
        ({".claude/settings.json": settings(on("Stop", "true"))}, "trust", "warning"),
        ({SETTINGS: {"disableAllHooks": True}}, "switched-off", "warning"),
        ({SETTINGS: {"enabledPlugins": {"a@b": True}}}, "plugin-missing", "warning"),
        *(
            (guard(matcher=each), "matcher", "warning")
            for each in ("bash", "mcp__srv", "(", "Edit Write", "Bash(git *)", "Bash.", "\uff22ash")
        ),
        (guard(command("true", **{"if": "bash(x)"})), "if-rule", "warning"),
        ({SETTINGS: settings(on("PreTooluse", "true"))}, "unknown-event", "warning"),
        (guard(command("true", timeout=5000)), "timeout", "warning"),
        ({SETTINGS: settings(on("FileChanged", "true"))}, "unsupported", "warning"),
        ({SETTINGS: settings(on("SessionStart", {"type": "agent", "prompt": "p"}))}, "unsupported", "warning"),
        ({SETTINGS: {"permissions": {"deny": ["Write(.env)"]}}}, "rule", "warning"),
        ({SETTINGS: {"model": 5}}, "claude-drops-file", "warning"),
        ({"~/.claude.json": settings(on("Stop", "true"))}, "claude-json", "warning"),
        (
            {"~/.omp/plugins/package.json": {"dependencies": {"omp-claude-hooks-bridge": "1"}}},
            "other-bridge",
            "warning",
        ),
        ({"~/.local/state/ompbridge/harnesses/omp.json": {"missing": ["edit preview"]}}, "degraded", "warning"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_found_alone(installed, files, check, status):
    for name, content in files.items():
        installed.write(name, content)
    assert faults(installed) == {(check, status)}


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ("timeout: 20000", "timeout: 1", "loader-modified"),
        ('"launcher": "', '"launcher": "/gone', "environment-removed"),
        ('"python": "', '"python": "/bin/false", "was": "', "worker"),
    ],
)
def test_a_loader_that_cannot_work(installed, old, new, check):
    installed.write(LOADER, installed.read(LOADER).replace(old, new))
    assert faults(installed) == {(check, "error")}


def test_hooks_at_the_root_seen_from_a_subfolder(installed):
    installed.project(on("Stop", "true"))
    assert faults(installed, cwd=installed.write("sub/a", "").parent) == {("subfolder", "warning")}


def test_a_harnesss_own_approval_is_reported_and_not_written_unasked(installed):
    installed.cli("install", "--harness", "codex", "--harness", "gemini", "--scope", "project")
    assert installed.cli("doctor", "--json").stdout.count("harness-approval") == 2
    assert not installed.has("~/.codex/config.toml") and not installed.has("~/.gemini/trustedFolders.json")
    installed.write("~/.gemini/trustedFolders.json", {str(installed.proj): "TRUST_FOLDER"})
    assert installed.cli("doctor", "--json").stdout.count("harness-approval") == 1


@pytest.mark.real
def test_live_passes_runs_none_of_the_users_hooks_and_clears_the_version_warning(omp, box):
    real = box.sh("sh", "-c", "command -v omp").stdout.strip()
    box.write("~/newer/omp", f'#!/bin/sh\n[ "$1" = --version ] && exec echo 99.0.0\nexec {real} "$@"\n')
    box.env["PATH"] = f"{box.home}/newer:{box.env['PATH']}"
    box.user(on("SessionStart", 'touch "$HOME/ran"'))
    assert faults(box) == {("harness", "error")}
    assert box.cli("doctor", "--live").stdout.count("a guard blocked") >= 4
    assert faults(box) == set() and not box.has("~/ran")


@pytest.mark.real
def test_live_fails_where_the_bridge_does_not_load(omp, box):
    real = box.sh("sh", "-c", "command -v omp").stdout.strip()
    box.write("~/deaf/omp", f'#!/bin/sh\nexec {real} "$@" --no-extensions\n')
    assert (
        box.cli("doctor", "--live", env={"PATH": f"{box.home}/deaf:{box.env['PATH']}"}, code=1).stdout.count(
            "did not work"
        )
        == 5
    )


@pytest.mark.real
@pytest.mark.parametrize("name", ["omp183", "opencode2"])
def test_live_tries_every_installed_harness(box, name):
    others = ["pi", "codex", "gemini"] if name == "omp183" else []
    for each in (name, *others):
        DRIVERS[each](box)
    checks = [check for check in box.json("doctor", "--live", "--json")["checks"] if check["id"].startswith("live")]
    assert [check for check in checks if check["status"] != "ok"] == []
    assert len(checks) == (19 if others else 4)


def test_one_cause_in_many_hooks_is_one_line(installed):
    installed.user(*(on(event, f"no-such-program {event}") for event in ("Stop", "PreToolUse", "SessionEnd")))
    (line,) = [line for line in installed.cli("doctor", code=1).stdout.splitlines() if line.startswith("error")]
    assert "and 2 more places" in line


@pytest.mark.parametrize(
    "text", ["command -v nope >/dev/null && nope", "f() { cat; }; f", "echo '[[ a ]]'", "cd /; exit"]
)
def test_a_command_that_works_is_no_fault(installed, text):
    installed.user(on("Stop", text))
    assert faults(installed) == set()


def test_the_advice_for_an_unsupported_hook_leaves_it_on_where_it_works(box):
    def warnings():
        return [each for each in box.json("doctor", "--json")["checks"] if each["id"] == "unsupported"]

    box.cli("install", "--harness=omp", "--harness=gemini")
    box.user(on("PreCompact", "true"))
    (warning,) = warnings()
    box.cli(*warning["fix"].partition(": ompbridge ")[2].split())
    assert warnings() == []
    assert [hook["state"] for hook in box.json("list", "--json", "--harness=omp")["hooks"]] == ["active"]
