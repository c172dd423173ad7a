"""What real harnesses send to `ompbridge hook`, and what it answers. `python -m rig.recordings` records it anew."""

import json
import tempfile
from pathlib import Path

from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names
from rig.box import LOG, OMPBRIDGE, Box, decides, on, refusing, specific
from rig.more_harnesses import ALL_DRIVERS

FOLDER = Path(__file__).parents[1] / "harnesses/recorded"
NAMES = [name for name in harness_names() if load_spec(name).hooks_file]
ROOT = "/ROOT"  # stands for the box
_TEE = f"""#!/bin/sh
row="$HOME/recorded/$(ls "$HOME/recorded" | wc -l | xargs printf %03d)"
mkdir "$row"; printf %s "$3" > "$row/event"
tee "$row/payload" | {OMPBRIDGE} "$@" > "$row/reply"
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
    return [[each["hook_event_name"], each.get("tool_name"), each.get("tool_input")] for each in box.events()]


def record(name, box):
    h = ALL_DRIVERS[name](box, install=False)
    box.cli("install", "--harness", name, "--scope", "project")
    configure(box)
    box.path("~/recorded").mkdir()
    (box.root / "bin/ompbridge").unlink()
    box.write("../bin/ompbridge", _TEE)
    h.run(h.bash("touch first"), h.bash("touch old"), h.write("secret", "x\n"), h.write("public", "x\n"))
    exchanges = []
    for row in sorted(box.path("~/recorded").iterdir()):
        event, payload, reply, code = ((row / part).read_text() for part in ("event", "payload", "reply", "code"))
        exchanges.append(
            {"event": event, "payload": json.loads(payload), "reply": json.loads(reply), "code": int(code)}
        )
    text = json.dumps({"exchanges": exchanges, "seen_by_hooks": seen_by_hooks(box)})
    return json.loads(text.replace(str(box.root), ROOT))


def load(name, root=ROOT):
    return json.loads((FOLDER / f"{name}.json").read_text().replace(ROOT, str(root)))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for each in NAMES:
        with tempfile.TemporaryDirectory() as folder:
            (FOLDER / f"{each}.json").write_text(json.dumps(record(each, Box(folder)), indent=1) + "\n")
