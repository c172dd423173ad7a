"""The extensions' prefilter: a command that nothing concerns does not wait for the worker, and every other does."""

import itertools
import json
import os
import signal
import time

import pytest

from ompbridge.harnesses import registry
from ompbridge.harnesses.dialect import NativeCall
from ompbridge.local import places
from ompbridge.trust import guardrail
from rig import near_misses
from rig.box import LOG, alive, command, on, settings, specific, wait_for
from rig.near_misses import RULES
from rig.scenarios import sharing
from rig.sessions import Worker

pytestmark = pytest.mark.real
EXTENDED = ("omp", "pi", "opencode", "opencode2")
in_its_own_start = pytest.mark.parametrize("harness_name", EXTENDED)

FILTER = """
import { readFileSync } from "node:fs";
import { Prefilter } from %s;
const { data, session, tool, inputs } = JSON.parse(readFileSync(0, "utf8"));
const prefilter = new Prefilter(data);
console.log(JSON.stringify(inputs.filter(input => prefilter.passesCall(session, { tool, id: "t", input }))));
"""


def doing(action, step):
    """A step that the model takes once the test has done something."""

    def take(conversation):
        action()
        return step

    return take


def passing(box, runtime, inputs, tool="bash", **session):
    time.sleep(0.02)  # a file that has only just been written is not relied on
    with Worker(box) as worker:
        worker.call(command="true")
        (data,) = [message["prefilter"] for message in worker.seen if "prefilter" in message]
    box.use(runtime)
    script = box.write("~/filter.mts", FILTER % json.dumps(f"{places.shipped('templates')}/prefilter.ts"))
    given = {"data": data, "session": worker.session | session, "tool": tool, "inputs": inputs}
    done = box.sh(runtime, script, stdin=json.dumps(given))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("runtime", ["bun", "node"])
def test_whatever_passes_is_of_no_concern_to_the_engine(inside, runtime):
    selector = near_misses.configure(inside)
    passed = passing(inside, runtime, [{"command": text} for text in near_misses.commands()])
    assert len(passed) > 1000
    assert [each for each in passed if near_misses.is_of_concern(inside, selector, each["command"])] == []


def test_a_read_that_passes_is_of_no_concern_in_any_harness(inside):
    selector = near_misses.configure(inside)
    for name in (".env", "a.pem", "b.txt", "src/b.txt", "src/.env", "locked/b.txt", "sub/CLAUDE.md", "sub/b.txt"):
        inside.write(name, "text")
    for name in ("s/SKILL.md", "b.txt:1", "@b.txt", "b.txt;.env", "~/.ssh/id"):
        inside.write(name, "text")
    starts = ["", "", "./", "@", "~/.ssh/", f"{inside.proj}/", f"{inside.home}/.ssh/", "/", " "]
    folders = ["", "", "src/", "way/", "locked/", "sub/", "s/", "src/../", "way/../", "src//"]
    names = ["b.txt", "b.txt", ".env", "a.pem", "link", "SKILL.md", "id", "src", "b.txt:1", "b.txt;.env", "b.txt\n", ""]
    paths = list(map("".join, itertools.product(starts, folders, names)))
    passed = {each["path"] for each in passing(inside, "bun", [{"path": path} for path in paths], "read")}
    cwd = str(inside.proj)
    assert {os.path.relpath(os.path.join(cwd, path), cwd) for path in passed} == {"b.txt", "src/b.txt"}
    for harness, field in (("omp", "path"), ("pi", "path"), ("opencode", "filePath")):
        for path in passed:
            (call,) = registry.get(harness).tool_map().calls(NativeCall("read", "t", {field: path}, cwd))
            assert call.input["file_path"] == os.path.normpath(os.path.join(cwd, path))
            assert not selector.permissions.judge(call, cwd) and not guardrail.concern(call, cwd)


@pytest.mark.parametrize(
    "configured",
    [
        settings(on("PreToolUse", "true", matcher="Read")),
        settings(on("PostToolUse", "true", matcher="Read")),
        {"permissions": {"deny": ["Read"]}},
        {"permissions": {"blockReadsOutsideWorkingDirectories": True}},
    ],
)
def test_no_read_passes_where_any_could_matter(box, configured):
    reads = [{"path": str(box.write("~/a.txt", "text")), "limit": 5}]
    assert passing(box, "bun", [*reads, {**reads[0], "sel": "1"}], "read") == reads
    box.write("~/.claude/settings.json", configured)
    assert passing(box, "bun", reads, "read") == []


def test_a_command_that_may_be_more_than_it_says_does_not_pass(box):
    plain = {"command": "ls", "timeout": 5}
    others = [{"command": "ls", field: "x"} for field in ("cwd", "env", "async")]
    others += [{"command": text} for text in ("resolve", "cat skills/a/SKILL.md", "ls\u00a0", ["ls"])]
    assert passing(box, "bun", [plain, *others]) == [plain]


@pytest.mark.parametrize("other", [{"id": "t"}, {"cwd": "/"}, {"project": "/"}, {"agent": {}}, {"judging": True}])
def test_it_holds_for_one_session_alone(box, other):
    assert passing(box, "bun", [{"command": "ls"}], **other) == []


@in_its_own_start
def test_a_command_that_nothing_concerns_does_not_wait_and_is_recorded(h, box):
    copying = """cp "$(sed 's/.*"transcript_path":"\\([^"]*\\).*/\\1/')" "$HOME/copy" """
    box.user(
        on("UserPromptSubmit", "echo $PPID > pid"), on("SessionEnd", f"{copying}; echo $PPID > last"), permissions=RULES
    )
    box.write(".env", "SECRET")
    box.write("plain.txt", "PLAIN")

    def send(number):
        return lambda: os.kill(int(box.read("pid")), number)

    run = h.run(
        h.bash("true"),
        doing(send(signal.SIGSTOP), h.bash("touch ran; expr 41 + 1")),
        h.bash("ls missing"),
        h.read("plain.txt"),
        doing(send(signal.SIGCONT), h.bash("cat .env")),
    )
    assert box.has("ran") and not run.saw("SECRET") and wait_for(lambda: box.has("last")), run
    assert wait_for(lambda: not alive(box.read("pid").strip())) and box.read("last") == box.read("pid")
    rows = [json.loads(line) for line in box.read("~/copy").splitlines()]
    results = [row["toolUseResult"] for row in rows if "toolUseResult" in row]
    assert results[1]["stdout"].strip() == "42" and results[2].startswith("Error: Exit code 2")
    assert box.json("stats", "--json")["totals"]["tool_calls"] == 5 and "PLAIN" in str(results[3])


@sharing(*EXTENDED)
def test_a_change_applies_to_the_very_next_call_or_result(h, box):
    box.user(permissions=RULES)
    box.write("later.json", settings(on("PostToolUse", LOG)))
    run = h.run(
        h.bash("true"),
        doing(lambda: box.project(permissions={"deny": ["Bash(touch *)"]}), h.bash("touch first")),
        h.bash("sleep 0.1"),
        h.bash("true"),
        h.bash("tee ~/.claude/settings.json < later.json"),
    )
    assert not box.has("first"), run
    assert [each["tool_input"]["command"][:3] for each in box.events()] == ["tee"], run


@in_its_own_start
def test_context_that_is_owed_still_arrives(h, box):
    late = f"until [ -e go ]; do sleep 0.02; done; {specific('UserPromptSubmit', additionalContext='LATE')}"
    noting = command(specific("PreToolUse", additionalContext="NOTE"), **{"if": "Bash(pwd)"})
    box.user(on("UserPromptSubmit", command(late, **{"async": True})), on("PreToolUse", noting, matcher="Bash"))
    run = h.run(h.bash("true"), h.bash("pwd"), h.bash("touch go; sleep 2"))
    assert "NOTE" in run.requests[2] and "LATE" in run.requests[3], run


@sharing(*EXTENDED)
def test_a_hook_on_results_sees_the_command_that_ran(h, box):
    rewriting = specific("PreToolUse", permissionDecision="allow", updatedInput={"command": "pwd"})
    box.user(on("PreToolUse", rewriting), on("PostToolUse", command(LOG, **{"if": "Bash(pwd)"})))
    h.run([h.bash("true"), h.bash("ls")], h.bash("true"))
    assert [each["tool_input"]["command"] for each in box.events()] == ["pwd"] * 3
