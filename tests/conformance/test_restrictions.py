"""Settings and frontmatter that take something away, in a set-up whose files are saved in a Windows code page."""

import json

from rig.box import on, refusing, settings
from rig.hub import skill, write_files
from rig.parts import read_file, times_offered, type_command
from rig.scenarios import HOME_ACCESS, READ_TOOL, cases, scenario


def cp1252(value):
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode("cp1252")


def marking(name):
    return {"command": "sh", "args": ["-c", f'touch "$HOME/started-{name}"']}


def restricted(h, box):
    own = {
        "off": {},
        "typed": {},
        "kept": {"description": "About kept, it’s here"},
        "one": {"disable-model-invocation": "1"},
        "word": {"disable-model-invocation": "Yes"},
        "rusty": {"paths": '["*.rs"]'},
    }
    for name, fields in own.items():
        box.write(f"~/.claude/skills/{name}/SKILL.md", cp1252(skill(name, name=name, **fields)))
    listed = {name: marking(name) for name in ("denied", "disabled", "unlisted", "allowed")}
    box.write(
        "~/.claude.json", {"mcpServers": listed, "projects": {str(box.proj): {"disabledMcpServers": ["disabled"]}}}
    )
    body = "---\ndisallowed-tools: Write, Edit\nallowed-tools: Bash\n---\n[${CLAUDE_EFFORT}] !`touch inline`"
    files = {
        ".claude-plugin/plugin.json": cp1252({"name": "kit", "author": {"name": "Jürgen"}}),
        "commands/go.md": body,
        ".mcp.json": {"own": marking("own")},
    }
    guard = {"type": "command", "command": refusing("guarded"), "statusMessage": "Prüfe"}
    values = settings(
        on("PreToolUse", guard, matcher="Bash"),
        permissions={"deny": ["Bash(touch ruled)"]},
        skillOverrides={"off": "off", "typed": "user-invocable-only"},
        disableSkillShellExecution=True,
        deniedMcpServers=[{"serverName": "denied"}],
        allowedMcpServers=[{"serverName": name} for name in ("denied", "disabled", "allowed")],
    )
    box.write("~/.claude/settings.json", cp1252(values))
    box.cli("add", write_files(box.root / "kit", files), "--yes")
    box.cli("sync", "--personal", "--yes")
    box.write("main.rs", "fn main() {}\n")
    waits = h.bash('for n in $(seq 100); do [ -e "$HOME/started-allowed" ] && break; sleep 0.1; done')
    steps = [h.write("by-write", "x"), h.bash("touch guarded"), h.bash("touch ruled"), h.bash("touch twin"), waits]
    return type_command(h, "kit:go", "", *steps, read_file(h, "main.rs"))


@scenario(within=restricted)
def test_a_file_in_a_windows_code_page_keeps_its_hooks_rules_and_skills(h, box, run):
    assert [name for name in ("guarded", "ruled", "twin") if box.has(name)] == ["twin"], run
    assert times_offered(h, run, "kept", "About kept") == 1
    assert b"Pr\xfcfe" in box.path("~/.claude/settings.json").read_bytes()


@scenario(within=restricted)
@cases(switched_off="off", only_for_the_user="typed", by_a_number="one", by_a_word="word", for_certain_files="rusty")
def test_a_skill_is_not_offered(h, run, case):
    assert times_offered(h, run, case, f"About {case}") == 0


@scenario(within=restricted)
def test_a_skill_for_certain_files_is_offered_once_one_is_read(run):
    assert "About rusty" in run.requests[-1] or "rusty" in run.requests[-1].rpartition("fn main")[2], run


@scenario(within=restricted)
def test_disallowed_tools_of_a_command_are_denied(box, run):
    assert not box.has("by-write"), run


@scenario(within=restricted)
def test_inline_commands_are_switched_off_and_the_effort_is_filled_in(box, run):
    assert not box.has("inline")
    assert run.saw("[high] [shell command execution disabled by policy]"), run


@scenario(within=restricted)
def test_only_the_servers_that_the_lists_permit_are_started(box, run):
    assert [path.name for path in box.home.glob("started-*")] == ["started-allowed"], run


@scenario(READ_TOOL, HOME_ACCESS, newest=True)
def test_reads_outside_the_working_folders_are_blocked(h, box):
    for name in ("~/outside/a.txt", "~/added/a.txt", "a.txt"):
        box.write(name, f"TEXT-OF-{box.path(name).parent.name}")
    limits = {"blockReadsOutsideWorkingDirectories": True, "additionalDirectories": [str(box.path("~/added"))]}
    box.user(permissions=limits)
    box.project(permissions={"blockReadsOutsideWorkingDirectories": False})
    run = h.run(*(h.read(str(box.path(name))) for name in ("a.txt", "~/added/a.txt", "~/outside/a.txt")))
    assert run.saw("TEXT-OF-proj")
    assert not run.saw("TEXT-OF-outside")
    assert run.requests[-1].count("blockReadsOutsideWorkingDirectories") == 1, run


@scenario(newest=True)
def test_writes_outside_the_working_folders_are_blocked(h, box):
    box.project(permissions={"blockWritesOutsideWorkingDirectories": True})
    run = h.run(h.write(str(box.path("inside.txt")), "x"), h.write(str(box.path("~/outside.txt")), "x"))
    assert box.has("inside.txt")
    assert not box.has("~/outside.txt")
    assert run.saw("blockWritesOutsideWorkingDirectories") or h.name == "gemini", run  # which refuses that first
