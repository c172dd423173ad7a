"""Judges a tool call by the deny and ask rules, and words the result as Claude Code does for the model."""

import json
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ompbridge.contract.command_rules import CommandRules, Pattern
from ompbridge.contract.path_rules import PathRules, Surroundings
from ompbridge.contract.permission_rules import RESTRICTING, Rule
from ompbridge.contract.results import Decision
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import FILE_WRITERS, SEARCH_TOOLS, ToolCall
from ompbridge.contract.working_folders import WorkingFolders

_TOO_LONG = "This command is too long or too tangled to be checked against the user's permission rules. Split it up."
_IN_DENIED_FOLDER = "File is in a directory that is denied by your permission settings."
_SOURCES = {
    Scope.USER: "userSettings",
    Scope.PROJECT: "projectSettings",
    Scope.LOCAL: "localSettings",
    Scope.MANAGED: "policySettings",
}


class RuleMatch(NamedTuple):
    rule: Rule
    message: str  # for the model: of a denial, or of an ask that nobody answers
    is_early: bool = False  # Claude Code refuses this before any hook runs


class Permissions:
    def __init__(self, rules: Sequence[Rule], around: Surroundings) -> None:
        self._folders = [WorkingFolders(rule, around) for rule in rules if rule.working_folders is not None]
        rules = self._rules = [rule for rule in rules if rule.working_folders is None]
        self._deny, self._ask = (
            _List([rule for rule in rules if rule.decision is each], around) for each in RESTRICTING
        )

    def judge(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        """`cwd` is the session's folder."""
        denied = self._deny.judge(call, cwd)
        if denied:
            return denied
        for folders in self._folders:
            judged = folders.judge(call, cwd)
            if judged:
                return RuleMatch(folders.rule._replace(decision=judged[0]), judged[1])
        asked = self._ask.judge(call, cwd)
        return asked and RuleMatch(asked.rule, _unanswered(call))

    @property
    def hides_files(self) -> bool:
        return bool(self._deny.reads) or any(folders.covers("Read") for folders in self._folders)

    @property
    def concerns_edits(self) -> bool:
        on_paths = self._deny.reads or self._deny.edits or self._ask.edits
        return bool(on_paths) or any(map(self.covers_any_call, FILE_WRITERS))

    @property
    def concerns_commands(self) -> bool:
        """A rule on a path judges the operands of a command too."""
        on_paths = self._deny.reads or self._deny.edits or self._ask.reads or self._ask.edits
        return bool(on_paths or self.command_patterns()) or self.covers_any_call("Bash")

    def hides(self, path: str, cwd: str) -> Rule | None:
        """Whether the model must not see this file."""
        blocking = [each.rule for each in self._folders if each.covers("Read") and each.is_outside(path)]
        return blocking[0] if blocking else self._deny.on_path(self._deny.reads, path, [cwd])

    # What a call must have before a rule can match it

    def covers_any_call(self, tool: str) -> bool:
        """Whether a rule could match a call of this built-in tool, whatever its command or path."""
        names = (tool, "Read") if tool in FILE_WRITERS else (tool,)
        general = (*self._deny.general, *self._ask.general)
        is_confined = any(folders.covers(tool) for folders in self._folders)
        return is_confined or any(any(map(pattern.matches, names)) for pattern, _ in general)

    def command_patterns(self) -> list[str]:
        return [rule.pattern or "" for rule in self._rules if rule.tool == "Bash"]

    def path_pieces(self) -> list[str]:
        """A path that a rule matches has one of these in it, in lower case, as it is spelled or behind its links."""
        pieces: list[str] = []
        for rules in (self._deny.reads, self._deny.edits, self._ask.reads, self._ask.edits):
            pieces += rules.pieces()
        return list(dict.fromkeys(pieces))


class _List:
    """The rules of one decision."""

    def __init__(self, rules: Sequence[Rule], around: Surroundings) -> None:
        self._around = around
        self._denies = any(rule.decision is Decision.DENY for rule in rules)
        self.general = [(Pattern.of(rule.tool), rule) for rule in rules if rule.pattern is None or rule.field]
        self._by_tool: dict[str, list[Rule]] = {}
        for rule in rules:
            if rule.pattern is not None and not rule.field:
                self._by_tool.setdefault(rule.tool, []).append(rule)
        self._commands = CommandRules(self._by_tool.get("Bash", ()))
        self.reads = PathRules(self._by_tool.get("Read", ()), around)
        self.edits = PathRules(self._by_tool.get("Edit", ()), around)
        self._judges: dict[str, Callable[[ToolCall, str], RuleMatch | None]] = {
            "Bash": self._command,
            **dict.fromkeys(("Read", *FILE_WRITERS), self._file),
            **dict.fromkeys(SEARCH_TOOLS, self._search),
            "WebFetch": self._fetch,
            "Agent": self._agent,
            "Skill": self._skill,
        }

    def judge(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        judge = self._judges.get(call.name) if self._by_tool else None
        return self._whole_tool(call) or (judge(call, cwd) if judge else None)

    def _whole_tool(self, call: ToolCall) -> RuleMatch | None:
        names = [call.name]
        if call.name.startswith("mcp__"):
            names.append("__".join(call.name.split("__")[:2]))  # its server
        elif call.name in FILE_WRITERS and self._denies:
            names.append("Read")
        for tool, rule in self.general:
            if not any(map(tool.matches, names)):
                continue
            if not rule.field:
                return RuleMatch(rule, _removed(call.name), is_early=True)
            value = call.input.get(rule.field)
            if value is not None and Pattern.of(rule.pattern or "").matches(
                value if isinstance(value, str) else json.dumps(value)
            ):
                return RuleMatch(
                    rule, f"Permission to use {call.name} with {rule.field}:{rule.pattern} has been denied."
                )
        return None

    def _command(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        on_files = self._denies and (self.reads or self.edits)  # an ask rule on a path covers no command
        if not (self._commands or on_files):
            return None
        from ompbridge.contract import file_operands
        from ompbridge.syntax import shell

        command = str(call.input.get("command", ""))
        script = shell.parse(command)
        if script.cut:
            return RuleMatch(next(iter(self._by_tool.values()))[0], _TOO_LONG)
        matched = self._commands.match(command, script)
        if matched:
            return RuleMatch(matched[0], _denied_command(matched[1]))
        for path, writes, cwds in (
            file_operands.accesses(script, call.cwd or cwd, self._around.home) if on_files else ()
        ):
            rule = self.on_path(self.edits if writes else self.reads, path, cwds)
            if rule:
                return RuleMatch(rule, _denied_command(command))
        return None

    def on_path(self, rules: PathRules, path: str, cwds: Sequence[str]) -> Rule | None:
        if not rules:
            return None
        return rules.match(path, cwds) or rules.match(self._around.resolve(path), cwds)

    def _file(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        path = posixpath.normpath(posixpath.join(cwd, str(call.input.get("file_path", ""))))
        checks = [(self.reads if call.name == "Read" else self.edits, _IN_DENIED_FOLDER)]
        if call.name != "Read" and self._denies:
            done = "written" if call.name == "Write" else "edited"
            checks.append(
                (self.reads, f"File is covered by a Read deny rule in your permission settings and cannot be {done}.")
            )
        for rules, message in checks:
            rule = rules.match(path, [cwd])
            if rule:
                return RuleMatch(rule, _tool_error(message), is_early=True)
        for rules, _ in checks:
            rule = self.on_path(rules, path, [cwd])
            if rule:
                return RuleMatch(
                    rule, f"Permission to {'read' if call.name == 'Read' else 'edit'} {path} has been denied."
                )
        return None

    def _search(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        root = posixpath.normpath(posixpath.join(cwd, str(call.input.get("path") or "")))
        rule = self.on_path(self.reads, root, [cwd])
        return rule and RuleMatch(rule, f"Permission to read {root} has been denied.")

    def _fetch(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        found = re.match(r"\s*(?:\w+:[/\\]*)?(?:[^/\\?#]*@)?(\[[^\]]*\]|[^/\\:?#]*)", str(call.input.get("url", "")))
        host = found[1].lower().rstrip(".") if found else ""
        for rule in self._by_tool.get("WebFetch", ()):
            if _is_host((rule.pattern or "").removeprefix("domain:").lower().rstrip("."), host):
                return RuleMatch(rule, f"WebFetch denied access to domain:{host}.")
        return None

    def _agent(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        kind = call.input.get("subagent_type") or "general-purpose"
        for rule in self._by_tool.get("Agent", ()):
            if rule.pattern == kind:
                source = _SOURCES[rule.origin.scope]
                return RuleMatch(
                    rule, f"Agent type '{kind}' has been denied by permission rule 'Agent({kind})' from {source}."
                )
        return None

    def _skill(self, call: ToolCall, cwd: str) -> RuleMatch | None:
        name = str(call.input.get("skill", "")).removeprefix("/")
        for rule in self._by_tool.get("Skill", ()):
            pattern = (rule.pattern or "").removeprefix("/")
            if name == pattern or (pattern.endswith((":*", " *")) and name.startswith(pattern[:-2])):
                return RuleMatch(rule, "Skill execution blocked by permission rules")
        return None


def _is_host(pattern: str, host: str) -> bool:
    """A star at the start is any depth of subdomains. Any other stays within one label."""
    if pattern == "*":
        return True
    wanted = pattern.split(".")
    labels = host.split(".")
    if wanted[0] == "*" and len(labels) > len(wanted):
        labels = labels[-len(wanted) :]
    return len(labels) == len(wanted) and all(map(Pattern.matches, map(Pattern.of, wanted), labels))


def _denied_command(command: str) -> str:
    return f"Permission to use Bash with command {command} has been denied."


def _tool_error(message: str) -> str:
    return f"<tool_use_error>{message}</tool_use_error>"


def _removed(tool: str) -> str:
    why = "" if tool.startswith("mcp__") else f". {tool} is disabled for this session, in subagents as well as here."
    return _tool_error(f"Error: No such tool available: {tool}{why}")


def _unanswered(call: ToolCall) -> str:
    what = f"use {call.name}"
    if "file_path" in call.input:
        what = f"{'read from' if call.name == 'Read' else 'write to'} {call.input['file_path']}"
    return f"Claude requested permissions to {what}, but you haven't granted it yet."
