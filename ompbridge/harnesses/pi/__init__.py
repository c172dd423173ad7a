"""pi."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ompbridge.harnesses.base import ExtensionHarness, names_package
from ompbridge.local import files
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.local.checks import Check


class PiHarness(ExtensionHarness):
    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.pi.tools import Pi

        return Pi()

    def mcp_servers(self, project: Project) -> list[str]:
        names: list[str] = []
        for folder in (self.spec.user_dir(), f"{project.path}/.pi"):
            names += files.table_at(files.lenient_json(f"{folder}/mcp.json"), "mcpServers")
        return names

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.pi.components import PiComponentWriter

        return PiComponentWriter(self.spec)

    def has_installed(self, plugin: str) -> bool:
        return names_package(files.lenient_json(f"{self.spec.user_dir()}/settings.json").get("packages"), plugin)

    def other_bridges(self, project: Project) -> Iterable[Check]:
        from ompbridge.harnesses import other_bridges

        own = self.spec.user_dir()
        folders = [f"{own}/extensions", f"{project.path}/.pi/extensions"]
        fix = "Delete the file, or run: pi remove <name>"
        return other_bridges.among(project, folders, [f"{own}/settings.json"], fix)


HARNESS = PiHarness
