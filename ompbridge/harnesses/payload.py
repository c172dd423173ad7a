"""What a harness that starts a process for each event writes to its stdin, under Claude Code's names."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files

# Without these, a hook would be shown an empty call or prompt, and would let it pass.
_REQUIRED = {"PreToolUse": ("tool_name", "tool_input"), "UserPromptSubmit": ("prompt",)}


class Payload(NamedTuple):
    session_id: str
    raw: Json  # for the fields that only this harness has
    hook_event_name: str = ""
    cwd: str = ""
    model: str = ""
    permission_mode: str = "default"
    agent_id: str = ""
    agent_type: str = ""
    transcript_path: str = ""
    agent_transcript_path: str = ""
    source: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_input: Json = {}
    tool_use_id: str = ""
    tool_response: Any = None
    error: Any = None
    last_assistant_message: str = ""
    stop_hook_active: bool = False
    trigger: str = ""
    message: str = ""
    reason: str = "other"

    @classmethod
    def read(cls, data: bytes, claude_event: str, names: Mapping[str, str]) -> "Payload":
        """`names` is the `[payload]` of the harness's table."""
        raw = json.loads(data.decode(errors="replace"))
        for field in _REQUIRED.get(claude_event, ()):
            if _value(raw, names.get(field, field)) is None:
                raise ValueError(f'the harness sent no "{names.get(field, field)}"')
        return cls.of(raw, names)

    @classmethod
    def of(cls, raw: Json, names: Mapping[str, str]) -> "Payload":
        values = {field: _value(raw, names.get(field, field)) for field in cls._fields}
        given = {field: value for field, value in values.items() if value}
        if not isinstance(given.get("tool_input", {}), dict):  # a patch may come as one text
            given["tool_input"] = {"input": given["tool_input"]}
        return cls(**{**given, "raw": raw})


def _value(raw: Json, path: str) -> Any:
    *above, key = path.split(".")
    return files.table_at(raw, *above).get(key)
