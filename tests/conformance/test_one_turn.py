"""Hooks around the start and end of an ordinary turn. They do not disturb each other, so one turn serves them all."""

import json
import re
from pathlib import Path

from rig.box import LOG, command, on, prints, settings, specific, wait_for
from rig.scenarios import cases, scenario

LIFE = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
COMMAND = 'echo hi; twice "$GREETING" > greeted'
CONTEXTS = {
    "session_text": ("SessionStart", "echo NOTE-1", "SessionStart:startup hook success: NOTE-1"),
    "session_json": (
        "SessionStart",
        specific("SessionStart", additionalContext="NOTE-2"),
        "SessionStart hook additional context: NOTE-2",
    ),
    "prompt_text": ("UserPromptSubmit", "echo NOTE-3", "UserPromptSubmit hook success: NOTE-3"),
    "prompt_json": (
        "UserPromptSubmit",
        specific("UserPromptSubmit", additionalContext="NOTE-4"),
        "hook additional context: NOTE-4",
    ),
}
SHOW_ENV = 'echo "$0|$PWD|$CLAUDE_PROJECT_DIR|$CLAUDECODE|$A|$N|$OTEL_X|${CLAUDE_CODE_SESSION_ID:+id}" > "$HOME/env"'
DEFINE = """echo 'export GREETING="$(echo hello)"; twice() { echo "$1$1"; }' >> "$CLAUDE_ENV_FILE" """
OUTLASTING = command('until [ -e "$HOME/gone" ]; do sleep 0.05; done; sleep 2; touch "$HOME/ended"', **{"async": True})


def one_turn(h, box):
    box.project(on("SessionStart", "touch from-the-project"))
    box.user(on("SessionStart", "touch from-the-default-folder"))
    hooks = settings(
        *(on(event, LOG) for event in LIFE),
        *(on(event, hook) for event, hook, _ in CONTEXTS.values()),
        *(on("SessionStart", f"touch on-{source}", matcher=source) for source in ("startup", "resume")),
        on("SessionStart", "touch objected; echo WH''Y >&2; exit 2", prints({"continue": False}), DEFINE),
        on("UserPromptSubmit", "seq 10000 14000", SHOW_ENV, "if grep -q secret; then exit 2; fi"),
        on("UserPromptSubmit", "touch matched", command("touch ruled", **{"if": "Bash(*)"}), matcher="Nothing"),
        on("PreToolUse", 'echo "[$GREETING]" > seen'),
        on("Stop", """cp "$(sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" "$HOME/transcript" """),
        on("SessionEnd", "sleep 4; touch cut", command("sleep 5; touch kept", timeout=20), OUTLASTING),
        env={"A": "$HOME", "N": 5},
    )
    moved = box.write("~/moved/settings.json", hooks).parent
    inherited = {"CLAUDE_CONFIG_DIR": str(moved), "CLAUDE_PROJECT_DIR": "/elsewhere", "A": "inherited", "OTEL_X": "1"}
    run = h.run(h.bash(COMMAND), "the last reply", prompt="hello", env=inherited)
    box.write("~/gone", "")
    return run


@scenario(core=True, within=one_turn)
def test_order_and_common_fields(box):
    events = box.events()
    assert [event["hook_event_name"] for event in events] == list(LIFE)
    start, prompt, before, after, stop, end = events
    assert len({(event["session_id"], event["transcript_path"], event["cwd"]) for event in events}) == 1
    assert (start["source"], start["cwd"]) == ("startup", str(box.proj))
    assert (prompt["prompt"], end["reason"]) == ("hello", "other")
    assert before["tool_use_id"] == after["tool_use_id"] and before["permission_mode"] and before["prompt_id"]
    assert stop["last_assistant_message"] == "the last reply"
    assert (stop["stop_hook_active"], stop["background_tasks"]) == (False, [])


@scenario(core=True, within=one_turn)
@cases(**CONTEXTS)
def test_context_is_in_the_first_request(run, case):
    assert run.requests[0].count(case[2]) == 1


@scenario(within=one_turn)
def test_session_start_cannot_stop_anything(box, run):
    assert box.has("objected") and run.requests and not run.saw("WHY")


@scenario(within=one_turn)
def test_the_config_directory_can_move(box):
    assert box.has("on-startup") and not box.has("from-the-default-folder")


@scenario(within=one_turn)
def test_session_start_matches_its_source(box):
    assert box.has("on-startup") and not box.has("on-resume")


@scenario(core=True, within=one_turn)
def test_a_prompt_guard_lets_a_harmless_prompt_pass(run):
    assert len(run.requests) == 2


@scenario(within=one_turn)
def test_other_events_ignore_a_matcher_and_never_pass_a_rule(box):
    assert box.has("matched") and not box.has("ruled")


@scenario(within=one_turn)
def test_long_context_goes_to_a_file(run):
    request = run.requests[0]
    assert "10100" in request and "13999" not in request
    assert "13999" in Path(re.search(r"saved to: (\S+)", request)[1]).read_text()


@scenario(within=one_turn)
def test_environment_shell_and_folder(box):
    assert box.read("~/env").strip() == f"/bin/sh|{box.proj}|{box.proj}|1|$HOME|5||id"


@scenario(within=one_turn)
def test_the_env_file_reaches_commands_but_not_hooks(box):
    assert (box.read("greeted"), box.read("seen")) == ("hellohello\n", "[]\n")
    assert box.events("PostToolUse")[0]["tool_input"]["command"] == COMMAND


@scenario(core=True, within=one_turn, differs="The trust gate also holds in print mode.")
def test_a_fresh_clone(h, box, run):
    assert box.has("from-the-project") == (not h.bridge)
    assert not h.bridge or ("ompbridge trust" in run.stderr and not run.saw("ompbridge trust")), run


@scenario(core=True, within=one_turn)
def test_the_transcript_is_current_at_stop(box):
    lines = box.read("~/transcript").splitlines()
    replies = [json.loads(line)["message"]["content"] for line in lines if '"role":"assistant"' in line]
    users = [row for row in map(json.loads, lines) if row["type"] == "user"]
    assert replies[-1] == [{"type": "text", "text": "the last reply"}] and len(replies) == 2
    assert replies[0][0]["name"] == "Bash" and replies[0][0]["input"]["command"] == COMMAND
    assert users[0]["message"]["content"].strip('"') == "hello"
    assert users[1]["message"]["content"][0]["tool_use_id"] == replies[0][0]["id"]
    assert users[1]["toolUseResult"]["stdout"] == "hi"


@scenario(within=one_turn)
def test_session_end_is_cut_short_unless_it_sets_a_timeout(box):
    assert wait_for(lambda: box.has("kept")) and not box.has("cut")


@scenario(within=one_turn)
def test_an_async_session_end_hook_outlasts_the_harness(box):
    assert wait_for(lambda: box.has("~/ended"), 10)


@scenario(within=one_turn)
def test_a_projects_transcripts_share_a_folder_that_is_named_after_it(box):
    (stop,) = box.events("Stop")
    assert Path(stop["transcript_path"]).parent.name == re.sub(r"[^A-Za-z0-9]", "-", str(box.proj))


@scenario(within=one_turn)
def test_stop_finds_the_usage_and_the_model_in_the_transcript(box):
    lines = box.read("~/transcript").splitlines()
    (row,) = [line for line in lines if "the last reply" in line and '"assistant"' in line]
    assert '"output_tokens":10' in row
    assert re.search(r'"model":"(claude|gpt|gemini)', row)


def from_a_subfolder(h, box):
    """With a damaged user file, and a project and a local file at the repository's root."""
    box.write("~/.claude/settings.json", json.dumps(settings(on("PreToolUse", "exit 2")))[:-1] + ",\n}")
    box.project(on("PreToolUse", 'touch "$HOME/project"'))
    stop = on("Stop", 'touch "$HOME/stopping"; exit 2', prints({"continue": False}))
    box.write(".claude/settings.local.json", settings(on("PreToolUse", 'touch "$HOME/local"'), stop))
    folder = box.write("sub/file", "").parent
    box.cli("trust", "--yes", folder)
    return h.run(h.bash("touch first"), cwd=folder)


@scenario(within=from_a_subfolder)
def test_from_a_subfolder_only_the_local_file_of_the_root_applies(h, box, run):
    assert box.has("~/local") and not box.has("~/project")
    copies = {"claude": 0, "gemini": 2}.get(h.name, 1)  # Gemini prints every message twice
    assert run.stderr.count("is a subfolder") == copies


@scenario(within=from_a_subfolder)
def test_a_trailing_comma_loses_only_that_file(h, box, run):
    assert box.has("sub/first") and box.has("~/local")
    assert not h.bridge or ("settings.json:1:" in run.stderr and "trailing comma" in run.stderr), run


@scenario(within=from_a_subfolder)
def test_continue_false_overrides_a_stop_block(box, run):
    assert len(run.requests) == 2 and box.has("~/stopping")
