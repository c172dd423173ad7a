"""One tool call on its way through the hooks: from the harness's own form to Claude Code's, and back."""

import json
import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.outcomes import denial
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import FILE_WRITERS, SEARCH_TOOLS, ToolCall, ToolResult
from ompbridge.engine.session import Session
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, UnknownFiles
from ompbridge.harnesses.ports import EventContext, Feedback, ToolDecision
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief, join_lines

TOOL_EVENTS = (GUARD, "PermissionRequest", "PostToolUse", "PostToolUseFailure")
_UNKNOWN_FILES = (
    "ompbridge cannot tell which files this changes, so hooks and rules cannot check it. "
    "Edit or write each file by its full path."
)
_CANNOT_REWRITE = "A hook changed this call in a way that the tool cannot express. Make it again as:"


class GateResult(NamedTuple):
    verdict: ToolDecision
    calls: list[ToolCall] = []  # as they will run
    input: Json | None = None  # for the harness, where it differs from the original
    is_rewritten: bool = False  # by a hook
    is_detailed: bool = False  # the calls hold their files' earlier text
    models: dict[str, str] = {}  # that hooks chose for subagents, by the subagent's prompt

    @property
    def refusal(self) -> str | None:
        """What the model is told, where the call is blocked."""
        if self.verdict.decision is not Decision.DENY:
            return None
        return join_lines(self.verdict.reason, self.verdict.context)


def calls_of(session: Session, ctx: EventContext, dialect: ToolMap, native: NativeCall) -> list[ToolCall]:
    return [session.canonical_name(ctx, call) for call in dialect.calls(native)]


def pre_tool_use(
    session: Session,
    ctx: EventContext,
    dialect: ToolMap,
    native: NativeCall,
    permit: bool = False,
    prefixed: bool = True,
) -> GateResult:
    """Runs PreToolUse or, with `permit`, PermissionRequest. With `prefixed`, a command gets CLAUDE_ENV_FILE's line."""
    field = dialect.command_field(native) or ""
    prefix = session.shell_prefix() if field else ""
    if prefix:  # a model that has seen the prefix may repeat it
        native = native._replace(input={**native.input, field: native.input[field].removeprefix(prefix)})
    if native.name in dialect.editors:
        watched = any(session.wants(ctx, event, *FILE_WRITERS) for event in TOOL_EVENTS)
        native = native._replace(detailed=watched or session.may_mask_reads(ctx))
    pinned = dialect.pinned(native) if session.wants(ctx, GUARD, "Read", *FILE_WRITERS) else None
    if pinned:
        native = native._replace(input=pinned)
    result = _consult(session, ctx, dialect, native, permit)
    result = result._replace(is_detailed=native.detailed, input=result.input or pinned)
    if result.refusal is None and not permit and {call.name for call in result.calls} == {"Agent"}:
        return _with_task_completed(session, ctx, dialect, native, result)
    if prefix and prefixed and result.refusal is None:
        given = result.input or native.input
        return result._replace(input={**given, field: prefix + given[field]})
    return result


def _with_task_completed(
    session: Session, ctx: EventContext, dialect: ToolMap, native: NativeCall, result: GateResult
) -> GateResult:
    """A subagent gets by its task what no event of its own can give it."""
    calls = [session.canonical_name(ctx, call) for call in result.calls]
    try:
        inputs = [
            own.input | {"prompt": session.task_for(ctx, call)} for own, call in zip(result.calls, calls, strict=True)
        ]
    except UserError as refusal:
        return result._replace(verdict=result.verdict._replace(decision=Decision.DENY, reason=str(refusal)))
    if all(given["prompt"] == call.input.get("prompt") for given, call in zip(inputs, calls, strict=True)):
        return result
    completed = dialect.rewrite(native._replace(input=result.input or native.input), result.calls, inputs)
    return result._replace(input=completed or result.input)


def _consult(session: Session, ctx: EventContext, dialect: ToolMap, native: NativeCall, permit: bool) -> GateResult:
    try:
        calls = calls_of(session, ctx, dialect, native)
    except UnknownFiles:
        if session.gate.guards_files(ctx):
            return GateResult(ToolDecision(Decision.DENY, denial("Edit", _UNKNOWN_FILES)))
        return GateResult(ToolDecision())
    verdict = session.gate.permit(ctx, calls) if permit else session.gate.decide(ctx, calls)
    if verdict.decision is Decision.DENY:
        return GateResult(verdict, calls)
    inputs = [call.input if new is None else new for call, new in zip(calls, verdict.inputs, strict=True)]
    inputs, models = _without_models(dialect, calls, inputs)
    if not dialect.sets_agent_model:
        for model in models.values():
            session.tell(ctx, f"a hook chose the model {brief(model)} for a subagent, which cannot be set here.")
    result = GateResult(verdict, calls, models=models)
    if inputs == [call.input for call in calls]:
        return result
    return _rewritten(dialect, native, result, inputs)


def _without_models(
    dialect: ToolMap, calls: Sequence[ToolCall], inputs: Sequence[Json]
) -> tuple[list[Json], dict[str, str]]:
    """A subagent's model has another name in every harness, and is no reason to block the call. So it goes apart."""
    kept = []
    models = {}
    for call, given in zip(calls, inputs, strict=True):
        if call.name == "Agent" and given.get("model") != call.input.get("model") and not dialect.takes_model(given):
            if given.get("model") not in (None, "inherit"):
                models[str(given.get("prompt"))] = str(given["model"])
            original = {"model": call.input["model"]} if "model" in call.input else {}
            given = {key: value for key, value in given.items() if key != "model"} | original
        kept.append(given)
    return kept, models


def _rewritten(dialect: ToolMap, native: NativeCall, result: GateResult, inputs: list[Json]) -> GateResult:
    """The original of a rewritten call never runs."""
    try:
        rewritten = dialect.rewrite(native, result.calls, inputs)
    except (KeyError, TypeError, ValueError):  # the hook's input does not fit the tool
        rewritten = None
    if rewritten is None:
        reason = repeat_as(result.calls[0].name, inputs)
        return result._replace(verdict=result.verdict._replace(decision=Decision.DENY, reason=reason))
    calls = dialect.calls(native._replace(input=rewritten, preview=None))
    if result.calls[0].name.startswith("mcp__"):  # with the name that hooks were given
        calls = [calls[0]._replace(name=result.calls[0].name)]
    return result._replace(calls=calls, input=rewritten, is_rewritten=True)


def repeat_as(tool: str, inputs: Sequence[Json]) -> str:
    """The reason for blocking a call whose rewrite cannot be passed on."""
    wanted = [json.dumps(each, ensure_ascii=False) for each in inputs]
    return denial(tool, join_lines(_CANNOT_REWRITE, *wanted))


def post_tool_use(
    session: Session,
    ctx: EventContext,
    dialect: ToolMap,
    results: Sequence[ToolResult],
    native: NativeResult,
    duration_ms: int = 0,
) -> Feedback:
    """Runs the hooks on a call's result, and works out what the model reads in its place."""
    found = _without_hidden_files(session, ctx, results, native.text)
    if found is not None:
        native = NativeResult(found)
        results = [dialect.result(result.call, native) for result in results]
    feedback = session.finish(ctx, results, duration_ms)
    if feedback.output is None and found is not None:
        return feedback._replace(output=found)
    if feedback.output is not None:
        return feedback._replace(output=dialect.replaced(results[0], native, feedback.output))
    is_read = bool(results) and all(result.call.name == "Read" and result.error is None for result in results)
    if is_read and session.may_mask_reads(ctx):
        return feedback._replace(output=dialect.unseen_part_removed(results, native.text))
    edits = [result.call for result in results if result.call.name in FILE_WRITERS]
    # Unlike Claude Code's, these results quote the file. That must be no way around a hook that masks what Read shows.
    if edits and session.may_mask_reads(ctx, unless_shown="" if native.failed else edits[0].name):
        from ompbridge.engine.quotations import without_file_lines

        return feedback._replace(output=without_file_lines(native.text, edits))
    return feedback


def _without_hidden_files(session: Session, ctx: EventContext, results: Sequence[ToolResult], text: str) -> str | None:
    """As in Claude Code, a search silently leaves out what a Read rule denies."""
    searches = [result.call for result in results if result.call.name in SEARCH_TOOLS and result.error is None]
    if not searches or not session.gate.hides_files(ctx):
        return None
    from ompbridge.engine.listings import without_files

    roots = [os.path.join(ctx.cwd, str(call.input.get("path") or "")) for call in searches]
    folders = [ctx.cwd, *(root if os.path.isdir(root) else os.path.dirname(root) for root in roots)]
    return without_files(text, list(dict.fromkeys(folders)), partial(session.gate.hides, ctx))
