"""The resident worker over many events."""

import os
import statistics
from pathlib import Path

from bench.timing import interleaved, judge, seconds
from rig.box import on
from rig.sessions import Worker

PATHS = ("**/*.key%d", "secrets%d/**", "~/.config%d/**", "//etc/file%d")


def events(worker, count):
    def one():
        number = next(worker.ids)
        call = {"tool": "bash", "id": f"t{number}", "input": {"command": "echo hi"}}
        said = [
            {"role": "toolResult", "toolCallId": f"t{number}", "toolName": "bash", "timestamp": number, "content": "hi"}
        ]
        worker.request("tool_call", **call)
        worker.request("tool_result", **call, content="hi", recent=said)
        worker.seen.clear()

    return statistics.median(seconds(one) for _ in range(count))


def usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    children = "".join(task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children"))
    return int(status["VmRSS"].split()[0]) / 1024, len(os.listdir(f"/proc/{pid}/fd")), len(children.split())


def worker(new_box):
    def started(*groups):
        (box := new_box()).user(*groups)
        (each := Worker(box)).request("start", source="startup")
        return each

    with started(on("PreToolUse", "true")) as old, started(on("PreToolUse", "true")) as young:
        events(old, 100)
        early = usage(old.process.pid)
        events(old, 10_000)
        late = usage(old.process.pid)
        print(f"  MB, descriptors, children: {early} after 100 calls, {late} after 10,000")
        judge("worker memory", late[0], 40, " MB")
        found = interleaved(
            {"call 10,000 and on": lambda: events(old, 3), "call 10 and on": lambda: events(young, 3)}, 31
        )
        judge("late call over early call", found["call 10,000 and on"] / found["call 10 and on"], 1.2)
    others = [on("PreToolUse", f"true {n}", matcher=f"Other{n}|mcp__s{n}__.*") for n in range(500)]
    with started(*others) as many, started(*others[:5]) as few:
        found = interleaved({"500 hooks that do not match": lambda: events(many, 50), "5": lambda: events(few, 50)}, 31)
        judge("500 hooks over 5", found["500 hooks that do not match"] / found["5"], 1.2)


def rules(new_box):
    deny = [f"Bash({program}{n} sub:*)" for n in range(60) for program in ("git", "rm", "tool")]
    deny += [f"Bash(* --flag{n} *)" for n in range(60)]
    deny += [f"{tool}({form % n})" for n in range(20) for tool in ("Read", "Edit") for form in PATHS]

    def started(listed):
        (box := new_box()).user(permissions={"deny": listed})
        (each := Worker(box)).request("start", source="startup")
        return each

    def calls(worker):
        worker.seen.clear()
        return statistics.median(
            seconds(lambda: worker.call(command="git status && cat src/a.py | head")) for _ in range(50)
        )

    with started(deny) as many, started([]) as none:
        found = interleaved({f"{len(deny)} rules": lambda: calls(many), "no rule": lambda: calls(none)}, 31)
        judge("time that 400 rules add", (found["400 rules"] - found["no rule"]) * 1000, 0.5, " ms")
