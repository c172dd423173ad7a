"""ompbridge's entries in the hooks file of a harness that starts one process for each event."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import entry_text, forms
from ompbridge.harnesses.entry_text import MARKER, VERSION, Entry, Recognised
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable, refuse_newer
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files, places
from ompbridge.local.harness_specs import HarnessSpec, HooksFile

_NOT_IN_VERSION_1 = ("env", "additionalContextLimit")


class Entries(NamedTuple):
    """An item is what the list of one event holds: a group of handlers or, in the flat layout, a handler."""

    spec: HarnessSpec
    file: HooksFile
    tell: Callable[[str], str] | None = None  # gives `Entry.tell` for an event
    label: str = ""  # what tells these from the other entries of their scope
    acknowledges: bool = False  # as `Entry` has it

    def handler(self, event: str, launcher: str | None, version: int = VERSION) -> Json:
        """Without a launcher, it is a project's."""
        spec = self.spec.own_events[event]
        entry = Entry(
            harness=self.spec.name,
            event=event,
            claude_event=spec.claude,
            launcher=launcher,
            unset=tuple(self.file.unset),
            tell=self.tell(event) if self.tell else entry_text.TO_HARNESS * self.file.hides_notices,
            opens=spec.opens and spec.claude != "SessionStart",
            failure_code=int(not spec.exit_1_denies),
            acknowledges=self.acknowledges,
            hides_variables=self.file.hides_variables,
        )
        values = {"command": entry_text.text(entry, version), "label": self.label or entry.scope, "event": event}
        handler: Json = forms.filled(self.file.entry | spec.entry, values)
        if self.label:
            handler["env"] = handler.get("env", {}) | {places.LABEL_VARIABLE: self.label}
        return {key: value for key, value in handler.items() if version > 1 or key not in _NOT_IN_VERSION_1}

    def item(self, event: str, launcher: str | None, version: int = VERSION) -> Json:
        handler = self.handler(event, launcher, version)
        return {"hooks": [handler]} if self.file.layout == "grouped" else handler

    def _is_bare(self, path: str, document: Json) -> bool:
        """Whether the events stand at the top of the file."""
        is_so_already = self.file.may_be_bare and bool(document) and "hooks" not in document
        return is_so_already or os.path.basename(path) == self.file.bare_file

    def _hooks(self, path: str, document: Json) -> Json:
        return document if self._is_bare(path, document) else files.table_at(document, "hooks")

    def _spelled(self, event: str, keys: Iterable[str]) -> str:
        """As one of these keys spells it, where the harness takes another spelling."""
        alike = [key for key in keys if key.replace("_", "").lower() == event.replace("_", "").lower()]
        return alike[0] if alike and self.file.may_be_bare else event

    def _our_items(self, path: str, document: Json) -> dict[str, Json]:
        found = our_items({"hooks": self._hooks(path, document)})
        return {self._spelled(key, self.spec.own_events): item for key, item in found.items()}

    def has_others(self, path: str) -> bool:
        """Whether the file has hooks that are not ours."""
        for items in self._hooks(path, files.lenient_json(path)).values():
            for item in items if isinstance(items, list) else ():
                if not all(map(is_ours, handlers_of(item))):
                    return True
        return False

    def presence(self, path: str, scope: Scope) -> Presence:
        if entry_text.has_newer(files.read_text(path) or ""):
            return Presence.NEWER
        document = files.lenient_json(path)
        present = self._our_items(path, document)
        if not present:
            return Presence.ABSENT
        version, launcher = _first_of(present)
        if (launcher is None) != (scope is Scope.PROJECT):
            return Presence.ABSENT
        wanted = {event: self.item(event, launcher, version) for event in self.spec.own_events}
        if present != wanted or not self.file.top.keys() <= document.keys():
            return Presence.MODIFIED
        return Presence.INTACT if version == VERSION else Presence.OUTDATED

    def installed_paths(self, path: str) -> InstalledPaths:
        present = self._our_items(path, files.lenient_json(path))
        return InstalledPaths(_first_of(present).launcher if present else None)

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        refuse_newer(self.presence(path, scope))
        if scope is Scope.PROJECT and path == self.spec.own_hooks_file(Scope.USER, ""):
            raise Unwritable(f"is your own {self.spec.title} file. Use --scope user here.")
        file = JsonFile.read(path, self.file.takes_comments)
        document = self.file.top | file.document()
        hooks = document if self._is_bare(path, document) else document.setdefault("hooks", {})
        events = self.spec.own_events
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in events):
            raise Unwritable('was left alone, since its "hooks" is not an object of lists. Correct it, then try again.')
        present = self._our_items(path, document)
        launcher = places.launcher() if scope is Scope.USER else None
        for event in events:
            if event not in present:  # last, so that no other item changes its position
                hooks.setdefault(self._spelled(event, hooks), []).append(self.item(event, launcher))
            elif len(handlers_of(present[event])) == 1:
                present[event].clear()
                present[event].update(self.item(event, launcher))
            else:
                handler = self.handler(event, launcher)
                present[event]["hooks"] = [handler if is_ours(each) else each for each in present[event]["hooks"]]
        changed = file.holding(document)
        return None if changed == file else changed.data()

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        refuse_newer(self.presence(path, scope))
        if MARKER in (files.read_text(path) or ""):
            JsonFile.read(path, self.file.takes_comments).document()  # refuses a file that cannot be edited
        return self.presence(path, scope) is not Presence.ABSENT

    def without_bridge(self, path: str) -> bytes | None:
        file = JsonFile.read(path, self.file.takes_comments)
        document = file.document()
        hooks = self._hooks(path, document)
        present = our_items({"hooks": hooks})
        for event, item in present.items():
            self._remove(item, hooks[event])
            if not hooks[event]:
                del hooks[event]
        if present and not hooks and hooks is not document:
            del document["hooks"]
        rest = file.holding({} if document == self.file.top else document)
        return None if rest.is_blank and not os.path.islink(path) else rest.data()

    def _remove(self, item: Json, items: list[Any]) -> None:
        others = [handler for handler in handlers_of(item) if not is_ours(handler)]
        # An empty group holds the place, so that the approvals of the groups after it stay valid.
        if others or (self.file.keeps_positions and items[-1] is not item):
            item["hooks"] = others
        else:
            items[:] = [other for other in items if other is not item]

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        return {}

    def is_own(self, event: str | None, value: object) -> bool:
        event = self._spelled(event or "", self.spec.own_events)
        if event not in self.spec.own_events:
            return False
        return any(value == self.handler(event, None, version) for version in range(1, VERSION + 1))


def handlers_of(item: Any) -> list[Any]:
    handlers = files.table_at(item).get("hooks")
    return handlers if isinstance(handlers, list) else [item]


def recognised(handler: Any) -> Recognised | None:
    texts = [value for value in files.table_at(handler).values() if isinstance(value, str)]
    return next(filter(None, map(entry_text.recognise, texts)), None)


def is_ours(handler: Any) -> bool:
    return recognised(handler) is not None


def our_items(document: Json) -> dict[str, Json]:
    """The item that holds our handler, under each event."""
    found = {}
    for event, items in files.table_at(document, "hooks").items():
        for item in items if isinstance(items, list) else ():
            if any(map(is_ours, handlers_of(item))):
                found[event] = item
    return found


def _first_of(items: dict[str, Json]) -> Recognised:
    return next(filter(None, map(recognised, handlers_of(next(iter(items.values()))))))
