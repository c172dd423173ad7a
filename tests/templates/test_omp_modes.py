"""The extension in real omp's RPC mode and terminal UI."""

import pytest

from rig.box import LOG, alive, command, decides, on, refusing, specific, wait_for
from rig.hub import plugin, write_files
from rig.model import Model
from rig.sessions import Rpc, Terminal

pytestmark = pytest.mark.real
SMALL = {"compaction": {"keepRecentTokens": 1, "methodOrder": ["soft"], "asyncEnabled": False}}
HOLD = "touch running; until [ -e release ]; do sleep 0.05; done"


def brief(box, *fields):
    return [(e["hook_event_name"], *(e[field] for field in fields if field in e)) for e in box.events()]


def test_a_blocked_prompt_in_rpc(omp, box):
    box.user(on("UserPromptSubmit", refusing("secret")))
    with Rpc(omp) as rpc:
        rpc.command("prompt", message="a secret")
        assert "REASON" in rpc.ui("notify")["message"]
        wait_for(lambda: not rpc.command("get_state")["data"]["isStreaming"])
        rpc.command("prompt", message="harmless")
        wait_for(lambda: rpc.model.requests)
    assert len(rpc.model.requests) == 1 and not rpc.model.saw("secret")


@pytest.mark.parametrize("in_subagent", [False, True])
def test_ask_uses_the_main_sessions_dialog(omp, box, in_subagent):
    box.user(on("PreToolUse", decides("ask"), matcher="Bash"), on("Notification", LOG))
    steps = [omp.bash("touch first"), omp.bash("touch twin")]
    with Rpc(omp, *([omp.agent("work"), *steps, omp.report("done")] if in_subagent else steps)) as rpc:
        rpc.send({"type": "prompt", "message": "go"})
        for answer in (False, True):
            assert "REASON" in (question := rpc.ui("confirm"))["message"]
            rpc.send({"type": "extension_ui_response", "id": question["id"], "confirmed": answer})
        rpc.ended()
    assert box.has("twin") and not box.has("first") and box.events()[0]["notification_type"] == "permission_prompt"


def test_steering_and_follow_ups_are_prompts(omp, box):
    def held(conversation):
        """Not a command, which omp would move to the background at a steer, and whose end would race with the block."""
        box.write("running", "")
        wait_for(lambda: box.has("release"))
        return "first"

    box.user(on("UserPromptSubmit", LOG, refusing("secret")), on("Stop", LOG))
    with Rpc(omp, held) as rpc:
        rpc.send({"type": "prompt", "message": "go"})
        wait_for(lambda: box.has("running"))
        rpc.command("steer", message="steer")
        rpc.command("follow_up", message="a secret")
        box.write("release", "")
        rpc.ui("notify")
        box.sh("sleep", "1")  # the notice comes a moment before the run is ended, which would take a new prompt along
        wait_for(lambda: not rpc.command("get_state")["data"]["isStreaming"])
        rpc.turn("later")
    prompts = [event["prompt"] for event in box.events("UserPromptSubmit")]
    assert prompts == ["go", "steer", "a secret", "later"] and not rpc.model.saw("secret")
    assert box.events()[-1]["hook_event_name"] == "Stop"


def test_a_command_does_not_stand_in_for_the_next_prompt(omp, box):
    box.user(on("UserPromptSubmit", LOG))
    with Rpc(omp) as rpc:
        rpc.send({"type": "prompt", "message": "/hooks"})
        assert "1 Claude Code hook here" in rpc.ui("notify")["message"]
        rpc.command("get_state")
        rpc.command("follow_up", message="queued")
        rpc.send({"type": "prompt", "message": "go", "streamingBehavior": "followUp"})
        wait_for(lambda: rpc.model.saw("queued"))
    assert "queued" in "".join(event["prompt"] for event in box.events())


def test_a_new_session_ends_the_old_one(omp, box):
    box.user(on("SessionStart", LOG, "echo NOTE"), on("SessionEnd", LOG))
    with Rpc(omp) as rpc:
        rpc.turn()
        rpc.command("new_session")
        rpc.turn()
    assert brief(box, "source", "reason") == [
        ("SessionStart", "startup"),
        ("SessionEnd", "clear"),
        ("SessionStart", "clear"),
        ("SessionEnd", "other"),
    ]
    assert len({event["session_id"] for event in box.events()}) == 2 and rpc.model.saw(
        "SessionStart:clear hook success"
    )


def test_manual_compaction_is_cancelled_or_instructed(omp, box):
    box.user(
        on("PreCompact", LOG, refusing("refuse"), "echo KEEP-THIS"),
        on("PostCompact", LOG),
        on("SessionStart", LOG, "echo AFTER", matcher="compact"),
    )
    with Rpc(omp, "one " * 200, "two " * 200, aside="SUMMARY", **SMALL) as rpc:
        rpc.turn()
        rpc.turn()
        assert not rpc.command("compact", customInstructions="refuse")["success"] and not rpc.model.asides
        assert rpc.command("compact")["success"]
        rpc.turn()
    expected = [
        ("PreCompact", "manual", "refuse"),
        ("PreCompact", "manual", None),
        ("SessionStart",),
        ("PostCompact", "manual"),
    ]
    assert brief(box, "trigger", "custom_instructions") == expected and "SUMMARY" in box.events()[-1]["compact_summary"]
    assert "KEEP-THIS" in "".join(rpc.model.asides) and rpc.model.saw("SessionStart:compact hook success: AFTER")


def test_automatic_compaction_fires_once(omp, box):
    box.user(on("PreCompact", LOG), on("PostCompact", LOG))
    compaction = {
        **SMALL["compaction"],
        "thresholdTokens": 50,
        "autoContinue": False,
        "methodOrder": ["remote", "soft"],
    }
    with Rpc(omp, omp.bash("seq 2000"), "one " * 2000, aside="SUMMARY", compaction=compaction) as rpc:
        rpc.send({"type": "prompt", "message": "go"})
        wait_for(lambda: box.events("PostCompact"), 15)
    assert brief(box, "trigger")[:2] == [("PreCompact", "auto"), ("PostCompact", "auto")]


def test_status_and_waking(omp, box):
    late = command("until [ -e release ]; do sleep 0.05; done; echo WAKE''UP >&2; exit 2", asyncRewake=True)
    box.user(on("PreToolUse", late, command("true", statusMessage="Checking")))
    with Rpc(omp, omp.bash("true")) as rpc:
        rpc.turn()
        assert "Checking" in [message.get("statusText") for message in rpc.seen]
        box.write("release", "")
        wait_for(lambda: rpc.model.saw("WAKEUP"))


@pytest.mark.waits
def test_the_idle_prompt(omp, box):
    box.user(on("Notification", LOG, matcher="idle_prompt"))
    with terminal_ui(omp, "FINISHED") as terminal:
        terminal.enter("go")
        assert wait_for(box.events, 100)[0]["notification_type"] == "idle_prompt"


def test_a_plugin_s_command_can_be_typed(omp, box):
    command = "---\nallowed-tools: Bash\n---\nGreet $ARGUMENTS on !`echo DAY-$((1+1))`"
    box.cli("add", write_files(box.root / "kit", plugin() | {"commands/hello.md": command}), "--yes")
    with terminal_ui(omp, "FINISHED") as terminal:
        terminal.enter("/kit:hello everyone")
        terminal.see("FINISHED")
        assert "Greet everyone on DAY-2" in str(terminal.model.bodies)


def terminal_ui(omp, *steps, wait=True, **config):
    model = Model(steps, aside="SUMMARY")
    terminal = Terminal(omp.box, omp.configure(model.url, **config))
    terminal.model = model
    if wait:
        terminal.see("sonnet")
    return terminal


@pytest.mark.parametrize(
    ("keys", "runs", "recorded"),
    [(["Up", "Up"], True, "1 item"), (["Up"], True, "always"), ([], False, "No folder"), (["Down"], False, "never")],
)
def test_the_trust_question(omp, box, keys, runs, recorded):
    box.project(on("SessionStart", "touch started"))
    with terminal_ui(omp, "FINISHED", wait=False) as terminal:
        terminal.see("SessionStart: touch started")
        assert not box.has("started")
        terminal.press(*keys, "Enter")
        wait_for(lambda: "Not now" not in terminal.screen())
        terminal.enter("go")
        terminal.see("FINISHED")
        assert ("is not approved" in terminal.screen()) is (recorded == "No folder")
    assert box.has("started") is runs and recorded in box.cli("trust", "--list").stdout


@pytest.mark.waits
def test_dialogs_outlast_omps_limit(omp, box):
    box.project(on("SessionStart", "echo LATE-NOTE"), on("PreToolUse", decides("ask")))
    with terminal_ui(
        omp, omp.bash("touch asked"), "FINISHED", wait=False, extensionHandlers={"toolCallTimeoutMs": 5000}
    ) as terminal:
        terminal.see("Not now")
        box.sh("sleep", 32)
        terminal.press("Up", "Up", "Enter")
        wait_for(lambda: "Not now" not in terminal.screen())
        terminal.enter("go")
        terminal.see("allow this Bash call?")
        box.sh("sleep", 7)
        terminal.press("Up", "Enter")
        terminal.see("FINISHED")
    assert box.has("asked") and terminal.model.saw("LATE-NOTE")


def test_a_blocked_prompt_hooks_and_clear_in_the_terminal(omp, box):
    box.user(on("UserPromptSubmit", refusing("secret")), on("SessionStart", LOG), on("SessionEnd", LOG))
    with terminal_ui(omp, "FINISHED") as terminal:
        terminal.enter("a secret")
        terminal.see("a hook blocked this prompt")
        terminal.press("C-u")
        terminal.enter("/hooks")
        terminal.see("last: deny")
        terminal.enter("go")
        terminal.see("FINISHED")
        terminal.enter("/clear")
        wait_for(lambda: len(box.events()) == 3)
    assert brief(box, "source", "reason")[1:3] == [("SessionEnd", "clear"), ("SessionStart", "clear")]
    assert not terminal.model.saw("secret")


def test_a_prompt_blocked_during_a_run_leaves_the_run_alone(omp, box):
    box.user(on("UserPromptSubmit", LOG, refusing("secret"), specific("UserPromptSubmit", additionalContext="NOTE")))
    with terminal_ui(omp, omp.bash(HOLD), "FINISHED") as terminal:
        terminal.enter("go")
        wait_for(lambda: box.has("running"))
        terminal.enter("a secret")
        terminal.see("a hook blocked this prompt")
        terminal.enter("steering")
        wait_for(lambda: len(box.events()) == 3)
        box.write("release", "")
        terminal.see("FINISHED")
        wait_for(lambda: terminal.model.saw("steering"))
    assert (
        len(box.events()) == 3
        and not terminal.model.saw("secret")
        and terminal.model.requests[-1].count("context: NOTE") == 2
    )


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PreToolUse"])
def test_escape_cancels_a_hook(omp, box, event):
    box.user(on(event, "echo $$ > pid; sleep 100"), on("Interrupt", LOG))
    with terminal_ui(omp, omp.bash("touch first")) as terminal:
        terminal.enter("first")
        pid = wait_for(lambda: box.has("pid") and box.read("pid").strip())
        terminal.see("Working")
        terminal.press("Escape")
        wait_for(lambda: not alive(pid), 15)
        assert wait_for(box.events)[0]["source"] == "user"
    assert not box.has("first") and len(terminal.model.requests) == (event == "PreToolUse")
