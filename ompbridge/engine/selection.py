"""Which hooks an event reaches."""

import os
import sys
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ompbridge.contract import matchers, rules
from ompbridge.contract.events import EVENTS, GUARD
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.model import Hook
from ompbridge.local import files, places
from ompbridge.trust.roster import Roster, State

MATCHER_SECONDS = 2
_SETTINGS = ("user", "project", "local")
_TRY_MATCHER = (
    "import json, sys; from ompbridge.contract.matchers import matches; print(matches(*json.load(sys.stdin)))"
)


@lru_cache(maxsize=4096)
def matcher_hits(matcher: str, value: str) -> bool | None:
    """None where the regex ran past its deadline."""
    if not matchers.may_backtrack(matcher):
        return matchers.matches(matcher, value)
    from ompbridge.engine import processes

    # The regex engine holds the interpreter's lock, so only another process can be stopped.
    argv = [sys.executable, "-E", "-P", "-c", _TRY_MATCHER]
    exit = processes.run(argv, files.encode([matcher, value]), "/", os.environ, MATCHER_SECONDS, threading.Event())
    return exit.stdout.strip() == "True" if exit.code == 0 else None


class Selection:
    def __init__(self) -> None:
        self.hooks: list[Hook] = []
        self.skipped: list[Hook] = []  # they match, but are not active
        self.held: list[str] = []  # guards that covered this call and now await approval
        self.runaway: list[Hook] = []  # their matcher never finished, so they run


class Selector:
    """For one roster, so what it has matched stays true."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.events = {hook.handler.event for hook in roster.found.hooks}
        self.events |= {GUARD} if roster.record.guards else set()
        self._matched: dict[tuple[str, tuple[str, ...]], list[Hook]] = {}

    def matching(self, event: str, values: tuple[str, ...], active: Sequence[str]) -> list[Hook]:
        """`values` are the spellings of the matched field; `active` names the skills and agent in use."""
        if (event, values) not in self._matched:
            if len(self._matched) > 1000:
                self._matched.clear()
            self._matched[event, values] = _by_matcher(self.roster.found.hooks, event, values)
        owned = (hook for hook in self.roster.scoped() if names_of(hook) & set(active)) if active else ()
        return [*self._matched[event, values], *_by_matcher(owned, event, values)]

    def select(
        self, event: str, values: tuple[str, ...], call: ToolCall | None, cwd: str, active: Sequence[str]
    ) -> Selection:
        roster, chosen = self.roster, Selection()
        distinct: dict[object, Hook] = {}
        for hook in self.matching(event, values, active):
            handler = hook.handler
            if not self.passes(handler.rule, call, cwd):
                continue
            state = roster.status(hook).state
            if state is State.ACTIVE:
                # Equal commands in the user's, project and local settings run once, with the last one's options.
                origin = "" if hook.source in _SETTINGS else (hook.source, hook.root, hook.owner)
                distinct[origin, handler.type, handler.target, handler.args, handler.rule] = hook
                if any(matcher_hits(handler.matcher, value) is None for value in values):
                    chosen.runaway.append(hook)
            elif state is not State.DISABLED:
                chosen.skipped.append(hook)
                if state is State.CHANGED and event == GUARD and roster.record.knows(roster.subject(hook).item):
                    chosen.held.append(handler.text)
        chosen.hooks = list(distinct.values())
        for guard in roster.held_guards() if event == GUARD and call else ():
            in_use = not guard.owner or any(name.endswith(f":{guard.owner}") for name in active)
            if in_use and matcher_hits(guard.matcher, values[0]) is not False and self.passes(guard.rule, call, cwd):
                chosen.held.append(guard.command)
        return chosen

    def passes(self, rule: str, call: ToolCall | None, cwd: str) -> bool:
        if not rule or call is None:
            return not rule
        return rules.applies(rule, call.name, call.input, rules.Folders(cwd, self.roster.project.path, places.home()))


def names_of(hook: Hook) -> set[str]:
    """How a frontmatter hook's skill or agent can be named when it is in use."""
    qualified = [f"{hook.plugin.id.partition('@')[0]}:{hook.owner}"] if hook.plugin else []
    return {f"{hook.source}:{name}" for name in (hook.owner, *qualified)}


def _by_matcher(hooks: Iterable[Hook], event: str, values: tuple[str, ...]) -> list[Hook]:
    filters = EVENTS[event].matcher_field is not None and values
    return [
        hook
        for hook in hooks
        if hook.handler.event == event
        and (not filters or any(matcher_hits(hook.handler.matcher, value) is not False for value in values))
    ]
