"""OpenCode."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ompbridge.harnesses.base import ExtensionHarness, names_package
from ompbridge.harnesses.interface import CommandLine
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.harnesses.live import LiveDriver, TrialFacts


class OpenCodeHarness(ExtensionHarness):
    loader_template = "loader-plugin.ts"

    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.opencode.tools import OpenCode

        return OpenCode(self.spec)

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.opencode.components import OpenCodeComponentWriter

        return OpenCodeComponentWriter(self.spec)

    def has_installed(self, plugin: str) -> bool:
        folder = self.spec.user_dir()
        configs = [files.lenient_json(f"{folder}/{self.name}.{suffix}") for suffix in ("json", "jsonc")]
        is_listed = any(names_package(config.get("plugin") or config.get("plugins"), plugin) for config in configs)
        modules = [*files.names_in(f"{folder}/plugins"), *files.names_in(f"{folder}/plugin")]
        return is_listed or plugin in (os.path.splitext(name)[0] for name in modules)

    def live_driver(self) -> Callable[[TrialFacts], LiveDriver]:
        from ompbridge.harnesses.opencode.live import OpenCodeDriver

        return OpenCodeDriver

    def start_folders(self, here: Project, arguments: list[str]) -> list[str]:
        folders = super().start_folders(here, arguments)
        if arguments and os.path.isdir(arguments[0]):
            folders.append(arguments[0])
        return folders

    def is_first(self, project: Project) -> bool:
        """Whether it has the plugins of OpenCode 1."""
        from ompbridge.local import versions

        program = self.program(project)
        return not program or versions.major_of(versions.version_of(program)) < 2

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        is_first = self.is_first(project)
        inline = f"{self.name.upper()}_CONFIG_CONTENT"
        # OpenCode 2 takes a plugin only as a folder, and its shared service would not see this config.
        plugin = (
            self.bridge().private_copy()
            if is_first
            else os.path.dirname(self.bridge().private_copy("opencode/index.ts"))
        )
        if not is_first:
            arguments = _standalone(arguments)
        try:
            config = files.parse_jsonc(os.environ.get(inline) or "{}")
            config["plugin"] = [*config.get("plugin", ()), plugin]
        except (ValueError, TypeError, AttributeError):
            raise UserError(f"{inline} does not hold a JSON object. Correct it, or unset it.") from None
        return CommandLine(arguments, {inline: json.dumps(config)})


def _standalone(arguments: list[str]) -> list[str]:
    if {"--standalone", "--server"} & {argument.partition("=")[0] for argument in arguments}:
        return arguments
    first = arguments[0] if arguments else "-"
    if first in ("run", "mini"):
        return [first, "--standalone", *arguments[1:]]
    is_subcommand = not first.startswith("-") and not os.path.isdir(first)
    return arguments if is_subcommand else ["--standalone", *arguments]


HARNESS = OpenCodeHarness
