"""`audit` and `stats`."""

import json
import time

from bench.timing import bare_python, interleaved, judge, seconds
from rig.box import on, refusing, settings
from rig.harnesses import Omp


def waited_for(box, *argv, code=0):
    """With variables of its own, a command gets a process that starts from nothing."""
    return seconds(lambda: box.cli(*argv, code=code, env={}))


def repository(box, folder, files=0):
    hooks = [
        on("PreToolUse", '"$CLAUDE_PROJECT_DIR"/.claude/guard.sh', matcher="Bash"),
        on("PostToolUse", "python3 .claude/format.py"),
    ]
    box.write(
        f"{folder}/.claude/settings.json",
        settings(*hooks, on("Stop", "make check"), permissions={"allow": ["Bash(ls)"]}),
    )
    box.write(f"{folder}/.claude/guard.sh", f"#!/bin/sh\n{refusing('rm -rf')}\n")
    box.write(f"{folder}/.claude/format.py", "import json, subprocess, sys\nsubprocess.run(['ruff', 'format'])\n")
    box.write(f"{folder}/.mcp.json", {"mcpServers": {"docs": {"command": "npx", "args": ["-y", "docs-server"]}}})
    box.write(f"{folder}/.git/config", "[core]\n\tbare = false\n")
    for n in range(files):
        box.write(f"{folder}/src/{n // 100}/{n}.py", "")


def audit(new_box):
    box = new_box()
    repository(box, "small", 100)
    repository(box, "large", 100_000)
    for n in range(1000):
        repository(box, f"many/{n}")

    def run(*argv):
        return lambda: waited_for(box, "audit", *argv, code=1)

    measures = {
        "python -I -c pass": bare_python,
        "audit, 100 files": run("small"),
        "audit, 100,000 files": run("large"),
    }
    bare, small, large, many = interleaved({**measures, "audit, 1,000 repositories": run("-r", "many")}, 9).values()
    judge("audit of 100 files, over bare Python", small / bare, 12)
    judge("audit of 100,000 files, over bare Python", large / bare, 12)
    judge("1,000 repositories over one", many / small, 25)


FUNCTION = """check_{n}() {{
    local word="$1" log="$LOGS/{n}.log"
    if echo "$word" | grep -q "pattern {n}"; then printf '%s\\n' "$(date +%s) $word" >> "$log"; fi
}}
"""


def library(new_box):
    """Each hook has a script and an argument of its own, and sources one library of 250 functions."""

    def project(hooks):
        box = new_box()
        box.write("lib.sh", "".join(FUNCTION.format(n=n) for n in range(250)))
        for n in range(hooks):
            box.write(f"hooks/{n}.sh", f'. "$(dirname "$0")/../lib.sh"\ncheck_{n} "$1"\n')
        box.project(on("PreToolUse", *(f"sh hooks/{n}.sh word{n}" for n in range(hooks)), matcher="Write"))
        box.cli("trust", "--yes")
        return box

    def auditing(box):
        return lambda: waited_for(box, "audit")

    def starting(box):
        omp = Omp(box)
        return lambda: -time.perf_counter() + omp.run(omp.bash("true")).model.times[1]

    few, many = project(1), project(50)
    one, fifty = interleaved({"audit, 1 hook": auditing(few), "audit, 50 hooks": auditing(many)}, 15).values()
    judge("audit of 50 hooks that source one library, over one", fifty / one, 2)
    one, fifty = interleaved({"omp to its first call, 1 hook": starting(few), "50 hooks": starting(many)}, 9).values()
    judge("start of omp with 50 such hooks, over one", fifty / one, 2)


def stats(new_box):
    def journal(count):
        box, now = new_box(), time.time()
        kinds = [
            {"kind": "tool", "tool": "Edit", "ok": True, "file": "/work/project/src/a.py"},
            {
                "kind": "hook",
                "hook": "1a2b3c4d",
                "event": "PreToolUse",
                "command": "guard.sh",
                "decision": "ok",
                "ms": 3.1,
            },
            {
                "kind": "usage",
                "model": "m",
                "cost": 0.01,
                "input": 100,
                "output": 10,
                "cache_read": 0,
                "cache_write": 0,
            },
        ]
        rows = (
            {
                "v": 1,
                "time": now - n * 20,
                "harness": "omp",
                "session": f"s{n // 300}",
                "project": "/work/project",
                **kinds[n % 3],
            }
            | ({"id": f"m{n}"} if n % 3 == 2 else {})
            for n in range(count)
        )
        box.write("~/.local/state/ompbridge/journal/2999-01-01.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        return lambda: waited_for(box, "stats")

    measures = {
        "python -I -c pass": bare_python,
        "stats, 100,000 rows": journal(100_000),
        "stats, 200,000 rows": journal(200_000),
    }
    bare, rows, doubled = interleaved(measures, 9).values()
    judge("stats of 100,000 rows, over bare Python", rows / bare, 100)
    judge("twice the rows", doubled / rows, 2)
