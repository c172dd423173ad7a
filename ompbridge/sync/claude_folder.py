"""The directory marketplace from which Claude Code loads a scope's plugins: hard links into the store.

Claude Code refuses the paths that a manifest declares if the plugin's folder is a symbolic link.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from ompbridge.discovery import integrity
from ompbridge.local import files, places
from ompbridge.plugins import catalog, store
from ompbridge.state.installed_plugins import InstalledPlugin, PluginScope
from ompbridge.sync import claude_choices


def folder_of(place: PluginScope) -> str:
    return os.path.join(places.plugins_dir(), "claude", place.name)


def root_of(place: PluginScope, activation: InstalledPlugin) -> str:
    """By approval, since the entry too decides what the copy holds."""
    return store.root_of(activation.name, activation.approval, folder_of(place))


def catalogue(place: PluginScope, given: Sequence[InstalledPlugin]) -> bytes:
    entries = []
    for activation in given:
        entry = claude_choices.declarations(activation, activation.entry)
        source = os.path.relpath(root_of(place, activation), folder_of(place))
        entries.append({**entry, "name": activation.name, "source": f"./{source}"})
    return json.dumps({"name": place.name, "owner": {"name": "ompbridge"}, "plugins": entries}, indent=1).encode()


def catalogue_file(place: PluginScope) -> str:
    return os.path.join(folder_of(place), catalog.FILE)


def _linked_files(activation: InstalledPlugin) -> list[str]:
    unlinked = {*activation.left_out, *claude_choices.rewritten(activation)}
    return [path for path in integrity.read_index(activation.root, activation.hash) if path not in unlinked]


def is_current(place: PluginScope, activation: InstalledPlugin) -> bool:
    copy = root_of(place, activation)
    if not activation.hash:
        return os.path.islink(copy)
    if os.path.exists(store.packages_marker(activation.root)) != os.path.exists(store.packages_marker(copy)):
        return False
    if any(os.path.lexists(f"{copy}/{path}") for path in activation.left_out):
        return False
    with suppress(OSError, LookupError):
        if any(
            files.read_bytes(f"{copy}/{path}") != data for path, data in claude_choices.rewritten(activation).items()
        ):
            return False
        paths = _linked_files(activation)
        return all(os.lstat(f"{copy}/{path}").st_ino == os.lstat(f"{activation.root}/{path}").st_ino for path in paths)
    return False


def make_copy(place: PluginScope, activation: InstalledPlugin, staging: str) -> None:
    copy = root_of(place, activation)
    made = os.path.join(tempfile.mkdtemp(dir=staging), activation.name)
    if activation.hash:
        _link_files(activation, made)
    else:
        os.symlink(activation.root, made)
    files.private_dir(os.path.dirname(copy))
    with suppress(FileNotFoundError):
        os.rename(copy, f"{made}.replaced")
    os.rename(made, copy)
    with suppress(FileNotFoundError):
        os.unlink(store.packages_marker(copy))
    if activation.hash and os.path.exists(store.packages_marker(activation.root)):
        files.write_atomic(store.packages_marker(copy), b"", sync=False)


def _link_files(activation: InstalledPlugin, made: str) -> None:
    root = activation.root
    os.makedirs(made)
    for path in _linked_files(activation):
        os.makedirs(os.path.dirname(f"{made}/{path}"), exist_ok=True)
        os.link(f"{root}/{path}", f"{made}/{path}", follow_symlinks=False)
    for path, data in claude_choices.rewritten(activation).items():
        files.write_atomic(f"{made}/{path}", data, sync=False)
    if os.path.exists(store.packages_marker(root)) and os.path.isdir(f"{root}/node_modules"):
        shutil.copytree(f"{root}/node_modules", f"{made}/node_modules", symlinks=True, copy_function=os.link)
