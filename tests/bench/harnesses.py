"""What the bridge adds to real omp, beside real Claude Code and the floor."""

import statistics
import subprocess
import time
from itertools import pairwise

from bench.timing import interleaved, judge, seconds
from rig.box import on
from rig.harnesses import Claude, Omp

TRIVIAL = [f"true {n}" for n in range(10)]
CALLS = 60
EMPTY = """export default pi => ["tool_call", "tool_result", "message_end"].map(e => pi.on(e, async () => {}));"""


def per_call(h):
    times = h.run(*(h.bash(f"echo {n}") for n in range(CALLS))).model.times
    assert len(times) == CALLS + 1
    # omp sleeps for 20 ms whenever 50 ms have passed. The lower quartile is a call without that sleep.
    return statistics.quantiles([later - earlier for earlier, later in pairwise(times[5:])], n=4)[0]


def floor():
    def spawn():
        for process in [subprocess.Popen(["/bin/sh", "-c", command], stdin=subprocess.PIPE) for command in TRIVIAL]:
            process.communicate(b"{}")

    return statistics.median(seconds(spawn) for _ in range(CALLS))


def calls(new_box):
    def setup(driver, matcher, extension=None, **options):
        (box := new_box()).user(on("PreToolUse", *TRIVIAL, matcher=matcher))
        if extension:
            box.write("~/.omp/agent/extensions/empty.ts", extension)
        h = driver(box, **options)
        return lambda: per_call(h)

    found = interleaved(
        {
            "omp alone": setup(Omp, "Bash", install=False),
            "omp, bridge, no matching hook": setup(Omp, "Write"),
            "omp, bridge, 10 hooks": setup(Omp, "Bash"),
            "Claude Code, no matching hook": setup(Claude, "Write"),
            "Claude Code, 10 hooks": setup(Claude, "Bash"),
            "omp, three empty handlers": setup(Omp, "Bash", EMPTY, install=False),
            "floor: spawning the 10 hooks": floor,
        },
        9,
    )
    alone, idle, busy, claude_idle, claude_busy, *_ = found.values()
    judge("tool call with no matching hook, over omp alone", idle / alone, 1.05)
    judge("time added by 10 hooks, over Claude Code's", (busy - alone) / (claude_busy - claude_idle), 0.8)


def start(new_box):
    def setup(install):
        (box := new_box()).user(on("PreToolUse", *TRIVIAL, matcher="Bash"))
        omp = Omp(box, install)
        return lambda: -time.perf_counter() + omp.run().model.times[0]

    alone, bridged = interleaved(
        {"omp alone, to its first request": setup(False), "with the bridge": setup(True)}, 31
    ).values()
    judge("start to first request, over omp alone", bridged / alone, 1.05)
