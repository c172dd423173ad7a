"""The keys in Claude Code's settings by which it gets a scope's plugins. Every other key stays as it is."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.interface import Unwritable
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync import file_changes, originals
from ompbridge.sync.file_changes import FileChange

ENABLED = "enabledPlugins"
LOCAL_FILE = ".claude/settings.local.json"
Edit = Callable[[Json], None]


def user_file() -> str:
    return os.path.join(places.claude_dir(), "settings.json")


def switches_file(place: PluginScope) -> str:
    """A project's local settings also hold in its subfolders and worktrees."""
    return user_file() if place.scope is Scope.USER else os.path.join(place.identity, LOCAL_FILE)


@contextmanager
def section(document: Json, key: str) -> Iterator[Json]:
    """An object of the settings, which is left out if the edit leaves it empty."""
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise Unwritable(f'was left alone, since its "{key}" is not an object. Correct that.')
    was_empty = not table
    yield table
    if table:
        document[key] = table
    elif not was_empty:
        del document[key]


def set_own(table: Json, place: PluginScope, wanted: Mapping[str, object]) -> None:
    """Of the keys NAME@MARKETPLACE of this place, exactly those that are wanted stay."""
    for key in list(table):
        if key.endswith(f"@{place.name}") and key not in wanted:
            del table[key]
    table.update(wanted)


def changes(place: PluginScope, path: str, edits: Sequence[Edit]) -> list[FileChange]:
    """A new file is private, since it may get the values of options."""
    try:
        present = JsonFile.read(path)
        document = present.document()
        for edit in edits:
            edit(document)
        for key in present.document().keys() - document.keys():
            if originals.had_empty(path, key):
                document[key] = {}
        if document == present.document():
            return []
        changed = present.holding(document)
    except Unwritable as error:
        raise UserError(f"{places.shorten(path)} {error}") from None
    is_local = path != user_file()
    if changed.is_blank and not os.path.islink(path):
        removal = file_changes.edit(path, None, prune_until=[os.path.dirname(os.path.dirname(path))])
        return [removal, *(file_changes.exclusions(place.identity, {LOCAL_FILE: False}) if is_local else ())]
    is_new = is_local and not os.path.exists(path)
    exclusions = file_changes.exclusions(place.identity, {LOCAL_FILE: True}) if is_new else []
    return [*exclusions, file_changes.edit(path, changed.data(), mode=0o600)]


def write(place: PluginScope, path: str, edits: Sequence[Edit]) -> None:
    if changes(place, path, edits):
        folder = os.path.dirname(path)
        with file_changes.writing(path):
            os.makedirs(folder, exist_ok=True)
        with files.locked(folder):
            file_changes.apply(changes(place, path, edits))
