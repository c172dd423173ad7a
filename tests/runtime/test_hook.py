"""`ompbridge hook`, through the entries that `install` writes."""

import json

import pytest

from rig.box import on

FILES = {"codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
GATES = [("codex", "PreToolUse"), ("codex", "UserPromptSubmit"), ("gemini", "BeforeTool"), ("gemini", "BeforeAgent")]


def call(box, harness, event, stdin):
    box.cli("install", "--scope", "project", "--harness", harness)
    (entry,) = json.loads(box.read(FILES[harness]))["hooks"][event][0]["hooks"]
    return lambda **options: box.sh("sh", "-c", entry["command"], stdin=stdin, **options)


@pytest.mark.parametrize(("harness", "event"), GATES)
def test_its_own_error_is_a_denial_a_broken_install_blocks_and_a_removed_one_does_not(box, harness, event):
    run = call(box, harness, event, "not json")
    reply = json.loads(run().stdout)
    assert reply.get("decision") in ("block", "deny") or reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    (box.root / "bin/ompbridge").unlink()
    assert (run().returncode, run().stdout) == (0, "")
    box.write("../bin/ompbridge", "#!/gone/python\n")
    assert run().returncode == 2 and "cannot start" in run().stderr


def test_its_deadline_is_a_denial(box):
    box.user(on("PreToolUse", "sleep 60"))
    script = (
        "from ompbridge.runtime import hook; hook.DEADLINE_SECONDS = 1; hook.hook('gemini', 'BeforeTool', 'user', '.')"
    )
    payload = {"session_id": "s", "tool_name": "run_shell_command", "tool_input": {"command": "x"}}
    done = box.sh((box.root / "bin/ompbridge").resolve().parent / "python", "-c", script, stdin=json.dumps(payload))
    assert json.loads(done.stdout)["decision"] == "deny"
