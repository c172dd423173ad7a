"""Drives omp for `doctor --live`."""

import json
import os
import re
import shlex
from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.harnesses.interface import CommandLine
from ompbridge.harnesses.live import KEY, MCP_SERVER, MCP_TOOL, MODEL, LiveDriver, ScriptedCall


def models_file(url: str) -> Json:
    """The content of omp's models.yml."""
    model = {"id": MODEL, "name": MODEL, "contextWindow": 200_000, "maxTokens": 8000}
    provider = {"baseUrl": url, "api": "anthropic-messages", "auth": "apiKey", "apiKey": KEY, "models": [model]}
    return {"providers": {"scripted": provider}}


class OmpDriver(LiveDriver):
    tries_mcp = True

    def files(self) -> dict[str, str]:
        program, *arguments = self.trial.mcp_server
        config: Json = {"startup": {"checkUpdate": False, "setupWizard": False}, "retry": {"enabled": False}}
        return {
            ".omp/agent/models.yml": json.dumps(models_file(self.trial.url)),
            ".omp/agent/config.yml": json.dumps(config),
            ".omp/agent/mcp.json": json.dumps({"mcpServers": {MCP_SERVER: {"command": program, "args": arguments}}}),
        }

    def start(self, prompt: str) -> CommandLine:
        argv = ["-p", "--model", f"scripted/{MODEL}", "--no-title", "--no-lsp", prompt]
        return CommandLine(argv, {"PI_EDIT_VARIANT": "hashline"})

    def bash(self, command: str) -> ScriptedCall:
        return "bash", {"command": command}

    def write(self, path: str, content: str) -> ScriptedCall:
        return "write", {"path": path, "content": content}

    def read(self, path: str) -> ScriptedCall:
        return "read", {"path": path}

    def edit(self, path: str, old: str, new: str, conversation: str) -> ScriptedCall | None:
        header = re.search(rf"\[[^\[\]]*{re.escape(os.path.basename(path))}#\w+\]", conversation)
        if header is None:
            return None
        return "edit", {"input": f"{header[0]}\nPUT 1.=1:\n+{new}\n"}

    def mcp(self, arguments: Json, offered: Sequence[str]) -> ScriptedCall:
        name = f"mcp__{MCP_SERVER}_{MCP_TOOL}"
        if name in offered:
            return name, arguments
        if self.trial.major >= 19:  # there, a rare tool is a command of the shell
            return self.bash(shlex.join([name, json.dumps(arguments)]))
        return self.write(f"xd://{name}", json.dumps(arguments))
