"""Drives OpenCode for `doctor --live`."""

import json

from ompbridge.harnesses.interface import CommandLine
from ompbridge.harnesses.live import KEY, MODEL, LiveDriver, ScriptedCall


def environment(url: str) -> dict[str, str]:
    """With the model at that address, and nothing fetched."""
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
    config = {"model": f"anthropic/{MODEL}", "enabled_providers": ["anthropic"], "provider": provider}
    off = {
        f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    }
    content = json.dumps({**config, "share": "disabled", "snapshot": False})
    return {**off, "npm_config_offline": "true", "OPENCODE_CONFIG_CONTENT": content}


class OpenCodeDriver(LiveDriver):
    @property
    def is_first(self) -> bool:
        return self.trial.major < 2

    def files(self) -> dict[str, str]:
        return {}

    def start(self, prompt: str) -> CommandLine:
        alone = [] if self.is_first else ["--standalone"]  # otherwise it leaves a service running
        return CommandLine(["run", *alone, "--title", "trial", prompt], environment(self.trial.url))

    def bash(self, command: str) -> ScriptedCall:
        return "bash" if self.is_first else "shell", {"command": command}

    def write(self, path: str, content: str) -> ScriptedCall:
        return "write", {**self._file(path), "content": content}

    def read(self, path: str) -> ScriptedCall:
        return "read", self._file(path)

    def edit(self, path: str, old: str, new: str, conversation: str) -> ScriptedCall:
        return "edit", {**self._file(path), "oldString": old, "newString": new}

    def _file(self, path: str) -> dict[str, str]:
        return {"filePath" if self.is_first else "path": path}
