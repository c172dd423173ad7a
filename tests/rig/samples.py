"""The samples of output in the docs, from real commands in a terminal. To write them again, from `tests`:

python -m rig.samples
"""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from rig.box import Box, on, settings
from rig.sessions import Terminal, Worker

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / f"docs/{name}.md" for name in ("audit", "moving", "troubleshooting"))]
BLOCKED = '{"command": "rm -rf build"}'


def shown(box, *argv, answer=None):
    with Terminal(box, ["ompbridge", *argv], size=(100, 50)) as terminal:
        if answer:
            terminal.see("[y/N]")
            terminal.press(answer, "Enter")
        terminal.see("EXIT")
        output = terminal.screen().rpartition("EXIT")[0]
    return f"$ ompbridge {shlex.join(argv)}\n{output}"


def make_site(box):
    box.write("~/site/.mcp.json", {"mcpServers": {"docs": {"command": "npx", "args": ["-y", "docs-server"]}}})
    box.write("~/site/setup.sh", "npm ci\n")
    box.write("~/site/.claude/settings.json", settings(on("SessionStart", "sh setup.sh")))


def converse(box):
    box.user(permissions={"ask": ["Bash(git push *)"]})
    with Worker(box, dialogs=True, answers={"confirm": True}) as worker:
        worker.call(command="rm -rf build")
        worker.call(command="git push origin main")


def samples(root):
    """As in a clone in the home folder, on a machine that has omp."""
    box = Box(root, "home/ompbridge")
    box.use("bun", "omp")
    shutil.copytree(ROOT / "docs/example", box.proj / "docs/example")
    box.cli("install")
    make_site(box)
    found = {"add": shown(box, "add", "./docs/example", answer="y")}
    found["test"] = shown(box, "test", "PreToolUse", "--input", BLOCKED)
    found |= {"audit": shown(box, "audit", "../site"), "doctor": shown(box, "doctor")}
    converse(box)
    return found | {"log": shown(box, "log")}


def without_times(text):
    return re.sub(r"\d\d-\d\d \d\d:\d\d:\d\d|\d+ ms", "TIME", text)


def filled(text, found):
    def fill(marker):
        return f"<!-- sample: {marker[1]} -->\n```console\n{found[marker[1]]}```\n<!-- end -->"

    return re.sub(r"<!-- sample: (\w+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = samples(folder)
    for page in PAGES:
        page.write_text(filled(page.read_text(), made))
