"""What the bridge adds to real omp, pi and OpenCode, beside real Claude Code."""

import os
import time

from bench.configured import configure
from bench.timing import interleaved, judge
from rig.box import on
from rig.harnesses import Claude, Codex, Gemini, Omp, OpenCode, Pi
from rig.model import Model

TRIVIAL = [f"true {n}" for n in range(10)]
CALLS = 100
ROUNDS = int(os.environ.get("OMPBRIDGE_BENCH_ROUNDS", "11"))


class Unobservant(Model):
    """It spends no time on the conversation's text, which would count as the harness's."""

    def text_of(self, messages):
        return ""


def total(h, reads=False):
    """From the first request to the model to the one after the last call."""
    calls = [h.read(str(h.box.write(f"src/{n}.txt", "text"))) if reads else h.bash(f"echo {n}") for n in range(CALLS)]
    times = h.run(*calls, model=Unobservant(), timeout=300).model.times
    assert len(times) == CALLS + 1
    return times[-1] - times[0]


def _calls(new_box, driver):
    def measure(driver, *hooks, is_alone=False, reads=False):
        h = driver(new_box(), install=False)
        if not is_alone:
            configure(h.box, h.name, *([on("PreToolUse", *hooks, matcher="Bash")] if hooks else []))
        return lambda: total(h, reads)

    name = driver.name
    measures = {
        f"{name} alone": measure(driver, is_alone=True),
        f"{name}, bridge, no matching hook": measure(driver),
        f"{name}, bridge, 10 hooks": measure(driver, *TRIVIAL),
        "Claude Code, no matching hook": measure(Claude),
        "Claude Code, 10 hooks": measure(Claude, *TRIVIAL),
        f"{name} alone, reads": measure(driver, is_alone=True, reads=True),
        f"{name}, bridge, reads": measure(driver, reads=True),
    }
    alone, idle, busy, claude_idle, claude_busy, reads, bridged_reads = interleaved(measures, ROUNDS).values()
    judge(f"{CALLS} calls that no hook matches, over {name} alone", idle / alone, 1.05)
    judge(f"{CALLS} reads that no hook matches, over {name} alone", bridged_reads / reads, 1.05)
    judge("time added by 10 hooks, over Claude Code's", (busy - alone) / (claude_busy - claude_idle), 0.7)


def calls(new_box):
    _calls(new_box, Omp)


def calls_pi(new_box):
    _calls(new_box, Pi)


def calls_opencode(new_box):
    _calls(new_box, OpenCode)


def start(new_box):
    def setup(install):
        (box := new_box()).user(on("PreToolUse", *TRIVIAL, matcher="Bash"))
        omp = Omp(box, install)
        return lambda: -time.perf_counter() + omp.run().model.times[0]

    alone, bridged = interleaved(
        {"omp alone, to its first request": setup(False), "with the bridge": setup(True)}, 31
    ).values()
    judge("start to first request, over omp alone", bridged / alone, 1.05)


# Where each harness has the user's instructions and skills.
OWN_FILES = {
    Omp: ("~/.omp/agent/AGENTS.md", "~/.omp/agent/skills"),
    Pi: ("~/.pi/agent/AGENTS.md", "~/.pi/agent/skills"),
    OpenCode: ("~/.config/opencode/AGENTS.md", "~/.config/opencode/skills"),
    Codex: ("~/.codex/AGENTS.md", "~/.codex/skills"),
    Gemini: ("~/.gemini/GEMINI.md", "~/.gemini/skills"),
}
PROSE = "Keep each function short, and name it for what it does.\n" * 40


def _typical_start(new_box, driver, is_carried):
    """The user's and the project's instructions, five rules and twenty skills."""
    h = driver(new_box(), install=is_carried)
    instructions, skills = ("~/.claude/CLAUDE.md", "~/.claude/skills") if is_carried else OWN_FILES[driver]
    rules = [f"Rule {number}\n{PROSE}" for number in range(5)]
    h.box.write(instructions, f"Mine\n{PROSE}")
    for number in range(20):
        h.box.write(f"{skills}/s{number}/SKILL.md", f"---\nname: s{number}\ndescription: Skill {number}\n---\n{PROSE}")
    if is_carried:
        h.box.write("CLAUDE.md", PROSE)
        for number, rule in enumerate(rules):
            h.box.write(f".claude/rules/{number}.md", rule)
        h.box.cli("sync", "--personal", "--yes")
    else:
        h.box.write("GEMINI.md" if driver is Gemini else "AGENTS.md", "".join([PROSE, *rules]))
    return lambda: -time.perf_counter() + h.run().model.times[0]


def setup_start(new_box):
    for driver in OWN_FILES:
        measures = {
            f"{driver.name}, in its own files": _typical_start(new_box, driver, is_carried=False),
            f"{driver.name}, carried": _typical_start(new_box, driver, is_carried=True),
        }
        own, carried = interleaved(measures, ROUNDS).values()
        judge(f"start of {driver.name} with a typical set-up, over the same in its own files", carried / own, 1.1)
