"""Claude-format plugins that a harness has installed itself. Their hooks run in every harness."""

import os
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.discovery import plugins
from ompbridge.discovery.model import Plugin, PluginSource, ProjectSetting, ProjectSettingId
from ompbridge.discovery.reader import Reader
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import PluginFolder


class HarnessPlugin(NamedTuple):
    plugin: Plugin
    claim: ProjectSetting | None  # where the project's own list names it


def read(reader: Reader, scopes: Container[Scope] = (Scope.USER, Scope.PROJECT)) -> list[HarnessPlugin]:
    found: list[HarnessPlugin] = []
    for harness in registry.with_claude_folders():
        for folder in harness.plugin_folders(reader.project):
            if folder.scope in scopes:
                found += _in_folder(reader, harness, folder)
    return found


def _in_folder(reader: Reader, harness: Harness, folder: PluginFolder) -> Iterator[HarnessPlugin]:
    file = f"{folder.path}/installed_plugins.json"
    for plugin_id, records in plugins.install_records(reader, file).items():
        if not records:
            continue
        root = os.path.realpath(os.path.join(reader.project.path, records[0].path))
        support = harness.plugin_support(folder, root, partial(reader.json, keep=()))
        plugin = Plugin(
            plugin_id,
            root,
            folder.scope,
            PluginSource.HARNESS,
            records[0].version,
            plugins.data_dir(plugin_id),
            enabled=records[0].enabled and support.enabled,
            supplied=folder.scope is Scope.PROJECT and reader.project.holds(root),
            installed_by=harness.name,
            native=harness.name if support.native else "",
        )
        yield HarnessPlugin(plugin, _claim(reader, plugin, file) if folder.scope is Scope.PROJECT else None)


def _claim(reader: Reader, plugin: Plugin, file: str) -> ProjectSetting:
    state = f"from {plugin.root}" if plugin.enabled else "switched off"
    value = [reader.project.relative(plugin.root), plugin.enabled]
    return ProjectSetting(
        f"{plugin.installed_by}Plugins", plugin.id, value, file, f"{plugin.installed_by} plugin {plugin.id} {state}"
    )


def applying(found: Sequence[HarnessPlugin], approved: Container[ProjectSettingId]) -> dict[str, Plugin]:
    """The project's shadow the user's, once approved."""
    chosen = {plugin.id: plugin for plugin, claim in found if claim is None}
    for plugin, claim in found:
        if claim and claim.id in approved:
            chosen[plugin.id] = plugin
        elif claim:
            chosen.setdefault(plugin.id, plugin._replace(waiting=True))
    return chosen


def combine(in_claude: Sequence[Plugin], in_harnesses: Sequence[Plugin], running: str) -> list[Plugin]:
    """A plugin installed in both runs once: in a harness its own copy, and elsewhere Claude Code's."""
    found = {plugin.id: plugin for plugin in in_claude}
    for plugin in in_harnesses:
        twin = found.get(plugin.id)
        if twin is None:
            found[plugin.id] = plugin
        elif plugin.enabled and not plugin.waiting and (plugin.installed_by == running or not twin.enabled):
            found[plugin.id] = plugin._replace(options=twin.options)
    return list(found.values())
