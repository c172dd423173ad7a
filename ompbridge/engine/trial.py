"""Fires one event with no harness, through the same engine, and explains each hook."""

import os
import re
import time
from dataclasses import dataclass
from functools import partial

from ompbridge.contract import Json, samples, tools
from ompbridge.contract.events import EVENTS, GUARD
from ompbridge.contract.messages import Message, Role
from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.model import Hook
from ompbridge.engine import gate
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.runlog import RunLog
from ompbridge.engine.runner import Run
from ompbridge.engine.selection import Selector, matcher_hits
from ompbridge.engine.session_checks import SessionChecks
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.dialect import NativeResult, ToolMap
from ompbridge.harnesses.ports import EventContext, Host
from ompbridge.journal.writer import Journal
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_known
from ompbridge.local.stamps import uuid
from ompbridge.local.text import brief, suggestion
from ompbridge.trust import setup
from ompbridge.trust.states import State


@dataclass(frozen=True)
class Trial:
    payload: Json
    hooks: list[tuple[Hook, Run | str]]  # its run, or why it had none
    outcome: EventResult
    problems: list[str]
    rule: Rule | None = None  # that decided


class _NoHarness(Host):
    resident = True


class _Observed(Dispatcher):
    """Keeps each run for the trial to explain, where a conversation would tell the user and the journal."""

    def __init__(self, harness: Harness, project: Project) -> None:
        super().__init__(harness, f"test-{uuid()}", project.path, Journal(print), resident=True)
        self.runs: dict[int, Run] = {}
        self.rule: Rule | None = None
        self.quiet = True
        self.log = RunLog(None, project.path)

    def report_rule(self, ctx: EventContext, call: ToolCall, rule: Rule) -> None:
        self.rule = rule

    def report(self, ctx: EventContext, payload: Json, run: Run) -> None:
        hidden = partial(without_known, known=self.notifier.secrets)
        exit = run.exit._replace(stdout=hidden(run.exit.stdout), stderr=hidden(run.exit.stderr))
        self.runs[id(run.hook)] = run._replace(exit=exit, result=run.result._replace(error=hidden(run.result.error)))


def try_event(project: Project, harness: Harness, event: str, tool: str, given: Json, prompt: str | None) -> Trial:
    """`given` is the tool's input or, for other events, payload fields."""
    engine = _Observed(harness, project)
    history = [
        Message("prompt", Role.USER, time.time(), prompt or "Hello"),
        Message("reply", Role.ASSISTANT, time.time(), "Done."),
    ]
    ctx = EventContext(_NoHarness(), project.path, history=lambda: history)
    call = _call(project, *_in_claude_terms(harness, project, tool, given)) if EVENTS[event].on_tool else None
    fields = _fields(harness, event, call, given, prompt)
    try:
        if call and event == GUARD:
            outcome = gate.check_call(SessionChecks(engine, ctx), call)
        else:
            outcome = engine.fire(ctx, event, fields, call)
    finally:
        ctx.host.cancelled.set()
        engine.workspace.discard()
    outcome = outcome._replace(reason=without_known(outcome.reason, engine.notifier.secrets))
    selector = engine.selector(ctx)
    hooks = [hook for hook in selector.setup.found.all_hooks() if hook.handler.event == event]
    explained = [(hook, engine.runs.get(id(hook)) or _why_not(selector, hook, fields, call)) for hook in hooks]
    return Trial(engine.payload(ctx, event, fields, call), explained, outcome, selector.setup.warnings(), engine.rule)


def _in_claude_terms(harness: Harness, project: Project, tool: str, given: Json) -> tuple[str, Json]:
    """A name that nothing knows is refused, since no guard would object to it."""
    if tool in tools.BUILT_IN or tool.startswith("mcp__"):
        return tool, given
    dialects = [each.tool_map() for each in (harness, *registry.every())]
    for dialect in dialects:
        if tool in dialect.shapes:
            return dialect.shapes[tool].tool, _renamed(given, dialect.shapes[tool].fields)
    for name in tools.BUILT_IN:
        if name.lower() == tool.lower():
            return name, _renamed(given, {"path": "file_path"} if name in ("Read", *tools.FILE_WRITERS) else {})
    if any(tool in dialect.translators for dialect in dialects):
        raise UserError(
            f'what hooks see of "{tool}" depends on its input. Name the tool of Claude Code, such as Bash or Edit.'
        )
    found = setup.load(project, harness).found
    named = [rule.tool for rule in found.rules]
    for hook in found.all_hooks():
        named += re.findall(r"[\w-]+", hook.handler.matcher or "")
    if tool in named:
        return tool, given
    near = suggestion(tool.capitalize(), [*tools.BUILT_IN, *named]) or " Name one such as Bash or mcp__server__tool."
    raise UserError(f'"{brief(tool)}" is no tool that ompbridge, a hook or a rule here knows.{near}')


def _renamed(fields: Json, names: dict[str, str]) -> Json:
    return {names.get(name, name): value for name, value in fields.items()}


def _call(project: Project, tool: str, given: Json) -> ToolCall:
    fields = {**samples.TOOL_INPUTS.get(tool, {}), **given}
    if isinstance(fields.get("file_path"), str):
        fields["file_path"] = os.path.normpath(os.path.join(project.path, os.path.expanduser(fields["file_path"])))
    return ToolCall(tool, fields, "toolu_test")


def _fields(harness: Harness, event: str, call: ToolCall | None, given: Json, prompt: str | None) -> Json:
    fields = dict(samples.FIELDS.get(event, {}))
    if prompt is not None:
        fields["prompt"] = prompt
    if call is None:
        return fields | given
    fields |= tools.call_fields(call)
    if event == "PostToolUse":
        fields["tool_response"] = ToolMap(harness.spec).result(call, NativeResult("hello")).response
    return fields


def _why_not(selector: Selector, hook: Hook, fields: Json, call: ToolCall | None) -> str:
    handler = hook.handler
    value = fields.get(EVENTS[handler.event].matcher_field or "")
    if value is not None and matcher_hits(handler.matcher, str(value)) is False:
        return f'its matcher "{handler.matcher}" does not match {value}'
    if not selector.passes(handler.rule, call, selector.setup.project.path):
        why = "does not match this call" if call else "only applies to tool events"
        return f'its rule "{handler.rule}" {why}'
    status = selector.setup.states.of(hook)
    if status.state is not State.ACTIVE:
        return f"it is {status.state}: {status.why}"
    ruling = selector.permissions.judge(call, selector.setup.project.path) if selector.permissions and call else None
    if ruling and ruling.is_early and handler.event == GUARD:
        return "a rule refuses this call before any hook runs"
    return f"its {hook.source} {hook.owner} is not in use" if hook.owner else "an equal hook ran in its place"
