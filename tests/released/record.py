"""Records what the installed release writes. At a release, from `tests`: python -m released.record"""

import json
import shutil
from pathlib import Path

from typer.main import get_command

from ompbridge import __version__
from ompbridge.cli.app import build
from released import sources
from released.snapshot import (
    BRIDGES,
    HARNESSES,
    HERE,
    INSTALLATION,
    JSON_COMMANDS,
    PLUGIN_JSON_COMMANDS,
    ROOT,
    key_paths,
    plugin_states,
    stored_name,
)
from rig.box import OMPBRIDGE, Box, command, on, refusing, settings
from rig.hub import Hub, skill
from rig.sessions import Worker

OUTPUT = HERE / __version__
# Caches, what is internal, and what Claude Code keeps for itself.
_NOT_STORED = {".git", ".gitconfig", "sessions", "catalogues", "views", "backups", "runs", ".claude.json", ".cache"}


def new_box():
    shutil.rmtree(ROOT, ignore_errors=True)
    return Box(ROOT)


def store(box, tree):
    installation = box.json("locate") | {"launcher": str(OMPBRIDGE)}
    for path in [*box.home.rglob("*"), *box.proj.rglob("*")]:
        if not path.is_file() or _NOT_STORED & set(path.parts) or path.name.endswith(".checked"):
            continue
        text = path.read_text()
        for key, neutral in INSTALLATION.items():
            text = text.replace(installation[key], neutral)
        stored = OUTPUT / tree / stored_name(str(path.relative_to(box.root)))
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_text(text)


def store_json(name, value):
    (OUTPUT / name).write_text(json.dumps(value, indent=1) + "\n")


def frontmatter(name, *groups):
    return f"---\nname: {name}\ndescription: d\nhooks: {json.dumps(settings(*groups)['hooks'])}\n---\n"


def configure_user(box):
    box.plugin(on("PreToolUse", refusing("plugin"), matcher="Bash"))
    box.user(
        on("PreToolUse", refusing("everywhere"), refusing("only-pi"), matcher="Bash"),
        on("PreToolUse", command("true", **{"if": "Write(*.md)"}), matcher="Edit|Write"),
        on("Stop", 'sh "$CLAUDE_PROJECT_DIR/check.sh"'),
        enabledPlugins={"p@market": True},
    )


def configure_project(box):
    """One item of each kind that an approval covers."""
    box.write("check.sh", "true\n")
    box.write(".claude/guard.sh", '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\n')
    box.write(".claude/lib.sh", refusing("first") + "\n")
    box.write(".claude/format.js", 'require("./style.js");\n')
    box.write(".claude/style.js", "// nothing to do\n")
    box.project(
        on("PreToolUse", '"$CLAUDE_PROJECT_DIR"/.claude/guard.sh', matcher="Bash"),
        on("PostToolUse", command("node", args=[".claude/format.js"], timeout=5), matcher="Edit"),
        on("Notification", {"type": "http", "url": "http://127.0.0.1:1/hook", "headers": {"X-A": "b"}}),
        env={"MODE": "strict"},
        enabledPlugins={"local@skills-dir": True},
        allowedHttpHookUrls=["http://127.0.0.1:*"],
        permissions={"allow": ["Bash(ls)"]},
    )
    box.write(".claude/settings.local.json", settings(on("SessionStart", "echo local")))
    box.write(".claude/skills/care/SKILL.md", frontmatter("care", on("PreToolUse", "true", matcher="Read")))
    box.write(".claude/agents/careful.md", frontmatter("careful", on("Stop", "true")))
    box.write(".claude/skills/local/.claude-plugin/plugin.json", {"name": "local"})
    box.write(".claude/skills/local/hooks/hooks.json", settings(on("Stop", "echo local")))
    box.write("vendor/q/hooks/hooks.json", settings(on("Stop", "echo q")))
    box.write(".omp/plugins/installed_plugins.json", {"version": 2, "plugins": {"q@m": [{"installPath": "vendor/q"}]}})
    box.write(".mcp.json", {"mcpServers": {"docs": {"command": "sh", "args": ["check.sh"]}}})
    box.write(".pi/extensions/own.ts", "export default () => {};\n")


def converse(box):
    call = {"type": "toolCall", "id": "w", "name": "write", "arguments": {"path": "a.txt", "content": "x"}}
    usage = {"input": 100, "output": 10, "cacheRead": 5, "cost": {"total": 0.5}}
    messages = [
        {"role": "assistant", "content": [call], "timestamp": 2, "responseId": "r", "model": "m", "usage": usage},
        {"role": "toolResult", "toolCallId": "w", "content": "", "timestamp": 3},
    ]
    with Worker(box) as worker:
        worker.request("start", source="startup")
        assert worker.blocks("first") and not worker.blocks("twin")
        worker.request("messages", recent=messages)
        worker.request("compacted", trigger="auto")
        worker.request("end", reason="other")


def hook_states(box, harness):
    hooks = box.json("list", "--json", "--harness", harness)["hooks"]
    return {hook["id"]: f"{hook['source']} {hook['event']} {hook['state']}" for hook in hooks}


def record_state():
    box = new_box()
    configure_user(box)
    configure_project(box)
    box.cli("trust", "--yes")
    everywhere, only_pi = box.json("list", "--json")["hooks"][:2]
    box.write("~/.config/ompbridge/config.toml", "version = 1\n# Kept for a year.\nretention_days = 365\n")
    box.cli("disable", everywhere["id"])
    box.cli("disable", only_pi["id"], "--harness", "pi")
    box.cli("disable", "p")
    box.cli("enable", "p", "--harness", "pi")
    converse(box)
    store(box, "state")
    store_json("hooks.json", {harness: hook_states(box, harness) for harness in ("omp", "pi")})
    store_json("stats.json", box.json("stats", "--json"))
    store_json("keys.json", {name: sorted(key_paths(box.json(*argv))) for name, argv in JSON_COMMANDS.items()})


def configure_personal(box):
    """What ompbridge carries without having added it."""
    root = box.plugin(on("Stop", "true"), name="theirs@market", enabled=None)
    box.write(f"{root}/commands/now.md", skill("now", "!`date`"))
    enabled = json.loads(box.read("~/.claude/settings.json"))["enabledPlugins"]
    box.merge("~/.claude/settings.json", {"enabledPlugins": enabled | {"theirs@market": True}})
    box.merge("~/.claude/settings.json", {"permissions": {"deny": ["Bash(rm -rf *)"]}})
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine"))
    box.write(".claude/skills/ours/SKILL.md", skill("ours"))


def record_plugins():
    box = new_box()
    box.use("claude")
    sources.publish(Hub(box))
    everywhere = [f"--harness={name}" for name in ("all", *HARNESSES)]
    options = ["--option", "region=north", "--option", f"token={sources.OPTION_SECRET}"]
    box.cli("add", "acme/kit", "--yes", *options, *everywhere)
    box.cli("marketplace", "add", "acme/shop")
    box.cli("add", "outer", "--yes", *everywhere)
    box.cli("add", "team", "private", "--scope", "project", "--yes", *everywhere)
    configure_personal(box)
    box.cli("trust", "--yes")
    box.cli("sync", "--personal", "--yes", *everywhere)
    box.write("~/.claude/plugins/data/kit-ompbridge/kept.txt", "kept by kit\n")
    with Worker(box) as worker:
        worker.request("start", source="startup")
        assert worker.blocks("touch kit-word") and worker.blocks("rm -rf a; mysql -pHunter2x")
        worker.request("end", reason="other")
    store(box, "plugins")
    store_json("plugins.json", {harness: plugin_states(box, harness) for harness in HARNESSES})
    keys = {name: sorted(key_paths(box.json(*argv))) for name, argv in PLUGIN_JSON_COMMANDS.items()}
    store_json("plugin_keys.json", keys)


def record_bridges():
    for harness, scope in BRIDGES:
        box = new_box()
        box.cli("install", "--harness", harness, "--scope", scope)
        store(box, f"bridges/{harness}-{scope}")


def record_options():
    options = {}
    for name, each in get_command(build()).commands.items():
        options[name] = [flag for parameter in each.params for flag in parameter.opts if flag.startswith("-")]
    store_json("options.json", options)


if __name__ == "__main__":
    Path(OUTPUT).mkdir()  # what a release wrote is never recorded again
    record_state()
    record_plugins()
    record_bridges()
    record_options()
    shutil.rmtree(ROOT)
