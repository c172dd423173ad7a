"""Mistral Vibe."""

from ompbridge.contract import Json
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.oddities import Oddities, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.local import files


def _plain(raw: Json) -> Json:
    """A subagent has a session of its own."""
    return raw | {"agent_id": raw["session_id"]} if raw.get("parent_session_id") else raw


def _result(payload: Payload) -> NativeResult:
    raw = payload.raw
    output = files.table_at(raw.get("tool_output"))
    if "returncode" in output:
        return NativeResult(
            text_of(output.get("stdout")) + text_of(output.get("stderr")), details={"exit": output["returncode"]}
        )
    if raw.get("tool_status") != "success":
        return NativeResult(str(raw.get("tool_error") or raw.get("tool_output_text") or ""), failed=True)
    return NativeResult(str(raw.get("tool_output_text") or ""))


def _is_from_a_script(payload: Payload) -> bool:
    """Its model reaches MCP tools, agents and background commands through `run_typescript`."""
    return payload.tool_use_id.startswith("typescript:") and payload.hook_event_name == "pre_tool"


class VibeHarness(ProcessHarness):
    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, result=_result, drops_reason=_is_from_a_script)


HARNESS = VibeHarness
