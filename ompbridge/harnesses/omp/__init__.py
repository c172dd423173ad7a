"""omp (Oh My Pi)."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import ExtensionHarness
from ompbridge.harnesses.interface import CommandLine, PluginFolder, PluginSupport
from ompbridge.local import files, places
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.harnesses.live import LiveDriver
    from ompbridge.local.checks import Check

# Subcommands that start a conversation, and take the usual options after their name.
_LAUNCHERS = ("launch", "acp")


# omp's word for a marketplace's source: Claude Code's, and the key under which that has the address.
_SOURCE_KINDS = {
    "github": ("github", "repo"),
    "git": ("git", "url"),
    "url": ("url", "url"),
    "local": ("directory", "path"),
}


class OmpHarness(ExtensionHarness):
    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.omp.tools import Omp

        return Omp()

    def hidden_by(self, path: str, top: str) -> str | None:
        """omp skips a file that a .gitignore pattern names, but not one that only lies in an ignored folder."""
        from ompbridge.local.formats.gitignore import ignoring_file

        return ignoring_file(path, top)

    def user_component_dirs(self) -> list[str]:
        return [self.spec.user_dir()]

    def project_component_dirs(self, project: Project) -> list[str]:
        return [f"{project.path}/.omp"]

    def plugin_folders(self, project: Project) -> list[PluginFolder]:
        folders = [PluginFolder(os.path.join(self._data_dir(), "plugins"), Scope.USER)]
        home = os.path.realpath(places.home())
        folder = project.path
        while not places.within(home, folder):
            if os.path.isdir(f"{folder}/.omp"):
                return [*folders, PluginFolder(f"{folder}/.omp/plugins", Scope.PROJECT)]
            folder = os.path.dirname(folder)
        return folders

    def _data_dir(self) -> str:
        """omp uses the XDG folder only once it exists."""
        shared = os.path.join(os.environ.get("XDG_DATA_HOME") or "/nonexistent", "omp")
        profile = self.spec.profile()
        if profile:
            shared = os.path.join(shared, "profiles", profile)
        return shared if os.path.isdir(shared) else self.spec.root()

    def plugin_support(self, folder: PluginFolder, root: str, read_json: Callable[[str], Json]) -> PluginSupport:
        package = read_json(f"{root}/package.json")
        lock = read_json(f"{folder.path}/omp-plugins.lock.json")
        state = files.table_at(lock, "plugins", str(package.get("name")))
        manifest = files.table_at(package.get("omp") or package.get("pi"))
        return PluginSupport(enabled=state.get("enabled") is not False, native=bool(manifest.get("extensions")))

    def marketplace_source(self, name: str) -> Json:
        listed = files.lenient_json(f"{self._data_dir()}/marketplaces.json").get("marketplaces")
        for known in map(files.table_at, listed if isinstance(listed, list) else ()):
            if known.get("name") == name and known.get("sourceType") in _SOURCE_KINDS:
                kind, key = _SOURCE_KINDS[known["sourceType"]]
                return {"source": kind, key: known.get("sourceUri")}
        return {}

    def _config_file(self) -> str:
        return f"{self.spec.user_dir()}/config.yml"

    def _listed(self, key: str) -> list[object]:
        """A list in the user's config."""
        from ompbridge.local.formats.yamltext import load_yaml

        text = files.read_text(self._config_file()) or ""
        try:
            listed = files.table_at(load_yaml(text)).get(key) if key in text else None
        except ValueError:
            return []
        return listed if isinstance(listed, list) else []

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        from ompbridge.local.checks import Check

        for key, value in (("disabledExtensions", "extension-module:ompbridge"), ("disabledProviders", "native")):
            if any(str(each).startswith(value) for each in self._listed(key)):
                message = f"{key} in {places.shorten(self._config_file())} keeps omp from loading the bridge."
                yield Check.error("bridge-off", message, f"Remove {value} from it.")

    def other_bridges(self, project: Project) -> Iterable[Check]:
        from ompbridge.harnesses import other_bridges

        folders = [f"{self.spec.user_dir()}/extensions", f"{project.path}/.omp/extensions"]
        plugins = f"{self.spec.root()}/plugins"
        listings = [f"{plugins}/omp-plugins.lock.json", f"{plugins}/package.json"]
        return other_bridges.among(project, folders, listings, "Delete the file, or run: omp plugin uninstall <name>")

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.omp.components import OmpComponentWriter

        return OmpComponentWriter(self.spec)

    def live_driver(self) -> type[LiveDriver]:
        from ompbridge.harnesses.omp.live import OmpDriver

        return OmpDriver

    def start_folders(self, here: Project, arguments: list[str]) -> list[str]:
        named = super().start_folders(here, arguments)
        if named or not here.personal or "--allow-home" in arguments:
            return named
        # Started in the home folder, omp moves to the first of these.
        return [path for path in (f"{here.path}/tmp", "/tmp") if os.path.isdir(path)][:1]

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        if arguments and arguments[0] in _LAUNCHERS:
            return CommandLine([arguments[0], "-e", self.bridge().private_copy(), *arguments[1:]])
        return super().forced_start(project, arguments)


HARNESS = OmpHarness
