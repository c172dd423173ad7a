"""What `import` asks for: the traced plugins in the manifest, and in the lock as they are on this machine."""

import os
from typing import NamedTuple

from ompbridge.discovery.plugins import registry_file
from ompbridge.plugins import requests
from ompbridge.plugins.imports import from_claude, from_npx_skills
from ompbridge.plugins.imports.traced import Traced, Untraced, if_unreadable
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Resolution, ScopeFiles
from ompbridge.state import installed_plugins, originals_record
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.state.originals_record import Original


class ImportRequest(NamedTuple):
    resolution: Resolution
    originals: dict[str, Original]  # by the name of the plugin that takes the place of each
    untraced: list[Untraced]


def make(session: PluginSession, place: PluginScope) -> ImportRequest:
    on_disk = requests.enter(session, place)
    recorded = originals_record.load(place)
    before = _without_unfinished(place, on_disk, recorded)
    present = before.manifest
    done = {each.claude_id for name, each in recorded.items() if name in present.plugins}
    # One that a killed run has recorded is traced again as it then was.
    was_on = {each.claude_id: each.was_on for each in recorded.values()}
    plugins = [plugin for plugin in from_claude.installed(session, place) if plugin.id not in done]
    plugins = [plugin._replace(enabled=was_on.get(plugin.id, plugin.enabled)) for plugin in plugins]
    plugins.sort(key=lambda plugin: not plugin.enabled)
    found = session.fetcher.each(lambda plugin: from_claude.trace(session, place, present, plugin), plugins)
    taken = {*present.plugins, *before.lock, *(plugin.name for plugin in plugins)}
    moved: set[str] = set()
    for name, original in recorded.items():
        moved.update(original.lock_entries if name in present.plugins else ())
    found += from_npx_skills.trace(session, place, taken, moved)
    traced: dict[str, Traced] = {}
    untraced = [each for each in found if isinstance(each, Untraced)]
    for each in found:
        if isinstance(each, Traced) and each.locked.name in {*traced, *present.plugins, *before.lock}:
            untraced.append(
                Untraced(each.predecessor.id, "this scope has a plugin of that name, and a name loads once")
            )
        elif isinstance(each, Traced):
            traced[each.locked.name] = each
    resolution = _resolution(session, place, before, traced)._replace(before=on_disk)
    originals = {name: each.original for name, each in traced.items()}
    untraced += if_unreadable(registry_file(), "plugins") + if_unreadable(from_npx_skills.lock_file(place), "skills")
    return ImportRequest(resolution, originals, untraced)


def _without_unfinished(place: PluginScope, present: ScopeFiles, recorded: dict[str, Original]) -> ScopeFiles:
    """Less what a killed run has written into the two files, and not activated."""
    if not os.path.exists(place.unfinished_file):
        return present
    unfinished = recorded.keys() - installed_plugins.load(place).active.keys()
    plugins = {name: each for name, each in present.manifest.plugins.items() if name not in unfinished}
    lock = {name: each for name, each in present.lock.items() if name not in unfinished}
    return present._replace(manifest=present.manifest._replace(plugins=plugins), lock=lock)


def _resolution(
    session: PluginSession, place: PluginScope, before: ScopeFiles, traced: dict[str, Traced]
) -> Resolution:
    listed = {each.locked.marketplace: each.locked.origin for each in traced.values() if each.requirement.marketplace}
    new = before.manifest._replace(
        marketplaces=before.manifest.marketplaces | listed,
        plugins=before.manifest.plugins | {name: each.requirement for name, each in traced.items()},
    )
    as_found = before._replace(lock=before.lock | {name: each.locked for name, each in traced.items()})
    resolution = requests.resolved(session, place, as_found, new, list(traced), ())
    return resolution._replace(inherited={name: each.predecessor for name, each in traced.items()})
