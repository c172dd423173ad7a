"""The fork server saves time, and changes nothing else. This process stands for the harness."""

import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import ompbridge
from rig import near_misses
from rig.box import OMPBRIDGE, alive, command, on, refusing, wait_for
from rig.near_misses import RULES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")
SERVERS = "~/.local/state/ompbridge/fork-servers"
WITNESS = on("PreToolUse", 'echo "$PPID $MINE $PWD $(tr -d "\\0" </proc/$PPID/cmdline)" >"$HOME/seen"', matcher="Bash")


def payload(text="ls", session="s"):
    return json.dumps({"session_id": session, "tool_name": "Bash", "tool_input": {"command": text}})


class Codex:
    def __init__(self, box, *groups, **values):
        self.box = box
        box.user(*groups, **values)
        box.cli("install", "--harness", "codex")
        self.entry = json.loads(box.read("~/.codex/hooks.json"))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def call(self, text="ls", before=(), **options):
        return self.box.sh(*before, "/bin/sh", "-c", self.entry, stdin=payload(text), **options)

    def begin(self):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            ["/bin/sh", "-c", self.entry], stdin=pipe, stdout=pipe, stderr=pipe, env=self.box.env, cwd=self.box.proj
        )
        process.stdin.write(payload("wait").encode())
        process.stdin.close()
        return process

    def with_server(self):
        """The first call starts it, and the second has it read the settings."""
        self.call()
        wait_for(lambda: list(self.box.path(SERVERS).glob("*/socket")))
        self.call()
        return self

    def was_served(self):
        return "forkserver" in self.box.read("~/seen")

    def server_processes(self):
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                is_ours = f"HOME={self.box.home}\0".encode() in (folder / "environ").read_bytes()
                found += [int(folder.name)] if is_ours and b"forkserver" in (folder / "cmdline").read_bytes() else []
            except OSError:
                continue
        return found


def test_each_call_brings_its_own_environment_and_folder(box):
    codex = Codex(box, WITNESS).with_server()
    other = box.root / "other"
    other.mkdir()
    codex.call(env={"MINE": "first"})
    assert codex.was_served() and box.read("~/seen").split()[1:3] == ["first", str(box.proj)]
    codex.call(cwd=other)
    assert codex.was_served() and box.read("~/seen").split()[1] == str(other)
    box.write("~/elsewhere/settings.json", {"permissions": {"deny": ["Bash(ls)"]}})
    assert "deny" in codex.call(env={"CLAUDE_CONFIG_DIR": str(box.path("~/elsewhere"))}).stdout
    assert box.path(SERVERS).stat().st_mode & 0o077 == 0


def test_a_changed_file_applies_to_the_very_next_call(box):
    box.write("guard.sh", "exit 0")
    box.project(on("PreToolUse", "sh guard.sh"))
    box.cli("trust", "--yes")
    codex = Codex(box, WITNESS).with_server()
    assert "deny" not in codex.call().stdout and codex.was_served()
    box.user(WITNESS, on("PreToolUse", refusing("second")))
    assert "REASON" in codex.call("second").stdout and codex.was_served()
    assert "deny" not in codex.call().stdout
    box.write("guard.sh", 'touch "$HOME/ran"')
    assert "deny" in codex.call().stdout and not box.has("~/ran")


def test_a_caller_in_a_sandbox_runs_its_hooks_there(box):
    if not shutil.which("setpriv") or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("no process can be confined further here")
    codex = Codex(box, WITNESS).with_server()
    assert codex.was_served()
    assert codex.call(before=[shutil.which("setpriv"), "--no-new-privs"]).returncode == 0
    assert not codex.was_served()


def test_only_the_harness_itself_is_served(box):
    codex = Codex(box, WITNESS).with_server()
    hook = shlex.join([str(OMPBRIDGE), "hook", "codex", "PreToolUse", "user", str(box.proj)])
    of_a_model = f"sh -c {shlex.quote(hook + '; true')}; true"
    box.sh("sh", "-c", of_a_model, stdin=payload(), env={"OMPBRIDGE_PARENT": str(os.getpid())})
    assert not codex.was_served()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_without_a_server_that_answers_the_guard_still_holds(box, number):
    codex = Codex(box, WITNESS, on("PreToolUse", refusing("second"))).with_server()
    wait_for(lambda: len(codex.server_processes()) == 2)
    processes = codex.server_processes()
    for pid in processes:
        os.kill(pid, number)
    try:
        assert "REASON" in codex.call("second").stdout and not codex.was_served()
    finally:
        for pid in filter(alive, processes):
            os.kill(pid, signal.SIGKILL)


def test_a_server_whose_waiting_process_is_killed_gives_way_to_a_new_one(box):
    codex = Codex(box, WITNESS).with_server()

    def has_ended():
        for pid in codex.server_processes():
            with suppress(ProcessLookupError):
                if os.getsid(pid) != pid:
                    os.kill(pid, signal.SIGKILL)
        return not codex.server_processes()

    wait_for(has_ended)
    assert codex.with_server().was_served()


def test_a_call_is_blocked_if_its_process_dies_on_the_way(box):
    codex = Codex(box, on("PreToolUse", "if grep -q fatal; then kill -9 $PPID; fi"), WITNESS).with_server()
    assert codex.call("fatal").returncode == 2
    assert codex.call().returncode == 0 and codex.was_served()


def test_a_call_that_the_harness_gives_up_ends_its_hooks(box):
    waiting = 'if grep -q wait; then echo $$ >"$HOME/pid"; sleep 60; fi'
    codex = Codex(box, on("PreToolUse", waiting)).with_server()
    with codex.begin() as entry:
        hook = int(wait_for(lambda: box.has("~/pid") and box.read("~/pid").strip()))
        assert codex.call().returncode == 0  # beside it
        (client,) = Path(f"/proc/{entry.pid}/task/{entry.pid}/children").read_text().split()
        os.kill(int(client), signal.SIGKILL)
        wait_for(lambda: not alive(hook))


def test_a_background_hook_outlasts_the_reply(box):
    later = command('while [ ! -e "$HOME/go" ]; do sleep 0.05; done; echo >>"$HOME/done"', **{"async": True})
    codex = Codex(box, on("PreToolUse", later), WITNESS).with_server()
    assert codex.was_served()
    box.write("~/go", "")
    wait_for(lambda: box.has("~/done") and box.read("~/done") == "\n\n")


def test_it_ends_with_its_harness_and_leaves_nothing(box):
    codex = Codex(box, WITNESS)
    calling = f'sh -c "$0"; until [ -S "$HOME"/{SERVERS[2:]}/*/socket ]; do sleep 0.05; done'
    assert box.sh("sh", "-c", calling, codex.entry, stdin=payload()).returncode == 0
    wait_for(lambda: not codex.server_processes())
    assert list(box.path(SERVERS).iterdir()) == []


def test_it_ends_when_idle_and_when_its_program_changes(box):
    copy = box.root / "installed"
    shutil.copytree(Path(ompbridge.__file__).parent, copy / "ompbridge")
    shutil.copytree(Path(ompbridge.__file__).parent.parent / "installers", copy / "installers")
    codex = Codex(box, WITNESS)
    box.sh(sys.executable, "-m", "venv", "--without-pip", copy / "venv")
    (packages,) = (copy / "venv").glob("lib/*/site-packages")
    (packages / "copy.pth").write_text(f"{copy}\n{Path(pytest.__file__).parent.parent}\n")
    launcher = box.write("~/launcher", f'#!/bin/sh\nexec {copy}/venv/bin/python -m ompbridge "$@"\n')
    codex.entry = codex.entry.replace(str(OMPBRIDGE), str(launcher))
    assert codex.with_server().was_served()
    first = codex.server_processes()

    server = copy / "ompbridge/runtime/forkserver/server.py"
    server.write_text(server.read_text().replace("IDLE_SECONDS = 600", "IDLE_SECONDS = 5"))
    assert codex.call().returncode == 0 and not codex.was_served()
    wait_for(lambda: not any(map(alive, first)))
    assert codex.with_server().was_served()
    wait_for(lambda: not codex.server_processes())


@pytest.mark.slow
def test_it_answers_as_a_process_of_its_own_does(box):
    box.path("notes").symlink_to(".env")
    guard = on("PreToolUse", command(refusing("publish"), **{"if": "Bash(npm *)"}), matcher="Bash")
    codex = Codex(box, guard, permissions=RULES).with_server()
    texts = random.Random(27).sample(list(near_misses.commands()), 25) + [
        "cat $(echo notes)",
        "npm publish",
        "cat notes",
    ]
    denied = 0
    for text in texts:
        served = json.loads(codex.call(text).stdout).get("hookSpecificOutput")
        alone = box.cli("hook", "codex", "PreToolUse", "user", box.proj, stdin=payload(text, "t"))
        assert served == json.loads(alone.stdout).get("hookSpecificOutput"), text
        denied += bool(served)
    assert 2 <= denied < len(texts)
