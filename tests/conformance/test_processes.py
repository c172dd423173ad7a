"""How handlers of each type are run."""

import json

from rig.box import LOG, alive, command, decides, on, prints, refusing, specific, wait_for
from rig.model import Model
from rig.scenarios import CONTINUATION, RESIDENT, attempt, cases, handler, on_first, scenario


@scenario(dict.fromkeys(("cline", "vibe"), "it writes no file that large"), core=True)
def test_a_hook_need_not_read_its_input(h, box):
    box.user(on("PreToolUse", "touch hooked; exit 0", matcher="Write"))
    h.run(h.write("big.txt", "x" * 300_000 + "\n"))
    assert box.has("hooked") and len(box.read("big.txt")) == 300_001


@scenario()
def test_hooks_start_together(h, box):
    waits = [f"touch {a}; until [ -e {b} ]; do sleep 0.05; done; touch {a}.done" for a, b in ("ab", "ba")]
    box.user(on("PreToolUse", *(command(each, timeout=10) for each in waits)))
    h.run(h.bash("true"))
    assert box.has("a.done") and box.has("b.done")


@scenario()
def test_a_background_child_is_neither_awaited_nor_killed(h, box):
    box.user(on("PreToolUse", "(while [ ! -e first ]; do sleep 0.1; done; touch survived) & exit 0"))
    h.run(h.bash("touch first; sleep 0.5"))
    assert wait_for(lambda: box.has("survived"))


@scenario(core=True)
def test_a_timeout_ends_the_whole_tree_and_discards_the_output(h, box):
    tree = f"{decides('deny')}; sleep 60 & echo $! > pid; wait"
    box.user(on("PreToolUse", command(on_first(tree), timeout=1)))
    assert attempt(h)[0]
    assert wait_for(lambda: not alive(box.read("pid").strip()), 5)


@scenario()
def test_exec_form_has_no_shell(h, box):
    box.user(on("PreToolUse", command("touch", args=["${CLAUDE_PROJECT_DIR}/a b", "$HOME;x"])))
    h.run(h.bash("true"))
    assert box.has("a b") and box.has("$HOME;x")


@scenario()
def test_plugin_root_is_refused_in_settings(h, box):
    box.user(on("PreToolUse", "touch refused; echo ${CLAUDE_PLUGIN_ROOT}", "touch other"))
    assert attempt(h)[0] and box.has("other") and not box.has("refused")


WAIT = "touch go; while [ ! -e done ]; do sleep 0.05; done; sleep 0.5"


@scenario()
@cases(
    context=(specific("PreToolUse", additionalContext="LATE"), "additional context: LATE"),
    system_message=(prints({"systemMessage": "LATE"}), "LATE"),
    exit_2=("echo LA''TE >&2; exit 2", "LATE"),
)
def test_an_async_hook_does_not_block_and_is_heard_later(h, box, case):
    late = f"while [ ! -e go ]; do sleep 0.05; done; touch done; {case[0]}"
    box.user(on("PreToolUse", command(f"if grep -q 'touch go'; then {late}; fi", timeout=20, **{"async": True})))
    run = h.run(h.bash(WAIT), h.bash("true"))
    assert box.has("done") and run.saw(case[1]), run


@scenario(RESIDENT)
def test_a_first_line_can_put_a_hook_in_the_background(h, box):
    late = """echo '{"async":true}'; while [ ! -e go ]; do sleep 0.05; done; touch done; exit 2"""
    box.user(on("PreToolUse", command(late, timeout=20)))
    h.run(h.bash(WAIT + "; touch ran"))
    assert box.has("ran")


@scenario()
def test_async_rewake_is_synchronous_without_a_user(h, box):
    box.user(on("PreToolUse", command(on_first("exit 2"), asyncRewake=True)))
    assert not attempt(h)[0]


def with_endpoint(box, answer, **values):
    model = Model()
    model.endpoint = lambda body: answer if "first" in json.dumps(body["tool_input"]) else (200, "")
    headers = {"X-Token": "$LISTED-${UNLISTED}"}
    posting = {"type": "http", "url": f"{model.url}/hook", "headers": headers, "allowedEnvVars": ["LISTED"]}
    box.user(on("PreToolUse", posting), env={"LISTED": "yes", "UNLISTED": "no"}, **values)
    return model


BLOCK = json.dumps({"decision": "block", "reason": "WHY"})


@scenario()
def test_an_http_hook_denies_and_gets_only_listed_variables(h, box):
    ran, run = attempt(h, model=with_endpoint(box, (200, BLOCK)))
    assert not ran and run.saw("WHY")
    assert {name.lower(): value for name, value in run.model.posts[0]["headers"].items()}["x-token"] == "yes-"


@scenario()
@cases(status_500=(500, BLOCK), plain_text=(200, "no"))
def test_an_http_error_does_not_block(h, box, case):
    ran, run = attempt(h, model=with_endpoint(box, case))
    assert ran and len(run.model.posts) == 2


@scenario()
def test_an_http_url_outside_the_allow_list_is_not_called(h, box):
    ran, run = attempt(h, model=with_endpoint(box, (200, BLOCK), allowedHttpHookUrls=["https://hooks.example/*"]))
    assert ran and not run.model.posts


def judge(text):
    return json.dumps({"ok": "first" not in text.rpartition("JUDGE")[2], "reason": "WHY"})


@scenario(handler("prompt"))
def test_a_prompt_hook_denies_and_goes_on(h, box):
    box.user(on("PreToolUse", {"type": "prompt", "prompt": "JUDGE $ARGUMENTS", "continueOnBlock": True}))
    ran, run = attempt(h, aside=judge)
    assert not ran and run.saw("[JUDGE $ARGUMENTS]: WHY"), run


@scenario(handler("prompt"), own_start=True)
def test_a_prompt_hook_denies_and_ends_the_turn(h, box):
    box.user(on("PreToolUse", {"type": "prompt", "prompt": "JUDGE"}))
    run = h.run(h.bash("touch twin"), h.bash("touch first"), h.bash("touch after"), aside=judge)
    assert box.has("twin") and not box.has("first") and not box.has("after"), run
    assert any("JUDGE\n\nARGUMENTS: {" in text for text in run.model.asides)


@scenario(handler("prompt"), CONTINUATION, own_start=True)
def test_a_prompt_hook_on_stop_sees_the_conversation(h, box):
    box.user(on("Stop", {"type": "prompt", "prompt": "JUDGE"}))
    run = h.run("draft", "FINAL", prompt="THE-TASK", aside=lambda t: json.dumps({"ok": "FINAL" in t, "reason": "WHY"}))
    assert len(run.requests) == 2 and run.saw("WHY") and "THE-TASK" in run.model.asides[-1], run


def mcp_handler(**given):
    return {"type": "mcp_tool", "server": "Tracker", "tool": "createIssue", "input": given}


@scenario(handler("mcp_tool"))
def test_an_mcp_tool_hook_gets_the_payload_and_denies(h, box):
    h.add_mcp_servers()
    answer = {"decision": "block", "reason": "WHY ${tool_input.command}${no.such}!"}
    box.user(
        on("PreToolUse", {**mcp_handler(say=json.dumps(answer)), "if": "Bash(touch first)"}), on("PreToolUse", LOG)
    )
    ran, run = attempt(h)
    assert not ran and run.saw("WHY touch first!") and len(box.events()) == 2, run


@scenario(handler("mcp_tool"))
@cases(
    failing=(mcp_handler(title="bad"), True),
    unknown=({**mcp_handler(), "server": "nosuch"}, True),
    failing_closed=({**mcp_handler(title="bad"), "onFailure": "block"}, False),
)
def test_an_mcp_tool_hook_that_fails(h, box, case):
    h.add_mcp_servers()
    box.user(on("PreToolUse", {**case[0], "if": "Bash(touch first)"}))
    assert attempt(h)[0] is case[1]


AGENT = {"type": "agent", "prompt": "CHECK $ARGUMENTS"}


@scenario(handler("agent"), own_start=True)
def test_an_agent_hook_works_under_rules_and_hooks_and_blocks(h, box):
    hooks = on("PreToolUse", AGENT, matcher="Bash"), on("PreToolUse", refusing("hooked"))
    box.user(*hooks, permissions={"deny": ["Bash(touch ruled)"]})
    checking = [h.bash(f"touch {name}") for name in ("ruled", "hooked", "checked")]
    verdict = "StructuredOutput", {"ok": False, "reason": "WHY"}
    run = h.run(h.bash("touch first"), *checking, verdict, h.bash("touch twin"), ("StructuredOutput", {"ok": True}))
    assert [box.has(name) for name in ("ruled", "hooked", "checked", "first", "twin")] == [
        False,
        False,
        True,
        False,
        True,
    ], run
    assert 'CHECK {"session_id"' in run.requests[1] and "Agent hook condition was not met: WHY" in run.requests[-1], run


@scenario(handler("agent"))
def test_an_agent_hook_that_gives_no_verdict_objects_to_nothing(h, box):
    box.user(on("PreToolUse", {**AGENT, "onFailure": "block"}))
    run = h.run(h.bash("touch twin"), "I think not", "Still not")
    assert box.has("twin") and len(run.requests) == 4, run
