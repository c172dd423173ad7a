"""The harnesses that start a process for each event."""

import json
import resource
import statistics
import time

from bench.configured import configure
from bench.plugins import run
from bench.timing import bare_python, interleaved, judge, seconds
from rig.box import OMPBRIDGE, on
from rig.hub import skill, write_files

FILES = {"codex": "~/.codex/hooks.json", "gemini": "~/.gemini/extensions/ompbridge/hooks/hooks.json"}
PATCH = "*** Begin Patch\n*** Add File: a.txt\n+text\n*** End Patch"
PAUSE_SECONDS = 0.05  # a model takes far longer between two calls


def call(tool, **given):
    return {"tool_name": tool, "tool_input": given, "tool_response": "done"}


EVENTS = {
    "codex": {
        "before a plain command": ("PreToolUse", call("Bash", command="git status && ls src | head")),
        "after it": ("PostToolUse", call("Bash", command="git status && ls src | head")),
        "before a command with $(...)": ("PreToolUse", call("Bash", command="ls $(pwd)")),
        "after that": ("PostToolUse", call("Bash", command="ls $(pwd)")),
        "before a patch": ("PreToolUse", call("apply_patch", command=PATCH)),
        "before a subagent's call": (
            "PreToolUse",
            call("Bash", command="ls") | {"agent_id": "a", "agent_type": "default"},
        ),
        "a prompt with a hook": ("UserPromptSubmit", {"prompt": "Go on."}),
        "the end of a turn": ("Stop", {"last_assistant_message": "Done."}),
    },
    "gemini": {
        "before a plain command": ("BeforeTool", call("run_shell_command", command="git status && ls src | head")),
        "before a command with $(...)": ("BeforeTool", call("run_shell_command", command="ls $(pwd)")),
        "before a write": ("BeforeTool", call("write_file", file_path="a.txt", content="text")),
    },
}


def entry(box, harness, event, **payload):
    """The installed entry, as the harness's shell runs it. This process stands for the harness."""
    command = json.loads(box.read(FILES[harness]))["hooks"][event][0]["hooks"][0]["command"]
    text = json.dumps({"session_id": "s", "source": "startup", **payload})

    def send():
        done = box.sh("/bin/sh", "-c", command, stdin=text)
        assert done.returncode == 0 and '"deny"' not in done.stdout, done.stdout + done.stderr

    return send


def mean_of(measure, times=10):
    def after_a_pause():
        time.sleep(PAUSE_SECONDS)
        return measure()

    return lambda: statistics.mean(after_a_pause() for _ in range(times))


def hook(new_box):
    """Only the prompt has a hook, which is trivial, and whose time is not subtracted."""
    measures = {"python -I -c pass": mean_of(bare_python)}
    for harness, events in EVENTS.items():
        box = new_box()
        configure(box, harness, on("UserPromptSubmit", "true"), matcher="NotebookEdit")
        entry(box, harness, "SessionStart")()
        for name, (event, payload) in events.items():
            send = entry(box, harness, event, **payload)
            measures[f"{harness}, {name}"] = mean_of(lambda send=send: seconds(send))
    bare, *others = interleaved(measures, 7).items()
    for name, spent in others:
        judge(f"{name}, over bare Python", spent / bare[1], 2.5)


def with_plugins(box, count):
    """Each has ten skills, a command and an agent, for six harnesses."""
    box.use("claude", "bun", "omp", "node", "pi", "opencode", "codex", "gemini")
    for number in range(count + 1):
        prose = f"Do step {number}, then the next one. " * 30
        parts = {f"skills/s{n}/SKILL.md": skill(f"s{n}-of-{number}", prose) for n in range(10)}
        parts |= {"commands/c.md": skill(f"c{number}", prose), "agents/a.md": skill(f"a{number}", prose)}
        write_files(box.root / f"p{number}", parts)
    run(box, OMPBRIDGE, "add", *(box.root / f"p{number}" for number in range(1, count + 1)), "--yes")
    return box


def _measures(box):
    start, end = (entry(box, "codex", event) for event in ("SessionStart", "SessionEnd"))

    def starting():
        spent = seconds(start)
        end()
        return spent

    def adding():
        spent = seconds(lambda: run(box, OMPBRIDGE, "add", box.root / "p0", "--yes"))
        run(box, OMPBRIDGE, "remove", "p0")
        return spent

    steady = {
        "start in Codex": starting,
        "idle sync": lambda: seconds(lambda: run(box, OMPBRIDGE, "sync")),
        "doctor": lambda: seconds(lambda: box.sh(OMPBRIDGE, "doctor")),
    }
    return steady, adding


def scale(new_box):
    (few, add_to_few), (many, add_to_many) = (_measures(with_plugins(new_box(), count)) for count in (20, 200))
    pairs = {name: (few[name], many[name]) for name in few} | {"adding one more": (add_to_few, add_to_many)}
    for name, (of_few, of_many) in pairs.items():
        small, large = interleaved({f"{name}, 20 plugins": of_few, f"{name}, 200 plugins": of_many}, 5).values()
        judge(f"{name}, 200 plugins over 20", large / small, 2 if name == "start in Codex" else 4)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    judge("the most memory that any process has taken", peak, 150, " MB")
