"""Cline."""

from ompbridge.contract import Json
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeResult, ToolMap
from ompbridge.harnesses.interface import BridgeFile
from ompbridge.harnesses.oddities import Oddities, plain_result, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.local import files


def _plain(raw: Json) -> Json:
    """The main agent has an id too."""
    root = next(iter(raw.get("workspaceRoots") or ()), "")
    agent = {"agent_id": raw.get("agent_id") if raw.get("parent_agent_id") else None}
    return raw | agent | {"cwd": root, "project": root}


def _result(payload: Payload) -> NativeResult:
    """Where a call has several commands or files, so has its result."""
    output = payload.tool_response
    listed = output if isinstance(output, list) else [output]
    parts = [each for each in map(files.table_at, listed) if "success" in each]
    if not parts:
        return plain_result(payload)
    text = "\n".join(text_of(each.get("result") or each.get("error")) for each in parts)
    return NativeResult(text, details={"parts": parts})


class ClineHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.cline.tools import ClineTools

        return ClineTools(self.spec)

    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, result=_result)

    def bridge(self) -> BridgeFile:
        from ompbridge.harnesses.cline.scripts import ClineBridge

        return ClineBridge(self.entries()._replace(acknowledges=True))


HARNESS = ClineHarness
