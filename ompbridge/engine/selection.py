"""Which hooks an event reaches."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract import Json, matchers, rules
from ompbridge.contract.events import EVENTS, GUARD
from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.model import Hook, HookSource
from ompbridge.harnesses.base import Harness
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.trust.setup import EffectiveConfig, load
from ompbridge.trust.states import UNAPPROVED, State
from ompbridge.trust.switches import Off

if TYPE_CHECKING:
    from ompbridge.contract.permissions import Permissions

MATCHER_SECONDS = 2
_MAX_CACHED = 1000
_SETTINGS = (HookSource.USER, HookSource.PROJECT, HookSource.LOCAL)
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


class Held(NamedTuple):
    """A guard that covered a call, and now awaits approval."""

    command: str
    hook: Hook | None  # as it is now; None where another definition has taken its place


class Selection:
    def __init__(self) -> None:
        self.hooks: list[Hook] = []
        self.skipped: list[Hook] = []  # they match, but are not active
        self.held: list[Held] = []
        self.runaway: list[Hook] = []  # their matcher never finished, so they run


class Selector:
    """For one setup, so what it has matched stays true."""

    def __init__(self, setup: EffectiveConfig) -> None:
        self.setup = setup
        self.events = {hook.handler.event for hook in setup.found.hooks}
        if setup.approvals.record.guards:
            self.events.add(GUARD)
        self.permissions = permissions_of(setup, setup.enforced_rules())
        self._matched: dict[tuple[str, tuple[str, ...]], list[Hook]] = {}

    def matching(self, event: str, values: tuple[str, ...], active: Sequence[str]) -> list[Hook]:
        """`values` are the spellings of the matched field; `active` names the skills and agent in use."""
        matched = self._matched.get((event, values))
        if matched is None:
            if len(self._matched) > _MAX_CACHED:
                self._matched.clear()
            matched = self._matched[event, values] = _by_matcher(self.setup.found.hooks, event, values)
        if not active:
            return matched
        owned = [hook for hook in self.setup.found.frontmatter.hooks() if names_of(hook).intersection(active)]
        return matched + _by_matcher(owned, event, values)

    def closes_typed_text(self, active: Sequence[str] = (), is_limited: bool = False) -> bool:
        """Whether commands are guarded, in a harness where text that is typed into one would get past that."""
        setup = self.setup
        if not setup.harness.spec.types_unseen or setup.config.allows_interactive_shells(setup.harness.name):
            return False
        if is_limited or (self.permissions and self.permissions.concerns_commands):
            return True
        if any(matcher_hits(guard.matcher, "Bash") is not False for guard in setup.guards.held()):
            return True
        guards = self.matching(GUARD, ("Bash",), active)
        states = [setup.states.of(hook) for hook in guards if not hook.handler.background]
        return any(status.state is State.ACTIVE or status.off is Off.IMPORTED for status in states)

    def select(
        self, event: str, values: tuple[str, ...], call: ToolCall | None, cwd: str, active: Sequence[str]
    ) -> Selection:
        chosen = Selection()
        distinct: dict[object, Hook] = {}
        for hook in self.matching(event, values, active):
            is_copied = any(self.setup.switches.is_left_to_copy(hook, value) for value in values)
            if is_copied or not self.passes(hook.handler.rule, call, cwd):
                continue
            state = self.setup.states.of(hook).state
            if state is State.ACTIVE:
                distinct[_identity(hook)] = hook
                if _is_runaway(hook, values):
                    chosen.runaway.append(hook)
            elif state is not State.DISABLED:
                chosen.skipped.append(hook)
        chosen.hooks = list(distinct.values())
        if event == GUARD and call:
            chosen.held = self._changed_guards(chosen.skipped) + self._replaced_guards(call, cwd, active)
        return chosen

    def _changed_guards(self, skipped: list[Hook]) -> list[Held]:
        return [Held(hook.handler.text, hook) for hook in skipped if self._is_relied_on(hook)]

    def _is_relied_on(self, hook: Hook) -> bool:
        """A guard that was approved before, or one of the user's own that does more than run a project script."""
        approvals = self.setup.approvals
        status = self.setup.states.of(hook)
        if status.is_damaged:
            return True
        if status.state not in UNAPPROVED or (hook.plugin and hook.plugin.waiting):
            return False
        return approvals.was_approved(hook) or (not hook.supplied and approvals.subject(hook).executed.does_more)

    def _replaced_guards(self, call: ToolCall, cwd: str, active: Sequence[str]) -> list[Held]:
        covering = []
        for guard in self.setup.guards.held():
            in_use = not guard.owner or any(name.endswith(f":{guard.owner}") for name in active)
            if in_use and matcher_hits(guard.matcher, call.name) is not False and self.passes(guard.rule, call, cwd):
                covering.append(Held(guard.command, None))
        return covering

    def passes(self, rule: str, call: ToolCall | None, cwd: str) -> bool:
        if not rule or call is None:
            return not rule
        return rules.applies(rule, call.name, call.input, rules.Folders(cwd, self.setup.project.path, places.home()))


def selector_for(
    project: Project, harness: Harness, last_good: dict[str, Json], held: Sequence[str], begun_with: Sequence[str]
) -> Selector:
    """Reads the settings. `setup.load` says what the arguments are."""
    return Selector(load(project, harness, last_good, held, begun_with))


SelectorSource = Callable[[Project, Harness, dict[str, Json], Sequence[str], Sequence[str]], Selector]


def permissions_of(setup: EffectiveConfig, enforced: Sequence[Rule]) -> "Permissions | None":
    if not enforced:
        return None
    from ompbridge.contract.path_rules import Surroundings
    from ompbridge.contract.permissions import Permissions

    is_confined = any(rule.working_folders for rule in enforced)
    readable = _folders_of_skills(setup) if is_confined else ()
    return Permissions(enforced, Surroundings(setup.project.path, places.home(), _resolved, readable))


def _folders_of_skills(setup: EffectiveConfig) -> list[str]:
    """And that of a hook's long output. The model is told to read these."""
    spec = setup.harness.spec
    return [
        f"{places.claude_dir()}/skills",
        places.views_dir(),
        places.sessions_dir(),
        *(plugin.root for plugin in setup.found.plugins if plugin.enabled and not plugin.waiting),
        *spec.own_folders([*spec.own_prompts, *spec.generated], setup.project.path),
    ]


def _resolved(path: str) -> str:
    try:
        return os.path.realpath(path)
    except ValueError:  # no file has such a name
        return path


def names_of(hook: Hook) -> set[str]:
    """How a frontmatter hook's skill or agent can be named when it is in use."""
    from ompbridge.contract.components import plugin_skill_name

    folder, file = os.path.split(hook.file)
    own = {hook.owner}
    if hook.source is HookSource.SKILL:  # its frontmatter's name is only a second one
        own.add(os.path.basename(folder) if file == "SKILL.md" else file.removesuffix(".md"))
    for kind in ("commands", "agents"):
        _, found, inner = f"{folder}/".rpartition(f"/{kind}/")
        if found:
            own |= {inner.replace("/", ":") + name for name in own}
    if hook.plugin:
        own |= set(map(plugin_skill_name, own)) if file == "SKILL.md" else set()
        own |= {f"{hook.plugin.namespace}:{name}" for name in own}
    return {f"{hook.source}:{name}" for name in own}


def _identity(hook: Hook) -> object:
    """Equal commands in the user's, project and local settings run once, with the last one's options."""
    handler = hook.handler
    origin = None if hook.source in _SETTINGS else (hook.source, hook.root, hook.owner)
    return origin, handler.type, handler.target, handler.args, handler.rule


def _is_runaway(hook: Hook, values: tuple[str, ...]) -> bool:
    return any(matcher_hits(hook.handler.matcher, value) is None for value in values)


def _by_matcher(hooks: Iterable[Hook], event: str, values: tuple[str, ...]) -> list[Hook]:
    on_event = [hook for hook in hooks if hook.handler.event == event]
    if EVENTS[event].matcher_field is None or not values:
        return on_event
    return [hook for hook in on_event if _may_match(hook.handler.matcher, values)]


def _may_match(matcher: str, values: tuple[str, ...]) -> bool:
    return any(matcher_hits(matcher, value) is not False for value in values)
