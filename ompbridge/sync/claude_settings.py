"""The keys in Claude Code's settings by which it gets a scope's plugins. Every other key stays as it is."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.activations import Place
from ompbridge.harnesses.interface import Unwritable
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files, git_exclude, places
from ompbridge.local.errors import Refusal

ENABLED = "enabledPlugins"
LOCAL_FILE = ".claude/settings.local.json"
Edit = Callable[[Json], None]


def user_file() -> str:
    return os.path.join(places.claude_dir(), "settings.json")


def switches_file(place: Place) -> str:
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


def set_own(table: Json, place: Place, wanted: Mapping[str, object]) -> None:
    """Of the keys NAME@MARKETPLACE of this place, exactly those that are wanted stay."""
    for key in list(table):
        if key.endswith(f"@{place.name}") and key not in wanted:
            del table[key]
    table.update(wanted)


def edited(path: str, edit: Edit) -> JsonFile | None:
    """What the file becomes, or None where nothing changes."""
    try:
        present = JsonFile.read(path)
        document = present.document()
        edit(document)
        return None if document == present.document() else present.holding(document)
    except Unwritable as error:
        raise Refusal(f"{places.shorten(path)} {error}") from None


def write(place: Place, path: str, edit: Edit) -> None:
    """A new file is private, since it may get the values of options."""
    if edited(path, edit) is None:
        return
    folder = os.path.dirname(path)
    is_local = path != user_file()
    os.makedirs(folder, exist_ok=True)
    with files.locked(folder):
        changed = edited(path, edit)
        if changed is None:
            return
        if is_local and not os.path.exists(path):
            git_exclude.set_excluded(place.identity, LOCAL_FILE, True)
        if not changed.is_blank or os.path.islink(path):
            files.write_atomic(path, changed.data())
            return
        os.unlink(path)
    if is_local:
        git_exclude.set_excluded(place.identity, LOCAL_FILE, False)
    with suppress(OSError):
        os.rmdir(folder)
