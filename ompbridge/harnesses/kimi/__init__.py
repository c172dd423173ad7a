"""Kimi Code."""

from ompbridge.contract import Json
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.oddities import Oddities, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory

_RUNNING_AGENTS = "running_agents"  # a key of the conversation's memory


def _plain(raw: Json) -> Json:
    prompt = {"prompt": text_of(raw["prompt"])} if "prompt" in raw else {}
    name = raw.get("agent_name")
    return raw | prompt | ({"agent_id": name, "agent_type": name} if name else {})


def _in_context(payload: Payload, memory: Memory) -> Payload | None:
    """A subagent fires Stop too, and nothing marks it. So only a Stop while none runs counts."""
    step = {"SubagentStart": 1, "SubagentStop": -1}.get(payload.hook_event_name)
    if step:
        memory.update(_RUNNING_AGENTS, lambda running: max((running or 0) + step, 0) or None)
    elif payload.hook_event_name == "UserPromptSubmit":  # one that was interrupted tells of no end
        memory.swap(_RUNNING_AGENTS, None)
    return None if payload.hook_event_name == "Stop" and memory.get(_RUNNING_AGENTS) else payload


class KimiHarness(ProcessHarness):
    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, in_context=_in_context)


HARNESS = KimiHarness
