"""Codex's events. It runs the tool after any reply that it does not fully understand, so none holds anything extra."""

import os
import time

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Role, Usage
from ompbridge.contract.results import NO_REASON, Decision
from ompbridge.harnesses import gate
from ompbridge.harnesses.codex import rules, streams
from ompbridge.harnesses.codex.tools import CodexTools
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.oneshot import HALTED, OneShot
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files
from ompbridge.local.text import join_lines

_AFTER_HALT = "A hook has ended this turn. Make no further tool call, and report to the user."
_NOISY_SHELL = (
    "your shell prints something when it starts, which hides a hook's rewrite and context from Codex. "
    "Rewritten calls are blocked until that output is limited to interactive shells."
)
_EARLY_OUTPUT = (
    "a hook replaced a command's output. Codex shows hooks only the last part of a command that runs for long, "
    "so earlier parts reach the model as they are."
)
# Keys of the conversation's memory.
_POSTPONED = "postponed"
_REPLIES_ARRIVE = "replies_arrive"


class Codex(OneShot):
    dialect = CodexTools()

    @staticmethod
    def refusal(event: str, reason: str) -> Json:
        reason = reason.strip() or NO_REASON
        if event != "PreToolUse":
            return {"decision": "block", "reason": reason}
        specific = {"hookEventName": event, "permissionDecision": Decision.DENY, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": specific}

    @staticmethod
    def show(notices: list[str], event: str, memory: Memory | None) -> None:
        postponed = memory.get(_POSTPONED) or [] if memory and event == "SessionEnd" else []
        if memory and postponed and memory.is_kept:
            memory.swap(_POSTPONED, None)
        stream = streams.exec_stderr() if notices or postponed else None
        if stream is None:
            return
        if memory and event != "SessionEnd" and streams.is_overwritten(stream):
            memory.update(_POSTPONED, lambda earlier: [*(earlier or ()), *notices])
            if memory.is_lasting:
                return
        streams.write(stream, [*postponed, *notices])

    @staticmethod
    def reason_for_stderr(reply: Json, memory: Memory | None) -> str | None:
        """Exit 2 holds whatever else is on stdout. It carries no notice, so it is left out if a reply can do that."""
        specific = reply.get("hookSpecificOutput", {})
        reason = (
            reply.get("reason")
            or specific.get("permissionDecisionReason")
            or specific.get("decision", {}).get("message")
        )
        if not reason or ("systemMessage" in reply and _replies_arrive(memory)):
            return None
        return join_lines(reason, specific.get("additionalContext"))

    def result(self) -> NativeResult:
        return _native_result(self.payload.tool_response)

    def ruled_commands(self) -> list[str]:
        return rules.ruled_commands(self.ctx.cwd)

    def specific(self, **fields: object) -> Json:
        """A reply with those of the fields that have a value."""
        kept = {key: value for key, value in fields.items() if value}
        if not kept:
            return {}
        return {"hookSpecificOutput": {"hookEventName": self.payload.hook_event_name, **kept}}

    def note_halt(self, halt: str | None) -> None:
        if halt is not None:
            self.conversation.memory.swap(HALTED, True)

    def on_SessionStart(self) -> Json:
        if self.payload.source != "compact":  # PostCompact has fired that one
            self.conversation.open(self.ctx, self.payload.source)
            if os.environ.get("BASH_ENV") and not _replies_arrive(self.conversation.memory):
                self.conversation.tell(self.ctx, _NOISY_SHELL)
        return self.specific(additionalContext="\n".join(self.conversation.take_queued_context(self.ctx)))

    def on_UserPromptSubmit(self) -> Json:
        if self.ctx.agent:
            return {}
        self.conversation.memory.swap(HALTED, None)
        outcome = self.prompt(self.payload.prompt)
        if outcome.blocked:
            return self.refusal("UserPromptSubmit", outcome.reason)
        return self.specific(additionalContext=outcome.text)

    def on_PreToolUse(self) -> Json:
        if self.conversation.memory.get(HALTED):
            return self.refusal("PreToolUse", _AFTER_HALT)
        result = self.admit(carries_context=False)
        self.note_halt(result.verdict.halt)
        if result.refusal is not None:
            return self.refusal("PreToolUse", result.refusal)
        if result.is_rewritten and not _replies_arrive(self.conversation.memory):
            self.conversation.tell(self.ctx, _NOISY_SHELL)
            return self.refusal("PreToolUse", gate.repeat_as(result.calls[0].name, [result.calls[0].input]))
        # Codex takes a rewrite only with "allow", and "allow" only with a rewrite.
        decision = Decision.ALLOW if result.input else None
        return self.specific(
            permissionDecision=decision, updatedInput=result.input, additionalContext=result.verdict.context
        )

    def on_PermissionRequest(self) -> Json:
        result = gate.admit(self.conversation, self.ctx, self.dialect, self.native(), permit=True)
        if result.refusal is not None:
            return self.specific(decision={"behavior": Decision.DENY, "message": result.refusal})
        rewritten = any(result.verdict.inputs)  # which cannot be expressed here, so Codex asks as usual
        if result.verdict.decision is Decision.ALLOW and not rewritten:
            return self.specific(decision={"behavior": Decision.ALLOW})
        return {}

    def on_PostToolUse(self) -> Json:
        feedback = self.finish()
        self.note_halt(feedback.halt)
        reply = self.specific(additionalContext=feedback.context)
        if feedback.output is not None:
            if self.payload.tool_name == self.dialect.shell:
                self.conversation.tell(self.ctx, _EARLY_OUTPUT)
            reply |= {"decision": "block", "reason": feedback.output or "(no output)"}
        return reply

    def on_Stop(self) -> Json:
        if self.conversation.memory.get(HALTED):
            return {}
        outcome = self.stop(self.payload.last_assistant_message)
        return self.refusal("Stop", outcome.text) if outcome.blocked else {}

    on_SubagentStop = on_Stop

    def on_SubagentStart(self) -> Json:
        return self.specific(additionalContext=self.conversation.fire(self.ctx, "SubagentStart", {}).text)

    def on_PreCompact(self) -> Json:
        # Codex can only end the turn, which is no more than the compaction where the user asked for that.
        trigger = self.payload.trigger
        outcome = self.conversation.before_compaction(self.ctx, trigger, None, can_skip=trigger == "manual")
        return {"continue": False, "stopReason": outcome.reason} if outcome.blocked else {}

    def on_PostCompact(self) -> Json:
        self.conversation.compacted(self.ctx, self.payload.trigger, "")
        return {}

    def on_SessionEnd(self) -> Json:
        return self.end(self.payload.reason, keep=bool(self.payload.transcript_path))  # none under --ephemeral

    def usage(self, row: Json) -> Message | None:
        info = files.table_at(row, "payload", "info")
        last = info.get("last_token_usage")
        if not last:
            return None
        cached = last.get("cached_input_tokens", 0)
        return Message(
            f"{self.payload.session_id}:{info['total_token_usage']}",
            Role.ASSISTANT,
            time.time(),
            model=self.ctx.model,
            provider="openai",
            usage=Usage(last["input_tokens"] - cached, last["output_tokens"], cached),
        )


def _replies_arrive(memory: Memory | None) -> bool:
    """Whether Codex can read JSON on our stdout. This is tried once in a conversation."""
    known = memory.get(_REPLIES_ARRIVE) if memory else None
    if known is None:
        known = not streams.shell_prints_at_start()
        if memory:
            memory.swap(_REPLIES_ARRIVE, known)
    return bool(known)


def _native_result(response: object) -> NativeResult:
    """An MCP tool's response is an object with content blocks; any other is text."""
    answer = files.table_at(response)
    blocks = answer.get("content")
    text = "\n".join(block.get("text", "") for block in blocks) if blocks else str(response or "")
    return NativeResult(text, failed=bool(answer.get("isError")))
