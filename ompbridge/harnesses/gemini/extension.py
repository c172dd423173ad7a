"""The user's entries stand in an extension, since Gemini drops all hooks of settings.json in an untrusted folder."""

import json
import os
import re
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.entries import Entries
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable
from ompbridge.local import files, places
from ompbridge.local.errors import UserError

NAME = "ompbridge"
_MANIFEST = {"name": NAME, "version": "1.0.0", "description": "Runs your Claude Code hooks and permission rules"}


class Paths(NamedTuple):
    manifest: str
    settings: str

    @classmethod
    def beside(cls, hooks_file: str) -> "Paths":
        extension = os.path.dirname(os.path.dirname(hooks_file))
        return cls(f"{extension}/gemini-extension.json", os.path.normpath(f"{extension}/../../settings.json"))


class GeminiBridge(NamedTuple):
    """settings.json has a project's entries. It has the user's too where Gemini's settings forbid the extension."""

    in_settings: Entries

    def _entries(self, scope: Scope) -> Entries:
        if scope is Scope.PROJECT:
            return self.in_settings
        return self.in_settings._replace(label="extension", file=self.in_settings.file._replace(takes_comments=False))

    def presence(self, path: str, scope: Scope) -> Presence:
        found = self._entries(scope).presence(path, scope)
        if scope is Scope.PROJECT:
            return found
        paths = Paths.beside(path)
        earlier = self.in_settings.presence(paths.settings, scope)
        if found is Presence.ABSENT and earlier is not Presence.ABSENT:
            return Presence.OUTDATED if earlier is Presence.INTACT else earlier
        if found is Presence.ABSENT:
            return Presence.FOREIGN if _is_anothers(paths.manifest) else found
        return found if files.lenient_json(paths.manifest) == _MANIFEST else Presence.MODIFIED

    def installed_paths(self, path: str) -> InstalledPaths:
        return self.in_settings.installed_paths(path if os.path.lexists(path) else Paths.beside(path).settings)

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        entries = self._entries(scope)
        is_new = scope is Scope.USER and entries.presence(path, scope) is Presence.ABSENT
        if is_new and _is_anothers(Paths.beside(path).manifest):
            raise Unwritable("lies in an extension that ompbridge did not write. Rename that folder, then try again.")
        return entries.with_bridge(path, scope)

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        return self._entries(scope).holds_bridge(path, scope)

    def without_bridge(self, path: str) -> bytes | None:
        return self.in_settings.without_bridge(path)

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        if scope is Scope.PROJECT:
            return {}
        paths = Paths.beside(path)
        changes: dict[str, bytes | None] = {}
        has_manifest = files.lenient_json(paths.manifest) == _MANIFEST
        if installing != has_manifest:
            changes[paths.manifest] = json.dumps(_MANIFEST, indent=2).encode() + b"\n" if installing else None
        try:
            if installing and forbidding_setting(paths.settings):
                content = self.in_settings.with_bridge(paths.settings, scope)
                changes |= {paths.settings: content} if content else {}
            elif self.in_settings.holds_bridge(paths.settings, scope):
                changes[paths.settings] = self.in_settings.without_bridge(paths.settings)
        except Unwritable as error:
            raise UserError(f"{places.shorten(paths.settings)} {error}") from None
        return changes

    def is_own(self, event: str | None, value: object) -> bool:
        return self.in_settings.is_own(event, value)


def _is_anothers(manifest: str) -> bool:
    return os.path.lexists(manifest) and files.lenient_json(manifest) != _MANIFEST


def forbidding_setting(settings_file: str) -> str:
    """The key in that file by which Gemini loads no such extension, or nothing."""
    settings = files.lenient_json(settings_file)
    if files.table_at(settings, "admin", "extensions").get("enabled") is False:
        return "admin.extensions.enabled"
    return "security.allowedExtensions" if files.table_at(settings, "security").get("allowedExtensions") else ""


def is_disabled(enablement_file: str, folder: str) -> bool:
    """By `gemini extensions disable`. The last rule that matches the folder decides."""
    rules = files.table_at(files.lenient_json(enablement_file), NAME).get("overrides")
    disabled = False
    for rule in map(str, rules if isinstance(rules, list) else ()):
        pattern = re.escape(rule.removeprefix("!")).replace(r"\*", ".*")
        if re.fullmatch(pattern, f"{folder.rstrip('/')}/"):
            disabled = rule.startswith("!")
    return disabled
