"""The bridge in Kiro: a file of hooks for the IDE and the CLI 3, and an agent that has them for the CLI 2.x."""

import json
import os

from ompbridge.contract import Json
from ompbridge.harnesses.entries import Entries
from ompbridge.harnesses.owned_files import OwnedFiles

_SECONDS = 900


class KiroBridge(OwnedFiles):
    def __init__(self, entries: Entries) -> None:
        self.entries = entries

    def _hook(self, event: str, launcher: str | None) -> Json:
        action = {"type": "command", **self.entries.handler(event, launcher)}
        return {"name": f"ompbridge-{event}", "trigger": event, "action": action, "timeout": _SECONDS}

    def _of_agent(self, event: str, launcher: str | None) -> Json:
        return {**self.entries.handler(event, launcher), "timeout_ms": _SECONDS * 1000}

    def texts(self, path: str, launcher: str | None) -> dict[str, str]:
        """The newer generation's events are those with a capital."""
        events = self.entries.spec.own_events
        hooks = {"version": "v1", "hooks": [self._hook(event, launcher) for event in events if event[0].isupper()]}
        agent = {
            "name": "ompbridge",
            "description": "The default agent, with your Claude Code hooks and rules.",
            "tools": ["*"],
            "includeMcpJson": True,
            "resources": ["file://AGENTS.md", "file://.kiro/steering/**/*.md"]
            + [f"skill://{top}.kiro/skills/*/SKILL.md" for top in ("", "~/")],
            "hooks": {event: [self._of_agent(event, launcher)] for event in events if event[0].islower()},
        }
        agent_file = os.path.join(os.path.dirname(os.path.dirname(path)), "agents", "ompbridge.json")
        return {path: json.dumps(hooks, indent=2) + "\n", agent_file: json.dumps(agent, indent=2) + "\n"}

    def command_in(self, text: str) -> str:
        try:
            return str(json.loads(text)["hooks"][0]["action"]["command"])
        except (ValueError, LookupError, TypeError):
            return ""

    def is_own(self, event: str | None, value: object) -> bool:
        events = self.entries.spec.own_events
        return any(value in (self._hook(each, None)["action"], self._of_agent(each, None)) for each in events)
