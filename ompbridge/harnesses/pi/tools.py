"""pi's tools."""

import re
from collections.abc import Sequence

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, file_text
from ompbridge.harnesses.pi import paths
from ompbridge.local.harness_specs import load_spec


class Pi(ToolMap):
    def __init__(self) -> None:
        super().__init__(load_spec("pi"))
        self.translators = {"edit": self._edits}
        self.rewriters = {"edit": _rewrite_edits}

    def opened(self, path: str, native: NativeCall) -> str:
        return paths.opened(path, native.cwd, native.name, str(native.facts.get("version", "")))

    def mcp_call(self, native: NativeCall) -> ToolCall | None:
        server = native.facts.get("server")
        if not server:
            return None
        source = {"mcp_server": {"name": server, "source": "dynamic"}}
        return ToolCall(tools.mcp_name(server, native.facts["tool"]), native.input, extra=source)

    def _edits(self, native: NativeCall) -> list[ToolCall]:
        path = self.opened(native.input["path"], native)
        before = file_text(path) if native.detailed else None
        edits = [(edit["oldText"], edit["newText"]) for edit in native.input["edits"]]
        if len(edits) == 1 or before is None or any(old not in before for old, _ in edits):
            return [tools.edit_call(path, old, new, before) for old, new in edits]
        return [tools.change_call(path, before, _with_edits(before, edits))]

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        output, code = result.text, 0
        if result.failed:
            exited = re.search(r"\n*Command exited with code (\d+)\s*\Z", result.text)
            if not exited:
                return ToolResult(call, error=result.text)
            output, code = result.text[: exited.start()], int(exited[1])
        return tools.bash_result(call, "" if output == "(no output)" else output, code)


def _with_edits(before: str, edits: list[tuple[str, str]]) -> str:
    """pi matches every replacement against the original text, so they are made from the end backwards."""
    after = before
    for old, new in sorted(edits, key=lambda edit: -before.find(edit[0])):
        start = before.find(old)
        after = after[:start] + new + after[start + len(old) :]
    return after


def _rewrite_edits(native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
    if len({each["file_path"] for each in inputs}) > 1 or any(each.get("replace_all") for each in inputs):
        return None
    edits = [{"oldText": each["old_string"], "newText": each["new_string"]} for each in inputs]
    return {"path": inputs[0]["file_path"], "edits": edits}
