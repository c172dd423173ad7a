"""Checks on a handler's definition: matchers, rules and timeouts that cannot be what was meant."""

import re
import unicodedata
from collections.abc import Iterator

from ompbridge.contract import matchers, rules
from ompbridge.contract.events import EVENTS, MATCHER_VALUES
from ompbridge.contract.handlers import Handler
from ompbridge.contract.tools import BUILT_IN
from ompbridge.local.checks import Check, Diagnostic
from ompbridge.local.text import brief

_SUSPECT_TIMEOUT = 1000


def checks(handler: Handler) -> Iterator[Check]:
    event = EVENTS[handler.event]
    fault = _matcher_fault(handler) if event.matcher_field else None
    if fault:
        yield Check.warning("matcher", f'the matcher "{brief(handler.matcher, 40)}" {fault.cause}.', fault.fix)
    if handler.rule and not (event.on_tool and _names_a_tool(handler.rule)):
        fix = "Write one rule such as Bash(git *), on a tool event."
        yield Check.warning("if-rule", f'the rule "{brief(handler.rule, 40)}" can never match.', fix)
    if handler.timeout and handler.timeout >= _SUSPECT_TIMEOUT:
        message = f"a timeout of {handler.timeout:g} looks like milliseconds, but it counts seconds."
        yield Check.warning("timeout", message, f'Write "timeout": {handler.timeout / 1000:g}')


def _names_a_tool(rule: str) -> bool:
    tool = rules.rule_tool(rule) or ""
    return bool(re.fullmatch(r"[\w-]+", tool)) and not _name_fix(tool)


def _matcher_fault(handler: Handler) -> Diagnostic | None:
    matcher = handler.matcher
    on_tool = EVENTS[handler.event].on_tool
    if matchers.is_invalid(matcher):
        fix = "Correct it, or list names as in Edit|Write."
        return Diagnostic("is not a valid JavaScript regex, so it never matches", fix)
    rule = re.fullmatch(r"(Bash|Read|Write|Edit)\([^?|].*\)", matcher)
    if on_tool and rule:
        fix = f'Match {rule[1]}, and put the rule in "if".'
        return Diagnostic("is a permission rule, which a matcher never matches", fix)
    names = matchers.names(matcher)
    if names is None:
        return _mistyped(matcher)
    if on_tool:
        return _tool_list_fault(names)
    known = MATCHER_VALUES.get(handler.event)
    if known and not set(names) & set(known):
        return Diagnostic("can never match", f"Use one of: {', '.join(known)}.")
    return None


def _mistyped(matcher: str) -> Diagnostic | None:
    plain = unicodedata.normalize("NFKC", matcher).strip().removesuffix(".")
    if plain in BUILT_IN and not matchers.matches(matcher, plain):
        return Diagnostic("has a stray or look-alike character", f"Write {plain}")
    return None


def _tool_list_fault(names: list[str]) -> Diagnostic | None:
    fixes = list(filter(None, map(_name_fix, names))) if any(names) else ["Name a tool, or remove the matcher."]
    return Diagnostic("holds a name that can never match", fixes[0]) if fixes else None


def _name_fix(name: str) -> str | None:
    if name.startswith("mcp__") and name.count("__") == 1:
        return f"For all of that server's tools, write {name}__.*"
    if " " in name:
        return f"Separate names with a bar: {'|'.join(name.split())}"
    for tool in BUILT_IN:
        if tool.lower() == name.lower() and tool != name:
            return f"Names are case-sensitive: write {tool}."
    return None
