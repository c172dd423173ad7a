"""No secret reaches the journal, the held calls or the screen."""

import pytest

from ompbridge.local.secrets import masked
from rig.box import on, settings
from rig.hub import snapshot, write_files
from rig.sessions import Worker

WITH_SECRETS = [
    "mysql -pHunter2x",
    "curl -u ann:Hunter2x https://example.com",
    "docker login --password Hunter2x",
    "docker login -p Hunter2x",
    "DB_PASS=Hunter2x psql",
    "curl -H 'Authorization: Bearer Hunter2x' x",
    "git clone https://ann:Hunter2x@example.com/a",
    "deploy --api-key='Hunter2x'",
]
SENSITIVE = {"token": {"type": "string", "title": "t", "description": "d", "sensitive": True}}


@pytest.mark.parametrize("command", WITH_SECRETS)
def test_a_value_that_its_place_marks_is_masked(command):
    assert "Hunter2x" not in masked(command)
    assert "Hunter2x" not in masked(f"Blocked: {command}")


@pytest.mark.parametrize("command", ["mkdir -p src/a", "git push -u origin main", "ssh -p 22 a", 'TOKEN="$MINE" make'])
def test_an_ordinary_command_stays_readable(command):
    assert masked(command) == command


def test_a_held_call_and_a_reason_that_quotes_it(box):
    box.user(on("PreToolUse", """echo "Blocked: $(grep -o '"command":"[^"]*')" >&2; exit 2"""))
    with Worker(box) as worker:
        assert all(map(worker.blocks, WITH_SECRETS))
    shown = box.cli("log").stdout
    assert "mysql -p***" in shown
    stored = snapshot(box.path("~/.local/state/ompbridge"), but=["/projects/"])
    assert "Hunter2x" not in shown + str(stored)


def test_the_value_of_a_sensitive_option(box):
    files = {
        ".claude-plugin/plugin.json": {"name": "kit", "userConfig": SENSITIVE},
        "hooks/hooks.json": settings(on("PreToolUse", 'echo "cannot use $CLAUDE_PLUGIN_OPTION_TOKEN" >&2; exit 1')),
        ".mcp.json": {"db": {"command": "server-${user_config.token}"}},
    }
    shown = [
        box.cli("add", write_files(box.root / "kit", files), "--yes", "--option=token=opensesame", "--harness=omp")
    ]
    with Worker(box) as worker:
        worker.call(command="ls")
    shown += [box.cli(*command, code=None) for command in (["list"], ["doctor"], ["log"], ["test", "PreToolUse"])]
    assert "cannot use ***" in shown[3].stdout
    assert "opensesame" not in "".join(done.stdout + done.stderr for done in shown) + worker.notices
    assert "opensesame" not in str(snapshot(box.path("~/.local/state/ompbridge/journal")))
