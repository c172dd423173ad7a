"""A plugin's data folder has its name, as in Claude Code. It belongs to one origin, as the plugin's options do."""

import os
from collections.abc import Collection, Iterator

from ompbridge.discovery.plugins import data_dir
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.stamps import digest
from ompbridge.state.installed_plugins import InstalledPlugin, PluginRecord, PluginScope


def folder_of(place: PluginScope, name: str) -> str:
    return data_dir(place.claude_id(name))


def refuse_sharing(place: PluginScope, record: PluginRecord, arriving: Collection[str]) -> None:
    """`a.b` and `a-b` come to the same folder."""
    by_folder: dict[str, list[str]] = {}
    for name in record.active if arriving else ():
        by_folder.setdefault(folder_of(place, name), []).append(name)
    for name in arriving:
        others = [other for other in by_folder[folder_of(place, name)] if other != name]
        if others:
            raise UserError(f"{name}: it would share the data folder of {others[0]}. Keep only one of the two.")


def hand_over(place: PluginScope, old: InstalledPlugin | None, new: InstalledPlugin | None) -> Iterator[str]:
    """Puts another origin's data aside, and brings back this one's. Yields notices."""
    plugin = new or old
    if plugin is None:
        return
    folder = folder_of(place, plugin.name)
    owner_file = os.path.join(places.plugins_dir(), "data-owners", digest(folder)[:24])
    recorded = files.read_text(owner_file)
    owner = recorded or (old.options_key if old else "")
    if owner != plugin.options_key:
        if files.names_in(folder):
            aside = _aside(folder, owner)
            if os.path.lexists(aside):
                aside = _aside(folder, os.urandom(8).hex())
            os.rename(folder, aside)
            cause = f"an earlier plugin of this name left data, which {plugin.id} does not get"
            yield f"{plugin.name}: {cause}. It is now in {places.shorten(aside)}"
        if os.path.isdir(_aside(folder, plugin.options_key)):
            files.write_atomic(owner_file, plugin.options_key.encode())  # first, in case this is killed
            os.replace(_aside(folder, plugin.options_key), folder)
    if recorded != plugin.options_key:
        files.write_atomic(owner_file, plugin.options_key.encode(), sync=False)


def take_over(place: PluginScope, name: str, earlier: str) -> None:
    """Moves a predecessor's data here. A link stays in its place, for the conversations that still run that one."""
    folder = folder_of(place, name)
    if earlier and os.path.isdir(earlier) and not os.path.islink(earlier) and not files.names_in(folder):
        os.replace(earlier, folder)
        os.symlink(os.path.basename(folder), earlier)


def give_back(place: PluginScope, name: str, earlier: str) -> None:
    folder = folder_of(place, name)
    if os.path.islink(earlier) and os.path.realpath(earlier) == os.path.realpath(folder):
        os.unlink(earlier)
        os.replace(folder, earlier)


def _aside(folder: str, owner: str) -> str:
    """No plugin's id comes to a name with a dot."""
    return f"{folder}.{digest(owner)[:12]}"
