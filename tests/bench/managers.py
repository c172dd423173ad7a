"""A repository of loose skills, beside `npx skills` and dotagents."""

import shutil

from bench.plugins import run
from bench.timing import interleaved, judge, seconds
from rig import programs
from rig.box import OMPBRIDGE
from rig.hub import Hub, skill

PARAGRAPH = "Look at the layout first, and keep each heading short. Then check the result with the user.\n\n"


def skills(count):
    files = {}
    for number in range(count):
        files[f"skills/s{number}/SKILL.md"] = skill(f"s{number}", PARAGRAPH * 50, name=f"s{number}")
        files[f"skills/s{number}/notes.md"] = PARAGRAPH * 50
    return files


def both_ways(program, *words):
    """Installed, and through npx as its manual says. npx finds it on disk, and so asks no registry."""
    npx = (shutil.which("npx"), "--offline", "--prefix", programs.CACHE / program)
    return {program: (program, *words), f"npx {program}": (*npx, program, *words)}


def managers(new_box):
    """For Claude Code and Codex, at user scope. `npx skills` has nothing like `sync` there, so it only adds."""
    commands = {
        "ompbridge": (OMPBRIDGE, "add", "acme/pack", "--yes"),
        **both_ways("skills", "add", "acme/pack", "--global", "--yes", "--agent", "claude-code", "codex"),
        **both_ways("dotagents", "--user", "add", "acme/pack", "--all"),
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
            if "dotagents" in name:  # its own `init` would fetch a skill
                box.write("~/.agents/agents.toml", 'version = 1\nagents = ["claude", "codex"]\n')
            taken = seconds(lambda: run(box, *commands[name]))
            assert any(box.home.rglob("*s13/SKILL.md"))
            return taken

        return measure

    def idle(name, *argv):
        return lambda: seconds(lambda: run(boxes[name], *argv))

    added = interleaved({f"{name}, 14 skills": from_nothing(name) for name in commands}, 11)
    ours, skills_alone, npx_skills, dotagents, npx_dotagents = added.values()
    judge("adding, over the faster through npx", ours / min(npx_skills, npx_dotagents), 1)
    judge("adding, over the faster installed", ours / min(skills_alone, dotagents), 1)
    syncing = {"ompbridge": (OMPBRIDGE, "sync"), **both_ways("dotagents", "--user", "sync")}
    measures = {f"{name} sync": idle(name, *argv) for name, argv in syncing.items()}
    ours, installed, npx = interleaved(measures, 15).values()
    judge("sync with nothing to do, over dotagents through npx", ours / npx, 1)
    judge("sync with nothing to do, over dotagents installed", ours / installed, 1)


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
