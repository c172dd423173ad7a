"""Checks on the hooks that are configured here."""

import os
import shlex
from collections.abc import Iterator, Sequence

from ompbridge.contract.events import EVENTS, GUARD
from ompbridge.discovery import restrictions, settings
from ompbridge.discovery.model import Hook, Problem
from ompbridge.doctor import definitions, failures, scripts
from ompbridge.engine.selection import matcher_hits
from ompbridge.local import files, places
from ompbridge.local.checks import Check, CheckStatus
from ompbridge.local.text import brief, count, said_once
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State, Status
from ompbridge.trust.store import TrustMode
from ompbridge.trust.switches import Off


def checks(setups: Sequence[EffectiveConfig]) -> Iterator[Check]:
    """One setup for each harness in use."""
    setup = setups[0]
    hooks = setup.found.all_hooks()
    yield _config_dir()
    yield from _problems(setups)
    yield from _unenforced(setup)
    switched_on = [hook for hook in hooks if not setup.switches.of_hook(hook)]
    yield from _of_each(setup, switched_on)
    yield from failures.checks(setup, switched_on)
    yield from _unsupported(setups)
    for each in setups:
        yield from _switched_off(each)
        yield from _limits(each)
    yield from _rules(setups)
    yield from _trust(setup)
    yield from _claude_json(setup)
    yield from _summary(setups) if hooks else [Check.ok("hooks", "No hooks are configured here.")]


def _summary(setups: Sequence[EffectiveConfig]) -> Iterator[Check]:
    """Harnesses with the same numbers share a line."""
    alike: dict[str, list[str]] = {}
    for setup in setups:
        hooks = setup.found.all_hooks()
        active = sum(setup.states.of(hook).state is State.ACTIVE for hook in hooks)
        alike.setdefault(f"{active} of {count(len(hooks), 'hook')} active here", []).append(setup.harness.title)
    for numbers, titles in alike.items():
        yield Check.ok("hooks", f"{numbers} in {', '.join(titles)}." if len(alike) > 1 else f"{numbers}.")


def _unenforced(setup: EffectiveConfig) -> Iterator[Check]:
    for layer, pointer, effect in restrictions.unenforced(setup.found.layers):
        line = setup.found.reader.line(layer.file, pointer)
        where = places.shorten(layer.file, setup.project.path) + (f":{line}" if line else "")
        message = f"{where}: only Claude Code fully applies {'.'.join(pointer)}: {effect}."
        yield Check.warning("not-enforced", message, "Set the same limit in each harness that has such a setting.")


def _config_dir() -> Check:
    why = "the default; CLAUDE_CONFIG_DIR is not set"
    if os.environ.get("CLAUDE_CONFIG_DIR"):
        why = "named by CLAUDE_CONFIG_DIR"
    return Check.ok("config-dir", f"Claude Code's config: {places.shorten(places.claude_dir())} ({why})")


def _problems(setups: Sequence[EffectiveConfig]) -> Iterator[Check]:
    found = []
    problems: dict[Problem, None] = {}
    for setup in setups:
        problems |= dict.fromkeys(setup.found.problems())
    for problem in problems:
        status = CheckStatus.ERROR if problem.error else CheckStatus.WARNING
        found.append(
            (Check(problem.kind, status, f"{problem.message}.", problem.fix), problem.place(setup.project.path))
        )
    return _folded(found)


def _of_each(setup: EffectiveConfig, hooks: list[Hook]) -> Iterator[Check]:
    found = []
    for hook in hooks:
        where = places.shorten(hook.file, setup.project.path)
        line = setup.found.reader.line(hook.file, hook.handler.pointer)
        for check in (*scripts.checks(setup, hook), *definitions.checks(hook.handler)):
            found.append((check, f"{where}:{line}" if line else where))
    return _folded(found)


def _folded(found: list[tuple[Check, str]]) -> Iterator[Check]:
    """One check for each cause, with the first place that has it."""
    by_cause: dict[Check, list[str]] = {}
    for check, place in found:
        by_cause.setdefault(check, []).append(place)
    for check, (first, *others) in by_cause.items():
        where = f"{first} and {count(len(others), 'more place')}" if others else first
        yield check._replace(message=f"{where}: {check.message}")


def _rules(setups: Sequence[EffectiveConfig]) -> Iterator[Check]:
    alike: dict[int, list[str]] = {}
    for setup in setups:
        alike.setdefault(len(setup.active_rules()), []).append(setup.harness.title)
        off = len(setup.found.rules) - len(setup.enforced_rules())
        if off:
            message = f"{count(off, 'permission rule')} switched off for {setup.harness.title}."
            undo = f"To enforce them, remove permissions = false from {places.shorten(places.config_file())}"
            yield Check.chosen("switched-off", message, undo)
    for enforced, titles in alike.items():
        where = f" in {', '.join(titles)}" if len(alike) > 1 else ""
        if enforced:
            yield Check.ok("rules", f"{count(enforced, 'permission rule')} enforced here{where}.")


def _limits(setup: EffectiveConfig) -> Iterator[Check]:
    """What the harness keeps from hooks that are configured. Nothing can be mended, so it is no warning."""
    active = [hook.handler for hook in setup.found.all_hooks() if setup.states.of(hook).state is State.ACTIVE]
    for limit in setup.harness.spec.limits:
        on_event = [handler.matcher for handler in active if handler.event == limit.event]
        is_ruled = limit.event == GUARD and any(rule.tool == limit.tool for rule in setup.enforced_rules())
        if is_ruled or any(matcher_hits(matcher, limit.tool) for matcher in on_event):
            yield Check.ok("limit", f"A limit of {setup.harness.title}: {limit.text}.")


def _unsupported(setups: Sequence[EffectiveConfig]) -> Iterator[Check]:
    """One check for each reason, whichever harnesses have it."""
    by_hooks: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for setup in setups:
        ids: dict[str, list[str]] = {}
        for hook in setup.found.all_hooks():
            status = setup.states.of(hook)
            if status.state is State.UNSUPPORTED and EVENTS[hook.handler.event].on_request:
                yield Check.ok("unsupported", f"{status.why}.")
            elif status.state is State.UNSUPPORTED:
                ids.setdefault(status.why, []).append(hook.id)
        for why, listed in ids.items():
            by_hooks.setdefault(tuple(listed), []).append((setup.harness.title, why))
    names = {setup.harness.title: setup.harness.name for setup in setups}
    for hooks, reasons in by_hooks.items():
        for why, titles in said_once(reasons).items():
            # Without --harness, the advice would also switch the hook off where it works.
            command = f"ompbridge disable {hooks[0]} --harness {names[titles[0]]}"
            fix = f"Do not rely on it there. To silence this{' for one' if titles[1:] else ''}: {command}"
            yield Check.warning("unsupported", _will_not_run(hooks, why), fix)


def _switched_off(setup: EffectiveConfig) -> Iterator[Check]:
    """One check for each reason. What Claude Code's own settings switch off is among the problems."""
    names: dict[Status, list[str]] = {}
    for hook in setup.found.all_hooks():
        status = setup.states.of(hook)
        if status.state is not State.UNSUPPORTED and status.off not in (None, Off.BY_CLAUDE):
            names.setdefault(status, []).append(_switch_name(setup, hook))
    for status, listed in names.items():
        check = Check.chosen if status.off is Off.BY_CONFIG else Check.warning
        where = "" if status.off is Off.BY_CONFIG else f" --harness {setup.harness.name}"
        fix = f"To run it: ompbridge enable {shlex.quote(listed[0])}{where}"
        yield check("switched-off", _will_not_run(listed, status.why), fix)


def _will_not_run(names: Sequence[str], why: str) -> str:
    return f"{brief(', '.join(dict.fromkeys(names)), 60)} will not run: {why}."


def _switch_name(setup: EffectiveConfig, hook: Hook) -> str:
    """What to enable: the plugin, unless the hook has a switch of its own."""
    if hook.plugin and setup.switches.setting_for(hook.id) is None:
        return hook.plugin.id
    return hook.id


def _trust(setup: EffectiveConfig) -> Iterator[Check]:
    pending = setup.approvals.pending()
    if pending and setup.approvals.record.mode is TrustMode.NEVER:
        message = f"You have refused this project's hooks: {count(len(pending), 'item')} will not apply."
        yield Check.chosen("trust", message, "To undo that: ompbridge trust")
    elif pending:
        state = "changed since you approved it" if setup.approvals.record.given else "is not approved"
        message = f"This project {state}: {count(len(pending), 'item')} will not apply."
        yield Check.warning("trust", message, "Run: ompbridge trust")
    elif setup.approvals.subjects():
        yield Check.ok("trust", "This project's hooks are approved.")
    for guard in setup.guards.vanished():
        message = f"The approved guard {brief(guard.command)} is gone."
        yield Check.warning("trust", message, "If that is intended, run: ompbridge trust")


def _claude_json(setup: EffectiveConfig) -> Iterator[Check]:
    path = settings.claude_json_file()
    if not setup.config.claude_json_hooks and files.lenient_json(path, settings.CLAUDE_JSON_BYTES).get("hooks"):
        message = f"The hooks in {places.shorten(path)} never run, as in Claude Code."
        fix = f"Move them to settings.json, or set claude_json_hooks = true in {places.shorten(places.config_file())}"
        yield Check.warning("claude-json", message, fix)
