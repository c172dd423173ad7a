"""The `deny` and `ask` lists of a settings file's `permissions`, read into rules. `allow` is never read."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ompbridge.contract.handlers import Pointer
from ompbridge.contract.results import Decision
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import BUILT_IN

RESTRICTING = (Decision.DENY, Decision.ASK)
BLOCK_READS = "blockReadsOutsideWorkingDirectories"
BLOCK_WRITES = "blockWritesOutsideWorkingDirectories"
PATH_TOOLS = ("Read", "Edit")

_FORM = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_FIELD = re.compile(r"(\w+):(.+)", re.DOTALL)
# Claude Code accepts a path for these, and never consults it: the rule that does the job.
_WITHOUT_EFFECT = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read", "Grep": "Read"}
_KNOWN = (*BUILT_IN, "MultiEdit", "PowerShell")
_FIELDS = {
    "Bash": ("run_in_background", "timeout", "description", "dangerouslyDisableSandbox"),
    "Agent": ("model", "subagent_type", "run_in_background", "isolation", "description", "prompt", "name"),
}


class Origin(NamedTuple):
    scope: Scope
    file: str
    anchor: str  # the folder that a pattern with one leading slash counts from


class Rule(NamedTuple):
    decision: Decision
    text: str
    tool: str  # may hold `*`
    pattern: str | None  # None: every call of the tool
    origin: Origin
    field: str = ""  # the pattern is for this field of the input
    pointer: Pointer = ()
    working_folders: Sequence[str] | None = None  # for one of the two settings that block what lies outside them


class RuleFault(NamedTuple):
    """A rule that cannot work."""

    pointer: Pointer
    message: str
    fix: str
    replacement: str = ""  # the rule that would work


class _Faulty(Exception):
    """With the cause, the fix, and perhaps the replacement."""


def read_rules(permissions: Any, origin: Origin) -> tuple[list[Rule], list[RuleFault]]:
    rules = []
    faults = []
    for decision in RESTRICTING:
        listed = permissions.get(decision, []) if isinstance(permissions, dict) else []
        if not isinstance(listed, list):
            message = f'"{decision}" is not a list, for which Claude Code ignores the whole file'
            faults.append(RuleFault(("permissions", decision), message, "Put its rules in [...]."))
            listed = [listed] if isinstance(listed, str) else []
        for index, text in enumerate(listed):
            pointer = ("permissions", str(decision), index)
            try:
                rules.append(_rule(decision, text, origin)._replace(pointer=pointer))
            except _Faulty as fault:
                cause, *mending = fault.args
                faults.append(RuleFault(pointer, f"the {decision} rule {str(text)[:100]} {cause}", *mending))
    faults += [_look_alike(rule) for rule in rules if rule.tool == "Bash" and "\xa0" in rule.text]
    faults += [_undecoded(rule) for rule in rules if "\ufffd" in rule.text]
    faults += [_dotted(rule) for rule in rules if rule.tool.startswith("mcp__") and "." in rule.tool]
    return rules, faults


def _dotted(rule: Rule) -> RuleFault:
    works = rule.text.replace(rule.tool, rule.tool.replace(".*", "*").replace(".", "_"), 1)
    message = f"the {rule.decision} rule {rule.text[:100]} can never match, since no MCP tool's name has a dot"
    return RuleFault(rule.pointer, message, f"The form that works is {works}", works)


def _undecoded(rule: Rule) -> RuleFault:
    message = f"the {rule.decision} rule {rule.text[:100]} has a letter that is not UTF-8, so it misses what it names"
    return RuleFault(rule.pointer, message, "Save the file as UTF-8.")


def _look_alike(rule: Rule) -> RuleFault:
    message = f"the {rule.decision} rule {rule.text[:100]} has a no-break space, so it misses what it seems to name"
    return RuleFault(rule.pointer, message, "Type its spaces again.")


def _rule(decision: Decision, text: Any, origin: Origin) -> Rule:
    if not isinstance(text, str):
        raise _Faulty("is not text, so it is skipped", 'Write it like "Bash(git push *)".')
    found = _FORM.fullmatch(text)
    if not found:
        raise _malformed(text)
    tool, pattern = found.groups()
    tool = "Agent" if tool == "Task" else tool
    _check_tool(tool, pattern)
    if pattern in (None, "*"):
        return Rule(decision, text, tool, None, origin)
    pattern = re.sub(r"\\([()])", r"\1", pattern)
    field = _FIELD.fullmatch(pattern)
    if field and (field[1] in _FIELDS.get(tool, ()) or tool.startswith("mcp__")):
        return Rule(decision, text, tool, field[2], origin, field[1])
    _check_pattern(decision, tool, pattern)
    return Rule(decision, text, tool, pattern, origin)


def _malformed(text: str) -> _Faulty:
    if _FORM.fullmatch(text.strip()):
        return _use(text.strip(), "has blanks around it, so it is skipped")
    return _Faulty("is malformed, so it is skipped", "Write Tool or Tool(pattern), with nothing after the bracket.")


def _use(replacement: str, cause: str) -> _Faulty:
    return _Faulty(cause, f"The form that works is {replacement}", replacement)


def _check_tool(tool: str, pattern: str | None) -> None:
    if tool in _KNOWN or tool.startswith("mcp__"):
        return
    rest = "" if pattern is None else f"({pattern})"
    for known in _KNOWN:
        if known.lower() == tool.lower():
            raise _use(known + rest, "can never match, since a tool's name is case-sensitive")
    if pattern not in (None, "*"):
        raise _Faulty("names no tool that takes a pattern", "Use Bash, Read, Edit, WebFetch, Agent or Skill.")


def _check_pattern(decision: Decision, tool: str, pattern: str) -> None:
    if pattern.strip() in ("", ":*"):
        raise _use(tool, "has an empty pattern, so it is skipped")
    if tool in _WITHOUT_EFFECT:
        raise _use(f"{_WITHOUT_EFFECT[tool]}({pattern})", "can never match, as in Claude Code")
    if tool in PATH_TOOLS and pattern.endswith(":*"):
        raise _use(f"{tool}({pattern.removesuffix(':*')}*)", "has :*, which is only for commands")
    if tool == "WebFetch" and not pattern.startswith("domain:"):
        host = re.sub(r"^\w+://|/.*", "", pattern)
        raise _use(f"WebFetch(domain:{host})", "lacks domain:, so it is skipped")
    if tool in ("Agent", "Skill") and decision is Decision.ASK:
        raise _Faulty("has no effect, as in Claude Code", f"Move it to deny, or ask for all of {tool}.")
    if tool not in ("Bash", "PowerShell", "WebFetch", "Agent", "Skill", *PATH_TOOLS):
        raise _use(tool, "has a pattern, which this tool does not take")
