"""A command that is killed at any step is finished by running it again, and leaves no litter."""

import itertools
import re
import shutil
import subprocess

import pytest

from rig.hub import plugin, skill, snapshot, write_files

HARNESSES = ["--harness=pi", "--harness=codex", "--harness=gemini"]
ADD = ["add", "./kit", "--yes", *HARNESSES, "--harness=claude"]
COMMANDS = {
    "add": ADD,
    "update": ["update", "--yes"],
    "remove": ["remove", "kit"],
    "install": ["install", *HARNESSES],
    "uninstall": ["uninstall", "--harness=all"],
}


def version(box, word):
    files = {"skills/s/SKILL.md": skill("s", word), "agents/a.md": f"---\ndescription: d\n---\n{word}"}
    write_files(box.path("kit"), plugin(blocks=word) | files)


def state(box):
    """The harnesses' files whole, and the names of any litter among ompbridge's own."""
    found = snapshot(box.home)
    litter = [path for path in found if re.search(r"\.tmp$|\.ompbridge-|unfinished|/staging/|/edits/", path)]
    return {path: data for path, data in found.items() if ".local/state" not in path}, litter


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_at_each_step(box, name):
    version(box, "old")
    if name not in ("add", "install"):
        box.cli(*ADD)
    version(box, "new")
    subprocess.run(["cp", "-a", box.home, box.root / "start"], check=True)
    box.cli(*COMMANDS[name])
    finished = state(box)
    assert finished[1] == []
    for step in itertools.count(1):
        shutil.rmtree(box.home)
        subprocess.run(["cp", "-a", box.root / "start", box.home], check=True)
        if box.cli(*COMMANDS[name], code=None, interrupt=("kill", step)).returncode == 0:
            break
        box.cli(*COMMANDS[name])
        assert state(box) == finished, step
    assert step > 3
