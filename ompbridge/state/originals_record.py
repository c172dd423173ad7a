"""What `import` has switched off or moved aside for each plugin, so that `remove` can offer to restore it."""

import json
import os
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.state.installed_plugins import PluginScope

VERSION = 1


class Original(NamedTuple):
    """A plugin that Claude Code installed, or skills that `npx skills` did."""

    claude_id: str = ""
    was_on: bool = True
    paths: list[str] = []  # the skills' folders, and the links to them
    lock_file: str = ""
    lock_entries: Json = {}  # that they had there

    @property
    def shown(self) -> str:
        return f"Claude Code's {self.claude_id}" if self.claude_id else f"{', '.join(self.lock_entries)} of npx skills"


def folder_of(place: PluginScope) -> str:
    return os.path.join(places.plugins_dir(), "imported", place.name)


def load(place: PluginScope) -> dict[str, Original]:
    path = f"{folder_of(place)}/record.json"
    document = files.lenient_json(path)
    if document.get("version", VERSION) != VERSION:
        raise UserError(f"{places.shorten(path)} needs a newer ompbridge. Upgrade it; nothing was changed.")
    return {
        name: Original(each["claude_id"], each["was_on"], each["paths"], each["lock_file"], each["lock_entries"])
        for name, each in files.table_at(document, "plugins").items()
    }


def save(place: PluginScope, originals: dict[str, Original]) -> None:
    stored = {
        name: {
            "claude_id": each.claude_id,
            "was_on": each.was_on,
            "paths": each.paths,
            "lock_file": each.lock_file,
            "lock_entries": each.lock_entries,
        }
        for name, each in originals.items()
    }
    files.write_atomic(
        f"{folder_of(place)}/record.json", json.dumps({"version": VERSION, "plugins": stored}, indent=1).encode()
    )
