"""The tools of OpenCode 1 and 2."""

import os
import re

from ompbridge.contract import tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, ToolMapping
from ompbridge.local.harness_specs import HarnessSpec

_EDIT = {"filePath": "file_path", "oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}
# Tools that have kept their name in OpenCode 2, and not their fields.
_CHANGED_IN_2 = {
    "read": ToolMapping("Read", {"path": "file_path", "offset": "offset", "limit": "limit"}),
    "write": ToolMapping("Write", {"path": "file_path", "content": "content"}, 2),
    "edit": ToolMapping("Edit", {"path" if own == "filePath" else own: claude for own, claude in _EDIT.items()}, 3),
    "skill": ToolMapping("Skill", {"id": "skill"}),
}


class OpenCode(ToolMap):
    sets_agent_model = True

    def __init__(self, spec: HarnessSpec) -> None:
        super().__init__(spec)
        self.translators["execute"] = _code

    def shape_of(self, native: NativeCall) -> ToolMapping | None:
        if native.name == "background_process" and not native.input.get(
            "command"
        ):  # Kilo's, which also lists and stops
            return None
        changed = _CHANGED_IN_2.get(native.name) if native.facts.get("version") == 2 else None
        return changed or super().shape_of(native)

    def opened(self, path: str, native: NativeCall) -> str:
        """To OpenCode 1, `~` is a folder like any other."""
        is_in_home = path.startswith("~/") and native.facts.get("version") == 2
        return self.absolute(os.path.expanduser(path) if is_in_home else path, native.cwd)

    def mcp_call(self, native: NativeCall) -> ToolCall | None:
        """OpenCode names an MCP tool `<server>_<tool>`, so one of its own can look like one."""
        server = native.facts.get("server")
        if not server or native.name in self.shapes or native.name in self.translators:
            return None
        return ToolCall(tools.mcp_name(server, native.facts["tool"]), native.input)

    def replaced(self, original: ToolResult, result: NativeResult, output: str) -> str:
        return result.text if result.details.get("job") else output  # a command's start has no output yet

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        if result.failed:
            return ToolResult(call, error=result.text)
        output = result.details.get("output", result.text)
        if result.details.get("job"):
            return tools.bash_result(call, "", backgroundTaskId=result.details["job"])
        return tools.bash_result(call, "" if output == "(no output)" else output, result.details.get("exit") or 0)


def _code(native: NativeCall) -> list[ToolCall]:
    """JavaScript that can fetch, and call other tools. Each of those fires its own events."""
    code = str(native.input.get("code"))
    if re.search(r"\bfetch\b", code):
        urls = re.findall(r"""https?://[^\s"'`]+""", code) or [""]
        return [ToolCall("WebFetch", {"url": url, "prompt": code}) for url in urls]
    return [] if re.search(r"\btools\s*[.\[]", code) else [ToolCall(native.name, native.input)]
