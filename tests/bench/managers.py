"""A repository of loose skills, beside `npx skills` and dotagents. Both are installed, so npx adds no time."""

import shutil

from bench.plugins import run
from bench.timing import interleaved, judge, seconds
from rig.box import OMPBRIDGE
from rig.hub import Hub, skill

PARAGRAPH = "Look at the layout first, and keep each heading short. Then check the result with the user.\n\n"


def skills(count):
    files = {}
    for number in range(count):
        files[f"skills/s{number}/SKILL.md"] = skill(f"s{number}", PARAGRAPH * 50, name=f"s{number}")
        files[f"skills/s{number}/notes.md"] = PARAGRAPH * 50
    return files


def managers(new_box):
    """For Claude Code and Codex, at user scope. `npx skills` has nothing like `sync` there, so it only adds."""
    commands = {
        "ompbridge": (OMPBRIDGE, "add", "acme/pack", "--yes"),
        "npx skills": ("skills", "add", "acme/pack", "--global", "--yes", "--agent", "claude-code", "codex"),
        "dotagents": ("dotagents", "--user", "add", "acme/pack", "--all"),
    }
    boxes = {name: new_box() for name in commands}

    def from_nothing(name):
        box = boxes[name]
        box.use("node", "claude", "codex", "skills", "dotagents")
        box.env["DISABLE_TELEMETRY"] = "1"
        hub = Hub(box)
        hub.publish("acme/pack", skills(14))

        def measure():
            shutil.rmtree(box.home)
            hub.serve_to(box)
            if name == "dotagents":  # its own `init` would fetch a skill
                box.write("~/.agents/agents.toml", 'version = 1\nagents = ["claude", "codex"]\n')
            taken = seconds(lambda: run(box, *commands[name]))
            assert any(box.home.rglob("*s13/SKILL.md"))
            return taken

        return measure

    def idle(name, *argv):
        return lambda: seconds(lambda: run(boxes[name], *argv))

    ours, *others = interleaved({f"{name}, 14 skills": from_nothing(name) for name in commands}, 11).values()
    judge("adding, over the faster of the others", ours / min(others), 1)
    measures = {
        "ompbridge sync": idle("ompbridge", OMPBRIDGE, "sync"),
        "dotagents sync": idle("dotagents", "dotagents", "--user", "sync"),
    }
    ours, theirs = interleaved(measures, 15).values()
    judge("sync with nothing to do, over dotagents", ours / theirs, 1)


def listing(new_box):
    """Until the names of a repository's skills are known, as for the picker or the advice on a wrong --only."""

    def of(count):
        box = new_box()
        Hub(box).publish("acme/pack", skills(count))

        def refused():
            assert "Did you mean" in box.sh(OMPBRIDGE, "add", "acme/pack", "--only=s9x").stderr

        return lambda: seconds(refused)

    hundred, thousand = interleaved({"100 skills": of(100), "1,000 skills": of(1000)}, 7).values()
    judge("ten times the skills", thousand / hundred, 10)
