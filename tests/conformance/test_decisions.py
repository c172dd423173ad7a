"""What a PreToolUse hook's exit code and output do to the call."""

import json

from rig.box import LOG, command, decides, on, prints, refusing, specific
from rig.scenarios import (
    ANY_REWRITE,
    APPROVAL_PROMPT,
    CONTEXT_AFTER_A_CALL,
    ENDING_THE_TURN,
    PERMISSION_REWRITE,
    REWRITE,
    attempt,
    cases,
    on_first,
    scenario,
)

DENY = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}


@scenario(core=True)
@cases(
    exit_2=("echo WHY >&2; exit 2", "]: WHY"),
    json_deny=(decides("deny", "WHY"), "PreToolUse:Bash hook error: WHY"),
    legacy_block=(prints({"decision": "block", "reason": "WHY"}), "hook error: WHY"),
    ask_without_a_ui=(decides("ask", "WHY"), "WHY"),
)
def test_blocks(h, box, case):
    box.user(on("PreToolUse", on_first(case[0])))
    ran, run = attempt(h)
    assert not ran and run.saw(case[1]), run


@scenario()
@cases(
    silent_exit_2=("exit 2", "No stderr output"),
    deny_without_a_reason=(prints(DENY), "Blocked by hook"),
    exit_2_beats_allow=(f"{decides('allow')}; echo WHY >&2; exit 2", "]: WHY"),
    json_counts_on_exit_1=(f"{decides('deny', 'WHY')}; exit 1", "hook error: WHY"),
    deny_beside_unknown_keys=(prints({**DENY, "suppressOutput": True, "extra": 1}), "Blocked by hook"),
    deny_after_a_bom=(f"printf '\\357\\273\\277'; {decides('deny', 'WHY')}", "hook error: WHY"),
    missing_python_script=("python3 missing.py; exit $?", "open file"),
    character_split_over_two_writes=("printf 'caf\\303' >&2; sleep 0.2; printf '\\251' >&2; exit 2", "café"),
)
def test_also_blocks(h, box, case):
    box.user(on("PreToolUse", on_first(case[0])))
    ran, run = attempt(h)
    assert not ran and run.saw(case[1]), run


@scenario()
@cases(
    exit_1="echo WHY >&2; exit 1",
    log_line_before_the_json=f"echo checking; {decides('deny', 'WHY')}",
    null_reason=prints({"decision": "block", "reason": None}),
    upper_case_decision=decides("DENY", "WHY"),
    decision_at_the_top=prints({"permissionDecision": "deny"}),
    no_event_name=prints({"hookSpecificOutput": {"permissionDecision": "deny"}}),
    allow=decides("allow", "WHY"),
)
def test_does_not_block(h, box, case):
    box.user(on("PreToolUse", on_first(f"touch hooked; {case}")))
    ran, run = attempt(h)
    assert ran and box.has("hooked") and not run.saw("WHY"), run


@scenario()
@cases(exit_1=("exit 1", "failed; blocking"), timeout=("sleep 9", "timed out; blocking"))
def test_on_failure_block(h, box, case):
    box.user(on("PreToolUse", command(on_first(case[0]), onFailure="block", timeout=1.5)))
    ran, run = attempt(h)
    assert not ran and run.saw(case[1]), run


@scenario(core=True)
def test_deny_beats_allow_and_every_hook_is_awaited(h, box):
    box.user(on("PreToolUse", on_first(decides("deny")), f"sleep 0.3; touch late; {decides('allow')}"))
    assert not attempt(h)[0] and box.has("late")


@scenario(REWRITE, core=True)
def test_a_rewrite_runs_although_another_hook_answers_later(h, box):
    rewrite = specific("PreToolUse", updatedInput={"command": "touch rewritten"})
    box.user(on("PreToolUse", on_first(rewrite), "sleep 0.3; echo {}"), on("PostToolUse", LOG))
    assert not attempt(h)[0] and box.has("rewritten")
    assert box.events()[0]["tool_input"]["command"] == "touch rewritten"


@scenario(differs="Of several rewrites the last configured wins, not the last to finish.")
def test_of_two_rewrites(h, box):
    slow, quick = (specific("PreToolUse", updatedInput={"command": f"touch {name}"}) for name in ("slow", "quick"))
    box.user(on("PreToolUse", f"sleep 0.5; {slow}", quick))
    h.run(h.bash("touch first"))
    assert [name for name in ("first", "slow", "quick") if box.has(name)] == ["quick" if h.bridge else "slow"]


@scenario()
def test_a_rewrite_without_its_required_field_runs_nothing(h, box):
    box.user(on("PreToolUse", on_first(specific("PreToolUse", updatedInput={"description": "x"}))))
    assert not attempt(h)[0]


@scenario(ANY_REWRITE)
def test_a_write_is_redirected(h, box):
    redirected = {"file_path": str(box.path("other.txt")), "content": "changed\n"}
    box.user(on("PreToolUse", specific("PreToolUse", updatedInput=redirected), matcher="Write"))
    h.run(h.write("a.txt", "x\n"))
    assert box.read("other.txt") == "changed\n" and not box.has("a.txt")


@scenario(CONTEXT_AFTER_A_CALL, core=True)
def test_context_reaches_the_model_after_the_call(h, box):
    box.user(on("PreToolUse", specific("PreToolUse", additionalContext="NOTE")))
    run = h.run(h.bash("touch first"))
    assert box.has("first") and run.saw("PreToolUse:Bash hook additional context: NOTE"), run


@scenario()
def test_context_is_delivered_with_a_denial(h, box):
    box.user(on("PreToolUse", on_first(decides("deny", additionalContext="NOTE"))))
    ran, run = attempt(h)
    assert not ran and run.saw("additional context: NOTE")


@scenario(ENDING_THE_TURN, own_start=True)
def test_continue_false_runs_the_tool_and_ends_the_turn(h, box):
    box.user(on("PreToolUse", prints({"continue": False, "stopReason": "enough"})))
    run = h.run(h.bash("touch first"), h.bash("touch second"))
    assert box.has("first") and not box.has("second") and len(run.requests) == 1, run


@scenario()
def test_a_system_message_is_not_for_the_model(h, box):
    box.user(on("PreToolUse", f"touch hooked; {prints({'systemMessage': 'FOR-USER'})}"))
    run = h.run(h.bash("true"))
    assert box.has("hooked") and not run.saw("FOR-USER")
    assert not h.bridge or "FOR-USER" in run.stderr


@scenario()
def test_a_greeting_in_the_profile_does_not_void_a_multi_line_deny(h, box):
    box.write("~/.profile", "echo welcome\n")
    box.write("~/deny.json", json.dumps(DENY, indent=2))
    box.user(on("PreToolUse", on_first('cat "$HOME/deny.json"')))
    assert not attempt(h)[0]


@scenario()
def test_of_parallel_calls_only_the_refused_one_is_blocked(h, box):
    box.user(on("PreToolUse", refusing("first")), on("PostToolUse", LOG))
    h.run([h.bash("touch first"), h.bash("touch twin")])
    assert box.has("twin") and not box.has("first")
    assert [event["tool_input"]["command"] for event in box.events()] == ["touch twin"]


@scenario(APPROVAL_PROMPT, own_start=True, newest=True)
def test_allow_skips_the_approval_prompt(h, box):
    box.user(on("PreToolUse", on_first(decides("allow"))))
    run = h.run([h.bash("touch first"), h.bash("touch twin")], flags=h.asking)
    assert box.has("first") and not box.has("twin"), run


@scenario(PERMISSION_REWRITE, own_start=True, newest=True)
def test_permission_request_allows_rewrites_and_denies(h, box):
    allow = specific("PermissionRequest", decision={"behavior": "allow", "updatedInput": {"command": "touch new"}})
    deny = specific("PermissionRequest", decision={"behavior": "deny", "message": "WHY"})
    box.write("a.txt", "a\n")
    box.user(on("PermissionRequest", LOG, f"if grep -q first; then {allow}; else {deny}; fi"))
    run = h.run(h.read("a.txt"), h.bash("touch first"), h.bash("touch twin"), flags=h.asking)
    assert box.has("new") and not box.has("first") and not box.has("twin") and run.saw("WHY"), run
    assert [event["tool_name"] for event in box.events()] == ["Bash", "Bash"]
