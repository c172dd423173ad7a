"""OpenHands."""

from typing import TYPE_CHECKING

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses import editors
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap
from ompbridge.harnesses.oddities import Oddities, plain_result
from ompbridge.harnesses.payload import Payload
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter


class OpenHandsTools(ToolMap):
    def __init__(self, spec: HarnessSpec) -> None:
        super().__init__(spec)
        self.translators["file_editor"] = self._editor

    def _editor(self, native: NativeCall) -> list[ToolCall]:
        given = native.input
        path = self.opened(str(given["path"]), native)
        if given["command"] == "view":
            return [ToolCall("Read", {"file_path": path})]
        if given["command"] == "undo_edit":  # to a text that only it knows
            return [tools.edit_call(path, "", "")]
        new = given.get("file_text") if given["command"] == "create" else given.get("new_str") or ""
        old = given.get("old_str") if given["command"] == "str_replace" else None
        return [editors.change(path, old, new, given.get("insert_line") if given["command"] == "insert" else None)]


def _plain(raw: Json) -> Json:
    given = files.table_at(raw.get("tool_input"))
    if given.get("kind") != "MCPToolAction":
        return raw
    return raw | {"tool_name": f"mcp:{raw['tool_name']}", "tool_input": files.table_at(given, "data")}


def _result(payload: Payload) -> NativeResult:
    return plain_result(payload)._replace(details={"exit": files.table_at(payload.tool_response).get("exit_code")})


class OpenHandsHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        return OpenHandsTools(self.spec)

    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, result=_result)

    def component_writer(self) -> "ComponentWriter":
        from ompbridge.harnesses.openhands.components import OpenHandsWriter

        return OpenHandsWriter(self.entries())


HARNESS = OpenHandsHarness
