"""Skills, a command and an agent's limits. One run in the project and one elsewhere serve all these scenarios."""

import re
from types import SimpleNamespace

from rig import parts
from rig.box import on, settings
from rig.hub import skill, write_files
from rig.parts import (
    TEXT_OPTION,
    Roles,
    add,
    load_skill,
    offered,
    read_file,
    report,
    start_agent,
    times_offered,
    type_command,
)
from rig.scenarios import BRIDGE, scenario

BODY = "BODY-ONE in ${CLAUDE_PLUGIN_ROOT} for ${user_config.mode}. See ${CLAUDE_SKILL_DIR}/notes.txt"
LONG_END = "filler " * 2500 + "THE-END"
KIT = {
    "skills/one/SKILL.md": skill("one", BODY, description="OFFERED-ONE: use when {{#if}} asked"),
    "skills/one/notes.txt": "SIBLING-TEXT",
    "skills/one/run.sh": "#!/bin/sh\necho SCRIPT-$((1+1))\n",
    "skills/live/SKILL.md": skill("live", "Now: !`echo LIVE-$((2+2))`", **{"allowed-tools": "Bash"}),
    "skills/hidden/SKILL.md": skill("hidden", description="NOT-OFFERED", **{"disable-model-invocation": "true"}),
    "skills/s/SKILL.md": skill("s", "PRELOADED"),
    "bin/kit-tool": "#!/bin/sh\necho PROGRAM-$((1+2))\n",
    "bin/ls": "#!/bin/sh\necho SHADOWED-LS\n",
    "commands/deep/go.md": "---\nallowed-tools: Bash(./tell.sh:*)\narguments: [who]\n---\n"
    "[$ARGUMENTS] [$0] [$1] [$5] [$who] {{#if}} !`./tell.sh $1` x=!`touch never`\n@attached.txt\n" + LONG_END,
    "agents/r.md": "---\nname: reader\ndescription: Reads\ntools: Read, Grep\nmodel: haiku\ncolor: red\nskills: [s]\n"
    "---\nROLE-R at ${CLAUDE_PLUGIN_ROOT}, ${UNKNOWN}",
}
LIBRARY = {
    **{f"skills/{name}/SKILL.md": skill(name, f"HOW-TO-{name}") for name in ("plan", "debug")},
    "x/y.md": skill("y", description="NOT-THE-FILES"),
    "commands/replaced.md": skill("replaced", description="NOT-THE-FOLDERS"),
    "hooks/hooks.json": settings(on("SessionStart", "echo Load library:debug first")),
}
LOOSE = {f"topics/food/{name}/SKILL.md": skill(name, description=f"LOOSE-{name}") for name in ("tea", "milk")}
DECLARED = {
    "inline": {"content": "---\ndescription: OFFERED-INLINE\n---\nx"},
    "filed": {"source": "./x/y.md", "description": "OFFERED-FILED"},
}
ODD = {
    "skills/broken/SKILL.md": "---\ndescription: [a\n  b: }\n---\nx",
    "skills/with space/SKILL.md": skill("x"),
    "skills/wide/SKILL.md": skill("wide").encode("utf-16"),
    "agents/map.md": "---\nname: map\ndescription: d\ntools: {read: true}\n---\nx",
    "agents/Odd.Name.md": "---\ndescription: '\"{{#if}}\" \\ ${X} <b>'\ntools: []\nmodel: no-such\n---\n" + "'" * 3,
    "agents/mcp.md": "---\ntools: mcp__a__b, mcp__c, NotebookEdit, Bash(git *)\n---\nx",
    "commands/empty.md": "",
    ".mcp.json": {"a": {"args": 1}, "b": {"command": "no-such-program"}, "c": {"type": "ws", "url": "ws://x"}},
    ".lsp.json": {"l": {"command": "sh"}},
    "skills/good/SKILL.md": "\ufeff" + skill("good").replace("\n", "\r\n"),
}


def copy_of(mark):
    skills = {f"skills/{name}/SKILL.md": skill(name, description=f"{name}-of-{mark}") for name in ("both", mark)}
    return {".claude-plugin/plugin.json": {"name": "twice"}, **skills}


def in_the_project(h, box):
    box.write("tell.sh", '#!/bin/sh\necho "TOLD-$1"; echo >> "$HOME/told"\n')
    box.write("attached.txt", "ATTACHED-TEXT")
    box.write("notes.txt", "NOTES-TEXT")
    reading = [read_file(h, "notes.txt"), h.bash("touch by-shell"), h.write("by-write", "x"), report(h, "THE-REPORT")]
    model = Roles(**{"ROLE-R": reading})

    def in_its_folder(conversation):
        folder = re.search(r"See (\S+)/notes\.txt", conversation)[1]
        return h.bash(f"cat {folder}/notes.txt; {folder}/run.sh; kit-tool; ls")

    loads = [load_skill(h, model, name) for name in ("kit:one", "other:one", "kit:live", "library:debug")]
    steps = [*loads, in_its_folder, *start_agent(h, "kit:reader")]
    return type_command(h, "kit:deep:go", '"one two" three', *steps, model=model, flags=parts.flags(h))


def with_prompts(h, box):
    add(box, KIT, "--option", "mode=MODE-X", userConfig={"mode": TEXT_OPTION})
    add(box, {"skills/one/SKILL.md": skill("one", "BODY-OF-OTHER")}, name="other")
    add(box, LIBRARY, name="library", commands=DECLARED)
    box.cli("add", write_files(box.path("tools/twice"), copy_of("project")), "--yes", "--scope", "project")
    add(box, copy_of("user"), name="twice")
    box.cli("add", write_files(box.root / "pack", LOOSE), "--only", "tea", "--yes")
    here = in_the_project(h, box)

    odd_shown = add(box, ODD, name="odd").stdout if h.bridge else ""
    folder = box.root / "elsewhere"
    box.git("init", "-q", folder)
    elsewhere = h.run(h.bash("touch ran"), cwd=folder, env={"GEMINI_CLI_TRUST_WORKSPACE": "true"})
    return SimpleNamespace(here=here, elsewhere=elsewhere, odd_shown=odd_shown)


@scenario(within=with_prompts)
def test_skills(h, run):
    assert times_offered(h, run.here, "kit:one", "OFFERED-ONE") == 1, run.here
    assert times_offered(h, run.here, "kit:hidden", "NOT-OFFERED") == 0
    for text in ("BODY-ONE in /", "kit for MODE-X", "BODY-OF-OTHER", "LIVE-4", "SIBLING-TEXT", "SCRIPT-2", "PROGRAM-3"):
        assert run.here.saw(text), (text, run.here)
    assert not run.here.saw("SHADOWED-LS")
    assert "ompbridge:" not in run.here.stderr


@scenario(within=with_prompts)
def test_of_loose_skills_only_the_chosen_is_offered(h, run):
    assert [times_offered(h, run.here, f"pack:{name}", f"LOOSE-{name}") for name in ("tea", "milk")] == [1, 0]


@scenario(within=with_prompts)
def test_stats_know_which_skills_were_used(box, run):
    unused = {each["name"] for each in box.json("stats", "--json")["unused"]}
    assert unused.isdisjoint({"kit:one", "other:one", "kit:live", "library:debug", "kit:deep:go"}), run.here
    assert {"library:plan", "kit:hidden"} <= unused


@scenario(within=with_prompts)
def test_commands_in_the_manifest(h, run):
    assert times_offered(h, run.here, "library:inline", "OFFERED-INLINE") == 1, run.here
    assert times_offered(h, run.here, "library:filed", "OFFERED-FILED") == 1
    assert times_offered(h, run.here, "library:replaced", "NOT-THE-FOLDERS") == 0


@scenario(within=with_prompts)
def test_a_command(box, run):
    assert run.here.saw('["one two" three] [one two] [three] [$5] [one two] {{#if}} TOLD-three x=!`touch never`')
    assert run.here.saw("ATTACHED-TEXT")
    assert run.here.saw(LONG_END)
    assert box.read("~/told") == "\n"
    assert not box.has("never")


@scenario(within=with_prompts)
def test_an_agent_keeps_to_its_tools(box, run):
    told = run.here.model.told("ROLE-R")
    for text in ("ROLE-R at /", "PRELOADED", "NOTES-TEXT"):
        assert text in told, run.here
    assert run.here.saw("THE-REPORT")
    assert not box.has("by-shell")
    assert not box.has("by-write")


@scenario(within=with_prompts)
def test_a_skill_library_that_a_start_hook_announces(run):
    assert "Load library:debug first" in run.here.requests[0]
    assert "library:debug" in offered(run.here).replace("Load library:debug", "")
    assert run.here.saw("HOW-TO-debug")
    assert not run.here.saw("HOW-TO-plan")


@scenario(within=with_prompts)
def test_a_project_s_copy_appears_only_there_and_wins(h, box, run):
    def seen(one_run):
        return [times_offered(h, one_run, f"twice:{name}", f"{name}-of-") for name in ("both", "project", "user")]

    assert seen(run.here) == [1, 1, 0]
    assert seen(run.elsewhere) == [1, 0, 1]
    untracked = box.sh("git", "status", "--porcelain").stdout.split()[1::2]
    assert untracked == ["attached.txt", "notes.txt", "ompbridge.lock", "ompbridge.toml", "tell.sh", "tools/"]


@scenario(BRIDGE, within=with_prompts)
def test_odd_components_cost_only_themselves(h, box, run):
    assert "skills 3/4, commands 1/1, agents 2/3, MCP servers 0/3, language servers 0/1" in run.odd_shown
    assert (box.root / "elsewhere/ran").exists(), run.elsewhere
    assert times_offered(h, run.elsewhere, "odd:good", "About good") == 1
    assert "no-such-program was not found" in run.elsewhere.stdout + run.elsewhere.stderr
    its_own_words = re.sub("(?m)^.*ompbridge: .*$", "", run.elsewhere.stderr)
    assert not re.search("(?i)invalid|failed to (load|parse)|error", its_own_words)


@scenario(BRIDGE, within=with_prompts)
def test_a_harness_leaves_its_generated_files_as_they_are(box):
    assert "has been edited" not in box.cli("doctor", code=None).stdout
