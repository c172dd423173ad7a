"""What a harness that starts a process for each event writes to its stdin, under Claude Code's names."""

from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec

# Without these, a hook would be shown an empty call or prompt, and would let it pass.
_REQUIRED = {"PreToolUse": ("tool_name", "tool_input"), "UserPromptSubmit": ("prompt",)}


class Payload(NamedTuple):
    session_id: str
    raw: Json  # for the fields that only this harness has
    hook_event_name: str = ""
    cwd: str = ""
    project: str = ""  # where the entry does not run in the project's folder
    model: str = ""
    permission_mode: str = "default"
    agent_id: str = ""
    agent_type: str = ""
    transcript_path: str = ""
    agent_transcript_path: str = ""
    source: str = ""
    prompt: str = ""
    is_expanded: bool = False  # the prompt names a skill, whose file the harness has given the model
    typed_skill: str = ""  # whose text the harness has put in place of the prompt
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
    def checked(cls, raw: Json, claude_event: str, spec: HarnessSpec) -> "Payload":
        for field in _REQUIRED.get(claude_event, ()):
            if _value(raw, spec.payload.get(field, field)) is None:
                raise ValueError(f'{spec.title} sent no "{spec.payload.get(field, field)}"')
        return cls.of(raw, spec)

    @classmethod
    def of(cls, raw: Json, spec: HarnessSpec) -> "Payload":
        values = {field: _value(raw, spec.payload.get(field, field)) for field in cls._fields}
        given = {field: value for field, value in values.items() if value}
        if not isinstance(given.get("tool_input", {}), dict):  # a patch may come as one text
            given["tool_input"] = {"input": given["tool_input"]}
        for field, words in spec.values.items():
            if field in given:
                given[field] = words.get(given[field], given[field])
        return cls(**{**given, "raw": raw})


def _value(raw: Json, path: str) -> Any:
    """Of several paths with `|` between them, the first that leads to something counts."""
    for each in path.split("|"):
        *above, key = each.split(".")
        value = files.table_at(raw, *above).get(key)
        if value is not None:
            return value
    return None
