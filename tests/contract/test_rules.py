import random

import pytest

from ompbridge.contract.rules import Folders, applies

FOLDERS = Folders("/p/sub", "/p", "/home/u")


def bash(pattern, command):
    return applies(f"Bash({pattern})", "Bash", {"command": command}, FOLDERS)


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("git *", "git", True),
        ("git:*", "gitk", False),
        ("git push *", "git -C x push", False),
        ("git push *", "git >log push", True),
        ("git push *", "cat <<'E'\ngit push\nE", False),
        ("git *", "cat <<E\nhi\nE", True),
        ("git *", "$TOOL x", True),
        ("git *", "echo 'unclosed", True),
        ("git *", "echo $X", False),
        ("git push *", "echo $X", True),
        ("git push *", "echo $HOME", False),
        ("ls [a]?", "ls [a]?", True),
        ("ls [a]?", "ls ab", False),
        ("git *", "(" * 5000 + "ls" + ")" * 5000, True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_commands(pattern, command, expected):
    assert bash(pattern, command) is expected


@pytest.mark.parametrize("seed", range(4))
def test_a_command_is_found_however_it_is_dressed_and_a_mention_is_not(seed):
    rng = random.Random(seed)
    frames = ["{} && ls", "ls; {}", "ls | {}", "( {} )", "if true; then {}; fi", "ls\n{}", "for i in 1; do {}; done"]
    wrappers = ["", "A=1 ", "timeout 5 ", "env B=2 ", "sudo ", "xargs ", "nohup ", "nice -n 5 "]
    for _ in range(200):
        words = [rng.choice(["{}", "'{}'", '"{}"']).format(word) for word in ("git", "push", "origin")]
        real = rng.choice(wrappers) + rng.choice([" ", "   "]).join(words) + rng.choice(["", " >out", " 2>&1"])
        mention = "echo 'git push origin'"
        for frame in rng.choices(frames, k=rng.randrange(4)):
            real, mention = frame.format(real), frame.format(mention)
        assert bash("git push *", real), real
        assert not bash("git push *", mention), mention


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.ts", "/elsewhere/a.TS", True),
        ("src/**", "/p/src/a", False),
        ("src/**", "/p/sub/src/a", True),
        ("./src/*", "/p/sub/src/a", True),
        ("/src/**", "/p/src/a", True),
        ("~/x", "/home/u/x/y", True),
        ("//etc/hosts", "/etc/hosts", True),
        ("/etc/hosts", "/etc/hosts", True),
        ("**/src/**", "/q/src/a", True),
        ("*.{ts,js}", "/p/a.ts", False),
    ],
)
def test_files(pattern, path, expected):
    assert applies(f"Edit({pattern})", "Edit", {"file_path": path}, FOLDERS) is expected


@pytest.mark.parametrize(
    ("rule", "tool", "expected"),
    [
        ("Task", "Agent", True),
        ("Agent(Explore)", "Agent", False),
        ("Grep(foo*)", "Grep", True),
        ("Grep(foo", "Grep", False),
    ],
)
def test_other_tools(rule, tool, expected):
    assert applies(rule, tool, {"pattern": "foobar", "subagent_type": "Explore"}, FOLDERS) is expected
