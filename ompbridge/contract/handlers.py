"""The `hooks` object of a settings file, read into handlers."""

from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, STRICT

# Where a value stands in a JSON document: the keys and positions that lead to it.
Pointer = tuple[str | int, ...]


class HandlerType(StrEnum):
    COMMAND = "command"
    HTTP = "http"
    PROMPT = "prompt"
    AGENT = "agent"
    MCP_TOOL = "mcp_tool"
    MODULE = "module"  # a script that Claude Code imports, and that registers its own handlers


TYPES = tuple(kind for kind in HandlerType if kind is not HandlerType.MODULE)  # that a handler can declare

_REQUIRED = {
    HandlerType.COMMAND: ("command",),
    HandlerType.HTTP: ("url",),
    HandlerType.PROMPT: ("prompt",),
    HandlerType.AGENT: ("prompt",),
    HandlerType.MCP_TOOL: ("server", "tool"),
}
_FIELD_TYPES: dict[str, type] = {
    **dict.fromkeys(("if", "statusMessage", "model", "rewakeMessage", "rewakeSummary"), str),
    **dict.fromkeys(("async", "asyncRewake", "once", "continueOnBlock"), bool),
    **dict.fromkeys(("args", "allowedEnvVars"), list),
    "headers": dict,
}
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list of strings", dict: "an object of strings"}
_CHOICES = {"onFailure": ("continue", "block"), "shell": ("bash", "powershell")}
_DEFAULT_TIMEOUTS = {HandlerType.PROMPT: 30, HandlerType.AGENT: 60}
_LONGEST_TIMEOUT = 1e8  # a larger one overflows a timer
_SHAPE = 'Correct it. The shape is [{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}].'


class Handler(NamedTuple):
    event: str
    matcher: str
    type: HandlerType
    target: str  # the command, URL, prompt or server/tool
    args: tuple[str, ...] | None = None
    rule: str = ""
    timeout: float | None = None
    blocks_on_failure: bool = False
    background: bool = False
    rewake: bool = False
    once: bool = False
    status: str = ""
    powershell: bool = False
    model: str = ""
    continue_on_block: bool = False
    headers: tuple[tuple[str, str], ...] = ()
    allowed_env: tuple[str, ...] = ()
    definition: Json = {}
    pointer: Pointer = ()
    rewake_message: str = ""
    rewake_summary: str = ""
    description: str = ""  # its own or its group's, which only people read

    @property
    def text(self) -> str:
        """The handler as Claude Code names it in messages."""
        return " ".join((self.target, *(self.args or ())))

    @property
    def seconds(self) -> float:
        return self.timeout or _DEFAULT_TIMEOUTS.get(self.type) or EVENTS[self.event].timeout


class FaultKind(StrEnum):
    HANDLER = "handler"
    UNKNOWN_EVENT = "unknown-event"


class Fault(NamedTuple):
    """A part of a `hooks` object that is skipped."""

    pointer: Pointer
    message: str
    fix: str
    kind: FaultKind = FaultKind.HANDLER
    voids_file: bool = False  # in Claude Code; here only the faulty part is skipped


def read_hooks(hooks: Any, at: Pointer = ("hooks",)) -> tuple[list[Handler], list[Fault]]:
    if not isinstance(hooks, dict):
        return [], [Fault(at, '"hooks" is not an object', 'Write it as {"<Event>": [...]}.', voids_file=True)]
    found: list[Handler | Fault] = []
    for event, groups in hooks.items():
        if event in EVENTS:
            found += _read_event(event, groups, (*at, event))
        elif not isinstance(groups, str):  # "_comment": "..." hides no hook
            found.append(_unknown_event(str(event), (*at, event)))
    handlers = [each for each in found if isinstance(each, Handler)]
    faults = [each for each in found if isinstance(each, Fault)]
    return handlers, faults


def _read_event(event: str, groups: Any, at: Pointer) -> list[Handler | Fault]:
    def skipped(pointer: Pointer, cause: str) -> Fault:
        return Fault(pointer, f"{event} {cause}, so it is skipped", _SHAPE, voids_file=event in STRICT)

    if not isinstance(groups, list):
        return [skipped(at, "is not a list")]
    found: list[Handler | Fault] = []
    for group_index, group in enumerate(groups):
        cause = _group_fault(group)
        if cause:
            found.append(skipped((*at, group_index), f"group {group_index + 1} {cause}"))
            continue
        for index, entry in enumerate(group["hooks"]):
            pointer = (*at, group_index, "hooks", index)
            cause = _handler_fault(entry)
            if cause:
                found.append(skipped(pointer, f"handler {index + 1} of group {group_index + 1} {cause}"))
            else:
                found.append(_handler(event, group, entry, pointer))
    return found


def nearest_event(name: str) -> str:
    from difflib import get_close_matches

    names = {event.lower(): event for event in EVENTS}
    return names[get_close_matches(name.lower(), names, n=1, cutoff=0)[0]]


def _unknown_event(name: str, pointer: Pointer) -> Fault:
    message = f'"{name}" is not an event, so its hooks never run'
    return Fault(pointer, message, f"Rename it; the nearest event is {nearest_event(name)}.", FaultKind.UNKNOWN_EVENT)


def _group_fault(group: Any) -> str | None:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return 'has no "hooks" list'
    if not isinstance(group.get("matcher", ""), str):
        return 'has a "matcher" that is not text'
    return None


def _handler_fault(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return "is null" if entry is None else "is not an object"
    if entry.get("type") not in TYPES:
        return f'has no "type" out of {", ".join(TYPES)}'
    for key in _REQUIRED[entry["type"]]:
        if not isinstance(entry.get(key), str):
            return f'has no "{key}"'
    return _option_fault(entry)


def _option_fault(entry: Json) -> str | None:
    for key, kind in _FIELD_TYPES.items():
        if key in entry and not _is_of_type(entry[key], kind):
            return f'needs "{key}" to be {_TYPE_NAMES[kind]}'
    for key, choices in _CHOICES.items():
        if key in entry and entry[key] not in choices:
            return f'needs "{key}" to be {" or ".join(choices)}'
    timeout = entry.get("timeout", 1)
    if type(timeout) not in (int, float) or not timeout > 0:
        return 'needs "timeout" to be a number of seconds above 0'
    return None


def _is_of_type(value: Any, kind: type) -> bool:
    """A list or an object must hold only text."""
    if not isinstance(value, kind):
        return False
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list) or all(isinstance(member, str) for member in value)


def _handler(event: str, group: Json, entry: Json, pointer: Pointer) -> Handler:
    kind = HandlerType(entry["type"])
    description = entry.get("description") or group.get("description")
    return Handler(
        event,
        group.get("matcher", ""),
        kind,
        target="/".join(entry[key] for key in _REQUIRED[kind]),
        args=tuple(entry["args"]) if "args" in entry else None,
        rule=entry.get("if", ""),
        timeout=min(entry["timeout"], _LONGEST_TIMEOUT) if "timeout" in entry else None,
        blocks_on_failure=entry.get("onFailure") == "block",
        background=entry.get("async", False),
        rewake=entry.get("asyncRewake", False),
        rewake_message=entry.get("rewakeMessage", ""),
        rewake_summary=entry.get("rewakeSummary", ""),
        once=entry.get("once", False),
        status=entry.get("statusMessage", ""),
        powershell=entry.get("shell") == "powershell",
        model=entry.get("model", ""),
        continue_on_block=entry.get("continueOnBlock", False),
        headers=tuple(entry.get("headers", {}).items()),
        allowed_env=tuple(entry.get("allowedEnvVars", ())),
        definition=entry,
        pointer=pointer,
        description=description if isinstance(description, str) else "",
    )
