"""Codex CLI. It runs the tool after any reply that it does not fully understand, so replies hold nothing optional."""

import time
from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Usage
from ompbridge.contract.results import NO_REASON
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses import gate
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, Shape
from ompbridge.harnesses.oneshot import OneShot
from ompbridge.harnesses.patches import change_calls, read_patch

_HALTED = "A hook has ended this turn. Make no further tool call, and report to the user."


class CodexTools(Dialect):
    shapes = {
        "Bash": Shape("Bash", {"command": "command"}),
        "view_image": Shape("Read", {"path": "file_path"}),
        "spawn_agent": Shape("Agent", {"message": "prompt", "agent_type": "subagent_type"}),
    }
    shell = "Bash"
    editors = ("apply_patch",)
    agent_types = {"": "general-purpose", "default": "general-purpose", "explorer": "Explore"}

    def translate(self, native: NativeCall) -> list[ToolCall]:
        if native.name == "apply_patch":
            changes = read_patch(native.input["command"], lambda p: self.absolute(p, native.cwd), native.detailed)
            return change_calls(changes, native.detailed)
        if native.name == "update_plan":
            todos = [
                {"content": s["step"], "status": s["status"], "activeForm": s["step"]} for s in native.input["plan"]
            ]
            return [ToolCall("TodoWrite", {"todos": todos})]
        return super().translate(native)

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        return super().rewrite(native, calls, inputs) if native.name == "Bash" else None


class Codex(OneShot):
    dialect = CodexTools()

    @staticmethod
    def refusal(event: str, reason: str) -> Json:
        reason = reason.strip() or NO_REASON
        if event != "PreToolUse":
            return {"decision": "block", "reason": reason}
        return {
            "hookSpecificOutput": {
                "hookEventName": event,
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }
        }

    def specific(self, **fields: object) -> Json:
        kept = {key: value for key, value in fields.items() if value}
        return {"hookSpecificOutput": {"hookEventName": self.payload["hook_event_name"], **kept}} if kept else {}

    def note_halt(self, halt: str | None) -> None:
        if halt is not None:
            self.conversation.memory.update("halted", lambda _: True)

    def on_SessionStart(self) -> Json:
        if self.payload["source"] != "compact":  # PostCompact has fired that one
            self.conversation.open(self.moment, self.payload["source"])
        return self.specific(additionalContext="\n".join(self.conversation.mail(self.moment)))

    def on_UserPromptSubmit(self) -> Json:
        if self.moment.agent:
            return {}
        self.conversation.memory.update("halted", lambda _: None)
        outcome = self.prompt(self.payload["prompt"])
        return (
            self.refusal("UserPromptSubmit", outcome.reason)
            if outcome.blocked
            else self.specific(additionalContext=outcome.text)
        )

    def on_PreToolUse(self) -> Json:
        if self.conversation.memory.get("halted"):
            return self.refusal("PreToolUse", _HALTED)
        passage = self.admit(carries_context=False)
        self.note_halt(passage.verdict.halt)
        if passage.refusal is not None:
            return self.refusal("PreToolUse", passage.refusal)
        decision = passage.input and "allow"  # Codex takes a rewrite only with "allow", and "allow" only with a rewrite
        return self.specific(
            permissionDecision=decision, updatedInput=passage.input, additionalContext=passage.verdict.context
        )

    def on_PermissionRequest(self) -> Json:
        passage = gate.admit(self.conversation, self.moment, self.dialect, self.native(), permit=True)
        if passage.refusal is not None:
            return self.specific(decision={"behavior": "deny", "message": passage.refusal})
        unchanged = not any(passage.verdict.inputs)  # a rewrite cannot be expressed here, so Codex asks as usual
        return self.specific(decision=passage.verdict.decision == "allow" and unchanged and {"behavior": "allow"})

    def on_PostToolUse(self) -> Json:
        response = self.payload.get("tool_response")
        blocks = response.get("content") if isinstance(response, dict) else None
        text = "\n".join(block.get("text", "") for block in blocks) if blocks else str(response or "")
        feedback = self.finish(NativeResult(text, isinstance(response, dict) and bool(response.get("isError"))))
        self.note_halt(feedback.halt)
        replaced = {} if feedback.output is None else {"decision": "block", "reason": feedback.output or "(no output)"}
        return {**replaced, **self.specific(additionalContext=feedback.context)}

    def on_Stop(self) -> Json:
        if self.conversation.memory.get("halted"):
            return {}
        outcome = self.stop(self.payload.get("last_assistant_message") or "")
        return self.refusal("Stop", outcome.text) if outcome.blocked else {}

    on_SubagentStop = on_Stop

    def on_SubagentStart(self) -> Json:
        return self.specific(additionalContext=self.conversation.fire(self.moment, "SubagentStart", {}).text)

    def on_PreCompact(self) -> Json:
        outcome = self.conversation.before_compaction(self.moment, self.payload["trigger"], None)
        return {"continue": False, "stopReason": outcome.reason} if outcome.blocked else {}

    def on_PostCompact(self) -> Json:
        self.conversation.compacted(self.moment, self.payload["trigger"], "")
        return {}

    def on_SessionEnd(self) -> Json:
        return self.end(self.payload.get("reason") or "other")

    def usage(self, row: Json) -> Message | None:
        info = (row.get("payload") or {}).get("info") or {}
        if not (last := info.get("last_token_usage")):
            return None
        cached = last.get("cached_input_tokens", 0)
        used = Usage(last["input_tokens"] - cached, last["output_tokens"], cached)
        message = Message(f"{self.payload['session_id']}:{info['total_token_usage']}", "assistant", time.time())
        return message._replace(model=self.moment.model, provider="openai", usage=used)
