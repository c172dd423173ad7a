"""What `doctor --live` needs from a harness in order to drive it against a scripted model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from ompbridge.contract import Json
from ompbridge.harnesses import forms
from ompbridge.harnesses.interface import CommandLine
from ompbridge.local.harness_specs import HarnessSpec, LiveSpec

MODEL = "claude-sonnet-4-5"
KEY = "scripted-model-needs-no-key"
MCP_SERVER = "trial"
MCP_TOOL = "touch"

# A call as the model makes it: the tool's name and input.
ScriptedCall = tuple[str, Any]


class TrialFacts(NamedTuple):
    url: str  # the model's
    folder: str
    major: int  # of the harness's version
    mcp_server: list[str]  # the command line of a server that is to be named MCP_SERVER, and has the tool MCP_TOOL


class LiveDriver(ABC):
    """For one trial. Paths are absolute."""

    tries_mcp: ClassVar[bool] = False

    def __init__(self, trial: TrialFacts) -> None:
        self.trial = trial

    @abstractmethod
    def files(self) -> dict[str, str]:
        """What a new home folder needs besides the bridge, by relative path."""

    @abstractmethod
    def start(self, prompt: str) -> CommandLine:
        """One turn without a UI, in which the harness itself asks nothing."""

    @abstractmethod
    def bash(self, command: str) -> ScriptedCall: ...

    @abstractmethod
    def write(self, path: str, content: str) -> ScriptedCall: ...

    def read(self, path: str) -> ScriptedCall | None:
        """Where an edit needs that first."""
        return None

    @abstractmethod
    def edit(self, path: str, old: str, new: str, conversation: str) -> ScriptedCall | None:
        """Replaces the first line of a file. None where the read did not work."""

    def mcp(self, arguments: Json, offered: Sequence[str]) -> ScriptedCall | None:
        """A call of the MCP server's tool, given the names of the tools that the model is offered."""
        return None


class TableDriver(LiveDriver):
    """By the `[live]` section of the harness's table, and by its tools."""

    def __init__(self, spec: HarnessSpec, live: LiveSpec, trial: TrialFacts) -> None:
        super().__init__(trial)
        self.spec = spec
        self.live = live
        self.values = {"url": trial.url, "folder": trial.folder, "model": MODEL, "key": KEY}

    def files(self) -> dict[str, str]:
        return {path: json.dumps(forms.filled(form, self.values)) for path, form in self.live.files.items()}

    def start(self, prompt: str) -> CommandLine:
        values = self.values | {"prompt": prompt}
        return CommandLine(forms.filled(self.live.arguments, values), forms.filled(self.live.env, values))

    def bash(self, command: str) -> ScriptedCall:
        return self._call("Bash", {"command": command})

    def write(self, path: str, content: str) -> ScriptedCall:
        return self._call("Write", {"file_path": path, "content": content})

    def read(self, path: str) -> ScriptedCall | None:
        return self._call("Read", {"file_path": path}) if self.live.reads_first else None

    def edit(self, path: str, old: str, new: str, conversation: str) -> ScriptedCall:
        return self._call("Edit", {"file_path": path, "old_string": old, "new_string": new})

    def _call(self, claude: str, given: Json) -> ScriptedCall:
        form = self.live.calls.get(claude.lower())
        if form:
            return form["tool"], forms.filled(form["input"], given)
        name, fields = next((name, row.fields) for name, row in self.spec.tools.items() if row.claude == claude)
        return name, {own: given[field] for own, field in (fields or {}).items() if field in given}
