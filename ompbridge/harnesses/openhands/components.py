"""A subagent of OpenHands runs only the hooks that its own file names, so each gets the bridge's entries."""

import shlex

from ompbridge.contract import Json
from ompbridge.contract.components import Agent
from ompbridge.harnesses.entries import Entries
from ompbridge.harnesses.folder_writer import FolderWriter
from ompbridge.local import places

_IS_A_VIEW = "grep -Eq " + shlex.quote(r'"tool_input": ?\{[^{]*"command": ?"view"')
_ONLY_VIEWS = f"{_IS_A_VIEW} || {{ echo 'This agent only reads.' >&2; exit 2; }}"


class OpenHandsWriter(FolderWriter):
    def __init__(self, entries: Entries) -> None:
        super().__init__(entries.spec)
        self.entries = entries

    def agent_keys(self, agent: Agent, prompt: str) -> Json:
        """Its one file tool reads and writes, so an agent that may only read has a hook that lets only reads pass."""
        hooks = {event: [self.entries.item(event, places.launcher())] for event in ("PreToolUse", "PostToolUse")}
        if not any(map(agent.limit.permits, ("Edit", "Write"))):
            hooks["PreToolUse"].append({"matcher": "file_editor", "hooks": [{"command": _ONLY_VIEWS}]})
        return super().agent_keys(agent, prompt) | {"hooks": hooks}
