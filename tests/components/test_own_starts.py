"""Components in real harnesses, where each case needs a start of its own."""

import pytest

from rig import parts
from rig.harnesses import DRIVERS
from rig.hub import installed_by_claude, skill, write_files
from rig.parts import (
    Roles,
    add,
    offered,
    python_server,
    report,
    start_agent,
    times_offered,
    type_command,
)

pytestmark = pytest.mark.real
NAMES = ["claude", "omp", "pi", "codex", "opencode", "opencode2", "gemini"]
only_bridged = pytest.mark.parametrize("h", NAMES[1:], indirect=True)


@pytest.fixture(params=NAMES)
def h(request, box):
    return DRIVERS[request.param](box, install=False)


def test_an_inline_command_that_a_rule_denies_stops_the_prompt(h, box):
    box.user(permissions={"deny": ["Bash(touch *)"]})
    add(box, {"commands/go.md": "---\nallowed-tools: Bash\n---\nBODY-TEXT !`touch ran`"})
    run = type_command(h, "kit:go")
    assert not box.has("ran") and not run.saw("BODY-TEXT") and not run.saw("/kit:go"), run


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


def test_omp_does_not_load_a_carried_plugin_by_itself_as_well(omp, box):
    installed_by_claude(box, {"skills/s/SKILL.md": skill("s"), "tools/t.ts": "Bun.write('ran', '')"})
    own = write_files(box.root / "own", {"skills/mine/SKILL.md": skill("mine")})
    omp.configure("", enabledProviders=["claude-plugins"])
    box.cli("sync", "--yes")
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
