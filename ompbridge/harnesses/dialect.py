"""A harness's tools in Claude Code's terms, and the way back."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.local import files

MAX_FILE_BYTES = 20_000_000


class UnknownFiles(Exception):
    """A call changes files, and it cannot be told which."""


class NativeCall(NamedTuple):
    name: str
    id: str
    input: Json
    cwd: str
    facts: Json = {}  # what the harness knows besides
    detailed: bool = False  # a hook will see it, so reading files is worth the time
    preview: Callable[[], Any] | None = None


class NativeResult(NamedTuple):
    text: str
    failed: bool = False
    details: Json = {}


class Shape(NamedTuple):
    """A tool that differs from Claude's only in names."""

    tool: str
    fields: dict[str, str]  # the harness's name -> Claude's
    required: int = 1  # how many of the first fields

    def to_claude(self, native: Json) -> Json:
        return {theirs: native[ours] for ours, theirs in self.fields.items() if native.get(ours) is not None}

    def to_native(self, native: Json, before: Json, after: Json) -> Json | None:
        changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
        if any(key not in after for key in list(self.fields.values())[: self.required]):
            return None
        # Claude Code lets unknown fields pass; one of its own that the harness lacks would be lost.
        if any(key in _MEANINGFUL and key not in self.fields.values() and after.get(key) for key in changed):
            return None
        kept = {key: value for key, value in native.items() if self.fields.get(key) not in changed}
        return kept | {ours: after[theirs] for ours, theirs in self.fields.items() if theirs in changed & after.keys()}


_MEANINGFUL = (
    "offset",
    "limit",
    "replace_all",
    "glob",
    "path",
    "run_in_background",
    "allowed_domains",
    "blocked_domains",
)


def file_text(path: str) -> str | None:
    return files.read_text(path, MAX_FILE_BYTES)


class Dialect:
    """Subclasses fill in the tables, and override a step for the tools that need more."""

    shapes: ClassVar[dict[str, Shape]] = {}
    shell: ClassVar[str] = "bash"
    timeout_unit: ClassVar[int] = 1  # milliseconds in one unit of the shell tool's timeout
    editors: ClassVar[tuple[str, ...]] = ()
    agent_types: ClassVar[dict[str, str]] = {}

    def calls(self, native: NativeCall) -> list[ToolCall]:
        found = self.translate(native)
        return [call._replace(id=f"{native.id}-{n + 1}" if n else native.id) for n, call in enumerate(found)]

    def translate(self, native: NativeCall) -> list[ToolCall]:
        shape = self.shapes.get(native.name)
        if shape is None:
            return [ToolCall(native.name, native.input)]
        fields = shape.to_claude(native.input)
        original = None
        if "file_path" in fields:
            fields["file_path"] = self.absolute(str(fields["file_path"]), native.cwd)
            if shape.tool in tools.FILE_WRITERS and native.detailed:
                original = file_text(fields["file_path"])
        if shape.tool == "Edit":
            fields.setdefault("replace_all", False)
        if shape.tool == "WebFetch":
            fields.setdefault("prompt", "")
        if shape.tool == "Agent":
            fields["subagent_type"] = self.agent_types.get(fields.get("subagent_type", ""), fields.get("subagent_type"))
        if shape.tool == "Bash" and isinstance(fields.get("timeout"), int | float):
            fields["timeout"] = round(fields["timeout"] * self.timeout_unit)
        return [ToolCall(shape.tool, fields, cwd=self.folder(native), original=original)]

    def events(self, native: NativeCall) -> list[tuple[str, Json]]:
        """Other events that this call amounts to, each of which can veto it."""
        return []

    def folder(self, native: NativeCall) -> str | None:
        """Where a shell command runs, if not in the session's folder."""
        named = next((native.input[key] for key in ("cwd", "workdir", "dir_path") if native.input.get(key)), None)
        return self.absolute(str(named), native.cwd) if named and native.name == self.shell else None

    def absolute(self, path: str, cwd: str) -> str:
        return os.path.normpath(os.path.join(cwd, path))

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        """The harness's input for the rewritten calls, or None where it cannot express them."""
        shape = self.shapes.get(native.name)
        if len(calls) != 1:
            return None
        if shape is None:
            return inputs[0] if calls[0].input is native.input else None
        if shape.tool != calls[0].name:
            return None
        rewritten = shape.to_native(native.input, calls[0].input, inputs[0])
        if (
            rewritten
            and shape.tool == "Bash"
            and "timeout" in rewritten
            and rewritten["timeout"] != native.input.get("timeout")
        ):
            rewritten["timeout"] = max(1, round(rewritten["timeout"] / self.timeout_unit))
        return rewritten

    def results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        return [self.result(call, result) for call in calls]

    def result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        if call.name == "Bash":
            return self.bash_result(call, result)
        if result.failed:
            return ToolResult(call, error=result.text)
        return ToolResult(call, self.response(call, result))

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        return ToolResult(call, error=result.text) if result.failed else tools.bash_result(call, result.text)

    def response(self, call: ToolCall, result: NativeResult) -> Any:
        text = result.text
        if call.name in tools.FILE_WRITERS:
            return tools.file_response(call)
        if call.name == "Read":
            whole = file_text(call.input["file_path"])
            return tools.read_response(call, text if whole is None else whole)
        if call.name in ("Glob", "Grep"):
            listed = text.splitlines() if call.name == "Glob" else []
            details = result.details
            return tools.search_response(call, details.get("files", listed), text, bool(details.get("truncated")))
        blocks = [{"type": "text", "text": text}]
        return {
            "WebFetch": {
                "url": call.input.get("url"),
                "code": 200,
                "codeText": "OK",
                "result": text,
                "bytes": len(text),
            },
            "WebSearch": {"query": call.input.get("query"), "results": [text]},
            "Skill": {"success": True, "commandName": call.input.get("skill")},
            "TodoWrite": {"oldTodos": [], "newTodos": call.input.get("todos")},
            "Agent": {"status": "completed", "prompt": call.input.get("prompt"), "content": blocks},
        }.get(call.name, blocks)
