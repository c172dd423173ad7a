"""Gemini CLI."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import HookPlace, ProcessHarness
from ompbridge.harnesses.interface import BridgeFile, CommandLine
from ompbridge.local import files
from ompbridge.local.harness_specs import InstructionsSpec
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.harnesses.oddities import Oddities
    from ompbridge.local.checks import Check


class GeminiHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.gemini.tools import GeminiTools

        return GeminiTools()

    def oddities(self) -> Oddities:
        from ompbridge.harnesses.gemini.events import ODDITIES

        return ODDITIES

    def bridge(self) -> BridgeFile:
        from ompbridge.harnesses.gemini.extension import GeminiBridge

        return GeminiBridge(self.entries())

    def runs_own_hook(self, project: Project, watch: Watch, place: HookPlace) -> bool:
        from ompbridge.harnesses.gemini import folder_trust

        watch.note(folder_trust.rules_file(self.spec))
        return folder_trust.is_trusted(self.spec, project.path)

    def instruction_files(self, project: Project) -> InstructionsSpec:
        """It reads a project's only in a folder that it trusts."""
        from ompbridge.harnesses.gemini import folder_trust

        usual = self.spec.instructions
        is_trusted = folder_trust.is_trusted(self.spec, project.path)
        names = usual.names
        for folder in (self.spec.user_dir(), *([f"{project.path}/.gemini"] if is_trusted else ())):
            named = files.table_at(files.lenient_json(f"{folder}/settings.json"), "context").get("fileName")
            names = list(map(str, named if isinstance(named, list) else [named])) if named else names
        names = list(dict.fromkeys([*names, *usual.names]))
        return usual._replace(names=names if is_trusted else (), user=[f"{{user}}/{name}" for name in names])

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        from ompbridge.harnesses.gemini import obstacles

        return obstacles.of_scope(self.spec, project, scope)

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.gemini.components import GeminiComponentWriter

        return GeminiComponentWriter(self.spec)

    def has_installed(self, plugin: str) -> bool:
        return os.path.isdir(f"{self.spec.user_dir()}/extensions/{plugin}")

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        """With -e, Gemini loads only the extensions that are named."""
        names_extensions = any(word.partition("=")[0] in ("-e", "--extensions") for word in arguments)
        return super().forced_start(project, ["--extensions=ompbridge"] * names_extensions + arguments)


HARNESS = GeminiHarness
