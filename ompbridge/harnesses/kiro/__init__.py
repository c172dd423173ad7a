"""Kiro, in both of its generations. It is built from documentation."""

import os
import re

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses import ancestry, editors
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, UnknownFiles
from ompbridge.harnesses.interface import BridgeFile, CommandLine
from ompbridge.harnesses.oddities import Oddities, plain_result, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project

_AGENT = "subagent_"


class KiroTools(ToolMap):
    def __init__(self, spec: HarnessSpec) -> None:
        super().__init__(spec)
        self.translators |= dict.fromkeys(("fs_write", "write", "fs_append"), self._change)
        self.translators |= dict.fromkeys(("fs_read", "read", "read_files"), self._reads)

    def translate(self, native: NativeCall) -> list[ToolCall]:
        if not native.name.startswith(_AGENT):
            return super().translate(native)
        kind = native.name.removeprefix(_AGENT)
        return [ToolCall("Agent", {"prompt": native.input.get("prompt"), "subagent_type": kind})]

    def _change(self, native: NativeCall) -> list[ToolCall]:
        """In 2.x, `command` says what is done to the file, and is no shell command."""
        given = native.input
        if not isinstance(given.get("path"), str):
            raise UnknownFiles
        new = next((given[key] for key in ("file_text", "text", "new_str") if given.get(key) is not None), None)
        appends = native.name == "fs_append" or given.get("command") == "append"
        path = self.opened(given["path"], native)
        return [editors.change(path, given.get("old_str"), new, given.get("insert_line"), appends)]

    def _reads(self, native: NativeCall) -> list[ToolCall]:
        paths: list[str] = []
        for operation in map(files.table_at, native.input.get("operations") or [native.input]):
            paths += [operation["path"]] if "path" in operation else []
            paths += operation.get("paths") or operation.get("image_paths") or []
        if not paths:
            raise ValueError(f"Kiro sent no path for {native.name}")
        return [ToolCall("Read", {"file_path": self.opened(str(path), native)}) for path in paths]


def _plain(raw: Json) -> Json:
    """2.x names no session, and an MCP tool `@server/tool`."""
    launch = ancestry.launch_of("kiro-cli", "kiro-cli-chat", "kiro")
    session = raw.get("session_id") or f"kiro-{launch.pid if launch else os.getsid(0)}"
    tool = {"tool_name": re.sub(r"^@([^/]+)/", r"mcp_\1_", str(raw["tool_name"]))} if raw.get("tool_name") else {}
    return raw | tool | {"session_id": session}


def _result(payload: Payload) -> NativeResult:
    response = payload.tool_response
    if isinstance(response, dict) and "success" in response:
        return NativeResult(text_of(response.get("result")), failed=not response["success"])
    return plain_result(payload)


class KiroHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        return KiroTools(self.spec)

    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, result=_result)

    def bridge(self) -> BridgeFile:
        from ompbridge.harnesses.kiro.hook_files import KiroBridge

        return KiroBridge(self.entries())

    def caveat(self) -> str:
        unverified = super().caveat()
        return unverified and f"The CLI 2.x of Kiro runs the bridge only under --agent ompbridge. {unverified}"

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        """The CLI 2.x has hooks only in an agent."""
        from ompbridge.local import versions

        start = super().forced_start(project, arguments)
        program = self.program(project) or ""
        is_cli = os.path.basename(program) == "kiro-cli" and "--v3" not in arguments
        if not is_cli or versions.major_of(versions.version_of(program)) > 2:
            return start
        if any(each.partition("=")[0] == "--agent" for each in arguments):
            raise UserError("in the CLI 2.x of Kiro, another agent would run without the bridge. Leave --agent out.")
        return CommandLine(
            ["chat", "--agent", "ompbridge", *(arguments[1:] if arguments[:1] == ["chat"] else arguments)]
        )


HARNESS = KiroHarness
