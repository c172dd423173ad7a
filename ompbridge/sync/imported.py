"""Switches off or moves aside what a plugin was imported from, and restores it. Each step can be repeated."""

import os
import shutil

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.plugins import data_dir
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.stamps import digest
from ompbridge.plugins import data_folders, manifest, versioned_toml
from ompbridge.state import originals_record
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.state.originals_record import Original
from ompbridge.sync import claude_settings


def _aside(place: PluginScope, path: str) -> str:
    return f"{originals_record.folder_of(place)}/{digest(path)[:12]}-{os.path.basename(path)}"


def is_in_place(place: PluginScope, original: Original) -> bool:
    """Whether something of it would still load beside the plugin."""
    if original.claude_id:
        switches = files.table_at(files.lenient_json(claude_settings.switches_file(place)), claude_settings.ENABLED)
        return place.scope is Scope.USER and switches.get(original.claude_id) is not False
    return any(os.path.lexists(path) and not os.path.lexists(_aside(place, path)) for path in original.paths)


def set_aside(place: PluginScope, original: Original) -> None:
    """A project's plan has switched Claude Code's copy off already, as for any plugin of that name."""
    if original.claude_id and place.scope is Scope.USER:
        _switch(place, original.claude_id, False)
    _edit_lock(place, original, is_listed=False)
    for path in reversed(original.paths):
        if os.path.lexists(path) and not os.path.lexists(_aside(place, path)):
            shutil.move(path, _aside(place, path))


def restore(place: PluginScope, name: str, original: Original) -> None:
    for path in original.paths:
        if os.path.lexists(path) and os.path.lexists(_aside(place, path)):
            fix = f"Your earlier copy stays in {places.shorten(_aside(place, path))}"
            raise UserError(f"{places.shorten(path)} is there again, so it was not replaced. {fix}")
    for path in original.paths:
        if os.path.lexists(_aside(place, path)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.move(_aside(place, path), path)
    _edit_lock(place, original, is_listed=True)
    if original.claude_id:
        data_folders.give_back(place, name, data_dir(original.claude_id))
    if original.claude_id and place.scope is Scope.USER:
        _switch(place, original.claude_id, original.was_on)
    originals_record.save(place, {key: each for key, each in originals_record.load(place).items() if key != name})


def _switch(place: PluginScope, claude_id: str, is_on: bool) -> None:
    def edit(document: Json) -> None:
        with claude_settings.section(document, claude_settings.ENABLED) as enabled:
            enabled[claude_id] = is_on

    claude_settings.write(place, claude_settings.switches_file(place), [edit])


def _edit_lock(place: PluginScope, original: Original, is_listed: bool) -> None:
    """`npx skills update` would install again what its lock names."""
    if not os.path.isfile(original.lock_file):
        return
    versioned_toml.refuse_a_way_out(original.lock_file, manifest.project_of(place))
    present = JsonFile.read(original.lock_file)
    document = present.document()
    others = {
        name: each for name, each in files.table_at(document, "skills").items() if name not in original.lock_entries
    }
    document["skills"] = others | original.lock_entries if is_listed else others
    if document != present.document():
        files.write_atomic(original.lock_file, present.holding(document).data())
