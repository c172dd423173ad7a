"""Copilot CLI."""

import os
import re
from itertools import islice

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeCall, ToolMap
from ompbridge.harnesses.interface import OwnHooks
from ompbridge.harnesses.oddities import Oddities
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

_MAX_ROWS_BACK = 2000
_TYPED_SKILL = re.compile(r'The user explicitly invoked the "/([\w:-]+)" skill\.')  # before its text, filled in


class CopilotTools(ToolMap):
    def __init__(self, spec: HarnessSpec) -> None:
        super().__init__(spec)
        self.translators |= dict.fromkeys(("Glob", "Grep"), self._searches)
        self.rewriters |= dict.fromkeys(("Glob", "Grep"), lambda native, calls, inputs: None)

    def _searches(self, native: NativeCall) -> list[ToolCall]:
        """One call can search several folders."""
        paths = native.input.get("paths")
        calls = []
        for path in paths if isinstance(paths, list) and paths else [paths or None]:
            calls += self.by_shape(native._replace(input=native.input | {"paths": path}))
        return calls


def _plain(raw: Json) -> Json | None:
    if raw.get("hook_event_name") == "Stop" and raw.get("agent_id"):  # SubagentStop follows
        return None
    skill = _TYPED_SKILL.match(str(raw.get("prompt")))
    if skill:
        return raw | {"typed_skill": skill[1]}
    given = raw.get("tool_input")
    is_patch = raw.get("tool_name") == "Edit" and (isinstance(given, str) or "input" in files.table_at(given))
    return raw | {"tool_name": "apply_patch"} if is_patch else raw


def _last_message(payload: Payload, memory: Memory) -> str:
    """Its Stop has none, but its transcript does."""
    if payload.last_assistant_message or not os.path.isfile(payload.transcript_path):
        return payload.last_assistant_message
    for line in islice(files.lines_backwards(payload.transcript_path), _MAX_ROWS_BACK):
        row = files.parse_row(line) if b'"assistant.message"' in line else None
        if row and row.get("type") == "assistant.message":
            return str(files.table_at(row, "data").get("content") or "")
    return ""


class CopilotHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        return CopilotTools(self.spec)

    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, last_message=_last_message)

    def own_plugins(self) -> list[str]:
        """One from a marketplace in a local folder stays there."""
        settings = files.lenient_json(f"{self.spec.user_dir()}/settings.json")
        found = super().own_plugins()
        for plugin in (name for name, is_on in files.table_at(settings, "enabledPlugins").items() if is_on):
            name, _, marketplace = plugin.partition("@")
            top = files.table_at(settings, "extraKnownMarketplaces", marketplace, "source").get("path")
            listed = files.lenient_json(f"{top}/.claude-plugin/marketplace.json").get("plugins") if top else None
            entries = map(files.table_at, listed if isinstance(listed, list) else ())
            found += [f"{top}/{entry.get('source')}" for entry in entries if entry.get("name") == name]
        return found

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        from ompbridge.harnesses.copilot import claude_hooks

        return OwnHooks(project=claude_hooks.run_by_copilot(self.spec, project, watch))


HARNESS = CopilotHarness
