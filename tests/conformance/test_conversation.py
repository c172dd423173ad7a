"""The events around prompts, turns and subagents."""

import json
import re
from pathlib import Path

from rig.box import LOG, command, on, prints, refusing, settings, specific, wait_for
from rig.model import Failure
from rig.scenarios import cases, scenario

LIFE = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
FIRST_STOP = """if grep -q '"stop_hook_active":false'; then %s; fi"""


def names(box):
    return [event["hook_event_name"] for event in box.events()]


@scenario(core=True)
def test_order_and_common_fields(h, box):
    box.user(*(on(event, LOG) for event in LIFE))
    h.run(h.bash("true"), "bye", prompt="hello")
    start, prompt, before, after, stop, end = events = box.events()
    assert names(box) == list(LIFE)
    assert len({(event["session_id"], event["transcript_path"], event["cwd"]) for event in events}) == 1
    assert (start["source"], start["cwd"], prompt["prompt"], end["reason"]) == (
        "startup",
        str(box.proj),
        "hello",
        "other",
    )
    assert before["tool_use_id"] == after["tool_use_id"] and before["permission_mode"] and before["prompt_id"]
    assert (stop["last_assistant_message"], stop["stop_hook_active"], stop["background_tasks"]) == ("bye", False, [])


@scenario(core=True)
@cases(
    session_text=("SessionStart", "echo NOTE", "SessionStart:startup hook success: NOTE"),
    session_json=(
        "SessionStart",
        specific("SessionStart", additionalContext="NOTE"),
        "SessionStart hook additional context: NOTE",
    ),
    prompt_text=("UserPromptSubmit", "echo NOTE", "UserPromptSubmit hook success: NOTE"),
    prompt_json=(
        "UserPromptSubmit",
        specific("UserPromptSubmit", additionalContext="NOTE"),
        "hook additional context: NOTE",
    ),
)
def test_context_is_in_the_first_request(h, box, case):
    box.user(on(case[0], case[1]))
    assert h.run().requests[0].count(case[2]) == 1


@scenario()
def test_session_start_cannot_stop_anything(h, box):
    box.user(on("SessionStart", "touch hooked; echo WHY >&2; exit 2", prints({"continue": False})))
    run = h.run()
    assert box.has("hooked") and run.requests and not run.saw("WHY")


@scenario()
def test_long_context_goes_to_a_file(h, box):
    box.user(on("UserPromptSubmit", "seq 10000 14000"))
    (request,) = h.run().requests
    assert "10100" in request and "13999" not in request
    assert "13999" in Path(re.search(r"saved to: (\S+)", request)[1]).read_text()


@scenario(core=True)
@cases(
    exit_2="echo WHY >&2; exit 2",
    block=prints({"decision": "block", "reason": "WHY"}),
    halt=prints({"continue": False}),
)
def test_a_blocked_prompt_makes_no_request(h, box, case):
    box.user(on("UserPromptSubmit", f"if grep -q secret; then {case}; fi"))
    run = h.run(prompt="a secret")
    assert not run.requests and not any("secret" in text for text in run.model.asides)
    assert "WHY" not in case or "WHY" in run.stdout + run.stderr, run
    assert h.run(prompt="harmless").requests


@scenario("continuation", core=True)
@cases(
    exit_2="echo WHY >&2; exit 2",
    block=prints({"decision": "block", "reason": "WHY"}),
    context=specific("Stop", additionalContext="WHY"),
)
def test_stop_makes_the_agent_go_on(h, box, case):
    box.user(on("Stop", LOG, FIRST_STOP % case), on("UserPromptSubmit", LOG))
    run = h.run("one", "two")
    assert len(run.requests) == 2 and run.saw("WHY"), run
    assert [event.get("stop_hook_active") for event in box.events()] == [None, False, True]


@scenario("continuation")
@cases(default=({}, 9), lowered=({"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"}, 3))
def test_stop_blocks_are_capped(h, box, case):
    box.user(on("Stop", "echo again >&2; exit 2"))
    assert len(h.run(*(f"reply {n}" for n in range(12)), env=case[0]).requests) == case[1]


@scenario("continuation")
def test_a_tool_call_resets_the_cap(h, box):
    box.user(on("Stop", "echo again >&2; exit 2"))
    run = h.run("a", "b", h.bash("true"), "c", "d", "e", env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"})
    assert len(run.requests) == 6


@scenario()
def test_continue_false_overrides_a_stop_block(h, box):
    box.user(on("Stop", "touch hooked; exit 2", prints({"continue": False})))
    assert len(h.run().requests) == 1 and box.has("hooked")


@scenario("omp only")
def test_an_api_error_fires_stop_failure_instead_of_stop(h, box):
    box.user(on("Stop", LOG), on("StopFailure", LOG))
    run = h.run(*[Failure(400)] * 9)
    assert names(box) == ["StopFailure"] and "API Error" in box.events()[0]["last_assistant_message"], run


@scenario(core=True)
def test_the_transcript_is_current_at_stop(h, box):
    box.user(on("Stop", """cp "$(sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" "$HOME/copy" """))
    h.run(h.bash("echo hi"), "the last reply", prompt="the task")
    lines = box.read("~/copy").splitlines()
    replies = [json.loads(line)["message"]["content"] for line in lines if '"role":"assistant"' in line]
    users = [row for row in map(json.loads, lines) if row["type"] == "user"]
    assert replies[-1] == [{"type": "text", "text": "the last reply"}] and len(replies) == 2
    assert (replies[0][0]["name"], replies[0][0]["input"]) == ("Bash", {"command": "echo hi"})
    assert users[0]["message"]["content"].strip('"') == "the task"
    assert users[1]["message"]["content"][0]["tool_use_id"] == replies[0][0]["id"]
    assert users[1]["toolUseResult"]["stdout"] == "hi"


def said(box):
    rows = map(json.loads, Path(box.events("Stop")[-1]["transcript_path"]).read_text().splitlines())
    return [row["message"]["content"][0]["text"] for row in rows if row["type"] == "assistant"]


@scenario("resume")
def test_resume_keeps_the_session_and_the_transcript(h, box):
    box.user(on("SessionStart", LOG), on("Stop", LOG))
    h.run("one")
    h.run("two", flags=h.resume)
    first, second = box.events("SessionStart")
    assert second["source"] == "resume" and first["session_id"] == second["session_id"] and said(box) == ["one", "two"]


@scenario("omp only")
def test_a_fork_has_a_new_session_and_the_whole_transcript(h, box):
    h.run("one")
    box.user(on("SessionStart", LOG), on("Stop", LOG))
    h.run("two", flags=h.fork)
    assert box.events()[0]["source"] == "fork" and said(box) == ["one", "two"]


@scenario()
def test_session_end_is_cut_short_unless_it_sets_a_timeout(h, box):
    box.user(on("SessionEnd", "sleep 4; touch cut", command("sleep 5; touch kept", timeout=20)))
    h.run()
    assert wait_for(lambda: box.has("kept")) and not box.has("cut")


@scenario("omp only")
def test_a_typed_command_is_shown_as_typed(h, box):
    box.write(".claude/commands/greet.md", "Say hello to $ARGUMENTS\n")
    box.user(on("UserPromptSubmit", LOG), on("UserPromptExpansion", LOG, matcher="greet"))
    assert h.run(prompt="/greet bob").saw("Say hello to bob")
    assert box.events("UserPromptSubmit")[0]["prompt"] == "/greet bob"
    assert [(e["command_name"], e["command_args"]) for e in box.events("UserPromptExpansion")] == [("greet", "bob")]


@scenario("subagents", core=True)
def test_a_subagent_has_its_own_events_and_the_parents_session(h, box):
    box.user(*(on(event, LOG) for event in (*LIFE, "SubagentStart", "SubagentStop")))
    run = h.run(h.agent("sub task"), h.bash("echo in"), h.report("sub done"), "bye")
    inner = ["SubagentStart", "PreToolUse", "PostToolUse", "SubagentStop"]
    assert names(box) == [*LIFE[:3], *inner, *LIFE[3:]], run
    events = box.events()
    assert [event["hook_event_name"] for event in events if "agent_id" in event] == inner
    assert {event.get("agent_type") for event in events} == {None, "general-purpose"}
    assert len({(event["session_id"], event["transcript_path"]) for event in events}) == 1
    assert (
        events[6]["last_assistant_message"] == "sub done"
        and "echo in" in Path(events[6]["agent_transcript_path"]).read_text()
    )
    assert events[2]["tool_name"] == "Agent" and events[2]["tool_input"]["prompt"].endswith("sub task")


@scenario("subagents")
def test_a_guard_holds_inside_a_subagent(h, box):
    box.user(on("PreToolUse", refusing("first"), matcher="Bash"))
    h.run(h.agent("work"), h.bash("touch first"), h.bash("touch twin"), h.report("done"))
    assert box.has("twin") and not box.has("first")


@scenario("subagents")
def test_a_guard_on_task_stops_a_subagent_from_starting(h, box):
    box.user(on("PreToolUse", refusing("first"), matcher="Task"), on("SubagentStart", LOG))
    h.run(h.agent("first"), h.agent("twin"), h.report("done"))
    assert names(box) == ["SubagentStart"]


@scenario("subagents")
def test_subagent_start_context_reaches_only_the_subagent(h, box):
    box.user(on("SubagentStart", specific("SubagentStart", additionalContext="NOTE"), matcher="general-purpose"))
    run = h.run(h.agent("work"), h.report("done"))
    assert ["context: NOTE" in request for request in run.requests] == [False, True, False]


@scenario("subagent continuation")
def test_subagent_stop_makes_it_go_on(h, box):
    box.user(on("SubagentStop", LOG, FIRST_STOP % "echo WHY >&2; exit 2"))
    run = h.run(h.agent("work"), h.report("early"), h.bash("touch more"), h.report("late"))
    assert box.has("more") and run.saw("WHY") and [event["stop_hook_active"] for event in box.events()] == [False, True]


@scenario("omp only")
def test_an_agents_frontmatter_hooks_hold_only_while_it_runs(h, box):
    hooks = json.dumps(settings(on("PreToolUse", refusing("first"), matcher="Bash"), on("Stop", LOG))["hooks"])
    folder = "~/.omp/agent" if h.bridge else "~/.claude"
    box.write(f"{folder}/agents/careful.md", f"---\nname: careful\ndescription: d\nhooks: {hooks}\n---\nBe careful.\n")
    run = h.run(h.agent("work", "careful"), h.bash("touch first"), h.report("done"), h.bash("touch first-outside"))
    assert box.has("first-outside") and not box.has("first") and names(box) == ["SubagentStop"], run
