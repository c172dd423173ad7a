"""Gemini CLI's tools."""

import os
import re
from typing import Any

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall, NativeResult, PlainPaths, ToolMap, UnknownFiles
from ompbridge.harnesses.gemini import paths
from ompbridge.local.harness_specs import load_spec

_FILE_TOOLS = ("read_file", "write_file", "replace")
_SHELL_OUTPUT = re.compile(
    r"Output: (.*?)(\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*)?\Z", re.DOTALL
)


class GeminiTools(ToolMap):
    def __init__(self) -> None:
        super().__init__(load_spec("gemini"))
        self.translators = {"web_fetch": _fetches, "read_many_files": self._reads, "write_todos": _todos}
        self.result_readers = {"read_background_output": self.late_output}

    def mcp_call(self, native: NativeCall) -> ToolCall | None:
        server = native.facts.get("mcp_context")
        if not server:
            return None
        return ToolCall(tools.mcp_name(server["server_name"], server["tool_name"]), native.input)

    def opened(self, path: str, native: NativeCall) -> str:
        if native.name not in _FILE_TOOLS:
            return paths.decoded(os.path.join(native.cwd, path))
        file = paths.resolved(path, native.cwd)
        # `replace` may decode a path a second time.
        if native.name == "replace" and (paths.decoded(file) != file or _is_searched(native)):
            raise UnknownFiles
        return file

    def pinned(self, native: NativeCall) -> Json | None:
        path = native.input.get("file_path")
        if native.name not in _FILE_TOOLS or not isinstance(path, str):
            return None
        if _is_searched(native):
            found = paths.ending_with(path, native.cwd)
            return {**native.input, "file_path": found[0]} if len(found) == 1 else None
        if _follows_an_editor() and not os.path.isabs(path):
            return {**native.input, "file_path": paths.resolved(path, native.cwd)}
        return None

    def plain_paths(self, tool: str) -> PlainPaths:
        if _follows_an_editor():
            return PlainPaths.ABSOLUTE
        return PlainPaths.EXISTING if tool == "replace" else PlainPaths.ANY

    def _reads(self, native: NativeCall) -> list[ToolCall]:
        names = []
        for pattern in native.input["include"]:
            names += paths.matching(pattern, native.cwd) or [pattern]
        return [ToolCall("Read", {"file_path": self.absolute(name, native.cwd)}) for name in dict.fromkeys(names)]

    def response(self, call: ToolCall, result: NativeResult) -> Any:
        if call.name == "Glob":  # a sentence stands above the paths
            result = result._replace(text=result.text.partition("\n")[2])
        return super().response(call, result)

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        if result.failed:
            return ToolResult(call, error=result.text)
        found = _SHELL_OUTPUT.search(result.text)
        output, footer = found.groups("") if found else (result.text, "")
        codes = re.findall(r"^Exit Code: (\d+)$", footer, re.MULTILINE)
        return tools.bash_result(call, "" if output == "(empty)" else output, int(codes[-1]) if codes else 0)


def _is_searched(native: NativeCall) -> bool:
    """For a relative path that does not exist, `replace` takes the only file in the workspace that ends with it."""
    path = str(native.input.get("file_path"))
    if native.name != "replace" or os.path.isabs(path) or not native.input.get("old_string"):
        return False
    return not os.path.exists(paths.resolved(path, native.cwd))


def _follows_an_editor() -> bool:
    """Then a relative path counts from the repository of whichever file is open there."""
    return "GEMINI_CLI_IDE_SERVER_PORT" in os.environ


def _fetches(native: NativeCall) -> list[ToolCall]:
    prompt = native.input.get("prompt", "")
    urls = re.findall(r"https?://\S+", f"{native.input.get('url', '')} {prompt}") or [""]
    return [ToolCall("WebFetch", {"url": url, "prompt": prompt}) for url in urls]


def _todos(native: NativeCall) -> list[ToolCall]:
    todos = [tools.todo(each["description"], each["status"]) for each in native.input["todos"]]
    return [ToolCall("TodoWrite", {"todos": todos})]
