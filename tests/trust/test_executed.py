import pytest

from ompbridge.local.project import Project
from ompbridge.trust.executed import Tracer


def executed(box, command, files):
    for name, text in files.items():
        box.write(name, text)
    tracer = Tracer(project := Project.at(box.proj))
    tracer.shell(command)
    return sorted(map(project.relative, tracer.result.digests))


@pytest.mark.parametrize(
    "command",
    [
        "./h/a.sh",
        '"$CLAUDE_PROJECT_DIR"/h/a.sh arg',
        'bash -eo pipefail "${CLAUDE_PROJECT_DIR:-.}/h/a.sh"',
        '"$(git rev-parse --show-toplevel)/h/a.sh"',
        "cd h && sh a.sh",
        "A=1 timeout 5 env B=2 h/a.sh",
        "bash -c 'true; . h/a.sh'",
        "sh < h/a.sh",
        "cat h/a.sh | sh",
        'eval "$(cat h/a.sh)"',
        'S=h/a.sh; [ -x "$S" ] && "$S"',
        'for f in h/*.sh; do sh "$f"; done',
        "uv run --with x h/a.sh",
        "BASH_ENV=h/a.sh bash -c true",
        'echo "$(h/a.sh)" >> log.txt',
    ],
)
def test_the_script_is_found(inside, command):
    assert executed(inside, command, {"h/a.sh": "true\n", "log.txt": ""}) == ["h/a.sh"]


@pytest.mark.parametrize(
    "command", ["echo x >> h/a.sh", "cat h/a.sh", "grep -f h/a.sh", "prettier --write h/a.sh", "# h/a.sh"]
)
def test_a_file_that_is_only_read_or_written_is_not(inside, command):
    assert executed(inside, command, {"h/a.sh": "true\n"}) == []


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (
            "sh h/a.sh",
            {
                "h/a.sh": 'D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n. "$D/../lib/b.sh"',
                "lib/b.sh": ". ${0%/*}/c",
                "lib/c": "",
            },
        ),
        (
            "h/a",
            {
                "h/a": "#!/usr/bin/env python3\nimport json, b\nfrom p import c",
                "h/b.py": "",
                "h/p/__init__.py": "",
                "h/p/c.py": "from . import d",
                "h/p/d.py": "",
            },
        ),
        (
            "python3 -u h/a.py",
            {"h/a.py": "sys.path.insert(0, str(Path(__file__).parent / 'lib'))\nimport b", "h/lib/b.py": ""},
        ),
        ("python -m p.a", {"p/__init__.py": "", "p/a.py": "import b", "b.py": ""}),
        ("npx tsx h/a.ts", {"h/a.ts": "import x from './b.js'; require('../c')", "h/b.ts": "", "c/index.js": ""}),
        ("node -r ./p.js h/a.mjs", {"p.js": "", "h/a.mjs": "spawn('bun', [join(here, 'b.js')])", "h/b.js": ""}),
        ("ruby a.rb", {"a.rb": "require_relative 'b'", "b.rb": ""}),
    ],
)
def test_what_a_script_loads_is_followed(inside, command, files):
    inside.write("h/unrelated.py", "")
    assert executed(inside, command, files) == sorted(files)


def test_scripts_that_source_each_other_end(inside):
    assert executed(inside, "sh a.sh", {"a.sh": ". ./b.sh", "b.sh": ". ./a.sh"}) == ["a.sh", "b.sh"]
