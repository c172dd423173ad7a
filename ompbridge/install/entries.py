"""ompbridge's entries in the hooks file of a harness that starts one process for each event."""

import json
import re
import shlex
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.events import GATING
from ompbridge.install.loader import launcher
from ompbridge.local.installers import Installer

# Seconds. `ompbridge hook` answers a little earlier, since the harness would run the tool after a timeout.
TIMEOUT = 900
_TIMEOUTS = {"codex": (TIMEOUT, 3), "gemini": (TIMEOUT * 1000, 65_000)}  # in each one's unit; then for SessionEnd
_OURS = re.compile(r"\Ab=.*; : ompbridge entry 1;", re.DOTALL)
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONPYCACHEPREFIX", "PYTHONPLATLIBDIR")
_ABSENT = '{"systemMessage":"ompbridge is not installed, so Claude Code hooks do not run here."}'
_BROKEN = "ompbridge cannot start, so this is blocked. Ask the user to install it again."


def command(spec: Installer, event: str, scope: str, program: str | None = None) -> str:
    """Codex ties its approval to this text, so it must never change."""
    found = shlex.quote(program or launcher()) if scope == "user" else "$(command -v ompbridge)"
    absent = f"{{ echo '{_ABSENT}'; exit 0; }}" if event == "SessionStart" else "exit 0"
    failed = f"{{ echo '{_BROKEN}' >&2; exit 2; }}" if spec.entries[event] in GATING else "exit 1"
    # Gemini has loaded the project's .env by now, which must not choose what Python imports.
    unset = f"unset {' '.join(_PYTHON_VARIABLES)}; " if spec.name == "gemini" else ""
    run = f'"$b" hook {spec.name} {event} {scope} "$d" || {failed}'
    return f'b={found}; : ompbridge entry 1; [ -e "$b" ] || {absent}; d=$PWD; cd /; {unset}{run}'


def group(spec: Installer, event: str, scope: str, program: str | None = None) -> Json:
    timeout = _TIMEOUTS[spec.name][event == "SessionEnd"]
    named = {"name": f"ompbridge-{scope}"} if spec.name == "gemini" else {}
    return {
        "hooks": [{**named, "type": "command", "command": command(spec, event, scope, program), "timeout": timeout}]
    }


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OURS.match(str(handler.get("command"))))


def _handlers(each: Any) -> list[Any]:
    return each["hooks"] if isinstance(each, dict) and isinstance(each.get("hooks"), list) else []


def installed(document: Json) -> dict[str, Json]:
    """Our group under each event."""
    hooks = document.get("hooks")
    listed = hooks.items() if isinstance(hooks, dict) else ()
    return {e: g for e, groups in listed if isinstance(groups, list) for g in groups if any(map(is_ours, _handlers(g)))}


def program_of(document: Json) -> str | None:
    for each in installed(document).values():
        text = next(filter(is_ours, each["hooks"]))["command"].partition("; : ompbridge")[0].removeprefix("b=")
        return None if text.startswith("$(") else text.strip("'").replace("'\"'\"'", "'")
    return None


def add(document: Json, spec: Installer, scope: str) -> None:
    """In place, or last: Codex also ties approvals to positions."""
    hooks = document.setdefault("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in spec.entries):
        raise ValueError('its "hooks" is not an object of lists')
    present = installed(document)
    for event in spec.entries:
        wanted = group(spec, event, scope)
        if event not in present:
            hooks.setdefault(event, []).append(wanted)
        elif len(present[event]["hooks"]) == 1:
            present[event].clear()
            present[event].update(wanted)
        else:
            present[event]["hooks"] = [wanted["hooks"][0] if is_ours(h) else h for h in present[event]["hooks"]]


def remove(document: Json, keeps_positions: bool) -> None:
    present = installed(document)
    for event, ours in present.items():
        groups = document["hooks"][event]
        ours["hooks"] = [handler for handler in ours["hooks"] if not is_ours(handler)]
        # An empty group holds the place, so that the approvals of the groups after it stay valid.
        if not ours["hooks"] and (groups[-1] is ours or not keeps_positions):
            groups[:] = [each for each in groups if each is not ours]
        if not groups:
            del document["hooks"][event]
    if present and not document["hooks"]:
        del document["hooks"]


def dump(document: Json, like: str) -> bytes:
    indent = re.search(r"\n([ \t]+)\S", like)
    text = json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return (text.replace("\n", "\r\n") if "\r\n" in like else text).encode(errors="backslashreplace")
