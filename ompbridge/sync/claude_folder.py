"""The directory marketplace from which Claude Code loads a scope's plugins: hard links into the store.

Claude Code refuses the paths that a manifest declares if the plugin's folder is a symbolic link.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from ompbridge.contract import Json
from ompbridge.discovery import integrity
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local import files, places
from ompbridge.plugins import catalog, store
from ompbridge.state.installed_plugins import InstalledPlugin, PluginScope


def folder_of(place: PluginScope) -> str:
    return os.path.join(places.plugins_dir(), "claude", place.name)


def root_of(place: PluginScope, activation: InstalledPlugin) -> str:
    """By approval, since the entry too decides what the copy holds."""
    return store.root_of(activation.name, activation.approval, folder_of(place))


def catalogue(place: PluginScope, given: Sequence[InstalledPlugin]) -> bytes:
    entries = []
    for activation in given:
        entry = {key: value for key, value in activation.entry.items() if key != "dependencies"}
        source = os.path.relpath(root_of(place, activation), folder_of(place))
        entries.append({**entry, "name": activation.name, "source": f"./{source}"})
    return json.dumps({"name": place.name, "owner": {"name": "ompbridge"}, "plugins": entries}, indent=1).encode()


def catalogue_file(place: PluginScope) -> str:
    return os.path.join(folder_of(place), catalog.FILE)


def _manifest_without_dependencies(activation: InstalledPlugin) -> Json | None:
    """They are resolved already. Claude Code would look for them under other ids, and not load the plugin."""
    manifest = activation.declared.get(MANIFEST, {})
    return (
        {key: value for key, value in manifest.items() if key != "dependencies"} if "dependencies" in manifest else None
    )


def _linked_files(activation: InstalledPlugin) -> list[str]:
    rewritten = [] if _manifest_without_dependencies(activation) is None else [MANIFEST]
    index = integrity.read_index(activation.root, activation.hash)
    return [path for path in index if path not in (*activation.left_out, *rewritten)]


def is_current(place: PluginScope, activation: InstalledPlugin) -> bool:
    copy = root_of(place, activation)
    if not activation.hash:
        return os.path.islink(copy)
    if os.path.exists(store.packages_marker(activation.root)) != os.path.exists(store.packages_marker(copy)):
        return False
    with suppress(OSError, LookupError):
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
    manifest = _manifest_without_dependencies(activation)
    if manifest is not None:
        files.write_atomic(f"{made}/{MANIFEST}", files.encode(manifest), sync=False)
    if os.path.exists(store.packages_marker(root)) and os.path.isdir(f"{root}/node_modules"):
        shutil.copytree(f"{root}/node_modules", f"{made}/node_modules", symlinks=True, copy_function=os.link)
