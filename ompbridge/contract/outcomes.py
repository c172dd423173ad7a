"""The results of an event's handlers, merged and worded as Claude Code words them for the model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import Block, Event, Stdout
from ompbridge.contract.results import DECISIONS, Result

CONTEXT_LIMIT = 10_000
PREVIEW_LENGTH = 2_000


class Outcome(NamedTuple):
    decision: str | None = None
    reason: str = ""
    context: tuple[str, ...] = ()  # texts for the model, each a complete reminder
    instructions: str = ""  # for the compaction summary
    halt: str | None = None
    updated_input: Json | None = None
    updated_output: Any = None

    @property
    def blocked(self) -> bool:
        return self.decision == "deny"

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


def spilled(text: str, path: str) -> str:
    return f"Output too large. Full output saved to: {path}\n\nPreview:\n{text[:PREVIEW_LENGTH]}\n..."


def strongest(decisions: Sequence[str | None]) -> str | None:
    return max(filter(None, decisions), key=DECISIONS.index, default=None)


def merge(event: Event, payload: Json, results: Sequence[Result]) -> Outcome:
    """`results` are in configured order; where only one can count, the last does."""
    name = label(event, payload)
    decision = strongest([result.decision for result in results])
    deciding = [result for result in results if decision and result.decision == decision]
    texts = [result.text for result in results if result.text]
    context = []
    if event.stdout is Stdout.CONTEXT:
        suffix = f":{payload['source']}" if "source" in payload else ""
        context += [reminder(f"{name}{suffix} hook success: {text}") for text in texts]
    if added := "\n".join(result.context for result in results if result.context):
        context.append(additional_context(name, added))
    if decision == "deny" and event.block is Block.FEEDBACK:
        context += [
            reminder(f'{name} hook blocking error from command: "{result.handler.text}": {result.reason}')
            for result in deciding
        ]
    if decision == "deny" and event.block is Block.CONTINUE:
        preamble = "This is output from a hook, not a message from the user."
        context[:0] = [reminder(f"{preamble}\nStop hook feedback:\n{result.reason}") for result in deciding]
    return Outcome(
        decision,
        deciding[-1].reason if deciding else "",
        tuple(context),
        "\n".join(texts) if event.stdout is Stdout.INSTRUCTIONS else "",
        next((result.halt for result in results if result.halt is not None), None),
        next((r.updated_input for r in reversed(results) if r.updated_input is not None), None),
        next((r.updated_output for r in reversed(results) if r.updated_output is not None), None),
    )
