"""What real harnesses send to `ompbridge hook`, and what it answers. `python -m rig.recordings` records it anew."""

import json
import sys
import tempfile
import time
from pathlib import Path

from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names
from rig.box import LOG, OMPBRIDGE, Box, decides, on, refusing, specific, wait_for
from rig.more_harnesses import ALL_DRIVERS

FOLDER = Path(__file__).parents[1] / "harnesses/recorded"
NAMES = [name for name in harness_names() if load_spec(name).hooks_file and name in ALL_DRIVERS]
ROOT = "/ROOT"  # stands for the box
_AWAITING_THE_END = ("codex", "gemini", "copilot", "droid")
_TEE = f"""#!/bin/sh
payload=$(cat)
case $payload in *unguarded*) exit 1;; esac
n=100; until mkdir "$HOME/recorded/$n" 2>/dev/null; do n=$((n + 1)); done; row="$HOME/recorded/$n"
printf %s "$3" > "$row/event"
printf %s "$payload" | tee "$row/payload" | {OMPBRIDGE} "$@" > "$row/reply"
code=$?; echo $code > "$row/code"; cat "$row/reply"; exit $code
"""


def configure(box):
    rewrite = f"if grep -q old; then {decides('allow', updatedInput={'command': 'touch new'})}; fi"
    box.user(
        *(on(event, LOG) for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")),
        on("PreToolUse", refusing("first"), rewrite, matcher="Bash"),
        on("UserPromptSubmit", specific("UserPromptSubmit", additionalContext="NOTE")),
        permissions={"deny": ["Edit(secret)"]},
    )


def seen_by_hooks(box):
    """In no order, since some harnesses do not wait for every hook."""
    seen = [[each["hook_event_name"], each.get("tool_name"), each.get("tool_input")] for each in box.events()]
    return sorted(seen, key=str)


def scope_of(name):
    return "project" if load_spec(name).project.file else "user"


def parsed(reply):
    return json.loads(reply) if reply.startswith("{") else reply


def record(name, box):
    """For the last command, ompbridge fails as a broken install would."""
    h = ALL_DRIVERS[name](box, install=False)
    box.cli("install", "--harness", name, "--scope", scope_of(name))
    configure(box)
    box.path("~/recorded").mkdir()
    (box.root / "bin/ompbridge").unlink()
    box.write("../bin/ompbridge", _TEE)
    if scope_of(name) == "user":
        entries = box.path(f"~/{load_spec(name).user.name}/{load_spec(name).user.file}")
        entries.write_text(entries.read_text().replace(str(OMPBRIDGE), str(box.root / "bin/ompbridge")))

    def once_all_have_answered(conversation):
        time.sleep(0.3)  # Kimi does not wait for the hook after a call, nor for its start
        wait_for(lambda: all((row / "code").exists() for row in box.path("~/recorded").iterdir()))
        return h.bash("touch unguarded")

    steps = [h.bash("touch first"), h.bash("touch old"), h.write("secret", "x\n"), h.write("public", "x\n")]
    run = h.run(*steps, once_all_have_answered, flags=h.trusting, timeout=150)
    assert box.has("public") and not box.has("unguarded") and run.requests[5:], run
    wait_for(lambda: box.events("Stop"))  # which Cline does not wait for
    rows = sorted(box.path("~/recorded").iterdir())
    rows = [row for row in rows if name in _AWAITING_THE_END or (row / "event").read_text() != "SessionEnd"]
    wait_for(lambda: all((row / "code").exists() for row in rows))
    exchanges = []
    for row in rows:
        event, payload, reply, code = ((row / part).read_text() for part in ("event", "payload", "reply", "code"))
        exchanges.append({"event": event, "payload": json.loads(payload), "reply": parsed(reply), "code": int(code)})
    text = json.dumps({"exchanges": exchanges, "seen_by_hooks": seen_by_hooks(box)})
    return json.loads(text.replace(str(box.root), ROOT))


def load(name, root=ROOT):
    return json.loads((FOLDER / f"{name}.json").read_text().replace(ROOT, str(root)))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for each in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            (FOLDER / f"{each}.json").write_text(json.dumps(record(each, Box(folder)), indent=1) + "\n")
