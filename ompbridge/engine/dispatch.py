"""Fires events: selects hooks from the settings as they are now, runs them, and reports on them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, GUARD, Block
from ompbridge.contract.handlers import HandlerType
from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import REWAKE_SUMMARY, EventResult, additional_context, label, merge, reminder, rewake
from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.results import CANCELLED, Decision, HookResult
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import ToolCall, call_fields
from ompbridge.discovery.labels import distinction
from ompbridge.discovery.model import Hook, HookSource
from ompbridge.discovery.settings import Layer
from ompbridge.engine import notices, path_skills, payloads, session_components
from ompbridge.engine.memory import Key, SessionMemory
from ompbridge.engine.notifier import Notifier
from ompbridge.engine.runlog import RunLog
from ompbridge.engine.selection import Selection, Selector, SelectorSource, names_of, selector_for
from ompbridge.engine.workspace import Workspace, session_dir
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.ports import EventContext, NoticeLevel
from ompbridge.journal.recorder import Recorder
from ompbridge.journal.writer import Journal
from ompbridge.local import places, snapshot
from ompbridge.local.errors import UserError, cause
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_known
from ompbridge.local.stamps import digest
from ompbridge.local.text import both_ends, brief, inert
from ompbridge.local.watch import signature
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.store import Item

if TYPE_CHECKING:  # an event without a hook starts no process, so need not load that code
    from ompbridge.components.loaded import LoadedComponents
    from ompbridge.contract.components import Agent
    from ompbridge.engine.runner import Run

_CONFIG_SOURCES = {
    Scope.USER: "user_settings",
    Scope.PROJECT: "project_settings",
    Scope.LOCAL: "local_settings",
    Scope.MANAGED: "policy_settings",
}
_RECENT_MESSAGES = 300


class Dispatcher:
    def __init__(
        self,
        harness: Harness,
        session: str,
        folder: str,
        journal: Journal,
        resident: bool,
        selectors: SelectorSource = selector_for,
    ) -> None:
        self._selectors = selectors
        self.harness = harness
        self.session_id = session
        self.project = Project.at(folder)
        self.memory = SessionMemory(session_dir(session), resident)
        self.notifier = Notifier(self.memory)
        self.workspace = Workspace(session, self.project.path, self.notifier.say_once)
        self.recorder = Recorder(journal, harness.name, session, self.project.path)
        self.log = RunLog(self.recorder, self.project.path)
        self.quiet = False  # the user is about to be asked, so need not be told
        self.asking = threading.Lock()  # about a changed guard
        self.offered: set[Item] = set()  # what the user was asked to approve
        self._selector: Selector | None = None
        self.agents: dict[str, Agent | None] = {}  # carried ones, by name
        self._carried: LoadedComponents | None = None
        self._checked: EventContext | None = None
        self._refreshing = threading.RLock()
        self._recording = threading.Lock()
        self._recorded: deque[str] = deque(maxlen=_RECENT_MESSAGES)

    # The settings as they are now

    def selector(self, ctx: EventContext) -> Selector:
        """Settings are checked once for each request of the harness."""
        with self._refreshing:
            current = self._selector
            is_checked = self._checked is ctx
            self._checked = ctx
            if current is None:
                return self.reload(ctx)
            if is_checked or not current.setup.is_stale():
                return current
            self._review_changes(ctx, current.setup)
            return self.reload(ctx)

    def setup(self, ctx: EventContext) -> EffectiveConfig:
        return self.selector(ctx).setup

    def checked_again(self, ctx: EventContext) -> EffectiveConfig:
        """For a request that has waited for the user."""
        with self._refreshing:
            self._checked = None
            return self.setup(ctx)

    def carried(self, ctx: EventContext, anew: bool = False) -> LoadedComponents | None:
        """The other parts of plugins. None for a user who has never added or synced any.

        Before anything of theirs is executed, they are read `anew`, since a file may no longer be what was approved.
        """
        current = self.setup(ctx)
        if not session_components.is_in_use():
            return None
        if anew or self._carried is None or self._carried.setup is not current:
            self._carried = session_components.load(current)
        return self._carried

    def carried_agent(self, ctx: EventContext) -> Agent | None:
        """The one that makes this call. Once seen, it keeps its limits even if its plugin is removed."""
        carried = self.carried(ctx) if ctx.agent and not ctx.judging else None
        if carried is None or ctx.agent is None:
            return None
        name = ctx.agent.alias or ctx.agent.type
        if name not in self.agents:
            self.agents[name] = session_components.agent_named(carried, name)
        return self.agents[name]

    def reload(self, ctx: EventContext) -> Selector:
        last_good = dict(self.memory.get(Key.LAST_GOOD) or {})
        vetoed = self.memory.get(Key.VETOED) or ()
        begun_with = self.memory.get(Key.PLUGINS) or ()
        selector = self._selector = self._selectors(self.project, self.harness, last_good, vetoed, begun_with)
        loaded = selector.setup
        self.recorder.config = loaded.config
        self.recorder.secrets = self.notifier.secrets = loaded.found.secrets()
        self.memory.swap(Key.LAST_GOOD, last_good or None)
        state = digest(loaded.found.reader.watch.seen)
        if not self.quiet and self.memory.swap(Key.ANNOUNCED, state) != state:
            with snapshot.taken():
                self.notifier.announce(ctx, loaded)
                self._take_up_parts(ctx, loaded)
            loaded.found.frontmatter.mark_hookless()
        return selector

    def saving_answer(self, ctx: EventContext, ask: Callable[[], bool]) -> bool:
        """`ask` puts a question, saves the answer, and returns whether that was a yes."""
        try:
            return ask()
        except (OSError, UserError) as error:
            self.notifier.say(
                ctx, f"the answer could not be saved ({cause(error)}), so nothing was approved.", NoticeLevel.ERROR
            )
            return False

    def _take_up_parts(self, ctx: EventContext, loaded: EffectiveConfig) -> None:
        if not (loaded.found.plugins or session_components.is_in_use()):
            return
        from ompbridge.contract.components import portable_name

        self._carried = session_components.load(loaded)
        if ctx.host.resident:  # the harness has loaded these, whatever becomes of their plugins
            self.agents = {portable_name(agent.name): agent for agent in self._carried.agents()} | self.agents
        self.workspace.set_path(ctx, session_components.path_line(self._carried))
        self.memory.swap(Key.AWAITING, path_skills.awaiting(self._carried, self.memory.get(Key.REVEALED) or ()) or None)
        for text, can_be_mended in notices.of_parts(self._carried):
            (self.notifier.say_once if can_be_mended else self.notifier.say_once_ever)(ctx, text)

    def _review_changes(self, ctx: EventContext, current: EffectiveConfig) -> None:
        """ConfigChange. As in Claude Code, a veto lasts until a change to a settings file is let through."""
        seen = current.found.reader.watch.seen
        changed = [layer for layer in current.found.layers if signature(layer.file) != seen.get(layer.file)]
        vetoed = [layer.file for layer in changed if self._is_vetoed(ctx, layer)]
        if vetoed:
            self.memory.update(Key.VETOED, lambda earlier: sorted({*(earlier or ()), *vetoed}))
        elif changed:
            self.memory.swap(Key.VETOED, None)

    def _is_vetoed(self, ctx: EventContext, layer: Layer) -> bool:
        outcome = self.fire(ctx, "ConfigChange", {"source": _CONFIG_SOURCES[layer.scope], "file_path": layer.file})
        if not outcome.blocked or layer.scope is Scope.MANAGED:
            return False
        self.notifier.say(
            ctx, f"a hook kept the change to {places.shorten(layer.file)} from applying: {outcome.reason}"
        )
        return True

    def active(self, ctx: EventContext) -> list[str]:
        """The skills and the agent that are in use, as `selection.names_of` spells them."""
        names = list(self.memory.get(Key.SKILLS) or ())
        if ctx.agent:
            names += [f"{HookSource.AGENT}:{ctx.agent.type}", f"{HookSource.AGENT}:{ctx.agent.alias}"]
        return names

    def activate(self, ctx: EventContext, skill: str) -> None:
        frontmatter = self.setup(ctx).found.frontmatter
        self.recorder.skill(skill.removeprefix("/"))
        name = f"{HookSource.SKILL}:{skill.removeprefix('/')}"
        if any(name in names_of(hook) for hook in frontmatter.hooks()):
            self.memory.update(Key.SKILLS, lambda skills: sorted({*(skills or ()), name}))
        disallowed = dict(frontmatter.disallowed_tools(skill.removeprefix("/")))
        if disallowed:
            self.memory.update(Key.DISALLOWED, lambda earlier: {**(earlier or {}), **disallowed})

    def has_hooks(self, ctx: EventContext) -> bool:
        return bool(self.selector(ctx).events or self.active(ctx))

    # One event

    def fire(self, ctx: EventContext, name: str, fields: Json, call: ToolCall | None = None) -> EventResult:
        if call:
            fields = {**call_fields(call), **fields}
        chosen = self.select(ctx, name, fields, call)
        self.tell_of_skipped(ctx, chosen)
        return self.run_chosen(ctx, name, fields, call, chosen)

    def tell_of_skipped(self, ctx: EventContext, chosen: Selection) -> None:
        if chosen.skipped or chosen.held:
            self.notifier.announce(ctx, self.setup(ctx))

    def run_chosen(
        self, ctx: EventContext, name: str, fields: Json, call: ToolCall | None, chosen: Selection
    ) -> EventResult:
        return self._run(ctx, self.payload(ctx, name, fields, call), chosen.hooks) if chosen.hooks else EventResult()

    def payload(self, ctx: EventContext, name: str, fields: Json, call: ToolCall | None) -> Json:
        return payloads.payload(self.workspace, self.memory.get(Key.PROMPT_ID), ctx, name, fields, call)

    def select(self, ctx: EventContext, name: str, fields: Json, call: ToolCall | None) -> Selection:
        selector = self.selector(ctx)
        values = _matched_values(ctx, name, fields, self.harness.spec.drops_mcp_dashes)
        chosen = selector.select(name, values, call, payloads.cwd_of(ctx, call), self.active(ctx))
        for hook in chosen.runaway:
            matcher = brief(hook.handler.matcher)
            self.notifier.say_once(
                ctx, f'the matcher "{matcher}" never finishes, so its hook always runs. Simplify it.'
            )
        if ctx.judging:  # each would start another
            chosen.hooks = [hook for hook in chosen.hooks if hook.handler.type is not HandlerType.AGENT]
        spent = self.memory.get(Key.SPENT)
        if spent:
            chosen.hooks = [hook for hook in chosen.hooks if hook.id not in spent]
        return chosen

    def _run(self, ctx: EventContext, payload: Json, hooks: list[Hook]) -> EventResult:
        event = EVENTS[hooks[0].handler.event]
        runs = self._run_batch(ctx, payload, hooks)
        for run in runs:
            self.report(ctx, payload, run)
        messages = [
            f"{event.name} hook{_of_plugin(run.hook)}: {run.result.message}" for run in runs if run.result.message
        ]
        if messages:
            self.notifier.show(ctx, "\n".join(messages), NoticeLevel.INFO)
        outcome = merge(event, payload, [self._spilled(ctx, run.result) for run in runs])
        if ctx.host.cancelled.is_set() and event.block is Block.VETO:
            return EventResult(Decision.DENY, "Cancelled before the hooks had answered.")
        if outcome.halt is not None:
            why = f": {outcome.halt}" if outcome.halt else "."
            self.notifier.say(ctx, f"a {event.name} hook ended the turn{why}", NoticeLevel.INFO)
        return outcome

    def _run_batch(self, ctx: EventContext, payload: Json, hooks: list[Hook]) -> list[Run]:
        from ompbridge.engine.runner import HandlerBatch

        self.workspace.make_current(ctx)
        batch = HandlerBatch(
            self.setup(ctx),
            ctx,
            payload,
            env_file=lambda hook: self.workspace.env_file(ctx, hook, hooks.index(hook)),
            conversation=self.workspace.transcript(ctx.agent).as_text,
            on_background=lambda run: self._deliver(ctx, payload, run),
        )
        if not ctx.host.resident and any("$PPID" in hook.handler.text for hook in hooks):
            self.notifier.say_once(ctx, "$PPID is another number at each event here. In a hook, use $CLAUDE_PID.")
        statuses = [hook.handler.status for hook in hooks if hook.handler.status]
        if statuses:
            ctx.host.status(brief(statuses[0]))
        runs = batch.run(hooks)
        if statuses:
            ctx.host.status(None)
        return runs

    def _spilled(self, ctx: EventContext, result: HookResult) -> HookResult:
        spill = self.workspace.spill
        reason = self.workspace.shorten(ctx, result.reason)
        return result._replace(context=spill(ctx, result.context), text=spill(ctx, result.text), reason=reason)

    def report(self, ctx: EventContext, payload: Json, run: Run) -> None:
        """Tells the user of a hook that failed, and records the run."""
        hook, result = run.hook, run.result
        if run.exit is not CANCELLED:
            self._tell_failure(ctx, payload, hook, result)
        succeeded = not result.error and result.decision is not Decision.DENY
        if hook.handler.once and hook.source is HookSource.SKILL and succeeded:
            self.memory.update(Key.SPENT, lambda spent: [*(spent or ()), hook.id])
        self.log.hook_ran(ctx.host, run, payload)

    def report_rule(self, ctx: EventContext, call: ToolCall, rule: Rule) -> None:
        self.log.rule_decided(ctx.host, rule, call)

    def _tell_failure(self, ctx: EventContext, payload: Json, hook: Hook, result: HookResult) -> None:
        handler = result.handler
        shown = brief(distinction(handler) or handler.text, 60)
        name = f"{label(EVENTS[handler.event], payload)} hook {shown}{_of_plugin(hook)}"
        if result.error:
            error = without_known(result.error, self.notifier.secrets)  # before a cut could leave half of one
            self.notifier.say(ctx, f"{name} failed: {both_ends(error, 200)}")
        elif result.lost and handler.event == GUARD:
            self.notifier.say_once(ctx, f"{name} printed a decision that does not count: {result.lost}.")

    def _deliver(self, ctx: EventContext, payload: Json, run: Run) -> None:
        """A background hook's output reaches the model with a later request."""
        self.report(ctx, payload, run)
        handler = run.hook.handler
        name = label(EVENTS[handler.event], payload)
        texts = []
        for text in filter(None, (run.result.context, run.result.message)):
            texts.append(additional_context(name, self.workspace.spill(ctx, text)))
        if run.exit.code == 2:
            said = self.workspace.spill(ctx, (run.exit.stderr or run.exit.stdout).strip())
            if handler.rewake and ctx.dialogs:
                summary = handler.rewake_summary or REWAKE_SUMMARY
                shown = f"{name} hook{_of_plugin(run.hook)} woke the agent: {brief(summary, 200)}"
                ctx.host.notice(inert(shown), NoticeLevel.INFO)
                ctx.host.wake("\n".join([*texts, rewake(name, summary, handler.rewake_message, said)]))
                return
            texts.append(reminder(f"{name} background hook exited with code 2; nothing was blocked: {said}"))
        self.queue_context(ctx, texts)

    # What lasts between events

    def queue_context(self, ctx: EventContext, texts: Sequence[str]) -> None:
        if texts:
            self.memory.update(_queue_key(ctx), lambda waiting: [*(waiting or ()), *texts])
            ctx.host.owe_context()

    def take_queued_context(self, ctx: EventContext) -> list[str]:
        return self.memory.swap(_queue_key(ctx), None) or []

    def record(self, ctx: EventContext, messages: Sequence[Message]) -> None:
        # A resident harness can be asked for its history when a hook first needs it; the others cannot.
        if not ctx.host.resident and self.has_hooks(ctx):
            self.workspace.make_current(ctx)
        with self._recording:
            fresh = {message.key: message for message in messages if message.key not in self._recorded}
            self._recorded.extend(fresh)
            self.workspace.append(ctx, list(fresh.values()))
        for message in fresh.values():
            self.recorder.usage(message)
            for result in message.results:
                self.recorder.tool(message, result)


def _matched_values(ctx: EventContext, event: str, fields: Json, drops_dashes: bool) -> tuple[str, ...]:
    """What matchers are tried on. An agent's type has two spellings."""
    field = EVENTS[event].matcher_field
    if field in fields:
        value = str(fields[field])
        # A matcher may also have been written for a harness that drops an MCP name's dashes.
        return (value, value.replace("-", "_")) if drops_dashes and value.startswith("mcp__") else (value,)
    if field and ctx.agent:
        return ctx.agent.type, ctx.agent.alias
    return ()


def _of_plugin(hook: Hook) -> str:
    return f" of plugin {hook.plugin.name}" if hook.plugin else ""


def _queue_key(ctx: EventContext) -> str:
    return f"{Key.QUEUED_CONTEXT}:{ctx.agent.id}" if ctx.agent else Key.QUEUED_CONTEXT
