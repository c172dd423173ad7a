"""Deny and ask rules."""

from rig.box import LOG, decides, on, specific
from rig.scenarios import CLAUDE_SKILLS, READ_TOOL, SEARCH_TOOLS, SUBAGENTS, WEB_TOOLS, attempt, cases, event, scenario

DENIED = "Permission to use Bash with command %s has been denied"  # Codex drops the full stop


def deny(box, *rules, hooks=()):
    box.user(*hooks, permissions={"deny": list(rules)})


@scenario(core=True, newest=True)
@cases(user="~/.claude/settings.json", unapproved_project=".claude/settings.json", local=".claude/settings.local.json")
def test_a_rule_holds_with_no_hook_and_beside_a_bad_one(h, box, case):
    box.write(case, {"permissions": {"allow": ["Bash(touch first)"], "deny": ["Bash(x", "Bash(touch first:*)"]}})
    ran, run = attempt(h)
    assert not ran and run.saw(DENIED % "touch first"), run


@scenario()
def test_rules_judge_the_rewritten_input_and_beat_a_hooks_allow(h, box):
    rewrite = specific("PreToolUse", permissionDecision="allow", updatedInput={"command": "touch other"})
    deny(
        box,
        "Bash(touch other)",
        hooks=[on("PreToolUse", rewrite), on("PostToolUse", LOG), on("PostToolUseFailure", LOG)],
    )
    run = h.run(h.bash("touch first"))
    assert not box.has("first") and not box.has("other") and not box.events() and run.saw(DENIED % "touch other"), run


@scenario(newest=True)
def test_an_ask_that_nobody_answers_is_refused_whatever_a_hook_allows(h, box):
    box.user(on("PreToolUse", decides("allow")), permissions={"ask": ["Bash(touch first)"]}, disableAllHooks=False)
    ran, run = attempt(h)
    assert not ran and run.saw("requested permissions to use Bash"), run


@scenario(event("PermissionRequest"))
@cases(as_it_is=({}, "first"), changed=({"command": "touch other"}, "other"), denied=({"command": "touch no"}, None))
def test_permission_request_answers_an_ask(h, box, case):
    changed = {"updatedInput": case[0]} if case[0] else {}
    answer = specific("PermissionRequest", decision={"behavior": "allow", **changed})
    box.user(on("PermissionRequest", answer), permissions={"ask": ["Bash(touch first)"], "deny": ["Bash(touch no)"]})
    run = h.run(h.bash("touch first"))
    assert [name for name in ("first", "other", "no") if box.has(name)] == [name for name in [case[1]] if name], run


@scenario(READ_TOOL, newest=True)
def test_a_read_rule_covers_reads_and_links_before_any_hook(h, box):
    box.write("sec/k.txt", "HIDDEN")
    box.write("open.txt", "VISIBLE")
    box.path("link.txt").symlink_to("sec/k.txt")
    deny(box, "Read(./sec/**)", hooks=[on("PreToolUse", LOG)])
    run = h.run(*map(h.read, ("sec/k.txt", "link.txt", "open.txt")))
    assert run.saw("VISIBLE") and not run.saw("HIDDEN") and len(box.events()) == 2, run
    assert run.saw("denied by your permission settings") and run.saw(f"Permission to read {box.path('link.txt')}"), run


@scenario()
def test_a_read_rule_covers_commands_and_writes(h, box):
    box.write("sec/k.txt", "HIDDEN")
    deny(box, "Read(sec/**)")
    run = h.run(h.bash("(cd sec && cat k.txt)"), h.write("sec/new.txt", "x\n"), h.write("twin", "x\n"))
    assert box.has("twin") and not box.has("sec/new.txt") and not run.saw("HIDDEN") and run.saw("cannot be written"), (
        run
    )


@scenario(differs="A file operand is denied also where another part of the command cannot be read")
@cases(inside="echo $(cat k.txt)", beside="cat k.txt; echo $(date)")
def test_a_command_that_claude_code_leaves_to_its_prompt_is_denied(h, box, case):
    box.write("k.txt", "HIDDEN")
    deny(box, "Read(k.txt)")
    assert h.run(h.bash(case)).saw(DENIED % case) is (h.name != "claude")


@scenario(SEARCH_TOOLS)
def test_a_search_leaves_out_what_a_read_rule_denies(h, box):
    box.write("sub/deep/hid.txt", "needle HIDDEN\n")
    box.write("sub/deep/open.txt", "needle VISIBLE\n")
    box.write("sec/k.txt", "needle HIDDEN\n")
    deny(box, "Read(hid.txt)", "Read(sec)")
    run = h.run(h.grep("needle"), h.glob("**/*.txt"))
    said = run.requests[-1]
    assert "VISIBLE" in said and said.count("open.txt") == 2, run
    assert not any(word in said for word in ("HIDDEN", "hid.txt", "k.txt")), run


@scenario(newest=True)
def test_an_edit_rule_covers_edits_writes_and_commands_and_a_write_rule_nothing(h, box):
    box.write("a.lock", "one\n")
    deny(box, "Edit(*.lock)", "Write(twin)")
    run = h.run(
        *h.edit_steps("a.lock", "one", "two"),
        h.write("b.lock", "x\n"),
        h.bash("echo x >> a.lock"),
        h.write("twin", "x\n"),
    )
    assert box.read("a.lock") == "one\n" and not box.has("b.lock") and box.has("twin"), run


@scenario()
@cases(server="mcp__My-Tracker", tool="mcp__My-Tracker__create-issue", start="mcp__My-Tracker__create*")
def test_an_mcp_rule(h, box, case):
    h.add_mcp_servers()
    deny(box, case)
    run = h.run(h.mcp({"title": "first"}, "My-Tracker", "create-issue"), h.mcp({"title": "twin"}))
    assert run.saw("made twin") and not run.saw("made first") and run.saw("No such tool available"), run


@scenario()
def test_a_bare_name_takes_the_tool_away(h, box):
    deny(box, "Bash")
    run = h.run(h.bash("touch first"), h.write("twin", "x\n"))
    assert box.has("twin") and not box.has("first") and run.saw("Bash is disabled for this session"), run


@scenario(WEB_TOOLS)
def test_a_domain_rule(h, box):
    deny(box, "WebFetch(domain:*.blocked.test)")
    assert h.run(h.fetch("https://A.blocked.test:8/x")).saw("WebFetch denied access to domain:a.blocked.test.")


@scenario(SUBAGENTS)
def test_an_agent_rule(h, box):
    deny(box, "Task(general-purpose)")
    run = h.run(h.agent("work"))
    assert run.saw("has been denied by permission rule 'Agent(general-purpose)' from userSettings."), run


@scenario(SUBAGENTS)
def test_a_rule_holds_in_a_subagent(h, box):
    deny(box, "Bash(touch first)")
    run = h.run(h.agent("work"), h.bash("touch first"), h.bash("touch twin"), h.report("done"))
    assert box.has("twin") and not box.has("first"), run


@scenario(CLAUDE_SKILLS)
def test_a_skill_rule(h, box):
    box.write("~/.claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: d\n---\nHIDDEN")
    deny(box, "Skill(dep:*)")
    assert h.run(h.skill("deploy")).saw("Skill execution blocked by permission rules")
