"""Cline's tools. One call can hold several commands or files, in any of several forms."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses import editors
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap
from ompbridge.harnesses.oddities import text_of
from ompbridge.local.harness_specs import HarnessSpec

_AGENT = "subagent_"  # before the name of an agent that has a file


class ClineTools(ToolMap):
    def __init__(self, spec: HarnessSpec) -> None:
        super().__init__(spec)
        self.translators |= {
            "run_commands": _commands,
            "read_files": self._reads,
            "editor": self._editor,
            "search_codebase": _searches,
            "fetch_web_content": _fetches,
        }
        self.rewriters = {"run_commands": _with_commands, "editor": _with_change}

    def translate(self, native: NativeCall) -> list[ToolCall]:
        if not native.name.startswith(_AGENT) or "__" in native.name:
            return super().translate(native)
        kind = native.name.removeprefix(_AGENT).replace("_", "-")
        return [ToolCall("Agent", {"prompt": native.input.get("prompt"), "subagent_type": kind})]

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if native.name.startswith(_AGENT) and calls[0].input.get("subagent_type") == inputs[0].get("subagent_type"):
            return {"prompt": inputs[0]["prompt"]}
        return super().rewrite(native, calls, inputs)

    def _reads(self, native: NativeCall) -> list[ToolCall]:
        paths = _texts(native.input, ("files", "file_paths", "paths", "path", "file_path", "filePath"))
        return [ToolCall("Read", {"file_path": self.opened(path, native)}) for path in paths]

    def _editor(self, native: NativeCall) -> list[ToolCall]:
        given = native.input
        line = given.get("insert_line")  # before which it inserts, from 1
        after = line - 1 if isinstance(line, int) else None
        old = given.get("old_text") if after is None else None
        return [editors.change(self.opened(str(given["path"]), native), old, given.get("new_text"), after)]

    def results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        parts = result.details.get("parts", ())
        if len(parts) != len(calls):
            return super().results(native, calls, result)
        return [self.result(call, _part(part)) for call, part in zip(calls, parts, strict=True)]


def _part(part: Json) -> NativeResult:
    text = re.sub(r"(?:\A|\n)\[stderr\]\n", "", text_of(part.get("result")), count=1)
    code = re.search(r"exited with code (\d+)", str(part.get("error")))
    if code:
        return NativeResult(re.sub(r"\A\[Command exited with code \d+\]\n?", "", text), details={"exit": int(code[1])})
    return NativeResult(text) if part["success"] else NativeResult(str(part.get("error")), failed=True)


def _texts(value: Any, keys: Sequence[str]) -> list[str]:
    """A text, a list, or an object that has one of these under one of the keys. All count, whichever Cline takes."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict) and isinstance(value.get("command"), str) and value.get("args"):
        return [shlex.join([value["command"], *map(str, value["args"])])]
    members = value if isinstance(value, list) else [value[key] for key in (*keys, "input") if value.get(key)]
    found = []
    for member in members:
        found += _texts(member, keys)
    if not found:
        raise ValueError(f"Cline sent none of {', '.join(keys)}")
    return found


def _commands(native: NativeCall) -> list[ToolCall]:
    return [ToolCall("Bash", {"command": each}) for each in _texts(native.input, ("commands", "command", "cmd"))]


def _searches(native: NativeCall) -> list[ToolCall]:
    return [ToolCall("Grep", {"pattern": each, "output_mode": "content"}) for each in _texts(native.input, ["queries"])]


def _fetches(native: NativeCall) -> list[ToolCall]:
    return [ToolCall("WebFetch", {"url": each, "prompt": ""}) for each in _texts(native.input, ("requests", "url"))]


def _with_commands(native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json:
    return {"commands": [each["command"] for each in inputs]}


def _with_change(native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
    (given,) = inputs
    if native.input.get("insert_line") is not None or given.get("replace_all"):
        return None
    if calls[0].name == "Write":
        return {"path": given["file_path"], "new_text": given["content"]}
    return {"path": given["file_path"], "old_text": given["old_string"], "new_text": given["new_string"]}
