"""What a hook sees of the world around a call, and what the model sees of a hook's work."""

import re
from pathlib import Path

from rig.box import masker, on, refusing, specific, wait_for
from rig.scenarios import AGENT_MODEL, CLAUDE_SKILLS, COMMAND_FOLDER, COMMANDS_IN_ORDER, READ_TOOL, cases, scenario

NO_KEY_IN_F = "if grep -qs KEY f && grep -q committed; then echo REA''SON >&2; exit 2; fi"


@scenario(newest=True)
def test_a_guard_sees_what_an_earlier_write_of_the_reply_did(h, box):
    box.user(on("PreToolUse", NO_KEY_IN_F, matcher="Bash"))
    run = h.run([h.write("f", "KEY\n"), h.bash("cp f committed"), h.bash("touch twin")])
    assert box.has("twin") and not box.has("committed") and run.saw("REASON"), run


@scenario(COMMANDS_IN_ORDER)
def test_a_guard_sees_what_an_earlier_command_of_the_reply_did(h, box):
    looking = [h.read(box.write("open.txt", "x").name)]
    box.user(on("PreToolUse", NO_KEY_IN_F, matcher="Bash"))
    run = h.run([*looking, h.bash("sleep 0.3; echo KEY > f"), h.bash("touch committed"), h.bash("touch twin")])
    assert box.has("twin") and not box.has("committed"), run


@scenario()
def test_a_later_call_of_a_reply_is_rewritten_too(h, box):
    rewrite = specific("PreToolUse", permissionDecision="allow", updatedInput={"command": "touch rewritten"})
    box.user(on("PreToolUse", rewrite, matcher="Bash"))
    run = h.run([h.write("f", "x\n"), h.bash("touch original")])
    assert box.has("rewritten") and not box.has("original"), run


@scenario(READ_TOOL, newest=True)
@cases(on_reads="Read|Bash", on_all=None)
def test_an_edit_after_a_masked_read_works_and_shows_no_secret(h, box, case):
    box.write("k.txt", "a=1\nk=TOPSECRET\n")
    box.user(on("PostToolUse", masker(box), matcher=case))
    run = h.run(*h.edit_steps("k.txt", "a=1", "a=2"))
    assert box.read("k.txt") == "a=2\nk=TOPSECRET\n" and run.saw("k=MASKED") and not run.saw("TOPSECRET"), run


def with_a_worktree(box):
    """The project is on `feature`, and `wt` on `main`."""
    box.git("init", "-q")
    box.git("commit", "-q", "--allow-empty", "-m", "start")
    box.git("switch", "-q", "-c", "feature")
    box.git("worktree", "add", "-q", "wt", "main")


@scenario(COMMAND_FOLDER)
def test_a_hook_starts_in_the_folder_of_the_call(h, box):
    with_a_worktree(box)
    box.user(on("PreToolUse", """if grep -q first && [ "$(git branch --show-current)" = main ]; then exit 2; fi"""))
    run = h.run(h.bash("touch first"), *h.bash_in("wt", "touch first"))
    assert box.has("first") and not box.has("wt/first"), run


@scenario(COMMAND_FOLDER, differs="Otherwise the model could choose which `./guard.sh` runs")
def test_a_relative_script_is_the_projects_and_still_sees_the_branch(h, box):
    with_a_worktree(box)
    box.write(
        "guard.sh", """#!/bin/sh\nif grep -q first && [ "$(git branch --show-current)" = main ]; then exit 2; fi"""
    )
    box.write("wt/guard.sh", "#!/bin/sh\ntouch planted")
    box.project(on("PreToolUse", "./guard.sh"))
    h.approve()
    run = h.run(*h.bash_in("wt", "touch first"))
    assert box.has("wt/planted") is box.has("wt/first") is (h.name == "claude"), run


@scenario()
@cases(before="PreToolUse", after="PostToolUse")
def test_a_long_reason_is_cut_in_the_middle(h, box, case):
    box.write("~/reason", "START" + "x" * 150_000 + "MIDDLE" + "y" * 150_000 + "END")
    box.user(on(case, 'cat "$HOME/reason" >&2; exit 2'))
    run = h.run(h.bash("true"))
    said = run.requests[-1]
    assert "START" in said and "MIDDLE" not in said, run
    assert any("MIDDLE" in Path(file).read_text() for file in re.findall(r"output saved to: (\S+?\.txt)", said))


@scenario(CLAUDE_SKILLS, own_start=True)
def test_frontmatter_need_not_be_strict_yaml(h, box):
    hooks = "hooks:\n\tPreToolUse:\n\t\t- matcher: Bash\n\t\t\thooks:\n"
    hooks += "\t\t\t\t- type: command\n\t\t\t\t\tcommand: touch hooked\n"
    box.write(
        "~/.claude/skills/s/SKILL.md", f"---\nname: s\ndescription: d\nwhen_to_use: Use when: x\n{hooks}---\nText"
    )
    if h.bridge:
        box.path("~/.omp/agent").mkdir(parents=True, exist_ok=True)
        box.path("~/.omp/agent/skills").symlink_to(box.path("~/.claude/skills"))
    run = h.run(h.skill("s"), h.bash("true"))
    assert box.has("hooked"), run


@scenario()
def test_a_child_of_a_hook_may_go_on_printing(h, box):
    box.user(on("PreToolUse", "(until [ -e go ]; do sleep 0.05; done; echo hi; echo hi >&2; touch survived) &"))
    h.run(h.bash("touch go; sleep 0.3"))
    assert wait_for(lambda: box.has("survived"), 5)


@scenario()
def test_a_matcher_with_dashes_blocks_an_mcp_call(h, box):
    h.add_mcp_servers()
    box.user(on("PreToolUse", refusing("first"), matcher="mcp__My-Tracker__(create-issue|other)"))
    run = h.run(*(h.mcp({"title": title}, "My-Tracker", "create-issue") for title in ("first", "twin")))
    assert run.saw("made twin") and not run.saw("made first"), run


@scenario(AGENT_MODEL, own_start=True)
def test_a_hook_chooses_the_model_of_a_subagent(h, box):
    answer = '{"hookEventName": "PreToolUse", "updatedInput": {**json.load(sys.stdin)["tool_input"], "model": "haiku"}}'
    box.write("~/model.py", f'import json, sys\nprint(json.dumps({{"hookSpecificOutput": {answer}}}))')
    box.user(on("PreToolUse", 'python3 "$HOME/model.py"', matcher="Agent"))
    run = h.run(h.agent("work"), h.bash("touch worked"), h.report("done"))
    models = [body["model"] for body in run.model.bodies if body.get("tools")]
    assert box.has("worked") and ["haiku" in model for model in models] == [False, True, True, False], (models, run)
