"""An agent that gets skills, servers and instructions, and no guard."""

import os

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import written
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import BridgeFile, CommandLine, InstalledPaths, Presence
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project


class ConnectionMark:
    """In place of a bridge, a file of ompbridge's own says that the user has named the agent."""

    def presence(self, path: str, scope: Scope) -> Presence:
        return Presence.INTACT if os.path.exists(path) else Presence.ABSENT

    def installed_paths(self, path: str) -> InstalledPaths:
        return InstalledPaths()

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        return None if os.path.exists(path) else b'{"version": 1}\n'

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        return os.path.exists(path)

    def without_bridge(self, path: str) -> None:
        return None

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        return {}

    def is_own(self, event: str | None, value: object) -> bool:
        return False


class ComponentsOnlyHarness(Harness):
    def bridge(self) -> BridgeFile:
        return ConnectionMark()

    def target(self, scope: Scope, project: str) -> str:
        return written.connection_file(self.name, "" if scope is Scope.USER else Project.at(project).root)

    def lacks_scope(self, scope: Scope, project: Project) -> str:
        return ""

    def caveat(self) -> str:
        return f"{self.title} gets components only. No hook or permission rule holds there."

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        raise UserError(f"{self.caveat()} Check this folder with ompbridge audit, then start it yourself.")
