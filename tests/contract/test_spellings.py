"""Whenever real Claude Code denies a generated command, or runs an `if` hook for it, so does ompbridge."""

import os

import pytest
from contract import spellings

from ompbridge.contract.path_rules import Surroundings
from ompbridge.contract.permission_rules import Origin, read_rules
from ompbridge.contract.permissions import Permissions
from ompbridge.contract.rules import Folders, applies
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import ToolCall

SEED = 2026
ON_FILES = [
    *("grep -eA .env", "grep --regexp=A .env", "sed -e1p .env", "sed --expression=1p .env", "sed -n -Ei 1p locked/a"),
    *("git --no-pager diff --no-index a .env", "git --no-pager grep --no-index x .env"),
    *("cp sub/y.lockd .", "cp x.lockd sub/", 'cat "$(pwd)/.env"', "cd && cat .tokens/a"),
]
MET = [
    ("HUSKY=0 *", "HUSKY=0 git commit -m x"),
    ("*HUSKY=0*", "cd . && HUSKY=0 git commit -m x"),
    ("export *", "export B=1"),
    ('git commit -m "WIP*"', 'git commit -m "WIP now"'),
    ("echo 'x y'", "echo 'x y'"),
    ("tool \\* x", "tool '*' x"),
    ("tool  x", "tool x"),
]


def passed(box, rules, commands):
    """Those that ompbridge does not deny."""
    project = str(box.proj)
    parsed, _ = read_rules({"deny": list(rules)}, Origin(Scope.PROJECT, f"{project}/.claude/settings.json", project))
    permissions = Permissions(parsed, Surroundings(project, str(box.home), os.path.realpath))
    return [each for each in commands if not permissions.judge(ToolCall("Bash", {"command": each}), project)]


def missed(box, pairs):
    folders = Folders(str(box.proj), str(box.proj), str(box.home))
    return [pair for pair in pairs if not applies(f"Bash({pair[0]})", "Bash", {"command": pair[1]}, folders)]


@pytest.mark.real
def test_a_command_on_a_protected_file(box):
    denied = spellings.denied_by_claude(box, spellings.PATH_RULES, ON_FILES + spellings.file_commands(SEED, 400))
    assert set(ON_FILES) <= set(denied)
    assert len(denied) > 100
    assert passed(box, spellings.PATH_RULES, denied) == []


@pytest.mark.real
def test_a_denied_command(box):
    denied = spellings.denied_by_claude(box, spellings.COMMAND_RULES, spellings.commands(SEED, 300))
    assert len(denied) > 30
    assert passed(box, spellings.COMMAND_RULES, denied) == []


@pytest.mark.real
def test_a_hook_s_condition(box):
    commands = [command for _, command in MET] + spellings.commands(SEED, 100)
    met = spellings.conditions_met_in_claude(box, spellings.CONDITIONS, commands)
    assert set(MET) <= set(met)
    assert missed(box, met) == []


def test_the_known_spellings_without_claude_code(box):
    for name in spellings.FILES:
        box.write(name, "x\n")
    assert passed(box, spellings.PATH_RULES, ON_FILES) == []
    assert missed(box, MET) == []
