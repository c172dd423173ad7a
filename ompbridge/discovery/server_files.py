"""The MCP servers that belong to no plugin: the user's in ~/.claude.json, and a project's in .mcp.json."""

import os
from collections.abc import Sequence
from functools import lru_cache

from ompbridge.contract import Json
from ompbridge.discovery import settings
from ompbridge.discovery.component_files import ServerDefinition, as_list, servers_listed
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer, Setting
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.watch import Signature, signature

PROJECT_FILE = ".mcp.json"
_KEY = "mcpServers"


class ClaudeJson:
    """Claude Code's own record, which can be large, and so is read once."""

    def __init__(self, project: Project) -> None:
        self.file = settings.claude_json_file()
        self._document = files.lenient_json(self.file, settings.CLAUDE_JSON_BYTES)
        self._folders = [] if project.personal else list(dict.fromkeys([project.path, project.root, project.main]))

    def _of_project(self) -> dict[str, Json]:
        return {folder: files.table_at(self._document, "projects", folder) for folder in self._folders}

    def listed(self, key: str) -> list[object]:
        """What the user has chosen for this project under that key."""
        names = []
        for choices in self._of_project().values():
            names += as_list(choices.get(key))
        return names

    def user_servers(self) -> list[ServerDefinition]:
        return list(servers_listed(self._document.get(_KEY), self.file, (_KEY,)))

    def local_servers(self) -> list[ServerDefinition]:
        """The user's for this project alone."""
        found: list[ServerDefinition] = []
        for folder, choices in self._of_project().items():
            found += servers_listed(choices.get(_KEY), self.file, ("projects", folder, _KEY))
        return found


def claude_json(project: Project) -> ClaudeJson:
    return _claude_json(project, settings.claude_json_file(), signature(settings.claude_json_file()))


@lru_cache(maxsize=2)
def _claude_json(project: Project, file: str, state: Signature) -> ClaudeJson:
    return ClaudeJson(project)


def of_project(reader: Reader, record: ClaudeJson, layers: Sequence[Layer]) -> list[ServerDefinition]:
    """Of two with one name, the user's own counts, and otherwise that of the nearer folder."""
    disabled = record.listed(Setting.DISABLED_PROJECT_SERVERS)
    for layer in layers:
        disabled += as_list(layer.values.get(Setting.DISABLED_PROJECT_SERVERS))
    by_name: dict[str, ServerDefinition] = {}
    for server in record.local_servers():
        by_name.setdefault(server.name, server)
    folder = reader.project.path
    while folder != os.path.dirname(folder):
        file = f"{folder}/{PROJECT_FILE}"
        for server in servers_listed(reader.json(file).get(_KEY), file, (_KEY,)):
            if server.name not in disabled:
                by_name.setdefault(server.name, server)
        folder = os.path.dirname(folder)
    return list(by_name.values())
