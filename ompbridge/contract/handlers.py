"""The `hooks` object of a settings file, read into handlers."""

from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, STRICT

Pointer = tuple[str | int, ...]

_REQUIRED = {
    "command": ("command",),
    "http": ("url",),
    "prompt": ("prompt",),
    "agent": ("prompt",),
    "mcp_tool": ("server", "tool"),
}
TYPES = tuple(_REQUIRED)
_FIELD_TYPES: dict[str, type] = {
    **dict.fromkeys(("if", "statusMessage", "model"), str),
    **dict.fromkeys(("async", "asyncRewake", "once", "continueOnBlock"), bool),
    **dict.fromkeys(("args", "allowedEnvVars"), list),
    "headers": dict,
}
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list of strings", dict: "an object of strings"}
_CHOICES = {"onFailure": ("continue", "block"), "shell": ("bash", "powershell")}
_DEFAULT_TIMEOUTS = {"prompt": 30, "agent": 60}


class Handler(NamedTuple):
    event: str
    matcher: str
    type: str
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

    @property
    def text(self) -> str:
        """The handler as Claude Code names it in messages."""
        return " ".join((self.target, *(self.args or ())))

    @property
    def seconds(self) -> float:
        return self.timeout or _DEFAULT_TIMEOUTS.get(self.type) or EVENTS[self.event].timeout


class Fault(NamedTuple):
    pointer: Pointer
    message: str
    fix: str
    kind: str = "handler"
    voids_file: bool = False  # in Claude Code; here only the faulty part is skipped


def read_hooks(hooks: Any, at: Pointer = ("hooks",)) -> tuple[list[Handler], list[Fault]]:
    handlers: list[Handler] = []
    faults: list[Fault] = []
    if not isinstance(hooks, dict):
        return [], [Fault(at, '"hooks" is not an object', 'Write it as {"<Event>": [...]}.', voids_file=True)]
    for event, groups in hooks.items():
        if event not in EVENTS:
            if not isinstance(groups, str):  # "_comment": "..." hides no hook
                faults.append(_unknown_event(str(event), (*at, event)))
            continue
        found: list[tuple[Pointer, str]] = []
        if not isinstance(groups, list):
            found.append(((*at, event), f"{event} is not a list"))
            groups = []
        for g, group in enumerate(groups):
            if cause := _group_fault(group):
                found.append(((*at, event, g), f"{event} group {g + 1} {cause}"))
                continue
            for h, entry in enumerate(group["hooks"]):
                pointer = (*at, event, g, "hooks", h)
                if cause := _handler_fault(entry):
                    found.append((pointer, f"{event} handler {h + 1} of group {g + 1} {cause}"))
                else:
                    handlers.append(_handler(event, group.get("matcher", ""), entry, pointer))
        shape = 'Correct it. The shape is [{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}].'
        faults += [Fault(p, f"{cause}, so it is skipped", shape, voids_file=event in STRICT) for p, cause in found]
    return handlers, faults


def nearest_event(name: str) -> str:
    from difflib import get_close_matches

    names = {event.lower(): event for event in EVENTS}
    return names[get_close_matches(name.lower(), names, n=1, cutoff=0)[0]]


def _unknown_event(name: str, pointer: Pointer) -> Fault:
    message = f'"{name}" is not an event, so its hooks never run'
    return Fault(pointer, message, f"Rename it; the nearest event is {nearest_event(name)}.", "unknown-event")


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
    for key, kind in _FIELD_TYPES.items():
        value = entry.get(key, kind())
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if not isinstance(value, kind) or not all(isinstance(member, str) for member in members):
            return f'needs "{key}" to be {_TYPE_NAMES[kind]}'
    for key, choices in _CHOICES.items():
        if entry.get(key, choices[0]) not in choices:
            return f'needs "{key}" to be {" or ".join(choices)}'
    timeout = entry.get("timeout", 1)
    if type(timeout) not in (int, float) or not timeout > 0:
        return 'needs "timeout" to be a number of seconds above 0'
    return None


def _handler(event: str, matcher: str, entry: Json, pointer: Pointer) -> Handler:
    return Handler(
        event,
        matcher,
        entry["type"],
        "/".join(entry[key] for key in _REQUIRED[entry["type"]]),
        args=tuple(entry["args"]) if "args" in entry else None,
        rule=entry.get("if", ""),
        timeout=min(entry["timeout"], 1e8) if "timeout" in entry else None,  # larger overflows a timer
        blocks_on_failure=entry.get("onFailure") == "block",
        background=entry.get("async", False),
        rewake=entry.get("asyncRewake", False),
        once=entry.get("once", False),
        status=entry.get("statusMessage", ""),
        powershell=entry.get("shell") == "powershell",
        model=entry.get("model", ""),
        continue_on_block=entry.get("continueOnBlock", False),
        headers=tuple(entry.get("headers", {}).items()),
        allowed_env=tuple(entry.get("allowedEnvVars", ())),
        definition=entry,
        pointer=pointer,
    )
