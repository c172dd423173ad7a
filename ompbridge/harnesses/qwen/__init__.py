"""Qwen Code."""

from ompbridge.contract import Json
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.oddities import Oddities, plain_result, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files

_AGENT_TYPES = "agent_types"  # a key of the conversation's memory
_MAX_AGENTS = 50


def _plain(raw: Json) -> Json | None:
    """UserPromptSubmit fires again after every result."""
    if raw.get("hook_event_name") != "UserPromptSubmit":
        return raw
    typed = raw.get("submitted_prompt")
    return raw | {"is_expanded": bool(typed) and typed not in raw["prompt"]} if typed or raw["prompt"] else None


def _in_context(payload: Payload, memory: Memory) -> Payload:
    """Only a subagent's start and end name its type."""
    if payload.agent_id and payload.agent_type:
        added = (payload.agent_id, payload.agent_type)
        memory.update(_AGENT_TYPES, lambda known: dict([*(known or {}).items(), added][-_MAX_AGENTS:]))
    elif payload.agent_id:
        return payload._replace(agent_type=(memory.get(_AGENT_TYPES) or {}).get(payload.agent_id, ""))
    return payload


def _result(payload: Payload) -> NativeResult:
    if payload.error:
        return plain_result(payload)
    return NativeResult(text_of(files.table_at(payload.tool_response).get("llmContent")))


class QwenHarness(ProcessHarness):
    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, in_context=_in_context, result=_result)


HARNESS = QwenHarness
