"""pi's tools."""

import os
import re
from collections.abc import Sequence

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, Shape, file_text
from ompbridge.harnesses.omp import paths


class Pi(Dialect):
    shapes = {
        "bash": Shape("Bash", {"command": "command", "timeout": "timeout"}),
        "read": Shape("Read", {"path": "file_path", "offset": "offset", "limit": "limit"}),
        "write": Shape("Write", {"path": "file_path", "content": "content"}, 2),
        "find": Shape("Glob", {"pattern": "pattern", "path": "path"}),
        "grep": Shape("Grep", {"pattern": "pattern", "path": "path", "glob": "glob", "ignoreCase": "-i"}),
    }
    timeout_unit = 1000
    editors = ("write", "edit")

    def absolute(self, path: str, cwd: str) -> str:
        path = path.removeprefix("@")
        return paths.absolute(path, cwd) if re.match(r"~/|file://", path) else os.path.normpath(os.path.join(cwd, path))

    def translate(self, native: NativeCall) -> list[ToolCall]:
        if native.name != "edit":
            return super().translate(native)
        path = self.absolute(native.input["path"], native.cwd)
        before = file_text(path) if native.detailed else None
        calls = [tools.edit_call(path, e["oldText"], e["newText"], before) for e in native.input["edits"]]
        if len(calls) == 1 or before is None or any(call.input["old_string"] not in before for call in calls):
            return calls
        after = before  # every replacement is matched against the original text
        for call in sorted(calls, key=lambda each: -before.find(each.input["old_string"])):
            at = before.find(call.input["old_string"])
            after = after[:at] + call.input["new_string"] + after[at + len(call.input["old_string"]) :]
        return [tools.change_call(path, before, after)]

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if native.name != "edit":
            return super().rewrite(native, calls, inputs)
        if len({each["file_path"] for each in inputs}) > 1 or any(each.get("replace_all") for each in inputs):
            return None
        edits = [{"oldText": each["old_string"], "newText": each["new_string"]} for each in inputs]
        return {"path": inputs[0]["file_path"], "edits": edits}

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        exited = re.search(r"\n*Command exited with code (\d+)\s*\Z", result.text) if result.failed else None
        if result.failed and not exited:
            return ToolResult(call, error=result.text)
        output = result.text[: exited.start()] if exited else result.text
        return tools.bash_result(call, "" if output == "(no output)" else output, int(exited[1]) if exited else 0)
