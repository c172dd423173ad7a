"""Seeded property tests: no script crashes the tracing or the audit, or takes them past their limits."""

import random

import pytest

from ompbridge.audit.output import json_report
from ompbridge.audit.scan import scan
from ompbridge.local.project import Project
from ompbridge.syntax import shell
from ompbridge.trust import executed
from rig.box import on

COMMON = [*"()[]{}'\"`\\,;./*=+%:$01xyé\n\0\u202e", "..", "a.sh", "b.py", "c.js"]
PIECES = {
    "a.sh": r"""sh|. ./a.sh|python3 b.py|node c.js|eval|cd|"$@"|$1|$(|${x:-|&&|<<E|>|for x in|do|done|if|fi|x=$x$x
        |f() {|dirname "$0"|sh -c|curl u|exec|env|timeout|flock|uv run|npx|pip install|tee ~/x""",
    "b.py": """subprocess.run(|os.system(|import subprocess, os\n|from os import system as x\n|def f(x, *y):|return|f(
        |Path(__file__)|.parent|.parents[1]|f"{x}"|x = x + x\n|for x in y:|lambda|sys.argv[1]|os.environ|exec(open(
        |.format(|.join(|cwd=|["sh", "a.sh"]|open(|.write_text(|os.path.join(|self.x|os.getenv(|.with_name(|URL(""",
    "c.js": """require("child_process")|.execSync(|spawn(|const x =|=>|function f(x, ...y) {|return|`${x}`|__dirname
        |import {a as x} from "fs"|path.join(|new URL(|process.env|.forEach(|{cwd: x}|const {x} =|fetch(|import(
        |writeFileSync(|Bun.$|?|for (const x of y)|"sh a.sh"|.split(""",
}
ENORMOUS = [
    ("a.sh", "x=ab\n" + "x=$x$x\n" * 500 + 'sh "$x"'),
    ("a.sh", "$(" * 1500),
    ("a.sh", 'sh a.sh "$1x" "$@"\n' * 30),
    ("b.py", "import os\nx = 'ab'\n" + "x = x + x\n" * 2000 + "os.system(x)"),
    ("b.py", "import os\nos.system(" + "'a' + " * 20_000 + "'a')"),
    ("b.py", "import os\n" + "os.system('sh a.sh ' + x)\n" * 3000),
    ("b.py", "import os\ndef f(x):\n    return f(f(x)) + f(x)\nos.system(f(1))\n" + "(" * 50_000),
    ("c.js", "const a = b, b = a; exec(a); a.b(" + "[" * 30_000),
    ("c.js", "require(x)" + ".a()" * 20_000),
]


def soup(name, rng):
    pieces = [piece.strip(" ") for piece in PIECES[name].split("|")]
    return " ".join(rng.choice(pieces if rng.random() < 0.6 else COMMON) for _ in range(rng.randint(1, 60)))


def check(box, files):
    for name, text in files.items():
        box.write(name, text)
    report = scan(Project.at(box.proj))
    traces = [finding.subject.executed for finding in report.findings]
    assert len({finding.subject.item for finding in report.findings}) == 3, files
    assert json_report.as_json([report])["repos"][0]["summary"]
    for trace in traces:
        assert 0 < len(trace.digests) <= executed.MAX_FILES
        assert all(len(code.script.commands) <= shell.MAX_COMMANDS * 2 for code in trace.code if code.script)


@pytest.fixture
def hooked(inside):
    inside.project(on("Stop", "sh a.sh 1 x", "python3 b.py a.sh", "node c.js"))
    for name in PIECES:
        inside.write(name, "")
    return inside


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_a_languages_pieces_breaks_the_audit(hooked, seed):
    rng = random.Random(seed)
    for _ in range(100):
        check(hooked, {name: soup(name, rng) for name in PIECES})


@pytest.mark.parametrize(("name", "text"), ENORMOUS, ids=range(len(ENORMOUS)))
def test_a_script_built_to_explode_stays_within_the_limits(hooked, name, text):
    check(hooked, {name: text})
