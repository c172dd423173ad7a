"""One project with every kind of instruction, and its servers. The model gets the same, each piece once, everywhere."""

import io
import json
import re
import zipfile
from collections import Counter
from types import SimpleNamespace

from rig import parts
from rig.hub import skill
from rig.model import texts_of
from rig.parts import Roles, add, load_skill, offered, read_file, report, start_agent, type_command
from rig.scenarios import scenario

LONG = "M_long_start\n" + "Keep each function short.\n" * 1800 + "M_long_middle\n" + "Name things well.\n" * 1800
FILES = {
    "~/.claude/CLAUDE.md": "M_user @TOOLS.md @missing.md\n<!-- M_comment -->\n`@quoted.md`",
    "~/.claude/TOOLS.md": "M_user_import @CLAUDE.md",
    "~/.claude/quoted.md": "M_quoted",
    "~/.claude/rules/general.md": "M_user_rule",
    "~/.claude/output-styles/terse.md": "---\nname: Terse\n---\nM_style",
    "../CLAUDE.md": "M_parent",
    "CLAUDE.md": "M_project\n\n@AGENTS.md\n\n@docs/long.md",
    "AGENTS.md": "M_agents_md",
    "docs/long.md": LONG + "M_long_end",
    ".claude/CLAUDE.md": "M_dot_claude",
    "CLAUDE.local.md": "M_local",
    ".gitignore": "CLAUDE.local.md\n",
    ".claude/rules/deep/always.md": "---\ndescription: d\n---\nM_rule",
    ".claude/rules/python.md": "---\npaths:\n  - src/**/*.{py,pyi}\n---\nM_python_rule",
    ".claude/rules/rust.md": "---\npaths: '*.rs'\n---\nM_rust_rule",
    ".claude/rules/skipped.md": "M_excluded",
    "src/CLAUDE.md": "M_subfolder",
    "src/a.py": "x",
    "src/b.py": "x",
    "unvisited/CLAUDE.md": "M_unvisited",
}
FOR_EVERY_AGENT = [
    *("user", "user_import", "user_rule", "parent", "project", "agents_md", "dot_claude", "local", "rule"),
    *("long_start", "long_middle", "long_end"),
]
AT_START = [*FOR_EVERY_AGENT, "style"]
AFTER_READING = ["subfolder", "python_rule"]
BAD_YAML = '---\ndescription: Use it. Examples:\n\n<example>\nuser: "a" b\n</example>\n---\nROLE-loose'
JOINED = "OFFERED می\u200cشود"
KIT = {
    "agents/a.md": "---\nname: Code Réviseur\ndescription: d\n---\nROLE-odd",
    "agents/loose.md": BAD_YAML,
    f"agents/{'long-' * 13}name.md": "---\ndescription: d\n---\nx",
    "skills/two words/SKILL.md": skill("x", "BODY-two-words", description=JOINED, updated="2026-02-30"),
    "skills/same/SKILL.md": skill("same", "BODY-of-skill"),
    "commands/same.md": "---\ndescription: d\nmodel: haiku\n---\nBODY-of-command `if !` touch ran `!=` $ARGUMENTS",
    "skills/brew/SKILL.md": skill("brew", "Run scripts/go.sh"),
    "skills/brew/scripts/go.sh": '#!/bin/sh\ncat "$(dirname "$0")/../../../references/d.md"\n',
    "references/d.md": "REACHED-REFERENCE",
    "skills/survey/SKILL.md": skill("survey", "ROLE-fork !`echo FILLED-IN`", context="fork", agent="Explore"),
}


def bundle():
    config = {"command": "python3", "args": ["${__dirname}${/}s.py", "${user_config.tool}"]}
    manifest = {
        "manifest_version": "0.2",
        "name": "packed",
        "version": "1.0.0",
        "description": "d",
        "author": {"name": "a"},
        "server": {"type": "python", "entry_point": "s.py", "mcp_config": config},
        "user_config": {"tool": {**parts.TEXT_OPTION, "default": "createIssue"}},
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("s.py", parts.READ_ONLY_SERVER)
    return data.getvalue()


def marks(body):
    """OpenCode keeps the comments in a file that it reads by itself."""
    text = "\n".join(texts_of(body))
    text = text.replace("M_comment", "") if "Instructions from: " in text else text
    return Counter(mark.removeprefix("M_") for mark in re.findall(r"\bM_\w+", text))


def set_up(h, box):
    for name, text in FILES.items():
        box.write(name, text)
    script = box.write("~/server.py", parts.READ_ONLY_SERVER)
    server = {"command": "python3", "args": ["-I", "-S", str(script), "createIssue"]}
    box.write(".mcp.json", {"mcpServers": {"shared": server}})
    box.write("~/.claude.json", {"projects": {str(box.proj): {"mcpServers": {"local": server}}}})
    box.user(outputStyle="Terse", claudeMdExcludes=["**/skipped.md"])
    add(box, KIT | {"packed.mcpb": bundle()}, mcpServers="./packed.mcpb")
    if h.bridge:
        box.cli("trust", "--yes")
        box.cli("sync", "--personal", "--yes")


class Agents(Roles):
    """Some harnesses show the parent the task with which a fork was started."""

    def step_for(self, body, conversation):
        return (
            self.next_step(conversation) if "BODY-of-command" in conversation else super().step_for(body, conversation)
        )


def with_everything(h, box):
    set_up(h, box)
    model = Agents(
        **{
            "ROLE-odd": [read_file(h, "src/a.py"), report(h, "ODD-REPORT")],
            "ROLE-loose": [report(h, "LOOSE-REPORT")],
            "ROLE-fork": [h.write("by-fork", "x"), report(h, "FORK-REPORT")],
        }
    )

    def run_its_script(conversation):
        return h.bash(re.search(r"Base directory for this skill: (\S+brew)", conversation)[1] + "/scripts/go.sh")

    def start_the_fork(conversation):
        return start_agent(h, re.search("Start the agent `(.+?)`", conversation)[1])[0]

    steps = [read_file(h, "src/a.py"), read_file(h, "src/b.py")]
    steps += [h.await_mcp(model, name, title=f"{name}-ready") for name in ("shared", "local", "plugin_kit_packed")]
    steps += [load_skill(h, model, "kit:two-words"), load_skill(h, model, "kit:brew"), run_its_script]
    odd_name = {"claude": "kit:Code Réviseur", "gemini": "kit-code-reviseur-" + parts.short_digest("kit:Code-Reviseur")}
    steps += [*start_agent(h, odd_name.get(h.name, "kit:Code-Reviseur")), *start_agent(h, "kit:loose")]
    steps += [load_skill(h, model, "kit:survey")]
    if h.bridge:
        steps += [h.write("by-parent", "x"), start_the_fork, *start_agent(h, "")[1:]]
    allowed = ["--allowedTools", f"{parts.ALL_TOOLS},mcp__shared,mcp__local,mcp__plugin_kit_packed"]
    run = type_command(h, "kit:same", "a b", *steps, model=model, flags=[] if h.bridge else allowed, timeout=180)
    main = [body for body in model.bodies if "BODY-of-command" in json.dumps(body) and "M_user" in json.dumps(body)]
    return SimpleNamespace(run=run, first=main[0], last=main[-1], of=model.of, model=model)


@scenario(within=with_everything)
def test_the_first_request_has_each_instruction_once(run):
    assert marks(run.first) == Counter(AT_START), run.run


@scenario(within=with_everything)
def test_reading_a_file_brings_its_folder_s_instructions_and_its_rules_once(run):
    assert marks(run.last) == Counter(AT_START + AFTER_READING), run.run


@scenario(within=with_everything)
def test_a_subagent_gets_them_too_but_not_the_style(run):
    assert marks(run.of["ROLE-odd"][0]) == Counter(FOR_EVERY_AGENT), run.run
    assert marks(run.of["ROLE-odd"][-1]) == Counter(FOR_EVERY_AGENT + AFTER_READING)


@scenario(within=with_everything)
def test_the_project_s_servers_and_a_bundle_answer(run):
    for name in ("shared", "local", "plugin_kit_packed"):
        assert run.run.saw(f"made {name}-ready"), run.run


@scenario(within=with_everything)
def test_odd_names_and_frontmatter_load(h, run):
    for text in ("BODY-two-words", "ODD-REPORT", "LOOSE-REPORT"):
        assert run.run.saw(text), run.run
    assert JOINED in offered(run.run) or h.name == "codex"  # which lists no descriptions


@scenario(within=with_everything)
def test_a_command_wins_over_a_skill_of_its_name_and_a_code_span_stays_text(box, run):
    assert "BODY-of-command `if !` touch ran `!=` a b" in run.run.requests[0]
    assert not run.run.saw("BODY-of-skill")
    assert not box.has("ran")


@scenario(parts.CLAUDE_MODELS, within=with_everything)
def test_a_command_s_model_serves_its_turn(run):
    assert "haiku" in run.first["model"]


@scenario(within=with_everything)
def test_a_skill_reaches_the_rest_of_its_plugin(run):
    assert run.run.saw("REACHED-REFERENCE"), run.run


@scenario(within=with_everything)
def test_a_fork_runs_in_a_subagent_within_its_agent_s_limits(box, run):
    assert "ROLE-fork FILLED-IN" in run.model.told("ROLE-fork"), run.run
    assert run.run.saw("FORK-REPORT")
    assert not any("ROLE-fork" in each and "FORK-REPORT" not in each for each in run.run.requests)
    assert not box.has("by-fork")
    assert not box.has("by-parent")
