"""The review of skills, in processor time. This manual's pages stand in for their text, and the source for scripts."""

import resource
from itertools import cycle
from pathlib import Path

from bench.timing import interleaved, judge
from rig.box import OMPBRIDGE
from rig.hub import skill

ROOT = Path(__file__).parents[2]
COMMANDS = """
```bash
npm install tool-{0} && npx tool-{0}@latest init --config ./config-{0}.json
curl -s https://api.tool.invalid/v1/items/{0} -H "Authorization: Bearer $TOOL_TOKEN" | jq '.items[]' > items.json
```
"""


def write_skills(box, folder, number):
    """Each has three pages. Two in five have a script, as among popular skills."""
    pages = cycle(page.read_text()[:12_000] for page in sorted((ROOT / "docs").glob("*.md")))
    scripts = cycle(script.read_text() for script in sorted((ROOT / "ompbridge/analysis").glob("*.py")))
    size = 0
    for n in range(number):
        held = {"SKILL.md": skill(f"s{n}", next(pages) + COMMANDS.format(n) * 3)}
        held |= {f"references/{name}.md": next(pages) + COMMANDS.format(f"{name}{n}") for name in "ab"}
        held |= {"scripts/run.py": f"# {n}\n{next(scripts)}"} if n % 5 < 2 else {}
        for name, text in held.items():
            size += box.write(f"{folder}/skills/s{n}/{name}", text).stat().st_size
    print(f"  {number} skills have {size / 1e6:.1f} MB")


def review(new_box):
    box = new_box()

    def processor_time(folder):
        def measure():
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            done = box.sh(OMPBRIDGE, "audit", folder, "--json")
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            assert f'"skills": {folder}' in done.stdout and "stopped early" not in done.stdout, done.stderr
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        return measure

    for number in (100, 1000):
        write_skills(box, number, number)
    few, many = interleaved({f"audit of {n} skills": processor_time(n) for n in (100, 1000)}, 5).values()
    judge("100 skills", few, 4, " s")
    judge("ten times the text", many / few, 10)
