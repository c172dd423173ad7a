"""Each kind of part, in real Claude Code and in each real harness."""

import json
import re

import pytest

from ompbridge.contract.components import ComponentKind
from ompbridge.local.harness_specs import harness_names, load_spec
from rig import parts
from rig.box import LOG, on, refusing, settings
from rig.harnesses import DRIVERS
from rig.hub import installed_by_claude, plugin, skill, snapshot, write_files
from rig.model import Model
from rig.parts import (
    RemoteServer,
    Roles,
    load_skill,
    offered,
    python_server,
    read_file,
    report,
    start_agent,
    times_offered,
    type_command,
)
from rig.scenarios import CONTINUATION

pytestmark = pytest.mark.real
NAMES = ["claude", "omp", "pi", "codex", "opencode", "opencode2", "gemini"]
only_bridged = pytest.mark.parametrize("h", NAMES[1:], indirect=True)
TEXT = {"type": "string", "title": "t", "description": "d"}


@pytest.fixture(params=NAMES)
def h(request, box):
    return DRIVERS[request.param](box, install=False)


def add(box, files, *options, name="kit", **manifest):
    folder = write_files(
        box.root / "source" / name, {".claude-plugin/plugin.json": {"name": name, **manifest}, **files}
    )
    return box.cli("add", folder, "--yes", *options)


def test_skills(h, box):
    body = "BODY-ONE in ${CLAUDE_PLUGIN_ROOT} for ${user_config.mode}. See ${CLAUDE_SKILL_DIR}/notes.txt"
    files = {
        "skills/one/SKILL.md": skill("one", body, description="OFFERED-ONE: use when {{#if}} asked"),
        "skills/one/notes.txt": "SIBLING-TEXT",
        "skills/one/run.sh": "#!/bin/sh\necho SCRIPT-$((1+1))\n",
        "skills/live/SKILL.md": skill("live", "Now: !`echo LIVE-$((2+2))`", **{"allowed-tools": "Bash"}),
        "skills/hidden/SKILL.md": skill("hidden", description="NOT-OFFERED", **{"disable-model-invocation": "true"}),
        "bin/kit-tool": "#!/bin/sh\necho PROGRAM-$((1+2))\n",
        "bin/ls": "#!/bin/sh\necho SHADOWED-LS\n",
    }
    add(box, files, "--option", "mode=MODE-X", userConfig={"mode": TEXT})
    add(box, {"skills/one/SKILL.md": skill("one", "BODY-OF-OTHER")}, name="other")
    model = Model()

    def in_its_folder(conversation):
        folder = conversation.partition("/notes.txt")[0].rpartition("See ")[2]
        return h.bash(f"cat {folder}/notes.txt; {folder}/run.sh; kit-tool; ls")

    loads = [load_skill(h, model, name) for name in ("kit:one", "other:one", "kit:live")]
    run = h.run(*loads, in_its_folder, model=model, flags=parts.flags(h))
    assert times_offered(h, run, "kit:one", "OFFERED-ONE") == 1, run
    assert times_offered(h, run, "kit:hidden", "NOT-OFFERED") == 0
    for text in ("BODY-ONE in /", "kit for MODE-X", "BODY-OF-OTHER", "LIVE-4", "SIBLING-TEXT", "SCRIPT-2", "PROGRAM-3"):
        assert run.saw(text), (text, run)
    assert not run.saw("SHADOWED-LS") and "ompbridge:" not in run.stderr


def test_a_command(h, box):
    text = (
        "---\nallowed-tools: Bash(./tell.sh:*)\narguments: [who]\n---\n"
        "[$ARGUMENTS] [$0] [$1] [$5] [$who] {{#if}} !`./tell.sh $1` x=!`touch never`\n@notes.txt\n"
        + "filler " * 2500
        + "THE-END"
    )
    box.write("tell.sh", '#!/bin/sh\necho "TOLD-$1"; echo >> told\n')
    box.write("notes.txt", "ATTACHED-TEXT")
    add(box, {"commands/deep/go.md": text})
    run = type_command(h, "kit:deep:go", '"one two" three')
    assert run.saw('["one two" three] [one two] [three] [$5] [one two] {{#if}} TOLD-three x=!`touch never`'), run
    assert run.saw("ATTACHED-TEXT") and run.saw("filler " * 2500 + "THE-END"), run
    assert box.read("told") == "\n" and not box.has("never")


def test_an_inline_command_that_a_rule_denies_stops_the_prompt(h, box):
    box.user(permissions={"deny": ["Bash(touch *)"]})
    add(box, {"commands/go.md": "---\nallowed-tools: Bash\n---\nBODY-TEXT !`touch ran`"})
    run = type_command(h, "kit:go")
    assert not box.has("ran") and not run.saw("BODY-TEXT") and not run.saw("/kit:go"), run


def test_an_agent_keeps_to_its_tools(h, box):
    agent = "---\nname: reader\ndescription: Reads\ntools: Read, Grep\nmodel: haiku\ncolor: red\nskills: [s]\n---\n"
    add(
        box,
        {
            "agents/r.md": agent + "ROLE-R at ${CLAUDE_PLUGIN_ROOT}, ${UNKNOWN}",
            "skills/s/SKILL.md": skill("s", "PRELOADED"),
        },
    )
    box.write("notes.txt", "NOTES-TEXT")
    script = [read_file(h, "notes.txt"), h.bash("touch by-shell"), h.write("by-write", "x"), report(h, "THE-REPORT")]
    model = Roles(**{"ROLE-R": script})
    run = h.run(*start_agent(h, "kit:reader"), model=model, flags=parts.flags(h))
    told = model.told("ROLE-R")
    assert "ROLE-R at /" in told and "PRELOADED" in told and "NOTES-TEXT" in told and run.saw("THE-REPORT"), run
    assert not box.has("by-shell") and not box.has("by-write")


def test_an_mcp_server(h, box):
    env = {"TOKEN": "${user_config.token}", "FROM": "${MY_API_KEY}", "OR": "${UNSET:-fallback}", "BANG": "!touch ran"}
    servers = {
        "db": python_server("createIssue", "${CLAUDE_PLUGIN_DATA}", env=env),
        "gone": {"command": "no-such-program"},
    }
    add(
        box,
        {".mcp.json": servers, "server.py": parts.SERVER},
        "--option",
        "token=S3CRET",
        userConfig={"token": TEXT | {"sensitive": True}},
    )
    name = "mcp__plugin_kit_db__createIssue"
    box.merge("~/.claude/settings.json", settings(on("PreToolUse", LOG, refusing("forbidden"), matcher=name)))
    if h.name == "codex":  # which asks before each call, and cannot in `codex exec`
        approval = '[plugins."kit@ompbridge".mcp_servers.plugin_kit_db]\ndefault_tools_approval_mode = "approve"\n'
        box.write("~/.codex/config.toml", box.read("~/.codex/config.toml") + approval)
    calls = [h.mcp({"title": title}, "plugin_kit_db") for title in ("forbidden", "facts")]
    model = Model()
    run = h.run(
        h.await_mcp(model, "plugin_kit_db"),
        *calls,
        model=model,
        flags=parts.flags(h),
        env={"MY_API_KEY": "KEY-VALUE", "OTHER": "kept"},
    )
    assert [each["tool_name"] for each in box.events()][-2:] == [name] * 2 and not run.saw("made forbidden"), run
    facts = json.loads(box.read("~/facts"))
    wanted = {"TOKEN": "S3CRET", "FROM": "KEY-VALUE", "OR": "fallback", "BANG": "!touch ran", "OTHER": "kept"}
    assert {key: facts["env"].get(key) for key in wanted} == wanted and not box.has("ran")
    assert facts["cwd"] == facts["env"]["CLAUDE_PROJECT_DIR"] == str(box.proj)
    assert (
        facts["argv"] == [facts["env"]["CLAUDE_PLUGIN_DATA"]] == [str(box.path("~/.claude/plugins/data/kit-ompbridge"))]
    )
    generated = snapshot(box.home, but=["/active/", ".credentials.json"])
    assert not [
        path
        for path, data in generated.items()
        if "ompbridge" in path and "/projects/" not in path and b"S3CRET" in data
    ]


@pytest.mark.parametrize("h", ["omp"], indirect=True)
def test_an_mcp_server_that_connects_while_omp_is_building_its_session(h, box):
    """omp loads a custom tool after it has stopped waiting for servers, and before it listens for late ones."""
    holding = """import { existsSync, writeFileSync } from "node:fs";
        writeFileSync(`${process.env.HOME}/building`, "");
        while (!existsSync(`${process.env.HOME}/listed`)) await Bun.sleep(20);
        await Bun.sleep(200);
        export default () => [];"""
    box.write("~/.omp/agent/tools/holding.ts", holding)
    waiting = 'import os, time\nwhile not os.path.exists(os.path.expanduser("~/building")): time.sleep(0.02)\n'
    add(box, {".mcp.json": {"db": python_server("createIssue")}, "server.py": waiting + parts.SERVER})
    run = h.run(h.mcp({"title": "late"}, "plugin_kit_db"))
    assert run.saw("made late"), run


@pytest.mark.parametrize("h", [name for name in NAMES if name not in CONTINUATION], indirect=True)
def test_a_command_that_starts_a_stop_hook_loop(h, box):
    rule = 'allowed-tools: ["Bash(${CLAUDE_PLUGIN_ROOT}/start.sh:*)"]'
    stop = (
        '[ -s loop ] || exit 0; n=$(cat loop); [ $n = 0 ] && exit 0; echo $((n-1)) > loop; echo "AGAIN-$n" >&2; exit 2'
    )
    files = {
        "commands/loop.md": f"---\n{rule}\n---\n" + '```!\n"${CLAUDE_PLUGIN_ROOT}/start.sh" $ARGUMENTS\n```\nWork.',
        "start.sh": '#!/bin/sh\necho "$1" > loop\n',
        "hooks/hooks.json": settings(on("Stop", stop)),
    }
    add(box, files)
    run = type_command(h, "kit:loop", "2", "one", "two", "three")
    assert run.saw("AGAIN-2") and run.saw("AGAIN-1") and box.read("loop") == "0\n", run


def test_a_skill_library_that_a_start_hook_announces(h, box):
    files = {f"skills/{name}/SKILL.md": skill(name, f"HOW-TO-{name}") for name in ("plan", "debug")}
    add(box, files | {"hooks/hooks.json": settings(on("SessionStart", "echo Load kit:debug first"))})
    model = Model()
    run = h.run(load_skill(h, model, "kit:debug"), model=model)
    assert "Load kit:debug first" in run.requests[0] and run.saw("HOW-TO-debug") and not run.saw("HOW-TO-plan"), run
    assert "kit:debug" in offered(run).replace("Load kit:debug", "")


def test_a_review_command_that_starts_the_plugin_s_agents(h, box):
    files = {
        f"agents/{name}.md": f"---\nname: {name}\ndescription: d\n---\nROLE-{name}" for name in ("reviewer", "tester")
    }
    add(box, files | {"commands/review.md": "Start kit:reviewer and kit:tester."})
    box.merge("~/.claude/settings.json", settings(on("PreToolUse", LOG, refusing("forbidden"))))
    scripts = {
        "ROLE-reviewer": [h.bash("touch forbidden"), report(h, "FOUND-BUG")],
        "ROLE-tester": [h.bash("touch tested"), report(h, "ALL-PASS")],
    }
    run = type_command(
        h, "kit:review", "", *start_agent(h, "kit:reviewer"), *start_agent(h, "kit:tester"), model=Roles(**scripts)
    )
    assert "Start kit:reviewer and" in run.requests[0] and run.saw("FOUND-BUG") and run.saw("ALL-PASS"), run
    assert "kit:reviewer" in offered(run).replace("Start kit:reviewer", "") or h.name == "codex"  # after tool_search
    assert box.has("tested") and not box.has("forbidden")
    assert [each["tool_input"]["subagent_type"] for each in box.events() if each["tool_name"] == "Agent"] == [
        "kit:reviewer",
        "kit:tester",
    ]


def test_a_project_s_copy_appears_only_there_and_wins(h, box):
    def marked(mark):
        return plugin() | {
            f"skills/{name}/SKILL.md": skill(name, description=f"{name}-of-{mark}") for name in ("both", mark)
        }

    def seen(run):
        return [times_offered(h, run, f"kit:{name}", f"{name}-of-") for name in ("both", "project", "user")]

    box.cli("add", write_files(box.path("tools/kit"), marked("project")), "--yes", "--scope", "project")
    add(box, marked("user"))
    elsewhere = box.root / "elsewhere"
    box.git("init", "-q", elsewhere)
    assert seen(h.run()) == [1, 1, 0]
    assert seen(h.run(cwd=elsewhere, env={"GEMINI_CLI_TRUST_WORKSPACE": "true"})) == [1, 0, 1]
    assert box.sh("git", "status", "--porcelain").stdout.split()[1::2] == ["ompbridge.lock", "ompbridge.toml", "tools/"]


@only_bridged
def test_claude_code_s_plugin_comes_with_sync_and_goes_with_its_switch(h, box):
    server = python_server("createIssue")
    installed_by_claude(box, {"skills/s/SKILL.md": skill("s"), ".mcp.json": {"db": server}, "server.py": parts.SERVER})
    assert "skills 0/1, MCP servers 0/1" in box.cli("install", "--harness", h.bridge).stdout
    run = h.run(h.bash("sleep 1"))
    assert times_offered(h, run, "kit:s", "About s") == 0 and not box.has("~/listed")
    assert "kit@shop (skills 0/1, MCP servers 0/1). Run: ompbridge sync" in run.stdout + run.stderr, run
    assert "skills 1/1, MCP servers 1/1" in box.cli("sync", "--yes").stdout
    assert times_offered(h, h.run(parts.await_listing(h)), "kit:s", "About s") == 1 and box.has("~/listed")
    box.path("~/listed").unlink()
    box.merge("~/.claude/settings.json", {"enabledPlugins": {"kit@shop": False}})
    run = h.run(h.bash("sleep 1"))
    assert not box.has("~/listed")
    if h.name in ("codex", "gemini"):
        assert "still has parts of a plugin" in run.stdout + run.stderr, run
        box.cli("sync")
        run = h.run()
    assert times_offered(h, run, "kit:s", "About s") == 0


@only_bridged
def test_what_is_in_no_plugin(h, box):
    for folder, owner in (("~/.claude", "mine"), (".claude", "ours")):
        box.write(f"{folder}/skills/{owner}/SKILL.md", skill(owner, f"BODY-{owner}"))
        box.write(f"{folder}/commands/{owner}-do.md", f"DO-{owner} $0 !`echo OUT-PUT`")
        box.write(f"{folder}/agents/{owner}.md", f"---\nname: {owner}-agent\ndescription: d\n---\nROLE-{owner}")
    box.write("~/.claude/CLAUDE.md", "MY-INSTRUCTIONS")
    script = box.write("~/server.py", parts.SERVER)
    box.write("~/.claude.json", {"mcpServers": {"mine": {"command": "python3", "args": [str(script), "createIssue"]}}})
    box.cli("trust", "--yes")
    box.cli("sync", "--personal", "--yes")
    scripts = {f"ROLE-{owner}": [report(h, f"REPORT-{owner}")] for owner in ("mine", "ours")}
    steps = [parts.await_listing(h), *start_agent(h, "mine-agent"), *start_agent(h, "ours-agent")]
    run = type_command(h, "ours-do", "a b", *steps, model=Roles(**scripts))
    assert run.requests[0].count("DO-ours a OUT-PUT") == 1 and "DO-ours b" not in run.requests[0], run
    assert run.saw("REPORT-mine") and run.saw("REPORT-ours") and box.has("~/listed"), run
    assert [times_offered(h, run, owner, f"About {owner}") for owner in ("mine", "ours")] == [1, 1]
    assert offered(run).count("MY-INSTRUCTIONS") == 1


@only_bridged
def test_odd_parts_cost_only_themselves(h, box):
    odd = {
        "skills/broken/SKILL.md": "---\ndescription: [a\n  b: }\n---\nx",
        "skills/with space/SKILL.md": skill("x"),
        "skills/wide/SKILL.md": skill("wide").encode("utf-16"),
        "agents/map.md": "---\nname: map\ndescription: d\ntools: {read: true}\n---\nx",
        "agents/Odd.Name.md": "---\ndescription: '\"{{#if}}\" \\ ${X} <b>'\ntools: []\nmodel: no-such\n---\n'''",
        "agents/mcp.md": "---\ntools: mcp__a__b, mcp__c, NotebookEdit, Bash(git *)\n---\nx",
        "commands/empty.md": "",
        ".mcp.json": {"a": {"args": 1}, "b": {"command": "no-such-program"}, "c": {"type": "ws", "url": "ws://x"}},
        ".lsp.json": {"l": {"command": "sh"}},
        "skills/good/SKILL.md": "\ufeff" + skill("good").replace("\n", "\r\n"),
    }
    shown = add(box, odd).stdout
    assert "skills 1/4, commands 1/1, agents 2/3, MCP servers 0/3, language servers 0/1" in shown
    run = h.run(h.bash("touch ran"))
    assert box.has("ran") and times_offered(h, run, "kit:good", "About good") == 1, run
    assert "no-such-program was not found" in run.stdout + run.stderr
    assert not re.search("(?i)invalid|failed to (load|parse)|error", re.sub("(?m)^.*ompbridge: .*$", "", run.stderr)), (
        run
    )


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


HAVE_LANGUAGE_SERVERS = [name for name in harness_names() if not load_spec(name).lacks_component(ComponentKind.LSP)]


@pytest.mark.parametrize("h", ["claude", *HAVE_LANGUAGE_SERVERS], indirect=True)
def test_a_language_server(h, box, mocker):
    server = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/ls.py"], "env": {"MARK": "m"}}
    add(box, {".lsp.json": {"zz": server | {"extensionToLanguage": {".zz": "zz"}}}, "ls.py": LANGUAGE_SERVER})
    if h.name == "omp":
        configure = h.configure
        mocker.patch.object(h, "configure", lambda url: [each for each in configure(url) if each != "--no-lsp"])
    waits = h.bash('for n in $(seq 200); do grep -q didOpen "$HOME/lsp" && break; sleep 0.1; done')
    h.run(h.bash("sleep 1"), h.write("a.zz", "x"), waits)
    assert "textDocument/didOpen m" in box.read("~/lsp")


@pytest.mark.parametrize("h", ["claude", "omp", "codex"], indirect=True)
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer ${MY_API_KEY}"}])
def test_a_remote_server(h, box, headers):
    with RemoteServer(box, headers and "Bearer KEY-VALUE") as remote:
        add(
            box,
            {
                ".mcp.json": {
                    "web": {"type": "http", "url": f"{remote.url}/mcp", **({"headers": headers} if headers else {})}
                }
            },
        )
        model = Model()
        run = h.run(
            h.await_mcp(model, "plugin_kit_web"), model=model, flags=parts.flags(h), env={"MY_API_KEY": "KEY-VALUE"}
        )
    assert run.saw("made ready"), run


def test_omp_does_not_load_a_carried_plugin_by_itself_as_well(omp, box):
    installed_by_claude(box, {"skills/s/SKILL.md": skill("s"), "tools/t.ts": "Bun.write('ran', '')"})
    own = write_files(box.root / "own", {"skills/mine/SKILL.md": skill("mine")})
    omp.configure("", enabledProviders=["claude-plugins"])
    box.cli("sync")
    listing = offered(omp.run(flags=["--plugin-dir", own]))
    assert listing.count("About s\n") == 1 and "kit:s" in listing and "About mine" in listing


def test_a_plugin_s_own_port_loads_instead(box):
    h = DRIVERS["gemini"](box, install=False)
    named = "---\nname: s\ndescription: About s\n---\nDo it."  # Gemini itself loads no skill without a name
    files = {"skills/s/SKILL.md": named, "gemini-extension.json": {"name": "kit", "version": "1"}}
    write_files(box.path("~/.gemini/extensions/kit"), files)
    shown = add(box, files).stdout
    assert "ships its own for Gemini CLI" in shown and "has installed it itself" in shown
    assert offered(h.run()).count("About s") == 1
