"""ompbridge's entries in the hooks file of a harness that starts one process for each event."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import entry_text
from ompbridge.harnesses.entry_text import MARKER, VERSION, Entry, Recognised
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files, places
from ompbridge.local.descriptions import Description
from ompbridge.local.places import LABEL_VARIABLE

# Seconds. `ompbridge hook` answers a little earlier, since the harness would run the tool after a timeout.
TIMEOUT = 900


class Entries(NamedTuple):
    description: Description
    timeout: int = TIMEOUT  # in the harness's own unit
    session_end_timeout: int = TIMEOUT
    named: bool = False  # a handler has a `name`
    label: str = ""  # what tells these from the other entries of their scope
    unset: tuple[str, ...] = ()  # variables to remove before ompbridge starts
    env: dict[str, str] = {}  # variables for the shell that runs an entry
    tell: Callable[[str], str] | None = None  # gives `Entry.tell` for an event
    hides_variables: bool = False
    uncut: tuple[str, ...] = ()  # the events whose context the harness would shorten, unless told not to
    takes_comments: bool = False
    keeps_positions: bool = False  # the harness ties an approval to a group's position

    def handler(self, event: str, launcher: str | None, version: int = VERSION) -> Json:
        """Without a launcher, it is a project's."""
        tell = self.tell(event) if self.tell else ""
        claude_event = self.description.entries[event]
        entry = Entry(self.description.name, event, claude_event, launcher, self.unset, tell, self.hides_variables)
        handler: Json = {"name": f"ompbridge-{self.label or entry.scope}"} if self.named else {}
        handler["type"] = "command"
        handler["command"] = entry_text.text(entry, version)
        handler["timeout"] = self.session_end_timeout if event == "SessionEnd" else self.timeout
        if self.env and version > 1:
            handler["env"] = self.env | ({LABEL_VARIABLE: self.label} if self.label else {})
        if event in self.uncut and version > 1:
            handler["additionalContextLimit"] = 0
        return handler

    def presence(self, path: str, scope: Scope) -> Presence:
        present = our_groups(files.lenient_json(path))
        if not present:
            return Presence.ABSENT
        version, launcher = _first_of(present)
        if (launcher is None) != (scope is Scope.PROJECT):
            return Presence.ABSENT
        wanted = {event: {"hooks": [self.handler(event, launcher, version)]} for event in self.description.entries}
        if present != wanted:
            return Presence.MODIFIED
        return Presence.INTACT if version == VERSION else Presence.OUTDATED

    def installed_paths(self, path: str) -> InstalledPaths:
        present = our_groups(files.lenient_json(path))
        return InstalledPaths(_first_of(present).launcher if present else None)

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        if scope is Scope.PROJECT and path == self.description.hooks_file(Scope.USER, ""):
            raise Unwritable(f"is your own {self.description.title} file. Use --scope user here.")
        file = JsonFile.read(path, self.takes_comments)
        document = file.document()
        hooks = document.setdefault("hooks", {})
        events = self.description.entries
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in events):
            raise Unwritable('was left alone, since its "hooks" is not an object of lists. Correct it, then try again.')
        present = our_groups(document)
        for event in events:
            handler = self.handler(event, places.launcher() if scope is Scope.USER else None)
            if event in present:
                _replace_ours(present[event], handler)
            else:  # last, so that no other group changes its position
                hooks.setdefault(event, []).append({"hooks": [handler]})
        changed = file.holding(document)
        return None if changed == file else changed.data()

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        if MARKER in (files.read_text(path) or ""):
            JsonFile.read(path, self.takes_comments).document()  # refuses a file that cannot be edited
        return self.presence(path, scope) is not Presence.ABSENT

    def without_bridge(self, path: str) -> bytes | None:
        file = JsonFile.read(path, self.takes_comments)
        document = file.document()
        present = our_groups(document)
        for event, group in present.items():
            self._remove(group, document["hooks"][event])
            if not document["hooks"][event]:
                del document["hooks"][event]
        if present and not document["hooks"]:
            del document["hooks"]
        rest = file.holding(document)
        return None if rest.is_blank and not os.path.islink(path) else rest.data()

    def _remove(self, group: Json, groups: list[Any]) -> None:
        group["hooks"] = [handler for handler in group["hooks"] if not is_ours(handler)]
        # An empty group holds the place, so that the approvals of the groups after it stay valid.
        holds_place = self.keeps_positions and groups[-1] is not group
        if not group["hooks"] and not holds_place:
            groups[:] = [other for other in groups if other is not group]

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        return {}

    def is_own(self, event: str | None, value: object) -> bool:
        if event not in self.description.entries:
            return False
        return any(value == self.handler(event, None, version) for version in range(1, VERSION + 1))


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and entry_text.recognise(str(handler.get("command"))) is not None


def our_groups(document: Json) -> dict[str, Json]:
    """The group that holds our handler, under each event."""
    found = {}
    for event, groups in files.table_at(document, "hooks").items():
        for group in groups if isinstance(groups, list) else ():
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if isinstance(handlers, list) and any(map(is_ours, handlers)):
                found[event] = group
    return found


def _first_of(groups: dict[str, Json]) -> Recognised:
    group = next(iter(groups.values()))
    recognised = entry_text.recognise(next(filter(is_ours, group["hooks"]))["command"])
    assert recognised
    return recognised


def _replace_ours(group: Json, handler: Json) -> None:
    if len(group["hooks"]) == 1:
        group.clear()
        group["hooks"] = [handler]
    else:
        group["hooks"] = [handler if is_ours(other) else other for other in group["hooks"]]
