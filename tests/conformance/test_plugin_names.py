"""A plugin whose entry and manifest have different names, with servers, in a harness that a wrapper has started."""

import json
import re

from rig import parts
from rig.box import LOG, on, refusing, settings
from rig.hub import catalogue, skill, under, write_files
from rig.model import Model, texts_of
from rig.parts import RemoteServer, offered, python_server
from rig.scenarios import scenario

PREFIX = "plugin_browser-tools"
LONG = "delete_all_console_messages_for_the_selected_page"
GUARDED = [f"mcp__{PREFIX}_web-pages__{LONG}", f"mcp__{PREFIX}_dots__files_remove"]
HELPER = """#!/bin/sh
echo "%s $PWD $CLAUDE_CODE_MCP_SERVER_NAME $CLAUDE_CODE_MCP_SERVER_URL [$MY_API_KEY] [$OTHER]" >> "$HOME/helper"
echo '{"Authorization": "Bearer HELPED"}'
"""
VAULT = '#!/bin/sh\nshift\nDB_LOGIN=FROM-VAULT HOME="$REAL_HOME" "$@"\nexit $?\n'


def call_of(h, model, server, tool):
    """By the name under which the harness has offered it."""
    if h.bridge not in ("pi", "omp", "gemini"):
        return h.mcp({"title": "forbidden"}, f"{PREFIX}_{server}", tool.replace(".", "_"))
    start = re.sub("[-_]", "[-_]", f"{PREFIX}_{server}")
    pattern = rf"mcp_plugin[\w.-]*{tool[-6:]}" if h.name == "gemini" else rf"mcp_+{start}\w*"  # which cuts the middle
    name = re.findall(pattern, "\n".join(texts_of(model.bodies[-1])))[0]
    arguments = {"title": "forbidden"}
    return h.write(f"xd://{name}", json.dumps(arguments)) if h.bridge == "omp" else (name, arguments)


def behind_a_wrapper(h, box):
    box.write("h.sh", HELPER % "THE-PROJECT'S")
    vault = box.write(str(box.root / "bin/vault"), VAULT)
    with RemoteServer(box, "Bearer HELPED") as remote:
        servers = {
            "web-pages": python_server(LONG),
            "dots": python_server("files.remove"),
            "db": python_server("createIssue", env={"LOGIN": "${DB_LOGIN}"}),
            "web": {"type": "http", "url": f"{remote.url}/mcp", "headersHelper": "./h.sh"},
        }
        files = {
            ".claude-plugin/plugin.json": {"name": "browser-tools"},
            ".mcp.json": servers,
            "server.py": parts.SERVER,
            "h.sh": HELPER % "THE-PLUGIN'S",
            "skills/brew/SKILL.md": skill("brew"),
        }
        box.cli("add", write_files(box.root / "shop", catalogue("outer") | under("plugins/outer", files)), "--yes")
        box.merge(
            "~/.claude/settings.json", settings(on("PreToolUse", LOG, refusing("forbidden"), matcher="|".join(GUARDED)))
        )
        if h.name == "codex":  # which asks before each call, and cannot in `codex exec`
            table = '[plugins."browser-tools@ompbridge".mcp_servers.%s]\ndefault_tools_approval_mode = "approve"\n'
            box.write("~/.codex/config.toml", box.read("~/.codex/config.toml") + table % f"{PREFIX}_db")
        command = h.command

        def wrapped(*arguments):
            argv, env = command(*arguments)
            return [vault, "run", *argv], env | {"HOME": str(box.root / "tmp"), "REAL_HOME": str(box.home)}

        h.command = wrapped
        model = Model()
        steps = [
            h.await_mcp(model, f"{PREFIX}_db"),
            h.bash('for n in $(seq 100); do [ -e "$HOME/helper" ] && break; sleep 0.1; done; sleep 1'),
            h.mcp({"title": "facts"}, f"{PREFIX}_db"),
            lambda _: call_of(h, model, "web-pages", LONG),
            lambda _: call_of(h, model, "dots", "files.remove"),
        ]
        flags = ["--allowedTools", f"Bash,mcp__{PREFIX}_db,{','.join(GUARDED)}"] if h.name == "claude" else []
        return h.run(*steps, model=model, flags=flags, env={"MY_API_KEY": "KEY-VALUE", "OTHER": "kept"})


@scenario(within=behind_a_wrapper)
def test_a_guard_sees_claude_code_s_name_for_a_long_or_dotted_tool(box, run):
    assert [each["tool_name"] for each in box.events()] == GUARDED, run
    assert not run.saw("made forbidden")


@scenario(within=behind_a_wrapper)
def test_the_manifest_names_a_skill(run):
    assert "browser-tools:brew" in offered(run)
    assert "outer:brew" not in offered(run)


@scenario(within=behind_a_wrapper)
def test_a_headers_helper_runs_in_its_plugin_and_gets_no_credential(box, run):
    whose, folder, name, url, *variables = box.read("~/helper").splitlines()[0].split()
    assert whose == "THE-PLUGIN'S"
    assert "PROJECT" not in box.read("~/helper")
    assert folder.endswith("/outer")
    assert name == "plugin:browser-tools:web"
    assert re.fullmatch(r"http://127.0.0.1:\d+/mcp", url)
    assert variables == ["[]", "[kept]"]


@scenario(within=behind_a_wrapper)
def test_a_server_gets_what_the_wrapper_has_set(box, run):
    env = json.loads(box.read("~/facts"))["env"]
    assert (env["LOGIN"], env["HOME"]) == ("FROM-VAULT", str(box.home))
