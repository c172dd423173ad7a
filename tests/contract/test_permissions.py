import json

import pytest
from contract import differential

from ompbridge.contract.path_rules import Surroundings
from ompbridge.contract.permission_rules import Origin, read_rules
from ompbridge.contract.permissions import Permissions
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import ToolCall
from ompbridge.engine.listings import without_files

ORIGIN = Origin(Scope.PROJECT, "/p/.claude/settings.json", "/p")
LINKS = {"/h/.cfg": "/data/cfg"}


def ruling(rules, tool, given, decision="deny"):
    parsed, faults = read_rules({decision: [rules] if isinstance(rules, str) else rules}, ORIGIN)
    assert not faults
    if isinstance(given, str):
        given = {"command": given} if tool == "Bash" else {"file_path": given}
    return Permissions(parsed, Surroundings("/p", "/h", lambda path: LINKS.get(path, path))).judge(
        ToolCall(tool, given), "/p"
    )


def test_every_verdict_is_that_of_claude_code():
    rows = json.loads(differential.RECORDED.read_text())
    assert [row[:3] for row in rows] == [[rule, *call] for rule, calls in differential.generated() for call in calls]
    assert len(rows) >= 300 and sum(row[3] for row in rows) >= 80
    ours = [bool(ruling(rule, tool, differential.tool_input(tool, subject, "/p"))) for rule, tool, subject, _ in rows]
    assert [row for row, denied in zip(rows, ours, strict=True) if denied != row[3]] == []


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("rm -rf*", ["rm -rfv x"], ["rm -fr x"]),
        ("git * main", ["git push o main"], ["git main", "git x; echo main"]),
        ("rm out/*:*", ["rm out/*"], ["rm out/x"]),
        ("curl * | sh", ["curl x | sh", "curl x|sh"], ["curl x"]),
        ("CFG=*", ["CFG=1 git x"], ["A=1 CFG=1 git x", "export CFG=1"]),
        ("export *", ["export A=1"], ["echo export"]),
        ("rm $HOME/x", ['rm "$HOME/x"'], ["rm ~/x"]),
        ("echo * > /etc/*", ["true; echo x > /etc/y"], ["echo x"]),
        (
            "git push:*",
            [
                "f() { git push; }",
                "cat <(git push)",
                "echo ${U:-$(git push)}",
                "echo `git push`",
                "cat <<E\n$(git push)\nE",
            ],
            ["cat <<'E'\ngit push\nE", "git $U", "git $(echo push)", "$(echo git) push", "echo 'open", "npx git push"],
        ),
        (
            "git push:*",
            [
                "\"git\"  pu'sh'",
                "\\git push",
                ">o git push",
                "A=push; git $A",
                "git $U push",
                "git push 'open",
                "a; git push; )",
            ],
            ["git {push,x}", r"find . -exec git push \;"],
        ),
        ("git push:*", ["sudo -u x nice git push", "doas git push", "taskset 1 git push", "watch -n 1 git push"], []),
        ("sudo:*", ["sudo ls", "timeout 5 sudo ls"], ["ls"]),
    ],
)
def test_commands(pattern, matching, others):
    assert [command for command in matching + others if ruling(f"Bash({pattern})", "Bash", command)] == matching


@pytest.mark.parametrize(
    ("patterns", "matching", "others"),
    [
        ([".env"], ["/p/a/.env"], ["/.env"]),
        (["~/.ssh"], ["/h/.ssh/id"], ["/p/.ssh/id"]),
        (["//etc/k", "//**/.env"], ["/etc/k", "/x/y/.env"], ["/p/etc/k"]),
        (["/etc/k", "../k"], ["/p/etc/k"], ["/etc/k", "/k"]),
        ([".env.*", "!.env.example"], ["/p/.env.local"], ["/p/.env.example"]),
        (["!.env.example", ".env.*"], ["/p/.env.example"], []),
        (["~/.cfg/**"], ["/data/cfg/k"], ["/data/k"]),
        (["**"], ["/p/a/b"], ["/q"]),
        (["~/**"], ["/h/a/b"], ["/q"]),
    ],
)
def test_paths(patterns, matching, others):
    rules = [f"Read({pattern})" for pattern in patterns]
    assert [path for path in matching + others if ruling(rules, "Read", path)] == matching


@pytest.mark.parametrize(
    ("rule", "tool", "given", "matches"),
    [
        ("Web*", "WebSearch", {}, True),
        ("Edit", "Write", {}, False),
        ("Read", "Write", {}, True),
        ("Read", "Bash", "cat k", False),
        ("mcp__s", "mcp__s2__t", {}, False),
        ("mcp__*", "mcp__s__t", {}, True),
        ("mcp__s__t(text:bad*)", "mcp__s__t", {"text": "bad one"}, True),
        ("Bash(run_in_background:true)", "Bash", {"command": "x", "run_in_background": True}, True),
        ("Agent(model:opus)", "Agent", {"model": "haiku"}, False),
        ("WebFetch(domain:*.a.test)", "WebFetch", {"url": "http://a.test"}, False),
        ("WebFetch(domain:*.a.test)", "WebFetch", {"url": "http://u@x.y.a.test./"}, True),
        ("WebFetch(domain:a.*)", "WebFetch", {"url": "http://a.b.c"}, False),
        ("Skill(a*)", "Skill", {"skill": "ab"}, False),
        ("Read(sec/**)", "Grep", {"path": "sec"}, True),
        ("Read(sec/**)", "Bash", "grep -r x sec", True),
        ("Read(sec/**)", "Bash", "grep -r x .", False),
        ("Read(.env)", "Bash", "cat .env $U <<E\n$x\nE", True),
        ("Read(.env)", "Bash", "rm .env; source .env 2>&1", False),
        ("Bash(x)", "Bash", "a|" * 3000 + "a", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_other_forms(rule, tool, given, matches):
    assert bool(ruling(rule, tool, given)) is matches


def test_an_ask_rule_on_a_path_covers_no_command():
    assert ruling("Read(k)", "Read", "/p/k", "ask") and not ruling("Read(k)", "Bash", "cat k", "ask")


@pytest.mark.parametrize(
    "text",
    ["Bash(x", "Bash(x)*", "Bash()", "Bash(:*)", "bash(x)", " Bash(x) ", "Nope(x)", "Read(x:*)", "WebFetch(a.test)", 5]
    + ["mcp__a__b(x)", "Write(x)", "Glob(x)"],
)
def test_a_bad_rule_is_named_and_skipped_alone(text):
    rules, (fault,) = read_rules({"deny": [text, "Bash(y)"]}, ORIGIN)
    assert [rule.text for rule in rules] == ["Bash(y)"] and str(text) in fault.message and fault.fix


@pytest.mark.parametrize(
    "listing",
    [
        "a/hid.txt:1: HIDDEN\na/hid.txt-2- HIDDEN\na/open.txt:1: VISIBLE",
        "Found 2 matches\n{root}/a/hid.txt:\n  Line 1: HIDDEN\n\n{root}/a/open.txt:\n  Line 1: VISIBLE",
        "a/hid.txt\na/open.txt\nVISIBLE",
    ],
)
def test_the_listings_of_pi_and_opencode_are_filtered(box, listing):
    for name in ("hid", "open"):
        box.write(f"a/{name}.txt", "")
    kept = without_files(listing.format(root=box.proj), [str(box.proj)], lambda path: path.endswith("hid.txt"))
    assert "VISIBLE" in kept and "HIDDEN" not in kept and "hid.txt" not in kept
