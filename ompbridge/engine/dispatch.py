"""Fires events: selects hooks from a fresh roster, runs them, and reports on them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, GUARD, Block
from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import Outcome, additional_context, label, merge, reminder
from ompbridge.contract.results import CANCELLED
from ompbridge.contract.tools import ToolCall, call_fields
from ompbridge.discovery.model import Hook, digest
from ompbridge.engine import payloads
from ompbridge.engine.memory import SessionMemory
from ompbridge.engine.selection import Selection, Selector, names_of
from ompbridge.engine.voice import Voice
from ompbridge.engine.workspace import Workspace, session_dir
from ompbridge.harnesses.ports import Moment
from ompbridge.journal.recorder import Recorder
from ompbridge.journal.writer import Journal
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.local.text import brief, inert
from ompbridge.local.watch import signature
from ompbridge.trust.roster import Roster

if TYPE_CHECKING:  # an event without a hook starts no process, so need not load that code
    from ompbridge.engine.runner import Run

_CONFIG_SOURCES = {"user": "user", "project": "project", "local": "local", "managed": "policy"}
_RECENT_MESSAGES = 300


class Dispatcher:
    def __init__(self, harness: str, session: str, folder: str, journal: Journal, resident: bool) -> None:
        self.harness, self.session, self.project = harness, session, Project.at(folder)
        self.memory = SessionMemory(session_dir(session), resident)
        self.voice = Voice(self.memory)
        self.workspace = Workspace(session, self.project.path, self.voice.say_once)
        self.recorder = Recorder(journal, harness, session, self.project.path)
        self.last_results: dict[str, str] = {}
        self.quiet = False  # the user is about to be asked, so need not be told
        self._selector: Selector | None = None
        self._checked: Moment | None = None
        self._refreshing = threading.RLock()
        self._recording = threading.Lock()
        self._recorded: deque[str] = deque(maxlen=_RECENT_MESSAGES)

    def selector(self, moment: Moment) -> Selector:
        """Settings are checked once for each request of the harness."""
        with self._refreshing:
            if self._selector is None or (self._checked is not moment and self._selector.roster.stale()):
                self._checked = moment
                if self._selector is None or not self._change_vetoed(moment, self._selector.roster):
                    self.reload(moment)
            self._checked = moment
            assert self._selector
            return self._selector

    def reload(self, moment: Moment) -> None:
        last_good = dict(self.memory.get("last_good") or {})
        roster = Roster(self.project, self.harness, last_good)
        self._selector, self.recorder.config = Selector(roster), roster.config
        self.memory.update("last_good", lambda _: last_good or None)
        state = digest(roster.reader.watch.seen)
        if not self.quiet and self.memory.update("announced", lambda _: state) != state:
            self.voice.announce(moment, roster)

    def _change_vetoed(self, moment: Moment, roster: Roster) -> bool:
        seen, vetoed = roster.reader.watch.seen, False
        for layer in roster.layers:
            if (now := signature(layer.file)) != seen.get(layer.file):
                fields = {"source": f"{_CONFIG_SOURCES[layer.scope]}_settings", "file_path": layer.file}
                outcome = self.fire(moment, "ConfigChange", fields)
                if outcome.blocked and layer.scope != "managed":
                    self.voice.say(
                        moment,
                        f"a hook kept the change to {places.shorten(layer.file)} from applying: {outcome.reason}",
                    )
                    seen[layer.file], roster.reader.watch.unsettled, vetoed = now, False, True
        return vetoed

    def active(self, moment: Moment) -> list[str]:
        agent = moment.agent
        return [*(self.memory.get("skills") or ()), *([f"agent:{agent.type}", f"agent:{agent.alias}"] if agent else ())]

    def activate(self, moment: Moment, skill: str) -> None:
        name = f"skill:{skill.removeprefix('/')}"
        if any(name in names_of(hook) for hook in self.selector(moment).roster.scoped()):
            self.memory.update("skills", lambda skills: sorted({*(skills or ()), name}))

    def select(self, moment: Moment, name: str, fields: Json, call: ToolCall | None) -> Selection:
        selector, field, agent = self.selector(moment), EVENTS[name].matcher_field, moment.agent
        values = (str(fields[field]),) if field in fields else (agent.type, agent.alias) if field and agent else ()
        chosen = selector.select(name, values, call, (call and call.cwd) or moment.cwd, self.active(moment))
        if chosen.skipped or chosen.held:
            self.voice.announce(moment, selector.roster)
        for hook in chosen.runaway:
            self.voice.say_once(
                moment,
                f'the matcher "{brief(hook.handler.matcher)}" never finishes, so its hook always runs. Simplify it.',
            )
        spent = self.memory.get("spent") or ()
        chosen.hooks = [hook for hook in chosen.hooks if hook.id not in spent]
        return chosen

    def fire(self, moment: Moment, name: str, fields: Json, call: ToolCall | None = None) -> Outcome:
        if call:
            fields = {**call_fields(call), **fields}
        chosen = self.select(moment, name, fields, call)
        outcome = self._run(moment, name, fields, call, chosen.hooks) if chosen.hooks else Outcome()
        if chosen.held and not outcome.blocked:
            reason = (
                f"The guard {brief(chosen.held[0], 60)} changed and is not approved, so it did not check this call."
            )
            return outcome._replace(decision="ask", reason=reason)
        return outcome

    def payload(self, moment: Moment, name: str, fields: Json, call: ToolCall | None) -> Json:
        return payloads.payload(self.workspace, self.memory.get("prompt_id"), moment, name, fields, call)

    def _run(self, moment: Moment, name: str, fields: Json, call: ToolCall | None, hooks: list[Hook]) -> Outcome:
        from ompbridge.engine.runner import Batch

        payload = self.payload(moment, name, fields, call)
        self.workspace.make_current(moment)
        batch = Batch(
            self.selector(moment).roster,
            moment,
            payload,
            lambda hook: self.workspace.env_file(moment, hook, hooks.index(hook)),
            self.workspace.transcript(moment.agent).as_text,
            lambda run: self._deliver(moment, payload, run),
        )
        status = next((hook.handler.status for hook in hooks if hook.handler.status), "")
        if status:
            moment.host.tell("status", text=brief(status))
        runs = batch.run(hooks)
        if status:
            moment.host.tell("status", text=None)
        for run in runs:
            self.report(moment, payload, run)
            if run.result.message:
                moment.host.tell("notice", text=inert(f"{name} hook: {run.result.message}", keep="\n"), level="info")
        spill = self.workspace.spill
        results = [
            r.result._replace(context=spill(moment, r.result.context), text=spill(moment, r.result.text)) for r in runs
        ]
        outcome = merge(EVENTS[name], payload, results)
        if moment.host.cancelled.is_set() and EVENTS[name].block is Block.VETO:
            return Outcome("deny", "Cancelled before the hooks had answered.")
        if outcome.halt is not None:
            self.voice.say(
                moment, f"a {name} hook ended the turn" + (f": {outcome.halt}" if outcome.halt else "."), "info"
            )
        return outcome

    def report(self, moment: Moment, payload: Json, run: Run) -> None:
        hook, result = run.hook, run.result
        name, command = label(EVENTS[hook.handler.event], payload), brief(hook.handler.text, 60)
        if run.exit is CANCELLED:
            decision = "cancelled"
        else:
            decision = result.decision or ("error" if result.error or result.lost else "ok")
            if result.error:
                self.voice.say(moment, f"{name} hook {command} failed: {brief(result.error, 200)}")
            elif result.lost and hook.handler.event == GUARD:
                self.voice.say_once(
                    moment, f"{name} hook {command} printed a decision that does not count: {result.lost}."
                )
        if hook.handler.once and hook.source == "skill" and not result.error and result.decision != "deny":
            self.memory.update("spent", lambda spent: [*(spent or ()), hook.id])
        reason = brief(result.reason.removeprefix(f"[{hook.handler.text}]: ") or result.error or result.lost, 300)
        self.last_results[hook.id] = f"last: {decision} in {run.ms:.0f} ms {reason}"
        fields = {"event": hook.handler.event, "tool": payload.get("tool_name"), "command": hook.handler.text[:300]}
        self.recorder.add(
            "hook", hook=hook.id, **fields, decision=decision, reason=reason, exit=run.exit.code, ms=run.ms
        )

    def _deliver(self, moment: Moment, payload: Json, run: Run) -> None:
        """A background hook's output reaches the model with a later request."""
        self.report(moment, payload, run)
        handler, result = run.hook.handler, run.result
        name = label(EVENTS[handler.event], payload)
        texts = [
            additional_context(name, self.workspace.spill(moment, t)) for t in (result.context, result.message) if t
        ]
        if run.exit.code == 2:
            said = self.workspace.spill(moment, (run.exit.stderr or run.exit.stdout).strip())
            texts.append(reminder(f"{name} background hook exited with code 2; nothing was blocked: {said}"))
            if handler.rewake and moment.dialogs:
                moment.host.tell("wake", text="\n".join(texts))
                return
        self.post(moment, texts)

    def post(self, moment: Moment, texts: Sequence[str]) -> None:
        if texts:
            self.memory.update(_mailbox(moment), lambda waiting: [*(waiting or ()), *texts])

    def mail(self, moment: Moment) -> list[str]:
        return self.memory.update(_mailbox(moment), lambda _: None) or []

    def record(self, moment: Moment, messages: Sequence[Message]) -> None:
        # A resident harness can be asked for its history when a hook first needs it; the others cannot.
        if not moment.host.resident and (self.selector(moment).events or self.active(moment)):
            self.workspace.make_current(moment)
        with self._recording:
            fresh = list({each.key: each for each in messages if each.key not in self._recorded}.values())
            self._recorded.extend(message.key for message in fresh)
            self.workspace.append(moment, fresh)
        for message in fresh:
            self.recorder.usage(message)
            for result in message.results:
                self.recorder.tool(message, result)


def _mailbox(moment: Moment) -> str:
    return f"mail:{moment.agent.id}" if moment.agent else "mail"
