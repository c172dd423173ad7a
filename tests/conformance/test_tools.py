"""Each tool's name, input and response, and what hooks can do after a call."""

from rig.box import LOG, on, prints, refusing, specific
from rig.model import Model
from rig.scenarios import (
    ANY_REWRITE,
    AWAITS_RESULT_HOOKS,
    CONTEXT_AFTER_A_CALL,
    ENDING_THE_TURN,
    READ_TOOL,
    SEARCH_TOOLS,
    WEB_TOOLS,
    cases,
    event,
    scenario,
)

TEXT = "one\nx = 1\nthree\n"


def logged(box, matcher=None):
    box.user(*(on(name, LOG, matcher=matcher) for name in ("PreToolUse", "PostToolUse", "PostToolUseFailure")))


@scenario(AWAITS_RESULT_HOOKS, core=True, newest=True)
def test_bash(h, box):
    logged(box)
    h.run(h.bash("echo hi; sleep 0.1; echo err >&2"))
    before, after = box.events()
    before["tool_input"].pop("description", None)  # which some harnesses demand
    assert (before["tool_name"], before["tool_input"]) == ("Bash", {"command": "echo hi; sleep 0.1; echo err >&2"})
    assert after["tool_response"] == {
        "stdout": "hi\nerr",
        "stderr": "",
        "interrupted": False,
        "isImage": False,
        "noOutputExpected": False,
    }


@scenario(event("PostToolUseFailure"), AWAITS_RESULT_HOOKS, {"openhands": "`exit` ends its terminal"}, core=True)
def test_a_failing_command(h, box):
    logged(box)
    h.run(h.bash("echo no; exit 3"))
    failure = box.events()[1]
    assert (failure["hook_event_name"], failure["error"], failure["is_interrupt"]) == (
        "PostToolUseFailure",
        "Exit code 3\nno",
        False,
    )


@scenario()
def test_grep_finding_nothing_is_a_success(h, box):
    box.write("a.txt", TEXT)
    logged(box)
    h.run(h.bash("grep absent a.txt"))
    assert box.events("PostToolUse")[0]["tool_response"]["stdout"] == ""


@scenario(READ_TOOL, AWAITS_RESULT_HOOKS, event("PostToolUseFailure"), core=True, newest=True)
def test_read(h, box):
    box.write("a.txt", TEXT)
    logged(box)
    h.run(h.read("a.txt"), h.read("missing.txt"))
    before, after, _, failure = box.events()
    path = str(box.path("a.txt"))
    assert (before["tool_name"], before["tool_input"]) == ("Read", {"file_path": path})
    assert after["tool_response"]["file"] == {
        "filePath": path,
        "content": TEXT,
        "numLines": 4,
        "startLine": 1,
        "totalLines": 4,
    }
    assert failure["hook_event_name"] == "PostToolUseFailure"


@scenario(READ_TOOL)
def test_a_secret_guard_on_read(h, box):
    box.write("secret.txt", "HIDDEN\n")
    box.write("a.txt", "VISIBLE\n")
    box.user(on("PreToolUse", refusing('"file_path":"/[^"]*/secret.txt"'), matcher="Read"))
    run = h.run(h.read("secret.txt"), h.read("a.txt"))
    assert run.saw("VISIBLE") and not run.saw("HIDDEN")


@scenario(AWAITS_RESULT_HOOKS, core=True, newest=True)
def test_write_creates(h, box):
    logged(box, "Write")
    h.run(h.write("new.txt", "x\n"))
    before, after = box.events()
    path = str(box.path("new.txt"))
    assert before["tool_input"] == {"file_path": path, "content": "x\n"}
    response = {"type": "create", "filePath": path, "content": "x\n", "structuredPatch": [], "originalFile": None}
    assert response.items() <= after["tool_response"].items()


@scenario(READ_TOOL, newest=True)
def test_write_updates(h, box):
    box.write("a.txt", "old\n")
    logged(box, "Write")
    h.run(h.read("a.txt"), h.write("a.txt", "new\n"))
    response = box.events()[1]["tool_response"]
    assert (response["type"], response["originalFile"]) == ("update", "old\n")
    assert response["structuredPatch"] == [
        {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-old", "+new"]}
    ]


@scenario(newest=True)
def test_edit(h, box):
    box.write("a.txt", TEXT)
    logged(box, "Edit")
    h.run(*h.edit_steps("a.txt", "x = 1", "x = 2"))
    before, after = box.events()
    strings = {"old_string": "x = 1", "new_string": "x = 2", "replace_all": False}
    assert before["tool_input"] == {"file_path": str(box.path("a.txt")), **strings}
    assert after["tool_response"]["originalFile"] == TEXT
    assert after["tool_response"]["structuredPatch"][0]["lines"] == [" one", "-x = 1", "+x = 2", " three"]


@scenario(core=True, newest=True)
@cases(by_path='"file_path":"/[^"]*/first.txt"', by_content='"new_string":"[^"]*first')
def test_an_edit_guard(h, box, case):
    for name in ("first", "twin"):
        box.write(f"{name}.txt", TEXT)
    box.user(on("PreToolUse", refusing(case), matcher="Edit|Write"))
    h.run(*(step for name in ("first", "twin") for step in h.edit_steps(f"{name}.txt", "x = 1", name)))
    assert (box.read("first.txt"), box.read("twin.txt")) == (TEXT, "one\ntwin\nthree\n")


@scenario(newest=True)
def test_a_formatter_changes_the_written_file(h, box):
    box.user(
        on(
            "PostToolUse",
            """echo formatted >> "$(sed 's/.*"file_path":"\\([^"]*\\)".*/\\1/')" """,
            matcher="Edit|Write",
        )
    )
    run = h.run(h.write("a.txt", "x\n"))
    assert box.read("a.txt") == "x\nformatted\n" and run.saw(f"PostToolUse hook modified {box.path('a.txt')}"), run


@scenario(SEARCH_TOOLS, core=True)
def test_glob_and_grep(h, box):
    box.write("a.txt", TEXT)
    logged(box)
    h.run(h.glob("*.txt"), h.grep("three"))
    glob, grep = box.events("PostToolUse")
    assert (glob["tool_name"], glob["tool_input"]) == ("Glob", {"pattern": "*.txt"})
    assert [box.path(name) for name in glob["tool_response"]["filenames"]] == [box.path("a.txt")]
    assert (grep["tool_name"], grep["tool_input"]) == ("Grep", {"pattern": "three", "output_mode": "content"})
    assert "three" in grep["tool_response"]["content"]


@scenario(WEB_TOOLS)
def test_web_tools_are_seen_before_they_run(h, box):
    model = Model()
    box.user(on("PreToolUse", LOG, refusing("Web")))
    h.run(h.fetch(f"{model.url}/page"), h.search("some words"), h.bash("touch twin"), model=model)
    fetch, search, _ = box.events()
    assert (fetch["tool_name"], fetch["tool_input"]["url"]) == ("WebFetch", f"{model.url}/page")
    assert (search["tool_name"], search["tool_input"]) == ("WebSearch", {"query": "some words"}) and box.has("twin")


@scenario()
def test_an_mcp_call_fires_once_under_its_own_name(h, box):
    h.add_mcp_servers()
    logged(box, "mcp__Tracker__.*|Write")
    run = h.run(h.mcp({"title": "t"}))
    assert len(box.events()) == 2, run
    before, after = box.events()
    assert (before["tool_name"], before["tool_input"]) == ("mcp__Tracker__createIssue", {"title": "t"})
    assert after["tool_response"] == [{"type": "text", "text": "made t"}]


@scenario(event("PostToolUseFailure"), {"codex": "it fires no event after an MCP call that fails"})
def test_a_failing_mcp_call(h, box):
    h.add_mcp_servers()
    logged(box, "mcp__Tracker__.*")
    h.run(h.mcp({"title": "bad"}))
    assert "made bad" in box.events("PostToolUseFailure")[0]["error"]


@scenario()
def test_an_mcp_name_keeps_its_dashes(h, box):
    h.add_mcp_servers()
    box.user(on("PreToolUse", refusing("first"), matcher="mcp__My-Tracker__create-issue"))
    run = h.run(*(h.mcp({"title": title}, "My-Tracker", "create-issue") for title in ("first", "twin")))
    assert run.saw("made twin") and not run.saw("made first"), run


@scenario()
def test_an_mcp_call_is_blocked_and_redacted(h, box):
    h.add_mcp_servers()
    redact = f"if grep -q 'made twin'; then {specific('PostToolUse', updatedToolOutput='REDACTED')}; fi"
    box.user(on("PreToolUse", refusing("first"), matcher="mcp__.*"), on("PostToolUse", redact, matcher="mcp__.*"))
    run = h.run(*(h.mcp({"title": title}) for title in ("first", "second", "twin")))
    assert [run.saw(f"made {title}") for title in ("first", "second", "twin")] == [False, True, False]
    assert run.saw("REDACTED")


@scenario(ANY_REWRITE)
def test_an_mcp_call_is_rewritten(h, box):
    h.add_mcp_servers()
    box.user(on("PreToolUse", specific("PreToolUse", updatedInput={"title": "other"}), matcher="mcp__.*"))
    run = h.run(h.mcp({"title": "first"}))
    assert run.saw("made other") and not run.saw("made first"), run


@scenario(CONTEXT_AFTER_A_CALL, core=True)
@cases(
    exit_2=("echo WH''Y >&2; exit 2", "PostToolUse:Bash hook blocking error from command"),
    block=(prints({"decision": "block", "reason": "WHY"}), '": WHY'),
    context=(specific("PostToolUse", additionalContext="WHY"), "PostToolUse:Bash hook additional context: WHY"),
)
def test_feedback_is_added_to_the_result(h, box, case):
    box.user(on("PostToolUse", case[0]))
    run = h.run(h.bash("echo OUT''PUT"))
    assert run.saw(case[1]) and run.saw("OUTPUT"), run


@scenario()
def test_plain_output_after_a_call_is_ignored(h, box):
    box.user(on("PostToolUse", "touch hooked; echo NOI''SE"))
    assert not h.run(h.bash("true")).saw("NOISE") and box.has("hooked")


@scenario(event("PostToolUseFailure"))
def test_feedback_on_a_failure(h, box):
    box.user(on("PostToolUseFailure", specific("PostToolUseFailure", additionalContext="HINT")))
    assert h.run(h.bash("exit 3")).saw("PostToolUseFailure:Bash hook additional context: HINT")


@scenario()
@cases(
    whole=({"stdout": "REDACTED", "stderr": "", "interrupted": False}, True),
    partial=({"stdout": "REDACTED"}, False),
    text=("REDACTED", False),
)
def test_updated_tool_output_needs_the_tools_shape(h, box, case):
    box.user(on("PostToolUse", specific("PostToolUse", updatedToolOutput=case[0])))
    run = h.run(h.bash("echo SEC''RET"))
    assert (run.saw("REDACTED"), run.saw("SECRET")) == (case[1], not case[1])


@scenario(ENDING_THE_TURN, own_start=True)
def test_continue_false_after_a_call_ends_the_turn_without_stop(h, box):
    box.user(on("PostToolUse", prints({"continue": False})), on("Stop", LOG))
    run = h.run(h.bash("touch first"), h.bash("touch second"))
    assert box.has("first") and len(run.requests) == 1 and not box.events(), run


@scenario(event("PostToolBatch"))
def test_a_batch_lists_every_call_and_its_context_stays(h, box):
    context = f"if grep -q first; then {specific('PostToolBatch', additionalContext='NOTE')}; fi"
    box.user(on("PreToolUse", refusing("first")), on("PostToolBatch", LOG, context))
    run = h.run([h.bash("touch first"), h.bash("echo twin")], h.bash("true"))
    calls = box.events()[0]["tool_calls"]
    assert [call["tool_input"]["command"] for call in calls] == ["touch first", "echo twin"] and len(box.events()) == 2
    assert "REASON" in calls[0]["tool_response"] and calls[1]["tool_response"].startswith("twin")
    assert [request.count("PostToolBatch hook additional context: NOTE") for request in run.requests] == [0, 1, 1]


@scenario(event("PostToolBatch"), own_start=True)
def test_a_batch_hook_ends_the_turn(h, box):
    box.user(on("PostToolBatch", refusing("first")))
    run = h.run(h.bash("touch twin"), h.bash("touch first"), h.bash("touch after"))
    assert box.has("first") and len(run.requests) == 2
