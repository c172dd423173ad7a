"""Codex's terminal UI runs the hooks of all terminals under one daemon, which has the first one's variables."""

import os
import re

from ompbridge.harnesses import ancestry
from ompbridge.harnesses.ancestry import ParentProcess
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory

_TERMINAL = "terminal"  # a key of the conversation's memory
_SECONDS_TO_BEGIN = 20  # from a terminal's start to the making of its first conversation
_UNKNOWN = (
    "hooks get the variables of the terminal that first started Codex, since it cannot be told which one this is. "
    "To avoid that, start it with: codex --no-daemon"
)


def own_terminal(payload: Payload, memory: Memory) -> tuple[ParentProcess | None, str]:
    """The process that shows this conversation, where that is not the hook's parent, or else what to tell the user."""
    if not any("--managed-daemon" in each.arguments for each in ancestry.ancestors()):
        return None, ""
    known = memory.get(_TERMINAL)
    found = ancestry.process(known[0]) if known else None
    if found is None or found.started() != known[1] or payload.source == "resume":
        found = _among(_terminals_in(payload.cwd), payload)
        memory.swap(_TERMINAL, found and [found.pid, found.started()])
    return found, "" if found else _UNKNOWN


def _terminals_in(folder: str) -> list[ParentProcess]:
    """Of a wrapper and the program that it has started, the program."""
    runs = [each for each in ancestry.runs_of("codex") if each.terminal]
    runs = [each for each in runs if not {"exec", "--no-daemon", "app-server"} & set(each.arguments)]
    wrappers = {each.parent() for each in runs}
    homes = [os.environ.get(name) for name in ("HOME", "CODEX_HOME")]
    found = []
    for each in runs:
        environment = each.environment() or {}
        if each.pid not in wrappers and [environment.get(name) for name in ("HOME", "CODEX_HOME")] == homes:
            found.append(each)
    return [each for each in found if each.folder() == os.path.realpath(folder)] or found


def _among(terminals: list[ParentProcess], payload: Payload) -> ParentProcess | None:
    """Codex names no terminal. A conversation's id begins with the time at which it was made, though."""
    if payload.source == "resume":
        terminals = [each for each in terminals if "resume" in each.arguments] or terminals
    elif terminals[1:] and re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", payload.session_id):
        made = int(payload.session_id.replace("-", "")[:12], 16) / 1000
        earlier = sorted(filter(lambda each: each.start_time() <= made, terminals), key=ParentProcess.start_time)
        terminals = earlier[-1:] if earlier and made - earlier[-1].start_time() < _SECONDS_TO_BEGIN else earlier
    return terminals[0] if len(terminals) == 1 else None
