"""One harness at one scope: what is there, and how to put the bridge in or take it out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import HarnessLevel
from ompbridge.local.project import Project
from ompbridge.sync import file_changes
from ompbridge.sync.file_changes import FileChange

SCOPES = (Scope.USER, Scope.PROJECT)


@dataclass(frozen=True)
class BridgeTarget:
    harness: Harness
    scope: Scope
    project: Project
    is_wanted: bool = True  # otherwise its changes take the bridge out

    @property
    def path(self) -> str:
        return self.harness.target(self.scope, self.project.path)

    @property
    def is_bridge(self) -> bool:
        """Otherwise the harness gets components only."""
        return self.harness.spec.level is not HarnessLevel.COMPONENTS

    @property
    def shown(self) -> str:
        return self._shortened(self.path) if self.is_bridge else str(HarnessLevel.COMPONENTS)

    @property
    def shown_as_installed(self) -> str:
        """The file that has the bridge now, which an earlier release may have put elsewhere."""
        if os.path.lexists(self.path) or not self.harness.spec.user.hooks_file:
            return self.shown
        return self._shortened(self.harness.spec.own_hooks_file(self.scope, self.project.path))

    def _shortened(self, path: str) -> str:
        return places.shorten(path, self.project.path if self.scope is Scope.PROJECT else "")

    @property
    def install_command(self) -> str:
        scope = "" if self.scope is Scope.USER else f" --scope {self.scope}"
        return f"ompbridge install{scope}{registry.option_for(self.harness)}"

    @property
    def has_a_file(self) -> bool:
        return self.scope is Scope.USER or bool(self.harness.spec.project.file) or not self.is_bridge

    def presence(self) -> Presence:
        if not self.has_a_file:
            return Presence.ABSENT
        return self.harness.bridge().presence(self.path, self.scope)

    def installed_paths(self) -> InstalledPaths:
        return self.harness.bridge().installed_paths(self.path)

    def hidden_by(self) -> str | None:
        """The .gitignore that keeps the harness from loading the bridge, as it is shown."""
        repository = self.project if self.scope is Scope.PROJECT else Project.at(os.path.dirname(self.path))
        hiding = self.harness.hidden_by(self.path, repository.root)
        return hiding and places.shorten(hiding, self.project.path)

    def unwanted(self) -> "BridgeTarget":
        return replace(self, is_wanted=False)

    def changes(self) -> list[FileChange]:
        """Refuses where they cannot be made safely."""
        bridge = self.harness.bridge()
        contents: dict[str, bytes | None] = {}
        lacking = self.harness.lacks_scope(self.scope, self.project) if self.is_wanted else ""
        if lacking:
            raise UserError(f"{lacking}. Use --scope user, which serves every project.")
        if not self.has_a_file:
            return []
        with self._naming_the_file():
            if self.is_wanted:
                self._refuse_a_way_out()
                content = bridge.with_bridge(self.path, self.scope)
                if content is not None:
                    contents[self.path] = content
            contents |= bridge.other_files(self.path, self.scope, installing=self.is_wanted)
            if not self.is_wanted and bridge.holds_bridge(self.path, self.scope):
                self._refuse_a_way_out()
                contents[self.path] = bridge.without_bridge(self.path)
        if self.harness.spec.hooks_file:
            return [file_changes.edit(path, content) for path, content in contents.items()]
        return [FileChange(path, content, file_changes.SHARED) for path, content in contents.items()]

    def apply(self) -> None:
        folder = os.path.dirname(self.path)
        with file_changes.writing(self.path):
            os.makedirs(folder, exist_ok=True)
        with files.locked(folder):
            changes = self.changes()
            file_changes.apply(changes)
        if not self.is_wanted:
            kept = (self.project.path, places.home(), os.path.dirname(self.harness.spec.root()), places.plugins_dir())
            for each in {folder, *(os.path.dirname(change.path) for change in changes)}:
                file_changes.prune(each, kept)

    def _refuse_a_way_out(self) -> None:
        real = os.path.realpath(self.path)
        if self.scope is Scope.PROJECT and self.is_bridge and not places.within(real, self.project.root):
            fix = "Remove the link, or use --scope user."
            raise UserError(f"{self.shown} leads outside the project, to {places.shorten(real)}. {fix}")

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Unwritable as error:
            raise UserError(f"{self.shown} {error}") from None


def of_harness(harness: Harness, project: Project) -> list[BridgeTarget]:
    """Those that hold the bridge."""
    targets = [BridgeTarget(harness, scope, project) for scope in SCOPES]
    return [target for target in targets if target.presence() not in (Presence.ABSENT, Presence.FOREIGN)]


def installed(project: Project) -> list[BridgeTarget]:
    found = []
    for harness in registry.every():
        found += of_harness(harness, project)
    return found
