"""The events around prompts, turns and subagents."""

import json
from pathlib import Path

from rig.box import LOG, on, prints, refusing, settings, specific
from rig.model import Failure
from rig.scenarios import CLAUDE_AGENTS, CONTINUATION, FORK, SUBAGENT_CONTINUATION, SUBAGENTS, cases, event, scenario

LIFE = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
FIRST_STOP = """if grep -q '"stop_hook_active":false'; then %s; fi"""


def names(box):
    return [each["hook_event_name"] for each in box.events()]


@scenario(core=True, own_start=True)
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


STOP_BLOCKS = {
    "exit_2": "echo WHY-exit_2 >&2; exit 2",
    "block": prints({"decision": "block", "reason": "WHY-block"}),
    "context": specific("Stop", additionalContext="WHY-context"),
}


def blocking_stop_in_each_way(h, box):
    """The model's reply names the hook that is to answer it."""
    for name, answer in STOP_BLOCKS.items():
        box.write(f"~/{name}.sh", f"if grep -q reply-{name}; then {answer}; fi")
    box.user(on("Stop", LOG, *(f'sh "$HOME/{name}.sh"' for name in STOP_BLOCKS)), on("UserPromptSubmit", LOG))
    return h.run(*(f"reply-{name}" for name in STOP_BLOCKS), "the end")


@scenario(CONTINUATION, core=True, within=blocking_stop_in_each_way)
@cases(exit_2=("exit_2", 1), block=("block", 2), context=("context", 3))
def test_stop_makes_the_agent_go_on(box, run, case):
    name, request = case
    assert [f"WHY-{name}" in text for text in run.requests] == [number >= request for number in range(4)], run
    assert [each.get("stop_hook_active") for each in box.events()] == [None, False, True, True, True]


@scenario(CONTINUATION, own_start=True)
def test_stop_blocks_are_capped(h, box):
    box.user(on("Stop", "echo again >&2; exit 2"))
    assert len(h.run(*(f"reply {n}" for n in range(12))).requests) == 9


@scenario(CONTINUATION, own_start=True)
def test_the_cap_can_be_lowered_and_a_tool_call_resets_it(h, box):
    box.user(on("Stop", "echo again >&2; exit 2"))
    run = h.run("a", "b", h.bash("true"), *"cdefghijklm", env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"})
    assert len(run.requests) == 6


@scenario(event("StopFailure"), own_start=True)
def test_an_api_error_fires_stop_failure_instead_of_stop(h, box):
    box.user(on("Stop", LOG), on("StopFailure", LOG))
    run = h.run(*[Failure(400)] * 9)
    assert names(box) == ["StopFailure"] and "API Error" in box.events()[0]["last_assistant_message"], run


def said(box):
    rows = map(json.loads, Path(box.events("Stop")[-1]["transcript_path"]).read_text().splitlines())
    return [row["message"]["content"][0]["text"] for row in rows if row["type"] == "assistant"]


@scenario(own_start=True)
def test_resume_keeps_the_session_and_the_transcript(h, box):
    box.user(on("SessionStart", LOG), on("Stop", LOG))
    h.run("one")
    h.run("two", flags=h.resume)
    first, second = box.events("SessionStart")
    assert second["source"] == "resume" and first["session_id"] == second["session_id"] and said(box) == ["one", "two"]


@scenario(FORK, own_start=True)
def test_a_fork_has_a_new_session_and_the_whole_transcript(h, box):
    h.run("one")
    box.user(on("SessionStart", LOG), on("Stop", LOG))
    h.run("two", flags=h.fork)
    assert box.events()[0]["source"] == "fork" and said(box) == ["one", "two"]


@scenario(event("UserPromptExpansion"), own_start=True)
def test_a_typed_command_is_shown_as_typed(h, box):
    box.write(".claude/commands/greet.md", "Say hello to $ARGUMENTS\n")
    box.user(on("UserPromptSubmit", LOG), on("UserPromptExpansion", LOG, matcher="greet"))
    assert h.run(prompt="/greet bob").saw("Say hello to bob")
    assert box.events("UserPromptSubmit")[0]["prompt"] == "/greet bob"
    assert [(e["command_name"], e["command_args"]) for e in box.events("UserPromptExpansion")] == [("greet", "bob")]


@scenario(SUBAGENTS, core=True, own_start=True)
def test_a_subagent_has_its_own_events_and_the_parents_session(h, box):
    box.user(*(on(each, LOG) for each in (*LIFE, "SubagentStart", "SubagentStop")))
    run = h.run(h.agent("sub task"), h.bash("echo in"), h.report("sub done"), "bye")
    inner = ["SubagentStart", "PreToolUse", "PostToolUse", "SubagentStop"]
    assert names(box) == [*LIFE[:3], *inner, *LIFE[3:]], run
    events = box.events()
    assert [each["hook_event_name"] for each in events if "agent_id" in each] == inner
    assert {each.get("agent_type") for each in events} == {None, "general-purpose"}
    assert len({(each["session_id"], each["transcript_path"]) for each in events}) == 1
    assert (
        events[6]["last_assistant_message"] == "sub done"
        and "echo in" in Path(events[6]["agent_transcript_path"]).read_text()
    )
    assert events[2]["tool_name"] == "Agent" and events[2]["tool_input"]["prompt"].endswith("sub task")


@scenario(SUBAGENTS)
def test_a_guard_holds_inside_a_subagent(h, box):
    box.user(on("PreToolUse", refusing("first"), matcher="Bash"))
    h.run(h.agent("work"), h.bash("touch first"), h.bash("touch twin"), h.report("done"))
    assert box.has("twin") and not box.has("first")


@scenario(SUBAGENTS)
def test_a_guard_on_task_stops_a_subagent_from_starting(h, box):
    box.user(on("PreToolUse", refusing("first"), matcher="Task"), on("SubagentStart", LOG))
    h.run(h.agent("first"), h.agent("twin"), h.report("done"))
    assert names(box) == ["SubagentStart"]


@scenario(SUBAGENTS)
def test_subagent_start_context_reaches_only_the_subagent(h, box):
    box.user(on("SubagentStart", specific("SubagentStart", additionalContext="NOTE"), matcher="general-purpose"))
    run = h.run(h.agent("work"), h.report("done"))
    assert ["context: NOTE" in request for request in run.requests] == [False, True, False]


@scenario(SUBAGENT_CONTINUATION)
def test_subagent_stop_makes_it_go_on(h, box):
    box.user(on("SubagentStop", LOG, FIRST_STOP % "echo WHY >&2; exit 2"))
    run = h.run(h.agent("work"), h.report("early"), h.bash("touch more"), h.report("late"))
    assert box.has("more") and run.saw("WHY") and [each["stop_hook_active"] for each in box.events()] == [False, True]


@scenario(CLAUDE_AGENTS, own_start=True)
def test_an_agents_frontmatter_hooks_hold_only_while_it_runs(h, box):
    hooks = json.dumps(settings(on("PreToolUse", refusing("first"), matcher="Bash"), on("Stop", LOG))["hooks"])
    folder = "~/.omp/agent" if h.bridge else "~/.claude"
    box.write(f"{folder}/agents/careful.md", f"---\nname: careful\ndescription: d\nhooks: {hooks}\n---\nBe careful.\n")
    run = h.run(h.agent("work", "careful"), h.bash("touch first"), h.report("done"), h.bash("touch first-outside"))
    assert box.has("first-outside") and not box.has("first") and names(box) == ["SubagentStop"], run
