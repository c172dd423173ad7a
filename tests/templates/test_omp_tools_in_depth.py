"""The ways around a guard or a masking hook that only omp has, in both versions of its tools."""

import json

import pytest

from rig.box import LOG, decides, masker, on, refusing, specific
from rig.harnesses import DRIVERS
from rig.scenarios import sharing

pytestmark = pytest.mark.real


@pytest.fixture(params=["omp", "omp183"])
def any_omp(request, box):
    return DRIVERS[request.param](box)


def test_the_users_own_patterns_judge_the_models_command_whatever_a_hook_allows(any_omp, box):
    patterns = [("touch guarded*", "prompt"), ("touch *", "allow"), ("*", "deny")]
    any_omp.configure("", bash={"patterns": [{"match": match, "approval": approval} for match, approval in patterns]})
    box.user(on("SessionStart", 'echo "export A=fine" >> "$CLAUDE_ENV_FILE"'), on("PreToolUse", decides("allow")))
    run = any_omp.run(any_omp.bash("touch guarded"), any_omp.bash("touch plain"), any_omp.bash("touch $A"))
    assert box.has("plain") and not box.has("guarded") and run.saw("requires approval"), run


def test_output_that_comes_late_is_masked(any_omp, box):
    any_omp.configure(
        "", bash={"autoBackground": {"enabled": True, "thresholdMs": 300}}, **{"async": {"enabled": True}}
    )
    box.write("k", "k=TOPSECRET\n")
    box.user(on("PostToolUse", masker(box), matcher="Bash"))
    waiting = "read", {"path": "nothing"}
    steps = [("bash", {"command": "cat k", "async": True}), any_omp.bash("cat k; sleep 1; echo late-$(cat k)")]
    run = any_omp.run(*steps, lambda _: box.sh("sleep", "2") and waiting, waiting, "end")
    assert run.saw("late-k=MASKED") and not run.saw("TOPSECRET"), run


def test_an_edits_result_shows_nothing_that_a_read_would_hide(omp, box):
    box.write("k", "a=1\nk=TOPSECRET\n")
    box.user(on("PostToolUse", masker(box), matcher="Read|Bash"))
    wrong_tag = omp.run(("edit", {"input": "[k#0000]\nPUT 1.=1:\n+a=2\n"}))
    edits = [("edit", {"path": "k", "old_string": old, "new_string": "a=2"}) for old in ("k=TOPSECRXX", "a=1")]
    replacing = omp.run(*edits, env={"PI_EDIT_VARIANT": "replace"})
    assert box.read("k").startswith("a=2") and not wrong_tag.saw("TOPSECRET") and not replacing.saw("TOPSECRET")


@sharing("omp")
def test_lines_around_a_range_are_not_shown_past_a_hook_that_saw_only_the_range(omp, box):
    box.write("k", "a=1\nk=TOPSECRET\n")
    box.user(on("PostToolUse", "grep -q TOP''SECRET && exit 2; true", matcher="Read"))
    run = omp.run(omp.read("k:1-1"))
    assert run.saw("a=1") and not run.saw("TOPSECRET"), run


@sharing("omp")
def test_text_typed_into_a_shell_passes_the_bash_guards(omp, box):
    box.user(on("PreToolUse", refusing("touch first"), matcher="Bash"))
    send = [{"text": "touch first"}, {"text": "touch fi", "enter": False}, {"text": "rst"}, {"text": "ne; exit"}]
    start = {"op": "start", "name": "t", "application": "sh"}
    calls = [start, *({"op": "send", "name": "t", **each} for each in send), {"op": "wait", "name": "t"}]
    run = omp.run(*(("hub", each) for each in calls))
    assert box.has("fine") and not box.has("first"), run


@sharing("omp183")
def test_text_written_to_a_service_passes_the_bash_guards(omp, box):
    box.user(on("PreToolUse", refusing("touch first"), matcher="Bash"), on("PreToolUse", LOG, matcher="Write"))
    typed = [omp.write("proc://t", f"touch {name}\n") for name in ("first", "twin")]
    run = omp.run(
        ("bash", {"command": "sh", "name": "t"}), *typed, omp.bash("sleep 1"), ("write", {"path": "proc://t/kill"})
    )
    assert box.has("twin") and not box.has("first") and not box.events() and "ompbridge" not in run.stderr, run


def test_a_subagents_staged_edit_does_not_stand_for_its_parents(omp, box):
    def stage(folder):
        box.write(f"{folder}/x.js", "console.log(1)\n")
        return omp.write(
            "xd://ast_edit", json.dumps({"ops": [{"pat": "console.log($A)", "out": "log($A)"}], "paths": [folder]})
        )

    box.user(on("PreToolUse", refusing("first/x.js"), matcher="Edit"))
    apply = omp.write("xd://resolve", "apply")
    run = omp.run([stage("first"), omp.agent("work")], stage("twin"), apply, omp.report("done"), apply)
    assert (box.read("first/x.js"), box.read("twin/x.js")) == ("console.log(1)\n", "log(1)\n"), run


@sharing("omp")
def test_a_subagent_that_ends_with_text_fires_subagent_stop_once(omp, box):
    box.user(on("SubagentStop", LOG))
    run = omp.run(omp.agent("work"), "my report", omp.report("my report"))
    assert [event["last_assistant_message"] for event in box.events()] == ["my report"], run


@sharing("omp")
def test_a_subagent_runs_although_the_chosen_model_does_not_exist(omp, box):
    given = {"description": "Worker", "prompt": "shared\n\nwork", "subagent_type": "general-purpose", "model": "nosuch"}
    box.user(on("PreToolUse", specific("PreToolUse", updatedInput=given), matcher="Agent"))
    run = omp.run(omp.agent("work"), omp.bash("touch worked"), omp.report("done"))
    assert box.has("worked") and "has none of that name" in run.stderr, run


def test_settings_are_read_through_the_registry(box):
    omp = DRIVERS["omp183"](box)
    box.user(on("PreToolUse", LOG))
    omp.run(omp.write("a", "x"), flags=["--approval-mode", "write"])
    assert box.events()[0]["permission_mode"] == "acceptEdits" and "degraded" not in box.cli("doctor", "--json").stdout


def test_an_edit_preview_that_throws_is_reported(omp, box):
    breaking = """import { createRequire } from "node:module";
    export default pi => pi.on("session_start", () => {
      const modules = Object.values(createRequire(import.meta.url).cache);
      const addon = modules.find(each => each?.exports?.EditSession).exports;
      const original = addon.EditSession.prototype.setArgsJson;
      addon.EditSession.prototype.setArgsJson = function (json) {
        if (new Error().stack.includes("previewEdit")) throw new Error("Missing field");
        return original.call(this, json);
      };
    });"""
    box.write("~/.omp/agent/extensions/breaking.ts", breaking)
    box.write("a.txt", "one\n")
    box.user(on("PreToolUse", "true", matcher="Edit"))
    run = omp.run(*omp.edit_steps("a.txt", "one", "two"))
    assert box.read("a.txt") == "two\n" and "could not try an edit out" in run.stderr, run
