"""Fires one event with no harness, through the same engine, and explains each hook."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ompbridge.contract import Json, samples, tools
from ompbridge.contract.events import EVENTS
from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import Outcome
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.model import Hook
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.runner import Run
from ompbridge.engine.selection import matcher_hits
from ompbridge.harnesses.dialect import Dialect, NativeResult
from ompbridge.harnesses.ports import Moment
from ompbridge.journal.writer import Journal
from ompbridge.local.project import Project
from ompbridge.local.stamps import uuid
from ompbridge.trust.roster import State


@dataclass
class _NoHarness:
    cancelled: threading.Event = field(default_factory=threading.Event)
    resident: bool = True

    def tell(self, method: str, **params: Any) -> None:
        """The trial explains each hook itself."""

    def ask(self, method: str, **params: Any) -> None:
        return None

    def detach(self, work: Callable[[threading.Event], object]) -> None:
        work(self.cancelled)


@dataclass(frozen=True)
class Trial:
    payload: Json
    hooks: list[tuple[Hook, Run | str]]  # its run, or why it had none
    outcome: Outcome
    problems: list[str]


class _Observed(Dispatcher):
    runs: dict[int, Run]

    def report(self, moment: Moment, payload: Json, run: Run) -> None:
        self.runs[id(run.hook)] = run


def try_event(project: Project, harness: str, event: str, tool: str, given: Json, prompt: str | None) -> Trial:
    """`given` is the tool's input or, for other events, payload fields."""
    engine, host = _Observed(harness, f"test-{uuid()}", project.path, Journal(print), resident=True), _NoHarness()
    engine.runs, engine.quiet = {}, True
    said = [
        Message("prompt", "user", time.time(), prompt or "Hello"),
        Message("reply", "assistant", time.time(), "Done."),
    ]
    moment = Moment(host, project.path, history=lambda: said)
    fields, call = {**samples.FIELDS.get(event, {}), **({} if prompt is None else {"prompt": prompt})}, None
    if EVENTS[event].on_tool:
        call = ToolCall(tool, {**samples.TOOL_INPUTS.get(tool, {}), **given}, "toolu_test")
        if isinstance(call.input.get("file_path"), str):
            call.input["file_path"] = os.path.normpath(
                os.path.join(project.path, os.path.expanduser(call.input["file_path"]))
            )
        fields |= tools.call_fields(call)
        if "duration_ms" in fields and "error" not in fields:
            fields["tool_response"] = Dialect().result(call, NativeResult("hello")).response
    else:
        fields |= given
    try:
        outcome = engine.fire(moment, event, fields, call)
    finally:
        host.cancelled.set()
        engine.workspace.discard()
    selector = engine.selector(moment)
    roster, value = selector.roster, fields.get(EVENTS[event].matcher_field or "")

    def why_not(hook: Hook) -> str:
        handler, status = hook.handler, roster.status(hook)
        if value is not None and matcher_hits(handler.matcher, str(value)) is False:
            return f'its matcher "{handler.matcher}" does not match {value}'
        if not selector.passes(handler.rule, call, project.path):
            return f'its rule "{handler.rule}" ' + (
                "does not match this call" if call else "only applies to tool events"
            )
        if status.state is not State.ACTIVE:
            return f"it is {status.state}: {status.why}"
        return f"its {hook.source} {hook.owner} is not in use" if hook.owner else "an equal hook ran in its place"

    listed = [(h, engine.runs.get(id(h)) or why_not(h)) for h in roster.everything() if h.handler.event == event]
    problems = [f"{problem.describe(project.path)} {problem.fix}" for problem in roster.problems() if not problem.quiet]
    return Trial(engine.payload(moment, event, fields, call), listed, outcome, problems)
