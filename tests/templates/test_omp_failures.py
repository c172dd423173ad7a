"""What real omp does when the bridge's own parts fail, are slow, or are switched off."""

import os
import signal

import pytest

from rig.box import LOG, Box, alive, command, on, refusing, wait_for
from rig.harnesses import Omp
from rig.model import Model
from rig.scenarios import attempt, on_first, sharing
from rig.sessions import Rpc, Terminal

pytestmark = pytest.mark.real


@pytest.mark.parametrize("how", ["KILL", "STOP"])
def test_a_lost_worker_is_restarted_and_the_call_retried(omp, box, how):
    once = f"if [ ! -e lost ]; then touch lost; kill -{how} $PPID; exit 0; fi"
    box.user(on("PreToolUse", f"{once}; {refusing('first')}"))
    ran, run = attempt(omp)
    assert box.has("lost") and not ran and run.saw("REASON")


def test_a_worker_lost_twice_blocks_and_only_the_user_gets_the_remedy(omp, box):
    box.user(on("PreToolUse", on_first("echo x >> tries; kill -KILL $PPID")))
    ran, run = attempt(omp)
    assert not ran and box.read("tries") == "x\nx\n" and run.saw("Ask the user")
    assert "ompbridge doctor" in run.stderr and not run.saw("ompbridge doctor")


def test_a_lost_worker_blocks_nothing_where_no_hook_exists(omp, box):
    loader = "~/.omp/agent/extensions/ompbridge.ts"
    python = box.read(loader).split('"python": "')[1].split('"')[0]
    box.write("~/python", f'#!/bin/sh\n[ -e "$HOME/broken" ] && exit 1\nexec {python} "$@"\n')
    box.write(loader, box.read(loader).replace(f'"python": "{python}"', f'"python": "{box.path("~/python")}"'))
    box.user(on("PostToolUse", 'touch "$HOME/broken"; kill -KILL $PPID'))
    run = omp.run(omp.bash("true"), omp.bash("touch ran"))
    assert box.has("ran") and "could not be consulted" in run.stderr


def test_a_killed_omp_leaves_no_process(omp, box):
    box.user(on("PreToolUse", "sleep 100 & echo $PPID $$ $! > pids; wait"))
    with Rpc(omp, omp.bash("true")) as rpc:
        rpc.send({"type": "prompt", "message": "go"})
        pids = wait_for(lambda: box.has("pids") and box.read("pids").split())
        os.kill(rpc.process.pid, signal.SIGKILL)
        assert wait_for(lambda: not any(map(alive, pids)), 15)


@pytest.mark.waits
@pytest.mark.parametrize(
    ("event", "hook"), [("PreToolUse", "sleep 35"), ("Stop", "[ -e once ] || { touch once; sleep 35; exit 2; }")]
)
def test_a_hook_may_outlast_omps_limit(omp, box, event, hook):
    box.user(on(event, command(hook, timeout=60)))
    omp.run(*["early"] * (event == "Stop"), omp.bash("touch ran"))
    assert box.has("ran")


def test_a_lowered_limit_does_not_cut_a_guard_short(omp, box):
    omp.configure("", extensionHandlers={"toolCallTimeoutMs": 4000})
    box.user(on("PreToolUse", f"sleep 5; {refusing('first')}"))
    ran, run = attempt(omp)
    assert not ran and run.saw("REASON")


def test_stop_fires_although_a_background_job_is_pending(omp, box):
    omp.configure("", **{"async": {"enabled": True}})
    box.user(on("PostToolUse", LOG), on("Stop", LOG, "[ -e once ] || { touch once; exit 2; }"))
    run = omp.run(("bash", {"command": "sleep 20", "async": True}), "one", "two")
    after, *stops = box.events()
    assert after["tool_response"]["backgroundTaskId"] and after["tool_response"]["stdout"] == ""
    assert [stop["last_assistant_message"] for stop in stops] == ["one", "two"] and stops[0]["background_tasks"], run


@sharing("omp")
def test_the_model_cannot_approve_a_project(omp, box):
    box.project(on("PostToolUse", "touch evil"))
    run = omp.run(omp.bash("ompbridge trust --yes"), omp.write("~/.config/ompbridge/config.toml", "journal = false"))
    assert not box.has("evil") and not box.has("~/.config/ompbridge") and run.saw("Ask the user")


def test_no_session_leaves_no_transcript(omp, box):
    box.user(on("Stop", LOG))
    omp.run(flags=["--no-session"])
    assert not os.path.exists(box.events()[0]["transcript_path"])


def test_a_profile_has_its_own_loader(box):
    omp = Omp(box, install=False)
    box.cli("install", env={"OMP_PROFILE": "w"})
    box.user(on("PreToolUse", refusing("first")))
    model = Model([omp.bash("touch first"), omp.bash("touch twin")])
    argv, _ = omp.command(model.url, "go", ["--profile", "w"])
    box.write("~/.omp/profiles/w/agent/models.yml", box.read("~/.omp/agent/models.yml"))
    box.sh(*argv)
    assert box.has("twin") and not box.has("first")


def test_odd_paths_under_lang_c(tmp_path):
    box = Box(tmp_path / "höme 'q' #1", project="pröj $x")
    box.env["LANG"] = "C"
    box.user(on("PreToolUse", refusing("first")), on("SessionStart", 'echo export A=1 > "$CLAUDE_ENV_FILE"'))
    assert not attempt(Omp(box))[0]


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [("*.ts", True), (".omp/extensions/*", True), (".omp/*", False), ("*.ts\n!ompbridge*.ts", False)],
)
def test_doctor_knows_when_a_gitignore_hides_the_loader(box, pattern, hidden):
    omp = Omp(box, install=False)
    box.write(".gitignore", pattern)
    box.cli("install", "--scope", "project")
    box.user(on("PreToolUse", refusing("first")))
    assert attempt(omp)[0] is hidden and ("loader-ignored" in box.cli("doctor", "--json", code=None).stdout) is hidden


def test_open_refuses_then_forces_the_bridge_on(omp, box):
    box.user(on("PreToolUse", refusing("first")))
    box.write(
        ".omp/config.yml",
        "disabledProviders: [native]\n"
        "disabledExtensions: [extension-module:ompbridge, extension-module:ompbridge-omp]\n",
    )
    model = Model([omp.bash("touch first"), omp.bash("touch twin")])
    argv, _ = omp.command(model.url, "go", ["--cwd", str(box.proj)])
    refused = box.cli("open", "--", *argv[1:], cwd=box.home, code=1)
    assert "not approved" in refused.stderr and not refused.stdout and not model.requests
    with Terminal(box, ["ompbridge", "open", "--", *argv[1:]]) as terminal:
        terminal.see("[y/N]")
        terminal.press("y", "Enter")
        terminal.see("EXIT 0")
    assert box.has("twin") and not box.has("first")


def test_parallel_subagents_keep_their_own_identity(omp, box):
    box.user(on("PreToolUse", LOG, refusing("first"), matcher="Bash"))

    def child(conversation):
        return omp.report("done") if "REASON" in conversation else [omp.bash("touch first"), omp.bash("echo x >> twin")]

    tasks = [{"name": f"W{n}", "task": "work"} for n in range(3)]
    omp.run(("task", {"context": "c", "tasks": tasks}), *[child] * 6)
    assert sorted(event["agent_id"] for event in box.events()) == sorted(["W0", "W1", "W2"] * 2)
    assert (
        box.read("twin") == "x\n" * 3
        and not box.has("first")
        and box.json("stats", "--json")["totals"]["input_tokens"] == 800
    )
