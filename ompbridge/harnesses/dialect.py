"""A harness's tools in Claude Code's terms, and the way back."""

import os
import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.ports import CallingAgent
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec

MAX_FILE_BYTES = 20_000_000
FOLDER_FIELDS = ("cwd", "workdir", "dir_path", "directory")  # by which a shell tool is told where to run
# Fields of Claude's tools that change what a call does. Claude Code lets unknown fields pass.
_MEANINGFUL = {
    "offset",
    "limit",
    "replace_all",
    "glob",
    "path",
    "run_in_background",
    "allowed_domains",
    "blocked_domains",
}


class UnknownFiles(Exception):
    """A call changes files, and it cannot be told which."""


class PlainPaths(StrEnum):
    ANY = "any"
    EXISTING = "existing"
    ABSOLUTE = "absolute"


class NativeCall(NamedTuple):
    name: str
    id: str
    input: Json
    cwd: str
    facts: Json = {}  # what the harness knows besides
    detailed: bool = False  # a hook will see it, so reading files is worth the time
    preview: Callable[[], Any] | None = None
    caller: tuple[str, ...] = ()  # the session and the subagent


class NativeResult(NamedTuple):
    text: str
    failed: bool = False
    details: Json = {}


class ToolMapping(NamedTuple):
    """A tool that differs from Claude's only in names."""

    tool: str
    fields: dict[str, str]  # the harness's name -> Claude's
    required: int = 1  # how many of the first fields

    def to_claude(self, native: Json) -> Json:
        return {claude: native[own] for own, claude in self.fields.items() if native.get(own) is not None}

    def to_native(self, native: Json, before: Json, after: Json) -> Json | None:
        """Carries the change from `before` to `after` over to the harness's input. None where some would be lost."""
        known = list(self.fields.values())
        changed = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
        if any(key not in after for key in known[: self.required]):
            return None
        if any(after.get(key) for key in (changed & _MEANINGFUL).difference(known)):
            return None
        rewritten = dict(native)
        for own, claude in self.fields.items():
            if claude in changed:
                rewritten.pop(own, None)
                if claude in after:
                    rewritten[own] = after[claude]
        return rewritten


Translator = Callable[[NativeCall], list[ToolCall]]
Rewriter = Callable[[NativeCall, Sequence[ToolCall], Sequence[Json]], Json | None]
ResultReader = Callable[[NativeCall, Sequence[ToolCall], NativeResult], list[ToolResult]]


def file_text(path: str) -> str | None:
    return files.read_text(path, MAX_FILE_BYTES)


class ToolMap:
    """Most of it comes from the harness's table. A tool that needs more has a function in one of the three tables."""

    notable_commands: ClassVar[tuple[str, ...]] = ()  # a shell command with such a word may be more than a Bash call
    report_tool: ClassVar[str | None] = None  # with which a subagent ends
    sets_agent_model: ClassVar[bool] = False  # its extension can choose a subagent's model

    def __init__(self, spec: HarnessSpec) -> None:
        self.spec = spec
        rows = spec.tools.items()
        self.shapes = {name: ToolMapping(row.claude, row.fields, row.required) for name, row in rows if row.fields}
        self.editors = [name for name, row in rows if row.claude in tools.FILE_WRITERS or row.patch]
        self.agent_types = spec.agent_types
        self.translators: dict[str, Translator] = {name: self._patch for name, row in rows if row.patch}
        self.rewriters: dict[str, Rewriter] = {}
        self.result_readers: dict[str, ResultReader] = {}

    def _patch(self, native: NativeCall) -> list[ToolCall]:
        from ompbridge.harnesses.patches import patch_calls

        return patch_calls(native.input[self.spec.tools[native.name].patch], native)

    def command_field(self, native: NativeCall) -> str | None:
        """For a call of a shell tool, the field that holds its command."""
        shape = self.shapes.get(native.name)
        if shape is None or shape.tool != "Bash":
            return None
        field = next(own for own, claude in shape.fields.items() if claude == "command")
        return field if isinstance(native.input.get(field), str) else None

    def is_shell(self, native: NativeCall) -> bool:
        return self.command_field(native) is not None

    def timeout_unit(self, tool: str) -> int:
        return self.spec.tools[tool].timeout_unit

    # From the harness to Claude Code

    def calls(self, native: NativeCall) -> list[ToolCall]:
        calls = []
        for number, call in enumerate(self.translate(native), 1):
            calls.append(call._replace(id=native.id if number == 1 else f"{native.id}-{number}"))
        return calls

    def translate(self, native: NativeCall) -> list[ToolCall]:
        mcp_call = self.mcp_call(native)
        if mcp_call:
            return [mcp_call]
        return self.translators.get(native.name, self.by_shape)(native)

    def mcp_call(self, native: NativeCall) -> ToolCall | None:
        """The call under Claude Code's name for it, where it goes to an MCP server.

        Where the name can be split in several ways, or lacks the server, `engine/spelling.py` settles it.
        """
        form = self.spec.servers.tool_name
        pattern = re.escape(form).replace(r"\{server\}", "(?P<server>.+?)").replace(r"\{tool\}", "(?P<tool>.+)")
        found = re.fullmatch(pattern, native.name) if form and native.name not in self.spec.tools else None
        return (
            ToolCall(tools.mcp_name(found.groupdict().get("server", ""), found["tool"]), native.input)
            if found
            else None
        )

    def knows(self, native: NativeCall) -> bool:
        return native.name in self.spec.tools or native.name in self.translators or bool(self.mcp_call(native))

    def shape_of(self, native: NativeCall) -> ToolMapping | None:
        return self.shapes.get(native.name)

    def by_shape(self, native: NativeCall) -> list[ToolCall]:
        shape = self.shape_of(native)
        if shape is None:
            return [ToolCall(native.name, native.input)]
        fields = shape.to_claude(native.input)
        original = None
        if "path" in fields and shape.tool in tools.SEARCH_TOOLS:
            fields["path"] = self._searched(str(fields["path"]), native)
        if "file_path" in fields:
            fields["file_path"] = self.opened(str(fields["file_path"]), native)
            if shape.tool in tools.FILE_WRITERS and native.detailed:
                original = file_text(fields["file_path"])
        self._complete(native.name, shape.tool, fields)
        return [ToolCall(shape.tool, fields, cwd=self.folder(native), original=original)]

    def _searched(self, path: str, native: NativeCall) -> str:
        """As the model wrote it, unless the harness takes it for another."""
        meant = self.opened(path, native)
        return path if meant == os.path.normpath(os.path.join(native.cwd, path)) else meant

    def _complete(self, own_name: str, tool: str, fields: Json) -> None:
        """Adds the fields that Claude Code always gives, and converts values to its names and units."""
        if tool == "Edit":
            fields |= {"old_string": "", "new_string": "", "replace_all": False} | fields
        elif tool == "Write":  # a tool that deletes a file has none
            fields.setdefault("content", "")
        elif tool == "WebFetch":
            fields.setdefault("prompt", "")
        elif tool == "Grep":
            fields.setdefault("output_mode", "content")
        elif tool == "Agent":
            kind = fields.get("subagent_type")
            fields["subagent_type"] = self.agent_types.get(kind or "", kind)
        elif tool == "Bash" and isinstance(fields.get("timeout"), int | float):
            fields["timeout"] = round(fields["timeout"] * self.timeout_unit(own_name))

    def events(self, native: NativeCall) -> list[tuple[str, Json]]:
        """Other events that this call amounts to, each of which can veto it."""
        return []

    def folder(self, native: NativeCall) -> str | None:
        """Where a shell command runs, if not in the session's folder."""
        if self.is_shell(native):
            for key in FOLDER_FIELDS:
                if native.input.get(key):
                    return self.absolute(str(native.input[key]), native.cwd)
        return None

    def absolute(self, path: str, cwd: str) -> str:
        return os.path.normpath(os.path.join(cwd, path))

    def opened(self, path: str, native: NativeCall) -> str:
        """The file that this call will open."""
        if not self.spec.path_steps:
            return self.absolute(path, native.cwd)
        from ompbridge.harnesses import path_steps

        row = self.spec.tools.get(native.name)
        tool = row.claude if row else ""
        return path_steps.opened(self.spec.path_steps, path, native.cwd, tool, reads=native.name not in self.editors)

    def pinned(self, native: NativeCall) -> Json | None:
        """An input with an absolute path, for a call whose file the harness would choose by what only it knows."""
        return None

    def plain_paths(self, tool: str) -> PlainPaths:
        """Which of a tool's paths mean just what they say."""
        return PlainPaths.ANY

    def agent(self, id: str, own_type: str) -> CallingAgent:
        return CallingAgent(id, self.agent_types.get(own_type, own_type), own_type)

    def as_called(self, native: NativeCall) -> NativeCall:
        """Without what the harness left in the input that is not for the tool."""
        return native

    def without_intent(self, arguments: Json) -> Json:
        """A call's arguments in a message, without the note on its purpose that the harness asks of the model."""
        return arguments

    def typed_command(self, prompt: str) -> str:
        """The command that the harness expanded to this prompt, where the text shows it."""
        return ""

    def final_report(self, native: NativeCall) -> str | None:
        """The text of a call of `report_tool`, or None where the subagent goes on after it."""
        return None

    # A hook's rewrite, back to the harness

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        """The harness's input for the rewritten calls, or None where it cannot express them."""
        if not self.can_rewrite(native):
            return None
        rewritten = self.rewriters.get(native.name, self.rewrite_by_shape)(native, calls, inputs)
        if rewritten and self.spec.merges_rewrites and native.input.keys() - rewritten.keys() - {"description"}:
            return None
        return rewritten

    def takes_model(self, given: Json) -> bool:
        """Whether an Agent call can go to the harness with the `model` that a hook has put into it."""
        return bool(self.spec.own_models and given.get("model") and re.match(self.spec.own_models, str(given["model"])))

    def can_rewrite(self, native: NativeCall) -> bool:
        before_tool = self.spec.own_event("PreToolUse")
        if before_tool and before_tool.rewrite is None:
            return False
        row = self.spec.tools.get(native.name)
        return row.rewritable if row else self.spec.rewrites_other_tools

    def rewrite_by_shape(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if len(calls) != 1:
            return None
        shape = self.shape_of(native)
        if shape is None:
            passed_through = calls[0].input is native.input
            return inputs[0] if passed_through else None
        if shape.tool != calls[0].name:
            return None
        rewritten = shape.to_native(native.input, calls[0].input, self._with_own_agent(calls[0], inputs[0]))
        if rewritten is None or shape.tool != "Bash" or "timeout" not in rewritten:
            return rewritten
        if rewritten["timeout"] != native.input.get("timeout"):
            rewritten["timeout"] = max(1, round(rewritten["timeout"] / self.timeout_unit(native.name)))
        return rewritten

    def _with_own_agent(self, call: ToolCall, given: Json) -> Json:
        kind = given.get("subagent_type")
        if call.name != "Agent" or kind == call.input.get("subagent_type"):
            return given
        own = [name for name, claudes in self.agent_types.items() if name and claudes == kind]
        return given | {"subagent_type": own[0]} if own else given

    # Results

    def results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        if native.name in self.result_readers and not result.failed:
            return self.result_readers[native.name](native, calls, result)
        return [self.result(call, result) for call in calls]

    def result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        if call.name == "Bash":
            return self.bash_result(call, result)
        if result.failed:
            return ToolResult(call, error=result.text)
        return ToolResult(call, self.response(call, result))

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        framed = re.fullmatch(self.spec.shell_result, result.text, re.DOTALL) if self.spec.shell_result else None
        if framed:
            return tools.bash_result(call, framed["output"] or "", int(framed["exit"]))
        if result.failed:
            return ToolResult(call, error=result.text)
        return tools.bash_result(call, result.text, result.details.get("exit") or 0)

    def late_output(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        """For a tool that fetches an earlier command's output. A hook that masks Bash results must see it too."""
        return [tools.bash_result(ToolCall("Bash", {"command": ""}, native.id), result.text)]

    def unseen_part_removed(self, results: Sequence[ToolResult], text: str) -> str | None:
        """The result of a read without the lines that hooks were not shown, or None where it has none."""
        return None

    def replaced(self, original: ToolResult, result: NativeResult, output: str) -> str:
        """A hook's replacement for a result, with what the model needs from the harness's own form of it."""
        return output

    def response(self, call: ToolCall, result: NativeResult) -> Any:
        """A successful call's `tool_response`."""
        return _RESPONSES.get(call.name, _text_blocks)(call, result)


def _text_blocks(call: ToolCall, result: NativeResult) -> list[Json]:
    return [{"type": "text", "text": result.text}]


def _read_response(call: ToolCall, result: NativeResult) -> Json:
    whole = file_text(call.input["file_path"])
    return tools.read_response(call, result.text if whole is None else whole)


def _search_response(call: ToolCall, result: NativeResult) -> Json:
    listed = result.text.splitlines() if call.name == "Glob" else []
    found = result.details.get("files", listed)
    return tools.search_response(call, found, result.text, bool(result.details.get("truncated")))


def _fetch_response(call: ToolCall, result: NativeResult) -> Json:
    text = result.text
    return {"url": call.input.get("url"), "code": 200, "codeText": "OK", "result": text, "bytes": len(text)}


def _agent_response(call: ToolCall, result: NativeResult) -> Json:
    return {"status": "completed", "prompt": call.input.get("prompt"), "content": _text_blocks(call, result)}


_RESPONSES: dict[str, Callable[[ToolCall, NativeResult], Any]] = {
    "Write": lambda call, _: tools.file_response(call),
    "Edit": lambda call, _: tools.file_response(call),
    "Read": _read_response,
    "Glob": _search_response,
    "Grep": _search_response,
    "WebFetch": _fetch_response,
    "WebSearch": lambda call, result: {"query": call.input.get("query"), "results": [result.text]},
    "Skill": lambda call, _: {"success": True, "commandName": call.input.get("skill")},
    "TodoWrite": lambda call, _: {"oldTodos": [], "newTodos": call.input.get("todos")},
    "Agent": _agent_response,
}
