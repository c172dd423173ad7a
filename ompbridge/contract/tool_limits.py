"""The lists of tools in frontmatter: an agent's `tools` and `disallowedTools`, and a prompt's `allowed-tools`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # the parser is loaded only for a command
    from ompbridge.contract.tools import ToolCall
    from ompbridge.syntax.shell import Command

_OLD_NAMES = {"Task": "Agent", "MultiEdit": "Edit", "LS": "Glob"}
_LISTED = re.compile(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\))?")
_GIT_READS = re.compile(
    r"git (status|log|diff|show|blame|ls-files|rev-parse|describe|shortlog|merge-base)( (?!--output|--ext-diff)\S+)*"
    r"|git (branch( (--show-current|--list|-a|-r|-v+))*|remote( -v| get-url \w+)?|tag( -l)?|stash list)"
)
_PRINTS_LINES = re.compile(r"sed -n \d+(,(\d+|\$))?p( [^-\s]\S*)*")


def tool_list(value: Any) -> list[str]:
    """Raises ValueError for anything but a text or a list of texts."""
    members = value if isinstance(value, list) else [value]
    if not all(isinstance(member, str) for member in members):
        raise ValueError("is neither a text nor a list of texts")
    return _LISTED.findall(",".join(members))


class ToolLimit(NamedTuple):
    allowed: Sequence[str] | None = None  # None allows every tool
    denied: Sequence[str] = ()

    @classmethod
    def of(cls, allowed: Any, denied: Any) -> "ToolLimit":
        """As in Claude Code, `Bash(git *)` stands for all of Bash here."""

        def names(value: Any) -> list[str]:
            bare = [each.partition("(")[0] for each in tool_list(value)]
            return list(dict.fromkeys(_OLD_NAMES.get(name, name) for name in bare))

        listed = None if allowed in (None, "") else names(allowed)
        return cls(None if listed and "*" in listed else listed, names(denied or ""))

    @property
    def is_open(self) -> bool:
        return self.allowed is None and not self.denied

    def permits(self, tool: str) -> bool:
        return (self.allowed is None or _names(self.allowed, tool)) and not _names(self.denied, tool)


def _names(listed: Sequence[str], tool: str) -> bool:
    """`mcp__server` names all of that server's tools."""
    return any(
        fnmatchcase(tool, each) or (each.startswith("mcp__") and tool.startswith(f"{each}__")) for each in listed
    )


def permits_command(rules: Sequence[str], text: str) -> bool:
    """Whether each command in the text only reads, or is one that a `Bash` rule among these allows."""
    from ompbridge.contract.command_rules import Pattern
    from ompbridge.syntax import shell

    if "Bash" in rules or "Bash(*)" in rules:
        return True
    specifiers = [rule[5:-1] for rule in rules if rule.startswith("Bash(") and rule.endswith(")")]
    if text.strip() in specifiers:
        return True
    patterns = [Pattern.of_command(re.sub("[\"']", "", each)) for each in specifiers]
    script = shell.parse(text)
    if script.broken or script.cut or script.open_heredoc:
        return False
    for command in script.commands:
        is_allowed = any(pattern.matches(command.text) for pattern in patterns)
        if command.assignments or _writes_a_file(command) or not (is_allowed or _only_reads(command)):
            return False
    return True


def grants(rules: Sequence[str], call: "ToolCall", project: str) -> bool:
    """Whether a prompt's `allowed-tools` spare this call a question. Of patterns, only those for Bash do."""
    if call.name == "Bash":
        has_rule = any(rule.partition("(")[0] == "Bash" for rule in rules)
        return has_rule and permits_command(rules, str(call.input.get("command", "")))
    path = str(call.input.get("file_path", ""))
    if path and not (path.startswith(f"{project}/") and "/." not in path.removeprefix(project)):
        return False  # Claude Code still asks about its own files, git's and the like
    return _names([rule for rule in rules if "(" not in rule and rule != "*"], call.name)


def _writes_a_file(command: "Command") -> bool:
    harmless = re.compile(r"/dev/null|[12]")
    return any(
        ">" in operator and not (word.text == "/dev/null" or ("&" in operator and harmless.fullmatch(word.text)))
        for operator, word in command.redirects
    )


def _only_reads(command: "Command") -> bool:
    from ompbridge.syntax import programs

    words = [word.text for word in command.words]
    harmful_options = programs.named(words[0]).harmless_unless if words else programs.NOTHING
    if harmful_options == programs.NOTHING:
        return True
    if not all(word.literal for word in command.words):
        return False
    if harmful_options is not None:
        return not any(re.match(harmful_options, word) for word in words[1:])
    return bool(_GIT_READS.fullmatch(command.text) or _PRINTS_LINES.fullmatch(command.text))
