"""Gemini CLI. It ignores Claude Code's deny, and drops context before a tool runs."""

import re
import time
from collections.abc import Sequence

from ompbridge.contract import Json, tools
from ompbridge.contract.messages import Message, Usage
from ompbridge.contract.results import NO_REASON
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, Shape
from ompbridge.harnesses.oneshot import OneShot

_SAME = {key: key for key in ("file_path", "old_string", "new_string")}
_SHELL = {"command": "command", "description": "description", "is_background": "run_in_background"}
_END_REASONS = {"exit": "other"}


class GeminiTools(Dialect):
    shapes = {
        "run_shell_command": Shape("Bash", _SHELL),
        "read_file": Shape("Read", {"file_path": "file_path", "start_line": "offset"}),
        "write_file": Shape("Write", {"file_path": "file_path", "content": "content"}, 2),
        "replace": Shape("Edit", {**_SAME, "allow_multiple": "replace_all"}, 3),
        "glob": Shape("Glob", {"pattern": "pattern", "dir_path": "path"}),
        "grep_search": Shape("Grep", {"pattern": "pattern", "dir_path": "path", "include_pattern": "glob"}),
        "google_web_search": Shape("WebSearch", {"query": "query"}),
        "activate_skill": Shape("Skill", {"name": "skill"}),
        "ask_user": Shape("AskUserQuestion", {"questions": "questions"}),
        "invoke_agent": Shape("Agent", {"prompt": "prompt", "agent_name": "subagent_type"}),
    }
    shell = "run_shell_command"
    editors = ("write_file", "replace")
    agent_types = {"generalist": "general-purpose", "codebase_investigator": "Explore"}

    def translate(self, native: NativeCall) -> list[ToolCall]:
        given = native.input
        if server := native.facts.get("mcp_context"):
            return [ToolCall(f"mcp__{server['server_name']}__{server['tool_name']}", given)]
        if native.name == "web_fetch":
            urls = re.findall(r"https?://\S+", f"{given.get('url', '')} {given.get('prompt', '')}") or [""]
            return [ToolCall("WebFetch", {"url": url, "prompt": given.get("prompt", "")}) for url in urls]
        if native.name == "read_many_files":
            return [ToolCall("Read", {"file_path": self.absolute(path, native.cwd)}) for path in given["include"]]
        if native.name == "write_todos":
            todos = [
                {"content": t["description"], "status": t["status"], "activeForm": t["description"]}
                for t in given["todos"]
            ]
            return [ToolCall("TodoWrite", {"todos": todos})]
        return super().translate(native)

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        rewritten = super().rewrite(native, calls, inputs)
        # Gemini merges a rewrite into the original, so a field cannot be taken away.
        return rewritten if rewritten and native.input.keys() - rewritten.keys() <= {"description"} else None

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        if result.failed:
            return ToolResult(call, error=result.text)
        found = re.search(
            r"Output: (.*?)(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*)?\Z",
            result.text,
            re.DOTALL,
        )
        code = re.findall(r"^Exit Code: (\d+)$", result.text[found.end(1) :] if found else "", re.MULTILINE)
        output = found[1] if found else result.text
        return tools.bash_result(call, "" if output == "(empty)" else output, int(code[-1]) if code else 0)


class Gemini(OneShot):
    dialect = GeminiTools()

    @staticmethod
    def refusal(event: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason.strip() or NO_REASON}

    def context(self, text: str) -> Json:
        # Gemini escapes angle brackets, and puts a wrapper of its own around the text.
        text = re.sub(r"^</?system-reminder>\n?", "", text, flags=re.MULTILINE).strip()
        return (
            {"hookSpecificOutput": {"hookEventName": self.payload["hook_event_name"], "additionalContext": text}}
            if text
            else {}
        )

    def on_SessionStart(self) -> Json:
        # The context goes with the first prompt. Given here, it would become part of that prompt's text.
        self.conversation.open(self.moment, self.payload["source"])
        return {}

    def on_BeforeAgent(self) -> Json:
        outcome = self.prompt(self.payload["prompt"])
        return self.refusal("BeforeAgent", outcome.reason) if outcome.blocked else self.context(outcome.text)

    def on_BeforeTool(self) -> Json:
        passage = self.admit(carries_context=True)
        verdict = passage.verdict
        if passage.refusal is not None:
            return {**self.refusal("BeforeTool", passage.refusal), **_halt(verdict.halt)}
        if verdict.halt is not None:  # the tool still runs, as in Claude Code
            self.conversation.memory.update("halted", lambda _: [verdict.halt])
        reply: Json = {"decision": "ask", "systemMessage": verdict.reason} if verdict.decision == "ask" else {}
        rewrite = {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": passage.input}}
        return {**reply, **(rewrite if passage.input else {})}

    def on_AfterTool(self) -> Json:
        response = self.payload["tool_response"]
        content = response.get("llmContent") or ""
        parts = content if isinstance(content, list) else [content]
        text = "\n".join(part if isinstance(part, str) else part.get("text", "") for part in parts)
        text = re.sub(r"\A<untrusted_context>\n|\n</untrusted_context>\Z", "", text)
        error = response.get("error")
        feedback = self.finish(NativeResult(error.get("message", text) if error else text, bool(error)))
        (halt,) = self.conversation.memory.update("halted", lambda _: None) or [feedback.halt]
        if feedback.output is not None:
            return {**self.refusal("AfterTool", f"{feedback.output}\n{feedback.context}"), **_halt(halt)}
        return {**self.context(feedback.context), **_halt(halt)}

    def on_AfterAgent(self) -> Json:
        outcome = self.stop(self.payload.get("prompt_response", "").strip())
        return self.refusal("AfterAgent", outcome.text) if outcome.blocked else {}

    def on_Notification(self) -> Json:
        fields = {"message": self.payload.get("message", ""), "notification_type": "permission_prompt"}
        self.conversation.fire(self.moment, "Notification", fields)
        return {}

    def on_SessionEnd(self) -> Json:
        reason = self.payload.get("reason") or "other"
        return self.end(_END_REASONS.get(reason, reason))

    def usage(self, row: Json) -> Message | None:
        if not (tokens := row.get("tokens")) or row.get("type") != "gemini":
            return None
        used = Usage(
            tokens["input"] - tokens.get("cached", 0),
            tokens["output"] + tokens.get("thoughts", 0),
            tokens.get("cached", 0),
        )
        return Message(row["id"], "assistant", time.time(), model=row.get("model", ""), provider="google", usage=used)


def _halt(reason: str | None) -> Json:
    return {} if reason is None else {"continue": False, "stopReason": reason or "Stopped by a hook."}
