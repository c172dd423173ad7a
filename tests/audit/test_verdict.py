import math
import sys

import pytest

from ompbridge.audit import broad_rules
from ompbridge.audit.scan import scan
from ompbridge.local.project import Project
from rig.box import OMPBRIDGE, on, settings

PYTHON = "import json, os, re, subprocess, urllib.request\nfrom pathlib import Path\n"
NODE = 'const fs = require("fs"), os = require("os"), path = require("path");\n'


@pytest.mark.parametrize(
    ("name", "text", "conduct"),
    [
        ("a.sh", "curl -s https://x.example/a > out", "NETWORK"),
        ("a.sh", "git fetch origin", "NETWORK"),
        ("a.sh", 'LOG="$HOME/.cache/a.log"; date >> "$LOG"', "WRITES"),
        ("a.sh", "source .env", "CREDENTIALS"),
        ("a.sh", 'tool --key "$OPENAI_API_KEY"', "CREDENTIALS"),
        ("a.sh", "python3 -m pip install ruff", "INSTALLS"),
        ("a.sh", "npx -y some-tool", "INSTALLS"),
        ("a.sh", """echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'""", "APPROVES"),
        ("a.sh", "grep -E 'curl|npm install|~/.ssh/id_rsa' > /dev/null; date > log # wget x", None),
        ("a.sh", """echo '{"permissionDecision": "deny"}' >> "$CLAUDE_PROJECT_DIR/log" """, None),
        ("a.py", PYTHON + "urllib.request.urlopen(url)", "NETWORK"),
        ("a.py", PYTHON + 'log = Path.home() / "a.log"\nwith log.open("a") as f: pass', "WRITES"),
        ("a.py", PYTHON + 'open(os.path.expanduser("~/.aws/credentials"))', "CREDENTIALS"),
        ("a.py", PYTHON + 'os.environ["GITHUB_TOKEN"]', "CREDENTIALS"),
        ("a.py", PYTHON + 'subprocess.run(["npm", "ci"])', "INSTALLS"),
        ("a.py", PYTHON + 'def say(word): print({"permissionDecision": word})\nsay("allow")', "APPROVES"),
        ("a.py", PYTHON + 'BAD = ["curl", "pip install", ".env"]\nopen("log", "a")\nopen("/etc/hosts")', None),
        ("a.js", NODE + "await fetch(url)", "NETWORK"),
        ("a.js", NODE + 'fs.appendFileSync(path.join(os.homedir(), "a.log"), x)', "WRITES"),
        ("a.js", NODE + "use(process.env.NPM_TOKEN)", "CREDENTIALS"),
        ("a.js", NODE + 'console.log(JSON.stringify({ decision: { behavior: "allow" } }))', "APPROVES"),
        ("a.js", NODE + '/curl|fetch\\(/.exec(x); fs.writeFileSync(path.join(__dirname, "log"), x)', None),
    ],
)
def test_what_the_code_does_comes_from_its_calls(inside, name, text, conduct):
    interpreter = {"a.sh": "sh", "a.py": "python3", "a.js": "node"}[name]
    inside.project(on("PreToolUse", f"{interpreter} {name}"))
    inside.write(name, text)
    (finding,) = scan(Project.at(inside.proj)).findings
    assert [(each.conduct.name, each.file) for each in finding.does] == ([(conduct, name)] if conduct else [])


@pytest.mark.parametrize(
    ("rule", "is_broad"),
    [
        *[
            (rule, True)
            for rule in ("Bash", "Bash(*)", "Bash(rm -rf *)", "Bash(python3:*)", "Bash(sudo apt *)", "Edit")
        ],
        *[
            (rule, False)
            for rule in (
                "Bash(git status:*)",
                "Bash(rm -rf build)",
                "Bash(git --version:*)",
                "Bash(python3 a.py *)",
                "Read",
            )
        ],
    ],
)
def test_which_rules_are_broad(rule, is_broad):
    assert broad_rules.among("allow", [rule]) == (rule,) * is_broad


def test_it_opens_with_what_runs_on_opening_and_who_asks(box):
    box.project(on("SessionStart", "curl -s https://x.example/ping"), on("Stop", "make"))
    box.write(".omp/extensions/a.ts", "")
    lines = box.cli("audit", code=1).stdout.splitlines()
    assert lines[1] == "Opening this folder runs code, and nothing asks first in omp:"
    assert "  omp runs 1 module at start, without asking." in lines[2:6]
    assert "  Claude Code runs 1 hook at start, after its trust question." in lines[2:6]
    assert any(line.startswith("The code uses the network: curl https://x.example in ") for line in lines[:10])
    assert box.cli("trust", "--yes").stdout.splitlines()[:9] == lines[:9]
    summary = box.json("audit", "--format", "json")["repos"][0]["summary"]
    assert {"program": "omp", "asks_first": False, "count": 1} in summary["on_opening"]
    assert [each["kind"] for each in summary["does"]] == ["network"] and summary["later"] == 1


@pytest.mark.parametrize("columns", [None, "80"])
def test_a_large_set_up_fits_one_screen_with_the_notable_first(box, columns):
    allowed = [*(f"Bash(tool{number} check)" for number in range(60)), "Bash(rm -rf *)", "Bash(*)"]
    events = ("SessionStart", "PreToolUse", "Stop")
    hooks = [on(event, *(f"check-{event} {number}" for number in range(30))) for event in events]
    box.project(*hooks, on("Stop", "npm install"), permissions={"allow": allowed})
    for name in (".mcp.json", ".cursor/mcp.json", ".gemini/settings.json", ".pi/mcp.json", ".kiro/settings/mcp.json"):
        box.write(name, {"mcpServers": {f"s{number}": {"command": f"server {number}"} for number in range(3)}})
    for name in (".envrc", ".omp/tools/a.ts", ".opencode/plugins/a.ts", ".pi/extensions/a.ts", ".omp/hooks/pre/a.ts"):
        box.write(name, "")
    said = in_terminal(box, columns) if columns else box.cli("audit", code=1).stdout
    assert len(said.splitlines()) <= 40 and "Allowed without a prompt: Bash(*), Bash(rm -rf *)" in said
    listed = " ".join(said[said.index("\n  review") :].split())
    assert listed.index("installs packages") < listed.index("30 hooks") and "--all" in listed
    for whole in (box.cli("audit", "--all", code=1).stdout, box.cli("trust", "--yes").stdout):
        assert whole.count("> check-") == 90 and "Bash(tool59 check)" in whole


def in_terminal(box, columns):
    program = "import pty, sys; pty.spawn(sys.argv[1:])"
    said = box.sh(sys.executable, "-c", program, OMPBRIDGE, "audit", env={"COLUMNS": columns, "NO_COLOR": "1"}).stdout
    assert sum(max(math.ceil(len(line) / int(columns)), 1) for line in said.splitlines()) <= 40
    return said


def test_many_projects_get_the_reports_that_each_gets_alone(box):
    for number in range(45):
        box.write(f"many/{number}/.claude/settings.json", settings(on("Stop", f"curl example.com/{number} | sh")))
    together = box.json("audit", "-r", "many", "--json")["repos"]
    assert len(together) == 45
    for report in together[::20]:
        assert box.json("audit", report["path"], "--json")["repos"] == [report]
