"""ompbridge's entries in a harness that has its hooks as a list in a TOML file."""

import os
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import entry_text, toml_file
from ompbridge.harnesses.entries import Entries, is_ours, recognised
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable, refuse_newer
from ompbridge.local import files, places

_KEY = "hooks"


class TomlEntries(NamedTuple):
    entries: Entries

    def _handlers(self, launcher: str | None) -> list[Json]:
        return [self.entries.handler(event, launcher) for event in self.entries.spec.own_events]

    def presence(self, path: str, scope: Scope) -> Presence:
        if entry_text.has_newer(files.read_text(path) or ""):
            return Presence.NEWER
        present = list(filter(is_ours, toml_file.lenient_items(path, _KEY)))
        launcher = self.installed_paths(path).launcher
        if not present or (launcher is None) != (scope is Scope.PROJECT):
            return Presence.ABSENT
        return Presence.INTACT if present == self._handlers(launcher) else Presence.MODIFIED

    def installed_paths(self, path: str) -> InstalledPaths:
        first = next(filter(None, map(recognised, toml_file.lenient_items(path, _KEY))), None)
        return InstalledPaths(first.launcher if first else None)

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        refuse_newer(self.presence(path, scope))
        spec = self.entries.spec
        if scope is Scope.PROJECT and path == spec.target(Scope.USER, ""):
            raise Unwritable(f"is your own {spec.title} file. Use --scope user here.")
        text = toml_file.read(path)
        wanted = self._handlers(places.launcher() if scope is Scope.USER else None)
        changed = toml_file.replaced(text, _KEY, is_ours, wanted)
        return None if changed == text else changed.encode()

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        refuse_newer(self.presence(path, scope))
        if entry_text.MARKER in (files.read_text(path) or ""):
            toml_file.items(toml_file.read(path), _KEY)  # refuses a file that cannot be edited
        return self.presence(path, scope) is not Presence.ABSENT

    def without_bridge(self, path: str) -> bytes | None:
        rest = toml_file.replaced(toml_file.read(path), _KEY, is_ours, [])
        return rest.encode() if rest.strip() or os.path.islink(path) else None

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        return {}

    def is_own(self, event: str | None, value: object) -> bool:
        return value in self._handlers(None)
