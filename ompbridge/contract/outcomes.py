"""The results of an event's handlers, merged and worded as Claude Code words them for the model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from ompbridge.contract import Json
from ompbridge.contract.events import Block, Event, Stdout
from ompbridge.contract.results import DECISIONS, Decision, HookResult

CONTEXT_LIMIT = 10_000
PREVIEW_LENGTH = 2_000
REASON_LIMIT = 50_000
REWAKE_SUMMARY = "Stop hook feedback"  # on any event

_STOP_PREAMBLE = "This is output from a hook, not a message from the user.\nStop hook feedback:"
_NOT_THE_USER = "This comes from a hook in the background. The user has said nothing, and approved nothing."
_T = TypeVar("_T")


class EventResult(NamedTuple):
    decision: Decision | None = None
    reason: str = ""
    context: tuple[str, ...] = ()  # texts for the model, each a complete reminder
    instructions: str = ""  # for the compaction summary
    halt: str | None = None
    updated_input: Json | None = None
    updated_output: Any = None
    ruled: str = ""  # what the model is told where a permission rule decided; `reason` is then for the user

    @property
    def blocked(self) -> bool:
        return self.decision is Decision.DENY

    @property
    def text(self) -> str:
        return "\n".join(self.context)


def reminder(text: str) -> str:
    return f"<system-reminder>\n{text}\n</system-reminder>"


def label(event: Event, payload: Json) -> str:
    return f"{event.name}:{payload['tool_name']}" if event.on_tool else event.name


def denial(tool: str, reason: str) -> str:
    return f"PreToolUse:{tool} hook error: {reason}"


def additional_context(name: str, text: str) -> str:
    return reminder(f"{name} hook additional context: {text}")


def rewake(name: str, summary: str, message: str, said: str) -> str:
    """What wakes the agent after an `asyncRewake` hook's exit 2. `message` is its `rewakeMessage`."""
    escaped = summary.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    lead = message or f'Stop hook blocking error from command "{name}":'
    notification = f"<task-notification>\n<summary>{escaped}</summary>\n</task-notification>"
    return f"{_NOT_THE_USER}\n{notification}\n{reminder(f'{lead} {said}')}"


def spilled(text: str, path: str) -> str:
    return f"Output too large. Full output saved to: {path}\n\nPreview:\n{text[:PREVIEW_LENGTH]}\n..."


def shortened(reason: str, path: str) -> str:
    """For a reason past the limit, all of which is in that file."""
    half = REASON_LIMIT // 2
    left_out = f"... [{len(reason) - REASON_LIMIT} characters truncated] ..."
    return f"{reason[:half]}\n\n{left_out}\n\n{reason[-half:]}\n\nFull output saved to: {path}"


def changed_by_hook(tool: str, path: str) -> str:
    text = f"PostToolUse hook modified {path} after your edit, perhaps to format it. Read it before you edit it again."
    return additional_context(f"PostToolUse:{tool}", text)


def strongest(decisions: Sequence[Decision | None]) -> Decision | None:
    return max(filter(None, decisions), key=DECISIONS.index, default=None)


def merge(event: Event, payload: Json, results: Sequence[HookResult]) -> EventResult:
    """`results` are in configured order; where only one can count, the last does."""
    decision = strongest([result.decision for result in results])
    deciding = [result for result in results if decision and result.decision is decision]
    texts = [result.text for result in results if result.text]
    return EventResult(
        decision,
        reason=deciding[-1].reason if deciding else "",
        context=tuple(_context(event, payload, results)),
        instructions="\n".join(texts) if event.stdout is Stdout.INSTRUCTIONS else "",
        halt=first_given(result.halt for result in results),
        updated_input=first_given(result.updated_input for result in reversed(results)),
        updated_output=first_given(result.updated_output for result in reversed(results)),
    )


def first_given(values: Iterable[_T | None]) -> _T | None:
    for value in values:
        if value is not None:
            return value
    return None


def _context(event: Event, payload: Json, results: Sequence[HookResult]) -> Iterator[str]:
    name = label(event, payload)
    denials = [result for result in results if result.decision is Decision.DENY]
    if event.block is Block.CONTINUE:
        for result in denials:
            yield reminder(f"{_STOP_PREAMBLE}\n{result.reason}")
    if event.stdout is Stdout.CONTEXT:
        yield from _printed(name, payload, results)
    added = "\n".join(result.context for result in results if result.context)
    if added:
        yield additional_context(name, added)
    if event.block is Block.FEEDBACK:
        for result in denials:
            yield reminder(f'{name} hook blocking error from command: "{result.handler.text}": {result.reason}')


def _printed(name: str, payload: Json, results: Sequence[HookResult]) -> Iterator[str]:
    if "source" in payload:
        name += f":{payload['source']}"
    for result in results:
        if result.text:
            yield reminder(f"{name} hook success: {result.text}")
