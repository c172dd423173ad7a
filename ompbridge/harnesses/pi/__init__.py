"""pi."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ompbridge.harnesses.base import ExtensionHarness, names_package
from ompbridge.local import files
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from ompbridge.harnesses.carrier import Carrier
    from ompbridge.harnesses.dialect import Dialect
    from ompbridge.local.checks import Check


class PiHarness(ExtensionHarness):
    def new_tool_map(self) -> Dialect:
        from ompbridge.harnesses.pi.tools import Pi

        return Pi()

    def mcp_servers(self, project: Project) -> list[str]:
        names: list[str] = []
        for folder in (self.description.user_dir(), f"{project.path}/.pi"):
            names += files.table_at(files.lenient_json(f"{folder}/mcp.json"), "mcpServers")
        return names

    def carrier(self) -> Carrier:
        from ompbridge.harnesses.pi.parts import PiCarrier

        return PiCarrier(self.description)

    def has_installed(self, plugin: str) -> bool:
        return names_package(files.lenient_json(f"{self.description.user_dir()}/settings.json").get("packages"), plugin)

    def other_bridges(self, project: Project) -> Iterable[Check]:
        from ompbridge.harnesses import other_bridges

        own = self.description.user_dir()
        folders = [f"{own}/extensions", f"{project.path}/.pi/extensions"]
        fix = "Delete the file, or run: pi remove <name>"
        return other_bridges.among(project, folders, [f"{own}/settings.json"], fix)


HARNESS = PiHarness
