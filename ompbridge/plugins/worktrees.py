"""A repository's checkouts share its plugins, while each has the lock of its own branch."""

from collections.abc import Collection

from ompbridge.local.project import Project
from ompbridge.plugins import lock
from ompbridge.plugins.lock import Lock
from ompbridge.plugins.versioned_toml import Unreadable
from ompbridge.state.installed_plugins import PluginScope


def other_locks(project: Project, place: PluginScope) -> dict[str, Lock]:
    """By the folder of each other checkout."""
    found = {}
    for folder in project.other_checkouts() if place.identity else ():
        try:
            found[folder] = lock.load(place._replace(folder=folder))
        except Unreadable:  # which a start in that checkout tells
            continue
    return found


def naming(project: Project, place: PluginScope, names: Collection[str]) -> dict[str, list[str]]:
    """For those of the plugins that another checkout's lock names, the folders of those checkouts."""
    found: dict[str, list[str]] = {}
    for folder, locked in other_locks(project, place).items() if names else ():
        for name in filter(locked.__contains__, names):
            found.setdefault(name, []).append(folder)
    return found
