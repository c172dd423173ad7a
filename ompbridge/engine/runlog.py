"""What the journal and `/hooks` learn of each hook that ran, and of each rule that decided."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.results import CANCELLED, Decision
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.labels import distinction
from ompbridge.discovery.model import Hook
from ompbridge.discovery.rules import rule_id
from ompbridge.harnesses.ports import Host
from ompbridge.journal.recorder import Recorder
from ompbridge.journal.rows import HookRun, Intervention, NoDecision, UserAnswer
from ompbridge.local import secrets
from ompbridge.local.places import shorten
from ompbridge.local.text import both_ends, brief

if TYPE_CHECKING:
    from ompbridge.engine.runner import Run

# No harness can leave a call pending, so `defer` is put to the user as well.
ASKING = (Decision.ASK, Decision.DEFER)
_WIDTH = 300
_MASKED_ENDS = _WIDTH * 8


class RunLog:
    def __init__(self, recorder: Recorder | None, project: str) -> None:
        """Without a recorder, nothing is written."""
        self.latest: dict[str, HookRun] = {}  # by the hook's id
        self._recorder = recorder
        self._project = project
        self._unanswered: dict[Host, list[tuple[HookRun, Json]]] = {}  # by request

    def hook_ran(self, host: Host, run: Run, payload: Json) -> None:
        result, handler = run.result, run.hook.handler
        failed = bool(result.error or result.lost) and run.exit is not CANCELLED
        decision: Decision | NoDecision = NoDecision.ERROR if failed else NoDecision.OK
        if run.exit is CANCELLED:
            decision = NoDecision.CANCELLED
        elif result.decision:
            decision = result.decision
        reason = brief(self._masked(result.own_words or result.reason), _WIDTH)
        if failed and (result.error or not reason):
            reason = both_ends(self._masked(result.error or result.lost), _WIDTH)
        tool = payload.get("tool_name")
        command = _without_secrets(handler.text)[:_WIDTH]
        row = HookRun(run.hook.id, handler.event, tool, command, decision, reason, run.exit.code, run.ms)
        label = distinction(handler._replace(target=_without_secrets(handler.text), args=None))
        row = _owned(row, run.hook)._replace(failed=failed, label=label[:_WIDTH] or None)
        self._add(host, row, payload.get("tool_input") or {})

    def _masked(self, text: str) -> str:
        """A hook may quote the call or an option. Only the ends of a long text are ever kept."""
        if not text:
            return text
        text = secrets.without_known(text, self._recorder.secrets if self._recorder else ())
        if len(text) > _MASKED_ENDS * 2:
            text = f"{text[:_MASKED_ENDS]} {text[-_MASKED_ENDS:]}"
        return secrets.masked(text)

    def rule_decided(self, host: Host, rule: Rule, call: ToolCall) -> None:
        reason = f"a permission rule in {shorten(rule.origin.file, self._project)}"
        row = HookRun(rule_id(rule), GUARD, call.name, rule.text[:_WIDTH], rule.decision, reason, None, 0, rule=True)
        self._add(host, row._replace(file=rule.origin.file), call.input)

    def intervened(
        self, host: Host, kind: Intervention, call: ToolCall, decision: Decision, reason: str, hook: Hook | None = None
    ) -> None:
        row = HookRun(kind, GUARD, call.name, kind, decision, brief(self._masked(reason), _WIDTH), None, 0)
        self._add(host, _owned(row, hook) if hook else row, call.input)

    def await_answer(self, host: Host) -> None:
        """From now until `answered`, this request's `ask` rows are kept back."""
        self._unanswered[host] = []

    def answered(self, host: Host, answer: UserAnswer | None) -> None:
        """None where nobody was asked, since something else had decided."""
        for row, tool_input in self._unanswered.pop(host, ()):
            self._write(row._replace(answer=answer), tool_input)

    def _add(self, host: Host, row: HookRun, tool_input: Json) -> None:
        kept_back = self._unanswered.get(host)
        if kept_back is not None and row.decision in ASKING:
            kept_back.append((row, tool_input))
        else:
            self._write(row, tool_input)

    def _write(self, row: HookRun, tool_input: Json) -> None:
        self.latest[row.hook] = row
        if self._recorder:
            self._recorder.hook(row, tool_input if row.decision in (Decision.DENY, *ASKING) else None)


@lru_cache(maxsize=256)
def _without_secrets(command: str) -> str:
    return secrets.without_named(command[:_MASKED_ENDS])


def _owned(row: HookRun, hook: Hook) -> HookRun:
    return row._replace(plugin=hook.plugin.id if hook.plugin else None, file=hook.file)
