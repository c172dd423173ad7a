"""A command that starts agents and a loop, and each kind of server, under a guard. One run serves all these."""

import json

from ompbridge.contract.components import ComponentKind
from rig import parts
from rig.box import LOG, on, refusing, settings
from rig.hub import snapshot
from rig.parts import TEXT_OPTION, RemoteServer, Roles, add, offered, python_server, report, start_agent, type_command
from rig.scenarios import CONTINUATION, component, scenario

LANGUAGE_SERVER = """
import json, os, sys
while True:
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(length))
    open(os.path.expanduser("~/lsp"), "a").write(f"{message.get('method')} {os.environ['MARK']}\\n")
    if "id" in message:
        reply = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {"capabilities": {"textDocumentSync": 1}}})
        print(f"Content-Length: {len(reply)}\\r\\n\\r\\n{reply}", end="", flush=True)
"""


DB_TOOL = "mcp__plugin_kit_db__createIssue"
DB_ENV = {"TOKEN": "${user_config.token}", "FROM": "${MY_API_KEY}", "OR": "${UNSET:-fallback}", "BANG": "!touch ran"}
STOP = '[ -s loop ] || exit 0; n=$(cat loop); [ $n = 0 ] && exit 0; echo $((n-1)) > loop; echo "AGAIN-$n" >&2; exit 2'
KIT = {
    **{f"agents/{name}.md": f"---\nname: {name}\ndescription: d\n---\nROLE-{name}" for name in ("reviewer", "tester")},
    "commands/review.md": '---\nallowed-tools: ["Bash(${CLAUDE_PLUGIN_ROOT}/start.sh:*)"]\n---\n'
    '```!\n"${CLAUDE_PLUGIN_ROOT}/start.sh" $ARGUMENTS\n```\nStart kit:reviewer and kit:tester.',
    "agents/unwanted.md": "---\nname: unwanted\ndescription: NOT-CHOSEN\n---\nx",
    "start.sh": '#!/bin/sh\necho "$1" > loop\n',
    "hooks/hooks.json": settings(on("Stop", STOP)),
    "server.py": parts.SERVER,
    "ls.py": LANGUAGE_SERVER,
    ".lsp.json": {
        "zz": {
            "command": "python3",
            "args": ["${CLAUDE_PLUGIN_ROOT}/ls.py"],
            "env": {"MARK": "m"},
            "extensionToLanguage": {".zz": "zz"},
        }
    },
}
LANGUAGE_SERVERS = component(ComponentKind.LSP) | {"opencode2": "it starts no language server"}


def add_the_kit(h, box, public, private):
    servers = {
        "db": python_server("createIssue", "${CLAUDE_PLUGIN_DATA}", env=DB_ENV),
        "gone": {"command": "no-such-program"},
        "off": {"command": "sh", "args": ["-c", f"touch {box.home}/off-started"]},
        "web": {"type": "http", "url": f"{public.url}/mcp"},
        "vault": {"type": "http", "url": f"{private.url}/mcp", "headers": {"Authorization": "Bearer ${MY_API_KEY}"}},
    }
    options = {"token": TEXT_OPTION | {"sensitive": True}}
    add(box, KIT | {".mcp.json": servers}, "--option", "token=S3CRET", userConfig=options)
    box.cli("disable", "kit:off")
    box.cli("disable", "kit:unwanted")
    box.cli("add", "--mcp", "alone", "--yes", "--", "sh", "-c", f"touch {box.home}/alone-started")
    box.merge("~/.claude/settings.json", settings(on("PreToolUse", LOG, refusing("forbidden"))))
    if h.name == "codex":  # which asks before each call, and cannot in `codex exec`
        approval = '[plugins."kit@ompbridge".mcp_servers.plugin_kit_db]\ndefault_tools_approval_mode = "approve"\n'
        box.write("~/.codex/config.toml", box.read("~/.codex/config.toml") + approval)
    if h.name == "omp":
        configure = h.configure
        h.configure = lambda url: [each for each in configure(url) if each != "--no-lsp"]


def with_agents_and_servers(h, box):
    model = Roles(
        **{
            "ROLE-reviewer": [h.bash("touch forbidden"), report(h, "FOUND-BUG")],
            "ROLE-tester": [h.bash("touch tested"), report(h, "ALL-PASS")],
        }
    )
    steps = [h.await_mcp(model, f"plugin_kit_{server}", title=f"{server}-ready") for server in ("db", "web", "vault")]
    steps += [h.mcp({"title": title}, "plugin_kit_db") for title in ("forbidden", "facts")]
    steps += [*start_agent(h, "kit:reviewer"), *start_agent(h, "kit:tester")]
    if h.name not in LANGUAGE_SERVERS:
        waiting = 'for n in $(seq 200); do grep -q didOpen "$HOME/lsp" && break; sleep 0.1; done'
        steps += [h.write("a.zz", "x"), h.bash(waiting)]
    with RemoteServer(box) as public, RemoteServer(box, "Bearer KEY-VALUE") as private:
        add_the_kit(h, box, public, private)
        options = {"model": model, "flags": parts.flags(h), "env": {"MY_API_KEY": "KEY-VALUE", "OTHER": "kept"}}
        return type_command(h, "kit:review", "2", *steps, "one", "two", "three", timeout=180, **options)


@scenario(within=with_agents_and_servers)
def test_a_review_command_that_starts_the_plugin_s_agents(h, box, run):
    assert "Start kit:reviewer and" in run.requests[0]
    assert "kit:reviewer" in offered(run).replace("Start kit:reviewer", "") or h.name == "codex"  # after tool_search
    assert run.saw("FOUND-BUG"), run
    assert run.saw("ALL-PASS"), run
    assert box.has("tested")
    assert not box.has("forbidden")
    started = [each["tool_input"]["subagent_type"] for each in box.events() if each["tool_name"] == "Agent"]
    assert started == ["kit:reviewer", "kit:tester"]


@scenario(CONTINUATION, within=with_agents_and_servers)
def test_a_command_that_starts_a_stop_hook_loop(box, run):
    assert run.saw("AGAIN-2"), run
    assert run.saw("AGAIN-1"), run
    assert box.read("loop") == "0\n"


@scenario(within=with_agents_and_servers)
def test_a_guard_sees_the_calls_of_an_mcp_server(box, run):
    titles = [each["tool_input"]["title"] for each in box.events() if each["tool_name"] == DB_TOOL]
    assert titles[-2:] == ["forbidden", "facts"], run
    assert not run.saw("made forbidden")


@scenario(within=with_agents_and_servers)
def test_a_server_added_alone_starts_and_what_is_switched_off_does_not(box, run):
    assert box.has("~/alone-started") and not box.has("~/off-started")
    assert not run.saw("NOT-CHOSEN")
    assert "plugin_kit_db" in [row["key"] for row in box.json("stats", "--json", "--by=server")["by"]["server"]]


@scenario(within=with_agents_and_servers)
def test_what_an_mcp_server_is_started_with(box):
    facts = json.loads(box.read("~/facts"))
    wanted = {"TOKEN": "S3CRET", "FROM": "KEY-VALUE", "OR": "fallback", "BANG": "!touch ran", "OTHER": "kept"}
    assert {key: facts["env"].get(key) for key in wanted} == wanted
    assert not box.has("ran")
    assert facts["cwd"] == facts["env"]["CLAUDE_PROJECT_DIR"] == str(box.proj)
    data = str(box.path("~/.claude/plugins/data/kit-ompbridge"))
    assert facts["argv"] == [facts["env"]["CLAUDE_PLUGIN_DATA"]] == [data]


@scenario(within=with_agents_and_servers)
def test_no_generated_file_has_a_secret_option(box):
    generated = snapshot(box.home, but=["/active/", ".credentials.json", "/projects/"])
    assert [path for path, data in generated.items() if "ompbridge" in path and b"S3CRET" in data] == []


@scenario(within=with_agents_and_servers)
def test_a_remote_server_without_and_with_a_header(run):
    assert run.saw("made web-ready"), run
    assert run.saw("made vault-ready"), run


@scenario(LANGUAGE_SERVERS, within=with_agents_and_servers)
def test_a_language_server(box):
    assert "textDocument/didOpen m" in box.read("~/lsp")
