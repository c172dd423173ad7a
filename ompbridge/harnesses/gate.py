"""One tool call on its way through the hooks: the steps that every adapter shares."""

import json
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.outcomes import denial
from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.harnesses.dialect import Dialect, NativeCall, UnknownFiles
from ompbridge.harnesses.ports import Conversation, Moment, Verdict

TOOL_EVENTS = (GUARD, "PermissionRequest", "PostToolUse", "PostToolUseFailure")


class Passage(NamedTuple):
    verdict: Verdict
    calls: list[ToolCall] = []  # as they will run
    input: Json | None = None  # for the harness, where it differs from the original

    @property
    def refusal(self) -> str | None:
        verdict = self.verdict
        return "\n".join(filter(None, (verdict.reason, verdict.context))) if verdict.decision == "deny" else None


def watched(conversation: Conversation, moment: Moment) -> bool:
    """Whether any hook will see a file change."""
    return any(conversation.wants(moment, event, *FILE_WRITERS) for event in TOOL_EVENTS)


def admit(
    conversation: Conversation, moment: Moment, dialect: Dialect, native: NativeCall, permit: bool = False
) -> Passage:
    """Runs PreToolUse or, with `permit`, PermissionRequest."""
    prefix, command = conversation.shell_prefix(), native.input.get("command")
    loads_env = bool(prefix) and native.name == dialect.shell and isinstance(command, str)
    if loads_env:  # a model that has seen the prefix may repeat it
        native = native._replace(input={**native.input, "command": str(command).removeprefix(prefix)})
    if native.name in dialect.editors:
        native = native._replace(detailed=watched(conversation, moment))
    try:
        calls = dialect.calls(native)
    except UnknownFiles:
        if not conversation.wants(moment, GUARD, *FILE_WRITERS):
            return Passage(Verdict())
        reason = "ompbridge cannot tell which files this changes, so hooks cannot check it. Write the file by its path."
        return Passage(Verdict("deny", denial("Edit", reason)))
    verdict = (conversation.permit if permit else conversation.gate)(moment, calls)
    if verdict.decision == "deny":
        return Passage(verdict, calls)
    rewritten = None
    inputs = [call.input if new is None else new for call, new in zip(calls, verdict.inputs, strict=True)]
    if inputs != [call.input for call in calls]:
        try:
            rewritten = dialect.rewrite(native, calls, inputs)
        except (KeyError, TypeError, ValueError):  # the hook's input does not fit the tool
            rewritten = None
        if rewritten is None:
            wanted = "\n".join(json.dumps(each, ensure_ascii=False) for each in inputs)
            reason = f"A hook changed this call in a way that the tool cannot express. Make it again as:\n{wanted}"
            return Passage(verdict._replace(decision="deny", reason=denial(calls[0].name, reason)), calls)
        calls = dialect.calls(native._replace(input=rewritten, preview=None))
    if loads_env:
        rewritten = rewritten or native.input
        rewritten = {**rewritten, "command": prefix + rewritten["command"]}
    return Passage(verdict, calls, rewritten)
