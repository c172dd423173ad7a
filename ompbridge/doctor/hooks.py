"""Checks on the hooks themselves."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterator

from ompbridge.contract import matchers, rules
from ompbridge.contract.events import EVENTS, MATCHER_VALUES
from ompbridge.contract.handlers import Handler
from ompbridge.contract.tools import BUILT_IN
from ompbridge.discovery import settings
from ompbridge.discovery.model import Hook
from ompbridge.doctor import ERROR, OK, WARNING, Check
from ompbridge.local import files, places
from ompbridge.local.text import brief, count
from ompbridge.trust import items
from ompbridge.trust.executed import Tracer
from ompbridge.trust.roster import Roster, State

_SUSPECT_TIMEOUT = 1000


def checks(rosters: list[Roster]) -> Iterator[Check]:
    """One roster for each harness in use."""
    roster = rosters[0]
    base, hooks = roster.project.path, roster.everything()
    why = (
        "named by CLAUDE_CONFIG_DIR"
        if os.environ.get("CLAUDE_CONFIG_DIR")
        else "the default; CLAUDE_CONFIG_DIR is not set"
    )
    yield Check("config-dir", OK, f"Claude Code's config: {places.shorten(places.claude_dir())} ({why})")
    for problem in roster.problems():
        yield Check(problem.kind, ERROR if problem.error else WARNING, problem.describe(base), problem.fix)
    for hook in hooks:
        line = roster.reader.line(hook.file, hook.handler.pointer)
        where = places.shorten(hook.file, base) + (f":{line}" if line else "")
        if not roster.switched_off(hook):
            for check in (*_scripts(roster, hook), *_definition(hook.handler)):
                yield Check(check.id, check.status, f"{where}: {check.message}", check.fix)
    for each in rosters:
        yield from _states(each)
    yield from _trust(roster)
    if not roster.config.claude_json_hooks and files.lenient_json(settings.claude_json_file(), 100_000_000).get(
        "hooks"
    ):
        message = f"The hooks in {places.shorten(settings.claude_json_file())} never run, as in Claude Code."
        fix = f"Move them to settings.json, or set claude_json_hooks = true in {places.shorten(places.config_file())}"
        yield Check("claude-json", WARNING, message, fix)
    active = sum(roster.status(hook).state is State.ACTIVE for hook in hooks)
    yield Check(
        "hooks",
        OK,
        f"{active} of {count(len(hooks), 'hook')} active here." if hooks else "No hooks are configured here.",
    )


def _states(roster: Roster) -> Iterator[Check]:
    reasons: dict[tuple[State, str], list[str]] = {}
    for hook in roster.everything():
        status = roster.status(hook)
        if status.state is State.UNSUPPORTED or (status.state is State.DISABLED and not hook.off):
            left = (
                hook.plugin
                and status.state is State.DISABLED
                and roster.config.switch(hook.id, roster.harness.name) is None
            )
            reasons.setdefault((status.state, status.why), []).append(
                hook.plugin.id if hook.plugin and left else hook.id
            )
    for (state, why), names in reasons.items():
        message = f"{brief(', '.join(dict.fromkeys(names)), 60)} will not run: {why}."
        if state is State.UNSUPPORTED:
            yield Check(
                "unsupported",
                WARNING,
                message,
                f"Do not rely on it here. To silence this: ompbridge disable {names[0]}",
            )
        else:
            yield Check("switched-off", WARNING, message, f"To run it: ompbridge enable {shlex.quote(names[0])}")


def _trust(roster: Roster) -> Iterator[Check]:
    if pending := roster.pending():
        state = "changed since you approved it" if roster.record.given else "is not approved"
        yield Check(
            "trust",
            WARNING,
            f"This project {state}: {count(len(pending), 'item')} will not apply.",
            "Run: ompbridge trust",
        )
    elif roster.subjects():
        yield Check("trust", OK, "This project's hooks are approved.")
    for guard in roster.vanished_guards():
        yield Check(
            "trust",
            WARNING,
            f"The approved guard {brief(guard.command)} is gone.",
            "If that is intended, run: ompbridge trust",
        )


def _scripts(roster: Roster, hook: Hook) -> Iterator[Check]:
    tracer = Tracer(roster.project, {**os.environ, **roster.found.env})
    tracer.holds = lambda path: False
    executed, text = items.trace(hook, tracer), hook.handler.text
    if re.search(
        r"\[ +(! +)?-[efx] |\btest +-[efx] |\|\| *(true|:|exit 0)", text
    ):  # it expects that the script may be absent
        return
    for paths, direct in executed.named:
        present = next(filter(os.path.exists, paths), None)
        shown = shlex.quote(places.shorten(present or paths[0], roster.project.path)).replace("'~/", "~/'", 1)
        if present is None:
            yield Check(
                "script-missing",
                ERROR,
                f"the script {shown} does not exist.",
                "Restore it, or correct the hook's path.",
            )
        elif direct and not os.access(present, os.X_OK):
            yield Check("script-not-executable", ERROR, f"{shown} is not executable.", f"Run: chmod +x {shown}")
        elif direct and re.match(r"\ufeff#!|#![^\n]*\r\n", files.read_text(present) or ""):
            message = f"{shown} cannot start: it was saved with Windows line ends or a byte order mark."
            yield Check("script-not-executable", ERROR, message, "Save it as UTF-8 with LF line ends.")


def _definition(handler: Handler) -> Iterator[Check]:
    event, matcher = EVENTS[handler.event], handler.matcher
    if event.matcher_field and (fault := _matcher_fault(handler)):
        yield Check("matcher", WARNING, f'the matcher "{brief(matcher, 40)}" {fault[0]}.', fault[1])
    tool = rules.rule_tool(handler.rule) or ""
    if handler.rule and (not event.on_tool or not re.fullmatch(r"[\w-]+", tool) or _name_fault(tool)):
        fix = "Write one rule such as Bash(git *), on a tool event."
        yield Check("if-rule", WARNING, f'the rule "{brief(handler.rule, 40)}" can never match.', fix)
    if handler.timeout and handler.timeout >= _SUSPECT_TIMEOUT:
        message = f"a timeout of {handler.timeout:g} looks like milliseconds, but it counts seconds."
        yield Check("timeout", WARNING, message, f'Write "timeout": {handler.timeout / 1000:g}')


def _matcher_fault(handler: Handler) -> tuple[str, str] | None:
    matcher, names = handler.matcher, matchers.names(handler.matcher)
    if matchers.is_invalid(matcher):
        return "is not a valid JavaScript regex, so it never matches", "Correct it, or list names as in Edit|Write."
    if EVENTS[handler.event].on_tool and re.fullmatch(r"(Bash|Read|Write|Edit)\([^?|].*\)", matcher):
        return (
            "is a permission rule, which a matcher never matches",
            f'Match {matcher.partition("(")[0]}, and put the rule in "if".',
        )
    if names is None:
        plain = unicodedata.normalize("NFKC", matcher).strip().removesuffix(".")
        mistyped = plain in BUILT_IN and not matchers.matches(matcher, plain)
        return ("has a stray or look-alike character", f"Write {plain}") if mistyped else None
    if EVENTS[handler.event].on_tool:
        fix = next(filter(None, map(_name_fault, names)), None) if any(names) else "Name a tool, or remove the matcher."
        return ("holds a name that can never match", fix) if fix else None
    known = MATCHER_VALUES.get(handler.event)
    return ("can never match", f"Use one of: {', '.join(known)}.") if known and not set(names) & set(known) else None


def _name_fault(name: str) -> str | None:
    if name.startswith("mcp__") and name.count("__") == 1:
        return f"For all of that server's tools, write {name}__.*"
    if " " in name:
        return f"Separate names with a bar: {'|'.join(name.split())}"
    spelled = next((tool for tool in BUILT_IN if tool.lower() == name.lower() and tool != name), None)
    return f"Names are case-sensitive: write {spelled}." if spelled else None
