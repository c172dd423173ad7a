"""A bridge that is several whole files, which hold nothing of the user's."""

import os
from abc import abstractmethod

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import entry_text
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable, refuse_newer
from ompbridge.harnesses.whole_file import NOT_OURS, WholeFile
from ompbridge.local import files, places


class OwnedFiles(WholeFile):
    """`path` is the main one. Each has `entry_text.MARKER` in it."""

    @abstractmethod
    def texts(self, path: str, launcher: str | None) -> dict[str, str]:
        """By path. Without a launcher, they are a project's."""

    @abstractmethod
    def command_in(self, text: str) -> str:
        """Of an entry in the main file."""

    @abstractmethod
    def is_own(self, event: str | None, value: object) -> bool: ...

    def presence(self, path: str, scope: Scope) -> Presence:
        if not os.path.lexists(path):
            return Presence.ABSENT
        text = _text(path)
        if entry_text.MARKER not in text:
            return Presence.FOREIGN
        if entry_text.has_newer(text):
            return Presence.NEWER
        launcher = self.installed_paths(path).launcher
        if entry_text.recognise(self.command_in(text)) and (launcher is None) != (scope is Scope.PROJECT):
            return Presence.ABSENT
        is_intact = all(_text(each) == wanted for each, wanted in self.texts(path, launcher).items())
        return Presence.INTACT if is_intact else Presence.MODIFIED

    def installed_paths(self, path: str) -> InstalledPaths:
        found = entry_text.recognise(self.command_in(_text(path)))
        return InstalledPaths(found.launcher if found else None)

    def _changed(self, path: str, scope: Scope) -> dict[str, bytes | None]:
        refuse_newer(self.presence(path, scope))
        if scope is Scope.PROJECT and self.installed_paths(path).launcher:
            raise Unwritable("is your own file. Use --scope user here.")
        wanted = self.texts(path, places.launcher() if scope is Scope.USER else None)
        for each in wanted:
            if os.path.lexists(each) and entry_text.MARKER not in _text(each):
                raise Unwritable(NOT_OURS if each == path else f"needs {places.shorten(each)}, which {NOT_OURS}")
        return {each: text.encode() for each, text in wanted.items() if _text(each) != text}

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        return self._changed(path, scope).get(path)

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        if installing:
            return {each: data for each, data in self._changed(path, scope).items() if each != path}
        if os.path.lexists(path) and not self.holds_bridge(path, scope):
            return {}
        others = [each for each in self.texts(path, places.launcher() if scope is Scope.USER else None) if each != path]
        return dict.fromkeys(each for each in reversed(others) if entry_text.MARKER in _text(each))


def _text(path: str) -> str:
    return files.read_text(path) or ""
